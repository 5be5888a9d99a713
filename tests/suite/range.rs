//! Very dim and very bright scenes, and very long rays.

use gpurt::glam::Vec3;
use gpurt::scene::*;
use gpurt::{Device, Renderer};

use crate::harness::{CPU, FLOOR, assert_close, assert_same_bits, looking_at, mean, quad, sphere};
use crate::props::*;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    let mut tests = crate::tests! {
        both: [every_source_keeps_its_brightness_over_the_whole_range, a_thousand_layers_are_each_crossed_once],
        cpu: [what_is_below_a_floor_is_refused, thin_triangles_do_not_shadow_themselves],
        vulkan: [a_ray_may_meet_tens_of_thousands_of_triangles],
    };
    let flushing = crate::tests! { cpu: [no_bit_depends_on_subnormals] };
    let can_flush = cfg!(all(target_arch = "x86_64", target_os = "linux"));
    tests.extend(flushing.into_iter().map(|test| test.with_ignored_flag(!can_flush)));
    tests
}

fn every_source_keeps_its_brightness_over_the_whole_range(device: &Device) {
    // Each gives a white floor the radiance that it is asked for.
    let sources: [fn(&mut Scene, f32); 4] = [
        |scene, radiance| scene.sky = Sky::Color(Vec3::splat(radiance)),
        |scene, radiance| scene.lights.push(point_light([0.0, 0.5, 0.0], radiance * std::f32::consts::FRAC_PI_4)),
        |scene, radiance| scene.add(sphere([0.0, 1.25, 0.0], 1.0), Material::emissive(Vec3::splat(radiance / 0.64))),
        |scene, radiance| {
            scene.lights.push(sun([0.0, -1.0, 0.0]));
            scene.lights[0].intensity *= radiance;
        },
    ];
    for (source, radiance) in sources.into_iter().flat_map(|source| [2e-24, 1e-16, 1e17].map(|it| (source, it))) {
        let mut scene = looking_at([0.0, 0.1, 0.0], [0.0; 3], 64);
        scene.add(FLOOR, Material::diffuse(GREY));
        scene.settings.max_bounces = 1;
        source(&mut scene, radiance);
        assert_close(mean(&crate::harness::render(device, &scene)), GREY * radiance, 5e-3);
    }
}

fn what_is_below_a_floor_is_refused() {
    let scene = Scene { sky: Sky::Color(Vec3::splat(1e-30)), ..from_above(1) };
    let message = Renderer::new(&CPU, &scene).err().unwrap().to_string();
    assert!(message.contains("the limit is at least 1e-24"), "{message}");
    let mut speck = from_above(1);
    speck.add(sphere([0.0; 3], 1e-11), Material::default());
    assert!(Renderer::new(&CPU, &speck).err().unwrap().to_string().contains("the limit is at least 1e-9"));
}

/// Runs `work` on a thread that takes subnormal inputs and results for 0, as most GPUs do. Its threads inherit that.
fn flushing_subnormals<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let flush = || {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: this sets MXCSR to its default plus flush-to-zero and denormals-are-zero, on a thread that ends with
        // `work`. The compiler assumes the default, which can change only the values of floats.
        unsafe {
            std::arch::asm!("ldmxcsr [{}]", in(reg) &0x9fc0_u32);
        }
        let half_of_least = || (std::hint::black_box(f32::MIN_POSITIVE) / 2.0).to_bits();
        assert_eq!(std::thread::spawn(half_of_least).join().unwrap(), 0);
        work()
    };
    std::thread::scope(|scope| scope.spawn(flush).join().unwrap())
}

fn no_bit_depends_on_subnormals() {
    let suite = gpurt::compare::Suite::unpack().unwrap();
    let load = |name: &str| (name.to_owned(), Scene::load(suite.path(name).unwrap()).unwrap().scene);
    let beside_a_faint_light = |faint: f32| {
        let mut scene = looking_at([0.0, 1.0, 4.0], [0.0; 3], 16);
        scene.camera.projection = Projection::Perspective { fov: 40.0 };
        scene.add(FLOOR, Material::default());
        scene.lights = vec![point_light([1.0, 2.0, 0.0], 5.0), point_light([-100.0, 20.0, 0.0], faint)];
        (format!("a light of {faint:e}"), scene)
    };
    let random = |seed| (format!("seed {seed}"), crate::random_scenes::random_scene(seed, 0.1 * (seed % 2) as f64));
    let scenes = gpurt::compare::Suite::names().map(load).chain([1e-30, 1e-34, 1e-38, 1e-44].map(beside_a_faint_light));
    let mut differing = Vec::new();
    for (name, scene) in scenes.chain(crate::random_scenes::seeds(200).map(random)) {
        let mut renderer = Renderer::new(&CPU, &scene).unwrap();
        let mut film = renderer.film();
        let advance = || renderer.advance(&mut film, scene.settings.samples, |_| std::ops::ControlFlow::Continue(()));
        flushing_subnormals(advance).unwrap();
        differing.extend((film.image() != crate::harness::render(&CPU, &scene)).then_some(name));
    }
    assert!(differing.is_empty(), "{differing:?}");
}

fn a_thousand_layers_are_each_crossed_once(device: &Device) {
    let mut scene = from_above(1);
    scene.add(FLOOR, Material::diffuse(GREY));
    scene.settings.max_bounces = 1;
    scene.camera.position.y = 1e-3;
    for layer in 1..=1000 {
        let veil = Material { alpha: 1e-3, alpha_mode: AlphaMode::Blend, ..Material::diffuse(Vec3::ZERO) };
        scene.add(quad([-9.0, 0.01 * f64::from(layer), -9.0], [18.0, 0.0, 0.0], [0.0, 0.0, 18.0]), veil);
    }
    scene.lights.push(sun([0.0, -1.0, 0.0]));
    assert_every_pixel(&render(device, &scene), GREY * 0.999f32.powi(1000), 2e-4);
}

/// A slanting tube under a white sky. Its triangles are long and thin, and their boxes all overlap.
fn tube(sides: u32, samples: u32) -> Scene {
    let corner = |index: u32| {
        let around = gpurt::glam::Vec2::from_angle((index / 2) as f32 / sides as f32 * std::f32::consts::TAU);
        around.extend(0.0) + Vec3::splat(40.0 * (index % 2) as f32)
    };
    let triangles = (0..2 * sides).map(|first| [0, 1, 2].map(|step| (first + step) % (2 * sides))).collect();
    let tube = Mesh { triangles, positions: (0..2 * sides).map(corner).collect(), ..Mesh::default() };
    let mut scene = Scene { sky: Sky::Color(Vec3::ONE), ..looking_at([30.0, 20.0, 20.0], [20.0; 3], samples) };
    scene.camera.projection = Projection::Orthographic { height: 1.0 };
    add_mesh(&mut scene, tube, Material::diffuse(GREY));
    scene
}

/// A convex surface under a white sky shows its albedo.
fn thin_triangles_do_not_shadow_themselves() {
    for sides in [20, 100, 2000] {
        assert_close(mean(&render(&CPU, &tube(sides, 16))), GREY, 2e-3);
    }
}

fn a_ray_may_meet_tens_of_thousands_of_triangles(gpu: &Device) {
    let scene = tube(20_000, 1);
    let reference = render(&CPU, &scene);
    assert!(mean(&reference).x > 0.4);
    assert_same_bits(&render(gpu, &scene), &reference, "the tube");
}
