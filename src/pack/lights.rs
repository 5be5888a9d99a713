//! Light records, with the bounds that the light tree needs.

use std::f32::consts::PI;

use glam::{Vec3, Vec3A};
use obvhs::aabb::Aabb;

use super::materials::PackedMaterial;
use super::{Packed, lamp_overlap, light_tree};
use crate::kernel::host::{self, Light};
use crate::scene::{Color, LightKind, Scene};

/// A lamp's object, and its triangle if that is a mesh.
pub type Surface = (u32, Option<u32>);

/// A light on its way into the heap.
pub struct Emitter {
    pub record: Light,
    pub surface: Option<Surface>,
    pub emits_both_sides: bool,
    /// A lamp in the same place gives no light through it.
    pub hides_lamps: bool,
    pub bounds: Aabb,
    /// Radiant intensity at its strongest.
    pub intensity: f32,
    /// It sends no light against this direction.
    pub axis: Option<Vec3A>,
    /// `bounds` holds directions, not places.
    pub distant: bool,
}

impl Emitter {
    /// Light from within a ball. `gain` turns the record's emission into radiant intensity.
    pub fn ball(record: Light, center: Vec3, radius: f32, gain: f32) -> Self {
        let center = Vec3A::from(center);
        let intensity = record.emission.element_sum() / 3.0 * gain;
        Self {
            record,
            surface: None,
            emits_both_sides: false,
            hides_lamps: false,
            bounds: Aabb::new(center - radius, center + radius),
            intensity,
            axis: None,
            distant: false,
        }
    }

    /// Light from all around, whose mean radiance is the record's emission.
    pub fn surrounding(record: Light) -> Self {
        // The factor undoes the tree's softening of distances inside a box.
        Self { distant: true, ..Self::ball(record, Vec3::ZERO, 1.0, 1.5 * PI) }
    }

    /// A flat lamp that fills a `share` of the parallelogram of the record's edges. `outline` holds it.
    pub fn flat(record: Light, share: f64, outline: &[Vec3]) -> Self {
        let area = (record.u.as_dvec3().cross(record.v.as_dvec3()).length() * share) as f32;
        Self {
            bounds: outline.iter().fold(Aabb::empty(), |bounds, &point| bounds.union(&Aabb::from_point(point.into()))),
            axis: Some(record.normal.into()),
            ..Self::ball(Light { size: area, ..record }, record.point, 0.0, area)
        }
    }

    /// Ties a lamp to the surface that rays can hit.
    pub fn on_surface(mut self, material: &PackedMaterial, object: u32, triangle: Option<u32>) -> Self {
        if material.emission_varies {
            self.record.object = object;
            self.record.triangle = triangle.unwrap_or(0);
        }
        let &PackedMaterial { emits_both_sides, hides_lamps, .. } = material;
        let axis = self.axis.filter(|_| !emits_both_sides);
        Self { surface: Some((object, triangle)), axis, emits_both_sides, hides_lamps, ..self }
    }
}

pub fn without_surface(packed: &Packed, scene: &Scene) -> Vec<Emitter> {
    let cosine = |degrees: f64| libm::cos(degrees.to_radians());
    let point = |emission: Color, position, radius: f64, normal, fade: Vec3| {
        let (point, size) = (packed.local(position), radius as f32);
        Emitter::ball(
            Light { kind: host::LIGHT_POINT, point, size, emission, normal, u: fade, ..Default::default() },
            point,
            size,
            1.0,
        )
    };
    let emitters = scene.lights_in_use().map(|light| match light.kind {
        LightKind::Point { position, radius } => point(light.intensity, position, radius, Vec3::ZERO, Vec3::Y),
        LightKind::Spot { position, radius, direction, inner_angle, outer_angle } => {
            let axis = direction.normalize().as_vec3();
            let scale = (cosine(inner_angle) - cosine(outer_angle)).max(1e-6).recip();
            let fade = Vec3::new(scale as f32, (-cosine(outer_angle) * scale) as f32, 0.0);
            Emitter {
                axis: (outer_angle <= 90.0).then_some(axis.into()),
                ..point(light.intensity, position, radius, axis, fade)
            }
        }
        LightKind::Sun { direction, angle } => {
            let normal = -direction.normalize().as_vec3();
            let size = (1.0 - cosine(angle / 2.0)) as f32;
            let record = Light { kind: host::LIGHT_SUN, normal, size, emission: light.intensity, ..Default::default() };
            Emitter { distant: true, ..Emitter::ball(record, normal, (2.0 * size).sqrt(), 1.0) }
        }
    });
    emitters.collect()
}

/// Adds the lights and their tree, and tells each lamp's object where its light is.
pub fn pack(packed: &mut Packed, mut emitters: Vec<Emitter>, sky: Option<Emitter>) {
    emitters.retain(|emitter| emitter.intensity > 0.0);
    let surfaces = lamp_overlap::merge_twins(&mut emitters);
    let count = emitters.len() as u32;
    emitters.extend(sky);
    if emitters.is_empty() {
        return;
    }
    let first = packed.heap.push_all(emitters.iter().map(|emitter| emitter.record));
    for ((object, triangle), index) in surfaces {
        let (address, record) = (first + index * host::LIGHT_ROWS, packed.heap.get_mut::<host::Object>(object));
        match (triangle, record.light) {
            (None, _) => record.light = address,
            (Some(triangle), table) => packed.heap.slice_mut(table, triangle as usize + 1)[triangle as usize] = address,
        }
    }
    if emitters.len() as u32 > count {
        packed.params.sky.light = first + count * host::LIGHT_ROWS;
    }
    lamp_overlap::pack(packed, &emitters, first);
    packed.params.light_tree = light_tree::pack(&mut packed.heap, &mut emitters, first);
    packed.params.lights = first;
    packed.params.light_count = count;
    packed.overrides.has_lights = true;
    packed.overrides.has_lookup_lamps = emitters.iter().any(|emitter| emitter.record.object != 0);
}
