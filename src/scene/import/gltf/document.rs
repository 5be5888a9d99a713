//! A .gltf or .glb file and the bytes that it refers to, each fetched once and only if it is used.

use std::collections::{BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use draco_gltf::meshopt::{self, MeshoptFilter, MeshoptMode};
use serde::Deserialize;
use serde_json::Value;

use super::Result;
use super::json::Json;
use crate::scene::Bitmap;
use crate::scene::import::bitmap::Bitmaps;
use crate::scene::import::files;
use crate::scene::import::finder::Finder;
use crate::{Error, memory};

/// No meshopt stream expands further: at best, two bits stand for 256 bytes.
const MAX_MESHOPT_RATIO: usize = 1024;

type Cache<T> = Vec<OnceLock<Result<T>>>;

pub struct Document<'a> {
    path: &'a Path,
    finder: &'a Finder,
    json: Value,
    /// A .glb file's own buffer.
    binary_chunk: Option<&'a [u8]>,
    buffers: Cache<Vec<u8>>,
    decompressed_views: Cache<Vec<u8>>,
    pub bitmaps: Bitmaps,
    images: Cache<Option<Arc<Bitmap>>>,
    /// By the address of the glossiness map, and the bits of its factor.
    roughness_maps: Mutex<HashMap<(usize, u32), Arc<Bitmap>>>,
    /// A set, so that threads leave no trace in the order.
    warnings: Mutex<BTreeSet<String>>,
}

impl<'a> Document<'a> {
    pub fn parse(path: &'a Path, finder: &'a Finder, file: &'a [u8]) -> Result<Self> {
        let (text, binary_chunk) = if file.starts_with(b"glTF") { split_glb(file)? } else { (file, None) };
        let text = encoding_rs::UTF_8.decode(text).0;
        // Some exporters pad the JSON chunk with zeros in place of spaces.
        let json: Value =
            serde_json::from_str(text.trim_end_matches('\0')).map_err(|error| format!("not valid JSON: {error}"))?;
        Ok(Self {
            path,
            finder,
            binary_chunk,
            buffers: cache_for(&json, "buffers"),
            decompressed_views: cache_for(&json, "bufferViews"),
            bitmaps: Bitmaps::default(),
            images: cache_for(&json, "images"),
            roughness_maps: Mutex::default(),
            warnings: Mutex::default(),
            json,
        })
    }

