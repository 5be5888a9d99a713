//! Renders that are killed, interrupted or let down by their disk or their GPU.

use std::fs;
use std::ops::ControlFlow;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use gpurt::job::{Event, Job};
use gpurt::scene::Scene;
use gpurt::{Backend, Device, DeviceOptions, Error, Fault, Stop};
use libtest_mimic::Trial;

use crate::folder::{Folder, wait_until};
use crate::harness::{CPU, assert_same_bits, render};

const CHECKPOINT: &str = "a.exr.checkpoint.exr";

pub fn tests() -> Vec<Trial> {
    let mut tests = crate::tests! {
        cpu: [others_checkpoints_are_named_and_left, a_time_limit_counts_over_pauses],
        vulkan: [killed_renders_end_with_the_same_bits, a_lost_device_loses_no_work],
    };
    let linux = crate::tests! { cpu: [signals_save_the_progress, a_failed_output_keeps_old_files_and_the_work] };
    tests.extend(linux.into_iter().map(|test| test.with_ignored_flag(!cfg!(target_os = "linux"))));
    tests
}

fn start(folder: &Folder, line: &str) -> Child {
    folder.command(line).stderr(Stdio::piped()).spawn().unwrap()
}

/// With GPURT_FULL=1, 20 renders, each killed twice on any backend. Otherwise two, which the CPU finishes.
fn killed_renders_end_with_the_same_bits(_: &Device) {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(7));
    let full = std::env::var_os("GPURT_FULL").is_some();
    // Long enough for the CPU to write a checkpoint, and short enough for a software driver.
    let long = "render suite/glass --width 93 --height 61 --samples 160";
    let kinds = [format!("{long} --aov depth"), format!("{long} --noise 0.002")];
    let begun = Instant::now();
    for (index, kind) in kinds.iter().enumerate() {
        folder.run(&format!("{kind} --backend cpu -o {index}.exr"), 0);
    }
    let (typical, mut resumed) = (begun.elapsed() / 2, 0);
    for round in 0..if full { 20 } else { 2 } {
        let line = |backend| format!("{} -o a.exr --backend {backend}", kinds[round % 2]);
        let any = [(); 3].map(|()| if random.u8(..4) == 0 { "vulkan" } else { "cpu" });
        let [first, second, last] = if full { any } else { [["vulkan", "cpu"][round], "cpu", "cpu"] };
        folder.write("a.exr", "old");
        for (backend, waits) in [(first, true), (second, false)] {
            let mut child = start(&folder, &format!("{} --checkpoint-every 0.01", line(backend)));
            wait_until(|| !waits || folder.path(CHECKPOINT).exists() || child.try_wait().unwrap().is_some());
            std::thread::sleep(typical.mul_f64(0.7 * random.f64()));
            child.kill().unwrap();
            child.wait().unwrap();
            assert!([b"old".to_vec(), folder.bytes(&format!("{}.exr", round % 2))].contains(&folder.bytes("a.exr")));
        }
        resumed += usize::from(folder.json(&line(last), 0)["resumed_share"].as_f64() > Some(0.0));
        folder.assert_same("a.exr", &format!("{}.exr", round % 2));
        assert_eq!(folder.names(""), ["0.exr", "1.exr", "a.exr"]);
    }
    if full {
        println!("{resumed} of 20 went on from a checkpoint");
    }
    assert!(resumed > 0);
}

