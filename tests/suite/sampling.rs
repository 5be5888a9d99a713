//! Every sampler against its own pdf, and light sampling against none.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use gpurt::Renderer;
use gpurt::glam::{DAffine3, DVec2, DVec3, Vec2, Vec3};
use gpurt::image::Image;
use gpurt::kernel::host;
use gpurt::pack::Packed;
use gpurt::scene::*;

use crate::call;
use crate::harness::*;
use crate::intersection::{hit_shape, hit_triangle};
use crate::materials::{Swatch, from_cosine, white_materials};
use crate::shader::{first, float, uint, vec2, vec3};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! {
        cpu: [
            the_harness_rejects_a_wrong_pdf, lobes_follow_their_pdf, lamps_follow_their_pdf,
            the_light_picker_follows_its_pmf, the_sky_follows_its_pdf, light_sampling_keeps_the_mean,
            large_sphere_lamps_follow_their_pdf, a_wide_sky_is_resampled_by_its_radiance,
            sobol_points_are_stratified,
        ],
    }
}

const SAMPLES: usize = 40_000;

/// The chi-square score of a sampler of directions, over cells of equal solid angle.
fn chi_square(sample: impl Fn(Vec2) -> Option<Vec3>, pdf: impl Fn(Vec3) -> f32) -> f64 {
    let to_square = |direction: Vec3| {
        assert!(direction.is_normalized(), "{direction}");
        DVec2::new(f64::from(direction.y + 1.0) / 2.0, f64::from(direction.z.atan2(direction.x)) / TAU + 0.5)
    };
    let to_direction = |point: DVec2| {
        let (y, angle) = (2.0 * point.x - 1.0, TAU * (point.y - 0.5));
        DVec3::new((1.0 - y * y).sqrt() * angle.cos(), y, (1.0 - y * y).sqrt() * angle.sin()).as_vec3()
    };
    chi_square_on_square(|u| sample(u).map(to_square), |point| 4.0 * PI * f64::from(pdf(to_direction(point))))
}

/// Pearson's chi-square test over the unit square, as a standard score (Wilson and Hilferty 1931). Void samples
/// have a cell of their own.
fn chi_square_on_square(sample: impl Fn(Vec2) -> Option<DVec2>, pdf: impl Fn(DVec2) -> f64) -> f64 {
    const CELLS: usize = 12;
    const STEPS: usize = 32;
    let cell_of = |point: DVec2| point.to_array().map(|x| ((x * CELLS as f64) as usize).min(CELLS - 1));
    let mut observed = [[0.0; CELLS]; CELLS];
    let random = &mut fastrand::Rng::with_seed(3);
    for point in (0..SAMPLES).filter_map(|_| sample(Vec2::new(random.f32(), random.f32()))) {
        let [row, column] = cell_of(point);
        observed[row][column] += 1.0;
    }
    let (mut expected, side) = ([[0.0; CELLS]; CELLS], CELLS * STEPS);
    for step in 0..side * side {
        // Jittered, so that an edge does not line up with the steps.
        let point = DVec2::from([step / side, step % side].map(|i| (i as f64 + random.f64()) / side as f64));
        let [row, column] = cell_of(point);
        expected[row][column] += pdf(point) * SAMPLES as f64 / (side * side) as f64;
    }

    let mut cells: Vec<_> =
        observed.as_flattened().iter().copied().zip(expected.as_flattened().iter().copied()).collect();
    cells.retain(|(_, expected)| *expected >= 10.0);
    let (seen, foreseen) = cells.iter().fold((0.0, 0.0), |sum, cell| (sum.0 + cell.0, sum.1 + cell.1));
    // The integral has an error of its own, which would swamp a rest that is nearly empty.
    let rest = (seen - foreseen).powi(2) / (SAMPLES as f64 - foreseen).max(0.1 * SAMPLES as f64);
    let statistic =
        cells.iter().map(|(observed, expected)| (observed - expected).powi(2) / expected).sum::<f64>() + rest;
    let spread = 2.0 / (9.0 * cells.len() as f64);
    ((statistic / cells.len() as f64).cbrt() - 1.0 + spread) / spread.sqrt()
}

/// One right sampler in 30,000 fails this.
const SIGNIFICANT: f64 = 4.0;

