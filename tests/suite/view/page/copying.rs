//! What the page copies renders the very image that it shows.

use std::process::Command;

use gpurt::image::Image;

use super::{CAMERA, Page, REST, Viewer};
use crate::browser::wait_until;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! { cpu: [a_scene_file_renders_again, a_staged_model_renders_again, flags_and_passes_are_copied] }
}

impl Page {
    /// Uses each control that changes the image, but for the integrator.
    fn change_the_view(&self) {
        self.after(|browser| browser.drag("canvas", 0, [130, 30]));
        self.after(|browser| browser.drag("canvas", 2, [-20, 10]));
        self.after(|_| self.type_number("aperture", "0.03"));
        self.after(|_| self.type_number("exposure", "-1.3"));
        self.after(|_| self.choose("tonemap", 3));
    }

    fn copy(&self, button: &str) -> String {
        self.browser.evaluate(&format!(
            "new MutationObserver(() => document.body.dataset.copied = '{button}')
                .observe(document.getElementById('{button}'), {{ childList: true }})"
        ));
        self.browser.click(&format!("#{button}"));
        wait_until("it says that it has copied", || self.browser.evaluate("document.body.dataset.copied") == button);
        self.browser.evaluate("delete document.body.dataset.copied");
        self.browser.paste()
    }

    /// Runs the copied command in another folder, and reads the file `name` there.
    #[track_caller]
    fn assert_command_renders_it(&self, name: &str) {
        let (line, elsewhere) = (self.copy("copy-command"), tempfile::tempdir().unwrap());
        let words = shlex::split(line.strip_prefix("gpurt ").unwrap()).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_gpurt")).args(words).current_dir(&elsewhere).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        assert!(Image::read(elsewhere.path().join(name)).unwrap() == self.canvas(), "{line}");
    }

    /// Pastes the copied tables over the camera and settings of the usual scene, whose other tables start at `kept`.
    #[track_caller]
    fn assert_toml_renders_it(&self, kept: &str) {
        let scene = self.copy("copy") + &REST[REST.find(kept).unwrap()..];
        assert!(self.viewer.rendered(&scene, "", "out.png") == self.canvas(), "{scene}");
    }
}

fn a_scene_file_renders_again() {
    let page = Page::open(Viewer::start(""));
    page.assert_toml_renders_it("[render]");
    page.change_the_view();
    page.assert_toml_renders_it("[sky]");
    page.assert_command_renders_it("view.png");
    page.after(|_| page.choose("integrator", 3));
    page.assert_toml_renders_it("[sky]");
}

fn a_staged_model_renders_again() {
    for flags in ["--up z --ground", "--sky dusk.hdr --exposure 2 --seed 5"] {
        let page = Page::of_model(flags);
        assert_eq!(page.property("copy", "hidden"), "true", "there is nowhere to paste TOML");
        page.change_the_view();
        page.assert_command_renders_it("view.png");
        page.after(|_| page.choose("integrator", 2));
        page.assert_command_renders_it("view.png");
    }
}

fn flags_and_passes_are_copied() {
    let (scene, sky) = ([CAMERA, REST].concat(), b"P3 2 1 255 250 90 20 20 60 200");
    let flags = "--sky sky.ppm --width 40 --max-bounces 1 --viewpoint position=[4,2,3],fov=50";
    let page = Page::open(Viewer::start_on(&[("scene.toml", scene.as_bytes()), ("sky.ppm", sky)], flags));
    assert_eq!(page.camera().position.to_array(), [4.0, 2.0, 3.0]);
    page.assert_toml_renders_it("[[plane]]");
    page.after(|_| page.choose("pass", 3));
    page.assert_command_renders_it("view.normal.png");
    page.after(|_| page.choose("pass", 1));
    page.after(|_| page.choose("integrator", 3));
    assert!(!page.browser.text("command").contains("--max-bounces"), "normals have no bounces");
    page.assert_command_renders_it("view.png");
}
