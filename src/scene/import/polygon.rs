//! Splits faces into triangles.

use glam::{DVec3, Vec3, Vec3Swizzles};

use super::limits;

/// Faces with any number of corners.
#[derive(Debug)]
pub(super) struct Faces<Corner> {
    /// Each face's corners in turn.
    pub corners: Vec<Corner>,
    /// How many corners each face has.
    pub sizes: Vec<u32>,
}

impl<Corner> Default for Faces<Corner> {
    fn default() -> Self {
        Self { corners: Vec::new(), sizes: Vec::new() }
    }
}

impl<Corner> Faces<Corner> {
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut [Corner]> {
        let mut rest = &mut self.corners[..];
        self.sizes.iter().map_while(move |&size| rest.split_off_mut(..size as usize))
    }
}

impl Faces<u32> {
    /// Faces whose corners are each a vertex of their own, in order. The caller has held those to their limit.
    pub fn unshared(sizes: Vec<u32>) -> Self {
        Self { corners: (0..sizes.iter().sum()).collect(), sizes }
    }

    /// Triangles that cover the faces and keep their winding. The corners must be indices into `positions`.
    pub fn triangulate(mut self, positions: &[Vec3]) -> Result<Vec<[u32; 3]>, String> {
        let count = self.sizes.iter().map(|&size| size.saturating_sub(2) as usize).sum();
        limits::check(count, limits::MAX_TRIANGLES, "triangles")?;
        if self.sizes.iter().all(|&size| size == 3) {
            self.corners.shrink_to_fit();
            return Ok(bytemuck::cast_vec(self.corners));
        }
        let mut triangles = Vec::with_capacity(count);
        let mut points = Vec::new();
        for face in self.iter_mut().filter(|face| face.len() >= 3) {
            points.clear();
            points.extend(face.iter().map(|&corner| positions[corner as usize].as_dvec3()));
            let normal = area_normal(&points);
            if fan_normals(&points).all(|part| part.dot(normal) >= 0.0) {
                triangles.extend(face[1..].windows(2).map(|edge| [face[0], edge[0], edge[1]]));
            } else {
                limits::check(face.len(), limits::MAX_CONCAVE_CORNERS, "corners of one concave face")?;
                triangles.extend(clip_ears(&points, normal).iter().map(|ear| ear.map(|i| face[i as usize])));
            }
        }
        Ok(triangles)
    }
}

/// A polygon's normal, twice as long as its area.
pub(super) fn area_normal(points: &[DVec3]) -> DVec3 {
    fan_normals(points).sum()
}

/// The normals of the triangles that fan out from the first point. If none is flipped, they cover the polygon.
#[inline]
pub(super) fn fan_normals(points: &[DVec3]) -> impl Iterator<Item = DVec3> {
    points.windows(2).skip(1).map(|edge| (edge[0] - points[0]).cross(edge[1] - points[0]))
}

fn clip_ears(points: &[DVec3], normal: DVec3) -> Vec<[u32; 3]> {
    let flatten = [DVec3::yz, DVec3::zx, DVec3::xy][normal.abs().max_position()];
    let mut indices: Vec<u32> = Vec::new();
    earcut::Earcut::new().earcut(points.iter().map(|&point| flatten(point).to_array()), &[], &mut indices);
    let mut ears = indices.as_chunks().0.to_vec();
    // Earcut winds all its triangles one way, whichever way the polygon ran.
    let facing: DVec3 = ears.iter().map(|ear| area_normal(&ear.map(|i| points[i as usize]))).sum();
    if facing.dot(normal) < 0.0 {
        ears.iter_mut().for_each(|ear| ear.swap(1, 2));
    }
    ears
}
