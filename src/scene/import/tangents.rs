//! Tangents by MikkTSpace (Mikkelsen 2008), the frame in which normal maps are baked.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use bevy_mikktspace::{Geometry, TangentSpace};
use glam::{Vec2, Vec3, Vec4};

use crate::scene::{Mesh, Texture};

/// The algorithm takes some 400 bytes a face. Pieces of this size stay in the cache, and keep every core busy.
const FACES_PER_PIECE: usize = 4096;

/// Gives the mesh tangents if there is a normal map and the mesh has none, and drops them if nothing needs them.
pub(crate) fn provide(mesh: &mut Mesh, normal_map: Option<&Texture>) {
    let uv_set = match normal_map {
        Some(Texture::Image(map)) => map.uv_set,
        Some(_) => 0,
        None => return mesh.tangents = Vec::new(),
    };
    let uvs = &mesh.uvs[if mesh.uvs[uv_set].is_empty() { 0 } else { uv_set }];
    if !mesh.tangents.is_empty() || uvs.is_empty() {
        return;
    }
    let tangents = Surface { mesh, uvs }.tangents(FACES_PER_PIECE);
    assign(mesh, tangents.as_flattened());
}

/// Stores a tangent for each corner, with a copy of a vertex wherever its corners disagree.
fn assign(mesh: &mut Mesh, tangents: &[Vec4]) {
    let mut assigned = vec![None; mesh.positions.len()];
    let mut copies = HashMap::new();
    let mut originals = Vec::new();
    for (corner, &tangent) in mesh.triangles.as_flattened_mut().iter_mut().zip(tangents) {
        if *assigned[*corner as usize].get_or_insert(tangent) != tangent {
            *corner = *copies.entry((*corner, tangent.to_array().map(f32::to_bits))).or_insert_with(|| {
                originals.push(*corner as usize);
                assigned.push(Some(tangent));
                assigned.len() as u32 - 1
            });
        }
    }
    mesh.tangents = assigned.into_iter().map(Option::unwrap_or_default).collect();
    append_copies(&mut mesh.positions, &originals);
    append_copies(&mut mesh.normals, &originals);
    append_copies(&mut mesh.colors, &originals);
    mesh.uvs.iter_mut().for_each(|uvs| append_copies(uvs, &originals));
}

fn append_copies<T: Copy>(attribute: &mut Vec<T>, originals: &[usize]) {
    if !attribute.is_empty() {
        attribute.reserve_exact(originals.len());
        originals.iter().for_each(|&original| attribute.push(attribute[original]));
    }
}

struct Surface<'a> {
    mesh: &'a Mesh,
    uvs: &'a [Vec2],
}

impl Surface<'_> {
    /// The tangent at each corner of each face.
    fn tangents(&self, faces_per_piece: usize) -> Vec<[Vec4; 3]> {
        let faces = (0..self.mesh.triangles.len()).collect();
        let whole = Piece { surface: self, faces, low: Vec3::NEG_INFINITY, high: Vec3::INFINITY, found: Vec::new() };
        let tangents = Mutex::new(vec![[Vec4::X + Vec4::W; 3]; self.mesh.triangles.len()]);
        whole.solve(faces_per_piece, &tangents);
        tangents.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn corners(&self, face: usize) -> [Vec3; 3] {
        self.mesh.triangles[face].map(|vertex| self.mesh.positions[vertex as usize])
    }
}

/// A half-open box, and every face that has a corner in it.
///
/// A tangent depends only on the faces that meet at its position, so each piece can be solved alone.
struct Piece<'a> {
    surface: &'a Surface<'a>,
    faces: Vec<usize>,
    low: Vec3,
    high: Vec3,
    /// Faces and corners in the box, with their tangents.
    found: Vec<(usize, usize, Vec4)>,
}

