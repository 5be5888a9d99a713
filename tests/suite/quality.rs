//! Stopping on noise and time, the clamp, passes and denoising.

use std::f32::consts::PI;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use gpurt::glam::Vec3;
use gpurt::image::{Image, Look};
use gpurt::scene::{Light, LightKind, Material, Projection, Scene, Sky, Slot, Texture};
use gpurt::{Backend, Denoiser, Device, DeviceOptions, Film, Frame, Pass, Region, Renderer, Stop};
use libtest_mimic::Trial;
use serde_json::Value;

use crate::harness::{CPU, FLOOR, assert_close, assert_same_bits, looking_at, mean, quad, render, sphere};
use crate::props::{fixture, staged};

pub fn tests() -> Vec<Trial> {
    let mut tests = crate::tests! {
        cpu: [
            noise_stops_at_its_level, a_clean_region_stops_early_and_a_noisy_one_at_the_cap,
            noise_ignores_threads_stops_and_windows, time_gives_an_image_that_its_count_repeats,
            the_clamp_caps_indirect_light_alone, flags_set_the_cap, an_exr_holds_layers_and_settings,
            other_formats_get_a_file_for_each_pass, mistakes_are_refused_before_rendering,
            a_pass_may_come_before_the_image, noise_waits_for_light_that_is_rare,
        ],
        both: [passes_match_the_geometry, depth_and_id_have_no_holes],
        vulkan: [noise_and_passes_have_the_cpus_bits],
    };
    let can_denoise = Denoiser::load().is_ok() || cfg!(target_os = "linux") && std::env::var_os("CI").is_some();
    let denoising = crate::tests! { cpu: [denoising_cuts_the_error, denoising_keeps_clear_and_opaque_pixels, noisy_guides_are_filtered_first, guides_follow_mirrors_and_glass] };
    tests.extend(denoising.into_iter().map(|test| test.with_ignored_flag(!can_denoise)));
    tests
}

const PASSES: [Pass; 4] = [Pass::Albedo, Pass::Normal, Pass::Depth, Pass::Id];
const CLAY: Vec3 = Vec3::new(0.8, 0.5, 0.2);

/// A built-in scene, in a size that is no multiple of a tile.
fn small(name: &str, samples: u32) -> Scene {
    let mut scene = Scene::load(name).unwrap().scene;
    (scene.settings.width, scene.settings.height, scene.settings.samples) = (43, 29, samples);
    scene
}

fn a_pass_may_come_before_the_image() {
    let scene = small("whitted", 1);
    let mut renderer = Renderer::new(&CPU, &scene).unwrap();
    renderer.pass(Pass::Depth, renderer.film().region(), 1).unwrap();
    assert_same_bits(&renderer.render().unwrap(), &render(&CPU, &scene), "after a pass");
}

fn reference(name: &str) -> Image {
    let mut scene = small(name, 4096);
    scene.settings.seed = 1;
    render(&CPU, &scene)
}

fn finish(renderer: &mut Renderer, mut film: Film, stop: Stop) -> Film {
    renderer.finish(&mut film, stop, |_| ControlFlow::Continue(())).unwrap();
    film
}

fn film(device: &Device, scene: &Scene, stop: Stop) -> Film {
    let mut renderer = Renderer::new(device, scene).unwrap();
    let empty = renderer.film();
    finish(&mut renderer, empty, stop)
}

fn frame(device: &Device, scene: &Scene, denoiser: Option<&Denoiser>) -> Frame {
    Renderer::new(device, scene).unwrap().develop(&film(device, scene, Stop::Samples), &PASSES, denoiser).unwrap()
}

/// The RMS difference of the sRGB levels, as a share of white.
fn error(one: &Image, other: &Image) -> f32 {
    let [one, other] = [one, other].map(|image| image.rgb8(&Look::default()).into_flattened());
    let squares: f32 = one.iter().zip(&other).map(|(&a, &b)| f32::from(a.abs_diff(b)).powi(2)).sum();
    (squares / one.len() as f32).sqrt() / 255.0
}

fn noise_stops_at_its_level() {
    let reference = reference("spheres");
    for level in [0.02, 0.01] {
        let error = error(&film(&CPU, &small("spheres", 4096), Stop::Noise(level)).image(), &reference);
        assert!(error > level / 3.0 && error < level, "{error} at a level of {level}");
    }
}

