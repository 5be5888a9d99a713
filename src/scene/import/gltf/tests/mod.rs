//! Each test writes its own small file. Expected values follow from the specification.

mod bad_input;
mod geometry;
mod materials;
mod nodes;

use std::io::Cursor;

use ::image::ImageFormat;
use serde_json::{Value, json};

use crate::scene::{Bitmap, Model, Scene};

const BYTE: u32 = 5120;
const UNSIGNED_BYTE: u32 = 5121;
const SHORT: u32 = 5122;
const UNSIGNED_SHORT: u32 = 5123;
const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;

const TRIANGLE: [[f32; 3]; 3] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

/// A glTF file in the making, with one buffer. It starts with one node that shows one primitive.
struct File {
    json: Value,
    buffer: Vec<u8>,
}

impl File {
    fn new(positions: &[[f32; 3]]) -> Self {
        let json = json!({
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": [0]}],
            "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{}]}],
            "buffers": [{}],
        });
        let mut file = Self { json, buffer: Vec::new() };
        file.attribute("POSITION", FLOAT, positions);
        file
    }

    fn push(&mut self, array: &str, item: Value) -> usize {
        let mut items = self.json[array].as_array().cloned().unwrap_or_default();
        items.push(item);
        let index = items.len() - 1;
        self.json[array] = items.into();
        index
    }

    fn view<T: bytemuck::Pod>(&mut self, data: &[T]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.buffer.len(), "byteLength": size_of_val(data)});
        self.buffer.extend(bytemuck::cast_slice(data));
        self.push("bufferViews", view)
    }

    fn accessor<T: bytemuck::Pod, const N: usize>(&mut self, component: u32, data: &[[T; N]]) -> usize {
        let kind = match N {
            1 => "SCALAR".to_owned(),
            16 => "MAT4".to_owned(),
            _ => format!("VEC{N}"),
        };
        let view = self.view(data);
        self.push(
            "accessors",
            json!({"bufferView": view, "componentType": component, "type": kind, "count": data.len()}),
        )
    }

    /// Returns the new accessor.
    fn attribute<T: bytemuck::Pod, const N: usize>(
        &mut self,
        name: &str,
        component: u32,
        data: &[[T; N]],
    ) -> &mut Value {
        let accessor = self.accessor(component, data);
        self.primitive()["attributes"][name] = accessor.into();
        &mut self.json["accessors"][accessor]
    }

    fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    fn material(&mut self, material: Value) {
        self.primitive()["material"] = self.push("materials", material).into();
    }

    /// Adds an image of one texel.
    fn image(&mut self, texel: [u8; 4], format: ImageFormat) -> usize {
        self.bitmap(&Bitmap::from_pixel(1, 1, texel.into()), format)
    }

    fn bitmap(&mut self, bitmap: &Bitmap, format: ImageFormat) -> usize {
        let mut encoded = Cursor::new(Vec::new());
        bitmap.write_to(&mut encoded, format).unwrap();
        let view = self.view(encoded.get_ref());
        self.push("images", json!({"bufferView": view}))
    }

    fn texture(&mut self, texel: [u8; 4]) -> usize {
        let image = self.image(texel, ImageFormat::Png);
        self.push("textures", json!({"source": image}))
    }

    fn glb(&self) -> Vec<u8> {
        let chunk = |kind: &[u8], data: &[u8]| [&(data.len() as u32).to_le_bytes(), kind, data].concat();
        let chunks = [chunk(b"JSON", self.json.to_string().as_bytes()), chunk(b"BIN\0", &self.buffer)].concat();
        [b"glTF", &2u32.to_le_bytes()[..], &(12 + chunks.len() as u32).to_le_bytes(), &chunks].concat()
    }

    /// The model, which must make a valid scene.
    fn load(&self) -> Model {
        let model = load(&[("model.glb", &self.glb())]).unwrap();
        let mut scene = Scene::default();
        let stored = scene.store(model.clone());
        scene.place(&stored, glam::DAffine3::IDENTITY, None);
        scene.validate().unwrap();
        model
    }

    #[track_caller]
    fn assert_refused(&self, expected: &str) {
        let error = load(&[("model.glb", &self.glb())]).unwrap_err().to_string();
        assert!(error.contains("model.glb: ") && error.contains(expected), "{error}");
    }
}

/// Writes the files to a folder, and loads the first.
fn load(files: &[(&str, &[u8])]) -> crate::Result<Model> {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in files {
        std::fs::write(folder.path().join(name), contents).unwrap();
    }
    Model::load(folder.path().join(files[0].0))
}
