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
        self.sightings().and_then(|rays| self.cut_away(rays)).inspect_err(|_| self.is_surveyed = false)
    }

    /// For each ray of a lattice, the hidden backs that it passes, and the surface that ends it if there is one.
    pub(super) fn sightings(&mut self) -> Result<Vec<Vec<Sighting>>> {
        let (rays, view) = self.lattice(SURVEY_SIDE);
        let mut sightings = vec![Vec::new(); rays.len()];
        let mut going = Vec::from_iter(0..rays.len());
        for layer in 1..=MOST_LAYERS {
            let ask = |packed: &mut Packed| {
                view(packed);
                packed.params.survey_layer = layer;
            };
            let answers = self.sample(going.iter().map(|&ray| rays[ray]).collect(), ask)?;
            let found = going.iter().zip(answers).filter_map(|(&ray, it)| Some((ray, Sighting::from_sample(it.sum)?)));
            let noted = found.inspect(|&(ray, sighting)| sightings[ray].push(sighting));
            going = noted.filter(|(_, sighting)| sighting.is_hidden).map(|(ray, _)| ray).collect();
        }
        Ok(sightings)
    }

    fn cut_away(&mut self, mut rays: Vec<Vec<Sighting>>) -> Result<()> {
        // Where only the sky lies beyond, as over the eaves of a roof, nothing needs the light, and the shadow stays.
        rays.retain(|met| met.len() == MOST_LAYERS as usize || met.last().is_some_and(|last| !last.is_hidden));
        let sightings = rays.concat();
        if sightings.iter().any(|sighting| sighting.is_hidden) {
            self.heap_hash();
        }
        let changed = self.cutaway.mark(&mut self.packed, &sightings);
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