fn a_clean_region_stops_early_and_a_noisy_one_at_the_cap() {
    // The top half is a constant sky, and the bottom half a floor under a ball that is out of sight.
    let mut scene = looking_at([0.0, 1.0, 0.0], [0.0, 1.0, -1.0], 100);
    scene.camera.projection = Projection::Perspective { fov: 90.0 };
    (scene.settings.height, scene.sky) = (16, Sky::Color(Vec3::ONE));
    scene.add(FLOOR, Material::diffuse(CLAY));
    scene.add(sphere([0.0, 3.0, 3.0], 2.5), Material::diffuse(Vec3::ZERO));
    let film = film(&CPU, &scene, Stop::Noise(1e-5));
    assert_eq!((film.samples(), film.most_samples(), film.paths()), (16, 100, 64 * (16 + 100)));
    assert_eq!(film.share_noisier_than(1e-5, &Look::default()), 0.5);
    assert_same_bits(&film.image(), &render(&CPU, &scene), "the cap's samples");
}

/// The lamp is in a glass bulb, so only bounces that hit it by chance light the floor.
fn noise_waits_for_light_that_is_rare() {
    let alone = staged(&fixture("bulb.toml"), 64, 4096);
    // A dim sun lights every tile at once, and a spot outshines the rare paths.
    let mut crowded = alone.clone();
    let kind = LightKind::Sun { direction: [0.0, -1.0, 0.0].into(), angle: 0.0 };
    crowded.lights.push(Light { kind, intensity: Vec3::splat(0.01) });
    let [position, direction] = [[-1.5, 2.0, 2.0].into(), [0.0, -1.0, 0.0].into()];
    let kind = LightKind::Spot { position, direction, radius: 0.0, inner_angle: 0.0, outer_angle: 15.0 };
    crowded.lights.push(Light { kind, intensity: Vec3::splat(3e4) });
    for scene in [alone, crowded] {
        let mut renderer = Renderer::new(&CPU, &scene).unwrap();
        let floor = Film::new(Region { x: 32, y: 40, width: 32, height: 16 });
        let [stopped, full] =
            [Stop::Noise(0.01), Stop::Samples].map(|it| finish(&mut renderer, floor.clone(), it).image());
        assert!(mean(&full).x > 0.01);
        assert_close(mean(&stopped), mean(&full), 0.02);
    }
}

fn noise_ignores_threads_stops_and_windows() {
    let (scene, stop) = (small("spheres", 256), Stop::Noise(0.015));
    let whole = film(&CPU, &scene, stop);
    assert!(whole.samples() < whole.most_samples());

    let options = DeviceOptions { backend: Backend::Cpu, threads: 5.try_into().ok(), ..Default::default() };
    let mut renderer = Renderer::new(&Device::open(&options).unwrap(), &scene).unwrap();
    let mut interrupted = renderer.film();
    for _ in 0..3 {
        renderer.finish(&mut interrupted, stop, |_| ControlFlow::Break(())).unwrap();
    }
    assert!(interrupted.paths() < whole.paths());
    assert_same_bits(&finish(&mut renderer, interrupted, stop).image(), &whole.image(), "interrupted");

    let window = finish(&mut renderer, Film::new(Region { x: 16, y: 8, width: 27, height: 16 }), stop).image();
    let whole = whole.image();
    assert!((0..16).all(|y| (0..27).all(|x| window.pixel(x, y) == whole.pixel(16 + x, 8 + y))));
}

fn noise_and_passes_have_the_cpus_bits(device: &Device) {
    let scene = small("spheres", 128);
    let [cpu, gpu] = [&CPU, device].map(|device| {
        let mut renderer = Renderer::new(device, &scene).unwrap();
        let empty = renderer.film();
        let film = finish(&mut renderer, empty, Stop::Noise(0.02));
        assert!(film.samples() < film.most_samples());
        renderer.develop(&film, &PASSES, None).unwrap()
    });
    assert_same_bits(&cpu.image, &gpu.image, "the image");
    PASSES.iter().for_each(|pass| assert_same_bits(&cpu.passes[pass], &gpu.passes[pass], pass.name()));
}

