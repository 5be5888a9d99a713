//! The camera, and the solid that it is in.

use glam::{DVec3, UVec2};

use crate::kernel::host;
use crate::scene::{Camera, Projection, Settings, Shape};

/// A sphere or a half-space of solid glass.
pub struct Solid {
    pub shape: Shape,
    pub material: u32,
}

pub fn pack(camera: &Camera, settings: &Settings, origin: DVec3) -> host::Camera {
    let [right, up, forward] = camera.axes();
    let view_height = match camera.projection {
        Projection::Perspective { fov } => 2.0 * libm::tan(fov.to_radians() / 2.0),
        Projection::Orthographic { height } => height,
    };
    host::Camera {
        position: (camera.position - origin).as_vec3(),
        lens_radius: camera.aperture_radius as f32,
        right: right.as_vec3(),
        // The shader divides by it.
        focus_distance: camera.focus_distance.unwrap_or(camera.position.distance(camera.look_at)).max(1e-18) as f32,
        up: up.as_vec3(),
        near: camera.near as f32,
        forward: forward.as_vec3(),
        range: ((camera.far - camera.near) as f32).min(host::FAR),
        middle: UVec2::new(settings.width, settings.height).as_vec2() / 2.0,
        pixel_size: (view_height / f64::from(settings.height)) as f32,
        orthographic: matches!(camera.projection, Projection::Orthographic { .. }).into(),
    }
}

/// The material around a point, or 0: that of the smallest sphere that holds it, or else of a plane that it is behind.
/// A mesh may be open, so a camera is never taken to be in one.
pub fn medium(solids: &[Solid], point: DVec3) -> u32 {
    let around = solids.iter().filter_map(|&Solid { shape, material }| match shape {
        Shape::Sphere { center, radius } if center.distance(point) < radius.abs() => {
            Some((radius.abs(), if radius > 0.0 { material } else { 0 }))
        }
        Shape::Plane { point: on_plane, normal } if normal.dot(point - on_plane) < 0.0 => Some((f64::MAX, material)),
        _ => None,
    });
    around.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, material)| material)
}
