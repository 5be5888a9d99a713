//! Two files against each other, at the precision of the poorer one, so that its own rounding is no difference.

use std::path::Path;

use super::contents::Animation;
use super::evidence::{only_in, other_frame_count};
use super::layer::Meaning;
use super::{Comparison, Contents, Evidence, Thresholds, Verdict};
use crate::image::{Format, Image, Look};
use crate::{Error, Result};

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
        to_poorer_format(images, formats, look)?;
        let mut found = Self::of_images(&images[0], &images[1], &Look::default(), limits);
        found.note_precision(same_bits);
        Ok(found)
    }

    /// Images that became equal only by losing precision are not identical.
    fn note_precision(&mut self, had_same_bits: bool) {
        if self.verdict == Verdict::Identical && !had_same_bits {
            self.verdict = Verdict::Equivalent;
            self.notes.push("the files are equal only at the precision of the poorer format".into());
        }
    }
}

impl Evidence {
    /// Judges all that two files hold. Their pictures are judged as by [`Comparison::of_files`].
    pub fn of_files(reference: Contents, candidate: Contents, look: &Look, limits: &Thresholds) -> Result<Self> {
        let mut mismatches = Vec::from_iter(other_frame_count([&reference, &candidate].map(Contents::frame_count)));
        let (meaning, formats) = (reference.picture.meaning, [reference.format, candidate.format]);
        let mut images = [reference.picture.image, candidate.picture.image];
        let same_bits = images[0] == images[1];
        to_poorer_format(&mut images, formats, look)?;
        let mut found = Self::of_layer(images, meaning, Look::default(), limits);
        found.comparison.note_precision(same_bits);

        let (mut unpaired, mut missing) = (candidate.passes, Vec::new());
        for old in reference.passes {
            let Some(new) = unpaired.iter().position(|new| new.name == old.name) else {
                missing.push(old.name);
                continue;
            };
            let images = [old.image, unpaired.remove(new).image];
            found.absorb(&old.name, Self::of_layer(images, old.meaning, Look::default(), limits));
        }
        let added = Vec::from_iter(unpaired.into_iter().map(|layer| layer.name));
        let unpaired = only_in("reference", &missing).into_iter().chain(only_in("candidate", &added));
        if formats == [Format::Exr; 2] {
            mismatches.extend(unpaired);
        } else {
            for layers in unpaired {
                found.comparison.verdict = found.comparison.verdict.max(Verdict::Equivalent);
                found.comparison.notes.push(format!("{layers}, which the other format cannot hold"));
            }
        }

        if let (Some(old), Some(new)) = (&reference.animation, &candidate.animation) {
            mismatches.extend(found.absorb_frames([old, new], [&reference.path, &candidate.path], limits)?);
        }
        if let Some(cause) = reference.origin.difference(&candidate.origin)
            && found.comparison.verdict == Verdict::Different
        {
            let advice = "to allow for other noise, compare the scene itself with it";
            found.comparison.notes.push(format!("the reference {cause}; {advice}"));
        }
        Ok(found.conclude(mismatches))
    }

    /// Returns the first difference in timing.
    fn absorb_frames(
        &mut self,
        both: [&Animation; 2],
        paths: [&Path; 2],
        limits: &Thresholds,
    ) -> Result<Option<String>> {
        let [old, new] = [0, 1].map(|side| {
            let in_file = move |cause| Error::reading(paths[side], cause);
            both[side].frames().map(|frames| frames.map(move |frame| frame.map_err(in_file))).map_err(in_file)
        });
        let mut timing = None;
        for (number, (old, new)) in (1..).zip(old?.zip(new?)) {
            let ((old, old_time), (new, new_time)) = (old?, new?);
            if old_time != new_time {
                timing.get_or_insert_with(|| format!("frame {number}: it lasts {new_time:.1?}, not {old_time:.1?}"));
            }
            if number > 1 || both.iter().any(|animation| !animation.starts_with_picture) {
                let found = Self::of_layer([old, new], Meaning::Color, Look::default(), limits);
                self.absorb(&format!("frame {number}"), found);
            }
        }
        Ok(timing)
    }
}

fn to_poorer_format(images: &mut [Image; 2], formats: [Format; 2], look: &Look) -> Result<()> {
    let [rich, poor] = if richness(formats[0]) > richness(formats[1]) { [0, 1] } else { [1, 0] };
    // A PNG loses only its alpha to a PPM, which may have 16 bits.
    let loses = formats[rich].holds_radiance() || !images[rich].is_opaque();
    if loses && richness(formats[rich]) > richness(formats[poor]) {
        let to_levels = formats[rich].holds_radiance() && !formats[poor].holds_radiance();
        // Another program's JPEG has other artefacts than ours.
        let format = if formats[poor] == Format::Jpeg { Format::Ppm } else { formats[poor] };
        images[rich] = as_stored(&images[rich], format, &if to_levels { *look } else { Look::default() })?;
    }
    Ok(())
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
