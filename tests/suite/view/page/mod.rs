//! The page in a browser, which reaches gpurt through a tunnel.

mod copying;
mod gestures;
mod truth;

use base64::prelude::{BASE64_STANDARD, Engine};
use gpurt::image::{Format, Image, Look};
use gpurt::scene::{Camera, Scene};
use libtest_mimic::Trial;
use serde_json::json;

use super::tunnel::Tunnel;
use super::{CAMERA, REST, Viewer};
use crate::browser::{Browser, key, wait_until};

/// A textured tetrahedron.
const MODEL: &str = "\
mtllib tent.mtl\nusemtl cloth\nv 0 0 0\nv 2 0 0\nv 0 2 0\nv 0 0 3\nvt 0 0
f 1/1 3/1 2/1\nf 1/1 2/1 4/1\nf 1/1 4/1 3/1\nf 2/1 3/1 4/1";
const SMALL: &str = "--width 64 --height 48 --samples 4";

pub fn tests() -> Vec<Trial> {
    let own = crate::tests! { cpu: [it_follows_gestures_and_saves] };
    let tests = [own, copying::tests(), gestures::tests(), truth::tests()].into_iter().flatten();
    let has_browser = Browser::is_installed();
    tests.map(|test| if has_browser { test } else { test.with_ignored_flag(true) }).collect()
}

struct Page {
    browser: Browser,
    tunnel: Tunnel,
    viewer: Viewer,
}

impl Page {
    fn open(viewer: Viewer) -> Self {
        let tunnel = Tunnel::to(viewer.port());
        let browser =
            Browser::open(&viewer.address.replacen(&format!(":{}/", viewer.port()), &format!(":{}/", tunnel.port), 1));
        let page = Self { browser, tunnel, viewer };
        page.reaches("Converged");
        page
    }

    /// Of a bare model, with a sky beside it. A shell would trip over the model's name.
    fn of_model(flags: &str) -> Self {
        let image = |format| {
            let pixels = vec![[0.9, 0.2, 0.1, 1.0], [0.1, 0.3, 0.8, 1.0]];
            Image { width: 2, height: 1, pixels }.encode(format, &Look::default()).unwrap()
        };
        let files = [
            ("Ann's $tent.obj", MODEL.as_bytes()),
            ("tent.mtl", b"newmtl cloth\nmap_Kd cloth.png"),
            ("cloth.png", &image(Format::Png)),
            ("dusk.hdr", &image(Format::Hdr)),
        ];
        Self::open(Viewer::start_on(&files, &format!("{SMALL} {flags}")))
    }

    /// The page never says "Converged" while an edit is under way, so this also waits for those.
    #[track_caller]
    fn reaches(&self, state: &str) {
        wait_until(state, || self.browser.text("state") == state);
    }

    fn canvas(&self) -> Image {
        let url = self.browser.evaluate("document.querySelector('canvas').toDataURL()");
        Image::decode(&BASE64_STANDARD.decode(url.as_str().unwrap().split_once(',').unwrap().1).unwrap()).unwrap()
    }

    fn camera(&self) -> Camera {
        Scene::parse(&self.browser.text("toml"), "page.toml").unwrap().scene.camera
    }

    /// The camera, once a gesture has changed it and all of its edits have arrived.
    #[track_caller]
    fn after(&self, gesture: impl FnOnce(&Browser)) -> Camera {
        let before = self.browser.text("toml");
        gesture(&self.browser);
        wait_until("the view changes", || self.browser.text("toml") != before);
        self.reaches("Converged");
        self.camera()
    }

    fn property(&self, id: &str, name: &str) -> String {
        self.browser.evaluate(&format!("String(document.getElementById('{id}').{name})")).as_str().unwrap().into()
    }

    fn choose(&self, menu: &str, position: usize) {
        self.browser.click(&format!("#{menu} option:nth-child({position})"));
    }

    fn type_number(&self, slider: &str, text: &str) {
        self.browser.evaluate(&format!("document.getElementById('{slider}-number').focus()"));
        self.browser.press(&[key::CONTROL, 'a']);
        text.chars().chain([key::ENTER]).for_each(|key| self.browser.press(&[key]));
    }
}

fn it_follows_gestures_and_saves() {
    let page = Page::open(Viewer::start(""));
    let Page { browser, viewer, .. } = &page;
    // The camera that the page offers to copy, with the rest of a scene, must render what the canvas shows.
    let shows = |what: &str, toml: &str, rest: &str, flags: &str| {
        let expected = viewer.rendered(&[toml, rest].concat(), flags, "out.png");
        wait_until(what, || browser.text("state") == "Converged" && page.canvas() == expected);
        expected
    };
    let moves = |what: &str, gesture: &dyn Fn(&Browser)| {
        let image = page.canvas();
        page.after(gesture);
        shows(what, &browser.text("toml"), REST, "") != image
    };

    assert!(shows("it converges", &browser.text("toml"), REST, "") == shows("as the file says", CAMERA, REST, ""));
    moves("a click focuses", &|browser| browser.drag("canvas", 0, [0, 0]));
    assert!(browser.text("toml").contains("look_at = [0.0, 1.0, 0.99"), "the ball's front is at z = 1");
    assert!(moves("a drag orbits", &|browser| browser.drag("canvas", 0, [80, 40])));
    assert!(moves("a right drag pans", &|browser| browser.drag("canvas", 2, [-30, 10])));
    assert!(moves("the wheel zooms", &|browser| browser.scroll("canvas", 200)));

    let (moved, blue) = (browser.text("toml"), REST.replace("#c03020", "#2040c0"));
    viewer.save("scene.toml", &[CAMERA, &blue].concat());
    let last_good = shows("the edit shows", &moved, &blue, "");
    assert_eq!(browser.text("toml"), moved);

    viewer.save("scene.toml", &[CAMERA, &blue.replace("radius", "'<b>radus'")].concat());
    wait_until("the mistake shows", || browser.text("errors").contains("scene.toml:15"));
    assert!(browser.text("errors").contains("'<b>radus' = 1") && page.canvas() == last_good);

    viewer.save("scene.toml", &[CAMERA, REST].concat());
    page.choose("integrator", 3);
    shows("it recovers", &moved, REST, "--integrator normals");
    assert_eq!(browser.text("errors"), "");
    if Browser::hears_complaints() {
        assert_eq!(browser.complaints(), json!([]));
    }
}
