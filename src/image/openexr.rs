//! OpenEXR files.

use std::io::{self, BufRead, Cursor, Seek};

use exr::prelude::{
    Compression, Encoding, ReadChannels, ReadLayers, SpecificChannels, Vec2, WritableImage, read as reading_options,
};

use super::{Image, malformed};

pub(super) fn write(bytes: &mut Vec<u8>, image: &Image) -> exr::error::UnitResult {
    let size = (image.width as usize, image.height as usize);
    let pixel = |Vec2(x, y): Vec2<usize>| image.pixel(x as u32, y as u32);
    // Lines in order, so that equal images give equal files. ZIP is many times slower, and gains little on noisy floats.
    let encoding = Encoding { compression: Compression::RLE, ..Encoding::UNCOMPRESSED };
    if image.is_opaque() {
        let channels = SpecificChannels::rgb(|at| {
            let [red, green, blue, _] = pixel(at);
            (red, green, blue)
        });
        exr::image::Image::from_encoded_channels(size, encoding, channels).write().to_buffered(Cursor::new(bytes))
    } else {
        let channels = SpecificChannels::rgba(|at| <(f32, f32, f32, f32)>::from(pixel(at)));
        exr::image::Image::from_encoded_channels(size, encoding, channels).write().to_buffered(Cursor::new(bytes))
    }
}

/// The largest level of the first layer that has R, G and B.
pub(super) fn read(file: impl BufRead + Seek) -> io::Result<Image> {
    let store = |image: &mut io::Result<Image>, Vec2(x, y): Vec2<usize>, pixel: (f32, f32, f32, f32)| {
        if let Ok(image) = image {
            image.pixels[y * image.width as usize + x] = pixel.into();
        }
    };
    let layer = reading_options()
        .no_deep_data()
        .largest_resolution_level()
        .rgba_channels(|Vec2(width, height), _| Image::blank(width, height), store)
        .first_valid_layer();
    layer.all_attributes().from_buffered(file).map_err(malformed)?.layer_data.channel_data.pixels
}
