//! A stored reference outlives a change of noise, and still guards the picture.
//!
//! `GPURT_SEEDS=N` tries N seeds on every scene of the suite.

use std::fs;
use std::ops::ControlFlow;

use gpurt::compare::{Comparison, Contents, Render, Suite, Thresholds, Verdict};
use gpurt::image::{Format, Image, Look};
use gpurt::scene::Scene;
use gpurt::{Film, Renderer};
use libtest_mimic::Trial;

use crate::folder::Folder;
use crate::harness::{CPU, test};
use crate::verdicts::{QUICK_SCENES, edited, far_from, load, seeds};

pub fn tests() -> Vec<Trial> {
    let mut tests = crate::tests! {
        cpu: [
            the_released_reference_passes_and_guards, any_format_and_sample_count_will_do,
            a_reference_with_the_same_noise_is_held_to_the_thresholds, passes_in_a_reference_are_judged,
            a_new_noise_in_part_of_the_picture_passes, small_faults_show_through_other_noise,
        ],
    };
    for name in Suite::names().filter(|name| seeds().len() > 1 || QUICK_SCENES.contains(name)) {
        tests.push(test(format!("references::no_false_alarm::{name}"), || no_false_alarm(name)));
        tests.push(test(format!("references::two_percent::{name}"), || two_percent_is_caught(name)));
    }
    tests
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

    fn with(scene: &Scene, seed: u32, samples: u32) -> Self {
        let mut scene = scene.clone();
        (scene.settings.seed, scene.settings.samples) = (seed, samples);
        Self::new(&scene)
    }

    fn as_render(&mut self) -> Render<'_> {
        Render { renderer: &mut self.renderer, film: &self.film }
    }

    pub fn judge(&mut self, reference: &Contents) -> Comparison {
        self.as_render().judge(reference, &Thresholds::default(), |_| {}).unwrap().comparison
    }

    /// As `--update` writes it.
    fn stored(&mut self, format: Format) -> Contents {
        named(format, &self.as_render().encode(format).unwrap())
    }
}

/// A file that says nothing of its origin.
pub fn bare(image: &Image, format: Format, look: &Look) -> Contents {
    named(format, &image.encode(format, look).unwrap())
}

fn named(format: Format, bytes: &[u8]) -> Contents {
    Contents::decode(format!("reference.{format:?}"), bytes).unwrap()
}

/// Notes a verdict that is not the expected one.
fn expect(mistakes: &mut Vec<String>, passes: bool, found: Comparison, what: String) {
    if passes == (found.verdict == Verdict::Different) {
        mistakes.push(format!("{} {what}: {:?}", if passes { "false alarm" } else { "miss" }, found.reasons));
    }
}

/// At the scene's own samples, against references of another seed with as many, an eighth and 8 times as many.
fn no_false_alarm(name: &str) {
    let (scene, mut mistakes) = (load(name), Vec::new());
    let own = scene.settings.samples;
    for seed in seeds() {
        let mut render = Rendered::with(&scene, seed, own);
        for samples in [own, own.div_ceil(8), 8 * own] {
            let mut other = Rendered::with(&scene, 1000 + seed, samples);
            for format in [Format::Exr, Format::Pfm, Format::Png] {
                let found = render.judge(&other.stored(format));
                expect(&mut mistakes, true, found, format!("{name}, seed {seed}, {format:?} of {samples} samples"));
            }
        }
    }
    assert!(mistakes.is_empty(), "\n{}", mistakes.join("\n"));
}

/// Each render is the next seed's reference. The changed one is in turn brighter and darker, and an EXR and a PNG.
fn two_percent_is_caught(name: &str) {
    let (scene, mut mistakes) = (load(name), Vec::new());
    let mut previous = Rendered::with(&scene, 1000, 256);
    for seed in seeds() {
        let mut render = Rendered::with(&scene, seed, 256);
        let (gain, format) = ([1.02, 0.98][seed as usize % 2], [Format::Exr, Format::Png][seed as usize / 2 % 2]);
        for gain in [1.0, gain] {
            let reference =
                bare(&edited(&previous.film.image(), |_, _, color| color * gain), format, &scene.settings.look);
            let what = format!("{name}, seed {seed}, {format:?} times {gain}");
            expect(&mut mistakes, gain == 1.0, render.judge(&reference), what);
        }
        previous = render;
    }
    assert!(mistakes.is_empty(), "\n{}", mistakes.join("\n"));
}

/// With the room and its reference, as the release wrote it.
fn room() -> Folder {
    let folder = Folder::new();
    for name in ["room.toml", "reference.exr"] {
        let fixture = format!("{}/tests/fixtures/716e251/{name}", env!("CARGO_MANIFEST_DIR"));
        fs::write(folder.path(name), fs::read(fixture).unwrap()).unwrap();
    }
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
    folder.run("compare room.toml new.exr --update", 0);
    assert_eq!(folder.json("compare dim.toml new.exr --backend cpu", 1)["statistical"], false);

    // The hash of the kernel tells a release from another of the same version.
    let mut bytes = folder.bytes("new.exr");
    let hash = bytes.windows(10).position(|text| text == br#""kernel":""#).unwrap() + 10;
    bytes[hash] = b'x';
    fs::write(folder.path("old.exr"), bytes).unwrap();
    let found = folder.json("compare dim.toml old.exr --backend cpu", 1);
    assert!(found["statistical"] == true && found["notes"][0].as_str().unwrap().contains("another release"), "{found}");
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

/// As when a release samples one material otherwise.
fn a_new_noise_in_part_of_the_picture_passes() {
    let scene = load("rough-glass");
    let (mut render, other) = (Rendered::new(&scene), Rendered::with(&scene, 1, scene.settings.samples).film.image());
    for side in [3, 8, 24] {
        let is_new = |x: u32, y: u32| x.abs_diff(32) < side && y.abs_diff(26) < side;
        let mixed = edited(&render.film.image(), |x, y, color| match is_new(x, y) {
            true => gpurt::glam::Vec3::from_slice(&other.pixel(x, y)),
            false => color,
        });
        let found = render.judge(&bare(&mixed, Format::Exr, &Look::default()));
        assert!(found.verdict == Verdict::Equivalent && found.statistical, "{side}: {:?}", found.details());
    }
}

fn small_faults_show_through_other_noise() {
    let scene = load("diffuse");
    let (mut render, other) = (Rendered::new(&scene), Rendered::with(&scene, 1, scene.settings.samples).film.image());
    let faults = [
        ("a black row", edited(&other, |_, y, color| if y == 30 { color * 0.0 } else { color })),
        ("a diagonal", edited(&other, |x, y, color| if x == y { far_from(color) } else { color })),
        ("a patch", edited(&other, |x, y, color| if (x / 3, y / 3) == (5, 12) { color * 0.0 } else { color })),
    ];
    for (fault, image) in faults {
        for format in [Format::Exr, Format::Png] {
            assert_eq!(render.judge(&bare(&image, format, &Look::default())).verdict, Verdict::Different, "{fault}");
        }
    }
}
