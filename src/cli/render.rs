//! `gpurt render`

use std::io::IsTerminal;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::builder::ArgPredicate::{self, IsPresent};
use gpurt::image::{Format, Image};
use gpurt::scene::{Scene, Settings};
use gpurt::{Backend, Denoiser, Error, Film, Frame, Pass, Progress, Region, Renderer, Result, Stop, file};

use super::device_args::{BACKENDS, DeviceArgs};
use super::scene_args::SceneArgs;
use super::{Status, console, one_of};

const EXAMPLES: &str = "\
Examples:
  gpurt render                                  the built-in `spheres`, to output.ppm
  gpurt render cornell -o box.png --samples 256
  gpurt render room.toml -o room.exr --backend vulkan --aov albedo,normal,depth,id
  gpurt render car.glb -o car.png --noise 0.01
  gpurt render cornell -o box.png --time 10 --denoise
  gpurt render whitted -o - --plain | head";

const PASSES: &[(&str, Pass)] = &[
    (Pass::Albedo.name(), Pass::Albedo),
    (Pass::Normal.name(), Pass::Normal),
    (Pass::Depth.name(), Pass::Depth),
    (Pass::Id.name(), Pass::Id),
];

/// What `--samples` is under each flag that makes it a cap. A scene's own count would end those renders too soon.
const DEFAULT_CAPS: [(&str, ArgPredicate, &str); 2] = [("noise", IsPresent, "4096"), ("time", IsPresent, "16777216")];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("samples", |samples| samples.default_value_ifs(DEFAULT_CAPS)))]
pub struct Args {
    /// A scene file, a model file, or a built-in scene: spheres, cornell, whitted
    #[arg(default_value = Scene::DEFAULT_NAME)]
    scene: PathBuf,
    /// The image: .ppm, .png, .jpg, .exr, .pfm or .hdr; `-` is standard output
    #[arg(short, long, value_name = "FILE", default_value = "output.ppm")]
    output: PathBuf,
    /// The format by its extension, for an output that has none [default: ppm]
    #[arg(long, value_name = "EXT", value_parser = extension)]
    format: Option<Format>,
    /// Write a PPM as text (P3)
    #[arg(long)]
    plain: bool,
    /// Render only this window, counted in pixels from the top left
    #[arg(long, value_name = "X,Y,WIDTH,HEIGHT", value_parser = region)]
    region: Option<Region>,
    /// Print the device, the settings and the times as JSON
    #[arg(long)]
    json: bool,
    /// Also write these passes: as layers of an EXR, or as files beside any other output
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', ignore_case = true, value_parser = one_of(PASSES))]
    aov: Vec<Pass>,
    /// Sample each region until its error is this share of white, such as 0.01; --samples is the cap [default: 4096]
    #[arg(long, value_name = "LEVEL", value_parser = level, help_heading = "Quality")]
    noise: Option<f32>,
    /// Sample for this long; --samples, if given, is the cap
    #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with = "noise", help_heading = "Quality")]
    time: Option<Duration>,
    /// Remove the noise with Intel Open Image Denoise, which must be installed
    #[arg(long, help_heading = "Quality")]
    denoise: bool,
    /// Where to render; `auto` takes a real GPU, else the CPU
    #[arg(long, value_name = "NAME", default_value = "auto", ignore_case = true, value_parser = one_of(BACKENDS))]
    #[arg(help_heading = "Device")]
    backend: Backend,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    overrides: SceneArgs,
}

