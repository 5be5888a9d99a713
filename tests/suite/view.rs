//! `gpurt view`, over plain HTTP. `page` tries it in a browser.

mod page;
mod tunnel;

use std::fs;
use std::process::Command;

use gpurt::Device;
use gpurt::image::Image;
use libtest_mimic::Trial;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::browser::{HTTP, Process, wait_until};
use crate::harness::VULKAN;

const CAMERA: &str = "[camera]\nposition = [0, 1, 5]\nlook_at = [0, 1, -2]\n";
const REST: &str = "\
[render]
width = 64
height = 48
samples = 8
[sky]
type = 'gradient'
[[plane]]
point = [0, 0, 0]
normal = [0, 1, 0]
[[sphere]]
center = [0, 1, 0]
radius = 1
material = { color = '#c03020' }
";

pub fn tests() -> Vec<Trial> {
    let mut tests = crate::tests! {
        cpu: [only_its_own_page_is_answered, saved_models_reload, choices_give_what_render_gives, a_taken_port_is_an_error],
        vulkan: [the_backend_switches],
        gl: [an_adapter_binds_only_its_own_backend],
    };
    tests.extend(page::tests());
    let linux = crate::tests! { cpu: [it_idles_without_a_page, an_image_too_large_for_memory_is_named] };
    tests.extend(linux.into_iter().map(|test| test.with_ignored_flag(!cfg!(target_os = "linux"))));
    tests
}

/// A running view, in a folder of its own.
struct Viewer {
    process: Process,
    address: String,
    folder: TempDir,
}

fn gpurt(folder: &TempDir, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpurt"));
    command.args(line.split_whitespace()).current_dir(folder);
    if !line.contains("--backend") {
        command.args(["--backend", "cpu"]);
    }
    command
}

impl Viewer {
    fn start(flags: &str) -> Self {
        Self::start_on(&[("scene.toml", [CAMERA, REST].concat().as_bytes())], flags)
    }

    /// Views the first of the files.
    fn start_on(files: &[(&str, &[u8])], flags: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        let mut command = gpurt(&folder, &format!("view --port 0 {flags}"));
        command.arg(files[0].0);
        let (process, address) = Process::start(&mut command, |line| Some(line));
        Self { process, address, folder }
    }

    /// As editors do, by renaming a draft.
    fn save(&self, name: &str, text: &str) {
        let draft = self.folder.path().join("draft");
        fs::write(&draft, text).unwrap();
        fs::rename(draft, self.folder.path().join(name)).unwrap();
    }

