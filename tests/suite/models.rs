//! Whole model files, rendered. `GPURT_ASSETS` names a folder of public models and skies, which are each a test.

use std::fs;
use std::path::{Path, PathBuf};

use gpurt::Device;
use gpurt::compare::Comparison;
use gpurt::glam::Vec3;
use gpurt::image::Image;
use gpurt::scene::{Bitmap, LightKind, Material, Model, Scene, Shape, Sky, Staging};
use libtest_mimic::Trial;
use rayon::prelude::*;
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::furnace::{Furnace, SETTLED_SAMPLES};
use crate::harness::{CPU, VULKAN, assert_same_bits, gpu_test, render, test};
use crate::props::{fixture, staged};

/// A model in a folder of one of these names is a compressed twin of the one in the folder above.
const TWIN_FOLDERS: [&str; 3] = ["meshopt", "draco", "quantized"];

pub fn tests() -> Vec<Trial> {
    let mut tests =
        crate::tests! { cpu: [blenders_lights_have_their_strength_in_blender], vulkan: [six_large_textures] };
    let Some(folder) = std::env::var_os("GPURT_ASSETS").map(PathBuf::from) else {
        tests.push(test("models::assets", || panic!("this test needs GPURT_ASSETS")).with_ignored_flag(true));
        return tests;
    };
    for path in WalkDir::new(&folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path()) {
        let name = format!("models::assets::{}", path.strip_prefix(&folder).unwrap().display());
        if Model::recognizes(&path) {
            if TWIN_FOLDERS.iter().any(|twin| path.parent().unwrap().ends_with(twin)) {
                let path = path.clone();
                tests.push(test(format!("{name}::twin"), move || looks_like_its_twin(&path)));
            }
            let model = path.clone();
            tests.push(test(format!("{name}::furnace"), move || passes_the_furnace(&model)));
            tests.push(gpu_test(name, &VULKAN, move |gpu| shows_alike(gpu, staged(&path, 32, 2))));
        } else if path.extension().is_some_and(|extension| extension == "hdr" || extension == "exr") {
            tests.push(gpu_test(name, &VULKAN, move |gpu| shows_alike(gpu, ball_under(&path))));
        }
    }
    tests
}

fn ball_under(sky: &Path) -> Scene {
    let sky = Sky::Image { image: Image::read(sky).unwrap().into(), rotate: 0.0, strength: 1.0 };
    let mut scene = Scene { sky, ..Scene::default() };
    (scene.settings.width, scene.settings.height, scene.settings.samples) = (32, 32, 2);
    scene.add(Shape::Sphere { center: [0.0, 0.0, -4.0].into(), radius: 1.0 }, Material::default());
    scene
}

/// Both devices give the same bits, and the subject covers a fair part of the image without being black.
fn shows_alike(gpu: &Device, mut scene: Scene) {
    scene.settings.transparent = true;
    let reference = render(&CPU, &scene);
    assert!(reference.pixels.as_flattened().iter().all(|value| value.is_finite() && *value >= 0.0));
    let lit = reference.pixels.iter().filter(|[red, green, blue, alpha]| alpha * (red + green + blue) > 0.0).count();
    assert!(lit > reference.pixels.len() / 20, "only {lit} pixels show it");
    assert_same_bits(&reference, &render(gpu, &scene), "Vulkan against the CPU");
}

fn passes_the_furnace(model: &Path) {
    let furnace = Furnace::of(&CPU, &staged(model, 160, 16), SETTLED_SAMPLES).unwrap();
    assert_eq!(furnace.fault(), None, "{furnace:?}");
}

/// The two files hold one scene with a sun of strength 8, exported in lux as by default and with Blender's raw values.
fn blenders_lights_have_their_strength_in_blender() {
    let sky = Sky::Color(Vec3::ONE);
    for name in ["room.glb", "room_raw.glb"] {
        let alone = Scene::load(fixture(name)).unwrap().scene;
        let staging = Staging { sky: Some(sky.clone()), ..Staging::default() };
        let under_sky = Scene::load_staged(fixture(name), &staging).unwrap().scene;
        let placed = Scene::parse(&format!("[[model]]\nfile = '{name}'"), fixture("scene.toml")).unwrap().scene;
        assert!(matches!(under_sky.sky, Sky::Color(Vec3::ONE)) && under_sky.settings.look.exposure == 0.0);
        assert_eq!(under_sky.settings.look.tonemap, gpurt::image::Tonemap::Agx);
        for scene in [alone, under_sky, placed] {
            let sun = scene.lights.iter().find(|light| matches!(light.kind, LightKind::Sun { .. })).unwrap();
            assert!((sun.intensity.max_element() - 8.0).abs() < 1e-3, "{name}: {sun:?}");
        }
    }
}

