use glam::{DAffine3, Mat4, Vec2, Vec3, Vec4, vec2, vec3, vec4};

use super::*;

#[test]
fn every_container_gives_the_same_mesh() {
    let mut file = File::new(&TRIANGLE);
    let expected = file.load().meshes;
    assert_eq!(expected[0].positions, TRIANGLE.map(Vec3::from));

    file.json["buffers"][0]["uri"] = "caf%C3%A9%20data.bin".into();
    let text = format!("\u{feff}{:#}", file.json).replace('\n', "\r\n");
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in [text.as_bytes(), &utf16] {
        assert_eq!(load(&[("A.GLTF", text), ("Café Data.bin", &file.buffer)]).unwrap().meshes, expected);
    }

    let base64 = "AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAA";
    file.json["buffers"][0]["uri"] = format!("data:application/octet-stream;base64,{base64}").into();
    file.json["accessors"][0]["count"] = json!(3.0);
    assert_eq!(load(&[("a.gltf", file.json.to_string().as_bytes())]).unwrap().meshes, expected);
}

#[test]
fn strips_and_fans_keep_their_winding() {
    let mut file = File::new(&[0.0, 1.0, 2.0, 3.0, 4.0].map(|x| [x, x * x, 0.0]));
    for (mode, expected) in [(5, [[0, 1, 2], [1, 3, 2], [2, 3, 4]]), (6, [[1, 2, 0], [2, 3, 0], [3, 4, 0]])] {
        file.primitive()["mode"] = mode.into();
        assert_eq!(file.load().meshes[0].triangles, expected);
    }
    file.primitive()["mode"] = 1.into();
    let lines = file.load();
    assert!(lines.instances.is_empty() && lines.warnings[0].contains("points and lines"));
}

#[test]
fn indices_come_in_three_widths() {
    let mut file = File::new(&TRIANGLE);
    let narrow = file.accessor(UNSIGNED_BYTE, &[[2u8], [0], [1]]);
    let middle = file.accessor(UNSIGNED_SHORT, &[[2u16], [0], [1]]);
    let wide = file.accessor(UNSIGNED_INT, &[[2u32], [0], [1]]);
    for indices in [narrow, middle, wide] {
        file.primitive()["indices"] = indices.into();
        assert_eq!(file.load().meshes[0].triangles, [[2, 0, 1]]);
    }
}

#[test]
fn a_primitive_keeps_only_its_share_of_a_large_array() {
    let mut file = File::new(&(0..100).map(|x| [x as f32, (x * x) as f32, 0.0]).collect::<Vec<_>>());
    file.primitive()["indices"] = file.accessor(UNSIGNED_BYTE, &[[90u8], [7], [40]]).into();
    let mesh = &file.load().meshes[0];
    assert_eq!(mesh.positions.len(), 3);
    assert_eq!(mesh.triangles[0].map(|vertex| mesh.positions[vertex as usize].x), [90.0, 7.0, 40.0]);
}

#[test]
fn quantized_attributes_are_scaled_as_their_type_says() {
    let mut file = File::new(&TRIANGLE);
    file.attribute("POSITION", SHORT, &[[0i16, 0, 0], [1, 1, 1], [-300, 0, 5]]);
    file.attribute("NORMAL", BYTE, &[[-128i8, 127, 0]; 3])["normalized"] = true.into();
    file.attribute("COLOR_0", UNSIGNED_BYTE, &[[255u8, 51, 0]; 3])["normalized"] = true.into();
    file.attribute("TEXCOORD_0", UNSIGNED_SHORT, &[[13107u16, 65535]; 3])["normalized"] = true.into();
    let mesh = &file.load().meshes[0];
    assert_eq!(mesh.positions[2], vec3(-300.0, 0.0, 5.0));
    assert_eq!(mesh.normals[2], vec3(-1.0, 1.0, 0.0));
    assert_eq!(mesh.colors[2], vec4(1.0, 0.2, 0.0, 1.0));
    assert_eq!(mesh.uvs[0][2], vec2(0.2, 0.0));
}

#[test]
fn interleaved_and_sparse_accessors_are_followed() {
    let mut file = File::new(&TRIANGLE);
    let view = file.view(&(0..12).map(|value| value as f32).collect::<Vec<_>>());
    file.json["bufferViews"][view]["byteStride"] = 16.into();
    let (indices, values) = (file.view(&[1u16, 2]), file.view(&[-1.0f32, -1.0, -1.0, 1.0, 0.0, 0.0]));
    file.json["accessors"][0] = json!({
        "bufferView": view, "byteOffset": 4, "componentType": FLOAT, "type": "VEC3", "count": 3,
        "sparse": {
            "count": 1,
            "indices": {"bufferView": indices, "componentType": UNSIGNED_SHORT},
            "values": {"bufferView": values},
        },
    });
    assert_eq!(file.load().meshes[0].positions, [vec3(1.0, 2.0, 3.0), Vec3::NEG_ONE, vec3(9.0, 10.0, 11.0)]);
    file.json["accessors"][0]["bufferView"].take();
    file.json["accessors"][0]["sparse"]["count"] = 2.into();
    assert_eq!(file.load().meshes[0].positions, [Vec3::ZERO, Vec3::NEG_ONE, Vec3::X]);
}

