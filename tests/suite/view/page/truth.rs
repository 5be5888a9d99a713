//! The page shows what is in force, whatever happens to the connection, to gpurt or to the files.

use std::fs;
use std::process::Command;
use std::time::Duration;

use gpurt::image::Image;

use super::{CAMERA, Page, REST, Viewer};
use crate::browser::{key, wait_until};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    let mut tests = crate::tests! { cpu: [
        a_cut_connection_leaves_the_controls_true,
        deleted_files_are_reported,
        late_frames_leave_a_slider_alone,
        sliders_have_names_numbers_and_the_files_range,
        saving_needs_gpurt_or_the_picture_at_hand,
    ] };
    let unix = crate::tests! { cpu: [a_suspended_gpurt_is_reported] };
    tests.extend(unix.into_iter().map(|test| test.with_ignored_flag(!cfg!(unix))));
    tests
}

fn a_cut_connection_leaves_the_controls_true() {
    let page = Page::open(Viewer::start(""));
    let (image, controls) = (page.canvas(), || ["integrator", "exposure"].map(|id| page.property(id, "value")));
    page.tunnel.cut();
    page.choose("integrator", 3);
    page.reaches("Disconnected");
    page.type_number("exposure", "2");
    assert!(page.browser.text("errors").contains("SSH"));
    assert_eq!(controls(), ["path", "0"]);

    page.tunnel.restore();
    page.reaches("Converged");
    assert!(controls() == ["path", "0"] && page.canvas() == image);
    assert!(page.browser.text("errors").is_empty() && page.browser.text("lost").contains("A change was made"));

    page.after(|_| page.choose("integrator", 3));
    assert!(controls() == ["normals", "0"] && page.canvas() != image && page.browser.text("lost").is_empty());
}

fn a_suspended_gpurt_is_reported() {
    let page = Page::open(Viewer::start(""));
    let signal = |name: &str| {
        let line = format!("kill -s {name} {}", page.viewer.process.0.id());
        assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
    };
    signal("STOP");
    page.reaches("Disconnected");
    assert!(page.browser.text("errors").contains("resume it"));
    signal("CONT");
    page.reaches("Converged");

    // This edit waits in gpurt's socket, and so does apply in the end.
    signal("STOP");
    page.choose("tonemap", 3);
    assert_ne!(page.browser.text("state"), "Converged");
    page.reaches("Disconnected");
    assert_eq!(page.property("tonemap", "value"), "none");
    signal("CONT");
    wait_until("it applies", || page.property("tonemap", "value") == "agx");
    assert!(page.browser.text("toml").contains("agx"));
    page.reaches("Converged");
}

fn deleted_files_are_reported() {
    let page = Page::of_model("");
    let image = page.canvas();
    for (name, state) in [("cloth.png", "Warning"), ("Ann's $tent.obj", "Error")] {
        let path = page.viewer.folder.path().join(name);
        let contents = fs::read(&path).unwrap();
        fs::remove_file(&path).unwrap();
        page.reaches(state);
        let notice = page.browser.text("errors");
        assert!(notice.contains(name) && notice.contains("restore the file"), "{notice}");
        fs::write(&path, contents).unwrap();
        wait_until("it recovers", || page.browser.text("state") == "Converged" && page.canvas() == image);
        assert_eq!(page.browser.text("errors") + &page.browser.text("warnings"), "");
    }
}

fn late_frames_leave_a_slider_alone() {
    let page = Page::open(Viewer::start(""));
    page.tunnel.set_latency(Duration::from_millis(40));
    for (slider, end) in [("exposure", "2"), ("aperture", "0.02")] {
        page.browser.evaluate(&format!("document.getElementById('{slider}').focus()"));
        page.after(|browser| (0..20).for_each(|_| browser.press(&[key::RIGHT])));
        assert_eq!([page.property(slider, "value"), page.property(&format!("{slider}-number"), "value")], [end; 2]);
    }
    assert!(page.browser.text("toml").contains("exposure = 2.0") && page.camera().aperture_radius == 0.14);
}

fn sliders_have_names_numbers_and_the_files_range() {
    let scene = [CAMERA, "aperture_radius = 1.4\n", &REST.replace("[sky]", "exposure = -12\n[sky]")].concat();
    let page = Page::open(Viewer::start_on(&[("scene.toml", scene.as_bytes())], ""));
    let range = |id: &str| ["min", "value", "max"].map(|name| page.property(id, name).parse::<f32>().unwrap());
    assert_eq!(["#exposure", "#aperture"].map(|id| page.browser.accessible_name(id)), ["Exposure", "Aperture"]);
    assert_eq!((range("exposure"), range("aperture")), ([-20.0, -12.0, 8.0], [0.0, 0.2, 0.4]));
    assert_eq!(["exposure-number", "aperture-number"].map(|id| page.property(id, "value")), ["-12", "0.2"]);

    page.after(|_| page.type_number("exposure", "-31.25"));
    assert!(page.browser.text("toml").contains("exposure = -31.25") && range("exposure")[0] == -32.0);
    page.type_number("exposure", "500");
    wait_until("a refused number is undone", || {
        page.browser.text("errors").contains("exposure") && page.property("exposure-number", "value") == "-31.25"
    });
}

fn saving_needs_gpurt_or_the_picture_at_hand() {
    let mut page = Page::open(Viewer::start(""));
    let expected = page.viewer.rendered(&[CAMERA, REST].concat(), "", "out.png");
    let saves = |page: &Page, format: &str, expected: &Image| {
        page.browser.click(&format!("#{format}"));
        let path = page.browser.downloads.path().join(format!("scene.{format}"));
        wait_until(format, || Image::read(&path).is_ok_and(|saved| saved == *expected));
    };
    saves(&page, "exr", &Image::decode(&page.viewer.get("image.exr")).unwrap());

    // Cut first, as the port is anyone's once gpurt has gone.
    page.tunnel.cut();
    page.viewer.process.0.kill().unwrap();
    page.reaches("Disconnected");
    assert_eq!(page.property("exr", "disabled"), "true");
    saves(&page, "png", &expected);
}
