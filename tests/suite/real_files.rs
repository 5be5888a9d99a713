//! Files as exporters write them, from the disk to the picture.

use std::fs;
use std::io::Cursor;

use gpurt::image::Image;
use gpurt::scene::{Bitmap, Scene, Sky, Staging};
use gpurt::{Device, Sources};

use crate::folder::Folder;
use crate::harness::*;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! {
        both: [an_infinite_sun_is_the_brightest_half_float, an_opacity_map_tiles_apart_from_the_colours],
        cpu: [every_named_file_is_a_source, a_named_file_is_never_the_output, an_animation_says_how_it_is_encoded],
    }
}

fn an_infinite_sun_is_the_brightest_half_float(device: &Device) {
    let [infinite, largest] = [f32::INFINITY, 65_504.0].map(|sun| {
        let text = "render = { width = 16, height = 16, samples = 4 }\nsphere = [{ center = [0, 0, -4], radius = 1 }]";
        let mut image = Image { width: 32, height: 16, pixels: vec![[0.5, 0.5, 0.5, 1.0]; 512] };
        image.pixels[100] = [sun, sun, sun, 1.0];
        let sky = Sky::Image { image: image.into(), rotate: 0.0, strength: 2.0 };
        render(device, &Scene { sky, ..Scene::parse(text, "ball.toml").unwrap().scene })
    });
    assert_same_bits(&infinite, &largest, "an infinite sun");
}

fn an_opacity_map_tiles_apart_from_the_colours(device: &Device) {
    let folder = Folder::new();
    folder.write(
        "a.obj",
        "mtllib a.mtl\nv -1 -1 -1\nv 1 -1 -1\nv 1 1 -1\nv -1 1 -1\nvt 0 0\nvt 1 0\nusemtl a\nf 1/1 2/2 3/2 4/1",
    );
    folder.write("a.mtl", "newmtl a\nmap_Kd halves.png\nmap_d -s 2 1 halves.png");
    Bitmap::from_fn(64, 1, |x, _| [255, 255 * u8::from(x < 32), 0, 255].into())
        .save(folder.path("halves.png"))
        .unwrap();
    let text = "render = { width = 12, height = 12, samples = 4, transparent = true }\n\
        camera.type = 'orthographic'\nsky = {}\nmodel = [{ file = 'a.obj' }]";
    let image = render(device, &Scene::parse(text, folder.path("a.toml")).unwrap().scene);
    let quarters = [1, 4, 7, 10].map(|x| image.pixel(x, 6));
    assert_eq!(quarters.map(|[.., alpha]| alpha), [1.0, 0.0, 1.0, 0.0]);
    assert_eq!(quarters.map(|[_, green, ..]| green > 0.5), [true, false, false, false]);
}

fn every_named_file_is_a_source() {
    let folder = Folder::new();
    folder.write("wood.png", "");
    folder.write("a.mtl", "newmtl unused\ndisp -mm 0 1 WOOD.png");
    for (name, text) in [
        ("a.obj", "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3"),
        ("bad.obj", "v oops\r\nMTLLIB a.mtl"),
        ("bad.ply", "ply\nformat oops\ncomment TextureFile C:\\maps\\wood.png"),
        ("a.gltf", r#"{"asset": {"version": "2.0"}, "images": [{"uri": "wo%6fd.png"}]}"#),
        ("bad.gltf", r#"{"buffers": [{"uri" : "maps\/wood.png"}, "#),
        ("typo.toml", "[[sphere]]\nradus = 1\nmaterial = { color = { file = 'wood.png' } }"),
        ("key.toml", "[sky]\nflie = \"w\\u006fod.png\""),
        ("syntax.toml", "[sky\nfile = \"maps\\wood.png"),
        ("curly.toml", "sky = { file = “wood.png” }"),
        ("nested.toml", "[[modle]]\nfile = 'bad.obj'"),
        ("late.toml", "model = [{ file = 'gone.obj' }]\nsky = { type = 'image', file = 'wood.png' }"),
    ] {
        folder.write(name, text);
        let (_, sources) = Sources::record(|| Scene::load(folder.path(name)));
        assert!(sources.paths().any(|path| path == folder.path("wood.png")), "{name}: {sources:?}");
    }
    let grounded = Staging { ground: true, ..Staging::default() };
    let (refused, sources) = Sources::record(|| Scene::load_staged(folder.path("typo.toml"), &grounded));
    assert!(refused.is_err() && sources.paths().any(|path| path == folder.path("wood.png")));
}

fn a_named_file_is_never_the_output() {
    let folder = Folder::new();
    let chair = r#"{"asset": {"version": "2.0"}, "images": [{"uri": "chair.png"}], "textures": [{"source": 0}],
        "materials": [{"occlusionTexture": {"index": 0}}]}"#;
    folder.write("chair.gltf", chair);
    folder.write("room.toml", "[[sphere]]\nradus = 1\nmaterial = { color = { file = 'wood.png' } }");
    folder.write("wood.toml", "[sky]");
    for (scenes, texture) in [("chair.gltf", "chair.png"), ("room.toml wood.toml", "wood.png")] {
        folder.write(texture, "precious");
        let output = folder
            .command(&format!("render {scenes} -o {{name}}.png --width 8 --height 8 --backend cpu"))
            .output()
            .unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains("is an input"),
            "{output:?}"
        );
        assert_eq!(fs::read(folder.path(texture)).unwrap(), b"precious");
    }
}

fn an_animation_says_how_it_is_encoded() {
    let folder = Folder::new();
    for (encoding, expected) in [("srgb", (true, None)), ("linear", (false, Some(1.0)))] {
        folder.run(&format!("render cornell --views 2 --encoding {encoding} --width 8 --height 8 --samples 1 --backend cpu -o spin.png"), 0);
        let reader = png::Decoder::new(Cursor::new(folder.bytes("spin.png"))).read_info().unwrap();
        assert!(reader.info().is_animated());
        assert_eq!(
            (reader.info().srgb.is_some(), reader.info().gama_chunk.map(png::ScaledFloat::into_value)),
            expected
        );
    }
}
