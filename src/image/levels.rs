//! PNG, JPEG, WebP, TGA, BMP, TIFF and GIF files, which the `image` crate decodes.

use std::io::{self, Cursor, ErrorKind};

use ::image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::malformed;
use crate::memory;

/// Decodes a picture by its contents, since exporters often get its name or media type wrong.
///
/// `admit` gets its width and height before memory is spent. Any other format is `Unsupported`, and is told `others`.
pub(crate) fn decode_levels<T>(
    bytes: &[u8],
    others: &str,
    admit: impl FnOnce(u32, u32) -> io::Result<T>,
) -> io::Result<(T, DynamicImage)> {
    use ImageFormat::{Bmp, Gif, Ico, Jpeg, Png, Tga, Tiff, WebP};
    let foreign = || {
        io::Error::new(
            ErrorKind::Unsupported,
            format!("this is not a {others}, PNG, JPEG, WebP, TGA, BMP, TIFF or GIF image"),
        )
    };
    let open = |format| ImageReader::with_format(Cursor::new(bytes), format).into_decoder();
    let decoder = match ::image::guess_format(bytes) {
        Ok(Jpeg) if !is_whole_jpeg(bytes) => return Err(malformed("the file is cut short")),
        Ok(format @ (Png | Jpeg | WebP | Bmp | Tiff | Gif)) => open(format).map_err(undecodable)?,
        // TGA has no signature, and may start as an icon does.
        Err(_) | Ok(Ico) => open(Tga).map_err(|_| foreign())?,
        Ok(_) => return Err(foreign()),
    };
    let (width, height) = decoder.dimensions();
    let admitted = admit(width, height)?;
    memory::check(decoder.total_bytes())?;
    Ok((admitted, DynamicImage::from_decoder(decoder).map_err(undecodable)?))
}

/// A rare variant of a format, such as a TIFF with a palette, is foreign and not damaged.
fn undecodable(error: ImageError) -> io::Error {
    match error {
        ImageError::Unsupported(variant) => io::Error::new(ErrorKind::Unsupported, variant.to_string()),
        damage => malformed(damage),
    }
}

/// Whether an end marker follows the first scan (ITU-T T.81, annex B). The decoder would fill in the rest with grey.
fn is_whole_jpeg(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    let mut rest = &bytes[2..];
    // The segments before it may hold a thumbnail, with an end marker of its own.
    while let [0xff, marker @ 0xc0..=0xfe, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    rest.windows(2).rev().any(|pair| pair == [0xff, 0xd9])
}
