//! Where a mouse, fingers and the keyboard take the camera.

use gpurt::glam::DVec3;
use gpurt::scene::{Camera, Projection};

use super::{CAMERA, Page, REST, SMALL, Viewer};
use crate::browser::key;

/// A triangle, and a camera that looks down on it from (0, 2, 2) and leans with its view.
const LEANING: &str = r#"{
    "asset": {"version": "2.0"},
    "scenes": [{"nodes": [0, 1]}],
    "nodes": [{"mesh": 0}, {"camera": 0, "translation": [0, 2, 2], "rotation": [-0.38268343, 0, 0, 0.92387953]}],
    "cameras": [{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}}],
    "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
    "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
    "bufferViews": [{"buffer": 0, "byteLength": 36}],
    "buffers": [{"byteLength": 36, "uri": "data:;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAA"}]
}"#;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! { cpu: [
        a_drag_goes_level_round_a_model,
        the_keyboard_moves_the_camera,
        two_fingers_zoom_and_pan,
        a_click_near_the_horizon_leaves_a_usable_step,
        a_new_fov_keeps_the_position,
    ] }
}

/// From `look_at` to the camera.
fn arm(camera: &Camera) -> DVec3 {
    camera.position - camera.look_at
}

#[track_caller]
fn assert_near(actual: DVec3, expected: DVec3, tolerance: f64) {
    assert!(actual.abs_diff_eq(expected, tolerance), "{actual} is not {expected}");
}

fn a_drag_goes_level_round_a_model() {
    for up in ["y", "z"] {
        let page = Page::open(Viewer::start_on(&[("car.gltf", LEANING.as_bytes())], &format!("{SMALL} --up {up}")));
        let start = page.camera();
        for _ in 0..3 {
            let camera = page.after(|browser| browser.drag("canvas", 0, [150, 0]));
            assert!((camera.position.y - start.position.y).abs() < 1e-4, "it stays at its height: {camera:?}");
            assert!(camera.axes()[0].y.abs() < 1e-9 && camera.axes()[1].y > 0.0, "it is upright: {camera:?}");
        }
    }
}

fn the_keyboard_moves_the_camera() {
    let page = Page::open(Viewer::start(""));
    let (start, press) = (page.camera(), |keys: &[char]| page.after(|browser| browser.press(keys)));
    page.browser.press(&[key::TAB]);
    assert_eq!(page.browser.evaluate("document.activeElement.id"), "canvas");

    let (sine, cosine) = 5_f64.to_radians().sin_cos();
    assert_near(arm(&press(&[key::RIGHT])), 7.0 * DVec3::new(-sine, 0.0, cosine), 1e-4);
    assert_eq!(press(&[key::HOME]), start);
    let panned = press(&[key::SHIFT, key::UP]);
    assert!(panned.look_at.y < start.look_at.y, "the scene moves up");
    assert_near(arm(&panned), arm(&start), 1e-4);
    assert_near(arm(&press(&['+'])), arm(&start) / 2_f64.powf(0.25), 1e-4);
    assert_near(arm(&press(&['-'])), arm(&start), 1e-4);
    assert!((press(&[key::ENTER]).look_at.z - 1.0).abs() < 0.05, "the ball's front is at z = 1");

    page.browser.press(&[key::TAB]);
    page.after(|browser| browser.drag("canvas", 0, [80, 0]));
    assert_eq!(page.browser.evaluate("document.activeElement.id"), "canvas", "the mouse reaches it too");
}

fn two_fingers_zoom_and_pan() {
    let page = Page::open(Viewer::start(""));
    let (start, touch) = (page.camera(), |paths: &[&[[i32; 2]]]| page.after(|browser| browser.touch("canvas", paths)));

    let spread = touch(&[&[[-50, 0], [-75, 0], [-100, 0]], &[[50, 0], [75, 0], [100, 0]]]);
    assert_near(arm(&spread), arm(&start) / 2.0, 0.01);
    assert_near(spread.look_at, start.look_at, 0.1);

    let slid = touch(&[&[[-80, 0], [-80, 30], [-80, 60]], &[[80, 0], [80, 30], [80, 60]]]);
    assert_near(arm(&slid), arm(&spread), 0.01);
    let height: f64 = page.property("canvas", "clientHeight").parse().unwrap();
    let under_the_fingers = 60.0 / height * 2.0 * 3.5 * 20_f64.to_radians().tan();
    assert_near(slid.look_at - spread.look_at, under_the_fingers * DVec3::Y, 0.01);

    let turned = touch(&[&[[0, 0], [60, 0]]]);
    assert!(arm(&turned).x < -1.0 && turned.look_at == slid.look_at, "one finger orbits: {turned:?}");
}

fn a_click_near_the_horizon_leaves_a_usable_step() {
    let page = Page::open(Viewer::start(""));
    let focused = page.after(|browser| browser.click_at("canvas", [220, 4]));
    assert!(focused.focus_distance.unwrap() > 40.0, "the far ground is sharp: {focused:?}");
    let step = 5.0 - page.after(|browser| browser.scroll("canvas", -100)).position.z;
    assert!(step > 0.2 && step < 2.0, "the ball was 4 away, and the step is {step}");
}

fn a_new_fov_keeps_the_position() {
    let page = Page::open(Viewer::start(""));
    let moved = page.after(|browser| browser.drag("canvas", 0, [80, 40]));
    let reloaded = page.after(|_| page.viewer.save("scene.toml", &[CAMERA, "fov = 25\n", REST].concat()));
    assert_eq!(reloaded, Camera { projection: Projection::Perspective { fov: 25.0 }, ..moved });
}
