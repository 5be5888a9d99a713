//! Files as people save them, bad files and the limits, through the `gpurt` binary with little memory and time.

use std::fs;
use std::process::{Command, Output};

use gpurt::image::{Format, Image, Look};
use gpurt::pack::Heap;
use gpurt::scene::import::limits;
use gpurt::scene::{Scene, Settings};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::assert_same_bits;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    let confined = crate::tests! {
        cpu: [
            files_render_alike_however_they_are_saved, other_encodings_are_named, bad_models_are_refused,
            bad_pictures_are_refused, devices_and_pipes_are_refused, what_is_past_a_limit_is_refused,
            what_does_not_fit_in_memory_is_refused,
        ],
    };
    let confined = confined.into_iter().map(|test| test.with_ignored_flag(!cfg!(target_os = "linux")));
    confined
        .chain(crate::tests! { cpu: [accents_match_in_either_form, a_long_scene_file_reads_as_a_short_one, an_exr_is_read_as_its_display_window, the_manual_states_the_limits] })
        .collect()
}

const OBJ: &str = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl paint\nf 1/1 2/1 3/1\n";
const PLY: &str = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n\
    element face 1\nproperty list uchar int vertex_indices\nend_header\n0 0 0\n-1 0 0\n0 1 0\n3 0 1 2\n";
const STL: &str = "solid\nfacet\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 -1 0\nendloop\nendfacet\nendsolid\n";

fn gltf() -> Value {
    json!({
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}],
        "materials": [{}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 3}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "buffers": [{"uri": "a.bin", "byteLength": 36}],
    })
}

fn gltf_with(pointer: &str, value: Value) -> String {
    let mut document = gltf();
    *document.pointer_mut(pointer).unwrap() = value;
    document.to_string()
}

/// Starts with what [`gltf`] and [`OBJ`] refer to.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write("a.bin", bytemuck::cast_slice(&[0.0, 0.0, 0.0, -1.0, 0.0, 0.0, 0.0, -1.0, 0.0f32]));
        sandbox.write("a.mtl", "newmtl paint\n");
        sandbox
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    /// With 1 GiB of addresses, and 20 seconds.
    fn render(&self, name: &str, flags: &str) -> Output {
        let script =
            format!("ulimit -v 1048576; exec timeout 20 \"$0\" render \"$1\" --backend cpu --threads 2 -o - {flags}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_gpurt"), name]).current_dir(&self.0).output().unwrap()
    }

    #[track_caller]
    fn assert_refused(&self, name: &str, contents: impl AsRef<[u8]>, flags: &str, cause: &str) {
        self.write(name, contents);
        let output = self.render(name, flags);
        let complaint = String::from_utf8_lossy(&output.stderr);
        let is_clear = complaint.starts_with("error: ") && complaint.contains(cause);
        assert!(output.status.code() == Some(2) && is_clear, "{name}, {cause}: {}: {complaint}", output.status);
    }

    /// As a sky, and as the texture of each kind of file.
    #[track_caller]
    fn assert_picture_refused(&self, picture: &str, cause: &str) {
        let mut textured = gltf();
        textured["materials"][0]["pbrMetallicRoughness"] = json!({"baseColorTexture": {"index": 0}});
        (textured["textures"], textured["images"]) = (json!([{"source": 0}]), json!([{"uri": picture}]));
        self.write("a.mtl", format!("newmtl paint\nmap_Kd {picture}"));
        self.assert_refused("a.toml", "", &format!("--sky {picture}"), cause);
        self.assert_refused("a.toml", format!("sky = {{ type = 'image', file = '{picture}' }}"), "", cause);
        self.assert_refused("a.toml", format!("materials.a.color.file = '{picture}'"), "", cause);
        self.assert_refused("a.gltf", textured.to_string(), "", cause);
        self.assert_refused("a.obj", OBJ, "", cause);
        self.assert_refused("a.ply", PLY.replace("end_", &format!("comment TextureFile {picture}\nend_")), "", cause);
    }
}

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes_of).collect()
}

