//! No output replaces an input, and `--skip-existing` keeps only finished work.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use gpurt::Part;
use gpurt::batch::Batch;
use gpurt::image::Format;
use gpurt::job::{Event, Job};
use gpurt::scene::Scene;
use libtest_mimic::Trial;

use crate::folder::Folder;
use crate::harness::CPU;

const SMALL: &str = "--backend cpu --width 16 --height 16 --samples 1";
const TRIANGLE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n";
const VIEWS: &str = "--backend cpu --views 2 -o v/{view}.png";

pub fn tests() -> Vec<Trial> {
    crate::tests! {
        cpu: [
            no_command_replaces_what_a_scene_names, a_scene_that_fails_still_guards_its_files,
            a_map_that_is_never_read_is_kept, a_scene_with_a_typo_guards_its_files,
            named_files_and_other_outputs_are_kept, a_cut_file_or_another_animation_is_not_finished,
            images_of_other_cameras_are_not_finished, a_part_does_not_mix_cameras,
            an_interrupted_change_of_cameras_leaves_no_record, no_output_takes_the_name_of_a_missing_input,
            a_merge_replaces_no_part_or_checkpoint,
        ],
    }
    .into_iter()
    .chain(crate::tests! { cpu: [links_hide_no_input] }.into_iter().map(|test| test.with_ignored_flag(!cfg!(unix))))
    .collect()
}

/// A model that names each of `textures`, and a picture in each.
fn with_chair(textures: &[&str]) -> Folder {
    let folder = Folder::new();
    folder.run(&format!("render {SMALL} -o wood.png"), 0);
    let mut model = "mtllib chair.mtl\n".to_owned();
    let mut library = String::new();
    for (index, name) in textures.iter().enumerate() {
        fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
        fs::write(folder.path(name), folder.bytes("wood.png")).unwrap();
        model += &format!("usemtl m{index}\n{TRIANGLE}");
        library += &format!("newmtl m{index}\nmap_Kd {name}\n");
    }
    folder.write("chair.obj", &model);
    folder.write("chair.mtl", &library);
    folder.write("wood.toml", "[sky]");
    folder
}

#[track_caller]
fn assert_kept(folder: &Folder, line: &str, file: &str) {
    let (before, said) = (folder.bytes(file), folder.complaint(line, 2));
    assert!(said.contains("is an input") && folder.bytes(file) == before, "{line}: {said}");
}

fn no_command_replaces_what_a_scene_names() {
    let cases = [
        ("render chair.obj -o wood.png --skip-existing", "wood.png"),
        ("render chair.obj -o a.png --aov depth", "a.depth.png"),
        ("render chair.obj -o b.png", "b.png.checkpoint-2.exr"),
        ("render chair.obj -o {name}.png --skip-existing", "chair.png"),
        ("render chair.obj -o new/../{name}.png", "chair.png"),
        ("render wood.toml chair.obj -o {name}.png --skip-existing", "wood.png"),
        ("render chair.obj --views 2 -o c/{view}.png", "c/transforms.json"),
        ("render chair.obj --views 2 -o wood.png", "wood.png"),
        ("render chair.obj --part 1/2 -o d.exr --skip-existing", "d.exr"),
        ("bench cornell chair.obj --frames 1 --csv table", "table"),
        ("bench chair.obj --plot e.svg", "e.svg"),
        ("bench chair.obj --save table", "table"),
        ("submit chair.obj --parts 2 --print -o f.png", "f.png.parts/2.exr"),
        ("submit chair.obj --parts 2 --print -o wood.png --skip-existing", "wood.png"),
    ];
    let folder = with_chair(&cases.map(|(_, file)| file));
    for (line, file) in cases {
        assert_kept(&folder, &format!("{line} {SMALL}"), file);
    }
    for rest in ["-o g.png -- -ochair.mtl", "-o g.png --merge-with=--err=chair.mtl", "-o {ext}.png -- -e chair.mtl"] {
        assert_kept(&folder, &format!("submit chair.obj --parts 2 --print {SMALL} {rest}"), "chair.mtl");
    }
}

fn no_output_takes_the_name_of_a_missing_input() {
    for (line, file) in [
        ("render chair.obj -o gone.png", "gone.png"),
        ("render chair.obj -o ./a.png --aov depth", "a.depth.png"),
        ("render chair.obj -o new/{name}.png", "new/chair.png"),
        ("compare chair.obj gone.png --update", "gone.png"),
        ("bench chair.obj --plot gone.svg", "gone.svg"),
    ] {
        let folder = with_chair(&[]);
        folder.write("chair.obj", &format!("mtllib chair.mtl\nusemtl m\n{TRIANGLE}"));
        folder.write("chair.mtl", &format!("newmtl m\nmap_Kd {file}\n"));
        let said = folder.complaint(&format!("{line} {SMALL}"), 2);
        assert!(said.contains("that is missing") && !folder.path(file).exists(), "{line}: {said}");
    }
}

