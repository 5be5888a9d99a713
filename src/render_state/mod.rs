//! A render before denoising and tone mapping, which needs no scene any more. Checkpoints and parts are its files.

mod channels;
mod file;
mod merge;
mod metadata;

use std::collections::BTreeMap;
use std::time::Duration;

pub use file::Stored;
pub use merge::Merged;
pub use metadata::{Order, Purpose, RenderMetadata};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::film::{Film, Part};
use crate::pass::Pass;

/// What is traced for a film besides its light.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Pass(Pass),
    /// For the denoiser: the same property, of what is seen in mirrors and through glass.
    Guide(Pass),
}

/// For each layer, a value for each pixel of a film.
pub type Passes = BTreeMap<Layer, Vec<[f32; 4]>>;

pub struct RenderState {
    pub metadata: RenderMetadata,
    /// Found only when a file needs it.
    pub fingerprint: Option<Fingerprint>,
    pub film: Film,
    /// Empty until the film is finished.
    pub passes: Passes,
    /// In tracing the film, over all runs.
    pub spent: Duration,
}

/// Hashes of what decides a render's samples.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// The packed scene.
    pub scene: String,
    /// The code that samples it.
    pub kernel: String,
}

/// What two render states must share for their pixels to belong together.
#[derive(Clone, Copy)]
pub struct Identity<'a> {
    pub metadata: &'a RenderMetadata,
    pub fingerprint: Option<&'a Fingerprint>,
    pub part: Part,
}

impl RenderState {
    pub fn blank(metadata: RenderMetadata, part: Part) -> Result<Self> {
        metadata.check_memory(part)?;
        let mut film = Film::of_part(metadata.region, part);
        film.noise = metadata.noise;
        Ok(Self { metadata, fingerprint: None, film, passes: Passes::new(), spent: Duration::ZERO })
    }

    pub fn identity(&self) -> Identity<'_> {
        Identity { metadata: &self.metadata, fingerprint: self.fingerprint.as_ref(), part: self.film.part() }
    }
}

impl Identity<'_> {
    /// How it differs from `wanted`, in words that can follow a file's name.
    pub fn difference(self, wanted: Self, purpose: Purpose) -> Option<String> {
        let (Some(ours), Some(theirs)) = (self.fingerprint, wanted.fingerprint) else {
            return Some("does not say what it was rendered from".into());
        };
        let text = |key| [self, wanted].map(|it| it.metadata.text_of(key));
        let ([version, wanted_version], [name, wanted_name]) = (text("version"), text("scene"));
        if ours.kernel != theirs.kernel {
            return Some(format!("is from another build of gpurt ({version}), which samples differently"));
        }
        if ours.scene != theirs.scene && name != wanted_name {
            return Some(format!("is of another scene: {name}, not {wanted_name}"));
        }
        let others_count = self.part.count() != wanted.part.count();
        if others_count || purpose != Purpose::Merge && self.part != wanted.part {
            return Some(match purpose {
                Purpose::Merge => format!("is one of {} parts, not of {}", self.part.count(), wanted.part.count()),
                _ => format!("is part {}, not {}", self.part, wanted.part),
            });
        }
        self.metadata.difference(wanted.metadata, purpose).or_else(|| {
            (ours.scene != theirs.scene).then(|| match version == wanted_version {
                true => format!("is of another version of the scene {name}, or of a file that it uses"),
                false => format!("is of another version of the scene {name}, or gpurt {version} packed it differently"),
            })
        })
    }

    /// A short name that any difference changes.
    pub fn key(self) -> String {
        let all = serde_json::json!([self.metadata.text(), self.fingerprint, self.part.to_string()]);
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(all.to_string().as_bytes()))
    }
}
