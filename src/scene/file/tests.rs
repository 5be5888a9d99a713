use glam::{DVec3, Vec2, Vec3};

use crate::image::{Encoding, Tonemap};
use crate::scene::*;

fn scene(text: &str) -> Scene {
    let scene = Scene::parse(text, "test.toml").unwrap_or_else(|error| panic!("{error}")).scene;
    scene.validate().unwrap();
    scene
}

fn material(keys: &str) -> Material {
    scene(&format!("[materials.a]\n{keys}")).materials.remove(0)
}

const BALL: &str = "[[sphere]]\ncenter = [0, 0, 0]\nradius = 1\n";

#[test]
fn an_empty_file_gives_the_defaults() {
    assert_eq!(format!("{:?}", scene("[render]\n[camera]")), format!("{:?}", Scene::default()));
    assert_eq!(format!("{:?}", scene("")), format!("{:?}", Scene::default()));
}

#[test]
fn built_in_scenes_are_valid() {
    for name in Scene::built_in_names() {
        let Loaded { scene, warnings } = Scene::load(name.to_uppercase()).unwrap();
        scene.validate().unwrap();
        assert!(warnings.is_empty() && !scene.objects.is_empty());
    }
    assert!(Scene::load("cornel").unwrap_err().to_string().contains("did you mean `cornell`?"));
}

#[test]
fn settings_and_camera_are_read() {
    let Scene { settings, camera, .. } = scene(
        r#"render = { width = 3e2, seed = 0xff, integrator = "Whitted", tonemap = "AgX", encoding = "linear" }
        camera = { type = "orthographic", height = 4, position = [0, 5, 0], near = 1, far = inf }"#,
    );
    assert_eq!((settings.width, settings.seed, settings.integrator), (300, 255, Integrator::Whitted));
    assert_eq!((settings.look.tonemap, settings.look.encoding), (Tonemap::Agx, Encoding::Linear));
    assert_eq!(camera.projection, Projection::Orthographic { height: 4.0 });
    assert_eq!((camera.look_at, camera.near, camera.far), (DVec3::ZERO, 1.0, f64::INFINITY));
}

#[test]
fn presets_match_their_constructors() {
    let color = Color::new(1.0, 0.5, 0.0);
    for (keys, expected) in [
        ("color = [1, 0.5, 0]", Material::diffuse(color)),
        ("type = 'metal'\ncolor = [1, 0.5, 0]\nroughness = 0.25", Material::metal(color, 0.25)),
        ("Type = 'Glass'\nIOR = 2", Material::glass(2.0)),
        ("type = 'emissive'\ncolor = [1, 0.5, 0]\nstrength = 4", Material::emissive(4.0 * color)),
        ("type = 'emissive'\nstrength = 0", Material::emissive(Color::ZERO)),
        ("type = 'pbr'", Material::default()),
    ] {
        assert_eq!(format!("{:?}", material(keys)), format!("{expected:?}"));
    }
    // 128 in sRGB is 21.586% in linear light.
    assert!(material("color = '#FF8000'").color.abs_diff_eq(Color::new(1.0, 0.21586, 0.0), 1e-5));
}

#[test]
fn a_texture_switches_its_value_on() {
    let lamp = material("type = 'emissive'\nstrength = 3\ncolor = { type = 'checker', squares = [8, 4] }");
    assert_eq!(lamp.emission, Color::splat(3.0));
    assert!(
        matches!(lamp.textures[&Slot::Emission], Texture::Checker { squares, .. } if squares == Vec2::new(8.0, 4.0))
    );
    let coated = material("type = 'pbr'\nalpha = 0.5\ntextures.clearcoat = { type = 'checker' }");
    assert_eq!((coated.clearcoat, coated.alpha_mode), (1.0, AlphaMode::Blend));
}

#[test]
fn pictures_are_found_beside_the_scene_and_decoded_once() {
    let folder = tempfile::tempdir().unwrap();
    Bitmap::new(3, 2).save(folder.path().join("chêne clair.png")).unwrap();
    let text = "materials.a.color = { file = 'chêne clair.png' }\nmaterials.b.color = { file = 'Chêne clair.PNG' }";
    let scene = Scene::parse(text, folder.path().join("scene.toml")).unwrap().scene;
    let [Texture::Image(a), Texture::Image(b)] = [0, 1].map(|i| &scene.materials[i].textures[&Slot::Color]) else {
        panic!("not pictures")
    };
    assert!(std::sync::Arc::ptr_eq(&a.bitmap, &b.bitmap) && a.bitmap.dimensions() == (3, 2));
}

