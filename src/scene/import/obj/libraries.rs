//! The MTL files that an OBJ file names, and which of their materials it uses.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rayon::prelude::*;

use super::mtl::{self, Block};
use super::pictures::Pictures;
use crate::scene::Material;
use crate::scene::import::files;
use crate::scene::import::finder::{Finder, folded_bytes};
use crate::scene::import::words::{self, Words, file_name, quoted};

/// Resolves the libraries, and with them every map that they name.
pub fn find_files(bytes: &[u8], path: &Path, finder: &Finder) {
    let text = words::unmarked(bytes);
    let lines = text.par_split(|&byte| byte == b'\n' || byte == b'\r').filter_map(|line| {
        let (keyword, names) = line.trim_ascii_start().split_at_checked("mtllib".len())?;
        keyword.eq_ignore_ascii_case(b"mtllib").then_some(names)
    });
    let (lines, namesake) = (Vec::from_par_iter(lines), namesake(path));
    library_names(&lines).chain(namesake.as_deref()).for_each(|name| _ = read(path, finder, name, &mut Vec::new()));
}

/// The material for each of `names`, where the libraries on the `mtllib` `lines` of the OBJ file at `path` have it.
pub fn load(
    path: &Path,
    finder: &Finder,
    lines: &[&[u8]],
    names: &[&[u8]],
    warnings: &mut Vec<String>,
) -> Result<Vec<Option<Material>>, String> {
    let mut optional = |name: &[u8]| files::optional(read(path, finder, name, warnings), warnings);
    let mut libraries: Vec<_> = library_names(lines).map(&mut optional).collect::<Result<_, _>>()?;
    if let Some(name) = namesake(path).filter(|_| libraries.iter().all(Option::is_none)) {
        libraries.push(optional(&name)?);
    }
    // The first library that has a name wins, so it goes into the maps last.
    let blocks = libraries.iter().rev().flatten().flatten();
    let exact: HashMap<_, _> = blocks.clone().map(|block| (&block.name[..], block)).collect();
    let any_case: HashMap<_, _> = blocks.map(|block| (folded_bytes(&block.name), block)).collect();
    let find = |name: &&[u8]| exact.get(name).or_else(|| any_case.get(&folded_bytes(name))).copied();
    let used: Vec<_> = names.iter().map(find).collect();

    let is_placeholder = |name: &[u8]| matches!(&folded_bytes(name)[..], b"" | b"none" | b"(null)" | b"default");
    let undefined = names.iter().zip(&used).filter(|(name, block)| block.is_none() && !is_placeholder(name));
    if libraries.iter().all(Option::is_some) {
        warnings.extend(undefined.map(|(name, _)| {
            let cause = if str::from_utf8(name).is_ok() { "" } else { ", whose name is not UTF-8" };
            format!("no MTL file defines the material {}{cause}", quoted(name))
        }));
    }
    let mut pictures = Pictures::load(used.iter().flatten().flat_map(|block| block.maps()), warnings)?;
    used.into_iter().map(|block| block.map(|block| block.material(&mut pictures, warnings)).transpose()).collect()
}

fn read(path: &Path, finder: &Finder, name: &[u8], warnings: &mut Vec<String>) -> crate::Result<Vec<Block>> {
    let library = finder.resolve(path, name)?;
    Ok(mtl::read(&words::unmarked(&files::read(&library)?), &library, finder, warnings))
}

/// The name of the library that is called as the model is, if there is one. People rename both and leave `mtllib` as it
/// was, so Blender and Assimp fall back on it.
fn namesake(path: &Path) -> Option<Vec<u8>> {
    let library = Some(path.with_extension("mtl")).filter(|library| library.is_file())?;
    Some(library.file_name()?.as_encoded_bytes().into())
}

/// Each name once. `mtllib` takes several, but exporters also write names with spaces, so each runs up to a `.mtl`.
fn library_names<'a>(lines: &[&'a [u8]]) -> impl Iterator<Item = &'a [u8]> {
    let mut seen = HashSet::new();
    let names = lines.iter().flat_map(|line| {
        let mut words = Words::new(line);
        std::iter::from_fn(move || {
            words.name_up_to(|word, _| word.strip_suffix(b"\"").unwrap_or(word).to_ascii_lowercase().ends_with(b".mtl"))
        })
    });
    names.map(file_name).filter(move |name| seen.insert(*name))
}
