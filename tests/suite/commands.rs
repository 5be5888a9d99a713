//! The `gpurt` binary, run as a user runs it.

use std::fs;
use std::process::{Command, Stdio};

use gpurt::image::Image;
use libtest_mimic::Trial;
use serde_json::Value;

use crate::folder::Folder;
use crate::harness::{VULKAN, gpu_test, test};

const SMALL: &str = "--backend cpu --width 32 --height 24 --samples 2";
const HOSTILE: &str = r#"<script>"&=1+1"#;

pub fn trials() -> Vec<Trial> {
    let has = |program| Command::new(program).arg("--version").output().is_ok();
    macro_rules! trial {
        ($test:ident, $can_run:expr) => {
            test(concat!("commands::", stringify!($test)), || $test(&Folder::new())).with_ignored_flag(!$can_run)
        };
    }
    vec![
        trial!(render_reports_and_pipes, true),
        trial!(mistakes_exit_2_and_keep_old_files, true),
        trial!(no_output_replaces_an_input, true),
        trial!(no_image_of_a_batch_replaces_another_scenes_input, true),
        trial!(a_bare_model_is_lit_for_whitted_too, true),
        trial!(a_full_disk_and_a_closed_pipe_give_one_line, cfg!(target_os = "linux")),
        trial!(netpbm_accepts_both_kinds_of_ppm, has("pamfile") && has("pnmtopng")),
        trial!(files_agree_across_formats, true),
        trial!(a_reference_is_written_and_then_guards, true),
        gpu_test("commands::vulkan_is_compared_with_the_cpu", &VULKAN, |_| {
            vulkan_is_compared_with_the_cpu(&Folder::new())
        }),
        trial!(bench_figures_agree_with_each_other, true),
        trial!(the_gate_follows_its_baseline, true),
        trial!(names_stay_text, cfg!(unix)),
    ]
}

fn render_reports_and_pipes(folder: &Folder) {
    let report = folder.json(&format!("render {SMALL}"), 0);
    assert_eq!((&report["backend"], &report["width"], &report["samples"]), (&"cpu".into(), &32.into(), &2.into()));
    assert!(report["load_seconds"].as_f64() > Some(0.0) && report["render_seconds"].as_f64() > Some(0.0));

    let whole = folder.image("output.ppm");
    let piped = |flags| Image::decode(&folder.run(&format!("render {SMALL} -o - {flags}"), 0).stdout).unwrap();
    assert_eq!(piped("--plain"), whole);
    assert_eq!(piped("--format png"), whole);
    assert_eq!(piped("--region 20,9,1,1").pixels, [whole.pixel(20, 9)]);
}

fn mistakes_exit_2_and_keep_old_files(folder: &Folder) {
    folder.write("output.ppm", "old");
    folder.write("room.toml", "");
    folder.write("chair.glb", "version https://git-lfs.github.com/spec/v1\n");
    // These renders would take days, so an error shows that none started.
    let cases = [
        ("render --samples 9000000 -o missing/a.png", "no folder"),
        ("render --samples 9000000 -o a.tiff", "no image format"),
        ("render --samples 9000000 -o a.png --plain", "--plain"),
        ("render --samples 9000000 -o - --json", "standard output"),
        ("render --samples 9000000 --region 1199,0,2,1", "outside"),
        ("bench --samples 9000000 --save missing/a.json", "no folder"),
        ("compare --samples 9000000 --junit missing/a.xml", "no folder"),
        ("render cornel", "cornell"),
        ("render room", "`room.toml`"),
        ("render room.toml a.png", "with -o"),
        ("merge a.exr a.png", "with -o"),
        ("render chair.FBX", ".glb"),
        ("render chair.glb", "Git LFS"),
        ("render --backend cpu --width 0", "width"),
        ("render --exposure nan", "--exposure"),
        ("compare cornell --backend cpu", "the CPU is the reference"),
        ("compare cornell gone.exr", "--update"),
        ("compare output.ppm a.ppm --update", "--update needs one scene"),
    ];
    for (line, cause) in cases {
        let complaint = folder.complaint(line, 2);
        assert!(complaint.contains(cause), "{line}: {complaint}");
    }
    assert_eq!((folder.text("output.ppm").as_str(), fs::read_dir(&folder.0).unwrap().count()), ("old", 3));
}