fn a_merge_replaces_no_part_or_checkpoint() {
    let folder = crate::contents::with_fixtures("716e251", &["part1.exr", "part2.exr", "long.exr.checkpoint.exr"]);
    for name in ["part2.exr", "long.exr.checkpoint.exr"] {
        let before = folder.bytes(name);
        let said = folder.complaint(&format!("merge --unfinished part1.exr -o {name}"), 2);
        assert!(said.contains("a part or a checkpoint") && folder.bytes(name) == before, "{said}");
    }
    (0..2).for_each(|_| _ = folder.run("merge part1.exr part2.exr -o a.exr", 0));
}

fn a_scene_that_fails_still_guards_its_files() {
    let folder = with_chair(&["wood.png"]);
    folder.write("room.toml", "model = [{ file = 'chair.obj' }]");
    folder.write("wood.obj", TRIANGLE);
    for fault in ["--up z", "--strict"] {
        assert_kept(&folder, &format!("render room.toml wood.obj {SMALL} {fault} -o {{name}}.png"), "wood.png");
    }
}

fn a_map_that_is_never_read_is_kept() {
    let folder = with_chair(&["chair.png"]);
    let triangle = "AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAA";
    let model = serde_json::json!({
        "asset": { "version": "2.0" },
        "buffers": [{ "byteLength": 36, "uri": format!("data:application/octet-stream;base64,{triangle}") }],
        "bufferViews": [{ "buffer": 0, "byteLength": 36 }],
        "accessors": [{ "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3" }],
        "images": [{ "uri": "chair.png" }],
        "textures": [{ "source": 0 }],
        "materials": [{ "occlusionTexture": { "index": 0 } }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "material": 0 }] }],
        "nodes": [{ "mesh": 0 }],
        "scenes": [{ "nodes": [0] }],
    });
    folder.write("chair.gltf", &model.to_string());
    for rest in ["-o {name}.png", "-o {name}.png --skip-existing", "-o chair.png"] {
        assert_kept(&folder, &format!("render chair.gltf {SMALL} {rest}"), "chair.png");
    }
}

fn a_scene_with_a_typo_guards_its_files() {
    let folder = with_chair(&[]);
    for typo in ["radus = 1", "radius = ="] {
        folder.write("room.toml", &format!("[[sphere]]\n{typo}\nmaterial = {{ color = {{ file = 'wood.png' }} }}"));
        for rest in ["room.toml wood.toml", "wood.toml room.toml --skip-existing", "wood.toml room.toml --part 1/2"] {
            assert_kept(&folder, &format!("render {rest} {SMALL} -o {{name}}.png"), "wood.png");
        }
    }
}

fn links_hide_no_input() {
    let folder = with_chair(&["wood.png"]);
    fs::hard_link(folder.path("wood.png"), folder.path("hard.png")).unwrap();
    #[cfg(unix)]
    for (target, link) in [("wood.png", "soft.png"), (".", "here"), ("new.png", "new.id.png")] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    for output in ["hard.png", "soft.png", "here/wood.png"] {
        assert_kept(&folder, &format!("render chair.obj {SMALL} -o {output}"), output);
        assert_kept(&folder, &format!("render chair.obj {SMALL} --views 2 -o {output}"), output);
    }
    assert!(folder.complaint(&format!("render {SMALL} --aov id -o new.png"), 2).contains("are one file"));
}

fn named_files_and_other_outputs_are_kept() {
    let folder = Folder::new();
    let bench = format!("bench {SMALL} --frames 1 --warmup 0");
    folder.run(&format!("{bench} --save base"), 0);
    for output in ["--csv", "--plot"] {
        assert_kept(&folder, &format!("{bench} --baseline base {output} ./base"), "base");
    }
    assert!(folder.complaint(&format!("{bench} --csv both --save ./both"), 2).contains("are one file"));
    let said = folder.complaint(&format!("submit {SMALL} --parts 2 --print -o a.png -- -o a.png"), 2);
    assert!(said.contains("both the image and a log"), "{said}");

    folder.run(&format!("render {SMALL} --aov id --part 1/1 -o part.exr"), 0);
    fs::hard_link(folder.path("part.exr"), folder.path("a.id.png")).unwrap();
    assert_kept(&folder, "merge part.exr -o a.png", "a.id.png");
}

