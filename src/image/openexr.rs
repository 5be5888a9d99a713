//! OpenEXR files.

use std::io::{self, BufRead, Cursor, Seek};

use exr::prelude::{
    AnyChannel, AnyChannels, AttributeValue, Compression, Encoding, FlatSamples, IntegerBounds, ReadChannels,
    ReadLayers, Text, Vec2, WritableImage, read as reading_options,
};
use rayon::prelude::*;

use super::{Image, malformed};

/// What an EXR holds besides the image.
#[derive(Default)]
pub(crate) struct Extras<'a> {
    pub layers: Vec<Layer<'a>>,
    /// The value of the attribute `gpurt`. It is one attribute since `exr` would write several in a random order.
    pub record: Option<String>,
}

/// The first channels of an image, by their full names.
#[derive(Clone, Copy)]
pub(crate) struct Layer<'a> {
    pub channels: &'a [&'a str],
    pub image: &'a Image,
}

/// Writes one part, with layers as dotted channel names: the form that most programs read.
pub(super) fn write(bytes: &mut Vec<u8>, image: &Image, extras: &Extras) -> exr::error::UnitResult {
    let color = Layer { channels: if image.is_opaque() { &["R", "G", "B"] } else { &["R", "G", "B", "A"] }, image };
    let channels = extras.layers.iter().chain([&color]).flat_map(|layer| {
        layer.channels.iter().enumerate().map(|(index, &name)| {
            let values = layer.image.pixels.par_iter().with_min_len(1 << 16).map(|pixel| pixel[index]);
            AnyChannel::new(name, FlatSamples::F32(values.collect()))
        })
    });
    // Lines in order, so that equal images give equal files. ZIP is many times slower, and gains little on noisy floats.
    let encoding = Encoding { compression: Compression::RLE, ..Encoding::UNCOMPRESSED };
    let size = (image.width as usize, image.height as usize);
    let mut file = exr::image::Image::from_encoded_channels(size, encoding, AnyChannels::sort(channels.collect()));
    if let Some(record) = &extras.record {
        let value = AttributeValue::Text(Text::from_slice_unchecked(record.as_bytes()));
        file.layer_data.attributes.other.insert("gpurt".into(), value);
    }
    file.write().to_buffered(Cursor::new(bytes))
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
    let file = layer.all_attributes().from_buffered(file).map_err(malformed)?;
    framed(
        file.layer_data.channel_data.pixels?,
        file.layer_data.attributes.layer_position,
        file.attributes.display_window,
    )
}

/// The image is the display window. A compositor stores less than that where it crops, and more for overscan.
fn framed(stored: Image, corner: Vec2<i32>, display: IntegerBounds) -> io::Result<Image> {
    if display == IntegerBounds::new(corner, (stored.width as usize, stored.height as usize)) {
        return Ok(stored);
    }
    let mut image = Image::blank(display.size.0, display.size.1)?;
    let place = |index: usize, from: i32, to: i32, length: u32| {
        usize::try_from(index as i64 + i64::from(from) - i64::from(to)).ok().filter(|&place| place < length as usize)
    };
    for (y, row) in stored.pixels.chunks(stored.width as usize).enumerate() {
        let Some(y) = place(y, corner.1, display.position.1, image.height) else { continue };
        for (x, &pixel) in row.iter().enumerate() {
            if let Some(x) = place(x, corner.0, display.position.0, image.width) {
                image.pixels[y * image.width as usize + x] = pixel;
            }
        }
    }
    Ok(image)
}
