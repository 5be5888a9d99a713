//! A few rays over the whole view that tell the host what the camera sees. They depend on no film, region or device.

use std::ops::ControlFlow;

use super::Renderer;
use crate::Result;
use crate::film::{Film, Region};
use crate::kernel::host::Pixel;
use crate::pack::Packed;
use crate::pack::cutaway::Sighting;
use crate::scene::{Camera, Settings};
use crate::tracer::Timings;

/// The rays along the longer side of the view.
const SURVEY_SIDE: u32 = 96;
/// The most single-sided surfaces, one behind another, that are looked through.
const MOST_LAYERS: u32 = 8;

impl Renderer {
    /// Lets light in through the single-sided surfaces that the camera looks in through, once for each view.
    pub(super) fn survey(&mut self) -> Result<()> {
        if !self.packed.overrides.has_single_sided || std::mem::replace(&mut self.is_surveyed, true) {
            return Ok(());
        }
        self.sightings().and_then(|sightings| self.cut_away(&sightings)).inspect_err(|_| self.is_surveyed = false)
    }

    fn sightings(&mut self) -> Result<Vec<Sighting>> {
        let (mut rays, view) = self.lattice(SURVEY_SIDE);
        let mut sightings = Vec::new();
        for layer in 1..=MOST_LAYERS {
            let ask = |packed: &mut Packed| {
                view(packed);
                packed.params.survey_layer = layer;
            };
            let mut answers = self.sample(rays.clone(), ask)?.into_iter().map(|pixel| Sighting::from_sample(pixel.sum));
            rays.retain(|_| answers.next().flatten().inspect(|&it| sightings.push(it)).is_some_and(|it| it.is_hidden));
        }
        Ok(sightings)
    }

    fn cut_away(&mut self, sightings: &[Sighting]) -> Result<()> {
        if sightings.iter().any(|sighting| sighting.is_hidden) {
            self.heap_hash();
        }
        let changed = self.cutaway.mark(&mut self.packed, sightings);
        changed.into_iter().try_for_each(|rows| self.tracer.update(&self.packed, rows))
    }

    /// The pixels of a coarse image of the view, each to get one sample, and what sets the shaders up for them.
    pub(super) fn lattice(&self, long_side: u32) -> (Vec<Pixel>, impl Fn(&mut Packed) + use<>) {
        let sides = [self.settings.width, self.settings.height].map(u64::from);
        let [width, height] = sides.map(|side| (side * u64::from(long_side)).div_ceil(sides[0].max(sides[1])) as u32);
        let settings = Settings { width, height, seed: 0, ..self.settings.clone() };
        let camera = Camera { aperture_radius: 0.0, ..self.camera.clone() };
        let mut film = Film::new(Region::whole(&settings));
        film.aim_at(1);
        (film.pixels, move |packed: &mut Packed| packed.set_view(&camera, &settings))
    }

    /// Whether the camera sees a surface in each of some pixels, once `view` has set the shaders up.
    pub(super) fn coverage(&mut self, pixels: Vec<Pixel>, view: impl FnOnce(&mut Packed)) -> Result<Vec<bool>> {
        let show_background = |packed: &mut Packed| {
            view(packed);
            (packed.params.max_bounces, packed.params.sky.transparent, packed.params.camera_medium) = (0, 1, 0);
        };
        Ok(self.sample(pixels, show_background)?.iter().map(|pixel| pixel.sum[3] < pixel.count as f32).collect())
    }

    /// Brings pixels that belong to no film to their goals. It counts toward no timing.
    pub(super) fn sample(&mut self, mut pixels: Vec<Pixel>, alter: impl FnOnce(&mut Packed)) -> Result<Vec<Pixel>> {
        if !pixels.is_empty() {
            self.altered(alter, |Self { packed, tracer, .. }| {
                tracer.trace(packed, &mut pixels, &mut Timings::default(), &mut |_| ControlFlow::Continue(()))
            })?;
        }
        Ok(pixels)
    }
}
