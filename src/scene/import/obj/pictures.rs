//! Turns an MTL file's maps into textures, packing grey ones into the channels that the material reads.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::Affine2;
use rayon::prelude::*;

use super::mtl::Map;
use crate::scene::import::bitmap::Bitmaps;
use crate::scene::import::files;
use crate::scene::{Bitmap, ImageTexture, Texture, Wrap};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Packing {
    ColorAndOpacity,
    MetallicAndRoughness,
    SpecularLevel,
}

/// A file, and the channel that is asked of it.
type Source = (PathBuf, Option<usize>);

/// The pictures that could be read, each decoded and packed once.
pub struct Pictures {
    bitmaps: Bitmaps,
    decoded: HashMap<PathBuf, Arc<Bitmap>>,
    packed: HashMap<(Packing, [Option<Source>; 2]), Arc<Bitmap>>,
}

impl Pictures {
    pub fn load<'a>(maps: impl Iterator<Item = &'a Map>, warnings: &mut Vec<String>) -> Result<Self, String> {
        let bitmaps = Bitmaps::default();
        let files: BTreeSet<&Path> = maps.map(|map| map.file.as_path()).collect();
        let results: Vec<_> = files.into_par_iter().map(|file| (file, bitmaps.load(file))).collect();
        let mut decoded = HashMap::new();
        for (file, result) in results {
            decoded.extend(files::optional(result, warnings)?.map(|bitmap| (file.to_owned(), Arc::new(bitmap))));
        }
        Ok(Self { bitmaps, decoded, packed: HashMap::new() })
    }

    /// The other methods take only maps for which this holds.
    pub fn has(&self, map: &Map) -> bool {
        self.decoded.contains_key(&map.file)
    }

    pub fn plain(&self, map: &Map) -> Texture {
        map.texture(&self.decoded[&map.file])
    }

    pub fn color(&mut self, color: Option<&Map>, opacity: Option<&Map>) -> Result<Option<Texture>, String> {
        if opacity.is_none() {
            return Ok(color.map(|map| self.plain(map)));
        }
        self.pack(Packing::ColorAndOpacity, [color, opacity])
    }

    pub fn metallic_roughness(
        &mut self,
        metallic: Option<&Map>,
        roughness: Option<&Map>,
    ) -> Result<Option<Texture>, String> {
        self.pack(Packing::MetallicAndRoughness, [metallic, roughness])
    }

    /// Blender's level, where a half is a dielectric's usual reflection.
    pub fn specular_level(&mut self, level: Option<&Map>) -> Result<Option<Texture>, String> {
        self.pack(Packing::SpecularLevel, [level, None])
    }

    /// Exporters use `bump` both for heights, which are grey, and for normals, which are bluish.
    pub fn normals(&self, map: &Map, warnings: &mut Vec<String>) -> Option<Texture> {
        let samples = self.decoded[&map.file].pixels().step_by(97);
        let blueness: i64 = samples.map(|texel| i64::from(texel[2]) - i64::from(texel[0]) - 32).sum();
        if blueness <= 0 {
            warnings
                .push(format!("{} is left out: it holds heights, and only normal maps are read", map.file.display()));
        }
        (blueness > 0).then(|| self.plain(map))
    }

    /// Merges two maps at the size of the larger, laid out as the first is. One that is absent is white.
    fn pack(&mut self, packing: Packing, maps: [Option<&Map>; 2]) -> Result<Option<Texture>, String> {
        let sources = maps.map(|map| map.map(|map| &*self.decoded[&map.file]));
        let larger = sources.iter().flatten().max_by_key(|bitmap| bitmap.len());
        let Some((layout, larger)) = maps[0].or(maps[1]).zip(larger) else { return Ok(None) };
        let (width, height) = larger.dimensions();
        let merge = || {
            // An opacity map is its alpha channel if it has one or is the colour map too, and else its grey.
            let has_alpha = matches!(maps, [Some(first), Some(second)] if first.file == second.file)
                || sources[1].is_some_and(|second| second.pixels().any(|texel| texel[3] < u8::MAX));
            let channel = |map: usize, usual| maps[map].and_then(|map| map.options.channel).unwrap_or(usual);
            Arc::new(Bitmap::from_fn(width, height, |x, y| {
                let nearest = |bitmap: &Bitmap| bitmap[(x * bitmap.width() / width, y * bitmap.height() / height)].0;
                let [first, second] = sources.map(|source| source.map_or([u8::MAX; 4], nearest));
                match packing {
                    Packing::ColorAndOpacity => {
                        [first[0], first[1], first[2], second[channel(1, if has_alpha { 3 } else { 1 })]]
                    }
                    Packing::MetallicAndRoughness => [u8::MAX, second[channel(1, 1)], first[channel(0, 2)], u8::MAX],
                    Packing::SpecularLevel => [first[channel(0, 1)].saturating_mul(2); 4],
                }
                .into()
            }))
        };
        let key = (packing, maps.map(|map| map.map(|map| (map.file.clone(), map.options.channel))));
        if !self.packed.contains_key(&key) {
            self.bitmaps.admit(width, height).map_err(|error| error.to_string())?;
        }
        Ok(Some(layout.texture(self.packed.entry(key).or_insert_with(merge))))
    }
}

impl Map {
    /// How it is laid on a surface.
    pub fn layout(&self) -> (Affine2, Wrap) {
        (Affine2::from_scale_angle_translation(self.options.scale, 0.0, self.options.offset), self.options.wrap)
    }

    fn texture(&self, bitmap: &Arc<Bitmap>) -> Texture {
        let (transform, wrap) = self.layout();
        Texture::Image(ImageTexture { transform, wrap: [wrap; 2], ..ImageTexture::new(Arc::clone(bitmap)) })
    }
}