fn no_output_replaces_an_input(folder: &Folder) {
    folder.write("chair.obj", "mtllib chair.mtl\nusemtl wood\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n");
    folder.write("chair.mtl", "newmtl wood\nmap_Kd chair.png\n");
    folder.write("room.toml", "model = [{ file = 'chair.obj' }]");
    ["chair.png", "sky.hdr"].iter().for_each(|name| _ = folder.run(&format!("render {SMALL} -o {name}"), 0));
    let contents = || Vec::from_iter(folder.names("").iter().map(|name| folder.bytes(name)));
    let before = contents();
    for (line, cause) in [
        ("render chair.obj -o ./chair.png", "is an input"),
        ("render chair.obj --sky sky.hdr -o sky.hdr", "is an input"),
        ("render chair.obj -o {name}.png", "is an input"),
        ("compare room.toml chair.png --update", "is an input"),
        ("submit room.toml --parts 2 --print -o chair.png", "is an input"),
        ("bench --csv room.toml", "written over it"),
        ("bench --csv cornell", "written over it"),
        ("bench --save chair.obj", "written over it"),
        ("compare --junit sky.hdr", "written over it"),
    ] {
        let complaint = folder.complaint(&format!("{line} {SMALL}"), 2);
        assert!(complaint.contains(cause) && contents() == before, "{line}: {complaint}");
    }
    assert!(folder.complaint(&format!("render room.toml {SMALL} -o sky.hdr"), 0).contains("nothing gives light"));
}

fn no_image_of_a_batch_replaces_another_scenes_input(folder: &Folder) {
    folder.write("wood.toml", "sphere = [{ center = [0, 0, -3], radius = 1 }]");
    folder.write(
        "chair.obj",
        "mtllib chair.mtl\nmtllib gone.mtl\nusemtl wood\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n",
    );
    folder.write("chair.mtl", "newmtl wood\nmap_Kd wood.png\n");
    folder.run(&format!("render {SMALL} -o wood.png"), 0);
    let texture = folder.bytes("wood.png");
    for scenes in ["wood.toml chair.obj", "chair.obj wood.toml"] {
        let complaint = folder.complaint(&format!("render {scenes} {SMALL} -o {{name}}.png"), 2);
        assert!(complaint.contains("wood.png is an input") && folder.bytes("wood.png") == texture, "{complaint}");
        assert_eq!(complaint.lines().filter(|line| line.contains("gone.mtl")).count(), 1, "{complaint}");
        fs::remove_file(folder.0.path().join("chair.png")).expect("the other scene is rendered");
    }
}

/// The suns stand in for the soft boxes, so both integrators must see about the same light on each side.
fn a_bare_model_is_lit_for_whitted_too(folder: &Folder) {
    let roof = "v 0 1 0\nv -1 0 1\nv 1 0 1\nv 1 0 -1\nv -1 0 -1\nf 1 2 3\nf 1 3 4\nf 1 4 5\nf 1 5 2\n";
    folder.write("roof.obj", &format!("mtllib roof.mtl\nusemtl matte\n{roof}"));
    folder.write("roof.mtl", "newmtl matte\nKd 0.5 0.5 0.5\nKs 0 0 0\n");
    let [path, whitted] = ["path", "whitted"].map(|name| {
        let flags = "--backend cpu --width 32 --height 24 --samples 256 --transparent";
        folder.run(&format!("render roof.obj {flags} --integrator {name} -o a.exr"), 0);
        folder.image("a.exr").pixels
    });
    let covered = Vec::from_iter(path.iter().zip(&whitted).filter(|(pixel, _)| pixel[3] == 1.0));
    assert!(covered.len() > 50);
    for (path, whitted) in covered {
        assert!((whitted[1] / path[1] - 1.0).abs() < 0.1, "{whitted:?} and {path:?}");
    }
}

fn a_full_disk_and_a_closed_pipe_give_one_line(folder: &Folder) {
    let complaint = folder.complaint(&format!("render {SMALL} -o /dev/full"), 2);
    assert!(complaint.contains("No space left") && complaint.lines().count() == 1, "{complaint}");

    let (_, writer) = std::io::pipe().unwrap();
    // Larger than a pipe's buffer, in case another test's child holds the far end for a moment.
    let mut command = folder.command("render cornell --backend cpu --width 200 --height 200 --samples 1 -o -");
    let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
    let complaint = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(2) && complaint.contains("Broken pipe") && complaint.lines().count() == 1);
}

fn netpbm_accepts_both_kinds_of_ppm(folder: &Folder) {
    let netpbm = |program| Command::new(program).arg("output.ppm").current_dir(&folder.0).output().unwrap().stdout;
    for (flag, kind) in [("", "PPM raw, 32 by 24"), (" --plain", "PPM plain, 32 by 24")] {
        folder.run(&format!("render {SMALL}{flag}"), 0);
        assert!(String::from_utf8(netpbm("pamfile")).unwrap().contains(kind));
        assert_eq!(Image::decode(&netpbm("pnmtopng")).unwrap(), folder.image("output.ppm"));
    }
}

fn files_agree_across_formats(folder: &Folder) {
    for name in ["a.exr", "a.pfm", "a.hdr", "a.PNG", "a.ppm"] {
        folder.run(&format!("render cornell {SMALL} -o {name}"), 0);
        let expected = if ["a.exr", "a.pfm"].contains(&name) { "identical" } else { "equivalent" };
        assert_eq!(folder.json(&format!("compare a.exr {name}"), 0)["verdict"], expected);
    }
    folder.run("compare a.PNG a.ppm --exact", 0);
    folder.run("compare a.PNG a.exr --exact", 1);

    folder.run(&format!("render cornell {SMALL} -o bright.exr --exposure 0.0144"), 0);
    assert_eq!(folder.json("compare a.exr bright.exr", 1)["pass"], false);
    folder.run("compare a.exr bright.exr --max-bias 2 --tolerance 2", 0);
}

