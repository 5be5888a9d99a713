//! Faces without area and vertices that no face needs. Neither can be seen, so neither may fail a load or cost precision.

use glam::DVec3;

use super::polygon::fan_normals;
use crate::scene::{Mesh, Scene};

/// A position that a face needs, and that cannot be rendered.
#[derive(Debug, thiserror::Error)]
#[error("the position {:?} {:?} {:?} is not finite, or is too large", position.x, position.y, position.z)]
pub(super) struct Unusable {
    pub vertex: usize,
    position: DVec3,
}

#[inline]
pub(super) fn is_usable(position: DVec3) -> bool {
    position.abs().cmple(DVec3::splat(Scene::MAX_COORDINATE)).all()
}

/// Whether a polygon is wider than the rounding of its coordinates, or has a position that leaves this in doubt.
#[inline]
pub(crate) fn has_area(points: &[DVec3]) -> bool {
    let noise = match points {
        [first, ..] if points.iter().copied().all(is_usable) => {
            let reach = |from: DVec3| points.iter().fold(DVec3::ZERO, |most, point| most.max((point - from).abs()));
            8.0 * f64::EPSILON * reach(DVec3::ZERO).max_element() * reach(*first).max_element()
        }
        [a, b, c] if a == b || b == c || c == a => return false,
        _ => 0.0,
    };
    !fan_normals(points).all(|normal| normal.abs().cmple(DVec3::splat(noise)).all())
}

/// Collapses each face without area to its first corner, and moves the vertices that no other face uses onto one that
/// is used. Nothing is renumbered, so attributes stay in step. `vertex` gives a corner's index into `positions`.
pub(super) fn collapse_unseen<'a, Corner: Copy + 'a, Position: Copy + Default + Into<DVec3>>(
    faces: impl Iterator<Item = &'a mut [Corner]>,
    vertex: impl Fn(Corner) -> u32,
    positions: &mut [Position],
) -> Result<(), Unusable> {
    let mut used = vec![false; positions.len()];
    let mut points = Vec::new();
    for face in faces.filter(|face| !face.is_empty()) {
        let vertices = || face.iter().map(|&corner| vertex(corner) as usize);
        points.clear();
        points.extend(vertices().map(|vertex| positions[vertex].into()));
        // A NaN is unequal to itself, so only the indices can show that a face around it has no area.
        let edges = vertices().zip(vertices().cycle().skip(1)).filter(|(from, to)| from != to);
        if edges.count() >= 3 && has_area(&points) {
            vertices().for_each(|vertex| used[vertex] = true);
        } else {
            face.fill(face[0]);
        }
    }
    let stand_in = used.iter().position(|&used| used).map(|first| positions[first]).unwrap_or_default();
    for (vertex, (position, used)) in positions.iter_mut().zip(used).enumerate() {
        if !used {
            *position = stand_in;
        } else if !is_usable((*position).into()) {
            return Err(Unusable { vertex, position: (*position).into() });
        }
    }
    Ok(())
}

/// Removes the triangles that [`collapse_unseen`] has left as points.
pub(super) fn remove_collapsed(Mesh { triangles, positions, .. }: &mut Mesh) {
    triangles.retain(|triangle| {
        let [a, b, c] = triangle.map(|vertex| positions[vertex as usize]);
        a != b || b != c
    });
}
