//! MTL files, classic and from Blender.

use super::*;
use crate::scene::{AlphaMode, Material, Wrap};

const BLENDER: &str = "# Blender 4.2.0 MTL File: 'None'";

/// A triangle in the material that `statements` describe, beside `pictures`.
fn with_material(statements: &str, pictures: &[(&str, &[u8])]) -> Model {
    with_library("", statements, pictures)
}

fn with_library(start: &str, statements: &str, pictures: &[(&str, &[u8])]) -> Model {
    let obj = format!("mtllib my parts.mtl\n{SQUARE}vt 0 0\nusemtl material #1\nf 1/1 2/1 3/1");
    let mtl = format!("{start}\r\nnewmtl Material #1\r\n{statements}\r\nnewmtl unused\r\nmap_Kd absent.png");
    load_files(&[&[("a.obj", obj.as_bytes()), ("My Parts.MTL", mtl.as_bytes())], pictures].concat()).unwrap()
}

#[test]
fn phong_terms_become_the_one_material() {
    let material = |statements| with_material(statements, &[]).materials.remove(0);
    let plastic = material("Kd 0.5 0.25 2\nKs 0.5\nNs 30\nNi 1\nTr 0.25\nKe 3 2 1\nillum 4\nTf 1 1 1");
    assert_eq!((plastic.color, plastic.emission), (Color::new(0.5, 0.25, 1.0), Color::new(3.0, 2.0, 1.0)));
    assert_eq!((plastic.roughness, plastic.specular, plastic.ior, plastic.transmission), (0.5, 1.0, 1.5, 0.0));
    assert_eq!((plastic.alpha, plastic.alpha_mode), (0.75, AlphaMode::Blend));
    assert_eq!(material("Kd 1 1 1\nKs 0 0 0\nNs 10").specular, 0.0);
    assert_eq!(material("Kd 0.01\nKs 0.95\nillum 5").metallic, 1.0);
    let glass = material("Ni 2.5\nillum 7");
    assert_eq!((glass.transmission, glass.ior, glass.solid), (1.0, 2.5, true));
}

#[test]
fn maps_are_found_and_packed() {
    let statements = "Kd 0 0 0\nmap_Kd -s 2 3 1 -o 0.5 -clamp on .\\MAPS\\Old Oak.png\n\
        map_d -s 2 3 -o 0.5 -clamp on -imfchan m grey.png\nmap_Pr grey.png\nmap_Bump -bm 0.5 \"normal.png\"";
    let [oak, grey, normal] = [[10, 20, 30, 255], [99, 99, 99, 255], [128, 128, 255, 255]].map(png);
    let model = with_material(statements, &[("maps/old oak.png", &oak), ("grey.png", &grey), ("normal.png", &normal)]);
    assert_eq!(model.warnings, [""; 0]);
    let color = picture(&model, Slot::Color);
    assert_eq!((color.bitmap[(1, 1)].0, color.wrap), ([10, 20, 30, 99], [Wrap::Clamp; 2]));
    assert_eq!(color.transform.transform_point2(Vec2::ONE), Vec2::new(2.5, 3.0));
    assert_eq!(picture(&model, Slot::MetallicRoughness).bitmap[(0, 0)][1], 99);
    assert_eq!(model.meshes[0].tangents.len(), model.meshes[0].positions.len());
    assert_eq!(picture(&model, Slot::Normal).bitmap[(0, 0)][2], 255);
    assert_eq!((model.materials[0].color, model.materials[0].normal_scale), (Color::ONE, 0.5));
}

#[test]
fn what_is_missing_is_named_and_the_model_still_loads() {
    let obj = |first: &str| load("a.obj", format!("{first}\n{SQUARE}usemtl paint\nf 1 2 3"));
    for (model, expected) in [
        (obj("mtllib gone.mtl"), "gone.mtl"),
        (obj(""), "`paint`"),
        (with_material("map_Kd gone.png", &[]), "gone.png"),
        (with_material("Kd red", &[]), "line 3"),
        (with_material("map_Kd .", &[]), "not a regular file"),
        (with_material("map_Kd a.dds", &[("a.dds", b"DDS ")]), "not a PPM, PNG"),
    ] {
        assert!(matches!(&model.warnings[..], [warning] if warning.contains(expected)), "{:?}", model.warnings);
    }
}

