//! The same geometry gives the same image, whichever format holds it.

use std::fs;

use gpurt::Device;
use gpurt::scene::Scene;
use serde_json::json;

use crate::harness::*;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! { both: [every_format_gives_the_same_image] }
}

/// A lopsided pyramid, so that a swapped axis or a turned face would show.
const POSITIONS: [[f32; 3]; 5] =
    [[-1.1, 0.0, 0.9], [0.8, 0.1, 1.0], [1.0, 0.0, -0.7], [-0.9, 0.2, -1.0], [0.3, 1.4, 0.1]];
const TRIANGLES: [[u32; 3]; 6] = [[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4], [0, 2, 1], [0, 3, 2]];

const SCENE: &str = "
    render = { width = 32, height = 32, samples = 4 }
    camera.position = [2, 2, 4]
    sky.type = 'gradient'
    [[model]]
    material = { type = 'glass', color = [1, 0.5, 0.2] }
";

/// A line of numbers for each row.
fn lines<T: ToString + Copy>(prefix: &str, rows: &[[T; 3]]) -> String {
    rows.iter().map(|row| format!("{prefix}{}\n", row.map(|value| value.to_string()).join(" "))).collect()
}

fn obj() -> Vec<u8> {
    (lines("v ", &POSITIONS) + &lines("f ", &TRIANGLES.map(|triangle| triangle.map(|index| index + 1)))).into()
}

fn ply_header(format: &str) -> String {
    format!(
        "ply\nformat {format} 1.0\nelement vertex 5\nproperty float x\nproperty float y\nproperty float z\n\
        element face 6\nproperty list uint uint vertex_indices\nend_header\n"
    )
}

fn ascii_ply() -> Vec<u8> {
    (ply_header("ascii") + &lines("", &POSITIONS) + &lines("3 ", &TRIANGLES)).into()
}

fn position_bits() -> impl Iterator<Item = u32> {
    POSITIONS.into_iter().flatten().map(f32::to_bits)
}

fn binary_ply(format: &str, to_bytes: fn(u32) -> [u8; 4]) -> Vec<u8> {
    let faces = TRIANGLES.into_iter().flat_map(|[a, b, c]| [3, a, b, c]);
    ply_header(format).bytes().chain(position_bits().chain(faces).flat_map(to_bytes)).collect()
}

fn facets() -> [[[f32; 3]; 3]; 6] {
    TRIANGLES.map(|triangle| triangle.map(|index| POSITIONS[index as usize]))
}

fn ascii_stl() -> Vec<u8> {
    let facet =
        |corners: [_; 3]| format!("facet normal 0 0 0\nouter loop\n{}endloop\nendfacet\n", lines("vertex ", &corners));
    format!("solid\n{}endsolid\n", facets().map(facet).concat()).into()
}

fn binary_stl() -> Vec<u8> {
    let facet =
        |[a, b, c]: [[f32; 3]; 3]| [[0.0; 3], a, b, c].into_iter().flatten().flat_map(f32::to_le_bytes).chain([0; 2]);
    [0; 80].into_iter().chain(6_u32.to_le_bytes()).chain(facets().into_iter().flat_map(facet)).collect()
}

fn gltf_buffer() -> Vec<u8> {
    position_bits().chain(TRIANGLES.into_iter().flatten()).flat_map(u32::to_le_bytes).collect()
}

fn gltf() -> Vec<u8> {
    let document = json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 5},
            {"bufferView": 0, "byteOffset": 60, "componentType": 5125, "type": "SCALAR", "count": 18},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 132}],
        "buffers": [{"uri": "pyramid.bin", "byteLength": 132}],
    });
    document.to_string().into()
}

fn every_format_gives_the_same_image(device: &Device) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("pyramid.bin"), gltf_buffer()).unwrap();
    let image_of = |name: &str, contents: Vec<u8>| {
        fs::write(folder.path().join(name), contents).unwrap();
        render(
            device,
            &Scene::parse(&format!("{SCENE}file = '{name}'"), folder.path().join("scene.toml")).unwrap().scene,
        )
    };
    let reference = image_of("pyramid.gltf", gltf());
    // The sky's blue is 1 everywhere, and the glass takes some of it.
    assert!(mean(&reference).z < 0.95);
    for (name, contents) in [
        ("pyramid.obj", obj()),
        ("ascii.ply", ascii_ply()),
        ("little.ply", binary_ply("binary_little_endian", u32::to_le_bytes)),
        ("big.ply", binary_ply("binary_big_endian", u32::to_be_bytes)),
        ("ascii.stl", ascii_stl()),
        ("binary.stl", binary_stl()),
    ] {
        assert_same_bits(&image_of(name, contents), &reference, name);
    }
}
