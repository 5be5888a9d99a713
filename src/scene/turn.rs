//! Rotations with the same bits on every platform, which glam's are not: it calls the system's sine.

use glam::{DAffine2, DQuat, DVec2, DVec3};

/// About a unit axis, in radians.
pub fn rotation(axis: DVec3, angle: f64) -> DQuat {
    let (sine, cosine) = libm::sincos(0.5 * angle);
    DQuat::from_vec4((axis * sine).extend(cosine))
}

/// Scales, turns by an angle in radians, and moves.
pub fn uv_transform(scale: DVec2, angle: f64, offset: DVec2) -> DAffine2 {
    let (sine, cosine) = libm::sincos(angle);
    DAffine2::from_cols(DVec2::new(cosine, sine) * scale.x, DVec2::new(-sine, cosine) * scale.y, offset)
}