fn files_render_alike_however_they_are_saved() {
    let scene = "render = { width = 16, height = 16, samples = 1 }\ncamera.position = [0, 0, 3]\nsky.color = 1\n\
        materials.glass.type = 'glass'\n[[sphere]]\ncenter = [0, 0, 0]\nradius = 0.2\nmaterial = 'glass'\n";
    let mut grey = gltf();
    grey["materials"][0]["pbrMetallicRoughness"] = json!({"baseColorFactor": [0.25, 0.25, 0.25, 1]});
    let image_of = |stem: &str, case: fn(&str) -> String, save: &dyn Fn(&str) -> Vec<u8>| {
        let (sandbox, mut scene) = (Sandbox::new(), scene.replace("'glass'", &case("'glass'")));
        for (extension, text) in [("obj", OBJ), ("ply", PLY), ("stl", STL), ("gltf", &format!("{grey:#}"))] {
            sandbox.write(&format!("{stem}.{}", case(extension)), save(text));
            scene += &format!("[[model]]\nfile = '{stem}.{extension}'\n");
        }
        fs::remove_file(sandbox.0.path().join("a.mtl")).unwrap();
        sandbox.write(&case("a.mtl"), save("newmtl paint\nKd 1 0 0\n"));
        let name = format!("{stem}.{}", case("toml"));
        sandbox.write(&name, save(&scene));
        let output = sandbox.render(&name, "");
        assert!(output.status.success() && !output.stderr.starts_with(b"warning"), "{output:?}");
        Image::decode(&output.stdout).unwrap()
    };
    let clean = image_of("a", str::to_owned, &|text| text.into());
    assert!(clean.pixel(9, 4)[1] < 0.1 && [(6, 4), (6, 11), (9, 11)].iter().all(|&(x, y)| clean.pixel(x, y)[1] < 1.0));
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_same_bits(&image_of("Café scène", str::to_uppercase, &|text| windows(text).into()), &clean, "Windows");
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_same_bits(&image_of("a", str::to_owned, &|text| utf16(&windows(text), bytes_of)), &clean, "UTF-16");
    }
}

fn other_encodings_are_named() {
    let sandbox = Sandbox::new();
    sandbox.assert_refused("a.toml", utf16("[render]", u16::to_le_bytes), "", "UTF-16");
    sandbox.assert_refused("a.toml", b"[[model]]\nfile = 'caf\xe9.obj'", "", "Windows-1252");
    for path in [r"C:\models\a.obj", r"C:\Users\a.obj", r"art\tree.obj"] {
        sandbox.assert_refused("a.toml", format!("[[model]]\nfile = \"{path}\""), "", "single quotes");
    }
}

fn bad_models_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("nan.bin", [0xff; 36]);
    let cases = [
        ("a.ply", PLY.replace("vertex 3", "vertex 1000000000"), "a.ply: 1000000000 vertices are more than the limit"),
        ("a.ply", PLY.replace("vertex 3", "vertex 200000000"), "a.ply: its header claims 200000000"),
        ("a.ply", PLY.replace("0 1 2", "0 1 3"), "a.ply: face 0: there is no vertex 3"),
        ("a.ply", PLY.replace("-1", "nan"), "a.ply: vertex 1: the position NaN"),
        ("a.ply", PLY.replace(" 2\n", ""), "cut short"),
        ("a.obj", OBJ.replace("3/1", "4/1"), "a.obj: line 7: there is no vertex 4"),
        ("a.obj", OBJ.replace("v 1", "v nan"), "a.obj: line 3: the position NaN"),
        ("a.obj", OBJ.replace(" 3/1\n", ""), "cut short"),
        ("a.stl", "@".repeat(134), "a.stl: its header claims 1077952576 triangles"),
        ("a.stl", STL.replace("-1", "nan"), "a.stl: line 6: the position 0.0 NaN"),
        ("a.stl", STL.replace("endsolid\n", ""), "cut short"),
        ("a.gltf", gltf_with("/accessors/0/count", json!(1e9)), "333333333 triangles are more than the limit"),
        (
            "a.gltf",
            gltf_with("/nodes", json!([{"children": [1]}, {"children": [0]}])),
            "a.gltf: nodes[0]: its ancestors",
        ),
        ("a.gltf", gltf_with("/nodes/0/mesh", json!(1)), "a.gltf: nodes[0].mesh: index 1 is out of range"),
        ("a.gltf", gltf_with("/buffers/0/uri", json!("nan.bin")), "a.gltf: meshes[0].primitives[0]: the position NaN"),
        ("a.gltf", gltf_with("/bufferViews/0/byteLength", json!(40)), "run past the end of a buffer of 36 bytes"),
        ("a.glb", "glTF\x02\0\0\0\x7f\x7f\x7f\x7f".into(), "a.glb: the file is cut short"),
    ];
    for (name, contents, cause) in cases {
        sandbox.assert_refused(name, contents, "", cause);
    }
}

