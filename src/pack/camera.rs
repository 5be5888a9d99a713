use glam::{DVec3, UVec2};

use crate::kernel::host;
use crate::scene::{Camera, Projection, Settings};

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
