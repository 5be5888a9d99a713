//! What a file says about the render that made it.

use serde::Deserialize;

/// The keys of an EXR's record that decide its noise. Other files, and older ones, lack some or all.
#[derive(Debug, Default, Deserialize)]
pub(super) struct Origin {
    pub version: Option<String>,
    /// The hash of the sampling code, since builds of one version may differ.
    pub kernel: Option<String>,
    pub seed: Option<u32>,
    pub samples: Option<u32>,
    /// The level at which its tiles stopped, with fewer samples.
    pub noise: Option<f32>,
}

impl Origin {
    /// A record that cannot be read says nothing.
    pub fn parse(record: &[u8]) -> Self {
        serde_json::from_slice(record).unwrap_or_default()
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
        ];
        Some(Vec::from_iter(points.into_iter().flatten()).join(", and ")).filter(|words| !words.is_empty())
    }

    /// The samples that every pixel is known to have.
    pub fn fewest_samples(&self) -> u32 {
        self.samples.filter(|_| self.noise.is_none()).unwrap_or(1)
    }
}
