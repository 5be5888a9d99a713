//! How brightly a model's own lights light it.

use glam::DVec3;

use crate::scene::{Light, LightKind, Scene};

/// What the lights bring to the median of the surface, shadows aside.
///
/// The median goes by area, so that a finely modelled bulb does not outvote the room.
pub fn typical_irradiance(Scene { lights, instances, meshes, .. }: &Scene) -> f64 {
    const INSTANCES: usize = 64;
    const TRIANGLES: usize = 64;
    if lights.is_empty() {
        return 0.0;
    }
    let mut samples = Vec::new();
    for instance in instances.iter().step_by(instances.len().div_ceil(INSTANCES).max(1)) {
        let mesh = &meshes[instance.mesh];
        let step = mesh.triangles.len().div_ceil(TRIANGLES).max(1);
        for &triangle in mesh.triangles.iter().step_by(step) {
            let [a, b, c] = mesh.corners(triangle).map(|corner| instance.transform.transform_point3(corner));
            let received: f64 = lights.iter().map(|light| irradiance(light, (a + b + c) / 3.0)).sum();
            samples.push((received, (b - a).cross(c - a).length() * step as f64));
        }
    }
    // A spot light may miss most of a model, and must still not burn out the rest.
    samples.retain(|&(received, _)| received > 0.0 && received.is_finite());
    samples.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut area_left = 0.5 * samples.iter().map(|&(_, area)| area).sum::<f64>();
    let median = samples.iter().find(|&&(_, area)| {
        area_left -= area;
        area_left <= 0.0
    });
    median.map_or(0.0, |&(received, _)| received)
}

fn irradiance(light: &Light, point: DVec3) -> f64 {
    let intensity = f64::from(light.intensity.max_element());
    match light.kind {
        LightKind::Sun { .. } => intensity,
        LightKind::Spot { position, direction, outer_angle, .. }
            if direction.angle_between(point - position).to_degrees() > outer_angle =>
        {
            0.0
        }
        LightKind::Point { position, .. } | LightKind::Spot { position, .. } => {
            intensity / position.distance_squared(point)
        }
    }
}
