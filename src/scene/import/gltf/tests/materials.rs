use std::f64::consts::FRAC_PI_2;
use std::sync::Arc;

use glam::{Vec2, Vec3, vec2, vec3};

use super::*;
use crate::scene::{AlphaMode, ImageTexture, Material, Slot, Texture, Wrap};

fn read(material: Value) -> Material {
    let mut file = File::new(&TRIANGLE);
    file.material(material);
    file.load().materials.remove(0)
}

fn texture(model: &Model, slot: Slot) -> &ImageTexture {
    let Texture::Image(texture) = &model.materials[0].textures[&slot] else { panic!("glTF has only pictures") };
    texture
}

#[test]
fn the_default_material_is_a_rough_white_metal_with_one_side() {
    let material = &File::new(&TRIANGLE).load().materials[0];
    assert_eq!((material.color, material.metallic, material.roughness), (Vec3::ONE, 1.0, 1.0));
    assert!(material.hides_back && !material.emits_both_sides);
}

#[test]
fn factors_reach_the_material() {
    let m = read(json!({
        "pbrMetallicRoughness": {"baseColorFactor": [0.1, 0.2, 1.3, 0.4], "metallicFactor": 0, "roughnessFactor": 0.3},
        "emissiveFactor": [1, 0.5, 0], "alphaMode": "MASK", "doubleSided": true,
        "extensions": {
            "KHR_materials_emissive_strength": {"emissiveStrength": 8},
            "KHR_materials_ior": {"ior": 1.33},
            "KHR_materials_specular": {"specularFactor": 0.6, "specularColorFactor": [2, 1, 0]},
            "KHR_materials_clearcoat": {"clearcoatFactor": 0.7, "clearcoatRoughnessFactor": 0.2},
            "KHR_materials_sheen": {"sheenColorFactor": [0, 0, 1], "sheenRoughnessFactor": 0.9},
        },
    }));
    assert_eq!((m.color, m.alpha, m.alpha_mode), (vec3(0.1, 0.2, 1.0), 0.4, AlphaMode::Mask(0.5)));
    assert_eq!((m.metallic, m.roughness, m.ior, m.emission), (0.0, 0.3, 1.33, vec3(8.0, 4.0, 0.0)));
    assert_eq!((m.specular, m.specular_color), (0.6, vec3(2.0, 1.0, 0.0)));
    assert_eq!((m.clearcoat, m.clearcoat_roughness, m.sheen_color, m.sheen_roughness), (0.7, 0.2, Vec3::Z, 0.9));
    assert!(m.emits_both_sides && !m.hides_back);
    assert!(read(json!({"extensions": {"KHR_materials_unlit": {}}})).unlit);
}

#[test]
fn only_a_thickness_makes_glass_solid() {
    let glass = |volume| {
        read(
            json!({"extensions": {"KHR_materials_transmission": {"transmissionFactor": 1}, "KHR_materials_volume": volume}}),
        )
    };
    let thin = glass(json!({"attenuationDistance": null}));
    assert!(!thin.solid && thin.hides_back && thin.attenuation_distance.is_infinite());
    let solid = glass(json!({"thicknessFactor": 0.1, "attenuationDistance": 2, "attenuationColor": [1, 0, 0]}));
    assert!(solid.solid && !solid.hides_back);
    assert_eq!((solid.transmission, solid.attenuation_distance, solid.attenuation_color), (1.0, 2.0, Vec3::X));
}

#[test]
fn a_texture_transform_lands_on_the_texel_that_gltf_means() {
    let mut file = File::new(&TRIANGLE);
    file.attribute("TEXCOORD_3", FLOAT, &[[0.25f32, 0.125]; 3]);
    let index = file.texture([0; 4]);
    let sampler = json!({"magFilter": 9728, "wrapS": 33071, "wrapT": 33648});
    file.json["textures"][index]["sampler"] = file.push("samplers", sampler).into();
    let transform = json!({"scale": [2, 1], "rotation": FRAC_PI_2, "offset": [0.5, 0.75], "texCoord": 3});
    let info = json!({"index": index, "extensions": {"KHR_texture_transform": transform}});
    file.material(json!({"pbrMetallicRoughness": {"baseColorTexture": info}}));
    let model = file.load();
    let texture = texture(&model, Slot::Color);
    assert_eq!((texture.wrap, texture.nearest), ([Wrap::Clamp, Wrap::Mirror], true));
    // Scaled to (0.5, 0.125), turned to (0.125, -0.5) and moved to (0.625, 0.25), measured from the top.
    let place = texture.transform.transform_point2(model.meshes[0].uvs[texture.uv_set][0]);
    assert!(place.abs_diff_eq(vec2(0.625, 0.75), 1e-6), "{place}");
}

#[test]
fn used_pictures_are_decoded_once_and_webp_wins() {
    let mut file = File::new(&TRIANGLE);
    let unreadable = file.push("images", json!({"bufferView": 0}));
    let webp = file.image([1, 2, 3, 4], ImageFormat::WebP);
    file.json["textures"] =
        json!([{"source": unreadable, "extensions": {"EXT_texture_webp": {"source": webp}}}, {"source": unreadable}]);
    file.material(json!({
        "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicRoughnessTexture": {"index": 0, "texCoord": 1}},
        "occlusionTexture": {"index": 1},
    }));
    let model = file.load();
    let (color, roughness) = (texture(&model, Slot::Color), texture(&model, Slot::MetallicRoughness));
    assert_eq!(**color.bitmap, [1, 2, 3, 4]);
    assert!(Arc::ptr_eq(&color.bitmap, &roughness.bitmap));
    assert_eq!((color.uv_set, roughness.uv_set), (0, 1));
}