fn looks_like_its_twin(compressed: &Path) {
    let beside = fs::read_dir(compressed.ancestors().nth(2).unwrap()).unwrap().map(|entry| entry.unwrap().path());
    let plain = beside.filter(|path| Model::recognizes(path)).min().expect("a plain twin");
    let scenes = [&plain, compressed].map(|model| staged(model, 96, 32));
    let [reference, candidate] = scenes.each_ref().map(|scene| render(&CPU, scene));
    let flip = Comparison::of_renders(&reference, &candidate, &scenes[0].settings.look).flip.unwrap();
    assert!(flip <= 0.02, "the mean FLIP is {flip}");
}

/// Writes a glTF file whose accessor 0 holds `positions`, and whose other contents are `json`.
fn write_gltf(path: &Path, positions: &[[f32; 3]], mut json: Value) {
    fs::write(path.with_file_name("positions.bin"), bytemuck::cast_slice(positions)).unwrap();
    json["asset"] = json!({"version": "2.0"});
    json["buffers"] = json!([{"uri": "positions.bin", "byteLength": size_of_val(positions)}]);
    json["bufferViews"] = json!([{"buffer": 0, "byteLength": size_of_val(positions), "byteStride": 12}]);
    let accessor = |kind| json!({"bufferView": 0, "componentType": 5126, "type": kind, "count": positions.len()});
    // The second reads x and y as texture coordinates.
    json["accessors"] = json!([accessor("VEC3"), accessor("VEC2")]);
    fs::write(path, json.to_string()).unwrap();
}

/// Six unlit squares in a row, with 384 MiB of texels: three times what one of lavapipe's bindings holds.
fn six_large_textures(gpu: &Device) {
    const SIDE: u32 = 4096;
    // The top half of each picture has a colour of its own, and the bottom half the opposite one.
    let channels = |square: u32, top: bool| [1, 2, 4].map(|bit| u8::from(((square + 1) & bit != 0) == top));
    let folder = tempfile::tempdir().unwrap();
    (0..6).into_par_iter().for_each(|square| {
        let halves = [true, false].map(|top| channels(square, top).map(|on| 255 * on)).map(|[r, g, b]| [r, g, b, 255]);
        let texels = halves.map(|texel| texel.repeat((SIDE * SIDE / 2) as usize)).concat();
        Bitmap::from_raw(SIDE, SIDE, texels).unwrap().save(folder.path().join(format!("{square}.png"))).unwrap();
    });
    let each = |item: &dyn Fn(u32) -> Value| (0..6).map(item).collect::<Value>();
    let json = json!({
        "nodes": each(&|i| json!({"mesh": i, "translation": [i, 0, 0], "scale": [1, -1, 1]})),
        "meshes": each(&|i| json!({"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "mode": 5, "material": i}]})),
        "materials": each(&|i| json!({
            "pbrMetallicRoughness": {"baseColorTexture": {"index": i}},
            "extensions": {"KHR_materials_unlit": {}},
        })),
        "textures": each(&|i| json!({"source": i})),
        "images": each(&|i| json!({"uri": format!("{i}.png")})),
    });
    let path = folder.path().join("squares.gltf");
    write_gltf(&path, &[[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0]], json);

    let scene = staged(&path, 120, 1);
    for image in [&CPU, gpu].map(|device| render(device, &scene)) {
        for square in 0..6 {
            for (y, top) in [(55, true), (64, false)] {
                // The row is centred, and spans 88% of the width.
                let [red, green, blue, _] = image.pixel(16 + 88 * square / 5, y);
                let expected = channels(square, top).map(f32::from);
                assert_eq!([red, green, blue], expected, "square {square}, row {y}");
            }
        }
    }
}
