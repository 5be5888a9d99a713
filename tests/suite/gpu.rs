//! The GPU backend at its limits, and on drivers and disks that let it down.

use std::f32::consts::PI;
use std::fs;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use gpurt::glam::{DAffine3, DVec3, Vec3};
use gpurt::scene::{Instance, Light, LightKind, Material, Mesh, Scene, Settings, Sky};
use gpurt::{Arithmetic, Backend, Device, DeviceOptions, Error, Fault, Film, GpuTuning, Renderer};

use crate::harness::*;

const VALIDATION_LAYER: &str = "/usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json";

pub fn tests() -> Vec<libtest_mimic::Trial> {
    let mut tests = crate::tests! {
        vulkan: [
            paths_reach_bounce_1000, dropped_work_never_reaches_the_image, a_lost_device_keeps_the_work,
            a_dropped_upload_is_noticed, scenes_and_images_span_bindings, a_renderer_changes_size, renderers_leak_nothing,
            a_bad_kernel_cache_does_not_matter, the_kernel_cache_is_bounded, an_own_device_may_be_modest,
        ],
    };
    let validated = gpu_test("gpu::the_validation_layers_are_silent", &VULKAN, |_| the_validation_layers_are_silent());
    let is_missing = !Path::new(VALIDATION_LAYER).exists() && !is_linux_ci();
    tests.push(if is_missing { validated.with_ignored_flag(true) } else { validated });
    tests
}

fn is_full() -> bool {
    std::env::var_os("GPURT_FULL").is_some()
}

/// A device as an application would open it, with any change to what gpurt asks for.
fn own_device(change: impl FnOnce(&mut wgpu::DeviceDescriptor)) -> (wgpu::Device, wgpu::Queue) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: wgpu::Backends::VULKAN,
        flags: wgpu::InstanceFlags::empty().with_env(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let mut descriptor = Device::wgpu_descriptor(&adapter);
    change(&mut descriptor);
    pollster::block_on(adapter.request_device(&descriptor)).unwrap()
}

fn adopt((device, queue): &(wgpu::Device, wgpu::Queue), gpu: GpuTuning) -> Device {
    Device::from_wgpu(device.clone(), queue.clone(), &DeviceOptions { gpu, ..Default::default() }).unwrap()
}

fn point_light(position: DVec3) -> Light {
    Light { kind: LightKind::Point { position, radius: 0.0 }, intensity: Vec3::ONE }
}

/// The inside of a cube, with a point light.
fn room(albedo: f32, [width, height, samples]: [u32; 3]) -> Scene {
    let mut scene = Scene { settings: Settings { width, height, samples, ..Default::default() }, ..Default::default() };
    (scene.camera.position, scene.camera.look_at) = (DVec3::new(0.3, 0.2, 0.8), DVec3::ZERO);
    for axis in 0..3 {
        let [across, u, v] = [0, 1, 2].map(|turn| 2.0 * DVec3::AXES[(axis + turn) % 3]);
        for corner in [DVec3::NEG_ONE, DVec3::NEG_ONE + across] {
            scene.add(quad(corner.into(), u.into(), v.into()), Material::diffuse(Vec3::splat(albedo)));
        }
    }
    scene.lights.push(point_light(DVec3::new(0.1, 0.4, -0.2)));
    scene
}

fn fill(renderer: &mut Renderer, film: &mut Film) -> gpurt::Result<()> {
    renderer.advance(film, renderer.settings().samples, |_| ControlFlow::Continue(()))
}

fn paths_reach_bounce_1000(gpu: &Device) {
    let mut cube = room(1.0, [8, 6, 2]);
    cube.settings.max_bounces = 1000;
    let mut ball = Scene { objects: Vec::new(), lights: vec![point_light(DVec3::ZERO)], ..cube.clone() };
    ball.add(sphere([0.0; 3], 2.0), Material::diffuse(Vec3::ONE));
    let images = [("cube", cube), ("ball", ball)].map(|(name, scene)| {
        let [on_gpu, on_cpu] = [gpu, &CPU].map(|device| {
            let mut renderer = Renderer::new(device, &scene).unwrap();
            let mut film = renderer.film();
            fill(&mut renderer, &mut film).unwrap();
            // The camera's ray; then for each bounce, a shadow ray and the next ray.
            assert_eq!(film.rays(), film.paths() * (1 + 2 * 1000), "{name}");
            film.image()
        });
        assert_same_bits(&on_gpu, &on_cpu, name);
        on_gpu
    });
    // In the ball, each bounce gathers I / (pi r^2). One bounce fewer would be 1e-3 darker.
    assert_close(mean(&images[1]), Vec3::splat(1000.0 / (4.0 * PI)), 2e-4);
}

