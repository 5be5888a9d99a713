//! What a model's own camera can see, by brute force: no tree has been built yet.

use glam::DVec3;
use rayon::prelude::*;

use super::extent::Extent;
use crate::scene::{AlphaMode, Camera, Color, Instance, Light, LightKind, Material, Projection, Scene};

/// The pixels along a side of the cube map in which a way out of a room is looked for. Each spans under a degree.
const CUBE_SIDE: usize = 128;
/// A room with no more open pixels than these, a thousandth of all, is as dark as a closed one.
const MOST_CRACKS: usize = 6 * CUBE_SIDE * CUBE_SIDE / 1000;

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
pub fn headlight(scene: &Scene, extent: &Extent, camera: &Camera) -> Option<Light> {
    let (position, bounds) = (camera.position, extent.bounds);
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
    let [right, up, forward] = camera.axes();
    let faces = [forward, -forward, right, -right, up, -up];
    let mut faces: Vec<_> = faces.into_par_iter().map(|ahead| wall_depths(scene, extent, position, ahead)).collect();
    if faces.iter().flatten().filter(|depth| depth.is_infinite()).count() > MOST_CRACKS {
        return None;
    }
    let (_, median, _) = faces[0].select_nth_unstable_by(CUBE_SIDE * CUBE_SIDE / 2, f64::total_cmp);
    // With what the walls pass on, white paint at that distance comes out near white.
    let intensity = (*median * *median).min(Scene::MAX_MAGNITUDE) as f32;
    Some(Light { kind: LightKind::Point { position, radius: 0.0 }, intensity: Color::splat(intensity) })
}

/// A depth buffer of the surfaces that let no light by, over one face of a cube map.
fn wall_depths(scene: &Scene, extent: &Extent, origin: DVec3, forward: DVec3) -> Vec<f64> {
    const HALF: f64 = CUBE_SIDE as f64 / 2.0;
    let (right, up) = forward.any_orthonormal_pair();
    let mut depths = vec![f64::INFINITY; CUBE_SIDE * CUBE_SIDE];
    for instance in &extent.instances {
        let &Material { alpha_mode, transmission, hides_back, .. } = &scene.materials[instance.material];
        if alpha_mode != AlphaMode::Opaque || transmission > 0.0 {
            continue;
        }
        for corners in extent.triangles(instance) {
            let corners = corners.map(|it| DVec3::from([right, up, forward].map(|axis| axis.dot(it - origin))));
            let [a, b, c] = corners;
            let (edges, volume) = ([b.cross(c), c.cross(a), a.cross(b)], a.dot(b.cross(c)));
            if hides_back && volume > 0.0 {
                continue;
            }
            let [columns, rows] = [0, 1].map(|axis| {
                let (low, high) = slope_range(corners.map(|corner| (corner[axis], corner.z)));
                (HALF + HALF * low) as usize..((HALF + HALF * high).ceil() as usize).min(CUBE_SIDE)
            });
            // Edge functions in homogeneous coordinates need no clipping (Olano and Greer 1997).
            for (x, y) in rows.flat_map(|y| columns.clone().map(move |x| (x, y))) {
                let ray = DVec3::new(x as f64 + 0.5 - HALF, y as f64 + 0.5 - HALF, HALF) / HALF;
                let weights = DVec3::from(edges.map(|edge| edge.dot(ray))) / volume;
                if weights.cmpge(DVec3::ZERO).all() {
                    depths[y * CUBE_SIDE + x] = depths[y * CUBE_SIDE + x].min(weights.element_sum().recip());
                }
            }
        }
    }
    depths
}

/// Bounds offset over depth for the points of a triangle that lie ahead, given both for each corner.
fn slope_range(corners: [(f64, f64); 3]) -> (f64, f64) {
    if corners.iter().all(|&(_, depth)| depth > 0.0) {
        let [a, b, c] = corners.map(|(offset, depth)| offset / depth);
        return (a.min(b).min(c), a.max(b).max(c));
    }
    let is_beyond = |side: f64| corners.iter().all(|&(offset, depth)| side * offset > depth);
    if is_beyond(-1.0) || is_beyond(0.0) || is_beyond(1.0) { (0.0, 0.0) } else { (-1.0, 1.0) }
}
