//! Leaves out what is wholly transparent, so that it sways neither framing nor precision.

use std::collections::HashMap;
use std::ops::Range;

use glam::Vec2;

use super::{AlphaMode, ImageTexture, Instance, Material, Mesh, Object, Scene, Slot, Texture};

/// The objects and instances of a valid scene that a ray can meet.
pub(crate) struct Visible<'a> {
    pub scene: &'a Scene,
    /// Whether each material shows anywhere.
    materials: Vec<bool>,
    /// The same for each instance, by its vertex colours and the part of its maps that it uses.
    instances: Vec<bool>,
}

impl<'a> Visible<'a> {
    pub fn of(scene: &'a Scene) -> Self {
        let materials = Vec::from_iter(scene.materials.iter().map(|material| shows_on(material, None)));
        let mut known = HashMap::new();
        let instance_shows = |&Instance { mesh, material, .. }: &Instance| {
            let (described, mesh_itself) = (&scene.materials[material], Some(&scene.meshes[mesh]));
            described.alpha_mode == AlphaMode::Opaque
                || materials[material]
                    && *known.entry((mesh, material)).or_insert_with(|| shows_on(described, mesh_itself))
        };
        let instances = scene.instances.iter().map(instance_shows).collect();
        Self { scene, materials, instances }
    }

    /// Each with its index in the scene.
    pub fn objects(&self) -> impl Iterator<Item = (usize, &'a Object)> {
        self.scene.objects.iter().enumerate().filter(|(_, object)| self.materials[object.material])
    }

    /// Each with its index in the scene.
    pub fn instances(&self) -> impl Iterator<Item = (usize, &'a Instance)> {
        self.scene.instances.iter().enumerate().filter(|&(index, _)| self.instances[index])
    }

    /// The index of the material of each object and instance.
    pub fn materials(&self) -> impl Iterator<Item = usize> {
        self.objects().map(|(_, it)| it.material).chain(self.instances().map(|(_, it)| it.material))
    }
}

/// Whether some of a material shows on a mesh, or on any shape.
fn shows_on(material: &Material, mesh: Option<&Mesh>) -> bool {
    let vertex_alpha = mesh.and_then(|mesh| mesh.colors.iter().map(|color| color.w).reduce(f32::max)).unwrap_or(1.0);
    let map_shows = |slot: &Slot| {
        let Some(Texture::Image(image)) = material.textures.get(slot) else { return true };
        let [columns, rows] = texels_in_use(image, mesh);
        let mut alphas = rows.flat_map(|y| columns.clone().map(move |x| image.bitmap.get_pixel(x, y)[3]));
        alphas.any(|alpha| material.shows_at(vertex_alpha * f32::from(alpha) / 255.0))
    };
    material.shows_at(vertex_alpha) && [Slot::Color, Slot::Alpha].iter().all(map_shows)
}

/// The columns and rows of an atlas that a mesh's lookups can reach.
fn texels_in_use(image: &ImageTexture, mesh: Option<&Mesh>) -> [Range<u32>; 2] {
    let uvs = mesh.map_or(&[][..], |mesh| &mesh.uvs[image.uv_set]);
    let places = uvs.iter().map(|&uv| image.in_texels(uv));
    let (low, high) = places.fold((Vec2::MAX, Vec2::MIN), |(low, high), place| (low.min(place), high.max(place)));
    [(low.x, high.x, image.bitmap.width()), (low.y, high.y, image.bitmap.height())].map(|(low, high, size)| {
        // Filtering reaches half a texel further, and past an edge it may wrap.
        let (first, end) = ((low - 0.5).floor(), (high + 0.5).ceil());
        if 0.0 <= first && first < end && end <= size as f32 { first as u32..end as u32 } else { 0..size }
    })
}

impl Material {
    /// Whether a ray can meet it where its alpha is multiplied by `factor`.
    pub(super) fn shows_at(&self, factor: f32) -> bool {
        match self.alpha_mode {
            AlphaMode::Opaque => true,
            AlphaMode::Mask(cutoff) => self.alpha * factor >= cutoff,
            AlphaMode::Blend => self.alpha * factor > 0.0,
        }
    }
}
