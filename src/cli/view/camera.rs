//! What gestures do to a camera. Drags are in heights of the image, rightwards and downwards.

use std::f64::consts::PI;

use gpurt::glam::{DQuat, DVec3};
use gpurt::scene::{Camera, Projection};

/// An orbit stops this far from straight above and below, in radians, where the image would flip.
const POLE_MARGIN: f64 = 0.01;
/// The digits that a gesture leaves in a length, counted from the first of the view's height.
const DIGITS: f64 = 6.0;

/// Turns about `look_at`, by half a turn for a drag across the image's height.
pub fn orbit(camera: &Camera, [x, y]: [f64; 2]) -> Camera {
    let (up, [right, ..], arm) = (camera.up.normalize(), camera.axes(), camera.position - camera.look_at);
    let polar = arm.angle_between(up);
    let tilt = (polar - PI * y).clamp(POLE_MARGIN, PI - POLE_MARGIN) - polar;
    let turn = DQuat::from_axis_angle(up, -PI * x) * DQuat::from_axis_angle(right, tilt);
    rounded(Camera { position: camera.look_at + turn * arm, ..camera.clone() })
}

/// Slides sideways, so that what is as deep as `look_at` follows the pointer.
pub fn pan(camera: &Camera, [x, y]: [f64; 2]) -> Camera {
    let [right, up, _] = camera.axes();
    let shift = (up * y - right * x) * view_height(camera);
    rounded(Camera { position: camera.position + shift, look_at: camera.look_at + shift, ..camera.clone() })
}

/// Shows `factor` times as much around `look_at`. What was in focus stays so.
pub fn zoom(camera: &Camera, factor: f64) -> Camera {
    if let Projection::Orthographic { height } = camera.projection {
        return rounded(Camera { projection: Projection::Orthographic { height: height * factor }, ..camera.clone() });
    }
    let retreat = distance(camera) * (factor - 1.0);
    rounded(Camera {
        position: camera.look_at.lerp(camera.position, factor),
        focus_distance: camera.focus_distance.map(|depth| depth + retreat).filter(|&depth| depth > 0.0),
        ..camera.clone()
    })
}

/// Moves `look_at` along the view axis to `depth`, which then is sharp and is the centre of orbits.
pub fn focus(camera: &Camera, depth: f64) -> Camera {
    let [.., forward] = camera.axes();
    rounded(Camera { look_at: camera.position + depth * forward, focus_distance: None, ..camera.clone() })
}

/// The lens's radius over the distance that is in focus, which sets the blur at any scale.
pub fn aperture(camera: &Camera) -> f64 {
    camera.aperture_radius / focus_distance(camera)
}

pub fn with_aperture(camera: &Camera, aperture: f64) -> Camera {
    rounded(Camera { aperture_radius: aperture * focus_distance(camera), ..camera.clone() })
}

/// A scene file's table for exactly this camera. `{:?}` writes each `f64` as TOML that reads back to the same bits.
pub fn to_toml(camera: &Camera) -> String {
    let Camera { position, look_at, up, projection, aperture_radius, focus_distance, near, far } = *camera;
    let vector = |key, value: DVec3| format!("{key} = {:?}\n", value.to_array());
    let number = |key, value: f64| format!("{key} = {value:?}\n");
    let default = Camera::default();
    let lines = [
        Some("[camera]\n".into()),
        Some(vector("position", position)),
        Some(vector("look_at", look_at)),
        (up != default.up).then(|| vector("up", up)),
        Some(match projection {
            Projection::Perspective { fov } => number("fov", fov),
            Projection::Orthographic { height } => format!("type = \"orthographic\"\n{}", number("height", height)),
        }),
        (aperture_radius != default.aperture_radius).then(|| number("aperture_radius", aperture_radius)),
        focus_distance.map(|depth| number("focus_distance", depth)),
        (near != default.near).then(|| number("near", near)),
        (far != default.far).then(|| number("far", far)),
    ];
    lines.into_iter().flatten().collect()
}

fn distance(camera: &Camera) -> f64 {
    camera.position.distance(camera.look_at)
}

fn focus_distance(camera: &Camera) -> f64 {
    camera.focus_distance.unwrap_or(distance(camera))
}

/// How much the image spans from bottom to top, at the depth of `look_at`.
fn view_height(camera: &Camera) -> f64 {
    match camera.projection {
        Projection::Perspective { fov } => 2.0 * distance(camera) * (fov.to_radians() / 2.0).tan(),
        Projection::Orthographic { height } => height,
    }
}

/// Drops digits far below a pixel, so that the camera's TOML is short as well as exact.
fn rounded(camera: Camera) -> Camera {
    let size = view_height(&camera).min(distance(&camera));
    let scale = 10_f64.powi((DIGITS - size.log10().ceil()).max(0.0) as i32);
    // Adding 0 turns -0 into 0.
    let round = |length: f64| (length * scale).round() / scale + 0.0;
    Camera {
        position: camera.position.map(round),
        look_at: camera.look_at.map(round),
        projection: match camera.projection {
            Projection::Orthographic { height } => Projection::Orthographic { height: round(height) },
            perspective => perspective,
        },
        aperture_radius: round(camera.aperture_radius),
        focus_distance: camera.focus_distance.map(round),
        ..camera
    }
}

#[cfg(test)]
mod tests {
    use gpurt::scene::Scene;

    use super::*;

    fn facing_the_origin() -> Camera {
        let projection = Projection::Perspective { fov: 90.0 };
        Camera { position: 4.0 * DVec3::Z, look_at: DVec3::ZERO, projection, ..Camera::default() }
    }

    #[test]
    fn the_scene_follows_the_pointer() {
        let camera = facing_the_origin();
        assert_eq!(orbit(&camera, [0.5, 0.0]).position, DVec3::new(-4.0, 0.0, 0.0));
        assert!(orbit(&camera, [0.0, 9.0]).position.abs_diff_eq(DVec3::new(0.0, 4.0, 0.04), 1e-3));
        assert_eq!(pan(&camera, [0.5, 0.25]).look_at, DVec3::new(-4.0, 2.0, 0.0));
        let closer = zoom(&Camera { focus_distance: Some(3.0), ..camera }, 0.5);
        assert_eq!((closer.position.z, closer.focus_distance), (2.0, Some(1.0)));
    }

    #[test]
    fn toml_reads_back_as_the_same_camera() {
        let unusual = Camera {
            position: DVec3::new(1e11, 1e-9, 0.1 + 0.2),
            up: DVec3::Z,
            projection: Projection::Orthographic { height: 3e-7 },
            aperture_radius: 1.0 / 3.0,
            focus_distance: Some(2.0),
            near: 0.5,
            far: 1e11,
            ..Camera::default()
        };
        for camera in [Camera::default(), orbit(&facing_the_origin(), [0.1, 0.2]), unusual] {
            assert_eq!(Scene::parse(&to_toml(&camera), "pasted.toml").unwrap().scene.camera, camera);
        }
    }
}