fn lobe_score(sampled: &Swatch, evaluated: &Swatch, cosine: f32) -> f64 {
    let (globals, wo) = (&sampled.0.globals(&[]), from_cosine(cosine));
    let (sampled, evaluated) = (sampled.bsdf(wo), evaluated.bsdf(wo));
    chi_square(
        |u| {
            Some(call!(globals, sample_bsdf(&sampled, vec2(u))))
                .filter(|sample| sample.pdf[0] > 0.0)
                .map(|sample| first(sample.wi))
        },
        |wi| call!(globals, eval_bsdf(&evaluated, vec3(wi))).pdf[0],
    )
}

fn the_harness_rejects_a_wrong_pdf() {
    let [right, wrong] = [0.5, 0.53].map(|roughness| Swatch::new(Material::metal(Vec3::ONE, roughness)));
    assert!(lobe_score(&right, &wrong, 0.7) > SIGNIFICANT);
}

fn lobes_follow_their_pdf() {
    let materials = white_materials(0.55)
        .into_iter()
        .chain([("diffuse", Material::diffuse(Vec3::ONE))])
        .chain(white_materials(1.0).into_iter().take(2));
    for (name, material) in materials {
        let swatch = Swatch::new(material);
        for cosine in [0.9, 0.25, -0.7] {
            let score = lobe_score(&swatch, &swatch, cosine);
            assert!(score < SIGNIFICANT, "{name} at cosine {cosine}: {score}");
        }
    }
}

/// Samples all of a scene's lights from the origin. Nothing casts a shadow, so their pdfs add up.
fn light_score(scene: &Scene, normal: Vec3) -> f64 {
    let packed = Packed::new(scene).unwrap();
    assert!(packed.overrides.has_lights);
    let (globals, origin, normal) = (&packed.globals(&[]), vec3(Vec3::ZERO), vec3(normal));
    let load = |address: u32| {
        let light = call!(globals, load_light(uint(address)));
        (light, call!(globals, light_pmf(light.trail, origin, normal))[0])
    };
    let lights: Vec<_> =
        (0..packed.params.light_count).map(|i| load(packed.params.lights + i * host::LIGHT_ROWS)).collect();
    let sky_pmf = if packed.params.sky.light == 0 { 0.0 } else { load(packed.params.sky.light).1 };
    let pdf = |direction: Vec3| {
        let shapes = scene.objects.iter().map(|object| hit_shape(DVec3::ZERO, direction.as_dvec3(), object.shape));
        let triangles = scene.meshes.iter().map(|mesh| {
            hit_triangle(DVec3::ZERO, direction.as_dvec3(), [0, 1, 2].map(|i| mesh.positions[i].as_dvec3()))
        });
        let lamps = shapes.chain(triangles).zip(&lights).filter_map(|(distance, (light, pmf))| {
            Some(pmf * call!(globals, lamp_pdf(light, origin, vec3(direction), float(distance? as f32)))[0])
        });
        lamps.sum::<f32>() + if sky_pmf > 0.0 { sky_pmf * call!(globals, sky_pdf(vec3(direction)))[0] } else { 0.0 }
    };
    chi_square(|u| Some(first(call!(globals, sample_lights(origin, normal, vec2(u))).direction)), pdf)
}

fn lamp() -> Material {
    Material::emissive(Vec3::ONE)
}

/// The last quad and the last triangle are far enough to be sampled by area.
fn lamps_follow_their_pdf() {
    let mut scenes = Vec::new();
    for shape in [
        sphere([1.0, 0.5, 1.0], 1.1),
        sphere([0.1, 0.2, 0.0], -1.0),
        quad([-1.0, 0.3, -0.5], [2.0, 0.2, 0.0], [0.5, 0.0, 1.5]),
        quad([-1.0, -0.2, 1.0], [0.2, 0.5, 0.0], [1.0, 0.0, 0.1]),
        quad([-0.5, -0.4, 2.2], [0.0, 0.9, 0.0], [1.0, 0.0, 0.1]),
        Shape::Disk { center: DVec3::new(0.3, 1.0, 0.2), normal: DVec3::new(0.3, -1.0, 0.1), radius: 0.9 },
        Shape::Plane { point: DVec3::ONE, normal: DVec3::new(-1.0, -2.0, 0.5) },
    ] {
        scenes.push(Scene::default());
        scenes.last_mut().unwrap().add(shape, lamp());
    }
    for corners in
        [[[-1.0, 0.4, -1.0], [1.5, 0.5, 0.0], [0.0, 0.2, 1.0]], [[-0.8, -0.5, 2.2], [0.9, -0.4, 2.3], [0.0, 0.7, 2.2]]]
    {
        let mesh = Mesh { positions: corners.map(Vec3::from).into(), triangles: vec![[0, 1, 2]], ..Default::default() };
        let instances = vec![Instance { mesh: 0, material: 0, transform: DAffine3::IDENTITY }];
        scenes.push(Scene { meshes: vec![mesh], instances, materials: vec![lamp()], ..Default::default() });
    }
    for (index, scene) in scenes.iter().enumerate() {
        let score = light_score(scene, Vec3::ZERO);
        assert!(score < SIGNIFICANT, "lamp {index}: {score}");
    }
}

