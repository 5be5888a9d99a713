//! Puts models into a scene.

use glam::{DAffine3, DMat3};
use rayon::prelude::*;

use super::Model;
use crate::scene::{Camera, Instance, Light, LightKind, Mesh, Scene};

/// A model whose meshes and materials are in a scene, ready for [`Scene::place`] on that scene.
#[derive(Clone, Debug)]
pub struct StoredModel {
    instances: Vec<Instance>,
    lights: Vec<Light>,
}

impl Scene {
    /// Takes a model's meshes and materials, without copying them. Nothing shows until the model is placed.
    ///
    /// Vertices that no surface uses are dropped, so that they sway neither framing nor precision.
    pub fn store(&mut self, model: Model) -> StoredModel {
        let Model { mut meshes, materials, mut instances, lights, .. } = model;
        meshes.par_iter_mut().for_each(Mesh::drop_unused);
        for instance in &mut instances {
            instance.mesh += self.meshes.len();
            instance.material += self.materials.len();
        }
        self.meshes.extend(meshes);
        self.materials.extend(materials);
        StoredModel { instances, lights }
    }

    /// Adds a copy of a stored model, lights included. `material` is an index that replaces the model's own materials.
    ///
    /// As in glTF, scaling moves a light and leaves its strength alone.
    pub fn place(&mut self, model: &StoredModel, transform: DAffine3, material: Option<usize>) {
        self.instances.extend(model.instances.iter().map(|instance| Instance {
            mesh: instance.mesh,
            material: material.unwrap_or(instance.material),
            transform: transform * instance.transform,
        }));
        self.lights.extend(model.lights.iter().map(|light| moved_light(light, transform)));
    }
}

impl StoredModel {
    /// How many instances each placement adds.
    pub fn instance_count(&self) -> usize {
        self.instances.len()
    }

    pub(crate) fn light_count(&self) -> usize {
        self.lights.len()
    }
}

/// The inverse transpose times the determinant, which exists for every matrix.
pub(crate) fn cofactors(m: DMat3) -> DMat3 {
    DMat3::from_cols(m.y_axis.cross(m.z_axis), m.z_axis.cross(m.x_axis), m.x_axis.cross(m.y_axis))
}

/// Rays need an inverse. A transform that flattens a mesh is given a little depth, and one that leaves no area is `None`.
pub(crate) fn invertible(mut transform: DAffine3) -> Option<DAffine3> {
    const DEPTH: f64 = 1e-6;
    // A flat matrix's cofactors map the direction that it loses to the normal of what is left.
    let restore = cofactors(transform.matrix3);
    let area = restore.to_cols_array().iter().map(|entry| entry * entry).sum::<f64>().sqrt();
    if transform.matrix3.determinant().abs() < 1e-3 * DEPTH * area * area.sqrt() {
        transform.matrix3 += restore * (DEPTH / area.sqrt());
    }
    (area > 0.0).then_some(transform)
}

pub(crate) fn moved_camera(camera: &Camera, transform: DAffine3) -> Camera {
    let turn = |direction| transform.transform_vector3(direction).normalize_or(direction);
    let (position, view) = (transform.transform_point3(camera.position), camera.look_at - camera.position);
    Camera { position, look_at: position + turn(view) * view.length(), up: turn(camera.up), ..*camera }
}

pub(super) fn moved_light(light: &Light, transform: DAffine3) -> Light {
    let mut light = light.clone();
    if let LightKind::Point { position, .. } | LightKind::Spot { position, .. } = &mut light.kind {
        *position = transform.transform_point3(*position);
    }
    if let LightKind::Spot { direction, .. } | LightKind::Sun { direction, .. } = &mut light.kind {
        *direction = transform.transform_vector3(*direction).normalize_or(*direction);
    }
    light
}

#[cfg(test)]
mod tests {
    use glam::DVec3;

    use super::*;
    use crate::scene::{Color, Material};

    #[test]
    fn a_model_placed_twice_is_stored_once() {
        let lamp = |position| Light { kind: LightKind::Point { position, radius: 0.0 }, intensity: Color::ONE };
        let model = Model {
            meshes: vec![Mesh::default()],
            materials: vec![Material::default()],
            instances: vec![Instance { mesh: 0, material: 0, transform: DAffine3::from_translation(DVec3::X) }],
            lights: vec![lamp(DVec3::Y)],
            ..Model::default()
        };
        let mut scene = Scene::default();
        let glass = scene.add_material(Material::glass(1.5));
        let stored = scene.store(model);
        scene.place(&stored, DAffine3::IDENTITY, None);
        scene.place(&stored, DAffine3::from_scale(DVec3::splat(3.0)), Some(glass));

        assert_eq!((scene.meshes.len(), scene.materials.len()), (1, 2));
        let placed: Vec<_> = scene.instances.iter().map(|copy| (copy.material, copy.transform.translation)).collect();
        assert_eq!(placed, [(1, DVec3::X), (glass, 3.0 * DVec3::X)]);
        assert_eq!(scene.lights, [lamp(DVec3::Y), lamp(3.0 * DVec3::Y)]);
    }
}
