//! PLY, in ASCII and in both byte orders (Turk, "The PLY Polygon File Format", 1994).

mod header;
mod tables;
mod values;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use glam::{DVec3, Vec2};
use rayon::prelude::*;

use header::{Format, Header};
use tables::{Colors, Tables};
use values::Binary;

use super::bitmap::Bitmaps;
use super::finder::Finder;
use super::polygon::Faces;
use super::words::{self, Words};
use super::{Model, area, files, limits, plain};
use crate::scene::{Bitmap, ImageTexture, Material, Mesh, Slot, Texture};

/// A mesh for each texture that faces name by its number, or `None` for none.
type Meshes = BTreeMap<Option<u32>, Mesh>;

pub(super) fn find_files(bytes: &[u8], path: &Path, finder: &Finder) {
    header::texture_names(&words::unmarked(bytes)).into_iter().for_each(|name| _ = finder.resolve(path, name));
}

pub(super) fn load(bytes: Vec<u8>, path: &Path, finder: &Finder) -> Result<Model, String> {
    let file = words::unmarked(&bytes);
    let tables = read_tables(&file)?;
    let (bitmaps, mut warnings) = (Bitmaps::default(), Vec::new());
    let load = |name| finder.resolve(path, name).and_then(|file| bitmaps.load(&file)).map(Arc::new);
    let loaded: Vec<_> = header::texture_names(&file).into_par_iter().map(load).collect();
    let pictures: Vec<_> =
        loaded.into_iter().map(|picture| files::optional(picture, &mut warnings)).collect::<Result<_, _>>()?;
    drop(file);
    drop(bytes);

    let (meshes, origin) = into_meshes(tables)?;
    let parts = meshes
        .into_iter()
        .map(|(number, mesh)| painted(mesh, number.and_then(|number| pictures.get(number as usize)?.clone())));
    plain::assemble(parts.collect(), origin, path, &warnings)
}

fn read_tables(file: &[u8]) -> Result<Tables, String> {
    let mut words = Words::new(file);
    let header = Header::read(&mut words)?;
    match header.format {
        Format::LittleEndian => Tables::read(&header, Binary::<false>(words.rest())),
        Format::BigEndian => Tables::read(&header, Binary::<true>(words.rest())),
        Format::Ascii => {
            words.skip_blank_lines();
            Tables::read(&header, words)
        }
    }
}

fn painted(mut mesh: Mesh, picture: Option<Arc<Bitmap>>) -> (Mesh, Material) {
    let picture = picture.filter(|_| !mesh.uvs[0].is_empty());
    let mut material = plain::default_material(picture.is_some() || !mesh.colors.is_empty());
    if let Some(picture) = picture {
        // Scanners store the colours both ways, and their product would be too dark.
        mesh.colors = Vec::new();
        material.textures.insert(Slot::Color, Texture::Image(ImageTexture::new(picture)));
    }
    (mesh, material)
}

/// The meshes, and the point that their positions are measured from.
fn into_meshes(tables: Tables) -> Result<(Meshes, DVec3), String> {
    let Tables {
        mut positions, normals, uvs, vertex_colors, mut faces, face_colors, face_textures, corner_uvs, ..
    } = tables;
    area::collapse_unseen(faces.iter_mut(), |vertex| vertex, &mut positions)
        .map_err(|problem| format!("vertex {}: {problem}", problem.vertex))?;
    let origin = plain::local_origin(positions.iter().copied());
    let linear = |colors: Colors| plain::linear_colors(&colors.encoded, colors.white);
    let (positions, colors) = (plain::narrow(positions, origin), linear(vertex_colors));
    let mut shared = Mesh { positions, normals, uvs: [uvs, Vec::new()], colors, ..Mesh::default() };
    let has_face_colors = shared.colors.is_empty() && face_colors.encoded.len() == faces.sizes.len();
    if corner_uvs.is_empty() && face_textures.is_empty() && !has_face_colors {
        shared.triangles = faces.triangulate(&shared.positions)?;
        return Ok((Meshes::from([(Some(0), shared)]), origin));
    }

    // What belongs to a face or a corner needs a vertex for each corner.
    limits::check(faces.corners.len(), limits::MAX_VERTICES, "vertices")?;
    let face_colors = if has_face_colors { linear(face_colors) } else { Vec::new() };
    let mut parts = BTreeMap::<_, (Mesh, Vec<u32>)>::new();
    let mut corners = faces.corners.iter().map(|&vertex| vertex as usize).enumerate();
    for (face, &size) in faces.sizes.iter().enumerate() {
        let (mesh, sizes) = parts.entry(face_textures.get(face).copied().unwrap_or(Some(0))).or_default();
        sizes.push(size);
        for (corner, vertex) in corners.by_ref().take(size as usize) {
            let own_uv = (!corner_uvs.is_empty()).then(|| corner_uvs.get(corner).unwrap_or(&Vec2::ZERO));
            mesh.positions.push(shared.positions[vertex]);
            mesh.normals.extend(shared.normals.get(vertex));
            mesh.uvs[0].extend(own_uv.or(shared.uvs[0].get(vertex)));
            mesh.colors.extend(face_colors.get(face).or(shared.colors.get(vertex)));
        }
    }
    let meshes = parts.into_iter().map(|(texture, (mesh, sizes))| {
        let triangles = Faces::unshared(sizes).triangulate(&mesh.positions)?;
        Ok((texture, Mesh { triangles, ..mesh }))
    });
    Ok((meshes.collect::<Result<_, String>>()?, origin))
}