fn time_gives_an_image_that_its_count_repeats() {
    let timed = |cap, time| film(&CPU, &small("cornell", cap), Stop::Time(time));
    let film = timed(1 << 20, Duration::from_millis(50));
    assert_eq!(film.samples(), film.most_samples());
    assert_same_bits(&film.image(), &render(&CPU, &small("cornell", film.samples())), "repeated");
    assert_eq!((timed(37, Duration::ZERO).samples(), timed(37, Duration::MAX).samples()), (1, 37));
}

fn the_clamp_caps_indirect_light_alone() {
    const CLAMP: f32 = 1e-3;
    // A light of strength 10 pi, 1 above the floor, gives it 10 times its albedo. The ceiling adds the rest.
    let mut scene = looking_at([0.0, 0.1, 0.3], [0.0; 3], 64);
    scene.add(FLOOR, Material::diffuse(CLAY));
    scene.add(quad([-50.0, 2.0, -50.0], [100.0, 0.0, 0.0], [0.0, 0.0, 100.0]), Material::diffuse(Vec3::ONE));
    let kind = LightKind::Point { position: [0.0, 1.0, 0.0].into(), radius: 0.0 };
    scene.lights.push(Light { kind, intensity: Vec3::splat(10.0 * PI) });
    let mut light = |max_bounces, clamp| {
        (scene.settings.max_bounces, scene.settings.clamp) = (max_bounces, clamp);
        mean(&render(&CPU, &scene))
    };
    let direct = light(1, Some(CLAMP));
    assert_close(direct, 10.0 * CLAY, 1e-4);
    assert_eq!(direct, light(1, None));
    assert!((light(2, None) - direct).x > 1.0);
    // Nearly every path brings more than the cap, and so brings the cap in its own hue.
    assert_close(light(2, Some(CLAMP)) - direct, CLAMP * CLAY / CLAY.x, 0.02);
}

/// A unit ball at the origin and a wall behind its right half, seen from 5 along +z in pixels of 0.1.
fn ball_and_wall() -> Scene {
    let mut scene = looking_at([0.0, 0.0, 5.0], [0.0; 3], 64);
    scene.camera.projection = Projection::Orthographic { height: 3.2 };
    (scene.settings.width, scene.settings.height, scene.sky) = (32, 32, Sky::Color(Vec3::splat(0.25)));
    scene.add(sphere([0.0; 3], 1.0), Material::diffuse(CLAY));
    scene.add(quad([0.0, -9.0, -2.0], [9.0, 0.0, 0.0], [0.0, 18.0, 0.0]), Material::diffuse(Vec3::splat(0.5)));
    scene
}

fn passes_match_the_geometry(device: &Device) {
    let passes = frame(device, &ball_and_wall(), None).passes;
    for (column, row) in (0..32).flat_map(|row| (0..32).map(move |column| (column, row))) {
        let (x, y) = (0.1 * column as f32 - 1.55, 1.55 - 0.1 * row as f32);
        let (radius, z) = (x.hypot(y), (1.0 - x * x - y * y).sqrt());
        let (albedo, normal, depth, id) = match radius < 1.0 {
            true => (CLAY, Vec3::new(x, y, z), 5.0 - z, 1.0),
            false if x > 0.0 => (Vec3::splat(0.5), Vec3::Z, 7.0, 2.0),
            false => (Vec3::splat(0.25), Vec3::ZERO, 0.0, 0.0),
        };
        let value = |pass| Vec3::from_slice(&passes[&pass].pixel(column, row));
        assert_close(value(Pass::Depth), Vec3::splat(depth), 1e-5);
        assert_eq!(value(Pass::Id).x, id);
        // These two are means over the pixel, so they blend at the outline.
        if (radius - 1.0).abs() > 0.1 {
            assert_close(value(Pass::Albedo), albedo, 1e-5);
            assert!(value(Pass::Normal).abs_diff_eq(normal, 0.01), "the normal at {x}, {y}");
        }
    }
}

