//! The rules that a scene must meet before it is rendered.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::Arc;

use bytemuck::Pod;
use glam::DVec3;
use rayon::prelude::*;

use super::import::limits;
use super::{
    AlphaMode, Camera, Color, Instance, Light, LightKind, Material, Mesh, Projection, Scene, Settings, Sky, Slot,
    Texture,
};
use crate::{Error, Result};

/// A value that breaks a rule.
#[derive(Debug, thiserror::Error)]
#[error("`{key}` {problem}")]
pub(super) struct Fault {
    /// The field's name, which is also its key in a scene file.
    pub key: &'static str,
    pub problem: String,
}

pub(super) type Checked = Result<(), Fault>;

/// How large a scene is.
pub(crate) struct Census {
    pub triangles: usize,
    /// Counts each placed copy.
    pub lamp_triangles: usize,
    pub texels: usize,
}

impl Scene {
    /// The most objects, and likewise the most materials and lights.
    pub const MAX_ITEMS: usize = 1 << 24;
    /// The largest coordinate or length. The triangle test multiplies three, which still fits an `f32`.
    pub const MAX_COORDINATE: f64 = 1e12;
    /// The largest brightness, or any other number. Its square still fits an `f32`.
    pub const MAX_MAGNITUDE: f64 = 1e18;
    /// The least that a scene's brightest light may be, unless it has none. Samples far below it are still normal `f32`s.
    pub const MIN_BRIGHTNESS: f64 = 1e-24;
    /// The least that a scene's largest object may measure. Squares of distances far below it are still normal `f32`s.
    pub const MIN_SIZE: f64 = 1e-9;

    /// Checks that indices are in range, and that values are finite, meaningful and within the limits.
    ///
    /// Rendering does this first. Shapes without area and lamps without strength are valid.
    pub fn validate(&self) -> Result<()> {
        validate_view(&self.camera, &self.settings)?;
        self.sky.check().map_err(within("sky"))?;
        each("materials", &self.materials, Material::check)?;
        each("lights", &self.lights, Light::check)?;
        each("whitted_lights", &self.whitted_lights, Light::check)?;
        each("meshes", &self.meshes, Mesh::check)?;
        each("objects", &self.objects, |object| {
            index("material", object.material, self.materials.len())?;
            object.shape.check()
        })?;
        let reaches: Vec<_> = self.meshes.par_iter().map(|mesh| largest(&mesh.positions)).collect();
        each("instances", &self.instances, |instance| {
            index("mesh", instance.mesh, self.meshes.len())?;
            index("material", instance.material, self.materials.len())?;
            instance.check(reaches[instance.mesh])
        })?;
        self.check_counts().map_err(within("scene"))
    }

    /// The things that a small file can multiply. Indices must be in range.
    pub(crate) fn census(&self) -> Census {
        let lamps = self.instances.iter().filter(|instance| self.materials[instance.material].emission != Color::ZERO);
        let textures = self.materials.iter().flat_map(|material| material.textures.values());
        let bitmaps = textures.filter_map(|texture| match texture {
            Texture::Image(image) => Some((Arc::as_ptr(&image.bitmap), image.bitmap.pixels().len())),
            _ => None,
        });
        Census {
            triangles: self.meshes.iter().map(|mesh| mesh.triangles.len()).sum(),
            lamp_triangles: lamps.map(|instance| self.meshes[instance.mesh].triangles.len()).sum(),
            texels: bitmaps.collect::<HashMap<_, _>>().values().sum(),
        }
    }

    fn check_counts(&self) -> Checked {
        let census = self.census();
        let counts = [
            ("triangles", census.triangles, limits::MAX_TRIANGLES),
            ("emissive triangles", census.lamp_triangles, limits::MAX_LAMP_TRIANGLES),
            ("texels", census.texels, limits::MAX_TEXELS),
            ("objects", self.objects.len(), Self::MAX_ITEMS),
            ("instances", self.instances.len(), limits::MAX_INSTANCES),
            ("materials", self.materials.len(), Self::MAX_ITEMS),
            ("lights", self.lights.len() + self.whitted_lights.len(), Self::MAX_ITEMS),
        ];
        counts.into_iter().try_for_each(|(key, count, most)| {
            require(count <= most, key, format_args!("number {count}, and the limit is {most}"))
        })
    }
}

/// The part of [`Scene::validate`] that a moved camera needs.
pub(crate) fn validate_view(camera: &Camera, settings: &Settings) -> Result<()> {
    settings.check().map_err(within("settings"))?;
    camera.check().map_err(within("camera"))
}

fn within(part: &str) -> impl Fn(Fault) -> Error {
    move |fault| Error::Invalid(format!("{part}: {fault}"))
}

impl Settings {
    pub(super) fn check(&self) -> Checked {
        between("width", self.width, 1..=Self::MAX_SIDE)?;
        between("height", self.height, 1..=Self::MAX_SIDE)?;
        let (pixels, most) = (u64::from(self.width) * u64::from(self.height), Self::MAX_PIXELS);
        require(pixels <= most, "width", format_args!("times `height` is {pixels} pixels, and the limit is {most}"))?;
        between("samples", self.samples, 1..=Self::MAX_SAMPLES)?;
        between("max_bounces", self.max_bounces, 0..=Self::MAX_BOUNCES)?;
        between("exposure", self.look.exposure, -100.0..=100.0)?;
        self.clamp.map_or(Ok(()), |clamp| positive("clamp", clamp.into()))?;
        radiance("ambient", self.ambient)
    }
}

