use glam::DVec3;

use super::validate::{Checked, coordinate, direction, length, point};

/// A shape with a material.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    /// Its geometry.
    pub shape: Shape,
    /// An index into the scene's materials.
    pub material: usize,
}

/// Geometry that is given by a formula.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// u runs once around +y, with 0.5 facing +z, and v from the bottom pole to the top.
    Sphere {
        /// Its middle.
        center: DVec3,
        /// A negative radius makes the inside the front.
        radius: f64,
    },
    /// Infinite. u and v are distances from `point`: along +x and -z on a floor.
    Plane {
        /// Any point on it.
        point: DVec3,
        /// Points to its front side.
        normal: DVec3,
    },
    /// `corner + s * u + t * v` for texture coordinates s and t in 0..1. Its front is `cross(u, v)`.
    Quad {
        /// Where both edges start.
        corner: DVec3,
        /// The first edge.
        u: DVec3,
        /// The second edge.
        v: DVec3,
    },
    /// u and v run from 0 to 1 across the square around it, in the directions that they have on a plane.
    Disk {
        /// Its middle.
        center: DVec3,
        /// Points to its front side.
        normal: DVec3,
        /// 0 or more.
        radius: f64,
    },
}

impl Shape {
    pub(super) fn check(&self) -> Checked {
        match *self {
            Self::Sphere { center, radius } => point("center", center).and(coordinate("radius", radius)),
            Self::Plane { point: on_plane, normal } => point("point", on_plane).and(direction("normal", normal)),
            Self::Quad { corner, u, v } => point("corner", corner).and(point("u", u)).and(point("v", v)),
            Self::Disk { center, normal, radius } => {
                point("center", center).and(direction("normal", normal)).and(length("radius", radius))
            }
        }
    }
}
