//! Tangents by MikkTSpace (Mikkelsen 2008), the frame in which normal maps are baked.

use bevy_mikktspace::{Geometry, TangentSpace};
use glam::{Affine2, Vec2, Vec3, Vec4};

use crate::scene::{Material, Mesh, Slot, Texture};

/// Gives the mesh tangents if `material` has a normal map and the mesh has none, and drops them if nothing needs them.
pub(crate) fn provide(mesh: &mut Mesh, material: &Material) {
    let map = [Slot::Normal, Slot::ClearcoatNormal].iter().find_map(|slot| material.textures.get(slot));
    let Some(Texture::Image(map)) = map else {
        mesh.tangents = Vec::new();
        return;
    };
    let uvs = &mesh.uvs[map.uv_set];
    if !mesh.tangents.is_empty() || uvs.is_empty() {
        return;
    }
    let tangents = vec![[Vec4::X + Vec4::W; 3]; mesh.triangles.len()];
    let mut corners = Corners { mesh, uvs, uv_transform: map.transform, tangents };
    // Its error type has no values.
    let _ = bevy_mikktspace::generate_tangents(&mut corners);
    let tangents = corners.tangents;
    assign(mesh, tangents.as_flattened());
}

/// Stores a tangent for each corner, with a copy of a vertex wherever its corners disagree.
fn assign(mesh: &mut Mesh, tangents: &[Vec4]) {
    let mut assigned = vec![None; mesh.positions.len()];
    let mut copies = std::collections::HashMap::new();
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

struct Corners<'a> {
    mesh: &'a Mesh,
    uvs: &'a [Vec2],
    uv_transform: Affine2,
    tangents: Vec<[Vec4; 3]>,
}

impl Corners<'_> {
    fn vertex(&self, face: usize, corner: usize) -> usize {
        self.mesh.triangles[face][corner] as usize
    }
}

impl Geometry for Corners<'_> {
    fn num_faces(&self) -> usize {
        self.mesh.triangles.len()
    }

    fn num_vertices_of_face(&self, _face: usize) -> usize {
        3
    }

    fn position(&self, face: usize, corner: usize) -> [f32; 3] {
        self.mesh.positions[self.vertex(face, corner)].into()
    }

    fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
        let flat = || {
            let [a, b, c] = [0, 1, 2].map(|corner| Vec3::from(self.position(face, corner)));
            (b - a).cross(c - a).normalize_or(Vec3::Z)
        };
        let smooth = self.mesh.normals.get(self.vertex(face, corner)).and_then(|normal| normal.try_normalize());
        smooth.unwrap_or_else(flat).into()
    }

    fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
        self.uv_transform.transform_point2(self.uvs[self.vertex(face, corner)]).into()
    }

    fn set_tangent(&mut self, space: Option<TangentSpace>, face: usize, corner: usize) {
        if let Some(tangent) = space.map(|space| Vec4::from(space.tangent_encoded())).filter(|t| t.is_finite()) {
            self.tangents[face][corner] = tangent;
        }
    }
}
