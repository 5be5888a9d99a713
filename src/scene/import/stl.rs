//! STL, binary and ASCII. Its facets are flat, so their winding gives the normals and the stored ones go unread.

use std::path::Path;

use glam::{DVec3, Vec3};

use super::area::{self, Unusable};
use super::finder::Finder;
use super::polygon::Faces;
use super::words::{self, Positions, Words};
use super::{Model, limits, plain};
use crate::scene::Mesh;

/// A comment of 80 bytes, and the count of facets.
const HEADER: usize = 84;
/// A normal, three positions and two spare bytes.
const FACET: usize = 50;

type Facet = [u8; FACET];

pub(super) fn load(bytes: Vec<u8>, path: &Path, _: &Finder) -> Result<Model, String> {
    let mut warnings = Vec::new();
    let (mesh, origin) =
        if is_text(&bytes) { read_text(&words::unmarked(&bytes))? } else { read_binary(&bytes, &mut warnings)? };
    let material = plain::default_material(!mesh.colors.is_empty());
    plain::assemble(vec![(mesh, material)], origin, path, &warnings)
}

/// The mesh, and the point that its positions are measured from.
fn into_mesh(faces: Faces<u32>, positions: Vec<impl Copy + Into<DVec3>>) -> Result<(Mesh, DVec3), String> {
    let origin = plain::local_origin(positions.iter().map(|&position| position.into()));
    let positions = plain::narrow(positions, origin);
    Ok((Mesh { triangles: faces.triangulate(&positions)?, positions, ..Mesh::default() }, origin))
}

fn facet_count(bytes: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.first_chunk::<HEADER>()?.last_chunk()?) as usize)
}

/// Many binary files begin with "solid" too. But text has no zero bytes, and any four of it make a huge count.
fn is_text(bytes: &[u8]) -> bool {
    let start = words::unmarked(&bytes[..bytes.len().min(1024)]);
    let says_solid = start.trim_ascii_start().get(..5).is_some_and(|word| word.eq_ignore_ascii_case(b"solid"));
    let is_binary = |count| count <= limits::MAX_TRIANGLES || start[HEADER..].contains(&0);
    says_solid && !facet_count(&start).is_some_and(is_binary)
}

fn read_binary(bytes: &[u8], warnings: &mut Vec<String>) -> Result<(Mesh, DVec3), String> {
    let facets = facets(bytes, warnings)?;
    limits::check(3 * facets.len(), limits::MAX_VERTICES, "vertices")?;
    let mut positions = Vec::with_capacity(3 * facets.len());
    facets.iter().for_each(|facet| positions.extend_from_slice(&vectors(facet)[1..]));
    let mut faces = Faces::unshared(vec![3; facets.len()]);
    let place = |problem: Unusable| format!("triangle {}: {problem}", problem.vertex / 3);
    area::collapse_unseen(faces.iter_mut(), |vertex| vertex, &mut positions).map_err(place)?;
    let (mut mesh, origin) = into_mesh(faces, positions)?;
    let colors = plain::linear_colors(&colors(&bytes[..HEADER - 4], facets).unwrap_or_default(), Some(1.0));
    mesh.colors = colors.into_iter().flat_map(|color| [color; 3]).collect();
    Ok((mesh, origin))
}

/// Those that the header counts, and any that follow. Exporters that stream their output leave the count at 0, or stale.
fn facets<'a>(bytes: &'a [u8], warnings: &mut Vec<String>) -> Result<&'a [Facet], String> {
    let claimed = facet_count(bytes).ok_or("it is too short for binary STL, and ASCII STL begins with `solid`")?;
    let (facets, _) = bytes[HEADER..].as_chunks();
    let uncounted = facets.get(claimed..).ok_or_else(|| {
        format!("its header claims {claimed} triangles, but there is room for only {}; is it cut short?", facets.len())
    })?;
    let is_facet = |facet: &&Facet| {
        let [normal, corners @ ..] = vectors(facet);
        let has_normal = normal == Vec3::ZERO || normal.is_nan() || (normal.length() - 1.0).abs() < 0.01;
        claimed == 0 || has_normal && corners.iter().all(|&corner| area::is_usable(corner.into()))
    };
    let (facets, rest) = facets.split_at(claimed + uncounted.iter().take_while(is_facet).count());
    if !rest.is_empty() {
        let (count, spare) = (facets.len(), bytes.len() - HEADER - size_of_val(facets));
        warnings.push(format!("the {spare} bytes after its {count} triangles are left out; is its count too low?"));
    }
    Ok(facets)
}

