//! A finished image with its passes, and the files that hold them.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::Result;
use crate::file::Draft;
use crate::image::{Extras, Format, Image, Layer, Look};
use crate::pass::Pass;

/// What [`crate::Renderer::develop`] makes of a film.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The radiance.
    pub image: Image,
    /// Each has the size of the image.
    pub passes: BTreeMap<Pass, Image>,
    /// The settings that made it. An EXR keeps them as a JSON object, in the attribute `gpurt`.
    pub record: BTreeMap<String, Value>,
}

impl Frame {
    /// The bytes of the image's file. An EXR also holds the record, and the passes as layers.
    pub fn encode(&self, format: Format, look: &Look) -> Result<Vec<u8>> {
        let layers = self.passes.iter().map(|(pass, image)| Layer { channels: pass.channels(), image }).collect();
        self.image.encode_with(format, look, &Extras { layers, record: Some(json!(self.record).to_string()) })
    }

    /// Writes the image, and a file for each pass that is not a layer of it. No old file is replaced until all the
    /// new ones are on disk.
    ///
    /// A PFM holds a pass's values. The other formats cannot, and get its [`Pass::picture`].
    pub fn write(&self, path: &Path, format: Format, look: &Look) -> Result<()> {
        let draft = |path: &Path, bytes: Vec<u8>| Draft::new(path, |file| file.write_all(&bytes));
        let mut drafts = Vec::new();
        for (&pass, values) in &self.passes {
            let Some(path) = Self::path_of_pass(path, format, pass) else { continue };
            let bytes = if format == Format::Pfm {
                values.encode(format, &Look::default())
            } else {
                let (picture, look) = pass.picture(values);
                picture.encode(format, &look)
            };
            drafts.push(draft(&path, bytes?)?);
        }
        drafts.push(draft(path, self.encode(format, look)?)?);
        drafts.into_iter().try_for_each(Draft::publish)
    }

    /// Where [`Frame::write`] puts a pass, such as `room.depth.png` for `room.png`. `None` if it is a layer.
    pub fn path_of_pass(path: &Path, format: Format, pass: Pass) -> Option<PathBuf> {
        let extension = path.extension().unwrap_or_default();
        (format != Format::Exr).then(|| path.with_extension(pass.name()).with_added_extension(extension))
    }
}
