//! Several scenes and views in one run.

use std::fs;
use std::io::Cursor;
use std::ops::ControlFlow;

use gpurt::Part;
use gpurt::batch::Batch;
use gpurt::glam::{DMat4, DVec2, DVec3};
use gpurt::image::{Format, Image, Look};
use gpurt::job::{Event, Job};
use gpurt::scene::Scene;
use libtest_mimic::Trial;
use serde_json::Value;

use crate::folder::Folder;
use crate::harness::CPU;

const SMALL: &str = "--backend cpu --width 48 --height 32 --samples 2";
/// Long, and far from the origin.
const WEDGE: &str = "v 10 0 0\nv 16 0 0\nv 10 1 0\nv 10 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n";
const DOT: &str = r#"
camera = { position = [1, 2, 6], look_at = [1, 0.5, 0], fov = 40 }
materials.lamp = { type = "emissive", color = [1, 1, 1], strength = 1 }
sphere = [{ center = [2, 1.2, -0.7], radius = 0.15, material = "lamp" }]
"#;

pub fn tests() -> Vec<Trial> {
    crate::tests! {
        cpu: [
            an_interrupted_batch_keeps_the_cameras_of_its_old_images,
            the_cameras_of_other_images_are_kept, views_from_above_turn,
            a_known_point_lands_on_its_pixel, a_model_fits_every_view, a_bad_model_spares_the_rest,
            two_scenes_never_share_a_file, parts_share_out_the_images, a_turntable_is_one_file_and_survives_a_stop,
        ],
    }
}

fn a_known_point_lands_on_its_pixel() {
    let folder = Folder::new();
    folder.write("dot.toml", DOT);
    let flags = "--backend cpu --width 120 --height 80 --samples 64 --region 10,4,100,70 --views 5";
    folder.run(&format!("render dot.toml {flags} -o out/{{view}}/a.exr"), 0);
    let cameras: Value = serde_json::from_str(&folder.text("out/transforms.json")).unwrap();
    let number = |key: &str| cameras[key].as_f64().unwrap();
    assert!((number("fl_x") - 0.5 * number("w") / (0.5 * number("camera_angle_x")).tan()).abs() < 1e-9);
    for view in 0..5 {
        let frame = &cameras["frames"][view];
        let rows = serde_json::from_value(frame["transform_matrix"].clone()).unwrap();
        let to_world = DMat4::from_cols_array_2d(&rows).transpose();
        let (sine, cosine) = (72.0 * view as f64).to_radians().sin_cos();
        assert!(to_world.w_axis.truncate().abs_diff_eq(DVec3::new(1.0 + 6.0 * sine, 2.0, 6.0 * cosine), 1e-12));

        let seen = to_world.inverse().transform_point3(DVec3::new(2.0, 1.2, -0.7));
        let expected = DVec2::new(number("cx"), number("cy"))
            + DVec2::new(number("fl_x") * seen.x, -number("fl_y") * seen.y) / -seen.z;
        let image = folder.image(&format!("out/{}", frame["file_path"].as_str().unwrap()));
        let weighted = |(index, pixel): (u32, &[f32; 4])| {
            DVec3::new(f64::from(index % 100) + 0.5, f64::from(index / 100) + 0.5, 1.0) * f64::from(pixel[0])
        };
        let sum: DVec3 = (0..).zip(&image.pixels).map(weighted).sum();
        assert!((sum.truncate() / sum.z).abs_diff_eq(expected, 0.1), "view {view}: {} and {expected}", sum / sum.z);
    }
}

fn a_model_fits_every_view() {
    let folder = Folder::new();
    folder.write("wedge.obj", WEDGE);
    folder.run(&format!("render wedge.obj {SMALL} --views 12 --transparent -o {{view}}.png"), 0);
    let margin = |view| {
        let image = folder.image(&format!("{view:03}.png"));
        let covered = (0..32).flat_map(|y| (0..48).map(move |x| (x, y))).filter(|&(x, y)| image.pixel(x, y)[3] > 0.0);
        covered.map(|(x, y)| x.min(47 - x).min(y).min(31 - y)).min().unwrap()
    };
    assert!((1..8).contains(&(0..12).map(margin).min().unwrap()));
}

