//! `compare` catches planted faults and raises no false alarm. `GPURT_SEEDS=N` tries N seeds on every scene.

use std::ops::Range;
use std::sync::LazyLock;

use gpurt::compare::{Comparison, Suite, Thresholds, Verdict, first_differing_sample};
use gpurt::glam::{DVec3, Vec3};
use gpurt::image::{Format, Image, Look};
use gpurt::scene::{Material, Scene, Shape};
use gpurt::{Arithmetic, Backend, Device, DeviceOptions, GpuTuning, Renderer};
use libtest_mimic::Trial;

use crate::harness::{CPU, GL, gpu_test, render, test};
use crate::references::{Rendered, bare};

/// Without `GPURT_SEEDS`, only these run on a GPU, since each kernel takes a software driver seconds to compile.
pub const QUICK_SCENES: [&str; 2] = ["glass", "rough-metal"];

static PLAIN_VULKAN: LazyLock<Option<Device>> = LazyLock::new(|| {
    let gpu = GpuTuning { arithmetic: Some(Arithmetic::Plain), ..GpuTuning::default() };
    Device::open(&DeviceOptions { backend: Backend::Vulkan, gpu, ..DeviceOptions::default() }).ok()
});

pub fn trials() -> Vec<Trial> {
    let mut trials = crate::tests!(
        cpu: [
            the_replay_finds_the_first_sample_to_hit, the_figures_follow_their_definitions, odd_images_never_pass,
            a_line_fails_a_large_render,
        ]
    );
    for name in Suite::names() {
        trials.push(test(format!("verdicts::planted_faults::{name}"), || planted_faults_are_caught(name)));
    }
    for (backend, device) in [("gl", &*GL), ("vulkan", &*PLAIN_VULKAN)] {
        for name in Suite::names().filter(|name| seeds().len() > 1 || QUICK_SCENES.contains(name)) {
            let title = format!("verdicts::no_false_alarm::{backend}::{name}");
            trials.push(gpu_test(title, device, |gpu| no_false_alarm(gpu, name)));
        }
    }
    trials
}

pub fn seeds() -> Range<u32> {
    0..std::env::var("GPURT_SEEDS").map_or(1, |count| count.parse().unwrap())
}

pub fn load(name: &str) -> Scene {
    Scene::load(Suite::unpack().unwrap().path(name).unwrap()).unwrap().scene
}

fn judge(reference: &Image, candidate: &Image) -> Comparison {
    Comparison::of_renders(reference, candidate, &Look::default())
}

fn judge_as_files(reference: &Image, candidate: &Image) -> Comparison {
    Comparison::of_images(reference, candidate, &Look::default(), &Thresholds::default())
}

/// Stands in for a GPU with its own rounding: moving the camera by a few ULP changes the last bits of every path.
fn render_rounded_otherwise(scene: &Scene) -> Image {
    let mut scene = scene.clone();
    scene.camera.position += DVec3::new(5e-7, -5e-7, 1e-6);
    render(&CPU, &scene)
}

pub fn edited(image: &Image, edit: impl Fn(u32, u32, Vec3) -> Vec3) -> Image {
    let pixel = |(index, &[red, green, blue, alpha]): (u32, &[f32; 4])| {
        edit(index % image.width, index / image.width, Vec3::new(red, green, blue)).extend(alpha).to_array()
    };
    Image { pixels: (0..).zip(&image.pixels).map(pixel).collect(), ..*image }
}

pub fn far_from(color: Vec3) -> Vec3 {
    Vec3::splat(1.0) + 2.0 * color
}

fn planted_faults_are_caught(name: &str) {
    let without_pebble = load(name);
    for seed in seeds() {
        let mut without_pebble = without_pebble.clone();
        without_pebble.settings.seed = seed;
        without_pebble.settings.max_bounces = without_pebble.settings.max_bounces.min(3);
        // About 5 pixels across.
        let mut scene = without_pebble.clone();
        scene.add(
            Shape::Sphere { center: DVec3::new(0.1, 0.55, 2.0), radius: 0.11 },
            Material::diffuse(Vec3::splat(0.1)),
        );
        if name == "orthographic" {
            scene.objects.last_mut().unwrap().shape = Shape::Sphere { center: DVec3::new(1.5, 0.2, 0.5), radius: 0.15 };
        }
        let mut shallow = scene.clone();
        shallow.settings.max_bounces -= 1;

        let (reference, sound) = (render(&CPU, &scene), render_rounded_otherwise(&scene));
        let found = judge(&reference, &sound);
        assert_eq!(found.verdict, Verdict::Equivalent, "seed {seed}: {:?}", found.details());

        let in_tile = |x, y| (18..26).contains(&x) && (21..29).contains(&y);
        let mut faults = vec![
            ("1% too bright", edited(&sound, |_, _, color| color * 1.01)),
            ("a dim tile", edited(&sound, |x, y, color| if in_tile(x, y) { color * 0.9 } else { color })),
            ("a line", edited(&sound, |_, y, color| if y == 40 { far_from(color) } else { color })),
            ("a patch", edited(&sound, |x, y, color| if x / 2 == 9 && y / 2 == 21 { far_from(color) } else { color })),
            ("a NaN", edited(&sound, |x, y, color| if (x, y) == (9, 9) { color.with_y(f32::NAN) } else { color })),
            ("swapped channels", edited(&sound, |_, _, color| Vec3::new(color.z, color.y, color.x))),
            ("a shift right", edited(&sound, |x, y, _| Vec3::from_slice(&sound.pixel(x.max(1) - 1, y)))),
            ("a shift down", edited(&sound, |x, y, _| Vec3::from_slice(&sound.pixel(x, y.max(1) - 1)))),
            ("a missing object", render_rounded_otherwise(&without_pebble)),
        ];
        if name != "normals" {
            faults.push(("one bounce fewer", render_rounded_otherwise(&shallow)));
        }
        let mut rendered = Rendered::new(&scene);
        for (fault, image) in &faults {
            assert_eq!(judge(&reference, image).verdict, Verdict::Different, "{fault}, seed {seed}");
            assert_eq!(judge_as_files(&reference, image).verdict, Verdict::Different, "{fault} in a file, seed {seed}");
            // These may change little but the noise, which a reference of unknown origin is free to differ in.
            let is_like_noise = fault.starts_with("a shift")
                || *fault == "one bounce fewer"
                || (name, *fault) == ("deep-paths", "a missing object");
            if !is_like_noise {
                let stored = rendered.judge(&bare(image, Format::Exr, &Look::default())).verdict;
                assert_eq!(stored, Verdict::Different, "{fault} in a reference of unknown origin, seed {seed}");
            }
        }
    }
}