/// What a failed render has left must be whole samples, or it could not be finished to the same bits.
fn assert_cpu_can_finish(scene: &Scene, film: &mut Film) {
    fill(&mut Renderer::new(&CPU, scene).unwrap(), film).unwrap();
    assert_same_bits(&film.image(), &render(&CPU, scene), "finished on the CPU");
}

fn short_dispatches() -> GpuTuning {
    GpuTuning { step_budget: 40, ..Default::default() }
}

fn dropped_work_never_reaches_the_image(_: &Device) {
    let gpu = adopt(&own_device(|_| ()), short_dispatches());
    let mut scene = room(0.5, [24, 20, 2]);
    let mut renderer = Renderer::new(&gpu, &scene).unwrap();
    for fault in [Fault::SkipWorkgroups, Fault::SkipCommands] {
        for submission in 0..20 {
            // So that whatever the last render left in a buffer is wrong.
            scene.settings.seed += 1;
            renderer.set_settings(scene.settings.clone()).unwrap();
            gpu.plant_fault(fault, submission..submission + 1);
            assert_same_bits(&renderer.render().unwrap(), &render(&CPU, &scene), &format!("{fault:?} at {submission}"));
        }
        gpu.plant_fault(fault, 2..u32::MAX);
        let mut film = renderer.film();
        let error = fill(&mut renderer, &mut film).unwrap_err();
        assert!(matches!(&error, Error::Gpu(why) if why.contains("dropping")), "{error}");
        assert_cpu_can_finish(&scene, &mut film);
    }
}

fn a_dropped_upload_is_noticed(_: &Device) {
    let (gpu, scene) = (adopt(&own_device(|_| ()), GpuTuning::default()), room(0.5, [8, 8, 1]));
    gpu.plant_fault(Fault::SkipCommands, 0..2);
    assert_same_bits(&render(&gpu, &scene), &render(&CPU, &scene), "uploaded at the third try");
    gpu.plant_fault(Fault::SkipCommands, 0..3);
    let error = Renderer::new(&gpu, &scene).err().unwrap();
    assert!(matches!(&error, Error::Gpu(why) if why.contains("dropping")), "{error}");
}

fn a_lost_device_keeps_the_work(_: &Device) {
    let own = own_device(|_| ());
    let (errors, losses) = (Arc::new(AtomicU32::new(0)), Arc::new(AtomicU32::new(0)));
    let (on_error, on_loss) = (errors.clone(), losses.clone());
    own.0.on_uncaptured_error(Arc::new(move |_| _ = on_error.fetch_add(1, Relaxed)));
    own.0.set_device_lost_callback(move |_, _| _ = on_loss.fetch_add(1, Relaxed));
    let gpu = adopt(&own, short_dispatches());
    let scene = room(0.5, [16, 16, 100]);
    let mut renderer = Renderer::new(&gpu, &scene).unwrap();

    let (mut film, mut calls, mut a_second_before) = (renderer.film(), 0, 0);
    let result = renderer.advance(&mut film, 100, |progress| {
        calls += 1;
        if calls == 10 {
            a_second_before = progress.done;
            std::thread::sleep(Duration::from_secs(1));
            // The application's own mistake.
            own.1.write_buffer(&buffer_for_reading(&own.0), 0, &[0; 4]);
        } else if calls == 15 {
            gpu.plant_fault(Fault::LoseDevice, 0..1);
        }
        ControlFlow::Continue(())
    });
    let is_loss = |error: Error| matches!(error, Error::Gpu(why) if why.contains("the device was lost"));
    assert!(is_loss(result.unwrap_err()));
    assert!(a_second_before > 0 && film.paths() >= a_second_before, "{} of {a_second_before}", film.paths());
    assert!(is_loss(fill(&mut renderer, &mut film).unwrap_err()));
    assert!(is_loss(Renderer::new(&gpu, &scene).err().unwrap()));
    assert_cpu_can_finish(&scene, &mut film);

    own.0.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    assert_eq!((errors.load(Relaxed), losses.load(Relaxed)), (1, 1), "what the application's handlers heard");
}

