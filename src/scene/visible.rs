//! Leaves out what is wholly transparent, so that it sways neither framing nor precision.

use super::{AlphaMode, Instance, Material, Mesh, Object, Scene, Slot, Texture};

/// The objects and instances of a valid scene that a ray can meet.
pub(crate) struct Visible<'a> {
    pub scene: &'a Scene,
    /// Whether each material shows anywhere.
    materials: Vec<bool>,
    /// Each mesh's greatest alpha.
    vertex_alphas: Vec<f32>,
}

impl<'a> Visible<'a> {
    pub fn of(scene: &'a Scene) -> Self {
        let alpha_of = |mesh: &Mesh| mesh.colors.iter().map(|color| color.w).reduce(f32::max).unwrap_or(1.0);
        Self {
            scene,
            materials: scene.materials.iter().map(shows_anywhere).collect(),
            vertex_alphas: scene.meshes.iter().map(alpha_of).collect(),
        }
    }

    /// Each with its index in the scene.
    pub fn objects(&self) -> impl Iterator<Item = (usize, &'a Object)> {
        self.scene.objects.iter().enumerate().filter(|(_, object)| self.materials[object.material])
    }

    /// Each with its index in the scene.
    pub fn instances(&self) -> impl Iterator<Item = (usize, &'a Instance)> {
        self.scene.instances.iter().enumerate().filter(|&(_, &Instance { mesh, material, .. })| {
            self.materials[material] && shows_at(&self.scene.materials[material], self.vertex_alphas[mesh])
        })
    }

    /// The index of the material of each object and instance.
    pub fn materials(&self) -> impl Iterator<Item = usize> {
        self.objects().map(|(_, it)| it.material).chain(self.instances().map(|(_, it)| it.material))
    }
}

fn shows_anywhere(material: &Material) -> bool {
    let texel_shows = |alpha: u8| shows_at(material, f32::from(alpha) * (1.0 / 255.0));
    let map_shows = |slot: &Slot| match material.textures.get(slot) {
        Some(Texture::Image(image)) => image.bitmap.pixels().any(|it| texel_shows(it[3])),
        _ => true,
    };
    shows_at(material, 1.0) && [Slot::Color, Slot::Alpha].iter().all(map_shows)
}

/// Whether a ray can meet the material where its alpha is multiplied by `factor`.
fn shows_at(material: &Material, factor: f32) -> bool {
    match material.alpha_mode {
        AlphaMode::Opaque => true,
        AlphaMode::Mask(cutoff) => material.alpha * factor >= cutoff,
        AlphaMode::Blend => material.alpha * factor > 0.0,
    }
}