fn depth_and_id_have_no_holes(device: &Device) {
    for (alpha, id) in [(0.9, 1.0), (0.5, 1.0), (0.1, 0.0)] {
        let mut scene = staged(&fixture("pane.obj"), 32, 1);
        scene.materials.iter_mut().for_each(|material| material.alpha = alpha);
        let passes = frame(device, &scene, None).passes;
        for (x, y) in (4..28).flat_map(|y| (4..28).map(move |x| (x, y))) {
            assert_eq!((passes[&Pass::Id].pixel(x, y)[0], passes[&Pass::Depth].pixel(x, y)[0] > 0.0), (id, id > 0.0));
        }
    }
}

/// Before and after denoising, with every pass asked for as well.
fn errors_around_denoising(mut scene: Scene) -> (f32, f32) {
    let images = [render(&CPU, &scene), frame(&CPU, &scene, Some(&Denoiser::load().unwrap())).image];
    (scene.settings.samples, scene.settings.seed) = (512, 1);
    let reference = render(&CPU, &scene);
    (error(&images[0], &reference), error(&images[1], &reference))
}

/// Depth of field makes the albedo as noisy as the image.
fn noisy_guides_are_filtered_first() {
    let (before, after) = errors_around_denoising(staged(&fixture("dof.toml"), 192, 16));
    assert!(after < before / 2.5, "from {before} to {after}");
}

/// A fine, faint pattern that only the albedo can tell from noise.
fn guides_follow_mirrors_and_glass() {
    let errors = [None, Some(Material::metal(Vec3::ONE, 0.0)), Some(Material::glass(1.1))].map(|pane| {
        let is_mirror = pane.as_ref().is_some_and(|pane| pane.metallic > 0.0);
        let mut scene = looking_at([0.0, 1.0, 0.0], [0.0, if is_mirror { 2.0 } else { 0.0 }, 0.0], 2);
        scene.camera.projection = Projection::Orthographic { height: 1.0 };
        (scene.settings.width, scene.settings.height) = (64, 64);
        scene.sky = Sky::Gradient { bottom: Vec3::ZERO, top: Vec3::ONE };
        let checker = Texture::Checker { colors: [0.7, 0.9].map(Vec3::splat), squares: [32.0; 2].into() };
        scene.add(FLOOR, Material { textures: [(Slot::Color, checker)].into(), ..Material::diffuse(Vec3::ONE) });
        scene.add(sphere([4.0, 4.0, 0.0], 3.0), Material::diffuse(Vec3::ZERO));
        let shape = quad([-0.6, if is_mirror { 1.5 } else { 0.5 }, 0.6], [1.2, 0.0, 0.0], [0.0, 0.0, -1.2]);
        pane.into_iter().for_each(|pane| scene.add(shape, Material { solid: false, ..pane }));
        errors_around_denoising(scene).1
    });
    // A flat grey would be off by 0.04.
    assert!(errors.iter().all(|&error| error < 0.02), "{errors:?}");
}

fn denoising_cuts_the_error() {
    let (scene, reference) = (small("cornell", 8), reference("cornell"));
    let denoised = frame(&CPU, &scene, Some(&Denoiser::load().unwrap())).image;
    let (before, after) = (error(&render(&CPU, &scene), &reference), error(&denoised, &reference));
    assert!(after < before / 1.5 && denoised.is_opaque(), "from {before} to {after}");
    assert_close(mean(&denoised), mean(&reference), 0.1);
}

fn denoising_keeps_clear_and_opaque_pixels() {
    let mut scene = ball_and_wall();
    scene.settings.transparent = true;
    let image = frame(&CPU, &scene, Some(&Denoiser::load().unwrap())).image;
    assert_eq!((image.pixel(2, 16), image.pixel(16, 16)[3]), ([0.0; 4], 1.0));
    assert_close(mean(&image), mean(&render(&CPU, &scene)), 0.05);
}

/// Renders a small `spheres` in `folder`, with no denoiser. Returns the JSON, or the complaint.
fn run(folder: &Path, flags: &str) -> Result<Value, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpurt"));
    command.args("render --backend cpu --width 16 --height 8".split(' ').chain(flags.split(' ')));
    let output = command.current_dir(folder).env("GPURT_OIDN", folder.join("missing")).output().unwrap();
    match output.status.code() {
        Some(0) => Ok(serde_json::from_slice(&output.stdout).unwrap_or_default()),
        Some(2) => Err(String::from_utf8(output.stderr).unwrap()),
        _ => panic!("{flags}: {output:?}"),
    }
}

