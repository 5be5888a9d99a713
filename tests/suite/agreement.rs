//! An image depends on the scene, the seed and the sample count, and on nothing else.

use std::num::NonZero;
use std::ops::ControlFlow;

use gpurt::compare::Suite;
use gpurt::glam::Vec3;
use gpurt::scene::{Integrator, Material, Scene, Sky};
use gpurt::{Backend, Device, DeviceOptions, Film, GpuTuning, InstructionSet, Region, Renderer};

use crate::harness::*;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! {
        cpu: [
            threads_and_instruction_sets_agree, instruction_sets_agree_on_the_suite, missing_backends_are_errors,
            seeds_differ,
        ],
        vulkan: [
            built_in_scenes_agree, odd_sizes_agree, step_budgets_agree, many_samples_agree, loops_cut_short_never_reach_the_image,
            a_film_moves_between_backends, auto_takes_no_software_driver,
        ],
        gl: [gl_is_within_one_level],
        both: [a_4k_image_renders, a_region_equals_its_part_of_the_image, a_stopped_render_goes_on],
    }
}

fn built_in(name: &str, width: u32, height: u32, samples: u32) -> Scene {
    let mut scene = Scene::load(name).unwrap().scene;
    (scene.settings.width, scene.settings.height, scene.settings.samples) = (width, height, samples);
    scene
}

fn every_scene_and_integrator() -> impl Iterator<Item = (String, Scene)> {
    let integrators = [Integrator::Path, Integrator::Whitted, Integrator::Normals];
    ["spheres", "cornell", "whitted"].into_iter().flat_map(move |name| {
        integrators.map(|integrator| {
            let mut scene = built_in(name, 64, 40, 4);
            scene.settings.integrator = integrator;
            (format!("{name} with {integrator:?}"), scene)
        })
    })
}

fn built_in_scenes_agree(gpu: &Device) {
    for (name, scene) in every_scene_and_integrator() {
        assert_same_bits(&render(gpu, &scene), &render(&CPU, &scene), &name);
    }
}

fn cpu_with(set: InstructionSet, threads: usize) -> Device {
    let options = DeviceOptions {
        backend: Backend::Cpu,
        threads: NonZero::new(threads),
        instruction_set: Some(set),
        ..Default::default()
    };
    Device::open(&options).unwrap()
}

fn threads_and_instruction_sets_agree() {
    for (name, scene) in every_scene_and_integrator() {
        let reference = render(&CPU, &scene);
        for (set, threads) in InstructionSet::available().into_iter().flat_map(|set| [(set, 1), (set, 2), (set, 5)]) {
            let image = render(&cpu_with(set, threads), &scene);
            assert_same_bits(&image, &reference, &format!("{name}, {set:?}, {threads} threads"));
        }
    }
}

/// The built-in scenes have no mesh and no image, whose trees and loads differ most between instruction sets.
fn instruction_sets_agree_on_the_suite() {
    let suite = Suite::unpack().unwrap();
    for name in Suite::names() {
        let scene = Scene::load(suite.path(name).unwrap()).unwrap().scene;
        let reference = render(&CPU, &scene);
        for set in InstructionSet::available() {
            assert_same_bits(&render(&cpu_with(set, 1), &scene), &reference, &format!("{name}, {set:?}"));
        }
    }
}

fn seeds_differ() {
    let mut scene = built_in("cornell", 16, 16, 4);
    let first = render(&CPU, &scene);
    scene.settings.seed = 1;
    assert_ne!(render(&CPU, &scene), first);
}

fn gl_is_within_one_level(gl: &Device) {
    let scene = built_in("spheres", 160, 90, 8);
    let level = |linear: f32| (linear.min(1.0).powf(1.0 / 2.2) * 255.0).round();
    let (a, b) = (render(gl, &scene), render(&CPU, &scene));
    let far =
        a.pixels.iter().zip(&b.pixels).filter(|(a, b)| (0..3).any(|c| (level(a[c]) - level(b[c])).abs() > 1.0)).count();
    assert!(far * 1000 <= a.pixels.len(), "{far} of {} pixels", a.pixels.len());
}

fn odd_sizes_agree(gpu: &Device) {
    for (width, height) in [(1, 1), (257, 129), (1, 300)] {
        let scene = built_in("cornell", width, height, 1);
        assert_same_bits(&render(gpu, &scene), &render(&CPU, &scene), &format!("{width}x{height}"));
    }
}

fn a_4k_image_renders(device: &Device) {
    let mut scene = Scene { sky: Sky::Color(Vec3::new(0.25, 0.5, 2.0)), ..Default::default() };
    (scene.settings.width, scene.settings.height, scene.settings.samples) = (3840, 2160, 1);
    let image = render(device, &scene);
    assert_eq!(image.pixels.iter().filter(|pixel| **pixel == [0.25, 0.5, 2.0, 1.0]).count(), 3840 * 2160);
}