fn a_cut_file_or_another_animation_is_not_finished() {
    let folder = Folder::new();
    let render = |flags: &str| folder.json(&format!("render cornell {SMALL} --skip-existing {flags}"), 0);
    for (flags, file) in [
        ("-o a.png", "a.png"),
        ("-o a.png --aov id", "a.id.png"),
        ("-o a.jpg", "a.jpg"),
        ("-o a.exr --aov id", "a.exr"),
        ("-o a.ppm", "a.ppm"),
        ("-o a.pfm", "a.pfm"),
        ("-o a.hdr", "a.hdr"),
        ("-o {name}.png", "cornell.png"),
        ("--views 2 -o {view}.png", "001.png"),
        ("--views 2 -o spin.png", "spin.png"),
    ] {
        render(flags);
        let whole = folder.bytes(file);
        assert!(render(flags)["skipped"].as_u64() > Some(0), "{flags}");
        for length in [0, whole.len() / 2, whole.len() - 1] {
            fs::write(folder.path(file), &whole[..length]).unwrap();
            render(flags);
            assert!(folder.bytes(file) == whole, "{flags}, cut to {length}");
        }
    }
    assert_eq!(render("--views 3 -o spin.png")["written"], 3);
    let said = folder.complaint(&format!("submit cornell {SMALL} --parts 2 --print --skip-existing -o a.png"), 0);
    assert!(said.contains("there already"), "{said}");
}

/// Two scenes that differ in their camera, with the views of the old one in `v` and those of the new one in `right`.
fn with_old_views() -> Folder {
    let folder = Folder::new();
    for (name, height) in [("old.toml", 1), ("new.toml", 5)] {
        let rest = "render = { width = 16, height = 16, samples = 1 }\nsky = { type = 'gradient' }";
        folder.write(name, &format!("camera = {{ position = [0, {height}, 6] }}\n{rest}"));
    }
    folder.run(&format!("render old.toml {VIEWS}"), 0);
    folder.run(&format!("render new.toml {}", VIEWS.replace("v/", "right/")), 0);
    assert!(folder.bytes("v/001.png") != folder.bytes("right/001.png"));
    folder
}

#[track_caller]
fn assert_all_new(folder: &Folder) {
    assert_eq!(folder.names("v"), folder.names("right"));
    folder.names("v").iter().for_each(|name| folder.assert_same(&format!("v/{name}"), &format!("right/{name}")));
}

fn images_of_other_cameras_are_not_finished() {
    let (folder, line) = (with_old_views(), format!("render new.toml {VIEWS} --skip-existing"));
    assert!(folder.complaint(&line, 2).contains("other cameras"));
    fs::remove_file(folder.path("v/transforms.json")).unwrap();
    assert_eq!(folder.json(&line, 0)["written"], 2);
    assert_all_new(&folder);
}

fn a_part_does_not_mix_cameras() {
    let folder = with_old_views();
    let contents = || Vec::from_iter(folder.names("v").iter().map(|name| folder.bytes(&format!("v/{name}"))));
    let before = contents();
    for part in ["1/2", "2/2"] {
        assert!(folder.complaint(&format!("render new.toml {VIEWS} --part {part}"), 2).contains("older images"));
    }
    folder.run(&format!("render new.toml {VIEWS} --skip-existing"), 2);
    assert!(contents() == before);

    ["v/000.png", "v/001.png"].iter().for_each(|name| fs::remove_file(folder.path(name)).unwrap());
    folder.run(&format!("render new.toml {VIEWS} --part 2/2"), 0);
    assert_eq!(folder.json(&format!("render new.toml {VIEWS} --skip-existing"), 0)["written"], 1);
    assert_all_new(&folder);
}

fn an_interrupted_change_of_cameras_leaves_no_record() {
    let folder = with_old_views();
    let old = folder.bytes("v/000.png");
    let batch = Batch {
        scenes: vec![folder.path("new.toml")],
        output: folder.path("v/{view}.png"),
        format: Format::Png,
        views: Some(2),
        frame_rate: 24,
        part: Part::WHOLE,
        skip_existing: false,
        job: Job::default(),
    };
    let stop_in_the_second = |event: Event| match event {
        Event::Progress(share) if share > 0.5 => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    assert!(batch.run(&CPU, None, &|path: &Path| Ok(Scene::load(path)?.scene), &stop_in_the_second).is_err());
    assert!(folder.bytes("v/000.png") != old && !folder.path("v/transforms.json").exists());
    folder.run(&format!("render old.toml {VIEWS} --skip-existing"), 0);
    assert!(folder.bytes("v/000.png") == old);
}
