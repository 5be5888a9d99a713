//! Decodes the pictures that textures show.

use std::io::Cursor;
use std::path::Path;

use ::image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};

use super::files;
use super::limits::MAX_TEXTURE_SIDE;
use crate::scene::Bitmap;
use crate::{Error, Result};

/// Reads a PNG, JPEG, WebP, TGA or PNM file.
pub(crate) fn load(path: &Path) -> Result<Bitmap> {
    decode(&files::read(path)?).map_err(|problem| Error::Malformed { path: path.to_owned(), problem })
}

/// Decodes a picture by its contents, since exporters often get its name or media type wrong.
pub(crate) fn decode(bytes: &[u8]) -> Result<Bitmap, String> {
    let known = ::image::guess_format(bytes).ok();
    // TGA alone has no signature.
    let mut reader = ImageReader::with_format(Cursor::new(bytes), known.unwrap_or(ImageFormat::Tga));
    reader.limits(Limits::default());
    let explain = |error: ::image::ImageError| match known {
        Some(_) => error.to_string(),
        None => "not a PNG, JPEG, WebP, TGA or PNM picture".to_owned(),
    };
    let mut decoder = reader.into_decoder().map_err(explain)?;
    let (width, height) = decoder.dimensions();
    if width.max(height) > MAX_TEXTURE_SIDE || width.min(height) == 0 {
        return Err(format!("a texture is {width}x{height}, and each side must be from 1 to {MAX_TEXTURE_SIDE}"));
    }
    decoder.set_limits(Limits::no_limits()).map_err(explain)?;
    Ok(DynamicImage::from_decoder(decoder).map_err(explain)?.into_rgba8())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lossless_formats_decode_to_the_same_texels() {
        let bitmap = Bitmap::from_fn(3, 2, |x, y| [x as u8 * 100, y as u8 * 200, 7, 128].into());
        for format in [ImageFormat::Png, ImageFormat::WebP, ImageFormat::Tga] {
            let mut file = Cursor::new(Vec::new());
            bitmap.write_to(&mut file, format).unwrap();
            assert_eq!(decode(file.get_ref()).unwrap(), bitmap, "{format:?}");
        }
    }

    #[test]
    fn a_huge_header_is_refused() {
        assert!(decode(b"P6 60000 60000 255 ").unwrap_err().contains("60000x60000"));
    }
}
