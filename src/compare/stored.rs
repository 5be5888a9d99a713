//! Brings an image down to the precision of a file, so that the file's own rounding is no difference.

use super::{Comparison, Thresholds, Verdict};
use crate::Result;
use crate::image::{Format, Image, Look};

/// What `image` reads back as from a file of that format, except that a NaN or an infinity stays.
pub fn as_stored(image: &Image, format: Format, look: &Look) -> Result<Image> {
    let mut stored = Image::decode(&image.encode(format, look)?)?;
    for (stored, original) in stored.pixels.iter_mut().zip(&image.pixels) {
        if !original.iter().all(|value| value.is_finite()) {
            *stored = *original;
        }
    }
    Ok(stored)
}

impl Comparison {
    /// Judges a reference and a candidate from files of these formats, at the precision of the poorer one.
    ///
    /// The richer image is brought down in place, with `look` if that is from radiance to 8 bits.
    pub fn of_files(images: &mut [Image; 2], formats: [Format; 2], look: &Look, limits: &Thresholds) -> Result<Self> {
        let same_bits = images[0] == images[1];
        let [rich, poor] = if richness(formats[0]) > richness(formats[1]) { [0, 1] } else { [1, 0] };
        // A PNG loses only its alpha to a PPM, which may have 16 bits.
        let loses = formats[rich].holds_radiance() || !images[rich].is_opaque();
        if loses && richness(formats[rich]) > richness(formats[poor]) {
            let to_levels = formats[rich].holds_radiance() && !formats[poor].holds_radiance();
            // Another program's JPEG has other artefacts than ours.
            let format = if formats[poor] == Format::Jpeg { Format::Ppm } else { formats[poor] };
            images[rich] = as_stored(&images[rich], format, &if to_levels { *look } else { Look::default() })?;
        }
        let mut found = Self::of_images(&images[0], &images[1], &Look::default(), limits);
        if !same_bits {
            found.verdict = found.verdict.max(Verdict::Equivalent);
        }
        Ok(found)
    }
}

fn richness(format: Format) -> u8 {
    match format {
        Format::Ppm | Format::PlainPpm | Format::Jpeg => 0,
        Format::Png => 1,
        Format::Hdr => 2,
        Format::Pfm => 3,
        Format::Exr => 4,
    }
}