impl Camera {
    pub(super) fn check(&self) -> Checked {
        point("position", self.position)?;
        point("look_at", self.look_at)?;
        require(self.position.distance(self.look_at) > 0.0, "look_at", "must differ from `position`")?;
        direction("up", self.up)?;
        match self.projection {
            Projection::Perspective { fov } => {
                require(fov > 0.0 && fov < 180.0, "fov", format_args!("must be above 0 and below 180, not {fov}"))?;
            }
            Projection::Orthographic { height } => positive("height", height).and(coordinate("height", height))?,
        }
        length("aperture_radius", self.aperture_radius)?;
        self.focus_distance.map_or(Ok(()), |distance| positive("focus_distance", distance))?;
        length("near", self.near)?;
        require(self.far > self.near, "far", format_args!("must be beyond `near`, which is {}", self.near))
    }
}

impl Sky {
    pub(super) fn check(&self) -> Checked {
        match self {
            Self::Color(color) => radiance("color", *color),
            Self::Gradient { bottom, top } => radiance("bottom", *bottom).and(radiance("top", *top)),
            Self::Image { image, rotate, strength } => {
                let size = u64::from(image.width) * u64::from(image.height);
                require(size > 0 && size == image.pixels.len() as u64, "image", "must hold width * height pixels")?;
                between("image.width", image.width, 1..=Settings::MAX_SIDE)?;
                between("image.height", image.height, 1..=Settings::MAX_SIDE)?;
                finite("rotate", *rotate)?;
                not_negative("strength", *strength)
            }
        }
    }
}

impl Light {
    pub(super) fn check(&self) -> Checked {
        radiance("intensity", self.intensity)?;
        match self.kind {
            LightKind::Point { position, radius } => point("position", position).and(length("radius", radius)),
            LightKind::Spot { position, radius, direction: axis, inner_angle, outer_angle } => {
                point("position", position)?;
                length("radius", radius)?;
                direction("direction", axis)?;
                between("outer_angle", outer_angle, 0.0..=180.0)?;
                between("inner_angle", inner_angle, 0.0..=outer_angle)
            }
            LightKind::Sun { direction: travel, angle } => {
                direction("direction", travel).and(between("angle", angle, 0.0..=180.0))
            }
        }
    }
}

impl Material {
    pub(super) fn check(&self) -> Checked {
        let shares = [
            ("alpha", self.alpha),
            ("metallic", self.metallic),
            ("roughness", self.roughness),
            ("specular", self.specular),
            ("transmission", self.transmission),
            ("clearcoat", self.clearcoat),
            ("clearcoat_roughness", self.clearcoat_roughness),
            ("sheen_roughness", self.sheen_roughness),
        ];
        shares.into_iter().try_for_each(|(key, share)| between(key, share, 0.0..=1.0))?;
        reflectance("color", self.color)?;
        reflectance("attenuation_color", self.attenuation_color)?;
        reflectance("sheen_color", self.sheen_color)?;
        radiance("specular_color", self.specular_color)?;
        radiance("emission", self.emission)?;
        let bubble = "must be at least 1; for a bubble, put a sphere with a negative radius inside the glass";
        require(self.ior >= 1.0, "ior", bubble).and(finite("ior", self.ior))?;
        require(self.attenuation_distance > 0.0, "attenuation_distance", "must be above 0")?;
        finite("normal_scale", self.normal_scale)?;
        finite("clearcoat_normal_scale", self.clearcoat_normal_scale)?;
        if let AlphaMode::Mask(cutoff) = self.alpha_mode {
            not_negative("alpha_cutoff", cutoff)?;
        }
        for (slot, texture) in &self.textures {
            texture.check()?;
            if ![Slot::Emission, Slot::SpecularColor].contains(slot) {
                texture.pattern_colors().iter().try_for_each(|&color| reflectance("colors", color))?;
            }
        }
        Ok(())
    }
}

impl Texture {
    fn pattern_colors(&self) -> &[Color] {
        match self {
            Self::Checker { colors, .. } => colors,
            Self::Gradient { corners } => corners,
            Self::Image(_) => &[],
        }
    }

    pub(super) fn check(&self) -> Checked {
        self.pattern_colors().iter().try_for_each(|&color| radiance("colors", color))?;
        match self {
            Self::Checker { squares, .. } => point("squares", squares.extend(0.0).into()),
            Self::Gradient { .. } => Ok(()),
            Self::Image(texture) => {
                between("bitmap.width", texture.bitmap.width(), 1..=limits::MAX_TEXTURE_SIDE)?;
                between("bitmap.height", texture.bitmap.height(), 1..=limits::MAX_TEXTURE_SIDE)?;
                between("uv_set", texture.uv_set, 0..=1)?;
                texture.transform.to_cols_array().into_iter().try_for_each(|value| finite("transform", value))
            }
        }
    }
}

