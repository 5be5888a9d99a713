//! A render state as an OpenEXR file, which docs/jobs.md describes. Both ways go a line at a time, in no more memory.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use exr::block::reader::Reader;
use exr::block::writer::ChunksWriter;
use exr::block::{BlockIndex, UncompressedBlock};
use exr::meta::BlockDescription;
use exr::meta::attribute::{AttributeValue, ChannelDescription, LineOrder, SampleType, Text};
use exr::meta::header::Header;
use exr::prelude::{Compression, Vec2};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::channels::Channel;
use super::{Fingerprint, Identity, Layer, RenderMetadata, RenderState};
use crate::file::{self, Draft};
use crate::film::Part;
use crate::pass::Pass;
use crate::scene::Settings;
use crate::{Error, Result};

const FORMAT: i32 = 2;
const FORMAT_ATTRIBUTE: &str = "gpurtFormat";
const METADATA_ATTRIBUTE: &str = "gpurt";
const STATE_ATTRIBUTE: &str = "gpurtState";
const CHECKSUM_ATTRIBUTE: &str = "gpurtChecksum";

#[derive(Serialize, Deserialize)]
struct Progress {
    part: String,
    /// A part, and not a checkpoint.
    finished: bool,
    fingerprint: Option<Fingerprint>,
    milliseconds: u64,
    rays: u64,
}

/// How a render state's pixels lie in a file.
struct Layout {
    channels: Vec<(String, Channel)>,
    /// The film's pixels in each line. Zeros fill the rest of it.
    lines: Vec<Range<usize>>,
    width: usize,
}

impl Layout {
    fn new(metadata: &RenderMetadata, part: Part, finished: bool, format: i32) -> Self {
        let (mut lines, mut end) = (Vec::new(), 0);
        for width in metadata.region.bands(part).flat_map(|band| std::iter::repeat_n(band.width, band.rows)) {
            lines.push(end..end + width);
            end += width;
        }
        let width = lines.iter().map(Range::len).fold(1, usize::max);
        let layers = match (finished, format) {
            (false, _) => Vec::new(),
            (true, 1) => Vec::from_iter((&metadata.passes | &Pass::GUIDES.into()).into_iter().map(Layer::Pass)),
            (true, _) => metadata.layers(true),
        };
        Self { channels: Channel::list(metadata, &layers), lines, width }
    }

    /// Noisy floats hardly shrink, and without compression a file's length bounds the memory that it takes.
    fn header(&self) -> Header {
        let channels = self.channels.iter().map(|(name, channel)| {
            ChannelDescription::named(name.as_str(), if channel.is_float() { SampleType::F32 } else { SampleType::U32 })
        });
        let mut header = Header::new("main".into(), (self.width, self.lines.len()), channels.collect());
        header.own_attributes.layer_name = None;
        header.with_encoding(Compression::Uncompressed, BlockDescription::ScanLines, LineOrder::Increasing)
    }

    fn line(&self, state: &RenderState, y: usize) -> Vec<u8> {
        let (mut words, pixels) = (vec![0; self.channels.len() * self.width], &self.lines[y]);
        for ((_, channel), words) in self.channels.iter().zip(words.chunks_mut(self.width)) {
            channel.get(state, pixels.start, &mut words[..pixels.len()]);
        }
        bytemuck::cast_slice(&words).to_vec()
    }

    fn set_line(&self, state: &mut RenderState, y: usize, bytes: &[u8]) {
        let (words, pixels): (Vec<u32>, _) = (bytemuck::pod_collect_to_vec(bytes), &self.lines[y]);
        for ((_, channel), words) in self.channels.iter().zip(words.chunks_exact(self.width)) {
            channel.set(state, pixels.start, &words[..pixels.len()]);
        }
    }
}

/// Covers both texts, and then each line.
struct Checksum(Xxh3Default);

impl Checksum {
    fn new(metadata: &str, progress: &str) -> Self {
        let mut hash = Xxh3Default::new();
        [metadata, progress].iter().for_each(|text| hash.update(text.as_bytes()));
        Self(hash)
    }

    fn text(&self) -> String {
        format!("{:016x}", self.0.digest())
    }
}

impl RenderState {
    /// Writes it whole or not at all: as a part if it is `finished`, and else as a checkpoint, without passes.
    pub fn write(&self, path: &Path, finished: bool) -> Result<()> {
        let (part, milliseconds) = (self.film.part(), self.spent.as_millis() as u64);
        let (fingerprint, rays) = (self.fingerprint.clone(), self.film.rays);
        let progress =
            serde_json::json!(Progress { part: part.to_string(), finished, fingerprint, milliseconds, rays });
        let (layout, progress) = (Layout::new(&self.metadata, part, finished, FORMAT), progress.to_string());
        let mut checksum = Checksum::new(self.metadata.text(), &progress);
        (0..layout.lines.len()).for_each(|y| checksum.0.update(&layout.line(self, y)));

        let mut header = layout.header();
        let text = |text: &str| AttributeValue::Text(Text::from_slice_unchecked(text.as_bytes()));
        header.own_attributes.other.extend([
            (FORMAT_ATTRIBUTE.into(), AttributeValue::I32(FORMAT)),
            (METADATA_ATTRIBUTE.into(), text(self.metadata.text())),
            (STATE_ATTRIBUTE.into(), text(&progress)),
            (CHECKSUM_ATTRIBUTE.into(), text(&checksum.text())),
        ]);
        let fill = |file: &mut File| {
            let mut file = BufWriter::new(file);
            let written = exr::block::write(&mut file, [header].into_iter().collect(), true, |meta, chunks| {
                (0..layout.lines.len()).try_for_each(|y| {
                    let (pixel_position, pixel_size) = (Vec2(0, y), Vec2(layout.width, 1));
                    let index = BlockIndex { layer: 0, pixel_position, pixel_size, level: Vec2(0, 0) };
                    let block = UncompressedBlock { index, data: layout.line(self, y) };
                    chunks.write_chunk(y, block.compress_to_chunk(&meta.headers)?)
                })
            });
            match written {
                Ok(()) => file.flush(),
                Err(exr::error::Error::Io(cause)) => Err(cause),
                Err(other) => Err(io::Error::other(other)),
            }
        };
        Draft::new(path, fill)?.publish()
    }
}

