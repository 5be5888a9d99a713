//! `gpurt compare`

mod backends;
mod files;
mod ledger;

use std::path::{Path, PathBuf};

use gpurt::compare::Thresholds;
use gpurt::image::{Format, Image};
use gpurt::scene::Scene;
use gpurt::{Backend, Device, Renderer, Result};

use self::ledger::Ledger;
use super::device_args::{BACKENDS, DeviceArgs};
use super::scene_args::SceneArgs;
use super::{Percent, Status, console, one_of, refuse, results_file};

const EXAMPLES: &str = "\
Examples:
  gpurt compare --suite --exact                  does this driver give the CPU's bits?
  gpurt compare cornell room.toml --backend vulkan,gl --report out
  gpurt compare room.toml room.exr --update      store a reference
  gpurt compare room.toml room.exr               render, and check against it
  gpurt compare old.png new.png";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Scenes, to render on a GPU and the CPU; or a scene and its reference image; or two images [default: spheres]
    #[arg(value_name = "SCENE|IMAGE")]
    inputs: Vec<PathBuf>,
    /// Add the built-in conformance scenes, one for each feature
    #[arg(long)]
    suite: bool,
    /// Accept only equal bits
    #[arg(long)]
    exact: bool,
    /// Write the scene's reference image, on the CPU unless --backend is given
    #[arg(long)]
    update: bool,
    /// Write the images, heat maps and an index.html to this folder
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE", value_parser = results_file())]
    junit: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    thresholds: ThresholdArgs,
    /// One or more, with commas; against the CPU, `auto` takes the best adapter, even a software one
    #[arg(long, value_name = "NAMES", value_delimiter = ',', ignore_case = true, value_parser = one_of(BACKENDS))]
    #[arg(help_heading = "Device")]
    backend: Vec<Backend>,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    overrides: SceneArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Thresholds for image files")]
struct ThresholdArgs {
    /// A pixel that is off by more sRGB levels of 255 is an outlier
    #[arg(long, value_name = "LEVELS", default_value_t = Thresholds::default().tolerance)]
    tolerance: u8,
    /// How much of the image may be outliers
    #[arg(long, value_name = "PERCENT")]
    #[arg(default_value_t = Percent(Thresholds::default().max_outliers))]
    max_outliers: Percent,
    /// How much of any 8x8 tile may be outliers
    #[arg(long, value_name = "PERCENT")]
    #[arg(default_value_t = Percent(Thresholds::default().max_tile_outliers))]
    max_tile_outliers: Percent,
    /// How far the mean of a channel may differ
    #[arg(long, value_name = "PERCENT")]
    #[arg(default_value_t = Percent(Thresholds::default().max_bias))]
    max_bias: Percent,
}

pub fn run(args: &Args) -> Result<Status> {
    args.device.limit_threads()?;
    let is_image = |path: &&PathBuf| Format::from_path(path).is_ok();
    let (images, scenes): (Vec<_>, Vec<_>) = args.inputs.iter().partition(is_image);
    let mut ledger = Ledger::new(args)?;
    match (&scenes[..], &images[..], args.suite, args.update) {
        ([scene], [reference], false, _) => files::scene_against_file(args, scene, reference, &mut ledger),
        (_, _, _, true) => refuse("--update needs one scene and the image to write, as in `room.toml room.exr`"),
        ([], [reference, candidate], false, _) => files::two_files(args, reference, candidate, &mut ledger),
        (_, [], _, _) => backends::gpus_against_cpu(args, &mut ledger),
        _ => refuse("compare takes scenes, or one scene and one image, or two images"),
    }?;
    ledger.finish()
}

impl Args {
    fn backends(&self, default: Backend) -> impl Iterator<Item = Backend> {
        self.backend.iter().copied().chain(self.backend.is_empty().then_some(default))
    }

    fn thresholds(&self) -> Thresholds {
        let ThresholdArgs { tolerance, max_outliers, max_tile_outliers, max_bias } = self.thresholds;
        Thresholds {
            tolerance,
            max_outliers: max_outliers.0,
            max_tile_outliers: max_tile_outliers.0,
            max_bias: max_bias.0,
        }
    }
}

/// `shows_progress` is for the one thread that may draw on the terminal.
fn render(device: &Device, scene: &Scene, name: &Path, shows_progress: bool) -> Result<(Renderer, Image)> {
    let mut renderer = Renderer::new(device, scene)?;
    if !shows_progress {
        return renderer.render().map(|image| (renderer, image));
    }
    renderer.check_memory()?;
    let mut film = renderer.film();
    let label = format!("{} on {}", name.display(), device.info().backend);
    console::advance(&mut renderer, &mut film, scene.settings.samples, label)?;
    Ok((renderer, film.image()))
}
