use super::*;
use crate::scene::import::limits::MAX_NODE_DEPTH;

#[test]
fn mistakes_are_named_with_their_place() {
    let cases = [
        ("/nodes", json!([{"children": [1]}, {"children": [0]}]), "nodes[0]: its ancestors form a cycle"),
        ("/nodes", json!([{"children": [1]}, {"children": [1]}]), "nodes[1]: it has two parents"),
        ("/nodes/0/mesh", json!(5), "nodes[0].mesh: index 5 is out of range: there are 1"),
        ("/nodes/0/mesh", json!(-1), "nodes[0].mesh: -1 is not a whole number"),
        ("/nodes/0", json!({"scale": 2}), "nodes[0].scale: invalid type"),
        ("/accessors/0/count", json!(1_000_000_000), "333333333 triangles are more than the limit"),
        ("/accessors/0/count", json!(100_000_000), "accessors[0]: 100000000 elements run past the end"),
        ("/accessors/0", json!({"count": 1e8, "type": "VEC3", "componentType": FLOAT}), "has no `bufferView`"),
        ("/accessors/0/type", json!("VEC2"), "accessors[0]: its elements have 2 components where 3 are needed"),
        ("/bufferViews/0/byteOffset", json!(1e30), "bufferViews[0]: 36 bytes at"),
        ("/buffers/0", json!({"uri": "gone.bin"}), "buffers[0]: cannot read"),
        ("/buffers/0", json!({"uri": "https://example.invalid/a.bin"}), "only local files are read"),
        #[cfg(unix)]
        ("/buffers/0", json!({"uri": "/dev/zero"}), "cannot read /dev/zero: it is not a regular file"),
        ("/asset/version", json!("1.0"), "this is glTF 1.0"),
        ("/asset/version", json!(1), "this is glTF 1,"),
        ("/asset", json!({"version": "2.1", "minVersion": "2.1"}), "it needs glTF 2.1"),
    ];
    for (pointer, value, expected) in cases {
        let mut file = File::new(&TRIANGLE);
        *file.json.pointer_mut(pointer).unwrap() = value;
        file.assert_refused(expected);
    }
}

#[test]
fn bad_vertices_are_refused() {
    File::new(&[[0.0, f32::NAN, 0.0]; 3]).assert_refused("meshes[0].primitives[0]: the position 0.0 NaN 0.0");
    let mut file = File::new(&TRIANGLE);
    file.primitive()["indices"] = file.accessor(UNSIGNED_BYTE, &[[0u8], [1], [3]]).into();
    file.assert_refused("vertex index 3 is out of range: there are 3");
    file.primitive()["indices"] = file.accessor(BYTE, &[[-1i8], [1], [2]]).into();
    file.assert_refused("indices must be single unsigned integers");
    let mut file = File::new(&TRIANGLE);
    file.attribute("NORMAL", FLOAT, &[[1.0f32; 3]; 2]);
    file.assert_refused("accessors[1]: it has 2 elements, which is too few");
}

#[test]
fn nodes_may_nest_to_the_limit_and_no_further() {
    let chain = |depth: usize| {
        let mut file = File::new(&TRIANGLE);
        file.json["nodes"] = (1..depth).map(|child| json!({"children": [child]})).chain([json!({"mesh": 0})]).collect();
        file
    };
    assert_eq!(chain(MAX_NODE_DEPTH).load().instances.len(), 1);
    chain(MAX_NODE_DEPTH + 1).assert_refused("levels of nodes are more than the limit");
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let glb = File::new(&TRIANGLE).glb();
    for length in 0..glb.len() {
        assert!(load(&[("cut.glb", &glb[..length])]).is_err(), "{length} bytes passed");
    }
}