#[test]
fn a_missing_picture_is_named_and_the_rest_loads() {
    let mut file = File::new(&TRIANGLE);
    (file.json["images"], file.json["textures"]) = (json!([{"uri": "glow.png"}]), json!([{"source": 0}]));
    file.material(json!({"emissiveFactor": [1, 1, 1], "emissiveTexture": {"index": 0}}));
    let model = file.load();
    assert!(matches!(&model.warnings[..], [warning] if warning.contains("glow.png is missing")));
    assert_eq!(model.materials[0].emission, Vec3::ZERO);
}

#[test]
fn specular_glossiness_keeps_its_reflectance_and_roughness() {
    let mut file = File::new(&TRIANGLE);
    let index = file.texture([255, 255, 255, 102]);
    let old = json!({"specularFactor": [0.2, 0.2, 0.2], "glossinessFactor": 0.5, "specularGlossinessTexture": {"index": index}});
    file.material(json!({"extensions": {"KHR_materials_pbrSpecularGlossiness": old}}));
    let model = file.load();
    let m = &model.materials[0];
    let reflectance = ((m.ior - 1.0) / (m.ior + 1.0)).powi(2) * m.specular_color.x;
    assert!(m.metallic == 0.0 && (reflectance - 0.2).abs() < 1e-3);
    assert_eq!(m.roughness * f32::from(texture(&model, Slot::MetallicRoughness).bitmap[(0, 0)][1]) / 255.0, 0.8);
}

#[test]
fn unknown_extensions_are_an_error_only_if_required() {
    let mut file = File::new(&TRIANGLE);
    file.json["extensionsUsed"] = json!(["KHR_materials_iridescence", "KHR_materials_ior", "KHR_texture_basisu"]);
    let warnings = file.load().warnings;
    assert!(matches!(&warnings[..], [one] if one.ends_with(": KHR_materials_iridescence, KHR_texture_basisu")));
    file.json["extensionsRequired"] = json!(["KHR_materials_ior", "KHR_texture_basisu"]);
    file.assert_refused("not supported: KHR_texture_basisu");
}

#[test]
fn metadata_is_neither_refused_nor_mentioned() {
    let mut file = File::new(&TRIANGLE);
    let names =
        json!(["KHR_xmp", "KHR_xmp_json_ld", "EXT_structural_metadata", "EXT_mesh_features", "AGI_articulations"]);
    (file.json["extensionsUsed"], file.json["extensionsRequired"]) = (names.clone(), names);
    assert_eq!(file.load().warnings, [""; 0]);
}

/// Three maps of one picture, whose red is 4 times the column and whose green 4 times the row, each on its own set.
fn with_three_sets(sets: [[[f32; 2]; 3]; 3]) -> Model {
    let mut file = File::new(&TRIANGLE);
    for (number, set) in sets.iter().enumerate() {
        file.attribute(&format!("TEXCOORD_{number}"), FLOAT, set);
    }
    let image =
        file.bitmap(&Bitmap::from_fn(64, 64, |x, y| [4 * x as u8, 4 * y as u8, 0, 255].into()), ImageFormat::Png);
    file.json["textures"] = json!([{"source": image}]);
    let on = |set| json!({"index": 0, "texCoord": set});
    file.material(json!({
        "pbrMetallicRoughness": {"baseColorTexture": on(0), "metallicRoughnessTexture": on(1)},
        "emissiveFactor": [1, 1, 1], "emissiveTexture": on(2),
    }));
    file.load()
}

#[test]
fn every_map_follows_its_own_set_of_coordinates() {
    let [a, b, c] = [
        [[0.1, 0.1], [0.9, 0.1], [0.1, 0.9]],
        [[0.8, 0.2], [0.3, 0.7], [0.2, 0.1]],
        [[1.5, 0.9], [1.1, 0.5], [1.9, 0.2]],
    ];
    for (sets, is_resampled) in [([a, a, a], false), ([a, b, b], false), ([a, b, a], false), ([a, b, c], true)] {
        let model = with_three_sets(sets);
        let (mesh, material) = (&model.meshes[0], &model.materials[model.instances[0].material]);
        for (slot, set) in [Slot::Color, Slot::MetallicRoughness, Slot::Emission].into_iter().zip(sets) {
            let Texture::Image(map) = &material.textures[&slot] else { panic!("glTF has only pictures") };
            assert_eq!(map.bitmap.width() != 64, is_resampled && slot != Slot::Color);
            for shares in [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.2, 0.3, 0.5]] {
                let blend = |uvs: [Vec2; 3]| shares[0] * uvs[0] + shares[1] * uvs[1] + shares[2] * uvs[2];
                let uv = blend(mesh.triangles[0].map(|vertex| mesh.uvs[map.uv_set][vertex as usize]));
                let texel = ::image::imageops::sample_bilinear(&*map.bitmap, uv.x, 1.0 - uv.y).unwrap();
                let expected = 256.0 * blend(set.map(Vec2::from)).fract() - 2.0;
                assert!(
                    vec2(texel[0].into(), texel[1].into()).abs_diff_eq(expected, 1.5),
                    "{slot:?}: {texel:?}, {expected}"
                );
            }
        }
    }
}
