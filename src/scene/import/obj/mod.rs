//! Wavefront OBJ: a mesh for each material.

mod libraries;
mod material;
mod mtl;
mod pictures;
mod statements;

use std::collections::HashMap;
use std::path::Path;

use glam::{DVec3, Vec3, Vec4};

use statements::{ABSENT, Corner, Part, Statements};

use super::finder::Finder;
use super::polygon::{Faces, area_normal};
use super::{Model, area, limits, plain, words};
use crate::scene::{Material, Mesh};

pub(super) use libraries::find_files;

pub(super) fn load(bytes: Vec<u8>, path: &Path, finder: &Finder) -> Result<Model, String> {
    let text = words::unmarked(&bytes);
    let Statements { mut positions, colors, uvs, mut normals, mut parts, libraries, skipped, .. } =
        Statements::read(&text)?;
    let faces = parts.iter_mut().flat_map(|part| part.faces.iter_mut());
    area::collapse_unseen(faces, |corner| corner.position, &mut positions.list)
        .map_err(|problem| positions.place(problem))?;
    let positions = positions.list;
    let mut numbering = Numbering::new(positions.len());
    add_smooth_normals(&mut parts, &positions, &mut normals, &mut numbering);
    let colors = plain::linear_colors(&colors, None);

    let mut warnings = Vec::from_iter(skipped);
    let names: Vec<_> = parts.iter().map(|part| part.material).collect();
    let materials = libraries::load(path, finder, &libraries, &names, &mut warnings)?;
    let origin = origin_of_visible(&parts, &materials, &positions);
    let positions = plain::narrow(positions, origin);

    let mut meshes = Vec::new();
    for (Part { faces, .. }, material) in parts.into_iter().zip(materials) {
        let corners = faces.corners.iter().map(|&corner| numbering.number(corner)).collect();
        let vertices = numbering.take();
        limits::check(vertices.len(), limits::MAX_VERTICES, "vertices")?;
        let position = |corner: &Corner| corner.position as usize;
        let mut mesh = Mesh {
            positions: vertices.iter().map(|corner| positions[position(corner)]).collect(),
            normals: gather(&vertices, |corner| normals.get(corner.normal as usize), Vec3::ZERO),
            uvs: [gather(&vertices, |corner| uvs.get(corner.uv as usize), glam::Vec2::ZERO), Vec::new()],
            colors: gather(&vertices, |corner| colors.get(position(corner)).filter(|rgb| !rgb.is_nan()), Vec4::ONE),
            ..Mesh::default()
        };
        mesh.triangles = Faces { corners, sizes: faces.sizes }.triangulate(&mesh.positions)?;
        let material = material.unwrap_or_else(|| plain::default_material(!mesh.colors.is_empty()));
        meshes.push((mesh, material));
    }
    plain::assemble(meshes, origin, path, &warnings)
}

fn origin_of_visible(parts: &[Part], materials: &[Option<Material>], positions: &[DVec3]) -> DVec3 {
    let visible =
        parts.iter().zip(materials).filter(|(_, material)| material.as_ref().is_none_or(|it| it.shows_at(1.0)));
    if visible.clone().count() == parts.len() {
        return plain::local_origin(positions.iter().copied());
    }
    plain::local_origin(
        visible.flat_map(|(part, _)| &part.faces.corners).map(|corner| positions[corner.position as usize]),
    )
}

/// An attribute of each vertex, or nothing if no vertex has it.
fn gather<'a, T: Copy + 'a>(vertices: &[Corner], look_up: impl Fn(&Corner) -> Option<&'a T>, absent: T) -> Vec<T> {
    if vertices.iter().all(|corner| look_up(corner).is_none()) {
        return Vec::new();
    }
    vertices.iter().map(|corner| *look_up(corner).unwrap_or(&absent)).collect()
}

/// Gives a normal to each corner that is in a smoothing group and has none.
///
/// Faces count by their angle at the vertex (Thürmer and Wüthrich 1998), so how they were split does not matter.
fn add_smooth_normals(parts: &mut [Part], positions: &[DVec3], normals: &mut Vec<Vec3>, numbering: &mut Numbering) {
    let given = normals.len() as u32;
    let mut points = Vec::new();
    for (face, &group) in parts.iter_mut().flat_map(|part| part.faces.iter_mut().zip(&part.smoothing)) {
        if face.iter().all(|corner| corner.normal < given) {
            continue;
        }
        if group == 0 {
            face.iter_mut().for_each(|corner| corner.normal = ABSENT);
            continue;
        }
        points.clear();
        points.extend(face.iter().map(|corner| positions[corner.position as usize]));
        let normal = area_normal(&points).normalize_or_zero().as_vec3();
        let edge =
            |from: usize| (*points.get(from + 1).unwrap_or(&points[0]) - points[from]).normalize_or_zero().as_vec3();
        let mut arriving = edge(points.len() - 1);
        for (index, corner) in face.iter_mut().enumerate() {
            corner.normal = given + numbering.number(Corner { position: corner.position, uv: ABSENT, normal: group });
            if corner.normal as usize == normals.len() {
                normals.push(Vec3::ZERO);
            }
            let leaving = edge(index);
            normals[corner.normal as usize] += normal * libm::acosf((-arriving.dot(leaving)).clamp(-1.0, 1.0));
            arriving = leaving;
        }
    }
    numbering.take();
}

/// Numbers distinct corners in order of appearance. Most positions have one, which is found without hashing.
struct Numbering {
    distinct: Vec<Corner>,
    /// For each position, the number of its first corner. It is stale unless that corner has this position.
    first: Vec<u32>,
    later: HashMap<Corner, u32, foldhash::fast::RandomState>,
}

impl Numbering {
    fn new(positions: usize) -> Self {
        Self { distinct: Vec::new(), first: vec![0; positions], later: HashMap::default() }
    }

    #[inline]
    fn number(&mut self, corner: Corner) -> u32 {
        let next = self.distinct.len() as u32;
        let first = &mut self.first[corner.position as usize];
        let number = match self.distinct.get(*first as usize) {
            Some(&known) if known == corner => *first,
            Some(known) if known.position == corner.position => *self.later.entry(corner).or_insert(next),
            _ => {
                *first = next;
                next
            }
        };
        if number == next {
            self.distinct.push(corner);
        }
        number
    }

    /// Returns the distinct corners, and starts again.
    fn take(&mut self) -> Vec<Corner> {
        self.later = HashMap::default();
        std::mem::take(&mut self.distinct)
    }
}