fn a_lost_device_loses_no_work(_: &Device) {
    let (folder, mut scene) = (Folder::new(), Scene::load("scenes/suite/glass.toml").unwrap().scene);
    (scene.settings.samples, scene.settings.width, scene.settings.height) = (100, 43, 29);
    let (output, expected) = (folder.path("a.exr"), render(&CPU, &scene));
    for fallback in [None, Some(CPU.clone())] {
        let gpu = Device::open(&DeviceOptions { backend: Backend::Vulkan, ..Default::default() }).unwrap();
        let (job, warnings) = (Job { checkpoint_every: Duration::ZERO, fallback, ..Job::default() }, Mutex::new(0));
        let listener = |event: Event| {
            match event {
                Event::Progress(_) if folder.path(CHECKPOINT).exists() => gpu.plant_fault(Fault::LoseDevice, 0..1),
                Event::Warning(text) if text.contains("carrying on with the cpu") => *warnings.lock().unwrap() += 1,
                _ => {}
            }
            ControlFlow::Continue(())
        };
        let mut renderer = job.prepare(&gpu, &scene, &listener).unwrap();
        let rendered = job.render(&mut renderer, "glass", Some(&output), &listener);
        let next = job.prepare(&gpu, &scene, &listener);
        if job.fallback.is_none() {
            assert!(matches!(rendered, Err(Error::Unfinished { cause, .. }) if matches!(*cause, Error::Gpu(_))));
            assert!(matches!(next, Err(Error::Gpu(_))));
            continue;
        }
        let summary = rendered.unwrap().deliver(None, &|frame, _| {
            assert_same_bits(&frame.image, &expected, "after two lost devices");
            Ok(())
        });
        assert!(summary.is_ok_and(|it| it.resumed_paths > 0 && it.device.backend == Backend::Cpu));
        assert_eq!((next.unwrap().device().backend, *warnings.lock().unwrap()), (Backend::Cpu, 2));
    }
}

fn signals_save_the_progress() {
    let folder = Folder::new();
    folder.write("a.exr", "old");
    // It would take hours.
    let line = "render cornell --backend cpu --width 64 --height 64 --samples 9000000 -o a.exr";
    // With SIGHUP ignored, as under `nohup`, only the signal after it ends the render.
    for (hangup, signals, name) in [
        ("default", "INT", "SIGINT"),
        ("default", "TERM", "SIGTERM"),
        ("default", "HUP", "SIGHUP"),
        ("ignore", "HUP TERM", "SIGTERM"),
    ] {
        let mut command = Command::new("env");
        command.args([&format!("--{hangup}-signal=HUP"), env!("CARGO_BIN_EXE_gpurt")]).args(line.split(' '));
        let child = command.current_dir(&folder.0).stderr(Stdio::piped()).spawn().unwrap();
        let status = format!("/proc/{}/status", child.id());
        wait_until(|| {
            let text = fs::read_to_string(&status).unwrap();
            let caught = text.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
            let hangup_and_term = u64::from(hangup == "default") | 1 << 14;
            u64::from_str_radix(caught.trim(), 16).unwrap() & (1 | 1 << 14) == hangup_and_term
        });
        // Twice at once, as `timeout` sends it.
        let send = format!("for signal in {signals}; do kill -$signal {0} {0}; sleep 0.2; done", child.id());
        Command::new("sh").args(["-c", &send]).status().unwrap();
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.to_string().contains(name) && said.contains(&format!("saved in {CHECKPOINT}")), "{said}");
        assert_eq!(said.contains("going on from"), name != "SIGINT");
        assert!(folder.text("a.exr") == "old" && folder.image(CHECKPOINT).width == 64);
    }
}

/// Leaves the checkpoint of a render that was interrupted at once.
fn interrupt(folder: &Folder, scene: &str) {
    let (job, stop) = (Job::default(), |_: Event| ControlFlow::Break(()));
    let mut renderer = job.prepare(&CPU, &Scene::load(folder.path(scene)).unwrap().scene, &stop).unwrap();
    let result = job.render(&mut renderer, scene, Some(&folder.path("a.exr")), &stop);
    assert!(matches!(result, Err(Error::Unfinished { .. })));
}

