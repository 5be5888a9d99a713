//! Shapes that are given by a formula. Each one's shader says what its records hold.

use std::f32::consts::PI;
use std::f64::consts::FRAC_PI_4;

use glam::{DVec2, DVec3, Vec3, Vec3A};
use obvhs::aabb::Aabb;

use super::camera::Solid;
use super::lights::Emitter;
use super::materials::PackedMaterial;
use super::{Bounded, Extent, Packed, padded};
use crate::kernel::host::{self, Edges};
use crate::scene::{Color, Shape, Visible};

/// A sphere is written as in shaders/large_sphere.wgsl if it is this many times larger than the scene that stands on it.
const LARGE_SPHERE_RATIO: f64 = 64.0;

/// A shape's records.
struct Form {
    shape: host::Shape,
    edges: Edges,
    /// `None` keeps it out of the tree.
    bounds: Option<Aabb>,
}

/// Returns the objects that no box can hold. Shapes without area are left out.
pub fn pack(
    packed: &mut Packed,
    visible: &Visible,
    materials: &[PackedMaterial],
    lights: &mut Vec<Emitter>,
) -> Vec<u32> {
    let sizes = extents(visible).chain(super::meshes::extents(visible)).map(|extent| extent.size);
    let smallest = sizes.fold(1.0, f64::min);
    let mut unbounded = Vec::new();
    for (index, object) in visible.objects() {
        let mut material = materials[object.material];
        let form = match object.shape {
            Shape::Sphere { center, radius } => {
                let center = center - packed.origin;
                let scene_size = (center.length() - radius.abs()).abs().max(smallest);
                if radius.abs() > LARGE_SPHERE_RATIO * scene_size {
                    Some(large_sphere(center, radius))
                } else {
                    sphere(center, radius)
                }
            }
            Shape::Plane { point, normal } => plane(point - packed.origin, normal).map(|(form, shift)| {
                material = material.shifted(&mut packed.heap, shift);
                form
            }),
            Shape::Quad { corner, u, v } => quad(corner - packed.origin, u, v),
            Shape::Disk { center, normal, radius } => disk(center - packed.origin, normal, radius),
        };
        let Some(Form { shape, edges, bounds }) = form else { continue };
        let address = packed.heap.push(material.object(index, 0));
        // A GPU may take a subnormal coordinate for 0.
        let shape = host::Shape { point: shape.point.map(|it| if it.is_subnormal() { 0.0 } else { it }), ..shape };
        packed.heap.push(with_bias(shape, material.bias.into()));
        packed.heap.push(edges);
        let described = &visible.scene.materials[object.material];
        if described.solid && described.transmission > 0.0 && !described.unlit {
            packed.solids.push(Solid { shape: object.shape, material: material.address });
        }
        packed.overrides.has_large_spheres |= shape.kind == host::SHAPE_LARGE_SPHERE;
        match bounds {
            Some(bounds) => packed.bounded.push(Bounded { object: address, bounds: padded(bounds), mesh: None }),
            None => unbounded.push(address),
        }
        if material.emission != Color::ZERO {
            lights.push(lamp(shape, edges, &material).on_surface(&material, address, None));
        }
    }
    unbounded
}

pub fn extents(visible: &Visible) -> impl Iterator<Item = Extent> {
    let extents = visible.objects().filter_map(|(_, object)| match object.shape {
        Shape::Sphere { center, radius } | Shape::Disk { center, radius, .. } => {
            Some(Extent { center, size: 2.0 * radius.abs() })
        }
        Shape::Plane { .. } => None,
        Shape::Quad { corner, u, v } => (u.cross(v) != DVec3::ZERO)
            .then(|| Extent { center: corner + (u + v) / 2.0, size: u.length().max(v.length()) }),
    });
    extents.filter(|extent| extent.size > 0.0)
}

fn with_bias(shape: host::Shape, [front, back]: [f32; 2]) -> host::Shape {
    let (front_bias, back_bias) = match shape.kind {
        host::SHAPE_SPHERE if shape.size < 0.0 => (back, front),
        host::SHAPE_LARGE_SPHERE => (front, front),
        _ => (front, back),
    };
    host::Shape { front_bias, back_bias, ..shape }
}