fn buffer_for_reading(device: &wgpu::Device) -> wgpu::Buffer {
    let usage = wgpu::BufferUsages::MAP_READ;
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: false })
}

/// Hills of 2 * side^2 triangles under a sky.
fn hills(side: u32, [width, height]: [u32; 2]) -> Scene {
    let grid = |count: u32| (0..count * count).map(move |index| (index % count, index / count));
    let positions = grid(side + 1).map(|(column, row)| {
        let [x, z] = [column, row].map(|step| 8.0 * step as f32 / side as f32 - 4.0);
        Vec3::new(x, 0.4 * (3.0 * x).sin() * (2.0 * z).cos(), z)
    });
    let triangles = grid(side).map(|(column, row)| row * (side + 1) + column);
    let triangles = triangles.flat_map(|at| [[at, at + side + 1, at + 1], [at + 1, at + side + 1, at + side + 2]]);
    let mut scene = Scene {
        settings: Settings { width, height, samples: 1, max_bounces: 2, ..Default::default() },
        sky: Sky::Gradient { bottom: Vec3::ZERO, top: Vec3::ONE },
        meshes: vec![Mesh { positions: positions.collect(), triangles: triangles.collect(), ..Default::default() }],
        ..Default::default()
    };
    (scene.camera.position, scene.camera.look_at) = (DVec3::new(0.0, 4.0, 8.0), DVec3::ZERO);
    let material = scene.add_material(Material::diffuse(Vec3::splat(0.7)));
    scene.instances.push(Instance { mesh: 0, material, transform: DAffine3::IDENTITY });
    scene
}

fn scenes_and_images_span_bindings(gpu: &Device) {
    let own = own_device(|wanted| wanted.required_limits.max_storage_buffer_binding_size = 64 << 10);
    let small = adopt(&own, GpuTuning::default());
    let scene = hills(46, [96, 54]);
    assert_same_bits(&render(&small, &scene), &render(&CPU, &scene), "bindings of 64 KiB");

    let error = Renderer::new(&small, &hills(100, [1, 1])).err().unwrap();
    let parts = ["the scene takes 1.", "at most 0.4 MiB", "use the cpu backend"];
    assert!(matches!(&error, Error::Gpu(why) if parts.iter().all(|part| why.contains(part))), "{error}");

    if is_full() {
        let mut ball = Scene { meshes: Vec::new(), instances: Vec::new(), ..hills(1, [7680, 4320]) };
        ball.add(sphere([0.0; 3], 1.0), Material::diffuse(Vec3::ONE));
        for (name, scene) in [("5 million triangles", hills(1582, [640, 360])), ("7680x4320", ball)] {
            assert_same_bits(&render(gpu, &scene), &render(&CPU, &scene), name);
        }
    }
}

fn a_renderer_changes_size(gpu: &Device) {
    let mut scene = room(0.5, [1, 1, 1]);
    let mut renderer = Renderer::new(gpu, &scene).unwrap();
    for size in [(1, 1), (160, 120), (3, 5), (200, 150)] {
        (scene.settings.width, scene.settings.height) = size;
        scene.camera.position.x -= 0.1;
        renderer.set_settings(scene.settings.clone()).unwrap();
        renderer.set_camera(scene.camera.clone()).unwrap();
        let (mut film, mut dispatches) = (renderer.film(), 0);
        let count = |_| {
            dispatches += 1;
            ControlFlow::Continue(())
        };
        renderer.advance(&mut film, 1, count).unwrap();
        assert_same_bits(&film.image(), &render(&CPU, &scene), &format!("{size:?}"));
        assert!(dispatches <= 100 + size.0 * size.1 / 10, "batches kept the first size: {dispatches} for {size:?}");
    }
}