impl Instance {
    /// `reach` is its mesh's largest coordinate.
    pub(super) fn check(&self, reach: f32) -> Checked {
        self.transform.to_cols_array().into_iter().try_for_each(|value| finite("transform", value))?;
        let placed = self.transform.matrix3.abs() * DVec3::splat(reach.into()) + self.transform.translation.abs();
        let (placed, most) = (placed.max_element(), Scene::MAX_COORDINATE);
        require(
            placed <= most,
            "transform",
            format_args!("moves the mesh out to {placed:e}, and the limit is {most:e}"),
        )
    }
}

impl Mesh {
    pub(super) fn check(&self) -> Checked {
        let vertices = self.positions.len();
        between("positions.len()", vertices, 0..=limits::MAX_VERTICES)?;
        coordinate("positions", largest(&self.positions).into())?;
        attribute("normals", &self.normals, vertices)?;
        attribute("tangents", &self.tangents, vertices)?;
        attribute("colors", &self.colors, vertices)?;
        let are_shares = self.colors.iter().all(|color| color.min_element() >= 0.0 && color.max_element() <= 1.0);
        require(are_shares, "colors", "must be from 0 to 1")?;
        self.uvs.iter().try_for_each(|uvs| attribute("uvs", uvs, vertices))?;
        let highest = self.triangles.as_flattened().iter().copied().max();
        highest.map_or(Ok(()), |highest| index("triangles", highest as usize, vertices))
    }
}

/// Checks the items in parallel, and reports the first that fails.
fn each<T: Sync>(list: &str, items: &[T], check: impl Fn(&T) -> Checked + Sync) -> Result<()> {
    let failed = items.par_iter().enumerate().find_map_first(|(i, item)| Some((i, check(item).err()?)));
    failed.map_or(Ok(()), |(i, fault)| Err(Error::Invalid(format!("{list}[{i}]: {fault}"))))
}

fn attribute<T: Pod>(key: &'static str, values: &[T], vertices: usize) -> Checked {
    let count = values.len();
    require(count == 0 || count == vertices, key, format_args!("has {count} values for {vertices} vertices"))?;
    finite(key, largest(values))
}

/// The largest magnitude among some vectors' components, or NaN. Both order as their bits do, which is quick.
pub(super) fn largest<T: Pod>(vectors: &[T]) -> f32 {
    let floats: &[f32] = bytemuck::cast_slice(vectors);
    f32::from_bits(floats.iter().map(|value| value.abs().to_bits()).fold(0, u32::max))
}

fn require(holds: bool, key: &'static str, problem: impl Display) -> Checked {
    if holds { Ok(()) } else { Err(Fault { key, problem: problem.to_string() }) }
}

fn index(key: &'static str, index: usize, count: usize) -> Checked {
    require(index < count, key, format_args!("has the index {index}, but there are only {count} to choose from"))
}

fn between<T: PartialOrd + Display>(key: &'static str, value: T, range: RangeInclusive<T>) -> Checked {
    let (low, high) = (range.start(), range.end());
    require(range.contains(&value), key, format_args!("must be from {low} to {high}, not {value}"))
}

fn finite(key: &'static str, value: impl Into<f64>) -> Checked {
    at_most(key, value.into(), Scene::MAX_MAGNITUDE)
}

pub(super) fn coordinate(key: &'static str, value: f64) -> Checked {
    at_most(key, value, Scene::MAX_COORDINATE)
}

fn at_most(key: &'static str, value: f64, most: f64) -> Checked {
    require(value.abs() <= most, key, format_args!("must be finite and at most {most:e} in size, not {value:e}"))
}

fn not_negative(key: &'static str, value: impl Into<f64> + Copy + Display) -> Checked {
    finite(key, value)?;
    require(value.into() >= 0.0, key, format_args!("must be 0 or more, not {value}"))
}

pub(super) fn length(key: &'static str, value: f64) -> Checked {
    coordinate(key, value).and(not_negative(key, value))
}

fn positive(key: &'static str, value: f64) -> Checked {
    finite(key, value)?;
    require(value > 0.0, key, format_args!("must be above 0, not {value}"))
}

pub(super) fn point(key: &'static str, point: DVec3) -> Checked {
    point.to_array().into_iter().try_for_each(|value| coordinate(key, value))
}

pub(super) fn direction(key: &'static str, direction: DVec3) -> Checked {
    point(key, direction)?;
    require(direction.length() > 0.0, key, "is a direction, so it cannot be [0, 0, 0]")
}

fn radiance(key: &'static str, color: Color) -> Checked {
    color.to_array().into_iter().try_for_each(|value| not_negative(key, value))
}

/// A surface that returns more light than it receives makes paths grow without bound.
fn reflectance(key: &'static str, color: Color) -> Checked {
    radiance(key, color)?;
    let advice = "write 8-bit sRGB values as \"#rrggbb\"";
    require(color.max_element() <= 1.0, key, format_args!("must be from 0 to 1, not {color}; {advice}"))
}
