//! Meshes, their instances, and the triangles among them that emit light.

use std::borrow::Cow;

use fearless_simd::Level;
use glam::{DAffine3, Mat3A, Vec2, Vec3, Vec3A, Vec4};
use obvhs::aabb::Aabb;
use rayon::prelude::*;

use super::bvh::Item;
use super::lights::Emitter;
use super::materials::PackedMaterial;
use super::{Bounded, Extent, Heap, Packed, padded};
use crate::kernel::runtime::*;
use crate::kernel::{host, lanes};
use crate::pages::vec_on_huge_pages;
use crate::scene::import::{invertible, tangents};
use crate::scene::{Color, Instance, Mesh, Texture, Visible};
use crate::with_simd;

/// Where a mesh lies in the heap.
pub struct PackedMesh {
    /// An instance of it, but for the transforms.
    pub(super) record: host::Instance,
    pub(super) triangle_count: usize,
    vertex_count: usize,
    /// Boxes that hold it together, and still fit it closely when it is turned.
    hull: Vec<Aabb>,
}

/// A mesh's triangles, as a tree builder sees them.
#[derive(Clone, Copy)]
pub struct Triangles<'a> {
    corners: &'a [Row],
    vertices: &'a [host::Vertex],
}

impl PackedMesh {
    pub fn triangles<'a>(&self, heap: &'a Heap) -> Triangles<'a> {
        Triangles {
            corners: heap.slice(self.record.triangles, self.triangle_count),
            vertices: heap.slice(self.record.vertices, self.vertex_count),
        }
    }
}

impl Triangles<'_> {
    pub fn count(&self) -> u32 {
        self.corners.len() as u32
    }

    pub fn get(&self, index: u32) -> [Vec3; 3] {
        let [a, b, c, _] = self.corners[index as usize];
        [a, b, c].map(|vertex| self.vertices[vertex as usize].position)
    }

    pub fn items(&self) -> Vec<Item> {
        let bounds = |index| Item::new(index, padded(Aabb::from_points(&self.get(index).map(Vec3A::from))), 1);
        let mut items = vec_on_huge_pages(self.corners.len());
        (0..self.count()).into_par_iter().with_min_len(4096).map(bounds).collect_into_vec(&mut items);
        items
    }
}

pub fn pack(packed: &mut Packed, visible: &Visible, materials: &[PackedMaterial], lights: &mut Vec<Emitter>) {
    let scene = visible.scene;
    let mut normal_maps = vec![None; scene.meshes.len()];
    for (_, instance) in visible.instances() {
        normal_maps[instance.mesh] = normal_maps[instance.mesh].or(scene.materials[instance.material].normal_map());
    }
    let mut places = vec![None; scene.meshes.len()];
    for (index, instance) in visible.instances() {
        let (mesh, material) = (&scene.meshes[instance.mesh], &materials[instance.material]);
        let Some(transform) = invertible(instance.transform) else { continue };
        let to_world = DAffine3::from_translation(-packed.origin) * transform;
        let to_mesh = transform_of(to_world.inverse());
        // An instance that is too small to have an inverse cannot be seen.
        if mesh.triangles.is_empty() || !bytemuck::cast::<_, [f32; 12]>(to_mesh).iter().all(|x| x.is_finite()) {
            continue;
        }
        let place = *places[instance.mesh].get_or_insert_with(|| pack_mesh(packed, mesh, normal_maps[instance.mesh]));
        let colored = !mesh.colors.is_empty();
        let flags = host::OBJECT_MESH | if colored { host::OBJECT_MAPPED } else { 0 };
        let object = packed.heap.push(material.object(scene.objects.len() + index, flags));
        let record = packed.meshes[place].record;
        packed.heap.push(host::Instance { to_mesh, to_world: transform_of(to_world), bias: material.bias, ..record });
        packed.bounded.push(Bounded {
            object,
            bounds: placed_bounds(&packed.meshes[place].hull, to_world),
            mesh: Some(place),
        });
        packed.overrides.has_meshes = true;
        packed.overrides.has_maps |= colored;
        if material.emission != Color::ZERO {
            packed.heap.get_mut::<host::Object>(object).light = packed.heap.allocate::<u32>(mesh.triangles.len());
            lights.extend(lamps(packed, mesh, to_world, material, object));
        }
    }
}