fn renderers_leak_nothing(_: &Device) {
    let own = own_device(|_| ());
    let gpu = adopt(&own, short_dispatches());
    let held_after = |renderers: u32| {
        (0..renderers).for_each(|index| drop(render(&gpu, &room(0.0, [1 + index % 9, 4, 1]))));
        own.0.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        let report = own.0.generate_allocator_report().unwrap();
        (report.allocations.len(), report.total_allocated_bytes)
    };
    assert_eq!(held_after(0), held_after(200), "allocations and their bytes");
}

fn an_own_device_may_be_modest(_: &Device) {
    let own = own_device(|wanted| wanted.required_features = wgpu::Features::empty());
    let gpu = adopt(&own, GpuTuning::default());
    assert_eq!((gpu.arithmetic(), gpu.is_exact()), (Some(Arithmetic::Plain), false));
    let scene = room(0.5, [32, 32, 4]);
    assert_close(mean(&render(&gpu, &scene)), mean(&render(&CPU, &scene)), 0.01);

    let weak = own_device(|wanted| wanted.required_limits = wgpu::Limits::downlevel_defaults());
    let refusal = |device, queue| Device::from_wgpu(device, queue, &Default::default()).err().unwrap().to_string();
    assert!(refusal(own.0, weak.1.clone()).contains("own queue"));
    assert!(refusal(weak.0, weak.1).contains("needs 8 storage buffers"));
}

/// Opening a device compiles the probe, and shows it to be right.
fn open_with_cache(folder: &Path) -> Vec<std::path::PathBuf> {
    let options = DeviceOptions { backend: Backend::Vulkan, kernel_cache: Some(folder.into()), ..Default::default() };
    assert!(Device::open(&options).unwrap().is_exact());
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn a_bad_kernel_cache_does_not_matter(_: &Device) {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("not/made/yet");
    let file = open_with_cache(&folder).pop().unwrap();
    let sound = fs::read(&file).unwrap();
    let mut flipped = sound.clone();
    *flipped.last_mut().unwrap() ^= 1;
    for damaged in [&flipped, &sound[..sound.len() - 1], b""] {
        fs::write(&file, damaged).unwrap();
        open_with_cache(&folder);
        assert_ne!(fs::read(&file).unwrap(), damaged);
    }
    assert!(open_with_cache(&file.join("under a file")).is_empty());
}

fn the_kernel_cache_is_bounded(_: &Device) {
    let folder = tempfile::tempdir().unwrap();
    let [older, newer, foreign] = [("a.gpurt-kernel", 1), ("b.gpurt-kernel", 2), ("notes", 0)].map(|(name, day)| {
        let path = folder.path().join(name);
        let file = fs::File::create(&path).unwrap();
        file.set_len(40 << 20).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(86_400 * (10_000 + day))).unwrap();
        path
    });
    open_with_cache(folder.path());
    assert_eq!([older, newer, foreign].map(|path| path.exists()), [false, true, true]);
}

fn the_validation_layers_are_silent() {
    let folder = tempfile::tempdir().unwrap();
    let settings = "
        khronos_validation.enables = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT,\
            VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT
        khronos_validation.report_flags = error,warn,perf,info
        khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG
        khronos_validation.check_shaders_caching = false";
    fs::write(folder.path().join("vk_layer_settings.txt"), settings).unwrap();
    let scenes = if is_full() { "--suite" } else { "cornell --width 40 --height 30 --samples 8" };
    let output = Command::new(env!("CARGO_BIN_EXE_gpurt"))
        .args(format!("compare {scenes} --backend vulkan --exact --kernel-cache kernels").split(' '))
        .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
        .current_dir(&folder)
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{log}");
    assert!(log.contains("Validation Layer Active") && log.contains("SYNCHRONIZATION_VALIDATION"), "{log}");
    assert!(
        !["Validation Error", "Validation Warning", "Validation Performance"].iter().any(|it| log.contains(it)),
        "{log}"
    );
}