fn a_bad_model_spares_the_rest() {
    let folder = Folder::new();
    [("a.obj", WEDGE), ("bad.obj", "f 1 2 3\n"), ("{view}.obj", WEDGE)]
        .into_iter()
        .for_each(|(name, text)| folder.write(name, text));
    let line = format!("render a.obj bad.obj {{view}}.obj {SMALL} --aov depth -o out/{{name}}/{{view}}.png");
    assert!(folder.complaint(&format!("{line} --views 2"), 2).contains("error: bad.obj"));
    assert_eq!(folder.names("out"), ["a", "{view}"]);
    assert_eq!(folder.names("out/a"), ["000.depth.png", "000.png", "001.depth.png", "001.png", "transforms.json"]);
    folder.assert_same("out/a/001.png", "out/{view}/001.png");

    folder.write("bad.obj", WEDGE);
    fs::copy(folder.path("out/a/001.png"), folder.path("out/a/000.png")).unwrap();
    ["out/a/001.depth.png", "out/{view}/transforms.json"]
        .into_iter()
        .for_each(|name| fs::remove_file(folder.path(name)).unwrap());
    // Without their record, nothing tells which cameras took the images of the third.
    let report = folder.json(&format!("{line} --views 2 --skip-existing"), 0);
    assert_eq!((&report["written"], &report["skipped"]), (&5.into(), &1.into()));
    folder.assert_same("out/a/000.png", "out/a/001.png");
    folder.assert_same("out/a/001.depth.png", "out/bad/001.depth.png");
    folder.assert_same("out/a/transforms.json", "out/{view}/transforms.json");

    // View 1 of 3 is not view 1 of 2.
    assert!(folder.complaint(&format!("{line} --views 3 --skip-existing"), 2).contains("other cameras"));
    assert_eq!(folder.names("out/a").len(), 5);
}

fn an_interrupted_batch_keeps_the_cameras_of_its_old_images() {
    let folder = Folder::new();
    let (line, cameras) = (format!("render cornell {SMALL} -o {{view}}.png --views"), "transforms.json");
    folder.run(&format!("{line} 2"), 0);
    let old = folder.text(cameras);
    let batch = Batch {
        scenes: vec!["cornell".into()],
        output: folder.path("{view}.png"),
        format: Format::Png,
        views: Some(3),
        frame_rate: 24,
        part: Part::WHOLE,
        skip_existing: false,
        job: Job::default(),
    };
    let load = |name: &std::path::Path| Ok(Scene::load(name)?.scene);
    assert!(batch.run(&CPU, None, &load, &|_| ControlFlow::Break(())).is_err());
    assert_eq!(folder.text(cameras), old);
    folder.run(&format!("{line} 3"), 0);
    assert!(folder.text(cameras).contains("002.png"));
}

fn the_cameras_of_other_images_are_kept() {
    let folder = Folder::new();
    let line = |rest| format!("render cornell {SMALL} {rest}");
    folder.run(&line("--views 4 --aov depth -o a{view}.png"), 0);
    folder.run(&line("--views 2 -o a{view}.png"), 0);
    let cameras = folder.text("transforms.json");
    // a001.depth.png is still view 1 of 4.
    let stale = folder.complaint(&line("--views 2 --aov depth --skip-existing -o a{view}.png"), 2);
    assert!(stale.contains("other cameras or passes"), "{stale}");
    assert!(folder.complaint(&line("--views 2 -o b{view}.png"), 2).contains("other images"));
    assert_eq!(folder.text("transforms.json"), cameras);
    folder.run(&line("--views 3 -o a{view}.exr"), 0);

    folder.write("transforms.json", "typed by hand");
    assert!(folder.complaint(&line("--views 2 -o a{view}.png"), 2).contains("other images"));
}

fn views_from_above_turn() {
    let folder = Folder::new();
    folder.write("dot.toml", &DOT.replace("[1, 2, 6]", "[1, 8, 0]"));
    folder.run(&format!("render dot.toml {SMALL} --views 2 -o {{view}}.exr"), 0);
    let is_on_the_right = |name| {
        let image = folder.image(name);
        image.pixels.iter().position(|pixel| pixel[0] > 0.0).unwrap() % 48 >= 24
    };
    assert_eq!(["000.exr", "001.exr"].map(is_on_the_right), [true, false]);
}

