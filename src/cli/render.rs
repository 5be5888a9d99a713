//! `gpurt render`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Instant;

use gpurt::image::{Format, Image};
use gpurt::scene::{Scene, Settings};
use gpurt::{Backend, Error, Film, Region, Renderer, Result, file};

use super::device_args::{BACKENDS, DeviceArgs};
use super::scene_args::SceneArgs;
use super::{Status, console, one_of};

const EXAMPLES: &str = "\
Examples:
  gpurt render                                  the built-in `spheres`, to output.ppm
  gpurt render cornell -o box.png --samples 256
  gpurt render room.toml -o room.exr --backend vulkan
  gpurt render whitted -o - --plain | head";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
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
    let scene = args.overrides.load(&args.scene)?;
    args.check_region(&scene.settings)?;
    let device = args.device.open(args.backend)?;
    let mut renderer = Renderer::new(&device, &scene)?;
    let settings = scene.settings.clone();
    drop(scene);
    let mut film = args.region.map_or_else(|| renderer.film(), Film::new);
    let loaded = Instant::now();

    console::advance(&mut renderer, &mut film, settings.samples, args.scene.display())?;
    let image = film.image();
    let rendered = Instant::now();

    let bytes = image.encode(format, &settings.look)?;
    if args.is_piped() { console::write(&bytes) } else { file::write(&args.output, &bytes) }?;

    let [load_seconds, render_seconds, write_seconds] =
        [loaded - start, rendered - loaded, rendered.elapsed()].map(|time| time.as_secs_f64());
    let (Image { width, height, .. }, samples, info) = (image, settings.samples, device.info());
    let rate = f64::from(width) * f64::from(height) * f64::from(samples) / render_seconds / 1e6;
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
            "max_bounces": settings.max_bounces,
            "seed": settings.seed,
            "rays": film.rays(),
            "load_seconds": load_seconds,
            "render_seconds": render_seconds,
            "write_seconds": write_seconds,
            "msamples_per_second": rate,
        }))?;
    } else {
        let (output, seconds, device) = (args.output.display(), start.elapsed().as_secs_f64(), console::describe(info));
        console::note(format_args!(
            "{output}: {width}x{height}, {samples} spp in {seconds:.2} s ({rate:.1} million paths/s) on {device}"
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

fn region(text: &str) -> Result<Region, &'static str> {
    match text.split(',').map(|number| number.trim().parse().ok()).collect::<Option<Vec<u32>>>().as_deref() {
        Some(&[x, y, width, height]) if width > 0 && height > 0 => Ok(Region { x, y, width, height }),
        _ => Err("expected four whole numbers, such as 100,50,8,8"),
    }
}
