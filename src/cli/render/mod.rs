//! `gpurt render`

mod batch;
mod report;
mod single;

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use clap::builder::ArgPredicate::{self, IsPresent};
use gpurt::batch::Batch;
use gpurt::image::Format;
use gpurt::job::Job;
use gpurt::scene::Scene;
use gpurt::{Backend, Part, Pass, Region, Result, Stop, file};

use super::device_args::{BACKENDS, DeviceArgs};
use super::output_args::OutputArgs;
use super::scene_args::SceneArgs;
use super::{Status, cache_folder, flags, one_of, refuse};

const EXAMPLES: &str = "\
Examples:
  gpurt render                                  the built-in `spheres`, to output.ppm
  gpurt render cornell -o box.png --samples 256
  gpurt render room.toml -o room.exr --backend vulkan --aov albedo,normal,depth,id
  gpurt render car.glb -o car.png --noise 0.01
  gpurt render cornell -o box.png --time 10 --denoise
  gpurt render room.toml --part 3/7 -o part3.exr
  gpurt render *.glb --views 24 -o 'out/{name}/{view}.png' --skip-existing
  gpurt render car.glb --views 72 -o turntable.png
  gpurt render whitted -o - | pnmtopng > whitted.png

In -o, {name}, {ext} and {path} stand for those of the scene's file, and {view} counts from 000.";

static PASSES: LazyLock<[(&str, Pass); 4]> = LazyLock::new(|| Pass::ALL.map(|pass| (pass.name(), pass)));

/// What `--samples` is under each flag that makes it a cap. A scene's own count would end those renders too soon.
const DEFAULT_CAPS: [(&str, ArgPredicate, &str); 2] = [("noise", IsPresent, "4096"), ("time", IsPresent, "16777216")];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("samples", |samples| samples.default_value_ifs(DEFAULT_CAPS)))]
pub struct Args {
    /// Scene files, model files, or built-in scenes: spheres, cornell, whitted
    #[arg(value_name = "SCENE", default_value = Scene::DEFAULT_NAME)]
    pub scenes: Vec<PathBuf>,
    #[command(flatten)]
    pub output: OutputArgs,
    /// Render only this window, counted in pixels from the top left
    #[arg(long, value_name = "X,Y,WIDTH,HEIGHT", value_parser = region)]
    region: Option<Region>,
    /// Print the device, the settings and the times as JSON
    #[arg(long)]
    json: bool,
    /// Also write these passes: as layers of an EXR, or as files beside any other output
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', ignore_case = true, value_parser = one_of(&*PASSES))]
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
    /// Save the progress this often, beside the output; the same command goes on from there [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Jobs")]
    checkpoint_every: Option<Duration>,
    /// Render one of N shares, K from 1: of an image's pixels, for `gpurt merge`, or of a batch's images
    #[arg(long, value_name = "K/N", help_heading = "Jobs")]
    part: Option<Part>,
    /// Take N views on a circle, to -o with {view} in it or to one animated PNG
    #[arg(long, value_name = "N", help_heading = "Jobs")]
    views: Option<u32>,
    /// Frames a second of an animated PNG
    #[arg(long, value_name = "N", default_value_t = 24, help_heading = "Jobs")]
    fps: u16,
    /// Leave out the images whose files are there already
    #[arg(long, overrides_with = "skip_existing", help_heading = "Jobs")]
    skip_existing: bool,
    /// Where to render; `auto` takes a real GPU, else the CPU
    #[arg(long, value_name = "NAME", default_value = "auto", ignore_case = true, value_parser = one_of(BACKENDS))]
    #[arg(help_heading = "Device")]
    backend: Backend,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    pub overrides: SceneArgs,
}

pub fn run(args: &Args) -> Result<Status> {
    args.device.limit_threads()?;
    match args.batch()? {
        Some(batch) => batch::run(args, &batch),
        None => single::run(args, &args.scenes[0]),
    }
}

impl Args {
    /// `None` for one plain image. It refuses the flags that would have no effect.
    pub fn batch(&self) -> Result<Option<Batch>> {
        let batch = self.as_batch()?;
        if !batch.as_ref().is_some_and(Batch::is_animated) {
            flags::forbid(&["fps"], "without an animation: several --views, to a .png with no {view} in its name")?;
        }
        if self.output.is_stream() {
            flags::forbid(&["skip_existing"], "on a pipe or a device")?;
        }
        // A part of an image keeps its look for the merge.
        if batch.is_some() || self.part.is_none() {
            self.overrides.strictness.check_look(self.output.format()?)?;
        }
        self.device.check_effect(&[self.backend])?;
        self.overrides.check_effect()?;
        Ok(batch)
    }

    fn as_batch(&self) -> Result<Option<Batch>> {
        if let Some(image) = self.scenes.iter().find(|scene| Format::from_path(scene).is_ok()) {
            return refuse(&format!("{} is an image, not a scene; name the output with -o", image.display()));
        }
        if self.scenes.len() == 1 && self.views.is_none() && !Batch::is_template(&self.output.output) {
            return Ok(None);
        }
        if self.output.is_stream() {
            return refuse("a batch needs files to write to, such as -o 'out/{name}/{view}.png'");
        }
        let batch = Batch {
            scenes: self.scenes.clone(),
            output: self.output.output.clone(),
            format: self.output.format()?,
            views: self.views,
            frame_rate: self.fps,
            part: self.part.unwrap_or(Part::WHOLE),
            skip_existing: self.skip_existing,
            job: self.job()?,
        };
        Ok(Some(batch))
    }

    /// Fails now if the parts of one image, or their merge, are bound to. Returns the image's files.
    ///
    /// `others` are the other files that the jobs write.
    pub fn check_for_parts(&self, others: &[PathBuf]) -> Result<Vec<PathBuf>> {
        if self.output.is_stream() {
            return refuse("a job needs a file to write to");
        }
        let files = self.output.check(&self.aov)?;
        self.job()?.check_for_parts(&self.load_apart_from(&[&files, others].concat())?)?;
        Ok(files)
    }

    /// Whether `--skip-existing` leaves out the one image that has these files, none of which is an input.
    pub fn may_skip(&self, files: &[PathBuf]) -> bool {
        self.skip_existing && files.iter().all(|file| file::is_whole_image(file))
    }

    /// The one scene, unless it names one of `files` or a checkpoint of the image.
    fn load_apart_from(&self, files: &[PathBuf]) -> Result<Scene> {
        let checkpoints = self.output.path().map(Job::checkpoints_of).unwrap_or_default();
        self.overrides.load_apart_from(&[files, &checkpoints].concat(), &self.scenes[0])
    }

    fn job(&self) -> Result<Job> {
        Ok(Job {
            stop: self.noise.map(Stop::Noise).or(self.time.map(Stop::Time)).unwrap_or_default(),
            region: self.region,
            passes: self.aov.clone(),
            denoise: self.denoise,
            checkpoint_every: self.checkpoint_every.unwrap_or(Job::default().checkpoint_every),
            spare_folder: cache_folder("checkpoints"),
            fallback: self.device.open_fallback(self.backend)?,
            strict: self.overrides.strictness.strict,
        })
    }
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
