//! Properties of random valid scenes. Each scene has every feature, so that they all share one kernel.

use std::sync::Arc;

use gpurt::Device;
use gpurt::glam::{Affine2, DAffine3, DQuat, DVec3, Vec2, Vec3};
use gpurt::image::Image;
use gpurt::scene::*;

use crate::furnace::{Furnace, SETTLED_SAMPLES};
use crate::hard_scenes::{PLACEMENTS, placed};
use crate::harness::*;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! {
        cpu: [a_scene_at_one_temperature_is_even, no_surface_makes_light],
        vulkan: [backends_agree],
        both: [extreme_values_give_sound_pixels],
    }
}

fn is_full_run() -> bool {
    std::env::var_os("GPURT_FULL").is_some()
}

pub fn seeds(few: u64) -> std::ops::Range<u64> {
    0..if is_full_run() { 10 * few } else { few }
}

const SLOTS: [Slot; 12] = {
    use Slot::*;
    [
        Color,
        Emission,
        MetallicRoughness,
        Normal,
        Transmission,
        Specular,
        SpecularColor,
        Clearcoat,
        ClearcoatRoughness,
        ClearcoatNormal,
        SheenColor,
        SheenRoughness,
    ]
};

struct Dice {
    random: fastrand::Rng,
    /// The chance that a number is tiny, or close to its limit.
    wildness: f64,
}

impl Dice {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// From 0 to 1, and often at an end.
    fn share(&mut self) -> f32 {
        let between = self.size(1.0, 1.0) as f32;
        self.pick(&[0.0, 1.0, between, between])
    }

    fn size(&mut self, usual: f64, limit: f64) -> f64 {
        let wild = self.pick(&[1e-300, 1e-40, 1e-20, 1e-9, limit.sqrt(), 0.99 * limit]);
        if self.random.f64() < self.wildness { wild } else { usual * (0.01 + 0.99 * self.random.f64()) }
    }

    fn length(&mut self, usual: f64) -> f64 {
        self.size(usual, Scene::MAX_COORDINATE)
    }

    fn point(&mut self, reach: f64) -> DVec3 {
        random_point(&mut self.random, 1.0) * self.length(reach)
    }

    fn direction(&mut self) -> DVec3 {
        let any = random_point(&mut self.random, 1.0);
        self.pick(&[any, any, DVec3::NEG_Y, DVec3::X])
    }

    fn color(&mut self) -> Vec3 {
        Vec3::new(self.share(), self.share(), self.share())
    }

    fn brightness(&mut self) -> f32 {
        self.size(8.0, Scene::MAX_MAGNITUDE) as f32
    }

    fn pair(&mut self) -> Vec2 {
        self.point(4.0).truncate().as_vec2()
    }

    fn texture(&mut self) -> Texture {
        match self.random.u8(..4) {
            0 => Texture::Checker { colors: [self.color(), self.color()], squares: self.pair() },
            1 => Texture::Gradient { corners: [(); 4].map(|()| self.color()) },
            _ => {
                let mut bitmap = Bitmap::new(self.random.u32(1..6), self.random.u32(1..6));
                self.random.fill(&mut bitmap);
                Texture::Image(ImageTexture {
                    bitmap: Arc::new(bitmap),
                    uv_set: self.random.usize(..2),
                    transform: Affine2::from_cols(self.pair(), self.pair(), self.pair()),
                    wrap: [(); 2].map(|()| self.pick(&[Wrap::Repeat, Wrap::Clamp, Wrap::Mirror])),
                    nearest: self.random.bool(),
                })
            }
        }
    }

    fn material(&mut self) -> Material {
        let (cutoff, any_ior) = (self.share(), 1.0 + self.size(1.5, 1e18) as f32);
        Material {
            color: self.color(),
            alpha: self.share(),
            alpha_mode: self.pick(&[AlphaMode::Opaque, AlphaMode::Opaque, AlphaMode::Mask(cutoff), AlphaMode::Blend]),
            metallic: self.share(),
            roughness: self.share(),
            ior: self.pick(&[1.0, 1.5, 1.5, any_ior]),
            specular: self.share(),
            specular_color: self.color() * self.brightness(),
            transmission: self.share(),
            solid: self.random.bool(),
            attenuation_color: self.color(),
            attenuation_distance: self.length(3.0).max(1e-44) as f32,
            clearcoat: self.share(),
            clearcoat_roughness: self.share(),
            sheen_color: self.color(),
            sheen_roughness: self.share(),
            emission: self.color() * self.brightness() * self.pick(&[0.0, 0.0, 1.0]),
            emits_both_sides: self.random.bool(),
            hides_back: self.random.u8(..8) == 0,
            unlit: self.random.u8(..12) == 0,
            catches_shadows: false,
            normal_scale: self.brightness(),
            clearcoat_normal_scale: self.share(),
            textures: (0..self.random.u8(..4)).map(|_| (self.pick(&SLOTS), self.texture())).collect(),
        }
    }