fn flags_set_the_cap() {
    let folder = tempfile::tempdir().unwrap();
    let samples = |flags| run(folder.path(), &format!("--json {flags}")).unwrap()["samples"].as_u64().unwrap();
    let caps = ["--noise 1e-9", "--noise 1e-9 --samples 50", "--time 600 --samples 50", "--time 1e-9"].map(samples);
    assert_eq!(caps, [4096, 50, 50, 1]);
}

fn an_exr_holds_layers_and_settings() {
    let folder = tempfile::tempdir().unwrap();
    let flags = "--samples 3 --seed 7 --clamp 0.1 --noise 0.01";
    run(folder.path(), &format!("-o a.exr --aov id,Depth,normal,albedo,id --exposure 1 {flags}")).unwrap();
    run(folder.path(), &format!("-o a.pfm --aov albedo,normal,depth,id {flags}")).unwrap();

    let layer = exr::prelude::read_first_flat_layer_from_file(folder.path().join("a.exr")).unwrap().layer_data;
    let expected = [
        ("B", "a", 2),
        ("G", "a", 1),
        ("R", "a", 0),
        ("albedo.B", "a.albedo", 2),
        ("albedo.G", "a.albedo", 1),
        ("albedo.R", "a.albedo", 0),
        ("depth.Z", "a.depth", 0),
        ("id.X", "a.id", 0),
        ("normal.X", "a.normal", 0),
        ("normal.Y", "a.normal", 1),
        ("normal.Z", "a.normal", 2),
    ];
    assert_eq!(layer.channel_data.list.len(), expected.len());
    for (channel, (name, file, index)) in layer.channel_data.list.iter().zip(expected) {
        let exposure = if file == "a" { 2.0 } else { 1.0 };
        let pixels = Image::read(folder.path().join(format!("{file}.pfm"))).unwrap().pixels;
        assert_eq!(channel.name.to_string(), name);
        assert!(channel.sample_data.values_as_f32().eq(pixels.iter().map(|pixel| exposure * pixel[index])), "{name}");
    }
    let record = layer.attributes.other[&exr::prelude::Text::from("gpurt")].to_text().unwrap();
    let record: Value = serde_json::from_slice(record.bytes()).unwrap();
    let found = ["scene", "samples", "seed", "clamp", "noise", "exposure"].map(|key| record[key].to_string());
    assert_eq!(found, ["\"spheres\"", "3", "7", "0.1", "0.01", "1.0"]);
}

fn other_formats_get_a_file_for_each_pass() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ball.v2.PNG");
    let look = Look { exposure: 3.0, ..Look::default() };
    frame(&CPU, &ball_and_wall(), None).write(&path, gpurt::image::Format::Png, &look).unwrap();
    let levels = |pass: &str| {
        let levels = Image::read(folder.path().join(format!("ball.v2.{pass}.PNG"))).unwrap().rgb8(&Look::default());
        // The sky, the ball and the wall.
        [0, 16, 31].map(|column| levels[16 * 32 + column])
    };
    assert_eq!(levels("albedo"), [[137; 3], [231, 188, 124], [188; 3]]);
    assert_eq!(levels("normal"), [[128; 3], [134, 121, 255], [128, 128, 255]]);
    assert_eq!(levels("depth"), [[0; 3], [255; 3], [146; 3]]);
    let [sky, ball, wall] = levels("id");
    assert!(sky == [0; 3] && ball != sky && wall != sky && ball != wall);
}

fn mistakes_are_refused_before_rendering() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("a.depth.png")).unwrap();
    for (flags, complaint) in [
        ("-o a.png --aov albedo,depth", "cannot write a.depth.png"),
        ("-o - --aov depth", "--format exr"),
        ("--aov motion", "albedo, normal, depth, id"),
        ("--denoise", "conda install -c conda-forge openimagedenoise"),
        ("--noise 0", "between 0 and 1"),
        ("--noise nan", "between 0 and 1"),
        ("--time inf", "above 0"),
        ("--noise 0.01 --time 1", "cannot be used with"),
        ("--clamp 0", "clamp"),
    ] {
        let message = run(folder.path(), flags).unwrap_err();
        assert!(message.contains(complaint), "{flags}: {message}");
    }
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
}