/// From outside a lamp, from outside a hollow one, and from inside each. The first two fill 84% of a hemisphere.
fn large_sphere_lamps_follow_their_pdf() {
    let toward = DVec3::new(1.0, -2.0, 0.5).normalize();
    for (distance, radius) in [(81.0, 80.0), (81.0, -80.0), (79.0, 80.0), (79.0, -80.0), (1e6 + 1.0, 1e6)] {
        let mut scene = Scene::default();
        scene.add(Shape::Sphere { center: toward * distance, radius }, lamp());
        assert!(Packed::new(&scene).unwrap().overrides.has_large_spheres);
        let score = light_score(&scene, Vec3::ZERO);
        assert!(score < SIGNIFICANT, "radius {radius} at {distance}: {score}");
    }
}

fn add_random_lamps(scene: &mut Scene, count: usize) {
    let random = &mut fastrand::Rng::with_seed(4);
    for index in 0..count {
        let place = random_point(random, 1.0).normalize() * (2.5 + random.f64());
        let (u, v) = (random_point(random, 1.0), random_point(random, 1.0));
        let shape = if index % 2 == 0 {
            Shape::Sphere { center: place, radius: 0.5 }
        } else {
            Shape::Quad { corner: place, u, v }
        };
        scene.add(shape, Material::emissive(Vec3::splat(0.2 + 3.0 * random.f32())));
    }
}

fn patchy_sky(width: u32, height: u32) -> Sky {
    let random = &mut fastrand::Rng::with_seed(5);
    let pixels = (0..width * height).map(|_| [3.0 * random.f32().powi(4); 4]).collect();
    Sky::Image { image: Arc::new(Image { width, height, pixels }), rotate: 50.0, strength: 1.0 }
}

fn the_light_picker_follows_its_pmf() {
    let mut scene = Scene { sky: patchy_sky(8, 4), ..Default::default() };
    add_random_lamps(&mut scene, 21);
    for normal in [Vec3::ZERO, Vec3::new(0.6, 0.8, 0.0)] {
        let score = light_score(&scene, normal);
        assert!(score < SIGNIFICANT, "{score} with the normal {normal}");
    }
}

fn the_sky_follows_its_pdf() {
    for (width, height) in [(4, 2), (16, 8), (37, 19), (129, 65)] {
        let score = light_score(&Scene { sky: patchy_sky(width, height), ..Default::default() }, Vec3::ZERO);
        assert!(score < SIGNIFICANT, "{width}x{height}: {score}");
    }
}

/// In a sky over 128 texels wide, a sample is one of two opposite points in a cell of the quadtree, picked in proportion
/// to their radiance. Cells are too small to show over the sphere, so this looks at the filter's tent around one texel.
fn a_wide_sky_is_resampled_by_its_radiance() {
    for (width, height) in [(256, 128), (1024, 512)] {
        let (size, column, row) = (DVec2::new(width.into(), height.into()), width / 3, height / 3);
        let mut pixels = vec![[0.0; 4]; (width * height) as usize];
        pixels[(row * width + column) as usize] = [1.0; 4];
        let sky = Sky::Image { image: Arc::new(Image { width, height, pixels }), rotate: 0.0, strength: 1.0 };
        let packed = Packed::new(&Scene { sky, ..Default::default() }).unwrap();
        assert_eq!(packed.params.sky.depth, host::MAX_SKY_DEPTH);
        let (globals, cells) = (&packed.globals(&[]), f64::from(1 << host::MAX_SKY_DEPTH));

        // The tent's base is the unit square.
        let (corner, base) = ((DVec2::new(column.into(), row.into()) - 0.5) / size, 2.0 / size);
        let radiance = |uv: DVec2| (1.0 - (2.0 * (uv - corner) / base - 1.0).abs()).max(DVec2::ZERO).element_product();
        let solid_angle = |uv: DVec2| 2.0 * PI * PI * (PI * uv.y).sin() * base.element_product();
        let sample = |u: Vec2| {
            let point = (sky_uv(first(call!(globals, sample_sky(vec2(u))).direction)) - corner) / base;
            (point.min_element() >= 0.0 && point.max_element() < 1.0).then_some(point)
        };
        let candidate_pdf = |point: DVec2| {
            let uv = corner + point * base;
            f64::from(call!(globals, sky_pdf(vec3(sky_direction(uv))))[0]) * solid_angle(uv)
        };
        let resampled_pdf = |point: DVec2| {
            let uv = corner + point * base;
            let opposite = (2.0 * (uv * cells).floor() + 1.0) / cells - uv;
            candidate_pdf(point) * 2.0 * radiance(uv) / (radiance(uv) + radiance(opposite))
        };
        let score = chi_square_on_square(sample, resampled_pdf);
        assert!(score < SIGNIFICANT, "{width}x{height}: {score}");
        assert!(chi_square_on_square(sample, candidate_pdf) > SIGNIFICANT, "{width}x{height} is not resampled");

        // The weights must make up for the resampling. A tent fills a quarter of its box.
        let random = &mut fastrand::Rng::with_seed(6);
        let weights = (0..SAMPLES).map(|_| call!(globals, sample_sky(vec2(Vec2::new(random.f32(), random.f32())))));
        let mean = weights.map(|sample| f64::from(sample.irradiance[0][0])).sum::<f64>() / SAMPLES as f64;
        let expected = solid_angle(corner + base / 2.0) / 4.0;
        assert!((mean / expected - 1.0).abs() < 0.01, "{width}x{height}: {mean} for {expected}");
    }
}