#[test]
fn lights_are_read() {
    let lights = scene("[[light]]\ntype = 'spot'\nposition = [0, 2, 0]\nlook_at = [1, 0, 0]\nstrength = 5").lights;
    let (position, direction) = (2.0 * DVec3::Y, DVec3::new(1.0, -2.0, 0.0));
    let kind = LightKind::Spot { position, radius: 0.0, direction, inner_angle: 36.0, outer_angle: 45.0 };
    assert_eq!(lights, [Light { kind, intensity: Color::splat(5.0) }]);
}

#[test]
fn far_triangles_share_a_mesh_and_keep_their_precision() {
    let triangle = "[[triangle]]\nvertices = [[1e7, 0, 0], [10000000.25, 0, 0], [1e7, 1, 0]]\n";
    let scene = scene(&format!("{triangle}{triangle}normals = [[0, 0, 1], [0, 0, 1], [0, 0, 1]]\n{triangle}"));
    let ([mesh], [instance]) = (&scene.meshes[..], &scene.instances[..]) else { panic!("not one mesh") };
    assert_eq!(instance.transform.transform_point3(mesh.positions[1].into()).x, 10_000_000.25);
    assert_eq!(mesh.normals, [[Vec3::ZERO; 3], [Vec3::Z; 3], [Vec3::ZERO; 3]].concat());
}

#[test]
fn material_names_match_in_any_case_unless_that_is_ambiguous() {
    assert_eq!(scene(&format!("materials = {{ a = {{}}, Gold = {{}} }}\n{BALL}material = 'A'")).objects[0].material, 1);
    assert_eq!(scene(&format!("materials = {{ a = {{}}, A = {{}} }}\n{BALL}material = 'a'")).objects[0].material, 1);
}

#[test]
fn files_load_however_they_are_saved() {
    let text = Scene::built_in_text("cornell").unwrap();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let path = tempfile::tempdir().map(|folder| (folder.path().join("Café scène.TOML"), folder)).unwrap();
    for bytes in [windows.clone().into_bytes(), utf16] {
        std::fs::write(&path.0, bytes).unwrap();
        assert_eq!(format!("{:?}", Scene::load(&path.0).unwrap().scene), format!("{:?}", scene(text)));
    }
}

/// The line that is marked with `#!` is the one to blame.
#[test]
fn a_mistake_shows_its_line_and_the_fix() {
    let cases = [
        ("[[sphere]]\ncenter = [0, 0, 0]\nradus = 1 #!", "did you mean `radius`?"),
        ("\n[[spheres]] #!", "did you mean `sphere`?"),
        ("\n[sphere] #!\nradius = 1", "double brackets"),
        ("\n[[camera]] #!", "single brackets"),
        ("BALL[[sphere]] #!\nradius = 1", "needs `center`"),
        ("[materials.gold]\nBALLmaterial = 'golf' #!", "did you mean `gold`?"),
        ("BALLmaterial = 'gold' #!", "add a [materials.gold] table"),
        ("BALLBALL[[sphere]]\ncenter = [0, 0, 0]\nradius = inf #!", "must be finite"),
        ("[materials.a]\ncolor = 0.5\ntype = 'glas' #!", "did you mean `glass`?"),
        ("[materials.a]\ntype = 'metal'\ncolour = 0.5 #!", "did you mean `color`?"),
        ("[materials.a]\ntype = 'metal'\nroughness = '0.5' #!", "remove the quotes"),
        ("[materials.a]\ntype = 'metal'\nRoughness = 2 #!", "from 0 to 1, not 2"),
        ("[materials.a]\nior = 1.5 #!", "without a `type`"),
        ("[materials.a]\ncolor = [255, 0, 0] #!", "#rrggbb"),
        ("[materials.a]\ncolor = 'red' #!", "six hex digits"),
        ("[materials.a]\ncolor = true #!", "expected a colour"),
        ("[materials.a.color]\ntype = 'checker'\ncolors = [0,\n-1] #!", "not negative"),
        ("[materials.a]\ncolor = { file = 'absent.png' } #!", "absent.png"),
        ("[materials.a]\ntype = 'pbr'\ntextures.normals = { type = 'checker' } #!", "did you mean `normal`?"),
        ("[render]\nwidth = -3 #!", "whole number"),
        ("[render]\nwidth = 100000 #!", "from 1 to 32768"),
        ("[render]\nintegrator = 'whited' #!", "did you mean `whitted`?"),
        ("[render]\nwidth = 1\nwidth = 2 #!", "duplicate key"),
        ("[camera]\nfov = 1,5 #!", "expected"),
        ("[sky]\ntype = “color” #!", "curly quote"),
        ("[camera]\nfov\u{a0}= 30 #!", "no-break space"),
        ("[camera]\nfov = nan #!", "not a usable number"),
        ("[camera]\nposition = [1, 2] #!", "expected an array of 3, found an array of 2"),
        ("[camera]\nposition = [1, 2, 3]\nlook_at = [1, 2, 3] #!", "must differ"),
        ("[[light]]\ntype = 'sun'\ndirection = [0, 0, 0] #!", "cannot be [0, 0, 0]"),
        ("[[light]]\nstrength = -1 #!", "not negative"),
        ("[sky]\nstrength = 1.1e18 #!", "`strength` makes a brightness of 1.1e18"),
        ("[sky]\ntype = 'gradient'\ntop = 10\nstrength = 2e17 #!", "`strength` makes"),
        ("[[light]]\ncolor = 2e18 #!", "at most 1e18"),
        ("[[light]]\ntype = 'sun'\nstrength = 2e18 #!", "`strength` makes"),
        ("[[light]]\ntype = 'spot'\nlook_at = [0, 0, 0] #!", "must differ"),
        ("[materials.a]\ntype = 'emissive'\ncolor = 1\nstrength = 2e18 #!", "`strength` makes"),
        ("[materials.a]\ntype = 'pbr'\nemission = 1\nemission_strength = 2e18 #!", "`emission_strength` makes"),
        ("[materials.a.color]\nfile = 'a.png'\nscale = 1e30 #!", "`scale` must be finite"),
        ("[[model]]\nfile = 'teapot.fbx' #!", "teapot.fbx"),
    ];
    for (text, fix) in cases {
        let text = text.replace("BALL", BALL);
        let (number, line) = (1..).zip(text.lines()).find(|(_, line)| line.ends_with("#!")).unwrap();
        let message = Scene::parse(&text, "test.toml").unwrap_err().to_string();
        let place = format!("test.toml:{number}:");
        assert!([&place, line, fix].iter().all(|part| message.contains(part)), "{text}\n\n{message}");
    }
}