    fn shape(&mut self) -> Shape {
        match self.random.u8(..12) {
            0 => {
                let normal = self.direction();
                Shape::Plane { point: 0.5 * self.point(1.0) - 9.0 * normal, normal }
            }
            1..6 => Shape::Sphere { center: self.point(4.0), radius: self.length(1.2) * self.pick(&[1.0, 1.0, -1.0]) },
            6 => Shape::Disk { center: self.point(4.0), normal: self.direction(), radius: self.length(1.5) },
            _ => Shape::Quad { corner: self.point(4.0), u: self.point(3.0), v: self.point(3.0) },
        }
    }

    /// Triangles over a few vertices, so that some coincide and some have no area.
    fn mesh(&mut self) -> Mesh {
        let count = self.random.u32(3..12);
        let triangles = (0..self.random.u8(1..24)).map(|_| [(); 3].map(|()| self.random.u32(..count))).collect();
        let [normals, tangents, first_uvs, second_uvs, colors] = [(); 5].map(|()| 0..self.pick(&[0, count]));
        Mesh {
            triangles,
            positions: (0..count).map(|_| self.point(2.0).as_vec3()).collect(),
            normals: normals.map(|_| self.point(1.0).as_vec3()).collect(),
            tangents: tangents.map(|_| self.point(1.0).as_vec3().extend(self.pick(&[-1.0, 1.0]))).collect(),
            uvs: [first_uvs, second_uvs].map(|uvs| uvs.map(|_| self.pair()).collect()),
            colors: colors.map(|_| self.color().extend(self.share())).collect(),
        }
    }

    /// Keeps a mesh of this reach within the limit.
    fn transform(&mut self, reach: f32) -> DAffine3 {
        let most = (Scene::MAX_COORDINATE / 8.0 / f64::from(reach)).min(1e12);
        let scale = [(); 3].map(|()| self.length(2.0).min(most) * self.pick(&[1.0, 1.0, -1.0]));
        let rotation = DQuat::from_scaled_axis(3.0 * self.direction());
        DAffine3::from_scale_rotation_translation(scale.into(), rotation, self.point(6.0) / 2.0)
    }

    fn light(&mut self) -> Light {
        let (position, direction, angle) = (self.point(6.0), self.direction(), 180.0 * f64::from(self.share()));
        let (radius, inner_angle) = (self.length(0.5) * f64::from(self.share()), angle * f64::from(self.share()));
        let kind = self.pick(&[
            LightKind::Point { position, radius },
            LightKind::Spot { position, radius, direction, inner_angle, outer_angle: angle },
            LightKind::Sun { direction, angle },
        ]);
        Light { kind, intensity: self.color() * self.brightness() }
    }

    /// Shapes and meshes on a globe, each with a material of its own.
    fn geometry(&mut self, mut material: impl FnMut(&mut Self) -> Material) -> Scene {
        let mut scene = looking_at((self.point(4.0).with_y(1.0) / 2.0 + 6.0 * DVec3::Z).into(), [0.0; 3], 4);
        (scene.settings.width, scene.settings.height, scene.settings.seed) = (16, 12, self.random.u32(..));
        scene.camera.projection = Projection::Perspective { fov: 60.0 };
        scene.add(sphere([0.0, -1e5 - 2.0, 0.0], 1e5), material(self));
        (0..self.random.u8(4..30)).for_each(|_| scene.add(self.shape(), material(self)));
        scene.meshes = vec![self.mesh(), self.mesh()];
        for _ in 0..self.random.u8(4..9) {
            let (mesh, material) = (self.random.usize(..2), scene.add_material(material(self)));
            let reach = scene.meshes[mesh].positions.iter().map(|point| point.abs().max_element()).fold(0.0, f32::max);
            scene.instances.push(Instance { mesh, material, transform: self.transform(reach) });
        }
        scene
    }
}

