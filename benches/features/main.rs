//! Times each feature on the CPU, through the command line and through the library: `cargo bench [-- NAME]`.

mod inputs;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use gpurt::batch::Batch;
use gpurt::bench::{Measurement, Plan};
use gpurt::compare::{Comparison, Thresholds};
use gpurt::image::{Format, Image, Look};
use gpurt::job::{Event, Job, Listener, Merged};
use gpurt::scene::{Integrator, Scene, Settings};
use gpurt::{Backend, Denoiser, Device, DeviceOptions, Part, Pass, Renderer, Result, Stop};

/// A name, the commands that use it, and the same through the library.
type Feature = (&'static str, &'static str, fn() -> Result<()>);

const FEATURES: &[Feature] = &[
    ("Load OBJ", "render hills.obj --width 8 --height 8 --samples 1", || load("hills.obj")),
    ("Load PLY", "render hills.ply --width 8 --height 8 --samples 1", || load("hills.ply")),
    ("Load STL", "render hills.stl --width 8 --height 8 --samples 1", || load("hills.stl")),
    ("Load glTF", "render hills.gltf --width 8 --height 8 --samples 1", || load("hills.gltf")),
    ("Load a scene file", "render crowd.toml --width 8 --height 8 --samples 1", || load("crowd.toml")),
    ("Render to PNG", "render hills.toml -o a.png", || render("a.png", Job::default(), |_| ())),
    ("Render to JPEG", "render hills.toml -o a.jpg", || render("a.jpg", Job::default(), |_| ())),
    ("Render to EXR", "render hills.toml -o a.exr", || render("a.exr", Job::default(), |_| ())),
    ("Whitted", "render hills.toml --integrator whitted -o b.png", || {
        render("b.png", Job::default(), |settings| settings.integrator = Integrator::Whitted)
    }),
    ("Four passes", "render hills.toml --aov albedo,normal,depth,id -o b.exr", || {
        let passes = vec![Pass::Albedo, Pass::Normal, Pass::Depth, Pass::Id];
        render("b.exr", Job { passes, ..Job::default() }, |_| ())
    }),
    ("Stop on noise", "render hills.toml --noise 0.1 --samples 64 -o b.png", || {
        render("b.png", Job { stop: Stop::Noise(0.1), ..Job::default() }, |settings| settings.samples = 64)
    }),
    ("Denoise", "render hills.toml --denoise -o b.png", || {
        render("b.png", Job { denoise: true, ..Job::default() }, |_| ())
    }),
    ("A checkpoint every 0.25 s", "render hills.toml --checkpoint-every 0.25 -o b.png", || {
        render("b.png", Job { checkpoint_every: Duration::from_millis(250), ..Job::default() }, |_| ())
    }),
    ("Two parts", "render hills.toml --part 1/2 -o 1.exr; render hills.toml --part 2/2 -o 2.exr", parts),
    ("Merge", "merge 1.exr 2.exr -o b.png", merge),
    ("Three views", "render hills.toml --views 3 -o {view}.png", || views("{view}.png")),
    ("Three frames of a turntable", "render hills.toml --views 3 -o turn.png", || views("turn.png")),
    ("Compare two files", "compare a.exr a.png", compare),
    ("Bench two frames", "bench hills.toml --frames 2 --warmup 0 --backend cpu", bench),
];

const QUIET: Listener = &|_: Event| ControlFlow::Continue(());

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let mut rows = Vec::from_iter(FEATURES.iter().filter(|it| it.0.contains(&filter)).map(|it| (it, String::new())));
    let folder = tempfile::tempdir()?;
    std::env::set_current_dir(&folder)?;
    let mut header = String::new();
    for size in &inputs::SIZES {
        inputs::write(size)?;
        header += &format!(" {0}, command | {0}, library |", size.name);
        for ((_, commands, library), cells) in &mut rows {
            *cells += &time(|| commands.split(';').all(run));
            *cells += &time(|| library().inspect_err(|error| eprintln!("{error}")).is_ok());
        }
    }
    println!("| Feature, in ms |{header}\n|{}", " --- |".repeat(1 + 2 * inputs::SIZES.len()));
    rows.iter().for_each(|((name, ..), cells)| println!("| {name} |{cells}"));
    Ok(())
}

/// A table's cell, with the least time of as many runs as start within half a second.
fn time(work: impl Fn() -> bool) -> String {
    let (first, mut least) = (Instant::now(), Duration::MAX);
    while first.elapsed() < Duration::from_millis(500) {
        let start = Instant::now();
        if !work() {
            return " failed |".into();
        }
        least = least.min(start.elapsed());
    }
    format!(" {} |", least.as_millis())
}

fn run(line: &str) -> bool {
    let line = line.trim();
    let backend = if line.starts_with("render") { "--backend cpu" } else { "" };
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpurt"));
    command.args(line.split(' ').chain(backend.split_whitespace())).stdout(Stdio::null()).stderr(Stdio::null());
    command.status().is_ok_and(|status| status.success())
}

fn cpu() -> Result<Device> {
    Device::open(&DeviceOptions { backend: Backend::Cpu, ..DeviceOptions::default() })
}

fn hills() -> Result<Scene> {
    Ok(Scene::load("hills.toml")?.scene)
}

fn load(file: &str) -> Result<()> {
    let mut scene = Scene::load(file)?.scene;
    scene.settings = Settings { width: 8, height: 8, samples: 1, ..scene.settings };
    Renderer::new(&cpu()?, &scene)?.render()?.write("output.ppm", &scene.settings.look)
}

fn render(output: &str, job: Job, change: fn(&mut Settings)) -> Result<()> {
    let (mut scene, output) = (hills()?, Path::new(output));
    change(&mut scene.settings);
    let (denoiser, format) = (job.denoise.then(Denoiser::load).transpose()?, Format::from_path(output)?);
    let rendered = job.render(&mut job.prepare(&cpu()?, &scene, QUIET)?, "hills.toml", Some(output), QUIET)?;
    rendered.deliver(denoiser.as_ref(), &|frame, look| frame.write(output, format, look)).map(drop)
}

fn parts() -> Result<()> {
    for (number, output) in [(1, "1.exr"), (2, "2.exr")] {
        let mut renderer = Renderer::new(&cpu()?, &hills()?)?;
        Job::default().render_part(&mut renderer, "hills.toml", Part::new(number, 2)?, output.as_ref(), QUIET)?;
    }
    Ok(())
}

fn merge() -> Result<()> {
    let merged = Merged::read(&["1.exr", "2.exr"].map(PathBuf::from))?;
    merged.develop(None, &merged.look())?.image.write("b.png", &merged.look())
}

fn views(output: &str) -> Result<()> {
    let batch = Batch {
        scenes: vec!["hills.toml".into()],
        output: output.into(),
        format: Format::Png,
        views: Some(3),
        frame_rate: 24,
        part: Part::WHOLE,
        skip_existing: false,
        job: Job::default(),
    };
    batch.run(&cpu()?, None, &|_| hills(), QUIET).map(drop)
}

fn compare() -> Result<()> {
    let mut images = [Image::read("a.exr")?, Image::read("a.png")?];
    Comparison::of_files(&mut images, [Format::Exr, Format::Png], &Look::default(), &Thresholds::default()).map(drop)
}

fn bench() -> Result<()> {
    Measurement::take("hills", &hills()?, &cpu()?, Plan { frames: Some(2), warmup: Some(0) }, |_| ()).map(drop)
}
