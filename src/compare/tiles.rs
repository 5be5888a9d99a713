//! Sums over an image and over its tiles.

use std::fmt;
use std::iter::Sum;

use rayon::prelude::*;

use super::measure::index;
use crate::image::Image;

/// The side of the smallest tile. Tiles overlap by half, so that a fault on their borders is not divided among four.
pub(super) const SIDE: u32 = 8;
const STEP: u32 = SIDE / 2;

#[derive(Clone, Copy)]
pub(super) struct Tile {
    left: u32,
    top: u32,
    side: u32,
}

impl Tile {
    /// Where its pixels are in the image.
    pub fn indices(self, image: &Image) -> impl Iterator<Item = usize> {
        let span = move |start: u32, size: u32| start..size.min(start + self.side);
        span(self.top, image.height).flat_map(move |y| span(self.left, image.width).map(move |x| index(image, x, y)))
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { left, top, side } = self;
        write!(formatter, "the {side}x{side} tile at ({left}, {top})")
    }
}

/// A quantity of each pixel, summed over quarter tiles.
pub(super) struct Tiles<T> {
    quarters: Vec<T>,
    columns: u32,
    rows: u32,
    side: u32,
}

impl<T: Copy + Sum + Send> Tiles<T> {
    pub fn new(image: &Image, of_pixel: impl Fn(u32, u32) -> T + Sync) -> Self {
        let (columns, rows) = (image.width.div_ceil(STEP), image.height.div_ceil(STEP));
        let span = |quarter: u32, size: u32| quarter * STEP..size.min((quarter + 1) * STEP);
        let quarter = |index| {
            let (xs, ys) = (span(index % columns, image.width), span(index / columns, image.height));
            ys.flat_map(|y| xs.clone().map(move |x| (x, y))).map(|(x, y)| of_pixel(x, y)).sum()
        };
        Self { quarters: (0..columns * rows).into_par_iter().map(quarter).collect(), columns, rows, side: SIDE }
    }

    /// Tiles of twice the side, unless one of those would cover the image.
    pub fn doubled(&self) -> Option<Self> {
        let (columns, rows) = (self.columns.div_ceil(2), self.rows.div_ceil(2));
        let quarters = (0..columns * rows).map(|index| self.sum(index % columns * 2, index / columns * 2));
        (columns.max(rows) > 2).then(|| Self { quarters: quarters.collect(), columns, rows, side: 2 * self.side })
    }

    pub fn total(&self) -> T {
        self.quarters.iter().copied().sum()
    }

    /// An image narrower than a tile has tiles as narrow as itself.
    pub fn each(&self) -> impl ExactSizeIterator<Item = (Tile, T)> {
        let (across, down) = (self.columns.max(2) - 1, self.rows.max(2) - 1);
        (0..across * down).map(move |index| {
            let (left, top) = (index % across, index / across);
            (Tile { left: left * self.side / 2, top: top * self.side / 2, side: self.side }, self.sum(left, top))
        })
    }

    /// Over the tile that starts with this quarter.
    fn sum(&self, left: u32, top: u32) -> T {
        let row = |y: u32| (left..self.columns.min(left + 2)).map(move |x| (y * self.columns + x) as usize);
        (top..self.rows.min(top + 2)).flat_map(row).map(|quarter| self.quarters[quarter]).sum()
    }
}
