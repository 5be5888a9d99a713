//! A landscape in several formats, and scenes of it.

use std::fmt::Write;
use std::fs;
use std::io::Result;

use gpurt::glam::Vec3;

pub struct Size {
    pub name: &'static str,
    /// Squares along a side of the landscape.
    pub squares: u32,
    pub objects: u32,
    pub image: [u32; 2],
}

pub const SIZES: [Size; 2] = [
    Size { name: "Small", squares: 24, objects: 100, image: [160, 90] },
    Size { name: "Large", squares: 700, objects: 100_000, image: [1920, 1080] },
];

fn ground(x: f32, z: f32) -> Vec3 {
    let waves = [(1.0, 0.5), (3.7, 0.12), (17.0, 0.02)];
    Vec3::new(x, waves.iter().map(|(rate, height)| height * (rate * x + z).sin() * (rate * z).cos()).sum(), z)
}

/// Writes them to the current folder.
pub fn write(size: &Size) -> Result<()> {
    write_models(size.squares)?;
    let [width, height] = size.image;
    let stage = format!(
        "render = {{ width = {width}, height = {height}, samples = 2 }}
         camera = {{ position = [6, 3, 6], look_at = [0, 0, 0] }}
         sky = {{ type = 'gradient', bottom = [0.8, 0.8, 0.8], top = [0.2, 0.4, 0.9] }}
         light = [{{ type = 'sun', direction = [1, -1, -0.3], strength = 2 }}]
         model = [{{ file = 'hills.ply' }}]\n"
    );
    let scene_with = |objects: u32| {
        let (mut text, random) = (stage.clone(), &mut fastrand::Rng::with_seed(1));
        for index in 0..objects {
            let center = ground(10.0 * random.f32() - 5.0, 10.0 * random.f32() - 5.0);
            let (radius, kind) = (2.0 / (objects as f32).sqrt(), ["diffuse", "metal", "glass"][index as usize % 3]);
            _ = writeln!(text, "[[sphere]]\ncenter = {center}\nradius = {radius}\nmaterial.type = '{kind}'");
        }
        text
    };
    fs::write("hills.toml", scene_with(100))?;
    fs::write("crowd.toml", scene_with(size.objects))
}

fn write_models(squares: u32) -> Result<()> {
    let side = squares + 1;
    let place = |step: u32| 10.0 * step as f32 / squares as f32 - 5.0;
    let points = Vec::from_iter((0..side * side).map(|index| ground(place(index % side), place(index / side))));
    let corners = (0..squares * squares).map(|square| square + square / squares);
    let triangles =
        Vec::from_iter(corners.flat_map(|at| [[at, at + side, at + 1], [at + 1, at + side, at + side + 1]]));
    let (point_bytes, index_bytes): (&[u8], &[u8]) = (bytemuck::cast_slice(&points), bytemuck::cast_slice(&triangles));

    let mut obj = String::new();
    points.iter().for_each(|point| _ = writeln!(obj, "v {} {} {}", point.x, point.y, point.z));
    triangles.iter().for_each(|[a, b, c]| _ = writeln!(obj, "f {} {} {}", a + 1, b + 1, c + 1));
    fs::write("hills.obj", obj)?;

    let header = format!(
        "ply\nformat binary_little_endian 1.0\nelement vertex {}\nproperty float x\nproperty float y\n\
         property float z\nelement face {}\nproperty list uchar uint vertex_indices\nend_header\n",
        points.len(),
        triangles.len()
    );
    let faces = Vec::from_iter(index_bytes.chunks(12).flat_map(|face| [&[3], face].concat()));
    fs::write("hills.ply", [header.as_bytes(), point_bytes, &faces].concat())?;

    let mut stl = [&[0; 80][..], &(triangles.len() as u32).to_le_bytes()].concat();
    for triangle in &triangles {
        let corners = triangle.map(|index| points[index as usize]);
        stl.extend([&[0; 12][..], bytemuck::cast_slice(&corners), &[0; 2]].concat());
    }
    fs::write("hills.stl", stl)?;

    let gltf = serde_json::json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "indices": 1 }] }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": points.len(), "type": "VEC3" },
            { "bufferView": 1, "componentType": 5125, "count": 3 * triangles.len(), "type": "SCALAR" },
        ],
        "bufferViews": [
            { "buffer": 0, "byteLength": point_bytes.len() },
            { "buffer": 0, "byteOffset": point_bytes.len(), "byteLength": index_bytes.len() },
        ],
        "buffers": [{ "uri": "hills.bin", "byteLength": point_bytes.len() + index_bytes.len() }],
    });
    fs::write("hills.bin", [point_bytes, index_bytes].concat())?;
    fs::write("hills.gltf", gltf.to_string())
}
