//! Shapes, lights and models that the tests of hard scenes are built from.

use std::f64::consts::PI;
use std::path::{Path, PathBuf};

use gpurt::Device;
use gpurt::glam::{DAffine3, DVec3, Vec2, Vec3};
use gpurt::image::Image;
use gpurt::scene::*;

use crate::harness::{self, assert_close, looking_at, quad, sphere};

pub const GREY: Vec3 = Vec3::splat(0.5);

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/pictures").join(name)
}

pub fn staged(model: &Path, side: u32, samples: u32) -> Scene {
    let staging = Staging { width: Some(side), height: Some(side), ..Staging::default() };
    let mut scene = Scene::load_staged(model, &staging).unwrap().scene;
    scene.settings.samples = samples;
    scene
}

/// From -1 to 1, facing outward.
pub fn cube() -> Mesh {
    let faces = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]];
    Mesh {
        triangles: faces.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]).collect(),
        positions: (0..8)
            .map(|corner| [4, 2, 1].map(|bit| if corner & bit == 0 { -1.0 } else { 1.0 }).into())
            .collect(),
        ..Mesh::default()
    }
}

pub fn inside_out(mut mesh: Mesh) -> Mesh {
    mesh.triangles.iter_mut().for_each(|triangle| triangle.reverse());
    mesh
}

pub fn add_mesh(scene: &mut Scene, mesh: Mesh, material: Material) {
    let material = scene.add_material(material);
    scene.instances.push(Instance { mesh: scene.meshes.len(), material, transform: DAffine3::IDENTITY });
    scene.meshes.push(mesh);
}

/// A square of two triangles about the y axis, which faces up.
pub fn square(height: f32, half_side: f32) -> Mesh {
    let uvs = [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y];
    let positions = uvs.map(|uv| (2.0 * uv - 1.0) * half_side).map(|place| Vec3::new(place.x, height, -place.y));
    let triangles = vec![[0, 1, 2], [0, 2, 3]];
    Mesh { triangles, positions: positions.into(), uvs: [uvs.into(), Vec::new()], ..Default::default() }
}

/// A level surface of each kind.
pub const FLOORS: [fn(&mut Scene, f64, Material); 6] = [
    |scene, y, material| scene.add(Shape::Disk { center: y * DVec3::Y, normal: DVec3::Y, radius: 2.0 }, material),
    |scene, y, material| scene.add(Shape::Plane { point: y * DVec3::Y, normal: DVec3::Y }, material),
    |scene, y, material| scene.add(quad([-2.0, y, 2.0], [4.0, 0.0, 0.0], [0.0, 0.0, -4.0]), material),
    |scene, y, material| scene.add(sphere([0.0, y - 1.0, 0.0], 1.0), material),
    |scene, y, material| scene.add(sphere([0.0, y - 1e5, 0.0], 1e5), material),
    |scene, y, material| add_mesh(scene, square(y as f32, 2.0), material),
];

pub fn from_above(samples: u32) -> Scene {
    looking_at([0.0, 3.0, 0.0], [0.0; 3], samples)
}

pub fn sun(direction: [f64; 3]) -> Light {
    Light { kind: LightKind::Sun { direction: direction.into(), angle: 0.0 }, intensity: Vec3::splat(PI as f32) }
}

pub fn point_light(position: [f64; 3], intensity: f32) -> Light {
    Light { kind: LightKind::Point { position: position.into(), radius: 0.0 }, intensity: Vec3::splat(intensity) }
}

/// Adds a glass mesh without area and a spot light that faces away, so that these scenes share a few GPU kernels.
pub fn render(device: &Device, scene: &Scene) -> Image {
    let mut scene = scene.clone();
    add_mesh(&mut scene, square(0.0, 0.0), Material::glass(1.5));
    let position = scene.camera.position + 1e9 * DVec3::Y;
    let kind = LightKind::Spot { position, radius: 0.0, direction: DVec3::Y, inner_angle: 0.0, outer_angle: 1.0 };
    scene.lights.push(Light { kind, intensity: Vec3::ONE });
    harness::render(device, &scene)
}

#[track_caller]
pub fn assert_every_pixel(image: &Image, expected: Vec3, tolerance: f32) {
    image.pixels.iter().for_each(|pixel| assert_close(Vec3::from_slice(pixel), expected, tolerance));
}
