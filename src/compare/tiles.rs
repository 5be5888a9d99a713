//! Sums over an image and over its tiles.

use std::fmt;
use std::iter::Sum;

use rayon::prelude::*;

use crate::image::Image;

/// The side of a tile. Tiles overlap by half, so that a fault on their borders is not divided among four.
pub(super) const SIDE: u32 = 8;
const STEP: u32 = SIDE / 2;

/// The top left corner of a tile.
#[derive(Clone, Copy)]
pub(super) struct Tile(u32, u32);

impl fmt::Display for Tile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the {SIDE}x{SIDE} tile at ({}, {})", self.0, self.1)
    }
}

/// A quantity of each pixel, summed over quarter tiles.
pub(super) struct Tiles<T> {
    quarters: Vec<T>,
    columns: u32,
    rows: u32,
}

impl<T: Copy + Sum + Send> Tiles<T> {
    pub fn new(image: &Image, of_pixel: impl Fn(u32, u32) -> T + Sync) -> Self {
        let (columns, rows) = (image.width.div_ceil(STEP), image.height.div_ceil(STEP));
        let span = |quarter: u32, size: u32| quarter * STEP..size.min((quarter + 1) * STEP);
        let quarter = |index| {
            let (xs, ys) = (span(index % columns, image.width), span(index / columns, image.height));
            ys.flat_map(|y| xs.clone().map(move |x| (x, y))).map(|(x, y)| of_pixel(x, y)).sum()
        };
        Self { quarters: (0..columns * rows).into_par_iter().map(quarter).collect(), columns, rows }
    }

    pub fn total(&self) -> T {
        self.quarters.iter().copied().sum()
    }

    /// An image narrower than a tile has tiles as narrow as itself.
    pub fn each(&self) -> impl ExactSizeIterator<Item = (Tile, T)> {
        let (across, down) = (self.columns.max(2) - 1, self.rows.max(2) - 1);
        (0..across * down).map(move |index| {
            let (left, top) = (index % across, index / across);
            let row = |y: u32| (left..self.columns.min(left + 2)).map(move |x| (y * self.columns + x) as usize);
            let sum = (top..self.rows.min(top + 2)).flat_map(row).map(|quarter| self.quarters[quarter]).sum();
            (Tile(left * STEP, top * STEP), sum)
        })
    }
}