pub fn run(args: &Args) -> Result<Status> {
    let start = Instant::now();
    args.device.limit_threads()?;
    let format = args.check_output()?;
    let denoiser = args.denoise.then(Denoiser::load).transpose()?;
    let scene = args.overrides.load(&args.scene)?;
    args.check_region(&scene.settings)?;
    let device = args.device.open(args.backend)?;
    let mut renderer = Renderer::new(&device, &scene)?;
    let settings = scene.settings.clone();
    drop(scene);
    let mut film = args.region.map_or_else(|| renderer.film(), Film::new);
    let loaded = Instant::now();

    let stop = args.noise.map(Stop::Noise).or(args.time.map(Stop::Time)).unwrap_or_default();
    let mut bar = console::progress_bar(args.scene.display());
    renderer.finish(&mut film, stop, move |Progress { done, total }| {
        bar(done as f64 / total as f64);
        ControlFlow::Continue(())
    })?;
    let rendered = Instant::now();

    let mut frame = renderer.develop(&film, &args.aov, denoiser.as_ref())?;
    frame.record.insert("scene".into(), args.scene.file_name().unwrap_or_default().to_string_lossy().into());
    let developed = Instant::now();

    match args.is_piped() {
        true => console::write(&frame.encode(format, &settings.look)?),
        false => frame.write(&args.output, format, &settings.look),
    }?;

    let [load_seconds, render_seconds, develop_seconds, write_seconds] =
        [loaded - start, rendered - loaded, developed - rendered, developed.elapsed()].map(|time| time.as_secs_f64());
    let (Image { width, height, .. }, samples, info) = (frame.image, film.most_samples(), device.info());
    let paths = film.paths() as f64;
    let (mean_samples, rate) = (paths / f64::from(width * height), paths / render_seconds / 1e6);
    let unfinished = args.noise.map(|level| film.share_noisier_than(level, &settings.look));
    if let Some(share) = unfinished.filter(|&share| share > 0.0) {
        let percent = (1000.0 * share).ceil() / 10.0;
        console::warning(format_args!(
            "{percent}% of the image is not yet that clean at {samples} spp; raise --samples"
        ));
    }
    if args.json {
        console::print_json(&serde_json::json!({
            "scene": args.scene.to_string_lossy(),
            "output": args.output.to_string_lossy(),
            "backend": info.backend.to_string(),
            "adapter": info.name,
            "driver": info.driver,
            "software": info.software,
            "width": width,
            "height": height,
            "samples": samples,
            "mean_samples": mean_samples,
            "noisy_share": unfinished,
            "max_bounces": settings.max_bounces,
            "seed": settings.seed,
            "rays": film.rays(),
            "load_seconds": load_seconds,
            "render_seconds": render_seconds,
            "develop_seconds": develop_seconds,
            "write_seconds": write_seconds,
            "msamples_per_second": rate,
        }))?;
    } else {
        let (output, seconds, device) = (args.output.display(), start.elapsed().as_secs_f64(), console::describe(info));
        let count = match stop {
            Stop::Samples => format!("{samples} spp"),
            Stop::Noise(_) => format!("{} to {samples} spp (mean {mean_samples:.0})", film.samples()),
            Stop::Time(_) => format!("{samples} spp (repeat with --samples {samples})"),
        };
        console::note(format_args!(
            "{output}: {width}x{height}, {count} in {seconds:.2} s ({rate:.1} million paths/s) on {device}"
        ));
    }
    Ok(Status::Done)
}

impl Args {
    fn is_piped(&self) -> bool {
        self.output == Path::new("-")
    }

    fn check_region(&self, &Settings { width, height, .. }: &Settings) -> Result<()> {
        match self.region {
            Some(it) if it.x.saturating_add(it.width) > width || it.y.saturating_add(it.height) > height => {
                Err(Error::Invalid(format!("--region reaches outside the {width}x{height} image")))
            }
            _ => Ok(()),
        }
    }

    /// Finds the format, and fails now if the finished image would have nowhere to go.
    fn check_output(&self) -> Result<Format> {
        let refuse = |problem: &str| Err(Error::Invalid(problem.into()));
        if !self.is_piped() {
            file::check_writable(&self.output)?;
        }
        let format = match (self.format, Format::from_path(&self.output)) {
            (Some(asked), Ok(named)) if asked != named => return refuse("--format contradicts the output's extension"),
            (Some(format), _) | (None, Ok(format)) => format,
            (None, Err(_)) if self.is_piped() || file::is_stream(&self.output) => Format::Ppm,
            (None, Err(error)) => return Err(error),
        };
        if self.is_piped() && self.json {
            return refuse("-o - and --json cannot both have standard output");
        }
        for &pass in &self.aov {
            let Some(path) = Frame::path_of_pass(&self.output, format, pass) else { continue };
            if self.is_piped() || file::is_stream(&self.output) {
                return refuse("a pipe or a device can take passes only as layers: add --format exr");
            }
            file::check_writable(&path)?;
        }
        match (self.plain, format) {
            (true, Format::Ppm) => Ok(Format::PlainPpm),
            (true, _) => refuse("--plain is for PPM files"),
            _ if self.is_piped() && std::io::stdout().is_terminal() => {
                refuse("-o - would write binary data to the terminal: redirect it, or add --plain")
            }
            _ => Ok(format),
        }
    }
}

fn extension(text: &str) -> Result<Format, &'static str> {
    Format::from_extension(text.trim_start_matches('.')).ok_or("expected ppm, png, jpg, exr, pfm or hdr")
}

fn level(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|&level| level > 0.0 && level < 1.0)
        .ok_or("expected a number between 0 and 1, such as 0.01")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a number of seconds above 0, such as 2.5")
}

fn region(text: &str) -> Result<Region, &'static str> {
    match text.split(',').map(|number| number.trim().parse().ok()).collect::<Option<Vec<u32>>>().as_deref() {
        Some(&[x, y, width, height]) if width > 0 && height > 0 => Ok(Region { x, y, width, height }),
        _ => Err("expected four whole numbers, such as 100,50,8,8"),
    }
}
