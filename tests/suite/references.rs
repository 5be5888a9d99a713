//! A stored reference outlives a change of noise, and still guards the picture.

use std::fs;
use std::ops::ControlFlow;

use gpurt::compare::{Comparison, Contents, Render, Thresholds, Verdict};
use gpurt::image::{Format, Image, Look};
use gpurt::scene::{Integrator, Scene};
use gpurt::{Film, Frame, Pass, Renderer};
use libtest_mimic::Trial;

use crate::contents::with_fixtures;
use crate::folder::Folder;
use crate::harness::CPU;
use crate::verdicts::{edited, far_from, load};

pub fn tests() -> Vec<Trial> {
    crate::tests! {
        cpu: [
            the_released_reference_passes_and_guards, a_reference_outlives_its_samples,
            any_format_and_sample_count_will_do, a_reference_with_the_same_noise_is_held_to_the_thresholds,
            passes_in_a_reference_are_judged, a_level_edge_raises_no_alarm, a_new_noise_in_part_of_the_picture_passes,
            small_faults_show_through_other_noise, other_noise_in_a_few_pixels_passes,
            an_update_keeps_what_the_reference_holds, a_rendered_exr_records_its_sampling,
        ],
    }
}

pub struct Rendered {
    renderer: Renderer,
    film: Film,
}

impl Rendered {
    pub fn new(scene: &Scene) -> Self {
        let mut renderer = Renderer::new(&CPU, scene).unwrap();
        let mut film = renderer.film();
        renderer.advance(&mut film, scene.settings.samples, |_| ControlFlow::Continue(())).unwrap();
        Self { renderer, film }
    }

    pub fn with(scene: &Scene, seed: u32, samples: u32) -> Self {
        let mut scene = scene.clone();
        (scene.settings.seed, scene.settings.samples) = (seed, samples);
        Self::new(&scene)
    }

    pub fn image(&self) -> Image {
        self.film.image()
    }

    pub fn develop(&mut self, passes: &[Pass]) -> Frame {
        self.renderer.develop(&self.film, passes, None).unwrap()
    }

    fn as_render(&mut self) -> Render<'_> {
        Render { renderer: &mut self.renderer, film: &self.film }
    }

    pub fn judge(&mut self, reference: &Contents) -> Comparison {
        self.as_render().judge(reference, &Thresholds::default(), |_| {}).unwrap().comparison
    }

    /// As `--update` writes it.
    pub fn stored(&mut self, format: Format) -> Contents {
        named(format, &self.as_render().encode(format, &[]).unwrap())
    }
}

/// A file that says nothing of its origin.
pub fn bare(image: &Image, format: Format, look: &Look) -> Contents {
    named(format, &image.encode(format, look).unwrap())
}

fn named(format: Format, bytes: &[u8]) -> Contents {
    Contents::decode(format!("reference.{format:?}"), bytes).unwrap()
}

/// With the room and its reference, as the release wrote it.
fn room() -> Folder {
    let folder = with_fixtures("716e251", &["room.toml", "reference.exr"]);
    folder.write("dim.toml", &folder.text("room.toml").replace("strength = 20", "strength = 17"));
    folder
}

fn the_released_reference_passes_and_guards() {
    let folder = room();
    folder.run("compare room.toml reference.exr --backend cpu", 0);
    for flags in ["--seed 0", "--seed 1", "--seed 2 --samples 32", "--samples 250", "--samples 1024"] {
        folder.run(&format!("compare room.toml reference.exr --backend cpu {flags}"), 0);
        folder.run(&format!("compare dim.toml reference.exr --backend cpu {flags}"), 1);
    }
    let said =
        String::from_utf8(folder.run("compare room.toml reference.exr --backend cpu --seed 1", 0).stdout).unwrap();
    assert!(said.contains("equivalent") && said.contains("which release") && said.contains("statistically"), "{said}");
    folder.run("compare room.toml reference.exr --backend cpu --seed 1 --exact", 1);
}