fn no_false_alarm(gpu: &Device, name: &str) {
    let mut scene = load(name);
    for seed in seeds() {
        scene.settings.seed = seed;
        let found = judge(&render(&CPU, &scene), &render(gpu, &scene));
        assert_ne!(found.verdict, Verdict::Different, "seed {seed}: {:?}", found.details());
    }
}

/// A speck covers a thousandth of the pixel, and only one of the renderers has it.
fn the_replay_finds_the_first_sample_to_hit() {
    let mut empty = Scene::default();
    (empty.settings.width, empty.settings.height) = (1, 1);
    let mut specked = empty.clone();
    specked.add(Shape::Sphere { center: DVec3::new(0.1, 0.2, -1.0), radius: 0.01 }, Material::emissive(Vec3::ONE));
    let renderer = |scene: &Scene| Renderer::new(&CPU, scene).unwrap();

    let sample =
        first_differing_sample([&mut renderer(&empty), &mut renderer(&specked)], 0, 0, 10_000).unwrap().unwrap();
    for (samples, is_lit) in [(sample, false), (sample + 1, true)] {
        specked.settings.samples = samples;
        assert_eq!(render(&CPU, &specked).pixel(0, 0)[0] > 0.0, is_lit);
    }
    assert_eq!(first_differing_sample([&mut renderer(&empty), &mut renderer(&empty)], 0, 0, 20).unwrap(), None);
}

pub fn grey(width: u32, height: u32, value: f32) -> Image {
    Image { width, height, pixels: vec![[value, value, value, 1.0]; (width * height) as usize] }
}

fn the_figures_follow_their_definitions() {
    let black = grey(10, 10, 0.0);
    let spots = edited(&black, |x, y, color| if y == 4 && x >= 8 { Vec3::splat(x as f32) } else { color });
    let found = judge(&black, &spots);
    let (first, largest) = (found.first_difference.unwrap(), found.largest_error.unwrap());
    assert_eq!((found.identical, first.x, first.y, largest.x, largest.error), (0.98, 8, 4, 9, 9.0));
    // One pixel in 50 is off by the whole range.
    assert!((found.psnr.unwrap() - 10.0 * 50f64.log10()).abs() < 1e-9);
    assert!(judge(&black, &grey(10, 10, 1.0)).flip.unwrap() > 0.9);

    let same = judge(&black, &black);
    assert_eq!((same.verdict, same.identical, same.psnr, same.flip), (Verdict::Identical, 1.0, None, Some(0.0)));
}

/// Among so many tiles, one with 8 strays is no surprise.
fn a_line_fails_a_large_render() {
    let field = grey(1200, 675, 0.5);
    let crossed = edited(&field, |_, y, color| if y == 300 { Vec3::ZERO } else { color });
    assert!(judge(&field, &crossed).reasons.concat().contains("a line or a patch of 1200 pixels"));
}

fn odd_images_never_pass() {
    let pairs = [
        (grey(8, 16, 0.5), grey(16, 8, 0.5)),
        (grey(8, 8, f32::NAN), grey(8, 8, f32::NAN)),
        (grey(8, 8, f32::INFINITY), grey(8, 8, f32::INFINITY)),
        (grey(1, 1, 0.5), grey(1, 1, 0.505)),
        (grey(1, 100, 0.5), grey(1, 100, 0.505)),
        (grey(8, 8, 0.0), grey(8, 8, 1e-6)),
        (grey(8, 8, 0.0), Image { pixels: vec![[0.0; 4]; 64], ..grey(8, 8, 0.0) }),
    ];
    for (index, (reference, candidate)) in pairs.iter().enumerate() {
        assert_eq!(judge(reference, candidate).verdict, Verdict::Different, "pair {index}");
        assert_eq!(judge_as_files(reference, candidate).verdict, Verdict::Different, "pair {index} as files");
    }
}
