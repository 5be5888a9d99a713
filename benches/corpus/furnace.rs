//! The white furnace test, for any scene. The tests use it too.
//!
//! A surface gives back at most the light that it gets. So with no lamp, under a sky of radiance 1, no radiance anywhere
//! exceeds 1, and a pixel can do so only by its noise.

use std::ops::ControlFlow;

use gpurt::glam::{Vec3, Vec4};
use gpurt::image::Image;
use gpurt::scene::{Scene, Sky};
use gpurt::{Device, Film, Region, Renderer, Result};

/// Enough to settle a pixel's noise, and few enough that a single path of weight 200 stands out.
pub const SETTLED_SAMPLES: u32 = 4096;
const SUSPECTS: usize = 4;
/// Three standard errors of that many samples, if they spread as widely as their mean of 1.
const PIXEL_NOISE: f32 = 0.05;
/// The albedo tables are this precise.
const MEAN_ERROR: f32 = 0.01;
/// Black paint reflects 4% from its surface alone.
const BLACK: f32 = 0.01;
const LEAST_COVERAGE: f32 = 0.002;

/// Radiances are those of the brightest channel.
#[derive(Debug)]
pub struct Furnace {
    /// The share of the image that the subject covers.
    pub coverage: f32,
    /// The subject's mean radiance, without its lamps.
    pub mean: f32,
    pub mean_with_lamps: f32,
    /// The brightest pixel, once it has settled.
    pub peak: f32,
}

impl Furnace {
    /// The brightest pixels go on to `settled_samples`.
    pub fn of(device: &Device, scene: &Scene, settled_samples: u32) -> Result<Self> {
        let mut scene = Scene { sky: Sky::Color(Vec3::ONE), ..scene.clone() };
        scene.settings.transparent = true;
        let has_lamps = !scene.lights.is_empty() || scene.materials.iter().any(|it| it.emission != Vec3::ZERO);
        let with_lamps = has_lamps.then(|| Renderer::new(device, &scene)?.render()).transpose()?;
        scene.lights.clear();
        scene.materials.iter_mut().for_each(|material| material.emission = Vec3::ZERO);

        let mut renderer = Renderer::new(device, &scene)?;
        let image = renderer.render()?;
        let mut pixels = Vec::from_iter(0..image.width * image.height);
        pixels.sort_by_key(|&index| !brightness(image.pixels[index as usize]).to_bits());
        let mut peak = 0.0_f32;
        for index in pixels.into_iter().take(SUSPECTS) {
            let mut film = Film::new(Region { x: index % image.width, y: index / image.width, width: 1, height: 1 });
            renderer.advance(&mut film, settled_samples, |_| ControlFlow::Continue(()))?;
            peak = peak.max(brightness(film.image().pixels[0]));
        }
        let (coverage, mean) = subject(&image);
        Ok(Self { coverage, mean, mean_with_lamps: with_lamps.map_or(mean, |image| subject(&image).1), peak })
    }

    pub fn makes_light(&self) -> bool {
        self.peak > 1.0 + PIXEL_NOISE || self.mean > 1.0 + MEAN_ERROR
    }

    /// What is wrong with a model's picture.
    pub fn fault(&self) -> Option<&'static str> {
        let faults = [
            (self.coverage < LEAST_COVERAGE, "is missing"),
            (self.makes_light(), "makes light"),
            (self.mean_with_lamps < BLACK, "is black"),
        ];
        faults.into_iter().find_map(|(applies, fault)| applies.then_some(fault))
    }
}

fn brightness(pixel: [f32; 4]) -> f32 {
    Vec3::from_slice(&pixel).max_element()
}

/// The coverage and mean radiance of what stands before a transparent background.
fn subject(image: &Image) -> (f32, f32) {
    let sum = image.pixels.iter().fold(Vec4::ZERO.as_dvec4(), |sum, &pixel| sum + Vec4::from(pixel).as_dvec4());
    ((sum.w / image.pixels.len() as f64) as f32, (sum.truncate().max_element() / sum.w.max(f64::MIN_POSITIVE)) as f32)
}
