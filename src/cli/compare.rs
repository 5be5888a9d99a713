//! `gpurt compare`

use std::path::{Path, PathBuf};
use std::time::Instant;

use gpurt::compare::{self, Case, Comparison, Report, Suite, Thresholds, Verdict};
use gpurt::image::{Format, Image, Look};
use gpurt::scene::Scene;
use gpurt::{Backend, Device, Error, Renderer, Result, file};

use super::device_args::{BACKENDS, DeviceArgs};
use super::scene_args::{SUITE_PREFIX, SceneArgs};
use super::{Percent, Status, console, one_of};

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
    #[arg(long, value_name = "FILE")]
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

/// A comparison, and the reference and candidate as they were judged.
struct Evidence {
    comparison: Comparison,
    images: [Image; 2],
    look: Look,
}

/// The cases so far.
struct Run<'a> {
    args: &'a Args,
    cases: Vec<Case>,
    report: Option<Report>,
    /// When the last case ended.
    clock: Instant,
}

pub fn run(args: &Args) -> Result<Status> {
    args.device.limit_threads()?;
    let is_image = |path: &&PathBuf| Format::from_path(path).is_ok();
    let (images, scenes): (Vec<_>, Vec<_>) = args.inputs.iter().partition(is_image);
    let refuse = |problem: &str| Err(Error::Invalid(problem.into()));
    match (&scenes[..], &images[..], args.suite, args.update) {
        ([scene], [reference], false, _) => Run::new(args)?.against_file(scene, reference),
        (_, _, _, true) => refuse("--update needs one scene and the image to write, as in `room.toml room.exr`"),
        ([], [reference, candidate], false, _) => Run::new(args)?.two_files(reference, candidate),
        (_, [], _, _) => Run::new(args)?.against_cpu(),
        _ => refuse("compare takes scenes, or one scene and one image, or two images"),
    }
}

impl<'a> Run<'a> {
    fn new(args: &'a Args) -> Result<Self> {
        // The report's folder comes first, since the JUnit file may be inside it.
        let report = args.report.as_ref().map(Report::new).transpose()?;
        args.junit.as_deref().map(file::check_writable).transpose()?;
        Ok(Self { args, cases: Vec::new(), report, clock: Instant::now() })
    }

    fn against_cpu(mut self) -> Result<Status> {
        let args = self.args;
        let gpus = args.backends(Backend::Auto).map(|backend| args.device.open_gpu(backend));
        let (gpus, cpu) = (gpus.collect::<Result<Vec<_>>>()?, args.device.open(Backend::Cpu)?);
        let mut names = args.inputs.clone();
        if args.suite {
            names.extend(Suite::names().map(|name| format!("{SUITE_PREFIX}{name}").into()));
        } else if names.is_empty() {
            names.push(Scene::DEFAULT_NAME.into());
        }

        for name in &names {
            let mut prepared = args.overrides.load(name).and_then(|scene| Ok((render(&cpu, &scene, name)?, scene)));
            for gpu in &gpus {
                let evidence = match &mut prepared {
                    Ok(((renderer, image), scene)) => pair_with(renderer, image, gpu, scene, name),
                    Err(error) => Err(Error::Invalid(error.to_string())),
                };
                self.add(name, console::describe(cpu.info()), console::describe(gpu.info()), evidence)?;
            }
        }
        self.finish()
    }

    fn against_file(mut self, name: &Path, path: &Path) -> Result<Status> {
        let (args, format) = (self.args, Format::from_path(path)?);
        let mut stored = None;
        if args.update {
            file::check_writable(path)?;
        } else if path.exists() {
            stored = Some(Image::read(path)?);
        } else {
            return Err(Error::Invalid(format!("there is no reference {}: --update writes it", path.display())));
        }
        let scene = args.overrides.load(name)?;

        for backend in args.backends(if args.update { Backend::Cpu } else { Backend::Auto }) {
            let device = args.device.open(backend)?;
            let (_, image) = render(&device, &scene, name)?;
            let candidate = compare::as_stored(&image, format, &scene.settings.look)?;
            let is_new = stored.is_none();
            let reference = stored.get_or_insert_with(|| candidate.clone()).clone();
            // Exposure is in the stored values already, and so is tone mapping in those of 8 bits.
            let look =
                if format.holds_radiance() { Look { exposure: 0.0, ..scene.settings.look } } else { Look::default() };
            let comparison = Comparison::of_images(&reference, &candidate, &look, &args.thresholds());
            if is_new && comparison.verdict == Verdict::Identical {
                image.write(path, &scene.settings.look)?;
                console::note(format_args!("wrote {}", path.display()));
            }
            let evidence = Evidence { comparison, images: [reference, candidate], look };
            self.add(name, path.display().to_string(), console::describe(device.info()), Ok(evidence))?;
        }
        self.finish()
    }

