//! What a user describes: shapes, materials, lights and a camera. Knows no backend.
//!
//! Space is right-handed with y up, and positions are `f64` until they are packed. Colours are linear
//! Rec. 709, and angles are degrees. Texture coordinates start at an image's bottom left corner.

mod camera;
mod file;
pub mod import;
mod light;
mod load;
mod material;
mod mesh;
mod settings;
mod shape;
mod stage;
mod texture;
pub(crate) mod turn;
mod validate;
mod visible;

pub use camera::{Camera, Projection};
pub use import::Model;
pub use light::{Light, LightKind, Sky};
pub use load::Loaded;
pub use material::{AlphaMode, Material, Slot};
pub use mesh::{Instance, Mesh};
pub use settings::{Integrator, Settings};
pub use shape::{Object, Shape};
pub use stage::{Staging, Up};
pub use texture::{Bitmap, ImageTexture, Texture, Wrap};
pub(crate) use validate::validate_view;
pub(crate) use visible::Visible;

/// A linear Rec. 709 colour.
pub type Color = glam::Vec3;

/// Everything that decides an image.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// The image's size and quality.
    pub settings: Settings,
    /// Where the image is taken from.
    pub camera: Camera,
    /// What a ray sees when it hits nothing.
    pub sky: Sky,
    /// The materials that objects and instances name by index.
    pub materials: Vec<Material>,
    /// Shapes that are given by a formula.
    pub objects: Vec<Object>,
    /// The meshes that instances name by index.
    pub meshes: Vec<Mesh>,
    /// Placed copies of the meshes.
    pub instances: Vec<Instance>,
    /// Lights without a surface. A lamp is an object or instance with an emissive material.
    pub lights: Vec<Light>,
    /// More lights for [`Integrator::Whitted`] alone, which takes none from the sky.
    pub whitted_lights: Vec<Light>,
}

impl Scene {
    /// Adds a material and returns its index.
    pub fn add_material(&mut self, material: Material) -> usize {
        self.materials.push(material);
        self.materials.len() - 1
    }

    /// Whether it has something to show, and no light at all to show it by.
    pub fn is_dark(&self) -> bool {
        let is_empty = self.objects.is_empty() && self.instances.is_empty();
        let has_light = !matches!(self.sky, Sky::Color(Color::ZERO))
            || self.lights_in_use().next().is_some()
            || self.settings.ambient != Color::ZERO
            || self.materials.iter().any(|material| material.unlit || material.emission != Color::ZERO);
        !is_empty && !has_light && self.settings.integrator != Integrator::Normals
    }

    pub(crate) fn lights_in_use(&self) -> impl Iterator<Item = &Light> {
        let is_whitted = self.settings.integrator == Integrator::Whitted;
        self.lights.iter().chain(self.whitted_lights.iter().filter(move |_| is_whitted))
    }

    /// Adds a shape with a material of its own.
    pub fn add(&mut self, shape: Shape, material: Material) {
        let material = self.add_material(material);
        self.objects.push(Object { shape, material });
    }
}
