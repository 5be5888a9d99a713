//! A camera that shows all of a model, from a side that suits its shape.

use glam::{DMat3, DVec3, Vec3Swizzles};

use super::extent::Extent;
use crate::scene::import::cofactors;
use crate::scene::{Camera, Mesh, Projection, Scene};

/// A long lens, as for product photographs.
const FOV: f64 = 30.0;
/// The tangent of half of [`FOV`], written out so that it is the same on every machine.
const TAN_HALF_FOV: f64 = 0.267_949_192_431_122_7;
/// How much of the image's width or height the model takes up.
const FILL: f64 = 0.88;
/// Where a cube is seen from: the front, a little to the right and above.
const THREE_QUARTER_VIEW: DVec3 = DVec3::new(0.55, 0.38, 1.0);
/// A model that is thinner than this share of its size is flat.
const FLAT: f64 = 0.1;
/// The tangent of the least angle between the view and the vertical.
const LEAST_SLANT: f64 = 0.3;

pub fn frame(scene: &Scene, extent: &Extent) -> Camera {
    let back = facing_tilted_sheet(extent).unwrap_or_else(|| viewpoint(extent));
    let ([right, up], [slope_x, slope_y]) = (axes(back), slopes(scene));

    // Slide each side of the view's pyramid in until it touches the model. Opposite sides meet at the camera.
    let sides = [right + slope_x * back, slope_x * back - right, up + slope_y * back, slope_y * back - up];
    let [to_right, to_left, to_top, to_bottom] = extent.reach(sides);
    let distance = f64::max((to_right + to_left) / slope_x, (to_top + to_bottom) / slope_y);
    let position = 0.5 * ((to_right - to_left) * right + (to_top - to_bottom) * up + distance * back);
    let look_at = position - back * back.dot(position - extent.bounds.center());
    Camera { position, look_at, projection: Projection::Perspective { fov: FOV }, ..Camera::default() }
}

/// A camera that still shows all of the model as it circles the vertical through the model's middle.
pub fn frame_all_round(scene: &Scene, extent: &Extent) -> Camera {
    let (back, look_at) = (THREE_QUARTER_VIEW.normalize(), extent.bounds.center());
    let ([right, up], [slope_x, slope_y]) = (axes(back), slopes(scene));
    // A point's dot product with one of these is how far back the camera must be for it to clear that side.
    let sides = [back + right / slope_x, back + up / slope_y, back - up / slope_y].map(|it| (it.xz().length(), it.y));
    let distances = extent.largest(|point| {
        let (radius, height) = ((point - look_at).xz().length(), point.y - look_at.y);
        sides.map(|(outward, upward)| radius * outward + height * upward)
    });
    let position = look_at + back * distances.into_iter().fold(0.0, f64::max);
    Camera { position, look_at, projection: Projection::Perspective { fov: FOV }, ..Camera::default() }
}

/// Right and up, for a level camera.
fn axes(back: DVec3) -> [DVec3; 2] {
    let right = DVec3::Y.cross(back).normalize();
    [right, back.cross(right)]
}

/// The tangents of the angles that the model may span, to the side and upward.
fn slopes(scene: &Scene) -> [f64; 2] {
    let slope_y = FILL * TAN_HALF_FOV;
    [slope_y * f64::from(scene.settings.width) / f64::from(scene.settings.height), slope_y]
}

/// The direction from the model to the camera. It leans toward the broad sides, so a flat model is seen face on.
fn viewpoint(extent: &Extent) -> DVec3 {
    let size = extent.bounds.size();
    let side_areas = size.yzx() * size.zxy();
    let mut view = (THREE_QUARTER_VIEW * side_areas.map(f64::sqrt)).normalize_or(THREE_QUARTER_VIEW);
    // Never straight down, where up would have no meaning.
    view.z = view.z.max(LEAST_SLANT * view.y);
    // A sheet that faces away may be invisible from behind.
    let thinnest = size.min_position();
    if size[thinnest] < FLAT * size.max_element() && vector_area(extent)[thinnest] < -0.1 * side_areas[thinnest] {
        view[thinnest] = -view[thinnest];
    }
    view.normalize()
}

/// The direction that a flat model faces, if it is tilted so that its box does not show how flat it is.
fn facing_tilted_sheet(extent: &Extent) -> Option<DVec3> {
    let (normal, size) = (commonest_normal(extent)?, extent.bounds.size());
    let thickness: f64 = extent.reach([normal, -normal]).iter().sum();
    if thickness > FLAT * size.max_element() || thickness >= 0.5 * size.min_element() {
        return None;
    }
    let front = vector_area(extent).dot(normal);
    let is_open = front.abs() > 0.1 * (size.yzx() * size.zxy()).dot(normal.abs());
    let view = normal * if is_open { front } else { THREE_QUARTER_VIEW.dot(normal) }.signum();
    let level = view.xz().normalize_or(DVec3::Z.xz()) * view.xz().length().max(LEAST_SLANT * view.y.abs());
    Some(DVec3::new(level.x, view.y, level.y).normalize())
}

/// The axis that the most area faces along or against: the first eigenvector of the normals' second moment.
fn commonest_normal(extent: &Extent) -> Option<DVec3> {
    let mut moment = DMat3::ZERO;
    for (normal, weight) in extent.sample().map(|([a, b, c], weight)| ((b - a).cross(c - a), weight)) {
        let unit = normal.normalize_or_zero() * weight;
        moment += DMat3::from_cols(normal * unit.x, normal * unit.y, normal * unit.z);
    }
    // Each squaring doubles the lead of the first eigenvalue, until every column is a multiple of its vector.
    for _ in 0..8 {
        moment *= moment.diagonal().element_sum().recip();
        moment *= moment;
    }
    moment.col(moment.diagonal().max_position()).try_normalize()
}

/// The sum of the triangles' normals, each as long as its area. It is zero for a closed surface.
fn vector_area(extent: &Extent) -> DVec3 {
    let of_mesh = |mesh: &Mesh| {
        let corners = mesh.triangles.iter().map(|triangle| mesh.corners(*triangle));
        corners.map(|[a, b, c]| 0.5 * (b - a).cross(c - a)).sum::<DVec3>()
    };
    let areas: Vec<_> = extent.meshes.iter().map(of_mesh).collect();
    let placed = extent.instances.iter().map(|instance| (instance.transform.matrix3, areas[instance.mesh]));
    placed.map(|(matrix, area)| cofactors(matrix) * area * matrix.determinant().signum()).sum()
}