fn a_reference_is_written_and_then_guards(folder: &Folder) {
    for name in ["box.exr", "box.png", "box.jpg"] {
        let line = format!("compare cornell {name} {SMALL} --exposure 1");
        folder.run(&format!("{line} --update"), 0);
        assert_eq!(folder.json(&format!("{line} --exact"), 0)["identical"], 1.0);
        folder.run(&format!("{line} --max-bounces 1"), 1);
    }
}

fn vulkan_is_compared_with_the_cpu(folder: &Folder) {
    let found = folder.json("compare suite/diffuse gone.toml --backend vulkan --exact --junit out.xml", 2);
    let [good, bad] = [&found["results"][0], &found["results"][1]];
    assert!(found["pass"] == false && good["pass"] == true && good["identical"] == 1.0 && bad["error"].is_string());
    assert!(folder.text("out.xml").contains(r#"tests="2" failures="0" errors="1""#));
}

fn bench_figures_agree_with_each_other(folder: &Folder) {
    folder.write("empty.toml", "");
    let found = folder.json("bench empty.toml --backend cpu --size 20x10,1x1 --samples 3 --frames 5 --warmup 1", 0);
    let number = |key: &str| found[key].as_f64().unwrap();
    let mut frames: Vec<f64> = serde_json::from_value(found["frame_ms"].clone()).unwrap();
    frames.sort_by(f64::total_cmp);
    assert_eq!([number("min_ms"), number("median_ms"), number("max_ms")], [frames[0], frames[2], frames[4]]);
    assert!((number("p95_ms") - (0.2 * frames[3] + 0.8 * frames[4])).abs() < 1e-9);
    assert!((number("msamples_per_second") * number("median_ms") - 0.6).abs() < 1e-9);
    // In an empty scene each path is one ray.
    assert_eq!((number("rays_per_frame"), &found["results"][1]["rays_per_frame"]), (600.0, &3.into()));
    assert_eq!(found["check"], "identical");
}

/// The baseline's times are set far from any real one, so that the machine's speed has no say.
fn the_gate_follows_its_baseline(folder: &Folder) {
    let line = format!("bench cornell {SMALL} --frames 2 --warmup 0");
    folder.run(&format!("{line} --save base.json"), 0);
    let saved: Value = serde_json::from_str(&folder.text("base.json")).unwrap();
    let gate = |pointer: &str, value: Value, frame_ms: f64, status| {
        let mut baseline = saved.clone();
        baseline["results"][0]["frame_ms"] = vec![frame_ms].into();
        *baseline.pointer_mut(pointer).unwrap() = value;
        let text = format!("\u{feff}{baseline}");
        folder.write("base.json", &text);
        let complaint = folder.complaint(&format!("{line} --baseline base.json --save base.json"), status);
        assert_eq!(folder.text("base.json") == text, status != 0);
        complaint
    };
    assert!(!gate("/format", 1.into(), 1e9, 0).contains("warning"));
    assert!(!gate("/results/0/scene", "./cornell".into(), 1e9, 0).contains("warning"));
    assert!(gate("/format", 1.into(), 1e-9, 1).contains("FAIL cornell"));
    assert!(gate("/machine/cpu", "Z80".into(), 1e9, 0).contains("another machine"));
    assert!(gate("/results/0/rays_per_frame", 1.into(), 1e9, 0).contains("another scene"));
    assert!(gate("/results/0/scene", "other".into(), 1e9, 2).contains("another scene"));
    assert!(gate("/format", 2.into(), 1e9, 2).contains("its format is 2"));
    assert!(gate("/format", 1.into(), 0.0, 2).contains("above 0"));
}

fn names_stay_text(folder: &Folder) {
    for name in [HOSTILE, "=1+1"] {
        folder.write(name, "");
    }
    folder.run(&format!("compare {HOSTILE} a.png --update {SMALL} --report out --junit out/a.xml"), 0);
    folder.run(&format!("bench {HOSTILE} =1+1 {SMALL} --frames 1 --warmup 0 --csv a.csv --plot a.svg"), 0);
    for text in ["out/index.html", "out/a.xml", "a.svg"].map(|name| folder.text(name)) {
        assert!(text.contains("&lt;script&gt;&quot;&amp;=1+1") && !text.contains(HOSTILE));
    }
    let mut table = csv::Reader::from_path(folder.0.path().join("a.csv")).unwrap();
    let column = table.headers().unwrap().iter().position(|name| name == "scene").unwrap();
    assert_eq!(Vec::from_iter(table.records().map(|row| row.unwrap()[column].to_owned())), [HOSTILE, "'=1+1"]);
}