#[test]
fn illum_makes_glass_only_where_the_rest_agrees() {
    for (statements, transmission, solid) in [
        ("Kd 0 0 0\nKs 1 1 1\nTf 1 1 1\nNi 1.5\nillum 4", 1.0, false),
        ("Kd 0 0 0\nNi 1.5\nillum 9", 1.0, false),
        ("Kd 0.8\nTf 0.5 1 1\nillum 6", 1.0, true),
        // Maya's black and its textured material, Cinema 4D's paint, a tinted window and a metal.
        ("Kd 0 0 0\nTf 1 1 1\nNi 1.00\nillum 4", 0.0, false),
        ("Kd 0 0 0\nTf 1 1 1\nmap_Kd gone.png\nillum 4", 0.0, false),
        ("Kd 0.8 0 0\nKs 1 1 1\nNs 50\nillum 7", 0.0, false),
        ("Kd 0 0 0\nd 0.8\nNi 1.5\nillum 4", 0.0, false),
        ("Kd 0.8 0 0\nd 0.9\nPm 1\nillum 6", 0.0, false),
    ] {
        let material = with_material(statements, &[]).materials.remove(0);
        assert_eq!((material.transmission, material.solid), (transmission, solid), "{statements}");
    }
}

#[test]
fn tr_is_transparency_unless_the_library_shows_otherwise() {
    let alpha = |other, own| with_library(&format!("newmtl other\n{other}"), own, &[]).materials[0].alpha;
    assert_eq!([alpha("Tr 0", "Tr 1"), alpha("Kd 1", "Tr 1"), alpha("Tr 0.5", "Tr 0.25")], [0.0, 0.0, 0.75]);
    assert_eq!([alpha("", "Tr 1"), alpha("Tr 1", "Tr 0.25"), alpha("Tr 0", "d 1\nTr 1")], [1.0, 0.25, 1.0]);
}

/// The statements are what Blender 5.3 writes for a Principled BSDF with these values.
#[test]
fn blender_s_materials_come_back() {
    let read = |statements| with_library(BLENDER, statements, &[]).materials.remove(0);
    let values =
        |it: &Material| [it.metallic, it.roughness, it.alpha, it.transmission, it.specular * it.specular_color.x];
    for (statements, expected) in [
        ("Ns 640\nKa 1 1 1\nKs 0.5\nNi 1.5\nd 1\nillum 3", [1.0, 0.2, 1.0, 0.0, 1.0]),
        ("Ns 90\nKa 1 1 1\nKs 0.8\nNi 1.5\nd 1\nillum 2", [0.0, 0.7, 1.0, 0.0, 1.6]),
        ("Ns 250\nKa 0.1 0.1 0.1\nKs 0.5\nNi 1.5\nd 0.95\nillum 6", [0.1, 0.5, 0.95, 0.0, 1.0]),
        ("Ns 250\nKa 1 1 1\nKd 0 0 0\nKs 0.5\nNi 1.5\nd 0.5\nillum 9", [0.0, 0.5, 0.5, 0.0, 1.0]),
        ("Ns 0\nKa 0.5 0.5 0.5\nKs 0\nNi 1.5\nd 1\nillum 1", [0.5, 1.0, 1.0, 0.0, 0.0]),
        ("Ks 0.5\nNi 1.5\nd 1\nillum 2\nPr 0\nPm 0\nTf 0.7 0.7 0.7", [0.0, 0.0, 1.0, 0.7, 1.0]),
    ] {
        let found = values(&read(statements));
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{statements}: {found:?}");
    }
    let coated = read("Ps 0.3\nPc 1.6\nPcr 0.2");
    assert_eq!((coated.sheen_color, coated.clearcoat, coated.clearcoat_roughness), (Color::splat(0.3), 0.4, 0.2));

    let roughness = |statements| with_library("# Blender MTL File: 'a.blend'", statements, &[]).materials[0].roughness;
    assert_eq!([roughness("Ns 250\nNi 1.45"), roughness("Ns 30\nNi 1")], [0.5; 2]);
}

#[test]
fn blender_s_maps_replace_their_values() {
    let statements = "Kd 0.8 0.8 0.8\nmap_Kd a.png\nmap_Ns a.png\nmap_refl b.png\nmap_Ks a.png";
    let pictures = [("a.png", &png([40, 40, 40, 255])[..]), ("b.png", &png([200, 200, 200, 255]))];
    let model = with_library(BLENDER, statements, &pictures);
    let material = &model.materials[0];
    assert_eq!((material.color, material.roughness, material.metallic), (Color::ONE, 1.0, 1.0));
    assert_eq!(picture(&model, Slot::MetallicRoughness).bitmap[(0, 0)].0[1..3], [40, 200]);
    assert_eq!(picture(&model, Slot::Specular).bitmap[(0, 0)][3], 80);
    // To other writers they are an exponent and an environment.
    assert!(!with_material(statements, &pictures).materials[0].textures.contains_key(&Slot::MetallicRoughness));
}

