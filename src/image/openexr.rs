//! OpenEXR files.

use std::io::{self, BufRead, Cursor, Seek};

use exr::meta::MetaData;
use exr::meta::attribute::EnvironmentMap;
use exr::prelude::{
    AnyChannel, AnyChannels, AttributeValue, Compression, Encoding, FlatSamples, IntegerBounds, ReadChannels,
    ReadLayers, ReadSpecificChannel, Text, Vec2, WritableImage, read as reading_options,
};
use glam::{DVec2, Vec3};
use rayon::prelude::*;

use super::channels::{self, Kind, Picture};
use super::primaries::{self, Chromaticities};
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

/// The largest level of the picture that [`channels::choose`] finds.
pub(super) fn read(mut file: impl BufRead + Seek) -> io::Result<Image> {
    let Picture { kind, channels } = find_picture(&mut file)?;
    let [first, second, third, alpha] = channels.map(|name| Text::from_slice_unchecked(&name));
    let store = |image: &mut io::Result<Image>, Vec2(x, y): Vec2<usize>, pixel: (f32, f32, f32, f32)| {
        if let Ok(image) = image {
            image.pixels[y * image.width as usize + x] = pixel.into();
        }
    };
    let channels = reading_options().no_deep_data().largest_resolution_level().specific_channels();
    let channels = channels.required(first).optional(second, 0.0).optional(third, 0.0).optional(alpha, 1.0);
    let layer =
        channels.collect_pixels(|Vec2(width, height), _| Image::blank(width, height), store).first_valid_layer();
    let file = layer.all_attributes().from_buffered(file).map_err(malformed)?;

    let mut image = file.layer_data.channel_data.pixels?;
    let chromaticities = file.attributes.chromaticities.map_or(primaries::REC_709, |given| {
        [given.red, given.green, given.blue, given.white].map(|Vec2(x, y)| DVec2::new(x.into(), y.into()))
    });
    if kind == Kind::LuminanceChroma {
        restore_rgb(&mut image, chromaticities);
    }
    primaries::convert(&mut image, chromaticities);
    framed(image, file.layer_data.attributes.layer_position, file.attributes.display_window)
}

/// Reads the headers, and goes back to where they start.
fn find_picture(file: &mut (impl BufRead + Seek)) -> io::Result<Picture> {
    let start = file.stream_position()?;
    let parts = MetaData::read_from_buffered(&mut *file, false).map_err(malformed)?.headers;
    file.seek(io::SeekFrom::Start(start))?;
    let all = parts.iter().flat_map(|part| &part.channels.list);
    if all.clone().any(|channel| channel.sampling != Vec2(1, 1)) {
        return Err(malformed("its chroma is subsampled, which is not supported; save it as RGB"));
    }
    channels::choose(&parts).ok_or_else(|| {
        let names = Vec::from_iter(all.take(12).map(|channel| channel.name.to_string()));
        malformed(format!("no layer has the channels R, G and B, or Y; it has {names:?}"))
    })
}

/// From luminance and chroma ("Technical Introduction to OpenEXR", Luminance/Chroma Images).
fn restore_rgb(image: &mut Image, chromaticities: Chromaticities) {
    let to_xyz = primaries::to_xyz(chromaticities).or(primaries::to_xyz(primaries::REC_709));
    let weights = to_xyz.unwrap_or_default().row(1).as_vec3();
    image.pixels.par_iter_mut().for_each(|pixel| {
        let [luminance, red, blue, _] = *pixel;
        let green = -(red * weights.x + blue * weights.z) / weights.y;
        (luminance * (1.0 + Vec3::new(red, green, blue))).write_to_slice(pixel);
    });
}

/// Whether this is an EXR whose header calls it a cube map.
pub(super) fn is_cube_map(file: impl BufRead) -> bool {
    let parts = MetaData::read_from_buffered(file, false).map(|file| file.headers).unwrap_or_default();
    parts.iter().any(|part| part.own_attributes.environment_map == Some(EnvironmentMap::Cube))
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
