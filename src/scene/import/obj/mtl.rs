//! MTL files, with the common PBR extension, and how their Phong terms map to the one material.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use glam::{Affine2, Vec2, Vec3};

use super::pictures::{Map, Pictures};
use crate::scene::import::files;
use crate::scene::import::plain::{default_material, or_zero};
use crate::scene::import::words::{self, Words, file_name, quoted};
use crate::scene::{AlphaMode, Color, Material, Slot, Wrap};

/// One `newmtl` block, by its statements' names in lower case.
#[derive(Default)]
struct Block {
    /// A single number fills all three.
    values: BTreeMap<&'static str, Vec3>,
    maps: BTreeMap<&'static str, Map>,
}

const VALUES: [&str; 13] = ["kd", "ks", "ke", "tf", "ns", "ni", "d", "tr", "illum", "pr", "pm", "pc", "pcr"];
const MAPS: [&str; 10] =
    ["map_kd", "map_ks", "map_ke", "map_d", "map_pr", "map_pm", "norm", "map_kn", "bump", "map_bump"];

/// The material for each of `names`, where the `libraries` of the OBJ file at `path` have it.
pub fn load(
    path: &Path,
    libraries: &[&[u8]],
    names: &[&[u8]],
    warnings: &mut Vec<String>,
) -> Result<Vec<Option<Material>>, String> {
    let mut blocks = Vec::new();
    let mut has_every_library = true;
    let mut seen = BTreeSet::new();
    for name in libraries.iter().flat_map(|line| library_names(line)).filter(|name| seen.insert(name.clone())) {
        let loaded = files::resolve(path, &name).and_then(|library| Ok((files::read(&library)?, library)));
        match files::optional(loaded, warnings)? {
            Some((text, library)) => blocks.extend(read(&words::unmarked(text), &library, warnings)),
            None => has_every_library = false,
        }
    }
    let exact: HashMap<_, _> = blocks.iter().map(|(name, block)| (&name[..], block)).collect();
    let folded = |name: &[u8]| files::folded(&String::from_utf8_lossy(name));
    let any_case: HashMap<_, _> = blocks.iter().map(|(name, block)| (folded(name), block)).collect();
    let find = |name: &&[u8]| exact.get(name).or_else(|| any_case.get(&folded(name))).copied();
    let used: Vec<_> = names.iter().map(find).collect();

    let is_placeholder = |name: &[u8]| matches!(name, b"" | b"None" | b"(null)" | b"default");
    let undefined = names.iter().zip(&used).filter(|(name, block)| block.is_none() && !is_placeholder(name));
    if has_every_library {
        warnings.extend(undefined.map(|(name, _)| format!("no MTL file defines the material {}", quoted(name))));
    }
    let mut pictures = Pictures::load(used.iter().flatten().flat_map(|block| block.maps.values()), warnings)?;
    used.into_iter().map(|block| block.map(|block| block.material(&mut pictures, warnings)).transpose()).collect()
}

/// `mtllib` takes several names, but exporters also write one name with spaces in it.
fn library_names(line: &[u8]) -> Vec<String> {
    let whole = file_name(line);
    let several = whole.split_whitespace().all(|name| name.to_ascii_lowercase().ends_with(".mtl"));
    if several { whole.split_whitespace().map(str::to_owned).collect() } else { vec![whole.into_owned()] }
}