#[test]
fn a_meshopt_view_is_decompressed() {
    let mut file = File::new(&TRIANGLE);
    // An index sequence: a header, zigzag deltas of +2, -2 and +1 above a baseline bit, and a tail.
    let stream = file.view(&[0xd1u8, 4 << 1, 3 << 1, 2 << 1, 0, 0, 0, 0]);
    let mut stream = file.json["bufferViews"][stream].clone();
    (stream["mode"], stream["count"], stream["byteStride"]) = ("INDICES".into(), 3.into(), 2.into());
    let fallback = file.push("buffers", json!({"byteLength": 6}));
    let view = json!({"buffer": fallback, "byteLength": 6, "extensions": {"EXT_meshopt_compression": stream}});
    let view = file.push("bufferViews", view);
    let indices = json!({"bufferView": view, "componentType": UNSIGNED_SHORT, "type": "SCALAR", "count": 3});
    file.primitive()["indices"] = file.push("accessors", indices).into();
    assert_eq!(file.load().meshes[0].triangles, [[2, 0, 1]]);

    file.json["bufferViews"][view]["extensions"]["EXT_meshopt_compression"]["count"] = 4_000_000_000u32.into();
    file.assert_refused("8 bytes cannot hold 4000000000 elements");
}

#[test]
fn a_draco_primitive_is_decoded() {
    let mut file = File::new(&TRIANGLE);
    // Version 2.2, a sequential mesh: one face and three points, then raw indices.
    let connectivity = b"DRACO\x02\x02\x01\x00\x00\x00\x01\x03\x01\x02\x00\x01";
    // One decoder with one attribute: positions of three floats, with the id 7, stored as they are.
    let attributes = [1, 1, 0, 9, 3, 0, 7, 0];
    let stream = file.view(&[&connectivity[..], &attributes, bytemuck::cast_slice(&TRIANGLE)].concat());
    file.json["accessors"][0]["bufferView"].take();
    file.primitive()["extensions"]["KHR_draco_mesh_compression"] =
        json!({"bufferView": stream, "attributes": {"POSITION": 7}});
    let mesh = &file.load().meshes[0];
    assert_eq!(
        mesh.triangles[0].map(|vertex| mesh.positions[vertex as usize].to_array()),
        [2, 0, 1].map(|i| TRIANGLE[i])
    );
}

#[test]
fn morph_weights_come_from_the_node_or_else_the_mesh() {
    let mut file = File::new(&TRIANGLE);
    file.primitive()["targets"] = json!([{"POSITION": file.accessor(FLOAT, &[[0.0f32, 0.0, 4.0]; 3])}]);
    file.json["meshes"][0]["weights"] = json!([0.5]);
    file.json["nodes"] = json!([{"mesh": 0, "children": [1, 2]}, {"mesh": 0, "weights": [0.25]}, {"mesh": 0}]);
    let model = file.load();
    let heights: Vec<_> = model.instances.iter().map(|copy| model.meshes[copy.mesh].positions[0].z).collect();
    assert_eq!(heights, [2.0, 1.0, 2.0]);
    assert_eq!(model.meshes.len(), 2);
}

#[test]
fn joints_alone_place_a_skinned_mesh() {
    let mut file = File::new(&TRIANGLE);
    file.attribute("NORMAL", FLOAT, &[[1.0f32, 0.0, 0.0]; 3]);
    file.attribute("JOINTS_0", UNSIGNED_BYTE, &[[0u8, 1, 9, 9]; 3]);
    file.attribute("WEIGHTS_0", FLOAT, &[[1.0f32, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.5, 0.5, 0.0, 0.0]]);
    let binds = file.accessor(FLOAT, &[Mat4::from_translation(Vec3::NEG_Z), Mat4::IDENTITY].map(|m| m.to_cols_array()));
    file.json["skins"] = json!([{"joints": [1, 2], "inverseBindMatrices": binds}]);
    file.json["nodes"] = json!([
        {"mesh": 0, "skin": 0, "translation": [100, 0, 0]},
        {"translation": [0, 0, 3]},
        {"rotation": [0, 0, 1, 1]},
    ]);
    let model = file.load();
    assert_eq!(model.instances[0].transform, DAffine3::IDENTITY);
    let mesh = &model.meshes[0];
    for (position, expected) in mesh.positions.iter().zip([vec3(0.0, 0.0, 2.0), Vec3::Y, vec3(-0.5, 0.5, 1.0)]) {
        assert!(position.abs_diff_eq(expected, 1e-6), "{position}");
    }
    assert!(mesh.normals[1].abs_diff_eq(Vec3::Y, 1e-6));
}

