//! `gpurt compare`

mod backends;
mod files;
mod ledger;
mod outputs;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use gpurt::compare::Thresholds;
use gpurt::image::Format;
use gpurt::scene::Scene;
use gpurt::{Backend, Device, Film, Renderer, Result};

use self::ledger::Ledger;
pub use self::outputs::record_usage_error;
use super::device_args::{BACKENDS, DeviceArgs};
use super::scene_args::SceneArgs;
use super::{Percent, Status, console, flags, one_of, refuse, results_file, strict};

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
    /// How much of any 8x8 tile may be outliers; those that are far off and touch count three times
    #[arg(long, value_name = "PERCENT")]
    #[arg(default_value_t = Percent(Thresholds::default().max_tile_outliers))]
    max_tile_outliers: Percent,
    /// How far the mean of a channel may differ
    #[arg(long, value_name = "PERCENT")]
    #[arg(default_value_t = Percent(Thresholds::default().max_bias))]
    max_bias: Percent,
}

pub fn run(args: &Args) -> Result<Status> {
    let mut ledger = Ledger::new(args);
    let outcome = args.device.limit_threads().and(ledger.open_outputs()).and_then(|()| compare(args, &mut ledger));
    ledger.finish(outcome.and_then(|()| strict::check_late_warnings()))
}

fn compare(args: &Args, ledger: &mut Ledger) -> Result<()> {
    args.overrides.check_effect()?;
    let thresholds = flags::all_but::<ThresholdArgs>(&[]);
    if args.exact {
        flags::forbid(&thresholds, "with --exact")?;
    }
    let (images, scenes) = args.images_and_scenes();
    match (&scenes[..], &images[..], args.suite, args.update) {
        ([scene], [reference], false, update) => {
            if update && args.backend.len() < 2 {
                flags::forbid(&[thresholds, vec!["exact".into()]].concat(), "with --update")?;
            }
            files::scene_against_file(args, scene, reference, ledger)
        }
        (_, _, _, true) => refuse("--update needs one scene and the image to write, as in `room.toml room.exr`"),
        ([], [reference, candidate], false, _) => files::two_files(args, reference, candidate, ledger),
        (_, [], _, _) => {
            flags::forbid(&thresholds, "on two renders, which are tested statistically")?;
            backends::gpus_against_cpu(args, ledger)
        }
        _ => refuse("compare takes scenes, or one scene and one image, or two images"),
    }
}

impl Args {
    fn images_and_scenes(&self) -> (Vec<&PathBuf>, Vec<&PathBuf>) {
        self.inputs.iter().partition(|path| Format::from_path(path).is_ok())
    }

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
fn render(device: &Device, scene: &Scene, name: &Path, shows_progress: bool) -> Result<(Renderer, Film)> {
    let mut renderer = Renderer::new(device, scene)?;
    renderer.check_memory()?;
    let (mut film, samples) = (renderer.film(), scene.settings.samples);
    if shows_progress {
        console::advance(
            &mut renderer,
            &mut film,
            samples,
            format!("{} on {}", name.display(), device.info().backend),
        )?;
    } else {
        renderer.advance(&mut film, samples, |_| ControlFlow::Continue(()))?;
    }
    Ok((renderer, film))
}
