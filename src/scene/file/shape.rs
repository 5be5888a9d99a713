//! The `[[sphere]]`, `[[plane]]`, `[[quad]]`, `[[disk]]` and `[[triangle]]` tables.

use std::collections::BTreeMap;

use glam::{DAffine3, DVec3, Vec2, Vec3};
use serde::Deserialize;

use super::Builder;
use super::material::MaterialKey;
use super::mistake::{Result, within};
use super::spanned::Spanned;
use super::value::Vector;
use crate::scene::import::area::has_area;
use crate::scene::import::plain::local_origin;
use crate::scene::validate::point;
use crate::scene::{Instance, Mesh, Object, Shape};

/// A table that stands for one [`Shape`].
pub trait ShapeTable {
    fn into_parts(self) -> (Shape, MaterialKey);
}

/// A ball.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Sphere {
    center: Vector,
    /// If it is negative, the inside is the front.
    radius: f64,
    material: MaterialKey,
}

impl ShapeTable for Sphere {
    fn into_parts(self) -> (Shape, MaterialKey) {
        (Shape::Sphere { center: self.center.into(), radius: self.radius }, self.material)
    }
}

/// An infinite plane, whose front faces `normal`.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Plane {
    point: Vector,
    normal: Vector,
    material: MaterialKey,
}

impl ShapeTable for Plane {
    fn into_parts(self) -> (Shape, MaterialKey) {
        (Shape::Plane { point: self.point.into(), normal: self.normal.into() }, self.material)
    }
}

/// The points `corner + s*u + t*v` for s and t from 0 to 1. Its front faces `cross(u, v)`.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Quad {
    corner: Vector,
    u: Vector,
    v: Vector,
    material: MaterialKey,
}

impl ShapeTable for Quad {
    fn into_parts(self) -> (Shape, MaterialKey) {
        (Shape::Quad { corner: self.corner.into(), u: self.u.into(), v: self.v.into() }, self.material)
    }
}

/// A flat circle, whose front faces `normal`.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Disk {
    center: Vector,
    normal: Vector,
    radius: f64,
    material: MaterialKey,
}

impl ShapeTable for Disk {
    fn into_parts(self) -> (Shape, MaterialKey) {
        (Shape::Disk { center: self.center.into(), normal: self.normal.into(), radius: self.radius }, self.material)
    }
}

/// Its front is where the vertices run anticlockwise.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Triangle {
    vertices: [Vector; 3],
    normals: Option<[[f32; 3]; 3]>,
    uvs: Option<[[f32; 2]; 3]>,
    material: MaterialKey,
}

impl Builder<'_> {
    pub fn add_shapes(&mut self, tables: Vec<Spanned<impl ShapeTable>>) -> Result<()> {
        for table in tables {
            let object = within(table, |table| {
                let (shape, material) = table.into_parts();
                shape.check()?;
                Ok(Object { shape, material: self.material(material)? })
            })?;
            self.scene.objects.push(object);
        }
        Ok(())
    }

    /// Gathers triangles into a mesh for each material.
    pub fn add_triangles(&mut self, tables: Vec<Spanned<Triangle>>) -> Result<()> {
        let corners = tables.iter().map(|table| table.get_ref().vertices.map(DVec3::from));
        let origin = local_origin(corners.filter(|corners| has_area(corners)).flatten());
        let mut meshes = BTreeMap::<usize, Mesh>::new();
        for table in tables {
            within(table, |Triangle { vertices, normals, uvs, material }| {
                let vertices = vertices.map(DVec3::from);
                let normals = normals.map(|normals| normals.map(Vec3::from));
                let uvs = uvs.map_or([Vec2::ZERO, Vec2::X, Vec2::Y], |uvs| uvs.map(Vec2::from));
                vertices.iter().try_for_each(|&vertex| point("vertices", vertex))?;
                normals.iter().flatten().try_for_each(|&normal| point("normals", normal.into()))?;
                uvs.iter().try_for_each(|uv| point("uvs", uv.extend(0.0).into()))?;

                let material = self.material(material)?;
                let mesh = meshes.entry(material).or_default();
                let first = mesh.positions.len();
                mesh.triangles.push([0, 1, 2].map(|corner| (first + corner) as u32));
                mesh.positions.extend(vertices.map(|vertex| (vertex - origin).as_vec3()));
                if let Some(normals) = normals {
                    mesh.normals.resize(first, Vec3::ZERO);
                    mesh.normals.extend(normals);
                }
                if !self.scene.materials[material].textures.is_empty() {
                    mesh.uvs[0].extend(uvs);
                }
                Ok(())
            })?;
        }
        for (material, mut mesh) in meshes {
            if !mesh.normals.is_empty() {
                mesh.normals.resize(mesh.positions.len(), Vec3::ZERO);
            }
            let transform = DAffine3::from_translation(origin);
            self.scene.instances.push(Instance { mesh: self.scene.meshes.len(), material, transform });
            self.scene.meshes.push(mesh);
        }
        Ok(())
    }
}
