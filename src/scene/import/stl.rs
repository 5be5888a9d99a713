//! STL, binary and ASCII. Its facets are flat, so their winding gives the normals and the stored ones go unread.

use std::path::Path;

use glam::{DVec3, Vec3};

use super::polygon::Faces;
use super::words::{self, Words};
use super::{Model, files, limits, plain};
use crate::scene::Mesh;
use crate::{Error, Result};

/// A comment of 80 bytes, and the count of facets.
const HEADER: usize = 84;
/// A normal, three positions and two spare bytes.
const FACET: usize = 50;

pub(super) fn load(path: &Path) -> Result<Model> {
    read(files::read(path)?, path).map_err(|problem| Error::Malformed { path: path.to_owned(), problem })
}

fn read(bytes: Vec<u8>, path: &Path) -> Result<Model, String> {
    let (positions, sizes, origin) = if is_text(&bytes) {
        let Faces { corners, sizes } = read_text(&words::unmarked(bytes))?;
        let (positions, origin) = plain::narrow(corners);
        (positions, sizes, origin)
    } else {
        let positions = read_binary(&bytes)?;
        let sizes = vec![3; positions.len() / 3];
        (positions, sizes, DVec3::ZERO)
    };
    limits::check(positions.len(), limits::MAX_VERTICES, "vertices")?;
    let triangles = Faces { corners: (0..positions.len() as u32).collect(), sizes }.triangulate(&positions)?;
    let mesh = Mesh { triangles, positions, ..Mesh::default() };
    plain::assemble(vec![(mesh, plain::default_material(false))], origin, path, &[])
}

fn facet_count(bytes: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.first_chunk::<HEADER>()?.last_chunk()?) as usize)
}

/// Many binary files begin with "solid" too. But text has no zero bytes, and any four of it make a huge count.
fn is_text(bytes: &[u8]) -> bool {
    let start = words::unmarked(bytes[..bytes.len().min(1024)].to_vec());
    let says_solid = start.trim_ascii_start().get(..5).is_some_and(|word| word.eq_ignore_ascii_case(b"solid"));
    let is_binary = |count| count <= limits::MAX_TRIANGLES || start[HEADER..].contains(&0);
    says_solid && !facet_count(&start).is_some_and(is_binary)
}

fn read_binary(bytes: &[u8]) -> Result<Vec<Vec3>, String> {
    let claimed = facet_count(bytes).ok_or("it is too short for binary STL, and ASCII STL begins with `solid`")?;
    let (facets, _) = bytes[HEADER..].as_chunks::<FACET>();
    // Exporters that stream their output leave the count at 0.
    let count = if claimed == 0 { facets.len() } else { claimed };
    let facets = facets.get(..count).ok_or_else(|| {
        format!("its header claims {claimed} triangles, but there is room for only {}; is it cut short?", facets.len())
    })?;
    limits::check(count, limits::MAX_TRIANGLES, "triangles")?;
    let mut positions = Vec::with_capacity(3 * count);
    for (number, facet) in facets.iter().enumerate() {
        let (floats, _) = facet.as_chunks();
        for first in [3, 6, 9] {
            let position = Vec3::from([0, 1, 2].map(|axis| f32::from_le_bytes(floats[first + axis])));
            words::check_position(position.into()).map_err(|problem| format!("triangle {number}: {problem}"))?;
            positions.push(position);
        }
    }
    Ok(positions)
}

fn read_text(text: &[u8]) -> Result<Faces<DVec3>, String> {
    let mut faces = Faces::default();
    let mut words = Words::new(text);
    let (mut face_start, mut solid_is_open) = (0, false);
    while words.skip_blank_lines() {
        let before = words;
        let word = words.word().unwrap_or_default();
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
        if is("vertex") {
            faces.corners.push(words.position()?);
        } else if is("endloop") {
            let size = faces.corners.len() - face_start;
            if size < 3 {
                return Err(words.problem(format_args!("a facet has {size} vertices, and needs 3")));
            }
            faces.sizes.push(size as u32);
            face_start = faces.corners.len();
        } else if is("normal") {
            // Quicker than reading three numbers that go unused.
            (0..3).for_each(|_| _ = words.word());
        } else if is("solid") || is("endsolid") || is("end") {
            solid_is_open = is("solid");
            words.name();
        } else if is("color") || is("") {
            words.name();
        } else if !(is("facet") || is("outer") || is("loop") || is("endfacet")) {
            return Err(before.unexpected("an STL keyword such as `vertex`"));
        }
    }
    if solid_is_open || face_start < faces.corners.len() { Err(words.unexpected("`endsolid`")) } else { Ok(faces) }
}