fn sphere(center: DVec3, radius: f64) -> Option<Form> {
    let shape =
        host::Shape { kind: host::SHAPE_SPHERE, point: center.as_vec3(), size: radius as f32, ..Default::default() };
    let (center, reach) = (Vec3A::from(shape.point), shape.size.abs());
    (reach > 0.0).then(|| Form {
        shape,
        edges: Edges::default(),
        bounds: Some(Aabb::new(center - reach, center + reach)),
    })
}

fn large_sphere(center: DVec3, radius: f64) -> Form {
    let outward = -center.normalize();
    let shape = host::Shape {
        kind: host::SHAPE_LARGE_SPHERE,
        point: (center + outward * radius.abs()).as_vec3(),
        normal: (outward * radius.signum()).as_vec3(),
        size: radius.recip() as f32,
        ..Default::default()
    };
    Form { shape, edges: Edges::default(), bounds: None }
}

/// Its record has the point that is nearest to the origin, where an `f32` is precise. Also returns that point's texture
/// coordinates.
fn plane(point: DVec3, normal: DVec3) -> Option<(Form, DVec2)> {
    let [u, v] = axes_across(normal)?;
    let form = flat(host::SHAPE_PLANE, point.project_onto_normalized(u.cross(v)), u, v)?;
    Some((form, -DVec2::new(u.dot(point), v.dot(point))))
}

fn disk(center: DVec3, normal: DVec3, radius: f64) -> Option<Form> {
    let [u, v] = axes_across(normal)?.map(|axis| axis * radius);
    let mut form = quad(center - u - v, 2.0 * u, 2.0 * v)?;
    form.shape.kind = host::SHAPE_DISK;
    Some(form)
}

/// The first is level.
fn axes_across(normal: DVec3) -> Option<[DVec3; 2]> {
    let normal = normal.try_normalize()?;
    let u = DVec3::Y.cross(normal).try_normalize().unwrap_or(DVec3::X);
    Some([u, normal.cross(u)])
}

fn quad(corner: DVec3, u: DVec3, v: DVec3) -> Option<Form> {
    let mut form = flat(host::SHAPE_QUAD, corner, u, v)?;
    let reach = (corner.abs() + u.abs() + v.abs()).as_vec3();
    let rounding = |gradient: Vec3| gradient.abs().dot(reach) * host::ROUNDING / 2.0;
    form.shape.size = rounding(form.shape.u_gradient).max(rounding(form.shape.v_gradient)).min(0.25);
    let (low, high) = (-f64::from(form.shape.size), 1.0 + f64::from(form.shape.size));
    let corners =
        [(low, low), (high, low), (low, high), (high, high)].map(|(s, t)| (corner + s * u + t * v).as_vec3a());
    Some(Form { bounds: Some(Aabb::from_points(&corners)), ..form })
}

fn flat(kind: u32, point: DVec3, u: DVec3, v: DVec3) -> Option<Form> {
    let normal = u.cross(v).try_normalize()?;
    let area = u.cross(v).length();
    let shape = host::Shape {
        kind,
        point: point.as_vec3(),
        normal: normal.as_vec3(),
        u_gradient: (v.cross(normal) / area).as_vec3(),
        v_gradient: (normal.cross(u) / area).as_vec3(),
        ..Default::default()
    };
    Some(Form { shape, edges: Edges { u: u.as_vec3(), v: v.as_vec3(), ..Default::default() }, bounds: None })
}

fn lamp(shape: host::Shape, Edges { u, v, .. }: Edges, material: &PackedMaterial) -> Emitter {
    let host::Shape { kind, point, size, normal, .. } = shape;
    let light = host::Light { kind, point, size, normal, u, v, emission: material.emission, ..Default::default() };
    let outline = [point, point + u, point + v, point + u + v];
    match kind {
        host::SHAPE_SPHERE => Emitter::ball(light, point, size.abs(), PI * size * size),
        host::SHAPE_PLANE | host::SHAPE_LARGE_SPHERE => Emitter::surrounding(light),
        host::SHAPE_DISK => Emitter::flat(light, FRAC_PI_4, &outline),
        _ => Emitter::flat(light, 1.0, &outline),
    }
}