#[test]
fn tangents_follow_u_and_split_at_a_mirror_seam() {
    // Two triangles that face +z and share the edge on the y axis. The picture is upright, and mirrored on the left.
    let mut file = File::new(&[TRIANGLE.as_slice(), &[[-1.0, 0.0, 0.0]]].concat());
    file.primitive()["indices"] = file.accessor(UNSIGNED_BYTE, &[[0u8], [1], [2], [0], [2], [3]]).into();
    file.attribute("TEXCOORD_0", FLOAT, &[[0.0f32, 1.0], [1.0, 1.0], [0.0, 0.0], [1.0, 1.0]]);
    let map = file.texture([128, 128, 255, 255]);
    file.material(json!({"normalTexture": {"index": map}}));
    let mesh = &file.load().meshes[0];
    assert_eq!((mesh.positions.len(), mesh.uvs[0][0]), (6, Vec2::ZERO));
    for (triangle, expected) in mesh.triangles.iter().zip([vec4(1.0, 0.0, 0.0, 1.0), vec4(-1.0, 0.0, 0.0, -1.0)]) {
        assert_eq!(triangle.map(|vertex| mesh.tangents[vertex as usize]), [expected; 3]);
    }

    file.attribute("NORMAL", FLOAT, &[[0.0f32, 0.0, 1.0]; 4]);
    file.attribute("TANGENT", FLOAT, &[[0.0f32, 1.0, 0.0, -1.0]; 4]);
    assert_eq!(file.load().meshes[0].tangents, [Vec4::Y - Vec4::W; 4]);
}

#[test]
fn a_morph_target_shifts_alpha_only_if_it_has_one() {
    let mut file = File::new(&TRIANGLE);
    file.attribute("COLOR_0", FLOAT, &[[0.25f32; 4]; 3]);
    let [rgb, rgba] = [file.accessor(FLOAT, &[[0.5f32; 3]; 3]), file.accessor(FLOAT, &[[0.25f32; 4]; 3])];
    file.primitive()["targets"] = json!([{"COLOR_0": rgb}, {"COLOR_0": rgba}]);
    file.json["meshes"][0]["weights"] = json!([0.5, 1]);
    assert_eq!(file.load().meshes[0].colors[0].to_array(), [0.75, 0.75, 0.75, 0.5]);
}

#[test]
fn positions_far_from_the_origin_move_into_the_transform() {
    let model = File::new(&TRIANGLE.map(|[x, y, z]| [x + 1e4, y, z])).load();
    assert_eq!(model.meshes[0].positions, TRIANGLE.map(glam::Vec3::from));
    assert_eq!(model.instances[0].transform.translation.to_array(), [1e4, 0.0, 0.0]);
}

#[test]
fn the_largest_float_stands_for_no_value() {
    let mut file = File::new(&TRIANGLE);
    file.attribute("TEXCOORD_0", FLOAT, &[[f32::MAX; 2]; 3]);
    assert_eq!(file.load().meshes[0].uvs[0], [glam::Vec2::ZERO; 3]);
}

#[test]
fn stray_vertices_and_faces_without_area_change_nothing() {
    let surveyed = TRIANGLE.map(|[x, y, z]| [x + 5e5, y, z + 4e6]);
    let clean = File::new(&surveyed).load();
    for stray in [0.0, 1e30, f32::INFINITY, f32::NAN] {
        let mut file = File::new(&[&surveyed[..], &[[stray; 3]]].concat());
        let indices = [0u8, 1, 2, 3, 3, 3, 0, 0, 3].map(|index| [index]);
        file.primitive()["indices"] = file.accessor(UNSIGNED_BYTE, &indices).into();
        let mut no_area = file.primitive().clone();
        no_area["indices"] = file.accessor(UNSIGNED_BYTE, &indices[3..]).into();
        file.json["meshes"][0]["primitives"].as_array_mut().unwrap().push(no_area);
        let model = file.load();
        assert_eq!((&model.instances, &model.meshes[0].triangles), (&clean.instances, &clean.meshes[0].triangles));
        assert_eq!(model.meshes[0].positions[..3], TRIANGLE.map(Vec3::from));
    }
}