/// A render state's file, of which only the header has been read. It is not held open, as there may be thousands.
pub struct Stored {
    pub path: PathBuf,
    pub metadata: RenderMetadata,
    pub part: Part,
    format: i32,
    progress: Progress,
    progress_text: String,
    checksum: String,
}

impl Stored {
    /// Whether the file says that it is a render state, even if it is damaged or of a later format.
    pub fn is_at(path: &Path) -> bool {
        let is_marked = |header: &Header| header.own_attributes.other.contains_key(FORMAT_ATTRIBUTE.as_bytes());
        file::would_replace(path) && open(path).is_ok_and(|(reader, _)| reader.headers().iter().any(is_marked))
    }

    pub fn open(path: &Path) -> Result<Self> {
        let (reader, _) = open(path)?;
        let attribute = |name: &str| reader.headers().first()?.own_attributes.other.get(name.as_bytes());
        let format = match attribute(FORMAT_ATTRIBUTE).and_then(|format| format.to_i32().ok()) {
            Some(format @ 1..=FORMAT) => format,
            Some(format) => {
                return Err(malformed(path, format!("its format is {format}, and this gpurt reads 1 to {FORMAT}")));
            }
            None => return Err(malformed(path, "this image is not from `render --part`, nor a checkpoint")),
        };
        let text = |name| String::from_utf8(attribute(name)?.to_text().ok()?.bytes().to_vec()).ok();
        let parse = || {
            let progress_text = text(STATE_ATTRIBUTE)?;
            let progress: Progress = serde_json::from_str(&progress_text).ok()?;
            let (metadata, part) =
                (RenderMetadata::parse(text(METADATA_ATTRIBUTE)?).ok()?, progress.part.parse().ok()?);
            Some(Self {
                path: path.into(),
                metadata,
                part,
                format,
                progress,
                progress_text,
                checksum: text(CHECKSUM_ATTRIBUTE)?,
            })
        };
        parse().ok_or_else(|| damaged(path, "its settings cannot be read"))
    }

    pub fn identity(&self) -> Identity<'_> {
        Identity { metadata: &self.metadata, fingerprint: self.progress.fingerprint.as_ref(), part: self.part }
    }

    pub fn is_finished(&self) -> bool {
        self.progress.finished
    }

    pub fn rays(&self) -> u64 {
        self.progress.rays
    }

    pub fn read(&self) -> Result<RenderState> {
        let (path, layout) = (&self.path, Layout::new(&self.metadata, self.part, self.progress.finished, self.format));
        let ((reader, length), expected) = (open(path)?, layout.header());
        let shape = |it: &Header| (it.layer_size, it.channels.clone(), it.compression, it.blocks);
        if reader.headers().iter().map(shape).ne([shape(&expected)]) {
            return Err(damaged(path, "its size or channels have changed"));
        }
        if length < expected.layer_size.area() as u64 * expected.channels.bytes_per_pixel as u64 {
            return Err(damaged(path, "it is cut short"));
        }

        let mut state = RenderState::blank(self.metadata.clone(), self.part)?;
        let (meta, mut checksum) =
            (reader.meta_data().clone(), Checksum::new(self.metadata.text(), &self.progress_text));
        let chunks = reader.all_chunks(false).map_err(|error| damaged(path, error))?;
        for (y, chunk) in (0..layout.lines.len()).zip(chunks) {
            let block = chunk.and_then(|chunk| UncompressedBlock::decompress_chunk(chunk, &meta, true));
            let bytes = block.map_err(|error| damaged(path, error))?.data;
            checksum.0.update(&bytes);
            layout.set_line(&mut state, y, &bytes);
        }
        let sound = state.film.pixels.iter().all(|it| it.count <= it.goal && it.goal <= Settings::MAX_SAMPLES);
        if checksum.text() != self.checksum || !sound {
            return Err(damaged(path, "its checksum is wrong"));
        }
        if self.format == 1 && self.progress.finished {
            // Its guides are its albedo and normal passes.
            for pass in Pass::GUIDES {
                let values = state.passes.get(&Layer::Pass(pass)).cloned();
                state.passes.extend(values.map(|values| (Layer::Guide(pass), values)));
            }
        }
        state.fingerprint = self.progress.fingerprint.clone();
        (state.spent, state.film.rays) = (Duration::from_millis(self.progress.milliseconds), self.progress.rays);
        Ok(state)
    }
}

/// Also returns the file's length.
fn open(path: &Path) -> Result<(Reader<BufReader<File>>, u64)> {
    let (file, length) = crate::input::open(path).map_err(|cause| Error::reading(path, cause))?;
    let reader = exr::block::read(BufReader::new(file), false);
    Ok((reader.map_err(|error| malformed(path, format!("the file is damaged, or is no EXR ({error})")))?, length))
}

fn damaged(path: &Path, why: impl std::fmt::Display) -> Error {
    malformed(path, format!("the file is damaged: {why}"))
}

fn malformed(path: &Path, problem: impl Into<String>) -> Error {
    Error::Malformed { path: path.into(), problem: problem.into() }
}
