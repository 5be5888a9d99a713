//! What a model's own camera can see, by brute force: no tree has been built yet.

use glam::DVec3;
use rayon::prelude::*;

use super::extent::Extent;
use crate::scene::{AlphaMode, Camera, Color, Instance, Light, LightKind, Material, Projection, Scene};

/// The rays that look for a way out of a room.
const RAYS: u32 = 48;

/// Whether some triangle may show: no side of the view has all of it beyond, and it is not seen from a hidden back.
pub fn sees_model(scene: &Scene, extent: &Extent, camera: &Camera) -> bool {
    let [right, up, forward] = camera.axes();
    let aspect = f64::from(scene.settings.width) / f64::from(scene.settings.height);
    let (slope, half_height) = match camera.projection {
        Projection::Perspective { fov } => (libm::tan(fov.to_radians() / 2.0), 0.0),
        Projection::Orthographic { height } => (0.0, height / 2.0),
    };
    let sides_beyond = |point: DVec3| {
        let [x, y, depth] = [right, up, forward].map(|axis| axis.dot(point - camera.position));
        let reach = half_height + slope * depth;
        let beyond =
            [x > reach * aspect, -x > reach * aspect, y > reach, -y > reach, depth < camera.near, depth > camera.far];
        beyond.into_iter().fold(0, |bits, is_beyond| bits << 1 | u8::from(is_beyond))
    };
    extent.instances.iter().any(|instance| {
        extent.triangles(instance).any(|[a, b, c]| {
            let view = if slope > 0.0 { a - camera.position } else { forward };
            let is_hidden = scene.materials[instance.material].hides_back && (b - a).cross(c - a).dot(view) > 0.0;
            !is_hidden && sides_beyond(a) & sides_beyond(b) & sides_beyond(c) == 0
        })
    })
}

/// A light at the camera, if that is shut in a room which has no light of its own.
pub fn headlight(scene: &Scene, extent: &Extent, position: DVec3) -> Option<Light> {
    let bounds = extent.bounds;
    let glows = |instance: &&Instance| {
        let material = &scene.materials[instance.material];
        material.unlit || material.emission != Color::ZERO
    };
    let has_lights = scene.lights.iter().any(|light| !matches!(light.kind, LightKind::Sun { .. }));
    if position.cmplt(bounds.low).any()
        || position.cmpgt(bounds.high).any()
        || has_lights
        || extent.instances.iter().any(glows)
    {
        return None;
    }
    let distances = (0..RAYS).map(|ray| distance_to_wall(scene, extent, position, spiral_direction(ray)));
    let mut distances = distances.collect::<Option<Vec<_>>>()?;
    let (_, median, _) = distances.select_nth_unstable_by(RAYS as usize / 2, f64::total_cmp);
    // With what the walls pass on, white paint at that distance comes out near white.
    let intensity = (*median * *median).min(Scene::MAX_MAGNITUDE) as f32;
    Some(Light { kind: LightKind::Point { position, radius: 0.0 }, intensity: Color::splat(intensity) })
}

/// A Fibonacci lattice on the sphere, from the zenith down.
fn spiral_direction(index: u32) -> DVec3 {
    const GOLDEN_ANGLE: f64 = 2.399_963_229_728_653;
    let height = 1.0 - (2.0 * f64::from(index) + 1.0) / f64::from(RAYS);
    let (sine, cosine) = libm::sincos(f64::from(index) * GOLDEN_ANGLE);
    (DVec3::new(cosine, 0.0, sine) * (1.0 - height * height).sqrt()).with_y(height)
}

/// To the nearest surface that lets no light by (Möller and Trumbore 1997).
fn distance_to_wall(scene: &Scene, extent: &Extent, origin: DVec3, direction: DVec3) -> Option<f64> {
    let nearest = |instance: &&Instance| {
        let &Material { alpha_mode, transmission, hides_back, .. } = &scene.materials[instance.material];
        let distance = |[a, b, c]: [DVec3; 3]| {
            let (across, offset) = (direction.cross(c - a), origin - a);
            let (volume, turned) = (across.dot(b - a), offset.cross(b - a));
            let [u, v, distance] = [across.dot(offset), turned.dot(direction), turned.dot(c - a)].map(|it| it / volume);
            (u >= 0.0 && v >= 0.0 && u + v <= 1.0 && distance > 0.0 && (volume > 0.0 || !hides_back))
                .then_some(distance)
        };
        let is_wall = alpha_mode == AlphaMode::Opaque && transmission == 0.0;
        is_wall.then(|| extent.triangles(instance).filter_map(distance).min_by(f64::total_cmp))?
    };
    extent.instances.par_iter().filter_map(nearest).min_by(f64::total_cmp)
}
