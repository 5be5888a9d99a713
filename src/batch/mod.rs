//! Many images in one run: several scenes, views around each, or a turntable as one animated file.

mod animation;
mod names;
mod pipeline;
mod record;
mod survey;
mod views;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use self::names::Template;
use self::survey::Survey;
use crate::denoise::Denoiser;
use crate::device::Device;
use crate::film::Part;
use crate::frame::Frame;
use crate::image::Format;
use crate::job::{Job, Listener};
use crate::scene::Scene;
use crate::{Error, Result, file};

/// With this many scenes for each part, whole scenes share out evenly enough, and each is loaded once.
const SCENES_FOR_EACH_PART: usize = 8;

/// What to render, and where it goes.
#[derive(Clone)]
pub struct Batch {
    /// Scene files, model files or built-in names.
    pub scenes: Vec<PathBuf>,
    /// A path with placeholders: `{name}`, `{ext}` and `{path}` from a scene's file, and `{view}` from `000`.
    /// Several views with no `{view}` make an animated PNG.
    pub output: PathBuf,
    /// Of the images.
    pub format: Format,
    /// Takes this many views on a circle about the point that the camera looks at, and records their cameras.
    pub views: Option<u32>,
    /// Frames a second of an animation.
    pub frame_rate: u16,
    /// The share of the images to render.
    pub part: Part,
    /// Leaves out the images whose files are there already, unless they are cut short, inputs or of other cameras.
    pub skip_existing: bool,
    /// How each image is rendered.
    pub job: Job,
}

/// What a batch came to.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Tally {
    /// Images that were rendered.
    pub written: usize,
    /// Images that were there already.
    pub skipped: usize,
    /// Scenes that could not be rendered.
    pub failed: usize,
    /// Loading scenes, which but for the first overlaps with rendering.
    pub load_time: Duration,
}

/// Reads a scene, on a thread of its own. A batch that finds some of its files there calls it twice for each.
pub type Loader<'a> = &'a (dyn Fn(&Path) -> Result<Scene> + Sync);

/// What is to be done for one scene.
struct Task<'a> {
    scene: &'a Path,
    views: Vec<u32>,
}

/// A batch that has been checked.
struct Plan<'a> {
    batch: &'a Batch,
    template: Template<'a>,
    view_count: u32,
    is_animated: bool,
}

impl Batch {
    /// The most views of a scene.
    pub const MAX_VIEWS: u32 = 100_000;

    /// Whether a path has placeholders.
    pub fn is_template(output: &Path) -> bool {
        names::has_placeholder(output)
    }

    /// Whether each scene's views make one animated file.
    pub fn is_animated(&self) -> bool {
        self.views > Some(1) && !names::has_view(&self.output)
    }

    /// How many of its part's images are on disk, and how many it has in all.
    ///
    /// It fails if the batch cannot be run, as when two images would have one file.
    pub fn progress(&self) -> Result<(usize, usize)> {
        let plan = Plan::new(self)?;
        let views = plan.tasks().flat_map(|task| task.views.into_iter().map(move |view| (task.scene, view)));
        Ok(views
            .fold((0, 0), |(there, all), (scene, view)| (there + usize::from(plan.is_finished(scene, view)), all + 1)))
    }

    /// Renders each scene while the next loads and the last image is written. Folders are made as needed.
    ///
    /// A scene that cannot be loaded, or that fails a strict job, is reported to the listener, and the rest go on. An
    /// interruption, or a failure of the device or the disk, ends the batch as it ends a [`Job`].
    pub fn run(&self, device: &Device, denoiser: Option<&Denoiser>, load: Loader, listener: Listener) -> Result<Tally> {
        let plan = Plan::new(self)?;
        let mut tasks = Vec::from_iter(plan.tasks());
        let start = Instant::now();
        let survey = Survey::take(&plan, &tasks, load, listener)?;
        let survey_time = start.elapsed();
        let skipped = tasks.iter_mut().map(|task| survey.skip_finished(&plan, task)).sum();
        tasks.retain(|task| !task.views.is_empty());
        let tally = pipeline::run(&plan, &tasks, &survey.inputs, device, denoiser, load, listener)?;
        Ok(Tally { skipped, load_time: survey_time + tally.load_time, ..tally })
    }
}

impl<'a> Plan<'a> {
    fn new(batch: &'a Batch) -> Result<Self> {
        let (template, view_count) = (Template::parse(&batch.output)?, batch.views.unwrap_or(1));
        let is_animated = batch.is_animated();
        let refuse = |problem: &str| Err(Error::Invalid(problem.into()));
        if !(1..=Batch::MAX_VIEWS).contains(&view_count) || batch.frame_rate == 0 {
            return refuse(&format!("a batch needs 1 to {} views, and a frame rate above 0", Batch::MAX_VIEWS));
        }
        if is_animated && batch.format != Format::Png {
            return refuse("several views need {view} in the output's name, or a .png to be animated");
        }
        if is_animated && !batch.job.passes.is_empty() {
            return refuse("an animation cannot hold passes: put {view} in the output's name");
        }
        let plan = Self { batch, template, view_count, is_animated };
        names::check_distinct(&batch.scenes, &|scene| {
            let views = 0..if is_animated { 1 } else { view_count };
            views.flat_map(|view| plan.files(scene, view)).chain(plan.cameras_path(scene)).collect()
        })?;
        Ok(plan)
    }

    /// Images are dealt out in turn, since neighbours in a list tend to cost the same.
    fn tasks(&self) -> impl Iterator<Item = Task<'a>> {
        let (Batch { scenes, part, .. }, view_count) = (self.batch, self.view_count);
        let count = part.count() as usize;
        let by_scene = self.is_animated || scenes.len() >= SCENES_FOR_EACH_PART * count;
        scenes.iter().enumerate().map(move |(index, scene)| {
            let turn = |view: u32| if by_scene { index } else { index * view_count as usize + view as usize };
            let views =
                Vec::from_iter((0..view_count).filter(|&view| turn(view) % count + 1 == part.number() as usize));
            Task { scene, views }
        })
    }

    /// An image's file, then those of its passes.
    fn files(&self, scene: &Path, view: u32) -> Vec<PathBuf> {
        let image = self.template.path(scene, view);
        let passes = self.batch.job.passes.iter().filter_map(|&it| Frame::path_of_pass(&image, self.batch.format, it));
        std::iter::once(image.clone()).chain(passes).collect()
    }

    /// All that a task writes, but for its checkpoints.
    fn files_of(&self, task: &Task) -> Vec<PathBuf> {
        let cameras = self.cameras_path(task.scene).filter(|_| !task.views.is_empty());
        let views = task.views.iter().take(if self.is_animated { 1 } else { usize::MAX });
        views.flat_map(|&view| self.files(task.scene, view)).chain(cameras).collect()
    }

    /// All that a task might replace or remove.
    fn files_at_risk(&self, task: &Task) -> Vec<PathBuf> {
        let checkpoints =
            task.views.iter().flat_map(|&view| Job::checkpoints_of(&self.template.path(task.scene, view)));
        checkpoints.chain(self.files_of(task)).collect()
    }

    fn is_finished(&self, scene: &Path, view: u32) -> bool {
        let has_all_frames =
            |file: &PathBuf| !self.is_animated || animation::frame_count(file) == Some(self.view_count);
        self.files(scene, view).iter().all(|file| file::is_whole_image(file) && has_all_frames(file))
    }

    fn cameras_path(&self, scene: &Path) -> Option<PathBuf> {
        (self.batch.views.is_some() && !self.is_animated).then(|| self.template.cameras_path(scene))
    }
}
