//! From a quick preview to the converged image, in steps that are short enough to keep the view lively.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use gpurt::image::Image;
use gpurt::scene::Settings;
use gpurt::{Film, Pass, Region, Renderer, Result};

use super::snapshot::{Phase, Picture};

/// What a step that cannot be interrupted aims to take: a preview, or a strip of a pass.
const QUICK_STEP: Duration = Duration::from_millis(20);
/// What a step of samples aims to take. Each costs the page a picture.
const LONG_STEP: Duration = Duration::from_millis(400);
/// Work at full size starts only when the pointer has rested this long, as it would delay the next preview.
const REST: Duration = Duration::from_millis(120);
const FIRST_PREVIEW_PIXELS: u32 = 160 * 90;
const FEWEST_PREVIEW_PIXELS: u32 = 64 * 36;

pub struct Refiner {
    stage: Stage,
    due: Instant,
    preview_pixels: u32,
}

enum Stage {
    Preview,
    /// Between a preview and the full size, whose film would be wasted if the camera moved again.
    Resting,
    Light(Light),
    Sweep(Sweep),
    Converged,
    Failed,
}

/// Radiance, a few samples at a time.
struct Light {
    film: Film,
    samples: u32,
    step: u32,
}

/// A pass has no film to add to, so it is swept in strips: with one sample, and then again with all.
struct Sweep {
    pass: Pass,
    pixels: Vec<[f32; 4]>,
    /// In the next strip.
    rows: u32,
    samples: u32,
    /// On the first sweep.
    spent: Duration,
}

impl Refiner {
    pub fn new() -> Self {
        Self { stage: Stage::Preview, due: Instant::now(), preview_pixels: FIRST_PREVIEW_PIXELS }
    }

    pub fn restart(&mut self) {
        (self.stage, self.due) = (Stage::Preview, Instant::now());
    }

    /// Starts again if its last step failed.
    pub fn retry(&mut self) {
        if matches!(self.stage, Stage::Failed) {
            self.restart();
        }
    }

    /// Whether its next picture is a preview, which comes at once.
    pub fn is_fresh(&self) -> bool {
        matches!(self.stage, Stage::Preview)
    }

    /// When its next step should start, if it has any left.
    pub fn due(&self) -> Option<Instant> {
        (!matches!(self.stage, Stage::Converged | Stage::Failed)).then_some(self.due)
    }

    /// Does a little more, and returns the picture if that gives a new one. After an error it idles.
    pub fn step(
        &mut self,
        renderer: &mut Renderer,
        pass: Option<Pass>,
        interrupts: &mut dyn FnMut() -> bool,
    ) -> Result<Option<Picture>> {
        let picture = match &mut self.stage {
            Stage::Preview => self.preview(renderer, pass).map(Some),
            Stage::Resting => self.start_full_size(renderer, pass).map(|()| None),
            Stage::Light(light) => light.step(renderer, interrupts),
            Stage::Sweep(sweep) => sweep.step(renderer),
            Stage::Converged | Stage::Failed => Ok(None),
        };
        match picture {
            Ok(Some(Picture { phase: Phase::Converged, .. })) => self.stage = Stage::Converged,
            Ok(_) => {}
            Err(_) => self.stage = Stage::Failed,
        }
        picture
    }

    fn start_full_size(&mut self, renderer: &Renderer, pass: Option<Pass>) -> Result<()> {
        renderer.check_memory()?;
        self.stage = match pass {
            None => Stage::Light(Light { film: renderer.film(), samples: 0, step: 1 }),
            Some(pass) => Stage::Sweep(Sweep { pass, pixels: Vec::new(), rows: 1, samples: 1, spent: Duration::ZERO }),
        };
        Ok(())
    }

    fn preview(&mut self, renderer: &mut Renderer, pass: Option<Pass>) -> Result<Picture> {
        let start = Instant::now();
        let image = thumbnail(renderer, pass, self.preview_pixels)?;
        let frame_time = start.elapsed();
        self.preview_pixels = paced(image.width * image.height, frame_time, QUICK_STEP).max(FEWEST_PREVIEW_PIXELS);
        (self.stage, self.due) = (Stage::Resting, Instant::now() + REST);
        Ok(Picture { image, pass, phase: Phase::Preview, samples: Some(1), frame_time })
    }
}

impl Light {
    fn step(&mut self, renderer: &mut Renderer, interrupts: &mut dyn FnMut() -> bool) -> Result<Option<Picture>> {
        let (start, earlier_paths, all) = (Instant::now(), self.film.paths(), renderer.settings().samples);
        let goal = (self.samples + self.step).min(all);
        let progress = |_| if interrupts() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        renderer.advance(&mut self.film, goal, progress)?;
        if self.film.samples() < goal {
            return Ok(None);
        }
        let image = self.film.image();
        let frames = (self.film.paths() - earlier_paths).max(1) as f64 / image.pixels.len() as f64;
        let frame_time = start.elapsed().div_f64(frames);
        (self.samples, self.step) = (goal, paced(self.step, frame_time * self.step, LONG_STEP));
        Ok(Some(Picture { image, pass: None, phase: phase(goal, all), samples: Some(goal), frame_time }))
    }
}

impl Sweep {
    fn step(&mut self, renderer: &mut Renderer) -> Result<Option<Picture>> {
        let (start, &Settings { width, height, samples: all, .. }) = (Instant::now(), renderer.settings());
        let y = self.pixels.len() as u32 / width;
        let strip = Region { x: 0, y, width, height: self.rows.min(height - y) };
        self.pixels.extend(renderer.pass(self.pass, strip, self.samples)?.pixels);
        self.rows = paced(strip.height, start.elapsed(), QUICK_STEP);
        if self.samples == 1 {
            self.spent += start.elapsed();
        }
        if y + strip.height < height {
            return Ok(None);
        }
        let (image, phase) =
            (Image { width, height, pixels: std::mem::take(&mut self.pixels) }, phase(self.samples, all));
        (self.samples, self.rows) = (all, 1);
        Ok(Some(Picture { image, pass: Some(self.pass), phase, samples: None, frame_time: self.spent }))
    }
}

/// The whole view in about this many pixels, with one sample in each.
pub fn thumbnail(renderer: &mut Renderer, pass: Option<Pass>, pixels: u32) -> Result<Image> {
    let full = renderer.settings().clone();
    let scale = (f64::from(pixels) / f64::from(full.width * full.height)).sqrt().min(1.0);
    let [width, height] = [full.width, full.height].map(|side| (f64::from(side) * scale).ceil() as u32);
    renderer.set_settings(Settings { width, height, samples: 1, ..full })?;
    let image = match pass {
        Some(pass) => renderer.pass(pass, Region { x: 0, y: 0, width, height }, 1),
        None => renderer.render(),
    };
    renderer.set_settings(full)?;
    image
}

fn phase(samples: u32, all: u32) -> Phase {
    if samples < all { Phase::Refining } else { Phase::Converged }
}

/// How much work fits in `target`, if `amount` took `taken`. It grows by steps, as a short time is a poor guide.
fn paced(amount: u32, taken: Duration, target: Duration) -> u32 {
    (f64::from(amount) * target.div_duration_f64(taken).min(4.0)).ceil() as u32
}