/// As a later release would: the file has the render's seed and sample count, and other noise.
fn a_reference_outlives_its_samples() {
    let folder = room();
    folder.run("compare room.toml new.exr --update --seed 7", 0);
    let mut bytes = folder.bytes("new.exr");
    overwrite(&mut bytes, br#""seed":"#, b'0');
    overwrite(&mut bytes, br#""kernel":""#, b'x');
    fs::write(folder.path("old.exr"), bytes).unwrap();
    let found = folder.json("compare room.toml old.exr --backend cpu", 0);
    assert!(found["statistical"] == true && found["notes"][0].as_str().unwrap().contains("another release"), "{found}");
    assert_eq!(folder.json("compare dim.toml old.exr --backend cpu", 1)["statistical"], true);
}

/// Changes the first byte of a value in an EXR's record.
fn overwrite(file: &mut [u8], key: &[u8], byte: u8) {
    file[file.windows(key.len()).position(|text| text == key).unwrap() + key.len()] = byte;
}

fn any_format_and_sample_count_will_do() {
    let folder = room();
    for name in ["a.exr", "a.hdr", "a.png", "a.ppm", "a.jpg"] {
        for (stored, own) in [(1, 1), (3, 64), (64, 64), (256, 6)] {
            let flags = format!("{name} --backend cpu --tonemap agx --exposure 1 --width 96 --height 64");
            folder.run(&format!("compare room.toml {flags} --update --seed 5 --samples {stored}"), 0);
            assert_eq!(folder.json(&format!("compare room.toml {flags} --samples {own}"), 0)["statistical"], true);
            folder.run(&format!("compare room.toml {flags} --samples {own} --max-bounces 0"), 1);
        }
    }
    let notes = &folder
        .json("compare room.toml a.exr --backend cpu --exposure 1 --width 96 --height 64 --samples 8", 0)["notes"];
    assert!(notes[0].as_str().unwrap().contains("has seed 5, not 0, and has 256 samples, not 8"), "{notes}");
}

fn a_reference_with_the_same_noise_is_held_to_the_thresholds() {
    let folder = room();
    for name in ["new.exr", "new.png"] {
        folder.run(&format!("compare room.toml {name} --update"), 0);
        assert_eq!(folder.json(&format!("compare dim.toml {name} --backend cpu"), 1)["statistical"], false);
    }
    folder.run("render room.toml --backend cpu -o plain.png", 0);
    folder.run("compare new.png plain.png --exact", 0);
}

/// Another release may sample one small object differently, and all else as before.
fn other_noise_in_a_few_pixels_passes() {
    let mut scene = load("quad-lamp");
    scene.settings.samples = 2;
    let mut render = Rendered::new(&scene);
    scene.settings.seed += 1;
    let other = Rendered::new(&scene).image();
    let is_object = |x, y| (32..36).contains(&x) && (32..35).contains(&y);
    let image =
        edited(
            &render.image(),
            |x, y, it| if is_object(x, y) { gpurt::glam::Vec3::from_slice(&other.pixel(x, y)) } else { it },
        );
    let found = render.judge(&bare(&image, Format::Exr, &Look::default()));
    assert!(found.verdict == Verdict::Equivalent && found.statistical, "{:?}", found.details());
}

fn an_update_keeps_what_the_reference_holds() {
    let folder = room();
    let flags = "--backend cpu --samples 4";
    folder.run(&format!("render room.toml {flags} --aov normal,depth,id --seed 1 -o old.exr"), 0);
    folder.run(&format!("render room.toml {flags} --aov normal,depth,id -o new.exr"), 0);
    folder.run(&format!("compare room.toml old.exr {flags} --update --strict"), 0);
    folder.run("compare old.exr new.exr --exact", 0);

    for (rest, name, why) in [("--views 2", "spin.png", "an animation"), ("--part 1/2", "part.exr", "a part")] {
        folder.run(&format!("render room.toml {flags} {rest} -o {name}"), 0);
        let before = folder.bytes(name);
        let said = folder.complaint(&format!("compare room.toml {name} {flags} --update"), 2);
        assert!(said.contains(why) && folder.bytes(name) == before, "{said}");
    }
}

fn a_rendered_exr_records_its_sampling() {
    let folder = room();
    let flags = "--backend cpu --samples 64";
    for rest in ["-o a.exr", "--part 1/2 -o 1.exr", "--part 2/2 -o 2.exr", "--noise 0.2 -o early.exr"] {
        folder.run(&format!("render room.toml {flags} {rest}"), 0);
    }
    folder.run("merge 1.exr 2.exr -o merged.exr", 0);
    folder.assert_same("merged.exr", "a.exr");
    assert_eq!(folder.json(&format!("compare dim.toml a.exr {flags}"), 1)["statistical"], false);
    assert_eq!(folder.json(&format!("compare room.toml early.exr {flags}"), 0)["statistical"], true);
}

fn passes_in_a_reference_are_judged() {
    let folder = room();
    let flags = "--backend cpu --samples 16";
    folder.run(&format!("render room.toml {flags} --aov albedo,normal,depth,id -o passes.exr"), 0);
    folder.run(&format!("compare room.toml passes.exr {flags} --exact"), 0);
    folder.run(&format!("compare room.toml passes.exr {flags} --seed 1"), 0);

    // A speck that no ray meets changes nothing but the ids.
    let speck = "[[sphere]]\ncenter = [0, -9, 0]\nradius = 0.01\nmaterial = { color = 0.5 }\n\n[[sphere]]";
    folder.write("ids.toml", &folder.text("room.toml").replace("[[sphere]]", speck));
    for seed in [0, 1] {
        assert_eq!(folder.json(&format!("compare ids.toml passes.exr {flags} --seed {seed}"), 1)["layer"], "id.X");
    }
}

/// All the noise of the normals lies along the horizon, where a row of pixels has one of two values.
fn a_level_edge_raises_no_alarm() {
    let mut scene = load("diffuse");
    scene.objects.truncate(1);
    (scene.settings.integrator, scene.settings.width) = (Integrator::Normals, 2000);
    for height in 20..28 {
        scene.settings.height = height;
        let reference = Rendered::with(&scene, 1, 16).stored(Format::Exr);
        let found = Rendered::with(&scene, 0, 16).judge(&reference);
        assert_ne!(found.verdict, Verdict::Different, "{height} rows: {:?}", found.reasons);
    }
}

/// As when a release samples one material otherwise.
fn a_new_noise_in_part_of_the_picture_passes() {
    let scene = load("rough-glass");
    let (mut render, other) = (Rendered::new(&scene), Rendered::with(&scene, 1, scene.settings.samples).image());
    for side in [3, 8, 24] {
        let is_new = |x: u32, y: u32| x.abs_diff(32) < side && y.abs_diff(26) < side;
        let mixed = edited(&render.image(), |x, y, color| match is_new(x, y) {
            true => gpurt::glam::Vec3::from_slice(&other.pixel(x, y)),
            false => color,
        });
        let found = render.judge(&bare(&mixed, Format::Exr, &Look::default()));
        assert!(found.verdict == Verdict::Equivalent && found.statistical, "{side}: {:?}", found.details());
    }
}

fn small_faults_show_through_other_noise() {
    let scene = load("diffuse");
    let (mut render, other) = (Rendered::new(&scene), Rendered::with(&scene, 1, scene.settings.samples).image());
    let faults = [
        ("a black row", edited(&other, |_, y, color| if y == 30 { color * 0.0 } else { color })),
        ("a diagonal", edited(&other, |x, y, color| if x == y { far_from(color) } else { color })),
        ("a dotted row", edited(&other, |x, y, color| if y == 30 && x % 2 == 0 { far_from(color) } else { color })),
        ("a dotted slope", edited(&other, |x, y, it| if y == 20 + x / 3 && x % 2 == 0 { far_from(it) } else { it })),
        ("an alternating row", edited(&other, |x, y, it| if y == 30 { far_from(it) * (x % 2) as f32 } else { it })),
        ("a patch", edited(&other, |x, y, color| if (x / 3, y / 3) == (5, 12) { color * 0.0 } else { color })),
    ];
    for (fault, image) in faults {
        for format in [Format::Exr, Format::Png] {
            assert_eq!(render.judge(&bare(&image, format, &Look::default())).verdict, Verdict::Different, "{fault}");
        }
    }
}
