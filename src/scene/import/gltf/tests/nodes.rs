use std::f64::consts::FRAC_PI_2;

use glam::{DVec3, Vec3, dvec3};

use super::*;
use crate::scene::{LightKind, Projection};

/// Turns +x to -z, and -z to -x.
const QUARTER_TURN_ABOUT_Y: [f64; 4] = [0.0, std::f64::consts::FRAC_1_SQRT_2, 0.0, std::f64::consts::FRAC_1_SQRT_2];

#[track_caller]
fn assert_near(actual: DVec3, expected: DVec3) {
    assert!(actual.abs_diff_eq(expected, 1e-9), "{actual} is not {expected}");
}

#[test]
fn the_default_scene_is_placed_from_its_roots_down() {
    let mut file = File::new(&TRIANGLE);
    file.json["nodes"] = json!([
        {"mesh": 0},
        {"matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 10, 20, 30, 1], "children": [2, 3]},
        {"mesh": 0, "scale": [2, 1, 1], "rotation": QUARTER_TURN_ABOUT_Y, "translation": [0, 1, 0]},
        {"mesh": 0, "extensions": {"KHR_node_visibility": {"visible": false}}},
    ]);
    file.json["scene"] = file.push("scenes", json!({"nodes": [1]})).into();
    let model = file.load();
    assert_eq!(model.instances.len(), 1);
    assert_near(model.instances[0].transform.transform_point3(DVec3::X), dvec3(10.0, 21.0, 28.0));
}

#[test]
fn gpu_instances_share_a_mesh_and_apply_before_their_node() {
    let mut file = File::new(&TRIANGLE);
    let translations = file.accessor(FLOAT, &[[1.0f32, 0.0, 0.0], [2.0, 0.0, 0.0]]);
    let extensions = json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": translations}}});
    file.json["nodes"][0] = json!({"mesh": 0, "scale": [3, 3, 3], "extensions": extensions});
    let model = file.load();
    assert_eq!(model.meshes.len(), 1);
    assert_eq!(model.instances.iter().map(|copy| copy.transform.translation.x).collect::<Vec<_>>(), [3.0, 6.0]);
}

#[test]
fn a_flattened_node_shows_and_a_collapsed_one_does_not() {
    let mut file = File::new(&TRIANGLE);
    file.json["nodes"][0]["scale"] = json!([2, 2, 0]);
    let transform = file.load().instances[0].transform;
    assert_near(transform.inverse().transform_point3(dvec3(2.0, 4.0, 0.0)), dvec3(1.0, 2.0, 0.0));
    file.json["nodes"][0]["scale"] = json!([2, 0, 0]);
    assert!(file.load().instances.is_empty());
}

#[test]
fn cameras_look_down_their_nodes_negative_z() {
    let mut file = File::new(&TRIANGLE);
    file.json["cameras"] = json!([
        {"type": "perspective", "name": "Lens", "perspective": {"yfov": FRAC_PI_2, "znear": 0.5, "aspectRatio": 2}},
        {"type": "orthographic", "orthographic": {"xmag": 3, "ymag": 2, "znear": 0, "zfar": 9}},
    ]);
    file.json["nodes"] = json!([
        {"camera": 1, "children": [1]},
        {"camera": 0, "name": "Side", "translation": [5, 0, 0], "rotation": QUARTER_TURN_ABOUT_Y, "scale": [7, 7, 7]},
    ]);
    let [side, front] = &file.load().cameras[..] else { panic!("there are two cameras") };
    assert_eq!(side.names, ["Side", "Lens"]);
    assert_eq!((side.aspect, side.camera.near, side.camera.far), (Some(2.0), 0.5, f64::INFINITY));
    assert_eq!(side.camera.projection, Projection::Perspective { fov: 90.0 });
    assert_near(side.camera.look_at, dvec3(4.0, 0.0, 0.0));
    assert_near(side.camera.up, DVec3::Y);
    assert_eq!((front.camera.projection, front.aspect), (Projection::Orthographic { height: 4.0 }, Some(1.5)));
}

#[test]
fn lights_keep_their_units_whatever_the_scale() {
    let mut file = File::new(&TRIANGLE);
    file.json["extensions"]["KHR_lights_punctual"]["lights"] =
        json!([{"type": "spot", "color": [1, 0.5, 0], "intensity": 40, "spot": {}}, {"type": "directional"}]);
    let light = |index: usize| json!({"KHR_lights_punctual": {"light": index}});
    file.json["nodes"] = json!([
        {"extensions": light(0), "translation": [0, 2, 0], "scale": [5, 5, 5], "children": [1]},
        {"extensions": light(1), "rotation": QUARTER_TURN_ABOUT_Y},
    ]);
    let [spot, sun] = &file.load().lights[..] else { panic!("there are two lights") };
    let (position, direction) = (2.0 * DVec3::Y, DVec3::NEG_Z);
    assert_eq!(spot.kind, LightKind::Spot { position, radius: 0.0, direction, inner_angle: 0.0, outer_angle: 45.0 });
    assert_eq!((spot.intensity, sun.intensity), (Vec3::new(40.0, 20.0, 0.0), Vec3::ONE));
    let LightKind::Sun { direction, .. } = sun.kind else { panic!("{sun:?} is not a sun") };
    assert_near(direction, DVec3::NEG_X);
}