/// Taken from a few triangles, which is close enough.
pub fn extents(visible: &Visible) -> impl Iterator<Item = Extent> {
    let extent = |(_, instance): (usize, &Instance)| {
        let mesh = &visible.scene.meshes[instance.mesh];
        let few = mesh.triangles.iter().step_by(mesh.triangles.len().div_ceil(5).max(1));
        let corners = few.filter(|&&it| !mesh.is_degenerate(it)).flat_map(|&triangle| mesh.corners(triangle));
        let mut corners = corners.map(|corner| instance.transform.transform_point3(corner));
        let center = corners.next()?;
        Some(Extent { center, size: corners.map(|corner| corner.distance(center)).fold(0.0, f64::max) })
    };
    visible.instances().filter_map(extent).filter(|extent| extent.size > 0.0)
}

fn pack_mesh(packed: &mut Packed, mesh: &Mesh, normal_map: Option<&Texture>) -> usize {
    let mut mesh = Cow::Borrowed(mesh);
    if normal_map.is_some() && mesh.tangents.is_empty() {
        tangents::provide(mesh.to_mut(), normal_map);
    }
    let mesh = &*mesh;
    let heap = &mut packed.heap;
    let normal = |vertex: usize| mesh.normals.get(vertex).map_or(0, |normal| pack_normal(*normal));
    let vertices = mesh.positions.iter().enumerate().map(|(i, &position)| host::Vertex { position, normal: normal(i) });
    let mut record = host::Instance {
        triangles: heap.push_all(mesh.triangles.iter().map(|&[a, b, c]| [a, b, c, 0])),
        vertices: heap.push_all(vertices),
        mesh: packed.meshes.len() as u32,
        ..Default::default()
    };
    if mesh.uvs.iter().any(|set| !set.is_empty()) {
        record.uvs = heap.push_all((0..mesh.positions.len()).map(|vertex| uvs_at(mesh, vertex as u32).to_array()));
    }
    if !mesh.colors.is_empty() {
        record.colors = heap.push_all(mesh.colors.iter().map(Vec4::to_array));
    }
    if normal_map.is_some() && !mesh.tangents.is_empty() {
        record.tangents = heap.push_all(mesh.tangents.iter().map(Vec4::to_array));
    }
    packed.meshes.push(PackedMesh {
        record,
        triangle_count: mesh.triangles.len(),
        vertex_count: mesh.positions.len(),
        hull: hull_of(mesh),
    });
    packed.meshes.len() - 1
}

fn uvs_at(mesh: &Mesh, vertex: u32) -> Vec4 {
    let [first, second] = [0, 1].map(|set| mesh.uvs[set].get(vertex as usize).copied());
    let first = first.unwrap_or_default();
    (first, second.unwrap_or(first)).into()
}

/// The inverse of the shaders' `unpack_normal`, or 0 for no direction.
fn pack_normal(normal: Vec3) -> u32 {
    let octahedron = normal / normal.abs().element_sum();
    if !octahedron.is_finite() {
        return 0;
    }
    let upper = octahedron.truncate();
    let square = if octahedron.z < 0.0 { (1.0 - Vec2::new(upper.y, upper.x).abs()) * upper.signum() } else { upper };
    let [x, y] = (square * 32767.0 + 32768.5).as_uvec2().to_array();
    x | y << 16
}

