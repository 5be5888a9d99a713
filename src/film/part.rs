//! Shares of an image, for several machines.

use std::fmt;
use std::str::FromStr;

use super::TILE;
use crate::{Error, Result};

/// One of several shares of a piece of work. It is written `K/N`, with K from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    number: u32,
    count: u32,
}

impl Part {
    /// All of the work.
    pub const WHOLE: Self = Self { number: 1, count: 1 };
    /// The most parts.
    pub const MAX_COUNT: u32 = 1 << 16;

    /// Part `number` of `count`.
    pub fn new(number: u32, count: u32) -> Result<Self> {
        let valid = (1..=count).contains(&number) && count <= Self::MAX_COUNT;
        valid.then_some(Self { number, count }).ok_or_else(Self::misspelled)
    }

    /// Which part it is, from 1.
    pub fn number(self) -> u32 {
        self.number
    }

    /// How many parts there are.
    pub fn count(self) -> u32 {
        self.count
    }

    /// Its columns in one row of tiles. Stored parts rely on this rule.
    ///
    /// The tiles of a row are dealt out in turn. The golden ratio picks who starts, so that each part is spread
    /// evenly over the image and costs the same.
    pub(super) fn columns(self, width: u32, band: u32) -> impl Iterator<Item = u32> {
        let shift = (u64::from(band.wrapping_mul(0x9e37_79b9)) * u64::from(self.count)) >> 32;
        let (first, side) = ((self.number - 1 + shift as u32) % self.count, TILE as u32);
        (first * side..width).step_by(self.count as usize * TILE).flat_map(move |x| x..width.min(x + side))
    }

    fn misspelled() -> Error {
        Error::Invalid(format!("a part is K/N, such as 3/7, with K from 1 to N and N at most {}", Self::MAX_COUNT))
    }
}

impl FromStr for Part {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split_once('/').and_then(|(k, n)| k.trim().parse().ok().zip(n.trim().parse().ok()));
        numbers.ok_or_else(Self::misspelled).and_then(|(number, count)| Self::new(number, count))
    }
}

impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.number, self.count)
    }
}
