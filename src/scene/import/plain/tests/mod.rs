//! OBJ, PLY and STL files as exporters write them.

mod mtl;
mod unseen;

use std::fs;

use glam::{DAffine3, DVec3, Vec2, Vec3, Vec4, dvec3};

use crate::Result;
use crate::scene::import::Model;
use crate::scene::{Bitmap, Color, ImageTexture, Scene, Slot, Texture};

const SQUARE: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n";
const CORNERS: [[f32; 3]; 4] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]];
const PLY_VERTICES: &str = "element vertex 4\nproperty float x\nproperty float y\nproperty float z\n";
const PLY_FACE: &str = "element face 1\nproperty list uchar int vertex_indices\n";
const PLY_SQUARE: &str = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n";

/// Writes the files, and loads the first. Whatever loads must be fit to render.
fn load_files(files: &[(&str, &[u8])]) -> Result<Model> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
    }
    let model = Model::load(folder.path().join(files[0].0))?;
    let mut scene = Scene::default();
    let stored = scene.store(model.clone());
    scene.place(&stored, DAffine3::IDENTITY, None);
    scene.validate().unwrap();
    Ok(model)
}

fn load(name: &str, contents: impl AsRef<[u8]>) -> Model {
    load_files(&[(name, contents.as_ref())]).unwrap()
}

fn triangles(model: &Model) -> Vec<[DVec3; 3]> {
    let of_instances = model.instances.iter().flat_map(|instance| {
        let mesh = &model.meshes[instance.mesh];
        let place = |vertex: u32| instance.transform.transform_point3(mesh.positions[vertex as usize].into());
        mesh.triangles.iter().map(move |triangle| triangle.map(place))
    });
    of_instances.collect()
}

fn png(texel: [u8; 4]) -> Vec<u8> {
    let mut file = std::io::Cursor::new(Vec::new());
    Bitmap::from_pixel(2, 2, texel.into()).write_to(&mut file, ::image::ImageFormat::Png).unwrap();
    file.into_inner()
}

fn picture(model: &Model, slot: Slot) -> &ImageTexture {
    let Texture::Image(texture) = &model.materials[0].textures[&slot] else { panic!("not a picture") };
    texture
}

fn ascii_ply(header: &str, body: &str) -> Vec<u8> {
    format!("ply\nformat ascii 1.0\n{header}end_header\n{body}").into()
}

/// The square, with a CRLF header, and with properties and an element that a renderer has no use for.
fn binary_ply(big_endian: bool) -> Vec<u8> {
    let order = if big_endian { "big" } else { "little" };
    let extra = "element edge 1\nproperty list uchar short ends\n";
    let header =
        format!("ply\nformat binary_{order}_endian 1.0\n{extra}{PLY_VERTICES}property double quality\n{PLY_FACE}");
    let mut file = format!("{header}end_header\n").replace('\n', "\r\n").into_bytes();
    let mut put = |bytes: &[u8]| if big_endian { file.extend(bytes.iter().rev()) } else { file.extend(bytes) };
    put(&[1]);
    put(&7_i16.to_le_bytes());
    for corner in CORNERS {
        corner.iter().for_each(|value| put(&value.to_le_bytes()));
        put(&f64::NAN.to_le_bytes());
    }
    put(&[4]);
    (0..4_i32).for_each(|index| put(&index.to_le_bytes()));
    file
}

fn binary_stl(count: u32) -> Vec<u8> {
    let mut file = format!("{:80}", "solid square\nfacet normal").into_bytes();
    file.extend(count.to_le_bytes());
    for triangle in [[0, 0, 1, 2], [0, 0, 2, 3]] {
        file.extend(triangle.iter().flat_map(|&corner| CORNERS[corner]).flat_map(f32::to_le_bytes).chain([0, 0]));
    }
    file
}

fn ascii_stl() -> String {
    let solid = |b: &str, c: &str| {
        let facet =
            format!("facet normal nan nan nan\nouter loop\nvertex 0 0 0\nvertex {b}\nvertex {c}\nendloop\nendfacet");
        format!("solid my vertex\n{facet}\nendsolid my vertex\n")
    };
    solid("1.0e+00 0 0", "1 1 0") + &solid("1 1 0", "0 1 0")
}

