//! PPM, PGM and PFM files, as Netpbm's manual pages ppm(5), pgm(5) and pfm(5) define them.
//!
//! The `image` crate has no PFM, and refuses the comments that people put among the samples of a text file.

use std::io::{self, Read, Write};
use std::num::NonZeroU16;
use std::str::FromStr;

use super::read::linear_values;
use super::{Image, malformed};

pub(super) fn write_binary(bytes: &mut Vec<u8>, width: u32, height: u32, levels: &[[u8; 3]]) -> io::Result<()> {
    write!(bytes, "P6\n{width} {height}\n255\n")?;
    bytes.write_all(levels.as_flattened())
}

/// One pixel to a line.
pub(super) fn write_plain(bytes: &mut Vec<u8>, width: u32, height: u32, levels: &[[u8; 3]]) -> io::Result<()> {
    write!(bytes, "P3\n{width} {height}\n255\n")?;
    levels.iter().try_for_each(|[red, green, blue]| writeln!(bytes, "{red} {green} {blue}"))
}

/// Little-endian, which the negative scale says, and bottom row first.
pub(super) fn write_floats(bytes: &mut Vec<u8>, image: &Image) -> io::Result<()> {
    write!(bytes, "PF\n{} {}\n-1.0\n", image.width, image.height)?;
    bytes.reserve(image.pixels.len() * size_of::<[f32; 3]>());
    for &[red, green, blue, _] in image.pixels.rchunks(image.width as usize).flatten() {
        bytes.extend_from_slice([red, green, blue].map(f32::to_le_bytes).as_flattened());
    }
    Ok(())
}

/// The first image of a file that starts with P2, P3, P5, P6, Pf or PF.
pub(super) fn read(mut file: impl Read) -> io::Result<Image> {
    let mut magic = [0; 2];
    file.read_exact(&mut magic)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let mut text = Text { bytes: &bytes, at: 0 };
    let (width, height): (usize, usize) = (text.number("the width")?, text.number("the height")?);
    if width.saturating_mul(height) > bytes.len() {
        return Err(malformed(format!(
            "its header claims {width}x{height} pixels, more than it holds; is it cut short?"
        )));
    }
    let mut image = Image::blank(width, height)?;
    let channels = if matches!(magic[1], b'2' | b'5' | b'f') { 1 } else { 3 };
    let samples = channels * image.pixels.len();

    if matches!(magic[1], b'F' | b'f') {
        let scale: f32 = text.number("the scale")?;
        let value = if scale < 0.0 { f32::from_le_bytes } else { f32::from_be_bytes };
        let raster = text.raster::<4>(samples)?;
        let bottom_first = image.pixels.rchunks_mut(image.width as usize).flatten();
        fill(bottom_first, channels, |index| Ok(value(raster[index])))?;
        return Ok(image);
    }

    let white = text.number::<NonZeroU16>("the largest level, from 1 to 65535")?.get();
    let values = linear_values(white);
    let value = |level: u16| {
        let too_large = || malformed(format!("it has a level of {level}, but says that the largest is {white}"));
        values.get(usize::from(level)).copied().ok_or_else(too_large)
    };
    let pixels = image.pixels.iter_mut();
    if matches!(magic[1], b'2' | b'3') {
        fill(pixels, channels, |_| value(text.number("a level")?))?;
    } else if white < 256 {
        let raster = text.raster::<1>(samples)?;
        fill(pixels, channels, |index| value(raster[index][0].into()))?;
    } else {
        let raster = text.raster::<2>(samples)?;
        fill(pixels, channels, |index| value(u16::from_be_bytes(raster[index])))?;
    }
    Ok(image)
}

/// Asks for each sample in order, by its index. One channel is grey.
fn fill<'a>(
    pixels: impl Iterator<Item = &'a mut [f32; 4]>,
    channels: usize,
    mut sample: impl FnMut(usize) -> io::Result<f32>,
) -> io::Result<()> {
    for (index, pixel) in pixels.enumerate() {
        let first = sample(channels * index)?;
        *pixel = match channels {
            1 => [first, first, first, 1.0],
            _ => [first, sample(3 * index + 1)?, sample(3 * index + 2)?, 1.0],
        };
    }
    Ok(())
}

/// Numbers among white space and comments.
struct Text<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Text<'a> {
    fn number<T: FromStr>(&mut self, what: &str) -> io::Result<T> {
        let is_space = |byte: u8| byte.is_ascii_whitespace() || byte == b'\x0b';
        while !self.take_while(is_space).is_empty() || self.skip_comment() {}
        let word = self.take_while(|byte| !is_space(byte) && byte != b'#');
        str::from_utf8(word).ok().and_then(|word| word.parse().ok()).ok_or_else(|| {
            let line = self.bytes[..self.at].split(|&byte| byte == b'\n').count();
            malformed(match word.len() {
                0 => format!("line {line}: expected {what}, but the file ends"),
                length => format!("line {line}: expected {what}, found `{}`", word[..length.min(20)].escape_ascii()),
            })
        })
    }

    /// The binary samples of `N` bytes that follow the header.
    fn raster<const N: usize>(&mut self, samples: usize) -> io::Result<&'a [[u8; N]]> {
        self.skip_comment();
        // One byte ends the header. CRLF counts as one only where the file's length leaves no doubt.
        let raster = match &self.bytes[self.at..] {
            [b'\r', b'\n', raster @ ..] if raster.len() == N * samples => raster,
            rest => rest.get(1..).unwrap_or_default(),
        };
        raster.as_chunks().0.get(..samples).ok_or_else(|| {
            malformed(format!("the file is cut short: it has {} of {} bytes of pixels", raster.len(), N * samples))
        })
    }

    fn skip_comment(&mut self) -> bool {
        self.bytes.get(self.at) == Some(&b'#') && !self.take_while(|byte| byte != b'\n' && byte != b'\r').is_empty()
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.bytes[self.at..];
        let length = rest.iter().take_while(|&&byte| wanted(byte)).count();
        self.at += length;
        &rest[..length]
    }
}