fn others_checkpoints_are_named_and_left() {
    let folder = Folder::new();
    let scene = "[render]\nwidth = 20\nheight = 10\nsamples = 4\n[[sphere]]\ncenter = [0, 0, -5]\nradius = 1\n";
    folder.write("ball.toml", scene);
    interrupt(&folder, "ball.toml");
    let saved = folder.bytes(CHECKPOINT);
    let complaint = |line: &str| folder.complaint(&format!("render {line} --backend cpu -o a.exr"), 0);
    let refused = |line, why| {
        let (before, said) = (folder.bytes(CHECKPOINT), complaint(line));
        assert!(said.contains(why) && said.contains("is not used") && !said.contains("going on"), "{line}: {said}");
        assert!(folder.bytes(CHECKPOINT) == before);
    };
    refused("ball.toml --seed 3 --checkpoint-every 1e-9", "has seed 0, not 3");
    refused("ball.toml --width 21", "has width 20, not 21");
    refused("ball.toml --noise 0.1", "has noise none, not 0.1");
    refused("ball.toml --part 1/2", "is part 1/1, not 1/2");
    refused("cornell --width 20 --height 10 --samples 4", "another scene: ball.toml, not cornell");
    folder.write("ball.toml", &scene.replace("radius = 1", "radius = 2"));
    refused("ball.toml", "another version of the scene");

    folder.write("ball.toml", scene);
    let mut flipped = saved.clone();
    flipped[saved.len() - 9] ^= 1;
    for damaged in [&flipped, &saved[..saved.len() - 1], &saved[..900], &[]] {
        fs::write(folder.path(CHECKPOINT), damaged).unwrap();
        refused("ball.toml", "damaged");
    }

    // This one gets the next name. Neither the file's name, its comments, the look nor the device set it apart.
    interrupt(&folder, "ball.toml");
    folder.write("copy.toml", &format!("# A copy\n{scene}"));
    let said = complaint("copy.toml --exposure 1 --aov id --threads 3 --instruction-set baseline");
    assert!(said.contains("going on from a.exr.checkpoint-2.exr"), "{said}");
    assert_eq!(folder.names(""), ["a.exr", CHECKPOINT, "ball.toml", "copy.toml"]);
}

fn a_time_limit_counts_over_pauses() {
    let folder = Folder::new();
    let mut scene = Scene::load("cornell").unwrap().scene;
    (scene.settings.width, scene.settings.height, scene.settings.samples) = (32, 32, 1 << 24);
    let limit = Duration::from_millis(100);
    let job = Job { stop: Stop::Time(limit), checkpoint_every: limit / 10, ..Job::default() };
    let listener = |_: Event| ControlFlow::Continue(());
    let mut renderer = job.prepare(&CPU, &scene, &listener).unwrap();
    let rendered = job.render(&mut renderer, "cornell", Some(&folder.path("a.exr")), &listener).unwrap();
    let [fewest, most] = rendered.deliver(None, &|_, _| Ok(())).unwrap().samples;
    assert!(fewest == most && folder.names("").is_empty());
}

fn a_failed_output_keeps_old_files_and_the_work() {
    let folder = Folder::new();
    let line = "render cornell --backend cpu --width 200 --height 200 --samples 1";
    let shell = |script: String| {
        let mut command = Command::new("sh");
        command.args(["-c", &script, env!("CARGO_BIN_EXE_gpurt")]).env("XDG_CACHE_HOME", folder.path("cache"));
        String::from_utf8(command.current_dir(&folder.0).output().unwrap().stderr).unwrap()
    };
    // No file may grow past 30 KB: enough for the picture of the ids, and not for the image.
    folder.write("a.png", "old");
    folder.write("a.id.png", "old");
    let said = shell(format!("trap '' XFSZ; ulimit -f 60; \"$0\" {line} --aov id -o a.png"));
    assert!(said.contains("cannot write a.png") && said.lines().count() == 1, "{said}");
    assert!(folder.text("a.png") == "old" && folder.text("a.id.png") == "old" && folder.names("").len() == 2);

    folder.run(&format!("{line} -o plain.ppm"), 0);
    for (sink, cause) in [("> /dev/full", "No space left"), ("| true", "Broken pipe")] {
        let said = shell(format!("\"$0\" {line} --checkpoint-every 1e-9 -o - {sink}"));
        assert!(said.contains(cause) && said.contains("progress is saved") && said.lines().count() == 1, "{said}");
        assert!(shell(format!("\"$0\" {line} -o - > piped.ppm")).contains("at 1.0 spp"));
        folder.assert_same("piped.ppm", "plain.ppm");
        assert!(folder.names("cache/gpurt/checkpoints").is_empty());
    }
}
