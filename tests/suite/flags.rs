//! `--strict`, and flags that would have no effect.

use std::fs;

use libtest_mimic::Trial;

use crate::folder::Folder;

const SMALL: &str = "--backend cpu --width 16 --height 16";
const STRICT: &str = "--strict makes a warning an error";

pub fn tests() -> Vec<Trial> {
    crate::tests! {
        cpu: [
            a_missing_texture_fails_every_strict_command, a_late_warning_keeps_the_image_from_being_written,
            a_strict_render_keeps_its_work, a_strict_bench_fails_on_another_setting, a_flag_with_no_effect_is_an_error,
            a_look_for_radiance_is_a_warning, a_blank_picture_fails_every_strict_command,
            a_strict_bench_allows_for_other_samples, a_clamp_has_an_effect_on_whitted,
        ],
    }
}

fn a_missing_texture_fails_every_strict_command() {
    let folder = Folder::new();
    folder.write("chair.obj", "mtllib chair.mtl\nusemtl wood\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n");
    folder.write("chair.mtl", "newmtl wood\nmap_Kd gone.png\n");
    let lines = [
        "render chair.obj -o a.png",
        "render chair.obj -o {name}.png",
        "compare chair.obj a.exr --update",
        "bench chair.obj --frames 1 --warmup 0 --save a.json",
        "submit chair.obj --parts 2 --print",
    ];
    for line in lines.iter().chain(&["view chair.obj --port 0"]) {
        let said = folder.complaint(&format!("{line} {SMALL} --samples 1 --strict"), 2);
        assert!(said.contains("gone.png") && said.contains(STRICT) && folder.names("").len() == 2, "{line}: {said}");
    }
    for line in lines {
        assert!(folder.complaint(&format!("{line} {SMALL} --samples 1"), 0).contains("warning: "), "{line}");
    }
    let report = folder.json(&format!("render chair.obj cornell {SMALL} --strict -o out/{{name}}.png"), 2);
    assert!(report["failed"] == 1 && folder.names("out") == ["cornell.png"]);
}

fn a_blank_picture_fails_every_strict_command() {
    let folder = Folder::new();
    let things = "[[sphere]]\ncenter = [0, 0, 0]\nradius = 1\n[[light]]\nposition = [0, 4, 4]";
    folder.write("away.toml", &format!("camera = {{ position = [0, 0, 5], look_at = [0, 0, 9] }}\n{things}"));
    for (line, reason) in [
        (format!("compare away.toml a.exr --update {SMALL}"), "faces away"),
        (format!("compare away.toml a.exr {SMALL}"), "faces away"),
        (format!("bench away.toml --frames 2 --warmup 0 --save a.json {SMALL}"), "faces away"),
        (format!("render away.toml --part 1/2 -o 1.exr {SMALL}"), "faces away"),
        (format!("render away.toml --part 2/2 -o 2.exr {SMALL}"), "faces away"),
        ("merge 1.exr 2.exr -o a.png".into(), "is black"),
    ] {
        let (before, said) = (folder.names(""), folder.complaint(&format!("{line} --strict"), 2));
        assert!(said.contains(reason) && said.contains(STRICT) && folder.names("") == before, "{line}: {said}");
        assert_eq!(folder.complaint(&line, 0).matches(reason).count(), 1, "{line}");
    }
}

fn a_strict_bench_allows_for_other_samples() {
    let folder = Folder::new();
    let line = format!("bench cornell {SMALL} --samples 4 --frames 1 --warmup 0 --strict");
    folder.run(&format!("{line} --save a.json"), 0);
    for seed in 1..9 {
        folder.run(&format!("{line} --seed {seed} --baseline a.json --max-slowdown 1e12"), 0);
    }
}

/// It caps the sky that is seen after two bounces.
fn a_clamp_has_an_effect_on_whitted() {
    let folder = Folder::new();
    let line = format!("render whitted {SMALL} --samples 1 --integrator whitted");
    folder.run(&format!("{line} -o free.pfm"), 0);
    folder.run(&format!("{line} --clamp 0.001 -o capped.pfm"), 0);
    assert_ne!(folder.image("free.pfm"), folder.image("capped.pfm"));
}