/// Files that all hold the unit square.
fn squares() -> Vec<(&'static str, Vec<u8>)> {
    let obj = format!("{SQUARE}f 1 2 3 4\n");
    vec![
        ("a.obj", obj.clone().into()),
        ("a.OBJ", format!("\u{feff}{}", obj.replace('\n', "\r\n")).into()),
        ("a.obj", obj.replace('\n', "\r").replace(' ', "\t").into()),
        ("a.obj", format!("\u{feff}{obj}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("a.obj", format!("{SQUARE}f -4 -3 \\\n -2 -1 # the last\nv 5 5 5 1").into()),
        ("a.obj", format!("f 1// 2// 3// 4//\n{SQUARE}l 1 2\nf 1 2\n").into()),
        ("a.obj", format!("{SQUARE}s off\nf 1/1/1 2/2/1 3/3/1 4/4/1").into()),
        ("a.ply", ascii_ply(&format!("{PLY_VERTICES}{PLY_FACE}"), &format!("{PLY_SQUARE}4 0 1 2 3"))),
        ("a.ply", ascii_ply(&format!("by hand\n{PLY_FACE}{PLY_VERTICES}"), &format!("4 0 1 2 3.0\n\n{PLY_SQUARE}"))),
        ("a.ply", binary_ply(false)),
        ("a.PLY", binary_ply(true)),
        ("a.stl", binary_stl(2)),
        ("a.stl", binary_stl(0)),
        ("a.stl", binary_stl(1)),
        ("a.stl", [binary_stl(1), b"\r\n".into()].concat()),
        ("a.stl", [binary_stl(2), vec![0; 60]].concat()),
        ("a.stl", ascii_stl().into()),
        ("a.STL", format!("\u{feff} {}", ascii_stl().to_uppercase().replace('\n', "\r\n")).into()),
    ]
}

#[test]
fn every_spelling_of_a_square_is_the_same_two_flat_triangles() {
    let expected = [[0, 1, 2], [0, 2, 3]].map(|triangle| triangle.map(|corner| Vec3::from(CORNERS[corner]).as_dvec3()));
    for (name, file) in squares() {
        let model = load(name, &file);
        assert_eq!(triangles(&model), expected, "{}", String::from_utf8_lossy(&file));
        assert!(model.meshes[0].normals.is_empty() && model.warnings.is_empty());
    }
}

#[test]
fn a_damaged_file_is_refused_or_fit_to_render() {
    for (name, file) in squares() {
        for index in 0..file.len() {
            let mut changed = file.clone();
            changed[index] = b"\xff9-\n/ \0"[index % 7];
            for damaged in [&file[..index], &changed] {
                if let Err(error) = load_files(&[(name, damaged)]) {
                    assert!(error.to_string().contains(name), "{error}");
                }
            }
        }
    }
}

#[test]
fn a_bad_file_is_refused_with_its_place() {
    let obj = |last: &str| ("a.obj", format!("{SQUARE}{last}").into_bytes());
    let header = format!("{PLY_VERTICES}{PLY_FACE}");
    let ply = |last: &str| ("a.ply", ascii_ply(&header, &format!("{PLY_SQUARE}{last}")));
    let cut = |mut file: Vec<u8>| (file.truncate(file.len() - 12), file).1;
    let cases = [
        (obj("f 1 2 5\n"), "line 5: there is no vertex 5"),
        (obj("f 0 1 2\n"), "line 5: there is no vertex 0"),
        (obj("f -5 1 2\n"), "line 5: there is no vertex -5"),
        (obj("vn 0 0 1\nf 1//2 2//1 3//1\n"), "line 6: there is no normal 2"),
        (obj("v 0 nan 0\nf 1 2 5\n"), "line 5: the position 0.0 NaN 0.0"),
        (obj("v 0,5 1 0\n"), "decimal point"),
        (obj("f 1 2"), "cut short"),
        (obj("v\u{a0}0 0 0\n"), "line 5: expected a statement"),
        (obj(""), "no faces"),
        (ply("3 0 1 4"), "face 0: there is no vertex 4"),
        (ply("3 0 1"), "line 14: expected a number, found the end of the file"),
        (("a.ply", ascii_ply(&header.replace(" 4", " 1000000000"), "")), "limit"),
        (("a.ply", ascii_ply(&header.replace(" 1", " 1000000000"), PLY_SQUARE)), "claims 1000000000 `face`"),
        (("a.ply", cut(binary_ply(true))), "face 0: the file ends"),
        (("a.stl", binary_stl(1_000_000_000)), "claims 1000000000"),
        (("a.stl", cut(binary_stl(2))), "cut short"),
        (("a.stl", ascii_stl().replace("endsolid my vertex\n", "").into()), "expected `endsolid`"),
    ];
    for ((name, file), expected) in cases {
        let message = load_files(&[(name, &file)]).unwrap_err().to_string();
        assert!(message.contains(name) && message.contains(expected), "{message}");
    }
}

#[test]
fn a_concave_face_is_covered_once_and_keeps_its_winding() {
    let outline = [(0, 0), (3, 0), (3, 2), (2, 2), (2, 1), (1, 1), (1, 2), (0, 2)];
    for (u, v) in [(DVec3::X, DVec3::Y), (DVec3::Y, DVec3::X), (DVec3::Z, dvec3(0.6, -0.8, 0.0))] {
        let points = outline.map(|(s, t)| f64::from(s) * u + f64::from(t) * v);
        let vertices = points.map(|DVec3 { x, y, z }| format!("v {x} {y} {z}\n")).concat();
        let model = load("u.obj", vertices + "f 1 2 3 4 5 6 7 8");
        let areas: Vec<_> =
            triangles(&model).iter().map(|[a, b, c]| (b - a).cross(c - a).dot(u.cross(v)) / 2.0).collect();
        assert!(areas.iter().all(|&area| area >= 0.0) && (areas.iter().sum::<f64>() - 5.0).abs() < 1e-5, "{areas:?}");
    }
}

#[test]
fn smoothing_groups_share_normals_across_materials_and_not_across_groups() {
    let normals_at_fold = |second: &str| {
        let model = load("a.obj", format!("{SQUARE}v 0 0 -1\ns 1\nf 1 2 3 4\nusemtl other\ns {second}\nf 1 4 5\n"));
        [0, 1].map(|mesh| model.meshes[mesh].normals.first().map(|normal| normal.normalize()))
    };
    let diagonal = Vec3::new(-1.0, 0.0, 1.0).normalize();
    assert!(normals_at_fold("1").iter().all(|normal| normal.unwrap().abs_diff_eq(diagonal, 1e-6)));
    assert_eq!(normals_at_fold("2"), [Some(Vec3::Z), Some(Vec3::NEG_X)]);
    assert_eq!(normals_at_fold("off"), [Some(Vec3::Z), None]);
}

#[test]
fn a_seam_splits_only_its_own_vertices() {
    let model = load(
        "a.obj",
        format!("{SQUARE}vt 0 0\nvt 0.5\nvn -1.#IND00 0 -nan(ind)\nf 1/1/1 2/1/1 3/1/1\nf 1/2/1 3/1/1 4/1/1"),
    );
    assert_eq!(model.meshes[0].triangles, [[0, 1, 2], [3, 2, 4]]);
    assert_eq!((model.meshes[0].uvs[0][3], model.meshes[0].normals[0]), (Vec2::new(0.5, 0.0), Vec3::ZERO));
}

#[test]
fn a_surveyed_model_keeps_its_millimetres() {
    let model = load("a.obj", "v 500000 0 4e6\nv 500000.001 0 4e6\nv 500000 1 4e6\nf 1 2 3");
    assert!((triangles(&model)[0][1].x - 500_000.001).abs() < 1e-9);
}

#[test]
fn vertex_and_face_colours_are_srgb() {
    let rgb = "property uchar red\nproperty uchar green\nproperty uchar blue\n";
    let colored = |text: &str, color: &str| text.replace('\n', &format!(" {color}\n"));
    let models = [
        load("a.obj", colored(SQUARE, "1 0.50196 0") + "f 1 2 3"),
        load("a.obj", colored(SQUARE, "255 128 0") + "f 1 2 3"),
        load(
            "a.ply",
            ascii_ply(&[PLY_VERTICES, rgb, PLY_FACE].concat(), &(colored(PLY_SQUARE, "255 128 0") + "3 0 1 2")),
        ),
        load("a.ply", ascii_ply(&[PLY_VERTICES, PLY_FACE, rgb].concat(), &format!("{PLY_SQUARE}3 0 1 2 255 128 0"))),
    ];
    for model in models {
        assert!(model.meshes[0].colors[2].abs_diff_eq(Vec4::new(1.0, 0.21586, 0.0, 1.0), 1e-5));
        assert_eq!(model.materials[0].color, Color::ONE);
    }
}

#[test]
fn ply_strips_and_meshlab_textures_are_read() {
    let strips = "element tristrips 1\nproperty list int int vertex_indices\n";
    let model = load("a.ply", ascii_ply(&[PLY_VERTICES, strips].concat(), &format!("{PLY_SQUARE}8 1 2 0 3 -1 0 1 2")));
    assert_eq!(model.meshes[0].triangles, [[1, 2, 0], [0, 2, 3], [0, 1, 2]]);

    let header = format!("comment TextureFile a b.png\n{PLY_VERTICES}{PLY_FACE}property list uchar float texcoord\n");
    let file = ascii_ply(&header, &format!("{PLY_SQUARE}3 3 1 2 6 0 1 1 0 1 1"));
    let model = load_files(&[("a.ply", &file), ("a b.png", &png([9; 4]))]).unwrap();
    assert_eq!(model.meshes[0].uvs[0], [Vec2::Y, Vec2::X, Vec2::ONE]);
    assert_eq!(picture(&model, Slot::Color).bitmap[(0, 0)].0, [9; 4]);
}

#[test]
fn each_face_of_a_ply_shows_the_texture_that_it_numbers() {
    let textures = "comment TextureFile red.png\ncomment TextureFile gone.png\ncomment TextureFile blue.png\n";
    let faces = PLY_FACE.replace('1', "4") + "property list uchar float texcoord\nproperty int texnumber\n";
    let rows = "3 0 1 3 0 -1\n3 0 2 3 6 0 0 1 1 0 1 2\n3 0 1 2 6 0 0 1 0 1 1 0\n3 1 2 3 6 0 0 0 0 0 0 1";
    let file = ascii_ply(&[textures, PLY_VERTICES, &faces].concat(), &[PLY_SQUARE, rows].concat());
    let [red, blue] = [[255, 0, 0, 255], [0, 0, 255, 255]];
    let model = load_files(&[("a.ply", &file), ("red.png", &png(red)), ("blue.png", &png(blue))]).unwrap();
    assert!(matches!(&model.warnings[..], [warning] if warning.contains("gone.png")));
    let shown = model.meshes.iter().zip(&model.materials).map(|(mesh, material)| {
        let Some(Texture::Image(texture)) = material.textures.get(&Slot::Color) else { return None };
        // These faces' coordinates are their positions.
        assert_eq!(mesh.uvs[0], Vec::from_iter(mesh.positions.iter().map(|position| position.truncate())));
        Some((mesh.uvs[0][1], texture.bitmap[(0, 0)].0))
    });
    assert_eq!(Vec::from_iter(shown), [None, Some((Vec2::X, red)), None, Some((Vec2::ONE, blue))]);
}

#[test]
fn what_follows_an_stl_s_facets_is_named_and_not_rendered() {
    let model = load("a.stl", [binary_stl(2), b"Saved by a program that signs its work. ".repeat(3)].concat());
    assert_eq!(triangles(&model).len(), 2);
    assert!(matches!(&model.warnings[..], [warning] if warning.contains("120 bytes after its 2 triangles")));
}

#[test]
fn stl_colours_follow_their_writer() {
    let colors = |comment: &[u8], spare: [u16; 2]| {
        let mut file = binary_stl(2);
        file[..comment.len()].copy_from_slice(comment);
        file[132..134].copy_from_slice(&spare[0].to_le_bytes());
        file[182..].copy_from_slice(&spare[1].to_le_bytes());
        Vec::from_iter(load("a.stl", file).meshes[0].colors.iter().step_by(3).map(|color| color.truncate()))
    };
    let [red, green, blue] = Vec3::AXES;
    assert_eq!(colors(b"", [0x801f, 0xfc00]), [blue, red]);
    assert_eq!(colors(b"COLOR=\0\xff\0\xff", [0x001f, 0x8000]), [red, green]);
    assert_eq!(colors(b"COLOR=\0\xff\0\xff", [0, 0]), [green, green]);
    assert_eq!(colors(b"COLOR=\x7f\x7f\x7f MATERIAL=", [0x801f, 0xfc00]), [red, blue]);
    assert_eq!(colors(b"", [0, 0x2020]), []);
}

#[test]
fn a_scene_file_stores_a_model_once_and_places_it_in_order() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.obj"), format!("{SQUARE}f 1 2 3")).unwrap();
    let text = "[[model]]\nfile = 'a.obj'\n[[model]]\nfile = './a.obj'\nmaterial = { type = 'glass' }\n\
        scale = [1, 2, 1]\nrotate = [90, 90, 0]\ntranslate = [0, 0, 5]";
    let scene = Scene::parse(text, folder.path().join("scene.toml")).unwrap().scene;
    let ([_], [_, second]) = (&scene.meshes[..], &scene.instances[..]) else { panic!("not one mesh twice") };
    // y is doubled, turned to z about x, and then to x about y.
    assert!(second.transform.transform_point3(DVec3::Y).abs_diff_eq(dvec3(2.0, 0.0, 5.0), 1e-12));
    assert_eq!(scene.materials[second.material].transmission, 1.0);
}