impl Piece<'_> {
    fn solve(mut self, most_faces: usize, tangents: &Mutex<Vec<[Vec4; 3]>>) {
        if let Some([first, second]) = (self.faces.len() > most_faces).then(|| self.halves()).flatten() {
            drop(self);
            rayon::join(|| first.solve(most_faces, tangents), || second.solve(most_faces, tangents));
            return;
        }
        // Its error type has no values.
        let _ = bevy_mikktspace::generate_tangents(&mut self);
        let mut tangents = tangents.lock().unwrap_or_else(PoisonError::into_inner);
        self.found.into_iter().for_each(|(face, corner, tangent)| tangents[face][corner] = tangent);
    }

    /// Cuts it across its longest side, at the median of a sample. `None` if too many faces span the cut.
    fn halves(&self) -> Option<[Self; 2]> {
        // A large prime stride does not fall in step with the rows of a grid.
        let sampled = (0..101).map(|step| self.faces[step * 15_485_863 % self.faces.len()]);
        let corners = sampled.flat_map(|face| self.surface.corners(face));
        let mut sample: Vec<_> = corners.filter(|&corner| self.holds(corner)).collect();
        let reach = |further: fn(Vec3, Vec3) -> Vec3| sample.iter().copied().reduce(further);
        let axis = (reach(Vec3::max)? - reach(Vec3::min)?).max_position();
        sample.sort_by(|a, b| a[axis].total_cmp(&b[axis]));
        let cut = sample[sample.len() / 2][axis];

        let mut halves = [(); 2].map(|()| Self { faces: Vec::new(), found: Vec::new(), ..*self });
        (halves[0].high[axis], halves[1].low[axis]) = (cut, cut);
        for &face in &self.faces {
            let corners = self.surface.corners(face);
            for half in &mut halves {
                if corners.iter().any(|&corner| half.holds(corner)) {
                    half.faces.push(face);
                }
            }
        }
        halves.iter().all(|half| 4 * half.faces.len() < 3 * self.faces.len()).then_some(halves)
    }

    fn holds(&self, point: Vec3) -> bool {
        (point.cmpge(self.low) & point.cmplt(self.high)).all()
    }

    fn vertex(&self, face: usize, corner: usize) -> usize {
        self.surface.mesh.triangles[self.faces[face]][corner] as usize
    }
}

impl Geometry for Piece<'_> {
    fn num_faces(&self) -> usize {
        self.faces.len()
    }

    fn num_vertices_of_face(&self, _face: usize) -> usize {
        3
    }

    fn position(&self, face: usize, corner: usize) -> [f32; 3] {
        self.surface.mesh.positions[self.vertex(face, corner)].into()
    }

    fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
        let flat = || {
            let [a, b, c] = self.surface.corners(self.faces[face]);
            (b - a).cross(c - a).normalize_or(Vec3::Z)
        };
        let smooth = self.surface.mesh.normals.get(self.vertex(face, corner));
        smooth.and_then(|normal| normal.try_normalize()).unwrap_or_else(flat).into()
    }

    fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
        self.surface.uvs[self.vertex(face, corner)].into()
    }

    fn set_tangent(&mut self, space: Option<TangentSpace>, face: usize, corner: usize) {
        let Some(tangent) = space.map(|space| Vec4::from(space.tangent_encoded())) else { return };
        if tangent.is_finite() && self.holds(self.position(face, corner).into()) {
            self.found.push((self.faces[face], corner, tangent));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_give_the_tangents_of_the_whole() {
        const SIDE: u32 = 30;
        let uvs: Vec<_> = (0..SIDE * SIDE).map(|i| Vec2::new((i % SIDE) as f32, (i / SIDE) as f32)).collect();
        let cells = (0..SIDE * (SIDE - 1)).filter(|i| i % SIDE < SIDE - 1);
        let mesh = Mesh {
            triangles: cells.flat_map(|i| [[i, i + 1, i + SIDE], [i + 1, i + SIDE + 1, i + SIDE]]).collect(),
            positions: uvs.iter().map(|uv| Vec3::new(uv.x, uv.y + (uv.x * uv.y).sin() / 3.0, uv.x.cos())).collect(),
            normals: vec![Vec3::Z; uvs.len()],
            ..Mesh::default()
        };
        let surface = Surface { mesh: &mesh, uvs: &uvs };
        assert_eq!(surface.tangents(50), surface.tangents(usize::MAX));
    }
}