#[test]
fn options_may_follow_a_name_that_looks_like_some() {
    for (statement, name) in [
        ("-s 2 3 -clamp on a.png", "a.png"),
        ("a.png -s 2 3 1 -clamp on", "a.png"),
        ("-s 2 3 \"a b.png\" -clamp on # oak", "a b.png"),
        ("-s 2 3 -clamp on a #1.png # oak", "a #1.png"),
        ("a -o 1 b.png -s 2 3 -clamp on", "a -o 1 b.png"),
    ] {
        let model = with_material(&format!("map_Kd {statement}"), &[(name, &png([9; 4]))]);
        let color = picture(&model, Slot::Color);
        assert_eq!((color.transform.transform_point2(Vec2::ONE), color.wrap[0]), (Vec2::new(2.0, 3.0), Wrap::Clamp));
    }
}

#[test]
fn an_opacity_map_keeps_its_own_options() {
    let model = with_material("map_Kd a.png\nmap_d -s 4 4 -imfchan r a.png", &[("a.png", &png([10, 20, 30, 255]))]);
    let laid = |slot| (picture(&model, slot).bitmap[(0, 0)].0, picture(&model, slot).transform.x_axis.x);
    assert_eq!([Slot::Color, Slot::Alpha].map(laid), [([10, 20, 30, 255], 1.0), ([255, 255, 255, 10], 4.0)]);
}

#[test]
fn the_first_library_with_a_name_wins() {
    for lines in ["mtllib my red.mtl blue.mtl", "mtllib \"my red.mtl\" # first\nmtllib blue.mtl"] {
        let obj = format!("{lines}\n{SQUARE}usemtl paint\nf 1 2 3");
        let [red, blue] = [b"newmtl paint\nKd 1 0 0", b"newmtl paint\nKd 0 0 1"];
        let model = load_files(&[("a.obj", obj.as_bytes()), ("my red.mtl", red), ("blue.mtl", blue)]).unwrap();
        assert_eq!((model.materials[0].color, model.warnings.len()), (Color::X, 0));
    }
}

#[test]
fn a_map_that_is_left_out_leaves_no_glow() {
    for name in [&b"gone.png"[..], b"https://example.invalid/a.png", b"gr\xfcn.png"] {
        let obj = format!("mtllib a.mtl\n{SQUARE}usemtl lamp\nf 1 2 3");
        let mtl = [b"newmtl lamp\nKe 1 1 1\nmap_Ke ", name].concat();
        let model = load_files(&[("a.obj", obj.as_bytes()), ("a.mtl", &mtl)]).unwrap();
        assert_eq!((model.materials[0].emission, model.warnings.len()), (Color::ZERO, 1));
        assert_eq!(model.warnings[0].contains("not UTF-8"), !name.is_ascii());
    }
}

#[test]
fn a_colour_map_that_is_the_opacity_map_too_gives_its_alpha() {
    for texel in [[10, 20, 30, 255], [10, 20, 30, 40]] {
        let model = with_material("map_Kd a.png\nmap_d a.png", &[("a.png", &png(texel))]);
        assert_eq!(picture(&model, Slot::Color).bitmap[(0, 0)].0, texel);
    }
}

#[test]
fn a_library_that_was_renamed_with_its_model_is_found() {
    for (line, color, warnings) in [("mtllib old.mtl", Color::X, 1), ("", Color::X, 0), ("mtllib b.mtl", Color::Z, 0)] {
        let obj = format!("{line}\n{SQUARE}usemtl paint\nf 1 2 3\nusemtl Default\nf 1 3 4");
        let [red, blue] = [b"newmtl paint\nKd 1 0 0", b"newmtl paint\nKd 0 0 1"];
        let model = load_files(&[("a.obj", obj.as_bytes()), ("a.mtl", red), ("b.mtl", blue)]).unwrap();
        assert_eq!((model.materials[0].color, model.warnings.len()), (color, warnings), "{line}");
    }
}
