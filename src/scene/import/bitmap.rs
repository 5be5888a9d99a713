//! Decodes the pictures that textures show.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::files;
use super::limits::{self, MAX_TEXELS, MAX_TEXTURE_SIDE};
use crate::image::{Image, Look, decode_levels, malformed};
use crate::scene::Bitmap;
use crate::{Error, Result, memory};

/// Makes the bitmaps of one model or scene file, and holds them to the limits. A tiny file can decode to a gigabyte.
#[derive(Default)]
pub(crate) struct Bitmaps {
    texels: AtomicUsize,
}

impl Bitmaps {
    /// Reads a PNG, JPEG, WebP, TGA, BMP, TIFF, GIF, PPM or PGM file.
    pub fn load(&self, path: &Path) -> Result<Bitmap> {
        self.decode(&files::read(path)?).map_err(|cause| Error::reading(path, cause))
    }

    pub fn decode(&self, bytes: &[u8]) -> io::Result<Bitmap> {
        if !matches!(bytes, [b'P', b'2' | b'3' | b'5' | b'6', ..]) {
            return Ok(decode_levels(bytes, "PPM", |width, height| self.admit(width, height))?.1.into_rgba8());
        }
        let image = Image::decode(bytes).map_err(malformed)?;
        self.admit(image.width, image.height)?;
        let levels = image.rgba8(&Look::default());
        Ok(Bitmap::from_fn(image.width, image.height, |x, y| levels[(y * image.width + x) as usize].into()))
    }

    /// Counts a bitmap that is about to be made.
    pub fn admit(&self, width: u32, height: u32) -> io::Result<()> {
        if width.max(height) > MAX_TEXTURE_SIDE || width.min(height) == 0 {
            let problem = format!("a texture is {width}x{height}, and each side must be from 1 to {MAX_TEXTURE_SIDE}");
            return Err(malformed(problem));
        }
        let texels = width as usize * height as usize;
        let total = self.texels.fetch_add(texels, Relaxed) + texels;
        limits::check(total, MAX_TEXELS, "texels in all textures").map_err(malformed)?;
        // Packing copies them all, while the scene still holds them.
        memory::check(4 * (total + texels) as u64)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use ::image::ImageFormat;

    use super::*;

    #[test]
    fn lossless_formats_decode_to_the_same_texels() {
        let decode = |bytes: &[u8]| Bitmaps::default().decode(bytes).unwrap();
        let bitmap = Bitmap::from_fn(3, 2, |x, y| [x as u8 * 100, y as u8 * 200, 7, 128].into());
        for format in [ImageFormat::Png, ImageFormat::WebP, ImageFormat::Tga, ImageFormat::Bmp, ImageFormat::Tiff] {
            let mut file = Cursor::new(Vec::new());
            bitmap.write_to(&mut file, format).unwrap();
            assert_eq!(decode(file.get_ref()), bitmap, "{format:?}");
        }
        // One pixel, in the first of two colours.
        let gif = b"GIF89a\x01\0\x01\0\x80\0\0\x01\x02\x03\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02\x44\x01\0;";
        assert_eq!(*decode(gif), [1, 2, 3, 255]);
        assert_eq!(*decode(b"P3 1 2 255 1 2 3 100 200 254"), [1, 2, 3, 255, 100, 200, 254, 255]);
    }

    #[test]
    fn textures_count_together() {
        let bitmaps = Bitmaps { texels: MAX_TEXELS.into() };
        assert!(bitmaps.decode(b"P2 1 1 1 1").unwrap_err().to_string().contains("texels in all textures"));
    }
}