    /// What `gpurt render` writes to the file `name`, given the scene `text`.
    fn rendered(&self, text: &str, flags: &str, name: &str) -> Image {
        self.save("expected.toml", text);
        let output = gpurt(&self.folder, &format!("render expected.toml -o out.png {flags}")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        Image::read(self.folder.path().join(name)).unwrap()
    }

    fn get(&self, path: &str) -> Vec<u8> {
        HTTP.get(format!("{}{path}", self.address)).call().unwrap().body_mut().read_to_vec().unwrap()
    }

    fn edit(&self, edits: Value) {
        assert_eq!(HTTP.post(format!("{}edits", self.address)).send(edits.to_string()).unwrap().status(), 204);
    }

    /// Follows the frames, as the page does, until one has a heading and an image that `holds` for.
    #[track_caller]
    fn follow(&self, what: &str, holds: impl Fn(&Value, &Image) -> bool) {
        let mut seen = Value::Null;
        wait_until(what, || {
            let frame = self.get(&format!("frame?{seen}"));
            let Some(end) = frame.iter().position(|&byte| byte == b'\n') else { return false };
            let heading: Value = serde_json::from_slice(&frame[..end]).unwrap();
            seen = heading["number"].clone();
            Image::decode(&frame[end + 1..]).is_ok_and(|image| holds(&heading, &image))
        });
    }

    #[track_caller]
    fn converges_to(&self, what: &str, expected: &Image) {
        self.follow(what, |heading, image| heading["picture"]["phase"] == "converged" && image == expected);
    }

    fn port(&self) -> &str {
        self.address.split([':', '/']).nth(4).unwrap()
    }
}

fn only_its_own_page_is_answered() {
    let viewer = Viewer::start("");
    let root = format!("http://127.0.0.1:{}/", viewer.port());
    let status = |address: &str, headers: &[(&str, &str)]| {
        let request = headers.iter().fold(HTTP.get(address), |request, &(name, value)| request.header(name, value));
        request.call().unwrap().status()
    };
    let page = viewer.address.as_str();
    assert_eq!(status(page, &[]), 200);
    assert_eq!(status(page.trim_end_matches('/'), &[]), 200);
    // As through `ssh -L 9:127.0.0.1:PORT`.
    assert_eq!(status(page, &[("Host", "localhost:9"), ("Origin", "http://localhost:9")]), 200);

    for host in ["rebound.invalid", "localhost.invalid", "127.0.0.1.invalid:80"] {
        assert_eq!(status(page, &[("Host", host)]), 403, "{host}");
    }
    for origin in ["http://other.invalid", "http://127.0.0.1:9", "null"] {
        assert_eq!(status(page, &[("Origin", origin)]), 403, "{origin}");
    }
    for path in ["", "frame", "view.js", &format!("{}/", "0".repeat(32)), &page[root.len()..page.len() - 2]] {
        assert_eq!(status(&format!("{root}{path}"), &[]), 403, "{path}");
    }
    for path in ["scene.toml", "../scene.toml", "edits"] {
        assert_eq!(status(&format!("{page}{path}"), &[]), 404, "{path}");
    }
    assert_eq!(HTTP.post(format!("{page}edits")).send("[{\"zoom\": \"far\"}]").unwrap().status(), 400);
    assert_ne!(Viewer::start("").address.rsplit('/').nth(1), page.rsplit('/').nth(1), "each run has its own token");
}

fn saved_models_reload() {
    let viewer = Viewer::start("");
    let scene = [CAMERA, REST, "[[model]]\nfile = 'sail.obj'"].concat();
    viewer.save("scene.toml", &scene);
    viewer.follow("the model is missed", |heading, _| heading["view"]["errors"].to_string().contains("sail.obj"));

    viewer.save("sail.obj", "mtllib sail.mtl\nusemtl cloth\nv 0 0 2\nv 1 0 2\nv 0 2 2\nf 1 2 3");
    viewer.follow("its material is missed", |heading, _| heading["view"]["warnings"].to_string().contains("sail.mtl"));

    viewer.save("sail.mtl", "newmtl cloth\nKd 0.1 0.8 0.1");
    viewer.converges_to("the material shows", &viewer.rendered(&scene, "", "out.png"));

    let scene = scene.replace("[0, 1, 5]", "[2, 2, 5]");
    viewer.edit(json!([{ "orbit": [0.2, 0.1] }, { "exposure": -1 }]));
    viewer.save("scene.toml", &scene);
    viewer.converges_to("the file's new camera wins", &viewer.rendered(&scene, "--exposure -1", "out.png"));
}

fn choices_give_what_render_gives() {
    let (viewer, scene) = (Viewer::start(""), [CAMERA, REST].concat());
    // No camera can take these, and the view must outlive them.
    viewer.edit(json!([{ "zoom": 0 }, { "pan": [1e300, 0] }, { "aperture": -1 }, { "zoom": 2 }, "reset"]));
    viewer.edit(json!([{ "exposure": 1.5 }, { "tonemap": "agx" }]));
    let expected = viewer.rendered(&scene, "--exposure 1.5 --tonemap agx --aov albedo,depth", "out.png");
    viewer.converges_to("the look applies", &expected);
    assert!(Image::decode(&viewer.get("image.png")).unwrap() == expected);

    for pass in ["albedo", "depth"] {
        viewer.edit(json!([{ "pass": pass }]));
        viewer.converges_to(pass, &Image::read(viewer.folder.path().join(format!("out.{pass}.png"))).unwrap());
    }
    let [depth, ..] = Image::decode(&viewer.get("image.exr")).unwrap().pixel(32, 24);
    assert!((depth - 4.0).abs() < 0.01, "the ball's front is 4 away, and not {depth}");
}

fn the_backend_switches(_: &Device) {
    let viewer = Viewer::start("--integrator normals");
    let expected = viewer.rendered(&[CAMERA, REST].concat(), "--integrator normals", "out.png");
    viewer.edit(json!([{ "backend": "vulkan" }]));
    viewer.follow("Vulkan gives the CPU's image", |heading, image| {
        heading["view"]["controls"]["backend"]["value"] == "vulkan" && *image == expected
    });
}

/// The index of an OpenGL adapter means nothing to Vulkan.
fn an_adapter_binds_only_its_own_backend(gl: &Device) {
    let index = Device::list().iter().position(|adapter| adapter == gl.info()).unwrap();
    let viewer = Viewer::start(&format!("--integrator normals --backend gl --adapter {index}"));
    for backend in VULKAN.iter().map(|_| "vulkan").chain(["cpu", "gl"]) {
        viewer.edit(json!([{ "backend": backend }]));
        viewer.follow(backend, |heading, _| {
            assert_eq!(heading["view"]["errors"], json!([]));
            heading["view"]["controls"]["backend"]["value"] == backend
        });
    }
}

fn a_taken_port_is_an_error() {
    let viewer = Viewer::start("");
    let output = gpurt(&viewer.folder, &format!("view --port {}", viewer.port())).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--port"));
}

fn it_idles_without_a_page() {
    let viewer = Viewer::start("--samples 16000000 --threads 1");
    // The 14th and 15th fields are its user and system time, in proc(5).
    let processor_time = || {
        let stat = fs::read_to_string(format!("/proc/{}/stat", viewer.process.0.id())).unwrap();
        Vec::from_iter(stat.split(' ').skip(13).take(2).map(String::from))
    };
    viewer.follow("it refines", |heading, _| heading["picture"]["phase"] == "refining");
    wait_until("it rests", || {
        let before = processor_time();
        std::thread::sleep(std::time::Duration::from_millis(300));
        processor_time() == before
    });
}

fn an_image_too_large_for_memory_is_named() {
    let viewer = Viewer::start("--threads 2");
    let limit = ["--as=2147483648", "--pid", &viewer.process.0.id().to_string()];
    assert!(Command::new("prlimit").args(limit).status().unwrap().success());
    viewer.save("scene.toml", &[CAMERA, "[render]\nwidth = 16000\nheight = 16000"].concat());
    viewer.follow("it is refused", |heading, _| heading["view"]["errors"].to_string().contains("MiB of memory"));
    viewer.edit(json!([{ "exposure": 1 }, { "exposure": 0 }]));
    viewer.follow("an edit does not hide that", |heading, _| {
        heading["view"]["edit_count"] == 2 && heading["view"]["errors"].to_string().contains("MiB of memory")
    });
    viewer.save("scene.toml", &[CAMERA, REST].concat());
    viewer.converges_to("it goes on", &viewer.rendered(&[CAMERA, REST].concat(), "", "out.png"));
}