#[test]
fn a_model_that_is_placed_out_of_range_shows_the_key_to_blame() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.obj"), "v 0 0 0\nv 10 0 0\nv 0 10 0\nf 1 2 3").unwrap();
    for keys in ["translate = [1, 0, 0]\nscale = 1e12", "scale = 2\ntranslate = [1e12, 0, 0]"] {
        let text = format!("[[model]]\nfile = 'a.obj'\n[[model]]\nfile = 'a.obj'\n{keys}");
        let message = Scene::parse(&text, folder.path().join("test.toml")).unwrap_err().to_string();
        assert!(message.contains("test.toml:6:") && message.contains("a.obj is out of range"), "{message}");
    }
}

#[test]
fn a_line_of_binary_is_not_echoed() {
    let message = Scene::parse("\n\u{1b}[2J", "test.toml").unwrap_err().to_string();
    assert!(message.contains("line 2") && !message.contains('\u{1b}'), "{message:?}");
}

#[test]
fn scenes_built_in_code_are_checked() {
    let sound = scene(&format!("{BALL}[[triangle]]\nvertices = [[0, 0, 0], [0, 0, 0], [0, 0, 0]]"));
    type Damage = fn(&mut Scene);
    let cases: [(Damage, &str); 7] = [
        (|scene| scene.objects[0].material = 1, "objects[0]: `material`"),
        (|scene| scene.instances[0].mesh = 1, "instances[0]: `mesh`"),
        (|scene| scene.instances[0].transform.translation.x = f64::NAN, "instances[0]: `transform`"),
        (|scene| scene.meshes[0].triangles[0][2] = 3, "meshes[0]: `triangles`"),
        (|scene| scene.meshes[0].positions[1].y = f32::NAN, "meshes[0]: `positions`"),
        (|scene| scene.meshes[0].normals.push(Vec3::Y), "meshes[0]: `normals`"),
        (|scene| scene.settings.samples = 0, "settings: `samples`"),
    ];
    for (damage, expected) in cases {
        let mut scene = sound.clone();
        damage(&mut scene);
        assert!(scene.validate().unwrap_err().to_string().starts_with(expected), "{expected}");
    }
}

#[test]
fn the_manual_s_snippets_are_valid_scenes() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    for picture in ["oak.png", "oak-normal.png"] {
        Bitmap::new(1, 1).save(path(picture)).unwrap();
    }
    ::image::Rgb32FImage::new(2, 1).save(path("meadow.hdr")).unwrap();
    std::fs::write(path("knot.obj"), "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3").unwrap();

    let snippets: Vec<_> = include_str!("../../../docs/scenes.md").split("```toml").skip(1).collect();
    assert!(!snippets.is_empty());
    for snippet in snippets {
        let loaded = Scene::parse(snippet.split("```").next().unwrap(), path("snippet.toml"));
        loaded.and_then(|loaded| loaded.scene.validate()).unwrap_or_else(|error| panic!("{error}"));
    }
}