fn two_scenes_never_share_a_file() {
    let folder = Folder::new();
    for (line, cause) in [
        ("cornell whitted -o a.png", "cornell and whitted would both write a.png"),
        ("x/a.obj y/A.stl -o {name}.png", "would both write"),
        ("a.obj a.depth.obj --aov depth -o {name}.png", "would both write a.depth.png"),
        ("a.obj ./a.obj --views 2 -o {path}/{view}.png", "would both write"),
        ("a.obj ...obj -o {name}/a.png", "has no name"),
        ("a.obj b.obj -o {nmae}.png", "{nmae} is not one of"),
        ("--views 2 -o a.exr", "{view}"),
        ("--views 2 -o a.png --aov id", "cannot hold passes"),
        ("--views 2 -o -", "a batch"),
    ] {
        let said = folder.complaint(&format!("render {line}"), 2);
        assert!(said.contains(cause), "{line}: {said}");
    }
    assert!(folder.names("").is_empty());

    fs::create_dir(folder.path("x")).unwrap();
    ["a.obj", "x/a.obj"].into_iter().for_each(|name| folder.write(name, WEDGE));
    folder.run(&format!("render a.obj x/a.obj {SMALL} --views 1 -o out/{{path}}-{{view}}.png"), 0);
    assert_eq!(folder.names("out"), ["a-000.png", "a.transforms.json", "x"]);
    assert!(folder.text("out/x/a.transforms.json").contains(r#""a-000.png""#));
}

fn parts_share_out_the_images() {
    let folder = Folder::new();
    let line = |name| format!("render cornell whitted {SMALL} --views 4 -o {name}/{{name}}-{{view}}.png");
    folder.run(&line("whole"), 0);
    let written = [1, 2, 3].map(|it| folder.json(&format!("{} --part {it}/3", line("parts")), 0)["written"].clone());
    assert!(written == [3, 3, 2] && folder.names("parts") == folder.names("whole"));
    folder
        .names("whole")
        .iter()
        .for_each(|name| folder.assert_same(&format!("whole/{name}"), &format!("parts/{name}")));

    folder.run(&format!("render cornell {SMALL} -o alone.png"), 0);
    folder.assert_same("alone.png", "whole/cornell-000.png");
}

fn a_turntable_is_one_file_and_survives_a_stop() {
    let folder = Folder::new();
    folder.write("dot.toml", &format!("render = {{ width = 48, height = 32, samples = 2 }}{DOT}"));
    let batch = Batch {
        scenes: vec![folder.path("dot.toml")],
        output: folder.path("spin.png"),
        format: Format::Png,
        views: Some(4),
        frame_rate: 10,
        part: Part::WHOLE,
        skip_existing: false,
        job: Job::default(),
    };
    let stop_in_the_third = |event: Event| match event {
        Event::Progress(share) if share > 0.5 => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    assert!(batch.run(&CPU, None, &|path| Ok(Scene::load(path)?.scene), &stop_in_the_third).is_err());
    assert_eq!(folder.json("render dot.toml --backend cpu --views 4 --fps 10 -o spin.png", 0)["written"], 2);
    assert_eq!(folder.names(""), ["dot.toml", "spin.png"]);

    folder.run("render dot.toml --backend cpu --views 4 -o {view}.png", 0);
    let mut reader = png::Decoder::new(Cursor::new(folder.bytes("spin.png"))).read_info().unwrap();
    assert_eq!(reader.info().animation_control.map(|it| (it.num_frames, it.num_plays)), Some((4, 0)));
    for view in 0..4 {
        let (mut levels, still): (_, Image) = ([0; 48 * 32 * 3], folder.image(&format!("{view:03}.png")));
        reader.next_frame(&mut levels).unwrap();
        assert!(levels == still.rgb8(&Look::default()).as_flattened() && levels.contains(&255));
        assert_eq!(reader.info().frame_control.map(|it| (it.delay_num, it.delay_den)), Some((1, 10)));
    }
}
