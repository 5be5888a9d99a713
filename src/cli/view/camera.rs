//! What gestures do to a camera. Drags are in heights of the image, rightwards and downwards.

use std::f64::consts::PI;

use gpurt::glam::{DQuat, DVec3};
use gpurt::scene::{Camera, Projection};

/// An orbit stops this far from straight above and below, in radians, where the image would flip.
const POLE_MARGIN: f64 = 0.01;
/// The digits that a gesture leaves in a length, counted from the first of the view's height.
const DIGITS: f64 = 6.0;
/// What lies this many times as deep as both `look_at` and the image's median depth is background.
const BACKGROUND: f64 = 2.0;

/// The direction that is up in the world of a scene file. A camera's own `up` may lean with it, as exported ones do.
pub fn vertical(camera: &Camera) -> DVec3 {
    let (up, [right, _, forward]) = (camera.up.normalize(), camera.axes());
    // In a plan view, `up` only says which way is north. With +z, it is as likely a side view of a z-up world.
    if forward.abs_diff_eq(DVec3::NEG_Y, 1e-9) && up != DVec3::Z {
        return DVec3::Y;
    }
    if up.cmpne(DVec3::ZERO).bitmask().count_ones() == 1 {
        return up;
    }
    // A camera that looks steeply down has an `up` far from the vertical, but its horizon is still level.
    let is_level = |axis: DVec3| up.dot(axis) > 0.0 && right.dot(axis).abs() < 1e-3;
    let is_z_up = match (is_level(DVec3::Y), is_level(DVec3::Z)) {
        (y, z) if y != z => z,
        _ => up.z > up.y.abs(),
    };
    if is_z_up { DVec3::Z } else { DVec3::Y }
}

/// Turns about `look_at` with a level horizon, by half a turn for a drag across the image's height.
pub fn orbit(camera: &Camera, vertical: DVec3, [x, y]: [f64; 2]) -> Camera {
    let (level, arm) = (Camera { up: vertical, ..camera.clone() }, camera.position - camera.look_at);
    let (polar, allowed) = (arm.angle_between(vertical), POLE_MARGIN..=PI - POLE_MARGIN);
    // At a pole, only the camera's own `up` says which way it faces.
    let [right, ..] = if allowed.contains(&polar) { level.axes() } else { camera.axes() };
    let tilt = (polar - PI * y).clamp(*allowed.start(), *allowed.end()) - polar;
    let turn = DQuat::from_axis_angle(vertical, -PI * x) * DQuat::from_axis_angle(right, tilt);
    rounded(Camera { position: camera.look_at + turn * arm, ..level })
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

/// Makes `depth` sharp, and moves `look_at` there along the view axis, unless it is in the background.
///
/// Every gesture scales with the distance to `look_at`. From the horizon, one step would pass all that is in view.
pub fn focus(camera: &Camera, depth: f64, median_depth: f64) -> Camera {
    if depth > BACKGROUND * median_depth.max(distance(camera)) {
        return rounded(Camera { focus_distance: Some(depth), ..camera.clone() });
    }
    let [.., forward] = camera.axes();
    rounded(Camera { look_at: camera.position + depth * forward, focus_distance: None, ..camera.clone() })
}

/// The lens's radius over the subject's distance, which sets the blur at any scale.
pub fn aperture(camera: &Camera) -> f64 {
    camera.aperture_radius / subject_distance(camera)
}

pub fn with_aperture(camera: &Camera, aperture: f64) -> Camera {
    rounded(Camera { aperture_radius: aperture * subject_distance(camera), ..camera.clone() })
}

fn distance(camera: &Camera) -> f64 {
    camera.position.distance(camera.look_at)
}

/// That of `look_at`, or of the focus if it is nearer.
fn subject_distance(camera: &Camera) -> f64 {
    camera.focus_distance.unwrap_or(f64::INFINITY).min(distance(camera))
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
    use super::*;

    fn facing_the_origin() -> Camera {
        let projection = Projection::Perspective { fov: 90.0 };
        Camera { position: 4.0 * DVec3::Z, look_at: DVec3::ZERO, projection, ..Camera::default() }
    }

    #[test]
    fn the_scene_follows_the_pointer() {
        let camera = facing_the_origin();
        assert_eq!(orbit(&camera, DVec3::Y, [0.5, 0.0]).position, DVec3::new(-4.0, 0.0, 0.0));
        assert!(orbit(&camera, DVec3::Y, [0.0, 9.0]).position.abs_diff_eq(DVec3::new(0.0, 4.0, 0.04), 1e-3));
        assert_eq!(pan(&camera, [0.5, 0.25]).look_at, DVec3::new(-4.0, 2.0, 0.0));
        let closer = zoom(&Camera { focus_distance: Some(3.0), ..camera }, 0.5);
        assert_eq!((closer.position.z, closer.focus_distance), (2.0, Some(1.0)));
    }

    #[test]
    fn a_leaning_camera_orbits_level() {
        for world_up in [DVec3::Y, DVec3::Z] {
            for position in [[3.0, 1.0, 2.0], [1.0, 9.0, -2.0], [-1.0, -2.0, 9.0], [1.0, 9.0, 9.0]] {
                let level = Camera { position: position.into(), up: world_up, ..facing_the_origin() };
                let leaning = Camera { up: level.axes()[1], ..level.clone() };
                assert_eq!(vertical(&leaning), world_up, "from {position:?}");
                let turned = orbit(&leaning, world_up, [0.7, 0.0]);
                assert!((turned.position - level.position).dot(world_up).abs() < 1e-4 && turned.up == world_up);
            }
        }
    }

    #[test]
    fn a_view_from_straight_above_keeps_its_heading() {
        let above = Camera { position: 4.0 * DVec3::Y, up: DVec3::X, ..facing_the_origin() };
        assert_eq!(vertical(&above), DVec3::Y);
        assert!(orbit(&above, DVec3::Y, [0.0, 0.0]).axes()[1].abs_diff_eq(DVec3::X, 0.02));
    }

    #[test]
    fn the_background_takes_the_focus_but_not_the_pivot() {
        let camera = facing_the_origin();
        assert_eq!(focus(&camera, 500.0, 6.0), Camera { focus_distance: Some(500.0), ..camera.clone() });
        assert_eq!(focus(&camera, 500.0, 400.0).look_at.z, -496.0);
        assert_eq!(focus(&camera, 7.0, 1.0).look_at.z, -3.0);
    }
}