/// Each material's name and block. A line that makes no sense is left out, with a warning for the first.
fn read(text: &[u8], path: &Path, warnings: &mut Vec<String>) -> Vec<(Vec<u8>, Block)> {
    let mut blocks = Vec::<(Vec<u8>, Block)>::new();
    let mut first_problem = None;
    let mut words = Words::new(text);
    while words.skip_blank_lines() {
        let keyword = words.keyword();
        let among = |known: &[&'static str]| known.iter().copied().find(|known| *known == keyword);
        if keyword == "newmtl" {
            blocks.push((words.name().to_vec(), Block::default()));
        } else if let (Some(key), Some((_, block))) = (among(&VALUES), blocks.last_mut()) {
            match read_values(&mut words) {
                Some(values) => _ = block.values.insert(key, values),
                None => _ = first_problem.get_or_insert_with(|| words.unexpected("a number")),
            }
        } else if let (Some(key), Some((_, block))) = (among(&MAPS), blocks.last_mut()) {
            match read_map(&mut words, path) {
                Ok(map) => block.maps.extend(map.map(|map| (key, map))),
                Err(error) => warnings.push(format!("a file is left out: {error}")),
            }
        }
        words.name();
    }
    warnings.extend(first_problem.map(|problem| format!("{}: {problem}", path.display())));
    blocks
}

fn read_values(words: &mut Words) -> Option<Vec3> {
    let first = words.try_number()?;
    let values = [first, words.try_number().unwrap_or(first), words.try_number().unwrap_or(first)];
    Some(Vec3::from(values.map(or_zero)).max(Vec3::ZERO))
}

/// Options, then a file's name, which may have spaces or be left out.
fn read_map(words: &mut Words, library: &Path) -> crate::Result<Option<Map>> {
    let (mut scale, mut offset, mut wrap, mut strength) = (Vec2::ONE, Vec2::ZERO, Wrap::Repeat, 1.0);
    loop {
        let mut ahead = *words;
        let option = ahead.keyword();
        let mut numbers = |most, defaults: Vec2| {
            let given: Vec<_> = std::iter::from_fn(|| ahead.try_number()).take(most).map(or_zero).collect();
            Vec2::new(*given.first().unwrap_or(&defaults.x), *given.get(1).unwrap_or(&defaults.y))
        };
        match option.as_str() {
            "-s" => scale = numbers(3, Vec2::ONE),
            "-o" => offset = numbers(3, Vec2::ZERO),
            "-bm" => strength = numbers(1, Vec2::ONE).x,
            "-t" => _ = numbers(3, Vec2::ZERO),
            "-mm" => _ = numbers(2, Vec2::ZERO),
            "-clamp" => wrap = if ahead.keyword() == "on" { Wrap::Clamp } else { Wrap::Repeat },
            "-blendu" | "-blendv" | "-boost" | "-cc" | "-colorspace" | "-imfchan" | "-texres" | "-type" => {
                _ = ahead.word()
            }
            _ => break,
        }
        *words = ahead;
    }
    let name = file_name(words.name());
    if name.is_empty() {
        return Ok(None);
    }
    let transform = Affine2::from_scale_angle_translation(scale, 0.0, offset);
    Ok(Some(Map { file: files::resolve(library, &name)?, transform, wrap, strength }))
}

impl Block {
    fn color(&self, key: &str) -> Option<Color> {
        self.values.get(key).map(|color| color.min(Color::ONE))
    }

    fn number(&self, key: &str) -> Option<f32> {
        self.values.get(key).map(|values| values.x)
    }

    fn share(&self, key: &str) -> Option<f32> {
        self.color(key).map(|values| values.x)
    }

    fn material(&self, pictures: &mut Pictures, warnings: &mut Vec<String>) -> Result<Material, String> {
        let mut material = self.untextured();
        let map = |key| self.maps.get(key).filter(|map| pictures.has(map));
        let [color, opacity, roughness, metallic, emission, specular] =
            ["map_kd", "map_d", "map_pr", "map_pm", "map_ke", "map_ks"].map(map);
        let bump = ["norm", "map_kn", "map_bump", "bump"].into_iter().find_map(map);

        // A map multiplies its colour, but Maya and others write a black colour beside one.
        let lit = |key| self.values.get(key).copied().filter(|&color| color != Color::ZERO).unwrap_or(Color::ONE);
        if color.is_some() {
            material.color = lit("kd").min(Color::ONE);
        }
        if self.maps.contains_key("map_ke") {
            // Without its map, the whole surface would glow.
            material.emission = emission.map_or(Color::ZERO, |_| lit("ke"));
        }
        if specular.is_some() {
            material.specular = 1.0;
        }
        if opacity.is_some() {
            material.alpha_mode = AlphaMode::Blend;
        }
        if roughness.is_some() {
            material.roughness = 1.0;
        }
        if metallic.is_some() {
            material.metallic = 1.0;
        }
        material.normal_scale = bump.map_or(1.0, |bump| bump.strength);
        let textures = [
            (Slot::Color, pictures.color(color, opacity)?),
            (Slot::Emission, emission.map(|map| pictures.plain(map))),
            (Slot::SpecularColor, specular.map(|map| pictures.plain(map))),
            (Slot::MetallicRoughness, pictures.metallic_roughness(metallic, roughness)?),
            (Slot::Normal, bump.and_then(|map| pictures.normals(map, warnings))),
        ];
        material.textures = textures.into_iter().filter_map(|(slot, texture)| Some((slot, texture?))).collect();
        Ok(material)
    }

    fn untextured(&self) -> Material {
        let default = default_material(false);
        let illumination = self.number("illum").unwrap_or(2.0) as u8;
        let (diffuse, highlight) = (self.color("kd").unwrap_or(default.color), self.color("ks"));
        // The Phong exponent is 2 / alpha^2 - 2 (Walter et al. 2007, section 5.2), and alpha is roughness^2.
        let phong_roughness = self.number("ns").map(|exponent| (2.0 / (exponent + 2.0)).sqrt().sqrt());
        let roughness = self.share("pr").or(phong_roughness);
        // Many exporters write an index of 1 or 0 when they have none.
        let ior = self.number("ni").filter(|&ior| ior > 1.0).unwrap_or(default.ior);
        match (illumination, highlight) {
            (6 | 7, _) => {
                let color = self.color("tf").filter(|&filter| filter != Color::ZERO).unwrap_or(Color::ONE);
                return Material { color, roughness: self.share("pr").unwrap_or(0.0), ..Material::glass(ior) };
            }
            (3 | 5 | 8, Some(mirror)) if diffuse.max_element() < 0.1 * mirror.max_element() => {
                return Material::metal(mirror, self.share("pr").unwrap_or(0.0));
            }
            _ => {}
        }
        // `Tr` is `1 - d`, except to the exporters that write `Tr 1` for opaque.
        let alpha =
            self.share("d").or(self.share("tr").filter(|&clear| clear < 1.0).map(|clear| 1.0 - clear)).unwrap_or(1.0);
        // A dielectric's usual reflection is written as `Ks 0.5`.
        let specular = highlight.map(|highlight| (2.0 * highlight.max_element()).min(1.0));
        Material {
            color: diffuse,
            alpha,
            alpha_mode: if alpha < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque },
            metallic: self.share("pm").unwrap_or(0.0),
            roughness: roughness.unwrap_or(default.roughness),
            ior,
            specular: if illumination < 2 { 0.0 } else { specular.unwrap_or(f32::from(roughness.is_some())) },
            clearcoat: self.share("pc").unwrap_or(0.0),
            clearcoat_roughness: self.share("pcr").unwrap_or(0.0),
            emission: self.values.get("ke").copied().unwrap_or_default(),
            emits_both_sides: true,
            ..default
        }
    }
}
