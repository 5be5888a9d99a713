//! What a test has found wrong, and where.

use crate::image::Image;

pub(super) struct Faults {
    reasons: Vec<String>,
    /// Empty until a fault has a place.
    blamed: Vec<bool>,
    pixels: usize,
}

impl Faults {
    /// Starts with the faults of the image as a whole, if any.
    pub fn everywhere(image: &Image, reasons: Vec<String>) -> Self {
        Self { reasons, blamed: Vec::new(), pixels: image.pixels.len() }
    }

    /// Adds a fault of the pixels with these indices.
    pub fn add(&mut self, reason: String, pixels: impl IntoIterator<Item = usize>) {
        self.reasons.push(reason);
        self.blamed.resize(self.pixels, false);
        pixels.into_iter().for_each(|index| self.blamed[index] = true);
    }

    pub fn is_empty(&self) -> bool {
        self.reasons.is_empty()
    }

    /// The reasons, and whether each pixel is to blame. If no fault has a place, all are.
    pub fn into_parts(mut self) -> (Vec<String>, Vec<bool>) {
        if !self.is_empty() {
            self.blamed.resize(self.pixels, true);
        }
        (self.reasons, self.blamed)
    }
}
