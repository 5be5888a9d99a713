//! From a file's bytes to an image.

use std::io::{self, BufRead, BufReader, Cursor, Seek};
use std::path::Path;

use ::image::codecs::hdr::{HdrDecoder, HdrMetadata};
use ::image::{ColorType, ImageDecoder};
use glam::{DVec2, Vec3};
use rayon::prelude::*;

use super::primaries::{self, Chromaticities};
use super::{Image, decode_levels, malformed, netpbm, openexr, srgb_to_linear};
use crate::{Error, Result, input};

impl Image {
    /// Reads a PPM, PGM, PFM, PNG, JPEG, WebP, TGA, BMP, TIFF, GIF, EXR or HDR file, whatever its name.
    ///
    /// Integer samples are taken as sRGB. An EXR's or HDR's own primaries are converted to those of Rec. 709.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        open(path).and_then(decode).map_err(|cause| Error::reading(path, cause))
    }

    /// As [`Image::read`], from memory.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        decode(Cursor::new(bytes)).map_err(|cause| Error::Invalid(format!("cannot decode the image: {cause}")))
    }
}

pub(super) fn open(path: &Path) -> io::Result<impl BufRead + Seek> {
    Ok(BufReader::new(input::open(path)?.0))
}

pub(super) fn decode(mut file: impl BufRead + Seek) -> io::Result<Image> {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    if file.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
        file.consume(BYTE_ORDER_MARK.len());
    }
    match file.fill_buf()? {
        [] => Err(malformed("the file is empty")),
        [b'P', b'2' | b'3' | b'5' | b'6' | b'F' | b'f', ..] => netpbm::read(file),
        [0x76, 0x2f, 0x31, 0x01, ..] => openexr::read(file),
        [b'#', b'?', ..] => read_radiance(file),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            Err(malformed("the file is UTF-16 text, as PowerShell's `>` writes it; save it as ASCII"))
        }
        _ => read_levels(file),
    }
}

fn read_radiance(file: impl BufRead) -> io::Result<Image> {
    // The strict decoder refuses the common signature `#?RGBE`.
    let decoder = HdrDecoder::new_nonstrict(file).map_err(malformed)?;
    let (width, height) = decoder.dimensions();
    let mut image = Image::blank(width as usize, height as usize)?;

    // The header says what the stored values were multiplied by (Ward, "Radiance File Formats").
    let header = decoder.metadata();
    let gain = header.exposure.unwrap_or(1.0) * header.color_correction.map_or(Vec3::ONE, Vec3::from);
    let gain = gain.map(|gain| if gain.is_normal() && gain > 0.0 { gain } else { 1.0 });

    // A 16k sky takes 2 GiB, so its triples are spread out in place, from the end.
    let count = image.pixels.len();
    let values = image.pixels.as_flattened_mut();
    decoder.read_image(bytemuck::cast_slice_mut(&mut values[..3 * count])).map_err(malformed)?;
    for index in (0..count).rev() {
        (Vec3::from_slice(&values[3 * index..]) / gain).extend(1.0).write_to_slice(&mut values[4 * index..]);
    }
    primaries::convert(&mut image, radiance_primaries(&header).unwrap_or(primaries::REC_709));
    Ok(image)
}

fn radiance_primaries(header: &HdrMetadata) -> Option<Chromaticities> {
    let (_, text) = header.custom_attributes.iter().rfind(|(key, _)| key == "PRIMARIES")?;
    let numbers: Vec<f64> = text.split_whitespace().map_while(|word| word.parse().ok()).collect();
    Vec::from_iter(numbers.chunks_exact(2).map(DVec2::from_slice)).try_into().ok()
}

fn read_levels(mut file: impl BufRead) -> io::Result<Image> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let blank = |width, height| Image::blank(width as usize, height as usize);
    let (mut image, levels) = decode_levels(&bytes, "PPM, PFM, EXR, HDR", blank)?;
    if matches!(levels.color(), ColorType::Rgb32F | ColorType::Rgba32F) {
        // A TIFF of floats holds radiance.
        image.pixels.as_flattened_mut().copy_from_slice(&levels.into_rgba32f());
        return Ok(image);
    }
    let levels = levels.into_rgba16();
    let linear = linear_values(u16::MAX);
    image.pixels.par_iter_mut().zip(levels.as_chunks().0).for_each(|(pixel, &[red, green, blue, alpha])| {
        let alpha = f32::from(alpha) / f32::from(u16::MAX);
        let [red, green, blue] = [red, green, blue].map(|level| linear[usize::from(level)] * alpha);
        *pixel = [red, green, blue, alpha];
    });
    Ok(image)
}

/// The linear value of each sRGB level from 0 to `white`.
pub(super) fn linear_values(white: u16) -> Vec<f32> {
    (0..=white).map(|level| srgb_to_linear(f32::from(level) / f32::from(white))).collect()
}
