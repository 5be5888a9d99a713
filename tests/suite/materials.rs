//! Energy and reciprocity of the material, and the values of textures.

use std::sync::Arc;

use gpurt::glam::{Affine2, DAffine3, Vec2, Vec3, Vec4};
use gpurt::image::srgb_to_linear;
use gpurt::kernel::lanes;
use gpurt::pack::Packed;
use gpurt::scene::*;
use gpurt::{Device, Pass, Renderer};

use crate::call;
use crate::harness::*;
use crate::shader::{S, first, float, uint, vec3};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! {
        cpu: [
            white_materials_vanish_in_a_furnace, no_angle_gains_or_loses_light, single_scattering_is_reciprocal,
            texels_decode_as_srgb, textures_wrap_and_filter, elementary_functions_are_accurate,
        ],
        both: [bumps_turn_with_their_picture],
    }
}

pub const ROUGHNESSES: [f32; 8] = [0.0, 0.03, 0.1, 0.25, 0.4, 0.6, 0.8, 1.0];

/// Materials that absorb nothing.
pub fn white_materials(roughness: f32) -> [(&'static str, Material); 8] {
    let plastic = Material { roughness, ..Default::default() };
    let coated = Material { clearcoat: 1.0, clearcoat_roughness: roughness, ..plastic.clone() };
    [
        ("metal", Material::metal(Vec3::ONE, roughness)),
        ("glass", Material { roughness, ..Material::glass(1.5) }),
        ("dense glass", Material { roughness, ..Material::glass(2.4) }),
        ("thin glass", Material { roughness, solid: false, ..Material::glass(1.5) }),
        ("sheen", Material { sheen_color: Vec3::ONE, sheen_roughness: roughness, ..plastic.clone() }),
        (
            "all layers",
            Material {
                metallic: 0.3,
                transmission: 0.3,
                sheen_color: Vec3::splat(0.5),
                sheen_roughness: 0.5,
                ..coated.clone()
            },
        ),
        ("coated", coated),
        ("plastic", plastic),
    ]
}

fn white_materials_vanish_in_a_furnace() {
    let mut worst = (0.0, String::new());
    for (roughness, (name, material)) in
        ROUGHNESSES.into_iter().flat_map(|r| white_materials(r).map(|material| (r, material)))
    {
        let mut scene = looking_at([0.0, 0.0, 3.0], [0.0; 3], 4096);
        scene.camera.projection = Projection::Orthographic { height: 1.42 };
        scene.settings.max_bounces = 1000;
        scene.sky = Sky::Color(Vec3::ONE);
        scene.add(sphere([0.0; 3], 1.0), material);
        let error = (mean(&render(&CPU, &scene)) - 1.0).abs().max_element();
        if error > worst.0 {
            worst = (error, format!("{name} at roughness {roughness}"));
        }
    }
    println!("furnace: {worst:?}");
    assert!(worst.0 < 0.01, "{worst:?}");
}

/// A material on the plane z = 0, whose front is +z.
pub struct Swatch(pub Packed);

impl Swatch {
    pub fn new(material: Material) -> Self {
        let mut scene = Scene::default();
        scene.add(quad([-1.0, -1.0, 0.0], [2.0, 0.0, 0.0], [0.0, 2.0, 0.0]), material);
        Self(Packed::new(&scene).unwrap())
    }

    pub fn bsdf(&self, wo: Vec3) -> lanes::Bsdf<S> {
        let globals = &self.0.globals(&[]);
        let hit = lanes::Hit {
            distance: float(1.0),
            object: uint(*self.0.heap.get(self.0.params.loose_objects)),
            triangle: uint(0),
        };
        let surface = call!(globals, surface_at(&call!(globals, new_ray(vec3(wo), vec3(-wo), float(2.0))), &hit));
        call!(globals, bsdf_at(&call!(globals, shading_at(&hit, &surface)), &surface, vec3(wo)))
    }
}

pub fn from_cosine(cosine: f32) -> Vec3 {
    (Vec2::from_angle(0.5) * (1.0 - cosine * cosine).sqrt()).extend(cosine)
}

/// The mean weight of a material's samples is its albedo. Negative cosines look from inside.
fn no_angle_gains_or_loses_light() {
    let mut worst = (0.0, String::new());
    for (roughness, (name, material)) in
        ROUGHNESSES.into_iter().flat_map(|r| white_materials(r).map(|material| (r, material)))
    {
        let swatch = Swatch::new(material);
        let globals = &swatch.0.globals(&[]);
        // Few samples of a cosine lobe find a sharp sheen.
        let samples = if name == "sheen" && roughness <= 0.1 { 65_536 } else { 16_384 };
        for cosine in [1.0, 0.7, 0.4, 0.15, 0.05, -0.3, -0.75, -0.9] {
            let bsdf = swatch.bsdf(from_cosine(cosine));
            let sample = |i| call!(globals, sample_bsdf(&bsdf, call!(globals, sobol_point(uint(i), uint(7)))));
            let weights = (0..samples).map(|i| sample(i).weight[1][0]);
            let error = (weights.sum::<f32>() / samples as f32 - 1.0).abs();
            if error > worst.0 {
                worst = (error, format!("{name} at roughness {roughness} and cosine {cosine}"));
            }
        }
    }
    println!("albedo: {worst:?}");
    assert!(worst.0 < 0.01, "{worst:?}");
}

/// Swapping the eye and the light leaves each lobe as it is, but for the square of the index across a refraction.
fn single_scattering_is_reciprocal() {
    let packed = Packed::new(&Scene::default()).unwrap();
    let globals = &packed.globals(&[]);
    let glass = Swatch::new(Material::glass(1.5));
    let microfacet = |wo: Vec3, wi: Vec3, alpha: f32| {
        // Smooth glass has no compensation in its factors.
        let bsdf = glass.bsdf(wo);
        let microfacet = lanes::MicrofacetLobe {
            alpha: float(alpha),
            f0: vec3(Vec3::splat(0.3)),
            f90_minus_f0: vec3(Vec3::splat(0.5)),
            ..bsdf.microfacet
        };
        first(call!(globals, eval_microfacet(&microfacet, bsdf.normal, vec3(wo), vec3(wi))).value).x / wi.z.abs()
    };
    let sheen = |wo: Vec3, wi: Vec3, roughness: f32| {
        call!(globals, sheen_brdf(vec3(Vec3::Z), vec3(wo), vec3(wi), float(roughness)))[0]
    };
    let random = &mut fastrand::Rng::with_seed(2);
    let mut lit = [0; 2];
    for _ in 0..2000 {
        let [a, b] = [(); 2].map(|()| random_point(random, 1.0).normalize().as_vec3());
        let (a, alpha) = (a.with_z(a.z.abs()), 0.1 + 0.9 * random.f32());
        let (there, back) =
            (microfacet(a, b, alpha), microfacet(b, a, alpha) * if b.z < 0.0 { 1.5 * 1.5 } else { 1.0 });
        assert!((there - back).abs() <= 2e-3 * there + 1e-5, "{there} and {back} for {a} and {b}");
        lit[usize::from(b.z < 0.0)] += usize::from(there > 1e-3);
        let above = b.with_z(b.z.abs());
        assert!((sheen(a, above, alpha) - sheen(above, a, alpha)).abs() <= 1e-5 * sheen(a, above, alpha));
    }
    assert!(lit.iter().all(|&count| count > 200), "{lit:?}");
}

/// A texture on a lamp that fills the image.
fn picture_of(texture: ImageTexture, width: u32) -> Vec<f32> {
    let mut scene = looking_at([0.0, 0.0, 1.0], [0.0; 3], 64);
    scene.camera.projection = Projection::Orthographic { height: 1.0 };
    (scene.settings.width, scene.settings.height) = (width, 1);
    let material =
        Material { textures: [(Slot::Emission, Texture::Image(texture))].into(), ..Material::emissive(Vec3::ONE) };
    scene.add(quad([-0.5 * f64::from(width), -0.5, 0.0], [f64::from(width), 0.0, 0.0], [0.0, 1.0, 0.0]), material);
    render(&CPU, &scene).pixels.iter().map(|pixel| pixel[0]).collect()
}

fn texels_decode_as_srgb() {
    let ramp = Bitmap::from_fn(256, 1, |x, _| [x as u8; 4].into());
    let values = picture_of(ImageTexture { nearest: true, ..ImageTexture::new(Arc::new(ramp)) }, 256);
    for (level, value) in values.into_iter().enumerate() {
        assert_close(Vec3::splat(value), Vec3::splat(srgb_to_linear(level as f32 / 255.0)), 5e-4);
    }
}

/// A black and a white texel, over u from -1 to 2.
fn textures_wrap_and_filter() {
    let pair = Arc::new(Bitmap::from_fn(2, 1, |x, _| [255 * x as u8; 4].into()));
    let transform = Affine2::from_scale_angle_translation(Vec2::new(3.0, 1.0), 0.0, Vec2::NEG_X);
    for (wrap, nearest, expected) in [
        (Wrap::Repeat, true, [0.0, 1.0, 0.0, 1.0, 0.0, 1.0]),
        (Wrap::Clamp, true, [0.0, 0.0, 0.0, 1.0, 1.0, 1.0]),
        (Wrap::Mirror, true, [1.0, 0.0, 0.0, 1.0, 1.0, 0.0]),
        (Wrap::Repeat, false, [0.25, 0.75, 0.25, 0.75, 0.25, 0.75]),
        (Wrap::Clamp, false, [0.0, 0.0, 0.125, 0.875, 1.0, 1.0]),
    ] {
        let values =
            picture_of(ImageTexture { wrap: [wrap; 2], nearest, transform, ..ImageTexture::new(pair.clone()) }, 6);
        assert!(
            values.iter().zip(expected).all(|(value, expected)| (value - expected).abs() < 2e-3),
            "{wrap:?}: {values:?}"
        );
    }
}

/// A slope is a gradient, so it takes the transpose of the picture's transform.
fn bumps_turn_with_their_picture(device: &Device) {
    let texel = [204, 153, 230, 255];
    let tilt = Vec3::from_array([0, 1, 2].map(|channel| f32::from(texel[channel]) / 127.5 - 1.0));
    let bitmap = Arc::new(Bitmap::from_pixel(1, 1, texel.into()));
    let corners = vec![Vec2::splat(-1.0), Vec2::new(3.0, -1.0), Vec2::new(-1.0, 3.0)];
    let bare = Mesh {
        triangles: vec![[0, 1, 2]],
        positions: corners.iter().map(|corner| corner.extend(0.0)).collect(),
        uvs: [corners, Vec::new()],
        ..Mesh::default()
    };
    let with_tangents = Mesh { tangents: vec![Vec4::X + Vec4::W; 3], ..bare.clone() };
    for (scale, angle) in [([1.0, 1.0], 0.0), ([3.0, 3.0], 1.0), ([-1.0, 1.0], 0.0), ([1.0, -1.0], 2.5)] {
        let transform = Affine2::from_scale_angle_translation(scale.into(), angle, Vec2::ZERO);
        let map = Texture::Image(ImageTexture { transform, ..ImageTexture::new(bitmap.clone()) });
        let material = Material { textures: [(Slot::Normal, map)].into(), ..Material::default() };
        let slope = transform.matrix2.transpose() * tilt.truncate() / scale[0].abs();
        let expected = slope.extend(tilt.z).normalize();

        let empty = Scene { materials: vec![material.clone()], ..looking_at([0.0, 0.0, 3.0], [0.0; 3], 1) };
        let shapes = [quad([-1.0, -1.0, 0.0], [2.0, 0.0, 0.0], [0.0, 2.0, 0.0]), sphere([0.0; 3], 1.0)].map(|shape| {
            let mut scene = empty.clone();
            scene.add(shape, material.clone());
            scene
        });
        let meshes = [&bare, &with_tangents].map(|mesh| Scene {
            meshes: vec![mesh.clone()],
            instances: vec![Instance { mesh: 0, material: 0, transform: DAffine3::IDENTITY }],
            ..empty.clone()
        });
        for (index, scene) in shapes.iter().chain(&meshes).enumerate() {
            let mut renderer = Renderer::new(device, scene).unwrap();
            let normal = mean(&renderer.pass(Pass::Normal, renderer.film().region(), 1).unwrap());
            assert!(normal.distance(expected) < 1e-3, "surface {index}, {scale:?}, {angle}: {normal}, not {expected}");
        }
    }
}

fn elementary_functions_are_accurate() {
    use std::f64::consts::TAU;
    let packed = Packed::new(&Scene::default()).unwrap();
    let globals = &packed.globals(&[]);
    for x in (-4000..4000).map(|i| i as f32 / 1999.0) {
        let exact = f64::from(x);
        let [cosine, sine] = call!(globals, circle(float(x)));
        let errors = [
            f64::from(cosine[0]) - (exact * TAU).cos(),
            f64::from(sine[0]) - (exact * TAU).sin(),
            f64::from(call!(globals, angle_of(cosine, sine))[0]) - f64::from(sine[0]).atan2(cosine[0].into()) / TAU,
            f64::from(call!(globals, two_to_the(float(16.0 * x)))[0]) / (16.0 * exact).exp2() - 1.0,
            f64::from(call!(globals, log_two(float(x.exp2())))[0]) - f64::from(x.exp2()).log2(),
        ];
        assert!(errors.iter().all(|error| error.abs() < 5e-7), "{errors:?} at {x}");
    }
}
