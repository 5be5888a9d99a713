//! The frames of an animated PNG. They are decoded one at a time, since together they may not fit in memory.

use std::io::{self, Cursor};
use std::time::Duration;

use ::image::AnimationDecoder;
use ::image::codecs::png::PngDecoder;
use glam::Vec3;

use crate::compare::scale::linear_levels;
use crate::image::{Image, malformed};

#[derive(Debug)]
pub struct Animation {
    bytes: Vec<u8>,
    frame_count: u32,
    /// Whether the still picture is also the first frame.
    pub starts_with_picture: bool,
}

impl Animation {
    /// `None` for any file but an animated PNG.
    pub fn find(bytes: &[u8]) -> Option<Self> {
        let reader = png::Decoder::new(Cursor::new(bytes)).read_info().ok()?;
        let (frame_count, first) = (reader.info().animation_control?.num_frames, reader.info().frame_control);
        Some(Self { bytes: bytes.to_vec(), frame_count, starts_with_picture: first.is_some() })
    }

    pub fn frame_count(&self) -> u32 {
        self.frame_count
    }

    /// Each frame as it is shown, over those before it, and how long it stays.
    pub fn frames(&self) -> io::Result<impl Iterator<Item = io::Result<(Image, Duration)>>> {
        let decoder = PngDecoder::new(Cursor::new(&self.bytes)).and_then(PngDecoder::apng).map_err(malformed)?;
        let linear = linear_levels();
        Ok(decoder.into_frames().map(move |frame| {
            let frame = frame.map_err(malformed)?;
            let mut image = Image::blank(frame.buffer().width() as usize, frame.buffer().height() as usize)?;
            for (pixel, levels) in image.pixels.iter_mut().zip(frame.buffer().pixels()) {
                let color = Vec3::from([0, 1, 2].map(|lane| linear[usize::from(levels[lane])]));
                *pixel = (color.extend(1.0) * (f32::from(levels[3]) / 255.0)).to_array();
            }
            Ok((image, frame.delay().into()))
        }))
    }
}