fn vulkan_with(tuning: GpuTuning) -> Device {
    Device::open(&DeviceOptions { backend: Backend::Vulkan, gpu: tuning, ..Default::default() }).unwrap()
}

fn step_budgets_agree(_: &Device) {
    let device = vulkan_with(GpuTuning {
        step_budget: 1,
        workgroup_size: 24,
        queue_depth: 3,
        mix_rays: true,
        ..Default::default()
    });
    let scene = built_in("whitted", 16, 12, 2);
    assert_same_bits(&render(&device, &scene), &render(&CPU, &scene), "one ray a dispatch");
}

fn lit_sphere(samples: u32) -> Scene {
    let mut scene = looking_at([0.0, 0.0, 3.0], [0.0; 3], samples);
    scene.sky = Sky::Gradient { bottom: Vec3::ZERO, top: Vec3::ONE };
    scene.add(sphere([0.0; 3], 1.0), Material::diffuse(Vec3::splat(0.5)));
    scene
}

fn many_samples_agree(gpu: &Device) {
    let scene = lit_sphere(100_000);
    let image = render(gpu, &scene);
    assert_same_bits(&image, &render(&CPU, &scene), "100,000 samples");
    assert_close(mean(&image), Vec3::splat(0.25), 1e-3);
}

/// With no bound on the budget, an invocation outruns the 65,535 loop turns that lavapipe allows.
fn loops_cut_short_never_reach_the_image(_: &Device) {
    let device = vulkan_with(GpuTuning { step_budget: u32::MAX, ..Default::default() });
    let mut scene = lit_sphere(20_000);
    (scene.settings.width, scene.settings.height) = (1, 1);
    (0..100).for_each(|i| {
        scene.add(
            gpurt::scene::Shape::Plane {
                point: [0.0, 0.0, -10.0 - f64::from(i)].into(),
                normal: [0.0, 0.0, 1.0].into(),
            },
            Material::diffuse(Vec3::ONE),
        )
    });
    assert_same_bits(&render(&device, &scene), &render(&CPU, &scene), "no step budget");
}

fn advance(renderer: &mut Renderer, film: &mut Film, samples: u32) {
    renderer.advance(film, samples, |_| ControlFlow::Continue(())).unwrap();
}

fn a_film_moves_between_backends(gpu: &Device) {
    let scene = built_in("cornell", 24, 24, 9);
    let (mut on_gpu, mut on_cpu) = (Renderer::new(gpu, &scene).unwrap(), Renderer::new(&CPU, &scene).unwrap());
    let mut film = on_cpu.film();
    advance(&mut on_cpu, &mut film, 2);
    advance(&mut on_gpu, &mut film, 7);
    advance(&mut on_cpu, &mut film, 9);
    assert_same_bits(&film.image(), &on_cpu.render().unwrap(), "CPU, GPU, CPU");
}

fn a_region_equals_its_part_of_the_image(device: &Device) {
    let mut renderer = Renderer::new(device, &built_in("cornell", 24, 24, 3)).unwrap();
    let mut film = Film::new(Region { x: 5, y: 17, width: 3, height: 2 });
    advance(&mut renderer, &mut film, 3);
    assert_eq!(film.image().pixel(2, 1), renderer.render().unwrap().pixel(7, 18));
    let mut outside = Film::new(Region { x: 22, y: 0, width: 3, height: 1 });
    assert!(renderer.advance(&mut outside, 1, |_| ControlFlow::Continue(())).is_err());
}

fn a_stopped_render_goes_on(device: &Device) {
    let samples = if device.info().backend == Backend::Cpu { 2000 } else { 20 };
    let mut renderer = Renderer::new(device, &built_in("cornell", 32, 32, samples)).unwrap();
    let mut endless = renderer.film();
    renderer.advance(&mut endless, 1 << 24, |_| ControlFlow::Break(())).unwrap();
    assert!(endless.samples() < 1 << 24);
    let mut resumed = renderer.film();
    renderer.advance(&mut resumed, samples, |_| ControlFlow::Break(())).unwrap();
    advance(&mut renderer, &mut resumed, samples);
    assert_same_bits(&resumed.image(), &renderer.render().unwrap(), "stopped and resumed");
}

fn auto_takes_no_software_driver(_: &Device) {
    let has_hardware = Device::list().iter().any(|info| !info.software);
    let info = Device::open(&DeviceOptions::default()).unwrap().info().clone();
    assert_eq!((info.software, info.backend == Backend::Cpu), (false, !has_hardware));
}

fn missing_backends_are_errors() {
    let (backend, advice) = if cfg!(windows) { (Backend::Metal, "macOS") } else { (Backend::Dx12, "Windows") };
    let error = Device::open(&DeviceOptions { backend, ..Default::default() }).err().unwrap().to_string();
    assert!(error.contains(advice), "{error}");
}