/// A header alone, of a compressed picture with 32 bits a texel.
fn tga(width: u16, height: u16) -> Vec<u8> {
    [&[0, 0, 10, 0, 0, 0, 0, 0, 0, 0, 0, 0][..], &width.to_le_bytes(), &height.to_le_bytes(), &[32, 8]].concat()
}

fn bad_pictures_are_refused() {
    let sandbox = Sandbox::new();
    let image = Image { width: 64, height: 64, pixels: (0..4096).map(|index| [(index % 7) as f32 / 7.0; 4]).collect() };
    for (name, format) in [("cut.png", Format::Png), ("cut.jpg", Format::Jpeg), ("cut.ppm", Format::Ppm)] {
        let bytes = image.encode(format, &Look::default()).unwrap();
        sandbox.write(name, &bytes[..bytes.len() * 3 / 4]);
        sandbox.assert_picture_refused(name, name);
    }
    for (contents, cause) in [(tga(60000, 60000), "60000x60000"), (b"P6 16000 16000 255 ".into(), "cut short")] {
        sandbox.write("huge", contents);
        sandbox.assert_picture_refused("huge", cause);
    }
}

fn devices_and_pipes_are_refused() {
    const CAUSE: &str = "not a regular file";
    let sandbox = Sandbox::new();
    assert!(Command::new("mkfifo").arg("pipe.obj").current_dir(&sandbox.0).status().unwrap().success());
    for endless in ["/dev/zero", "pipe.obj"] {
        sandbox.assert_picture_refused(endless, CAUSE);
        sandbox.assert_refused("a.obj", OBJ.replace("a.mtl", endless), "", CAUSE);
        sandbox.assert_refused("a.gltf", gltf_with("/buffers/0/uri", endless.into()), "", CAUSE);
    }
    sandbox.assert_refused("a.toml", "[[model]]\nfile = 'pipe.obj'", "", CAUSE);
}

/// Copies of a lamp of 2^14 triangles.
fn many_lamps(sandbox: &Sandbox, copies: usize) -> String {
    sandbox.write("lamp.obj", OBJ.to_owned() + &"f 1 2 3\n".repeat((1 << 14) - 1));
    "[[model]]\nfile = 'lamp.obj'\nmaterial.type = 'emissive'\n".repeat(copies)
}

fn what_is_past_a_limit_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("a.stl", STL);
    sandbox.write("wide.pgm", "P2 40000 1 1 ".to_owned() + &"0 ".repeat(40000));
    let cases = [
        (String::new(), "--width 32769", "from 1 to 32768"),
        (String::new(), "--width 32768 --height 8193", "the limit is 268435456"),
        (String::new(), "--samples 16777217", "from 1 to 16777216"),
        (String::new(), "--max-bounces 10001", "from 0 to 10000"),
        (String::new(), "--sky wide.pgm", "from 1 to 32768"),
        ("materials.a.color.file = 'wide.pgm'".into(), "", "from 1 to 16384"),
        ("materials.a.color = { type = 'checker', colors = [255, 0] }".into(), "", "from 0 to 1"),
        ("[[sphere]]\ncenter = [0, 0, 0]\nradius = 2e12".into(), "", "at most 1e12"),
        ("[[model]]\nfile = 'a.stl'\nscale = 9e11\ntranslate = [9e11, 0, 0]".into(), "", "the limit is 1e12"),
        (many_lamps(&sandbox, 4097), "", "`emissive triangles` number 67125248"),
    ];
    for (scene, flags, cause) in cases {
        sandbox.assert_refused("a.toml", scene, flags, cause);
    }
    let chain = (1..=limits::MAX_NODE_DEPTH).map(|child| json!({"children": [child]})).chain([json!({})]);
    sandbox.assert_refused("a.gltf", gltf_with("/nodes", chain.collect()), "", "levels of nodes");
}

fn what_does_not_fit_in_memory_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.assert_refused("a.toml", "", "--width 16000 --height 16000", "a 16000x16000 image is too large: it needs");
    // This one passes the check, which does not count the program itself.
    sandbox.assert_refused("a.toml", "[sky]", "--width 4000 --height 4000 --samples 1", "out of memory");
    sandbox.assert_refused("a.toml", many_lamps(&sandbox, 4096), "", "the scene is too large: it needs");
    sandbox.write("large.tga", tga(16384, 16384));
    sandbox.assert_picture_refused("large.tga", "large.tga: it needs");
}

fn accents_match_in_either_form() {
    let sandbox = Sandbox::new();
    sandbox.write("cafe\u{301}.stl", STL);
    let text = "materials.'Dore\u{301}' = {}\n[[model]]\nfile = 'caf\u{e9}.stl'\nmaterial = 'dor\u{e9}'";
    assert_eq!(Scene::parse(text, sandbox.0.path().join("a.toml")).unwrap().scene.instances[0].material, 0);
}

