//! The statements of an MTL file (Ramey, Rose and Tyerman 1995), with the common PBR extension.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::{Vec2, Vec3};

use crate::scene::Wrap;
use crate::scene::import::finder::Finder;
use crate::scene::import::plain::or_zero;
use crate::scene::import::words::{Words, file_name};

/// One `newmtl` block, by its statements' names in lower case.
#[derive(Default)]
pub struct Block {
    pub name: Vec<u8>,
    pub writer: Writer,
    /// A single number fills all three.
    pub values: BTreeMap<&'static str, Vec3>,
    /// `None` for a map whose name leads to no local file.
    pub maps: BTreeMap<String, Option<Map>>,
}

/// Who wrote a file, by the comment at its top.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Writer {
    #[default]
    Other,
    /// Before 3.2, it gave no version.
    OldBlender,
    Blender,
}

/// A `map_*` statement.
pub struct Map {
    pub file: PathBuf,
    pub options: Options,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub scale: Vec2,
    pub offset: Vec2,
    pub wrap: Wrap,
    /// A bump map's `-bm`.
    pub strength: f32,
    /// Which of R, G and B a map of one value is in, if `-imfchan` says.
    pub channel: Option<usize>,
}

const VALUES: [&str; 15] =
    ["ka", "kd", "ks", "ke", "tf", "ns", "ni", "d", "tr", "illum", "pr", "pm", "ps", "pc", "pcr"];

/// Each material's block. A line that makes no sense is left out, with a warning for the first.
pub fn read(text: &[u8], path: &Path, finder: &Finder, warnings: &mut Vec<String>) -> Vec<Block> {
    let mut blocks = Vec::<Block>::new();
    let (mut writer, mut first_problem) = (Writer::Other, None);
    let mut words = Words::new(text);
    while words.skip_blank_lines() {
        let keyword = words.keyword();
        if keyword.is_empty() {
            writer = Writer::named_in(words.name()).unwrap_or(writer);
        } else if keyword == "newmtl" {
            blocks.push(Block { name: words.name().to_vec(), writer, ..Block::default() });
        } else if let (Some(key), Some(block)) = (VALUES.into_iter().find(|&key| key == keyword), blocks.last_mut()) {
            match read_values(&mut words) {
                Some(values) => _ = block.values.insert(key, values),
                // An ambient colour changes no picture.
                None if key == "ka" => {}
                None => _ = first_problem.get_or_insert_with(|| words.unexpected("a number")),
            }
        } else if is_map(&keyword)
            && let Some((name, options)) = read_map(&mut words)
        {
            let file =
                finder.resolve(path, name).inspect_err(|error| warnings.push(format!("a file is left out: {error}")));
            if let Some(block) = blocks.last_mut() {
                block.maps.insert(keyword, file.ok().map(|file| Map { file, options }));
            }
        }
        words.name();
    }
    warnings.extend(first_problem.map(|problem| format!("{}: {problem}", path.display())));
    settle_tr(&mut blocks);
    blocks
}

impl Writer {
    fn named_in(comment: &[u8]) -> Option<Self> {
        let comment = String::from_utf8_lossy(comment).to_ascii_lowercase();
        match Vec::from_iter(comment.trim_start_matches('#').split_whitespace())[..] {
            ["blender", "mtl", ..] => Some(Self::OldBlender),
            ["blender", ref rest @ ..] if rest.contains(&"mtl") => Some(Self::Blender),
            _ => None,
        }
    }
}

fn is_map(keyword: &str) -> bool {
    keyword.starts_with("map_") || ["bump", "decal", "disp", "norm", "refl"].contains(&keyword)
}

/// Turns each `Tr` into a `d`. It is `1 - d`, except to exporters such as MeshLab, which write `d` under that name.
/// They give themselves away by a `Tr` above 0 in every material, and of 1 in some.
fn settle_tr(blocks: &mut [Block]) {
    let tr = |block: &Block| block.values.get("tr").map(|values| values.x);
    let mut all = blocks.iter().filter(|block| !block.values.is_empty()).map(tr);
    let is_opacity = all.clone().all(|tr| tr > Some(0.0)) && all.any(|tr| tr >= Some(1.0));
    for block in blocks {
        if let Some(tr) = tr(block) {
            block.values.entry("d").or_insert(Vec3::splat(if is_opacity { tr } else { (1.0 - tr).max(0.0) }));
        }
    }
}

fn read_values(words: &mut Words) -> Option<Vec3> {
    let first = words.try_number()?;
    let values = [first, words.try_number().unwrap_or(first), words.try_number().unwrap_or(first)];
    Some(Vec3::from(values.map(or_zero)).max(Vec3::ZERO))
}

/// A file's name, which may have spaces or be left out, with options before or after it.
fn read_map<'a>(words: &mut Words<'a>) -> Option<(&'a [u8], Options)> {
    let mut options =
        Options { scale: Vec2::ONE, offset: Vec2::ZERO, wrap: Wrap::Repeat, strength: 1.0, channel: None };
    while options.read_one(words) {}
    let name = words.name_up_to(|_, words| {
        // What looks like an option is part of the name, unless it leads to the end of the line.
        let mut trailing = options;
        let mut count = 0;
        while trailing.read_one(words) {
            count += 1;
        }
        let is_last = count > 0 && words.line_is_done();
        options = if is_last { trailing } else { options };
        is_last
    });
    Some((file_name(name?), options))
}

impl Options {
    /// Takes an option, if one comes next.
    fn read_one(&mut self, words: &mut Words) -> bool {
        let mut ahead = *words;
        let option = ahead.keyword();
        let mut numbers = |most, defaults: Vec2| {
            let given: Vec<_> = std::iter::from_fn(|| ahead.try_number()).take(most).map(or_zero).collect();
            Vec2::new(*given.first().unwrap_or(&defaults.x), *given.get(1).unwrap_or(&defaults.y))
        };
        match option.as_str() {
            "-s" => self.scale = numbers(3, Vec2::ONE),
            "-o" => self.offset = numbers(3, Vec2::ZERO),
            "-bm" => self.strength = numbers(1, Vec2::ONE).x,
            "-t" => _ = numbers(3, Vec2::ZERO),
            "-mm" => _ = numbers(2, Vec2::ZERO),
            "-clamp" => self.wrap = if ahead.keyword() == "on" { Wrap::Clamp } else { Wrap::Repeat },
            "-imfchan" => {
                let name = ahead.keyword();
                self.channel = ["r", "g", "b"].iter().position(|&channel| channel == name);
            }
            "-blendu" | "-blendv" | "-boost" | "-cc" | "-colorspace" | "-texres" | "-type" => _ = ahead.word(),
            _ => return false,
        }
        *words = ahead;
        true
    }
}