    fn two_files(mut self, reference: &Path, candidate: &Path) -> Result<Status> {
        let mut images = [Image::read(reference)?, Image::read(candidate)?];
        let formats = [Format::from_path(reference)?, Format::from_path(candidate)?];
        let look = self.args.overrides.look(Look::default());
        let comparison = Comparison::of_files(&mut images, formats, &look, &self.args.thresholds())?;
        let evidence = Evidence { comparison, images, look: Look::default() };
        self.add(candidate, reference.display().to_string(), candidate.display().to_string(), Ok(evidence))?;
        self.finish()
    }

    /// One scene's error does not stop the others.
    fn add(&mut self, name: &Path, reference: String, candidate: String, evidence: Result<Evidence>) -> Result<()> {
        let comparison = evidence.as_ref().ok().map(|evidence| evidence.comparison.clone());
        let worst_allowed = if self.args.exact { Verdict::Identical } else { Verdict::Equivalent };
        let case = Case {
            name: name.display().to_string(),
            reference,
            candidate,
            pass: comparison.as_ref().is_some_and(|comparison| comparison.verdict <= worst_allowed),
            seconds: std::mem::replace(&mut self.clock, Instant::now()).elapsed().as_secs_f64(),
            comparison,
            error: evidence.as_ref().err().map(Error::to_string),
        };
        if let Some(error) = &case.error {
            console::error(error);
        }
        if !self.args.json {
            self.print(&case)?;
        }
        if let Some(report) = &mut self.report {
            report.add(&case, evidence.as_ref().ok().map(|it| (&it.images[0], &it.images[1], &it.look)))?;
        }
        self.cases.push(case);
        Ok(())
    }

    fn print(&self, case: &Case) -> Result<()> {
        let (mark, outcome) = (if case.pass { "ok  " } else { "FAIL" }, case.outcome());
        let subject = if case.name == case.candidate { String::new() } else { format!(" on {}", case.candidate) };
        console::print(format_args!("{mark} {outcome:10} {}{subject}", case.name))?;
        // A passing suite stays on one screen.
        let explained = case.comparison.iter().filter(|_| !case.pass || !self.args.suite);
        explained.flat_map(Comparison::details).try_for_each(|line| console::print(format_args!("     {line}")))
    }

    fn finish(self) -> Result<Status> {
        let (args, cases) = (self.args, self.cases);
        if let Some(report) = self.report {
            console::note(format_args!("wrote {}", report.finish()?.display()));
        }
        if let Some(path) = &args.junit {
            file::write(path, compare::junit(&cases).as_bytes())?;
        }

        let passed = cases.iter().filter(|case| case.pass).count();
        let comparisons = || cases.iter().map(|case| case.comparison.as_ref());
        if args.json {
            console::print_json_results(serde_json::json!({
                "pass": passed == cases.len(),
                "verdict": comparisons().map(|it| it.map_or(Verdict::Different, |it| it.verdict)).max(),
                "identical": comparisons().map(|it| it.map_or(0.0, |it| it.identical)).fold(1.0, f64::min),
                "results": cases,
            }))?;
        } else {
            let exact = if args.exact { ", with --exact" } else { "" };
            console::print(format_args!("{passed} of {} passed against {}{exact}", cases.len(), cases[0].reference))?;
        }
        Ok(match passed == cases.len() {
            true => Status::Done,
            false if comparisons().any(|it| it.is_none()) => Status::Error,
            false => Status::CheckFailed,
        })
    }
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

fn render(device: &Device, scene: &Scene, name: &Path) -> Result<(Renderer, Image)> {
    let mut renderer = Renderer::new(device, scene)?;
    let mut film = renderer.film();
    let label = format!("{} on {}", name.display(), device.info().backend);
    console::advance(&mut renderer, &mut film, scene.settings.samples, label)?;
    Ok((renderer, film.image()))
}

/// Renders the scene on `gpu`, and judges that against the CPU's image.
fn pair_with(cpu: &mut Renderer, reference: &Image, gpu: &Device, scene: &Scene, name: &Path) -> Result<Evidence> {
    let (mut renderer, candidate) = render(gpu, scene, name)?;
    let mut comparison = Comparison::of_renders(reference, &candidate, &scene.settings.look);
    if let Some(first) = &mut comparison.first_difference {
        first.sample = compare::first_differing_sample([cpu, &mut renderer], first.x, first.y, scene.settings.samples)?;
    }
    Ok(Evidence { comparison, images: [reference.clone(), candidate], look: scene.settings.look })
}