    pub fn root(&self) -> Json<'_> {
        Json::new(&self.json)
    }

    pub fn warn(&self, warning: impl std::fmt::Display) {
        let warning = format!("{}: {warning}", self.path.display());
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).insert(warning);
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    /// The bytes of the buffer view that `user` names.
    pub fn view(&self, user: Json) -> Result<&[u8]> {
        let (index, view) = user.required_link("bufferView", "bufferViews")?;
        let compressed = ["EXT_meshopt_compression", "KHR_meshopt_compression"].map(|name| view.extension(name));
        match compressed.into_iter().find_map(Json::present) {
            Some(stream) => Ok(self.decompressed_views[index].get_or_init(|| self.decompress(stream)).as_ref()?),
            None => self.slice(view),
        }
    }

    /// The decoded image, or a warning and `None` if its file is missing.
    pub fn bitmap(&self, (index, image): (usize, Json)) -> Result<Option<Arc<Bitmap>>> {
        let decode = |bytes: &[u8]| self.bitmaps.decode(bytes).map_err(|problem| image.error(problem));
        let load = || match image.get("uri").text() {
            None => decode(self.view(image)?).map(Some),
            Some(uri) if is_data(uri) => decode(&read_data(image, uri)?).map(Some),
            Some(uri) => match self.locate(uri).and_then(|path| self.bitmaps.load(&path)) {
                Err(Error::Read { path, cause }) if cause.kind() == ErrorKind::NotFound => {
                    self.warn(format!("the texture {} is missing", path.display()));
                    Ok(None)
                }
                Err(Error::Read { path, cause }) if cause.kind() == ErrorKind::InvalidFilename => {
                    self.warn(format!("the texture {} is left out: {cause}", path.display()));
                    Ok(None)
                }
                loaded => loaded.map(Some).map_err(|error| image.error(error)),
            },
        };
        self.images[index].get_or_init(|| Ok(load()?.map(Arc::new))).clone()
    }

    /// A copy of a map with a glossiness in A, that has 1 - `factor` * glossiness in G.
    pub fn roughness_map(&self, map: &Arc<Bitmap>, factor: f32) -> std::io::Result<Arc<Bitmap>> {
        let mut known = self.roughness_maps.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (Arc::as_ptr(map).addr(), factor.to_bits());
        if !known.contains_key(&key) {
            self.bitmaps.admit(map.width(), map.height())?;
        }
        Ok(Arc::clone(known.entry(key).or_insert_with(|| {
            let mut copy = Bitmap::clone(map);
            copy.pixels_mut().for_each(|texel| texel[1] = 255 - (factor * f32::from(texel[3])).round() as u8);
            Arc::new(copy)
        })))
    }

    /// The part of a buffer that `range` gives by `buffer`, `byteOffset` and `byteLength`.
    fn slice(&self, range: Json) -> Result<&[u8]> {
        let buffer = self.buffer(range.required_link("buffer", "buffers")?)?;
        let (offset, length) = (range.get("byteOffset").whole()?.unwrap_or(0), range.required("byteLength")?);
        buffer.get(offset..).and_then(|rest| rest.get(..length)).ok_or_else(|| {
            range.error(format!("{length} bytes at {offset} run past the end of a buffer of {} bytes", buffer.len()))
        })
    }

    fn buffer(&self, (index, buffer): (usize, Json)) -> Result<&[u8]> {
        let Some(uri) = buffer.get("uri").text() else {
            return self.binary_chunk.filter(|_| index == 0).ok_or_else(|| buffer.missing("uri"));
        };
        let read_file = || self.locate(uri).and_then(|path| files::read(&path)).map_err(|error| buffer.error(error));
        Ok(self.buffers[index]
            .get_or_init(|| if is_data(uri) { read_data(buffer, uri) } else { read_file() })
            .as_ref()?)
    }

    fn locate(&self, uri: &str) -> crate::Result<PathBuf> {
        self.finder.resolve_uri(self.path, uri.as_bytes())
    }

    fn decompress(&self, stream: Json) -> Result<Vec<u8>> {
        let source = self.slice(stream)?;
        let (count, stride) = (stream.required("count")?, stream.required("byteStride")?);
        let size = count.saturating_mul(stride);
        if size / MAX_MESHOPT_RATIO > source.len() {
            return Err(stream.error(format!("{} bytes cannot hold {count} elements", source.len())));
        }
        memory::check(size as u64).map_err(|error| stream.error(error))?;
        let mut bytes = vec![0; size];
        let mut decode = || {
            let mode = MeshoptMode::from_name(stream.get("mode").text().unwrap_or_default())?;
            let filter = MeshoptFilter::from_name(stream.get("filter").text().unwrap_or("NONE"))?;
            meshopt::decode_buffer_view(&mut bytes, source, mode, filter, count, stride)
        };
        decode().map_err(|error| stream.error(error))?;
        Ok(bytes)
    }
}

/// Resolves each `uri`, in extensions too. It searches the text, which need not be whole or valid JSON.
pub fn find_files(file: &[u8], path: &Path, finder: &Finder) {
    let text = encoding_rs::UTF_8.decode(split_glb(file).map_or(file, |(json, _)| json)).0;
    let values =
        text.split("\"uri\"").skip(1).filter_map(|rest| Some(rest.trim_start().strip_prefix(':')?.trim_start()));
    for value in values.filter(|value| !is_data(value.trim_start_matches('"'))) {
        if let Ok(uri) = String::deserialize(&mut serde_json::Deserializer::from_str(value)) {
            _ = finder.resolve_uri(path, uri.as_bytes());
        }
    }
}

fn cache_for<T>(root: &Value, array: &str) -> Cache<T> {
    Json::new(root).get(array).items().map(|_| OnceLock::new()).collect()
}

fn is_data(uri: &str) -> bool {
    uri.starts_with("data:")
}

fn read_data(owner: Json, uri: &str) -> Result<Vec<u8>> {
    draco_gltf::decode_data_uri(uri, None).map_err(|error| owner.error(error))
}

/// The JSON and binary chunks (glTF 2.0, section 4.4). Unpadded chunks and trailing bytes, which exporters write, pass.
fn split_glb(file: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    let truncated = || format!("the file is cut short at {} bytes", file.len());
    let word = |at: usize| {
        let bytes = file.get(at..).and_then(<[u8]>::first_chunk).ok_or_else(truncated)?;
        Result::Ok(u32::from_le_bytes(*bytes) as usize)
    };
    let chunk = |at: usize| file.get(at + 8..at + 8 + word(at)?).ok_or_else(truncated);
    let version = word(4)?;
    if version != 2 {
        return Err(format!("this is version {version} of the binary format, and only 2 is read"));
    }
    if word(8)? > file.len() {
        return Err(truncated());
    }
    let json = chunk(12)?;
    let next = 20 + json.len();
    let has_binary = file.get(next + 4..next + 8) == Some(b"BIN\0");
    Ok((json, has_binary.then(|| chunk(next)).transpose()?))
}