fn a_late_warning_keeps_the_image_from_being_written() {
    let folder = Folder::new();
    folder.write("plain.toml", "sky = { color = 0.5 }");
    let flags = format!("{SMALL} --noise 0.001 --samples 32 --strict");
    for rest in ["-o a.png", "--part 1/2 -o a.exr", "--views 2 -o a.png"] {
        let said = folder.complaint(&format!("render cornell {flags} {rest}"), 2);
        assert!(said.contains("not yet that clean") && said.contains(STRICT), "{said}");
        assert!(!folder.path("a.png").exists() && !folder.path("a.exr").exists());
    }
    let report = folder.json(&format!("render cornell spheres plain.toml {flags} -o out/{{name}}.png"), 2);
    assert!(report["failed"] == 2 && folder.names("out") == ["plain.png"], "{report}");
}

fn a_strict_render_keeps_its_work() {
    let folder = Folder::new();
    let line = format!("render cornell {SMALL} --noise 0.001 --samples 32 --checkpoint-every 1e-9 -o a.png");
    assert!(folder.complaint(&format!("{line} --strict"), 2).contains("progress is saved"));
    let saved = folder.bytes("a.png.checkpoint.exr");
    assert!(folder.complaint(&format!("{line} --strict --seed 1"), 2).contains("has seed 0"));
    assert!(folder.names("").len() == 1 && folder.bytes("a.png.checkpoint.exr") == saved);
    assert_eq!(folder.json(&line, 0)["resumed_share"], 1.0);
}

fn a_strict_bench_fails_on_another_setting() {
    let folder = Folder::new();
    let line = format!("bench {SMALL} --frames 1 --warmup 0 --strict");
    folder.run(&format!("{line} --samples 1 --save a.json"), 0);
    let line = format!("{line} --baseline a.json --max-slowdown 1e12 --csv a.csv");
    assert!(folder.complaint(&format!("{line} --samples 2"), 2).contains("another setting"));
    assert!(!folder.path("a.csv").exists());
    folder.run(&format!("{line} --samples 1"), 0);
}

fn a_flag_with_no_effect_is_an_error() {
    let folder = Folder::new();
    for (line, flag) in [
        ("render", "--fps 24"),
        ("render --views 1 -o a.png", "--fps 10"),
        ("render --views 2 -o {view}.png", "--fps 10"),
        ("render -o -", "--skip-existing"),
        ("render --integrator normals", "--clamp 1"),
        ("render --integrator normals", "--max-bounces 1"),
        ("render --backend cpu", "--adapter 0"),
        ("render --backend cpu", "--workgroup-size 64"),
        ("render --backend cpu", "--step-budget 9"),
        ("render --backend cpu", "--queue-depth 1"),
        ("render --backend cpu", "--shadow-rays mixed"),
        ("render --backend gl", "--arithmetic exact"),
        ("render --backend cpu", "--kernel-cache kernels"),
        ("render --backend cpu", "--no-kernel-cache"),
        ("render --backend vulkan", "--instruction-set baseline"),
        ("submit --parts 2 --print", "--fps 10"),
        ("submit --parts 2 --print -o {name}.png", "--merge-with --mem=1G"),
        ("bench", "--exposure 1"),
        ("bench --backend cpu", "--adapter 0"),
    ] {
        let (said, name) = (folder.complaint(&format!("{line} {flag}"), 2), flag.split(' ').next().unwrap());
        assert!(said.contains(&format!("{name} has no effect")), "{line} {flag}: {said}");
    }
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 0);
}

fn a_look_for_radiance_is_a_warning() {
    let folder = Folder::new();
    folder.run(&format!("render {SMALL} --samples 1 --part 1/1 -o part.exr --tonemap agx --strict"), 0);
    for line in [
        format!("render {SMALL} --samples 1 -o a.hdr --encoding linear"),
        format!("render {SMALL} --samples 1 --part 1/2 -o {{name}}.exr --tonemap agx"),
        format!("submit {SMALL} --parts 2 --print -o a.exr --encoding linear"),
        format!("compare cornell b.exr --update {SMALL} --samples 1 --tonemap agx"),
        "merge part.exr -o a.pfm --tonemap agx".into(),
    ] {
        let before = folder.names("");
        assert!(folder.complaint(&format!("{line} --strict"), 2).contains(STRICT) && folder.names("") == before);
        assert!(folder.complaint(&line, 0).contains("has no effect"), "{line}");
    }
}