/// A box around the vertices in each cell of a coarse grid.
fn hull_of(mesh: &Mesh) -> Vec<Aabb> {
    const CELLS: usize = 4;
    let points = || mesh.positions.iter().map(|position| Vec3A::from(*position));
    let whole = points().fold(Aabb::empty(), |bounds, point| bounds.union(&Aabb::from_point(point)));
    let scale = CELLS as f32 / whole.diagonal().max(Vec3A::splat(f32::MIN_POSITIVE));
    let mut cells = vec![Aabb::empty(); CELLS.pow(3)];
    for point in points() {
        let [x, y, z] = ((point - whole.min) * scale).to_array().map(|place| (place as usize).min(CELLS - 1));
        cells[(z * CELLS + y) * CELLS + x].extend(point);
    }
    cells.retain(Aabb::valid);
    cells
}

fn placed_bounds(hull: &[Aabb], to_world: DAffine3) -> Aabb {
    let to_world = to_world.as_affine3a();
    let magnitudes: Mat3A = to_world.matrix3.abs();
    let placed = hull.iter().map(|cell| {
        let center = to_world.transform_point3a(cell.center());
        let rounding = (magnitudes * cell.min.abs().max(cell.max.abs()) + to_world.translation.abs()).max_element()
            * host::ROUNDING;
        let reach = magnitudes * cell.diagonal() / 2.0 + 2.0 * rounding;
        Aabb::new(center - reach, center + reach)
    });
    placed.fold(Aabb::empty(), |bounds, cell| bounds.union(&cell))
}

fn transform_of(affine: DAffine3) -> host::Transform {
    let row = |i: usize| affine.matrix3.row(i).extend(affine.translation[i]).as_vec4().to_array();
    host::Transform { x: row(0), y: row(1), z: row(2) }
}

fn lamps(packed: &Packed, mesh: &Mesh, to_world: DAffine3, material: &PackedMaterial, object: u32) -> Vec<Emitter> {
    let lamp = |(index, corners): (usize, &[u32; 3])| {
        let [a, b, c] = mesh.corners(*corners).map(|corner| to_world.transform_point3(corner));
        let normal = (b - a).cross(c - a).try_normalize()? * to_world.matrix3.determinant().signum();
        let record = host::Light {
            kind: host::LIGHT_TRIANGLE,
            point: a.as_vec3(),
            u: (b - a).as_vec3(),
            v: (c - a).as_vec3(),
            normal: normal.as_vec3(),
            emission: material.emission,
            ..Default::default()
        };
        let mut lamp = Emitter::flat(record, 0.5, &[a, b, c].map(|corner| corner.as_vec3()));
        if material.emission_texture != 0 {
            let globals = packed.globals(&[]);
            let uvs = corners.map(|vertex| uvs_at(mesh, vertex));
            lamp.intensity *=
                with_simd!(Level::new(), s => mean_brightness(s, &globals, material.emission_texture, uvs));
        }
        Some(lamp.on_surface(material, object, Some(index as u32))).filter(|lamp| lamp.intensity > 0.0)
    };
    mesh.triangles.par_iter().enumerate().with_min_len(1024).filter_map(lamp).collect()
}

/// An estimate of a texture over a triangle. Where it is wrongly 0, bounces still find the light.
#[simd]
fn mean_brightness<S: Simd>(s: S, globals: &lanes::Globals, texture: u32, [a, b, c]: [Vec4; 3]) -> f32 {
    let all = splat_bool(s, true);
    let texture = lanes::load_texture(s, globals, all, splat_u32(s, texture));
    let mut sum = 0.0;
    for first in (0..MAX_LANES).step_by(S::f32s::LEN) {
        let uvs = transpose(s, |lane| {
            // The middles of the sixteen equal triangles that the triangle splits into.
            let point =
                Vec2::new(((first + lane) % 4) as f32 + 1.0 / 3.0, ((first + lane) / 4) as f32 + 1.0 / 3.0) / 4.0;
            let point = if point.element_sum() > 1.0 { 1.0 - point } else { point };
            (a + (b - a) * point.x + (c - a) * point.y).to_array().map(f32::to_bits)
        });
        let [red, green, blue, _] = lanes::texture_value(s, globals, all, &texture, uvs.map(|bits| bits.bitcast()));
        sum = (red + green + blue).as_slice().iter().fold(sum, |sum, value| sum + value);
    }
    sum / (3 * MAX_LANES) as f32
}
