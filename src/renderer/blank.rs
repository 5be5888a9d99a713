//! Says why a picture is black or empty.

use glam::Vec3;

use super::Renderer;
use crate::Result;
use crate::film::{Film, Part, Region, mean};
use crate::image::Look;
use crate::kernel::host::Pixel;
use crate::scene::{Camera, Integrator, Projection, Scene, Visible};

/// What the reasons need to know of a scene.
pub(super) struct Contents {
    has_surfaces: bool,
    has_visible_surfaces: bool,
    /// [`Scene::is_dark`], which loading warns of already.
    pub is_dark: bool,
}

impl Contents {
    pub fn of(scene: &Scene) -> Self {
        Self {
            has_surfaces: !scene.objects.is_empty() || !scene.instances.is_empty(),
            has_visible_surfaces: Visible::of(scene).materials().next().is_some(),
            is_dark: scene.is_dark(),
        }
    }
}

impl Film {
    fn colors(&self) -> impl Iterator<Item = Vec3> {
        self.pixels.iter().map(|pixel| Vec3::from_slice(&mean(pixel)))
    }

    pub(crate) fn is_black(&self, look: &Look, has_8_bits: bool) -> bool {
        let levels = look.levels();
        self.colors().all(|color| if has_8_bits { levels(color) == [0; 3] } else { color == Vec3::ZERO })
    }
}

impl Renderer {
    /// Why a film shows none of the scene's surfaces, or is black. `None` if neither is so, if the film is only a
    /// window of the image, or if the cause is that [`Scene::is_dark`]. A part may be black while the others are not.
    ///
    /// For a file of 8 bits, light that is too faint to reach its first level counts as black too.
    pub fn why_blank(&mut self, film: &Film, has_8_bits: bool) -> Result<Option<String>> {
        if film.region() != Region::whole(&self.settings) {
            return Ok(None);
        }
        if self.contents.has_surfaces && !self.shows_a_surface(film)? {
            return Ok(Some(format!("the picture is empty: {}", self.why_empty())));
        }
        if self.contents.is_dark || film.part() != Part::WHOLE || !film.is_black(&self.settings.look, has_8_bits) {
            return Ok(None);
        }
        let brightest = film.colors().fold(Vec3::ZERO, Vec3::max).max_element();
        Ok(Some(format!("the picture is black: {}", self.why_black(brightest))))
    }

    /// A coarse look settles it for nearly every scene. For the rest, the film's own camera rays are traced again.
    fn shows_a_surface(&mut self, film: &Film) -> Result<bool> {
        if self.sees_a_surface(16)? || self.sees_a_surface(128)? {
            return Ok(true);
        }
        let again = film.pixels.iter().map(|it| Pixel { position: it.position, goal: it.count, ..Pixel::default() });
        Ok(self.coverage(again.collect(), |_| {})?.contains(&true))
    }

    fn sees_a_surface(&mut self, long_side: u32) -> Result<bool> {
        let (pixels, view) = self.lattice(long_side);
        Ok(self.coverage(pixels, view)?.contains(&true))
    }

    fn why_empty(&mut self) -> String {
        if !self.contents.has_visible_surfaces {
            return "every surface is wholly transparent".into();
        }
        let camera = self.camera.clone();
        let unclipped = Camera { near: 0.0, far: f64::INFINITY, ..camera.clone() };
        if unclipped != camera && self.would_see_a_surface(&unclipped) {
            return "the camera's `near` or `far` cuts away all that is in view".into();
        }
        if self.packed.overrides.has_single_sided
            && self.sightings().is_ok_and(|rays| rays.iter().any(|met| !met.is_empty()))
        {
            return "the camera sees only the backs of single-sided surfaces".into();
        }
        let forward = camera.axes()[2];
        let projection = Projection::Perspective { fov: 150.0 };
        let turned = Camera { look_at: camera.position - forward, projection, ..unclipped };
        match self.would_see_a_surface(&turned) {
            true => "the camera faces away from the scene; check its `position` and `look_at`".into(),
            false => "nothing is in the camera's view, or all that is is transparent or smaller than a pixel".into(),
        }
    }

    fn would_see_a_surface(&mut self, camera: &Camera) -> bool {
        let own = std::mem::replace(&mut self.camera, camera.clone());
        let sees = self.sees_a_surface(512);
        self.camera = own;
        sees.unwrap_or(false)
    }

    fn why_black(&self, brightest: f32) -> String {
        let settings = &self.settings;
        if brightest > 0.0 {
            let stops = -brightest.log2().round();
            format!("its brightest pixel is {brightest:.1e}; try an exposure of {stops}")
        } else if !self.contents.has_surfaces {
            "the scene has no shape or model, and its sky is black or transparent".into()
        } else if settings.max_bounces == 0 {
            "no light reaches the camera, since 0 bounces show only lamps and the sky".into()
        } else if settings.integrator == Integrator::Whitted && !self.packed.overrides.has_lights {
            "no light reaches the camera, since `whitted` takes none from the sky; add a [[light]]".into()
        } else {
            "no light reaches the camera; it may be inside a closed object, or the lights hidden or turned away".into()
        }
    }
}
