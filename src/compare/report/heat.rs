//! Heat maps: where two images differ, and which of that failed.

use std::iter;

use glam::Vec3;

use crate::compare::measure::same_bits;
use crate::image::{Image, srgb_to_linear};

/// Relative errors run from 1e-7 to 1.
const DECADES: f32 = 7.0;
/// A map is halved until it fits the smallest pane.
const SMALLEST_SIDE: u32 = 64;

/// From least to most alarming, with an error from 0 to 255.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Heat {
    Equal,
    Allowed(u8),
    Failed(u8),
    NotFinite,
}

pub struct HeatMap {
    width: u32,
    height: u32,
    cells: Vec<Heat>,
}

impl HeatMap {
    /// Both images have one size. `failed` says whether a pixel that differs is to blame.
    pub fn new(reference: &Image, candidate: &Image, failed: impl Fn(usize) -> bool) -> Self {
        let heat = |(index, (&old, &new)): (usize, (&[f32; 4], &[f32; 4]))| {
            if !old.iter().chain(&new).all(|value| value.is_finite()) {
                return Heat::NotFinite;
            }
            if same_bits(old, new) {
                return Heat::Equal;
            }
            let relative = |(old, new): (&f32, f32)| (old - new).abs() / old.abs().max(new.abs());
            let error = (255.0 * (1.0 + old.iter().zip(new).map(relative).fold(0.0, f32::max).log10() / DECADES)) as u8;
            if failed(index) { Heat::Failed(error) } else { Heat::Allowed(error) }
        };
        let cells = reference.pixels.iter().zip(&candidate.pixels).enumerate().map(heat).collect();
        Self { width: reference.width, height: reference.height, cells }
    }

    /// The map at full size, at half of that, and so on. A browser that shrank it would drop a thin line.
    pub fn pyramid(self) -> impl Iterator<Item = Image> {
        iter::successors(Some(self), Self::halved).map(|map| {
            let pixels = map.cells.iter().map(|heat| (heat.color() / 255.0).map(srgb_to_linear).extend(1.0).to_array());
            Image { width: map.width, height: map.height, pixels: pixels.collect() }
        })
    }

    /// Keeps the worst of each four cells.
    fn halved(&self) -> Option<Self> {
        let (width, height) = (self.width.div_ceil(2), self.height.div_ceil(2));
        (self.width.max(self.height) > SMALLEST_SIDE).then(|| {
            let mut cells = vec![Heat::Equal; (width * height) as usize];
            for (index, &heat) in (0..).zip(&self.cells) {
                let cell = &mut cells[(index / self.width / 2 * width + index % self.width / 2) as usize];
                *cell = heat.max(*cell);
            }
            Self { width, height, cells }
        })
    }
}

impl Heat {
    /// In sRGB levels. The page's legend has the same colours.
    fn color(self) -> Vec3 {
        let ramp = |from: [f32; 3], to: [f32; 3], error: u8| Vec3::from(from).lerp(to.into(), f32::from(error) / 255.0);
        match self {
            Self::Equal => Vec3::ZERO,
            Self::Allowed(error) => ramp([24.0, 32.0, 64.0], [64.0, 88.0, 144.0], error),
            Self::Failed(error) => ramp([255.0, 32.0, 32.0], [255.0, 224.0, 64.0], error),
            Self::NotFinite => Vec3::new(0.0, 255.0, 255.0),
        }
    }
}