pub fn random_scene(seed: u64, wildness: f64) -> Scene {
    let dice = &mut Dice { random: fastrand::Rng::with_seed(seed), wildness };
    let mut scene = dice.geometry(Dice::material);
    let mut everything = Material { emission: Vec3::ONE, clearcoat: 1.0, catches_shadows: true, ..Material::default() };
    everything.alpha_mode = AlphaMode::Blend;
    everything.textures.insert(Slot::Color, dice.texture());
    scene.add(sphere([0.0; 3], 0.3), everything);
    scene.lights = (0..dice.random.u8(..4)).map(|_| dice.light()).collect();

    let (width, height) = (dice.random.u32(1..9), dice.random.u32(1..5));
    let pixels = (0..width * height).map(|_| (dice.color() * dice.brightness()).extend(1.0).into()).collect();
    let image = Arc::new(Image { width, height, pixels });
    scene.sky = Sky::Image { image, rotate: dice.length(360.0), strength: dice.brightness() };

    let (fov, height) = (dice.size(120.0, 180.0), dice.length(9.0));
    scene.camera.projection = dice.pick(&[Projection::Perspective { fov }, Projection::Orthographic { height }]);
    scene.camera.aperture_radius = dice.length(0.2) * f64::from(dice.share());
    scene.camera.focus_distance = Some(dice.length(9.0));
    let settings = &mut scene.settings;
    if is_full_run() && seed.is_multiple_of(3) {
        settings.integrator = Integrator::Whitted;
    }
    settings.max_bounces = dice.pick(&[0, 1, 4, 12]);
    settings.clamp = dice.pick(&[None, None, Some(2.0)]);
    (settings.transparent, settings.ambient) = (dice.random.bool(), dice.color());
    scene
}

#[track_caller]
fn assert_sound(image: &Image, seed: u64) {
    let is_sound = |pixel: &&[f32; 4]| pixel.iter().all(|value| value.is_finite() && *value >= 0.0) && pixel[3] <= 1.0;
    assert_eq!(image.pixels.iter().find(|pixel| !is_sound(pixel)), None, "seed {seed}");
}

fn backends_agree(gpu: &Device) {
    for seed in seeds(24) {
        let scene = random_scene(seed, 0.0);
        let reference = render(&CPU, &scene);
        assert_sound(&reference, seed);
        assert_same_bits(&render(gpu, &scene), &reference, &format!("seed {seed}"));
    }
}

fn extreme_values_give_sound_pixels(device: &Device) {
    for seed in seeds(24) {
        assert_sound(&render(device, &random_scene(seed, 0.1)), seed);
    }
}

/// Normals, tangents and texture coordinates are random, and every surface has normal maps of random texels.
fn no_surface_makes_light() {
    let mut failures = Vec::new();
    for seed in seeds(60) {
        let dice = &mut Dice { random: fastrand::Rng::with_seed(seed), wildness: 0.05 * (seed % 2) as f64 };
        let mut scene = dice.geometry(|dice| {
            let mut material = Material { color: Vec3::ONE, ..dice.material() };
            material.textures.extend([Slot::Normal, Slot::ClearcoatNormal].map(|slot| (slot, dice.texture())));
            material
        });
        (scene.settings.width, scene.settings.height, scene.settings.samples) = (48, 36, 16);
        // Within glass, radiance is higher by the square of the index. Only a wild shape reaches round the camera.
        if dice.wildness > 0.0 {
            scene.objects.iter().for_each(|object| scene.materials[object.material].solid = false);
        }
        // Some of these scenes have fireflies. More samples thin those out, and leave a gain or an explosion as it is.
        let furnace = |samples| Some(Furnace::of(&CPU, &scene, samples).unwrap()).filter(Furnace::makes_light);
        failures.extend(furnace(SETTLED_SAMPLES).and_then(|_| furnace(16 * SETTLED_SAMPLES)).map(|it| (seed, it)));
    }
    assert!(failures.is_empty(), "{failures:?}");
}

/// Kirchhoff's law: where every surface emits what it absorbs, under a sky of 1, all radiance is 1. A sample that
/// is lost to a NaN, or a lamp whose density is wrong, shows in the mean.
fn a_scene_at_one_temperature_is_even() {
    for seed in seeds(30) {
        let dice = &mut Dice { random: fastrand::Rng::with_seed(seed), wildness: 0.0 };
        let mut scene = dice.geometry(|dice| {
            let color = 0.8 * dice.color();
            Material { emission: 1.0 - color, emits_both_sides: true, ..Material::diffuse(color) }
        });
        scene.meshes.iter_mut().for_each(|mesh| (mesh.colors, mesh.normals) = Default::default());
        (scene.sky, scene.settings.max_bounces) = (Sky::Color(Vec3::ONE), 64);
        let mut scene = placed(scene, dice.pick(&PLACEMENTS));
        let mut is_even_with = |samples| {
            scene.settings.samples = samples;
            mean(&render(&CPU, &scene)).abs_diff_eq(Vec3::ONE, 0.005)
        };
        // More samples cure noise, and leave a bias as it is.
        assert!(is_even_with(256) || is_even_with(16_384), "seed {seed}");
    }
}
