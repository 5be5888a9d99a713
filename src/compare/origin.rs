//! What a file says about the render that made it.

use std::io::{self, Cursor};

use serde::{Deserialize, Serialize};

/// The name of the record: an EXR's attribute, or a PNG's text chunk.
pub(super) const RECORD: &str = "gpurt";

/// The keys of a file's record that decide its noise. Other files, and older ones, lack some or all.
#[derive(Debug, Default, Deserialize, Serialize)]
pub(super) struct Origin {
    pub version: Option<String>,
    /// The hash of the sampling code, since builds of one version may differ.
    pub kernel: Option<String>,
    pub seed: Option<u32>,
    pub samples: Option<u32>,
    /// The level at which its tiles stopped, with fewer samples.
    pub noise: Option<f32>,
    pub denoise: Option<bool>,
}

impl Origin {
    /// A record that cannot be read says nothing.
    pub fn parse(record: &[u8]) -> Self {
        serde_json::from_slice(record).unwrap_or_default()
    }

    /// Any other file says nothing.
    pub fn of_png(bytes: &[u8]) -> Self {
        let Ok(reader) = png::Decoder::new(Cursor::new(bytes)).read_info() else { return Self::default() };
        let record = reader.info().uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == RECORD);
        record.map(|chunk| Self::parse(chunk.text.as_bytes())).unwrap_or_default()
    }

    /// A still PNG, with this as its record.
    pub fn add_to_png(&self, png: &[u8]) -> io::Result<Vec<u8>> {
        let mut reader = png::Decoder::new(Cursor::new(png)).read_info()?;
        let (mut levels, mut bytes) = (vec![0; reader.output_buffer_size().unwrap_or_default()], Vec::new());
        reader.next_frame(&mut levels)?;
        let mut encoder = png::Encoder::with_info(&mut bytes, reader.info().clone())?;
        encoder.add_text_chunk(RECORD.into(), serde_json::to_string(self)?)?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&levels)?;
        writer.finish()?;
        Ok(bytes)
    }

    /// What is known to give it other noise, in words that can follow "the reference".
    pub fn difference(&self, other: &Self) -> Option<String> {
        fn differing<'a, T: PartialEq>(one: &'a Option<T>, other: &'a Option<T>) -> Option<(&'a T, &'a T)> {
            one.as_ref().zip(other.as_ref()).filter(|(one, other)| one != other)
        }
        let release = differing(&self.version, &other.version).or(differing(&self.kernel, &other.kernel));
        let points = [
            release.map(|_| "is from another release".into()),
            differing(&self.seed, &other.seed).map(|(own, other)| format!("has seed {own}, not {other}")),
            differing(&self.samples, &other.samples).map(|(own, other)| format!("has {own} samples, not {other}")),
            self.noise.filter(|_| self.noise != other.noise).map(|level| format!("stopped at a noise of {level}")),
            (self.denoise == Some(true) && other.denoise != Some(true)).then(|| "is denoised".into()),
        ];
        Some(Vec::from_iter(points.into_iter().flatten()).join(", and ")).filter(|words| !words.is_empty())
    }

    /// Whether every pixel may have just this many samples.
    pub fn may_have(&self, samples: u32) -> bool {
        self.noise.is_none() && self.samples.is_none_or(|own| own == samples)
    }

    /// The samples that every pixel is known to have.
    pub fn fewest_samples(&self) -> u32 {
        self.samples.filter(|_| self.noise.is_none()).unwrap_or(1)
    }
}