/// Long files are read in pieces.
fn a_long_scene_file_reads_as_a_short_one() {
    let ball = |i| {
        format!(
            "[materials.m{i}]\ntype = 'glass'\nior = {i}\n[[sphere]]\ncenter = [0, 0, 0]\nradius = 1\nmaterial = 'm{i}'\n"
        )
    };
    let text = format!("render.width = 7\n{}", (1..=1000).map(ball).collect::<String>());
    // The second ending adds to a table of the first piece.
    for ending in ["[camera]\nnear = 2", "[camera]\nnear = 2\n[materials.m1.color]\ntype = 'checker'"] {
        let scene = Scene::parse(&format!("{text}{ending}"), "a.toml").unwrap().scene;
        assert_eq!((scene.settings.width, scene.camera.near), (7, 2.0));
        assert!(scene.objects.iter().map(|object| scene.materials[object.material].ior as u32).eq(1..=1000));
    }
    for mistake in ["[render]", "[materials.m1]", "[[plane]]", "[camera]\nfov = 0"] {
        let message = Scene::parse(&format!("{text}{mistake}"), "a.toml").unwrap_err().to_string();
        assert!(message.contains(&format!("a.toml:{}:", 7001 + mistake.lines().count())), "{message}");
    }
}

fn an_exr_is_read_as_its_display_window() {
    use exr::prelude::{IntegerBounds, SpecificChannels, Vec2, WritableImage};
    let pixel = |Vec2(x, _): Vec2<usize>| (x as f32, 1.0f32, 1.0f32);
    let mut file = exr::image::Image::from_channels((2, 1), SpecificChannels::rgb(pixel));
    file.layer_data.attributes.layer_position = Vec2(-1, 1);
    file.attributes.display_window = IntegerBounds::from_dimensions((2, 2));
    let mut bytes = std::io::Cursor::new(Vec::new());
    file.write().to_buffered(&mut bytes).unwrap();
    assert_eq!(Image::decode(bytes.get_ref()).unwrap().pixels, [[0.0; 4], [0.0; 4], [1.0; 4], [0.0; 4]]);
}

fn the_manual_states_the_limits() {
    let number = |text: &str| match text.find(|digit: char| !digit.is_ascii()) {
        Some(split) => {
            let digit = |raised| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().position(|known| known == raised).unwrap() as u32;
            text[..split]
                .parse::<u64>()
                .unwrap()
                .pow(text[split..].chars().fold(0, |sum, raised| 10 * sum + digit(raised)))
        }
        None => text.replace(',', "").parse().unwrap(),
    };
    let (_, section) = include_str!("../../docs/guarantees.md").split_once("## Limits\n").unwrap();
    let rows = section.trim_start().lines().take_while(|line| line.starts_with('|')).skip(2);
    let cells = rows.map(|row| row.split('|').map(str::trim).collect::<Vec<_>>());
    let limits = [
        ("Pixels along a side", Settings::MAX_SIDE.into()),
        ("Pixels in an image", Settings::MAX_PIXELS),
        ("Samples", Settings::MAX_SAMPLES.into()),
        ("Bounces", Settings::MAX_BOUNCES.into()),
        ("Bytes in a scene file", Scene::MAX_FILE_BYTES),
        ("Shapes, materials or lights", Scene::MAX_ITEMS as u64),
        ("Triangles", limits::MAX_TRIANGLES as u64),
        ("Emissive triangles", limits::MAX_LAMP_TRIANGLES as u64),
        ("Vertices", limits::MAX_VERTICES as u64),
        ("Corners of a concave face", limits::MAX_CONCAVE_CORNERS as u64),
        ("Instances", limits::MAX_INSTANCES as u64),
        ("Levels of glTF nodes", limits::MAX_NODE_DEPTH as u64),
        ("Texels along a side", limits::MAX_TEXTURE_SIDE.into()),
        ("Texels in all textures", limits::MAX_TEXELS as u64),
        ("A coordinate or length", Scene::MAX_COORDINATE as u64),
        ("A brightness", Scene::MAX_MAGNITUDE as u64),
        ("Bytes of a packed scene", 16 * Heap::MAX_ROWS as u64),
    ];
    assert_eq!(cells.map(|cells| (cells[1], number(cells[2]))).collect::<Vec<_>>(), limits);
    assert_eq!(Image::MAX_PIXELS, Settings::MAX_PIXELS);
}
