//! Reads a long scene file a piece at a time, in parallel. TOML's tree takes about fifty times the memory of its text.

use rayon::prelude::*;
use serde::Deserialize;

use super::{SceneFile, de, parse_document};

const PIECE_BYTES: usize = 1 << 15;

/// `None` if the text is short, or has a mistake, or its pieces depend on each other. Places count from each piece.
pub fn read(text: &str) -> Option<SceneFile> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    while let Some(end) = next_cut(rest) {
        pieces.push(&rest[..end]);
        rest = &rest[end..];
    }
    if pieces.is_empty() {
        return None;
    }
    pieces.push(rest);
    let read = |piece| SceneFile::deserialize(de::Node::new(&parse_document(piece).ok()?)).ok();
    let files: Vec<_> = pieces.into_par_iter().map(read).collect::<Option<_>>()?;
    files.into_iter().try_fold(SceneFile::default(), join)
}

/// Before a line such as `[[sphere]]` or `[materials.gold]`. One inside a string leaves a piece that is not TOML.
fn next_cut(text: &str) -> Option<usize> {
    let starts_table = |line: &str| {
        let name = line.strip_prefix("[[").or(line.strip_prefix("[materials."));
        name.is_some_and(|name| {
            name.trim_start_matches(|c: char| c.is_alphanumeric() || "_-".contains(c)).starts_with(']')
        })
    };
    text.match_indices('\n').map(|(end, _)| end + 1).find(|&start| start >= PIECE_BYTES && starts_table(&text[start..]))
}

/// `None` if both have the same table.
fn join(mut file: SceneFile, later: SceneFile) -> Option<SceneFile> {
    fn single<T>(first: Option<T>, second: Option<T>) -> Option<Option<T>> {
        (first.is_none() || second.is_none()).then(|| first.or(second))
    }
    fn chain<T>(mut first: Vec<T>, second: Vec<T>) -> Vec<T> {
        first.extend(second);
        first
    }
    let are_new = later.materials.into_iter().all(|(name, table)| file.materials.insert(name, table).is_none());
    Some(SceneFile {
        render: single(file.render, later.render)?,
        camera: single(file.camera, later.camera)?,
        sky: single(file.sky, later.sky)?,
        materials: are_new.then_some(file.materials)?,
        sphere: chain(file.sphere, later.sphere),
        plane: chain(file.plane, later.plane),
        quad: chain(file.quad, later.quad),
        disk: chain(file.disk, later.disk),
        triangle: chain(file.triangle, later.triangle),
        model: chain(file.model, later.model),
        light: chain(file.light, later.light),
    })
}