/// Where a direction lies in an equirectangular image, whose middle is along -z.
fn sky_uv(direction: Vec3) -> DVec2 {
    let DVec3 { x, y, z } = direction.as_dvec3();
    DVec2::new(0.5 + x.atan2(-z) / TAU, x.hypot(z).atan2(y) / PI)
}

fn sky_direction(uv: DVec2) -> Vec3 {
    let (phi, theta) = (TAU * (uv.x - 0.5), PI * uv.y);
    DVec3::new(phi.sin() * theta.sin(), theta.cos(), -phi.cos() * theta.sin()).as_vec3()
}

/// Paths that only meet lights by chance share no code with light sampling or its weights.
fn light_sampling_keeps_the_mean() {
    let window = Material { solid: false, ..Material::glass(1.5) };
    let blended = Material { alpha: 0.5, alpha_mode: AlphaMode::Blend, ..lamp() };
    let checker = Texture::Checker { colors: [Vec3::ZERO, Vec3::ONE], squares: Vec2::splat(3.0) };
    let patterned = Material { textures: [(Slot::Emission, checker)].into(), ..Material::emissive(Vec3::splat(4.0)) };
    for (name, material) in white_materials(0.4).into_iter().chain([("diffuse", Material::diffuse(Vec3::splat(0.7)))]) {
        let mut scene = looking_at([0.0, 0.3, 1.2], [0.0; 3], 8192);
        scene.camera.projection = Projection::Orthographic { height: 0.7 };
        scene.settings.max_bounces = 3;
        scene.sky = patchy_sky(16, 8);
        add_random_lamps(&mut scene, 12);
        scene.add(sphere([0.0; 3], 0.5), material);
        scene.add(quad([-1.0, 1.0, -1.0], [2.0, 0.0, 0.0], [0.0, 0.0, 2.0]), window.clone());
        scene.add(quad([1.0, -1.0, -1.0], [0.0, 0.0, 2.0], [0.0, 2.0, 0.0]), blended.clone());
        scene.add(sphere([-1.3, 0.0, 0.5], 0.5), patterned.clone());
        let mut renderer = Renderer::new(&CPU, &scene).unwrap();
        let with = mean(&renderer.render().unwrap());
        renderer.disable_light_sampling();
        let without = mean(&renderer.render().unwrap());
        assert!(with != without && (with / without - 1.0).abs().max_element() < 0.005, "{name}: {with} and {without}");
    }
}

/// The first 256 points have one in each box of area 1/256, whatever the box's shape.
fn sobol_points_are_stratified() {
    let packed = Packed::new(&Scene::default()).unwrap();
    for (key, x_bits) in (0..20).flat_map(|key| (0..=8).map(move |bits| (key, bits))) {
        let boxes = (0..256).map(|i| {
            let [x, y] = call!(&packed.globals(&[]), sobol_point(uint(i), uint(key)));
            ((x[0] * (1 << x_bits) as f32) as u32, (y[0] * (256 >> x_bits) as f32) as u32)
        });
        assert_eq!(boxes.collect::<std::collections::HashSet<_>>().len(), 256);
    }
}