/// The normal, and then the corners.
#[inline]
fn vectors(facet: &Facet) -> [Vec3; 4] {
    let (floats, _) = facet.as_chunks();
    [0, 3, 6, 9].map(|first| Vec3::from([0, 1, 2].map(|axis| f32::from_le_bytes(floats[first + axis]))))
}

/// Each facet's sRGB colour, if the file has any. The spare bytes hold five bits a channel and a flag, in three ways:
///
/// | Writer | Header | A facet has its own colour if | Lowest bits |
/// | --- | --- | --- | --- |
/// | VisCAM, SolidView | | the flag is set | blue |
/// | Materialise Magics | `COLOR=` and the RGBA of the other facets | the flag is clear | red |
/// | MeshLab | `COLOR=`, always with the same grey | the flag is set | red |
fn colors(comment: &[u8], facets: &[Facet]) -> Option<Vec<Vec3>> {
    const FLAG: u16 = 1 << 15;
    const DEFAULT_GREY: f32 = 0.8;
    const MESHLAB_GREY: &[u8] = b"\x7f\x7f\x7f ";
    let header = comment.windows(10).find_map(|text| text.strip_prefix(b"COLOR="));
    let magics = header.filter(|&rgba| rgba != MESHLAB_GREY);
    let base =
        magics.filter(|&rgba| rgba != [0; 4]).map(|rgba| Vec3::from([0, 1, 2].map(|i| f32::from(rgba[i]) / 255.0)));
    let spare = |facet: &Facet| u16::from_le_bytes([facet[FACET - 2], facet[FACET - 1]]);
    // Zeros throughout are unused bytes, and not black.
    let are_used = facets.iter().any(|facet| spare(facet) != 0);
    let own = |facet| {
        let channels = if header.is_some() { [0, 5, 10] } else { [10, 5, 0] };
        let has_color = are_used && (spare(facet) & FLAG == 0) == magics.is_some();
        has_color.then(|| Vec3::from(channels.map(|shift| f32::from(spare(facet) >> shift & 31) / 31.0)))
    };
    let other = base.unwrap_or(Vec3::splat(DEFAULT_GREY));
    let is_colored = base.is_some() || facets.iter().any(|facet| own(facet).is_some());
    is_colored.then(|| facets.iter().map(|facet| own(facet).unwrap_or(other)).collect())
}

fn read_text(text: &[u8]) -> Result<(Mesh, DVec3), String> {
    let (mut positions, mut sizes) = (Positions::default(), Vec::new());
    let mut words = Words::new(text);
    let (mut face_start, mut solid_is_open) = (0, false);
    while words.skip_blank_lines() {
        let before = words;
        let word = words.word().unwrap_or_default();
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
        if is("vertex") {
            positions.read(&mut words)?;
        } else if is("endloop") {
            let size = positions.list.len() - face_start;
            if size < 3 {
                return Err(words.problem(format_args!("a facet has {size} vertices, and needs 3")));
            }
            sizes.push(size as u32);
            face_start = positions.list.len();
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
    if solid_is_open || face_start < positions.list.len() {
        return Err(words.unexpected("`endsolid`"));
    }
    limits::check(positions.list.len(), limits::MAX_VERTICES, "vertices")?;
    let mut faces = Faces::unshared(sizes);
    area::collapse_unseen(faces.iter_mut(), |vertex| vertex, &mut positions.list)
        .map_err(|problem| positions.place(problem))?;
    into_mesh(faces, positions.list)
}
