//! All that an image file holds: its picture, the other layers of an EXR, and the frames of an animated PNG.

mod animation;
mod channels;

use std::io::Read;
use std::path::{Path, PathBuf};

pub(super) use animation::Animation;

use super::layer::Layer;
use super::origin::Origin;
use crate::image::{Format, Image};
use crate::{Error, Pass, Result, input, memory};

/// An image file's values, as they are stored.
#[derive(Debug)]
pub struct Contents {
    pub(super) path: PathBuf,
    pub(super) format: Format,
    /// What a viewer would show.
    pub(super) picture: Layer,
    pub(super) passes: Vec<Layer>,
    pub(super) animation: Option<Animation>,
    pub(super) origin: Origin,
}

impl Contents {
    /// Reads a file in one of the formats that [`Format::from_path`] names.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let read = input::open(path).and_then(|(mut file, length)| {
            memory::check(length)?;
            file.read_to_end(&mut bytes)
        });
        read.map_err(|cause| Error::reading(path, cause))?;
        Self::decode(path, &bytes)
    }

    /// As [`Contents::read`], for the bytes of a file that need not exist.
    pub fn decode(path: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        let path = path.as_ref();
        let format = Format::from_path(path)?;
        let malformed = |problem: String| Error::Malformed { path: path.into(), problem };
        let (mut passes, origin) = if channels::is_exr(bytes) {
            channels::read(bytes).map_err(|cause| Error::reading(path, cause))?
        } else {
            let image = Image::decode(bytes).map_err(|error| malformed(error.to_string()))?;
            (vec![Layer::color("", image)], Origin::of_png(bytes))
        };
        let picture = Layer::take_picture(&mut passes).ok_or_else(|| malformed("it has no channels".into()))?;
        Ok(Self { path: path.into(), format, picture, passes, animation: Animation::find(bytes), origin })
    }

    /// Those of its layers that gpurt can render.
    pub fn passes(&self) -> Vec<Pass> {
        self.passes.iter().filter_map(Layer::pass).collect()
    }

    /// The names of the layers that are neither its picture nor a pass.
    pub fn other_layers(&self) -> Vec<String> {
        self.passes.iter().filter(|layer| layer.pass().is_none()).map(|layer| layer.name.clone()).collect()
    }

    /// 1, unless it is an animation.
    pub fn frame_count(&self) -> u32 {
        self.animation.as_ref().map_or(1, Animation::frame_count)
    }
}
