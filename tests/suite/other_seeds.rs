//! How often `compare` is wrong about a reference of another seed.
//!
//! `GPURT_SEEDS=N` tries N seeds on every scene of the suite, or on the files that `GPURT_SCENES` lists as `PATH` does.

use std::env;
use std::path::Path;

use gpurt::Pass;
use gpurt::compare::{Contents, Suite, Verdict};
use gpurt::image::Format;
use gpurt::scene::{Scene, Staging};
use libtest_mimic::Trial;

use crate::harness::test;
use crate::references::{Rendered, bare};
use crate::verdicts::{QUICK_SCENES, edited, far_from, load, seeds};

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for (title, body) in [("own_samples", own_samples as fn(&Scene)), ("two_percent", two_percent)] {
        let named = |scene: &str| format!("other_seeds::{scene}::{title}");
        if let Some(paths) = env::var_os("GPURT_SCENES") {
            let paths = env::split_paths(&paths);
            tests.extend(paths.map(|path| test(named(&path.to_string_lossy()), move || body(&small(&path)))));
        } else {
            let names = Suite::names().filter(|name| seeds().len() > 1 || QUICK_SCENES.contains(name));
            tests.extend(names.map(|name| test(named(name), move || body(&load(name)))));
        }
    }
    tests
}

fn small(path: &Path) -> Scene {
    let staging = Staging { width: Some(96), height: Some(72), ..Staging::default() };
    let mut scene = Scene::load_staged(path, &staging).unwrap().scene;
    scene.settings.samples = 16;
    scene
}

/// The verdicts that were not the expected ones.
#[derive(Default)]
struct Mistakes(Vec<String>);

impl Mistakes {
    fn check(&mut self, render: &mut Rendered, reference: &Contents, is_sound: bool, what: String) {
        let found = render.judge(reference);
        if is_sound == (found.verdict == Verdict::Different) {
            self.0.push(format!("{} {what}: {:?}", if is_sound { "false alarm" } else { "miss" }, found.reasons));
        }
    }

    fn assert_none(self) {
        assert!(self.0.is_empty(), "\n{}", self.0.join("\n"));
    }
}

/// For each seed: 8 sound references, with several sample counts, and 3 with a fault.
fn own_samples(scene: &Scene) {
    let (own, look, mut mistakes) = (scene.settings.samples, &scene.settings.look, Mistakes::default());
    for seed in seeds() {
        let mut render = Rendered::with(scene, seed, own);
        let mut check = |reference: Contents, is_sound: bool, what: &str| {
            mistakes.check(&mut render, &reference, is_sound, format!("at seed {seed}, {what}"));
        };
        for samples in [own, own.div_ceil(8), 8 * own] {
            let mut other = Rendered::with(scene, 1000 + seed, samples);
            for format in [Format::Exr, Format::Png] {
                check(other.stored(format), true, &format!("{format:?} of {samples} samples"));
            }
        }
        check(Rendered::with(scene, seed, own + 1).stored(Format::Exr), true, "its own seed and one more sample");

        let mut frame = Rendered::with(scene, 2000 + seed, own).develop(&Pass::ALL);
        let line = edited(&frame.image, |_, y, color| if y == 40 { far_from(color) } else { color });
        check(bare(&line, Format::Exr, look), false, "a line");
        let patch = edited(&frame.image, |x, y, color| if (x / 3, y / 3) == (5, 14) { far_from(color) } else { color });
        // At 4 samples, the noise of `deep-paths` is half as large as this fault.
        if own > 4 {
            check(bare(&patch, Format::Exr, look), false, "a patch");
        }

        let stored = |frame: &gpurt::Frame| Contents::decode("passes.exr", &frame.encode(Format::Exr, look).unwrap());
        check(stored(&frame).unwrap(), true, "all passes");
        let pass = Pass::ALL[seed as usize % Pass::ALL.len()];
        frame.passes.insert(pass, edited(&frame.passes[&pass], |_, _, value| 0.9 * value));
        check(stored(&frame).unwrap(), false, &format!("{pass:?} 10% lower"));
    }
    mistakes.assert_none();
}

/// At 256 samples, each render is the next seed's reference: as it is, and 2% brighter or darker.
fn two_percent(scene: &Scene) {
    let (mut previous, mut mistakes) = (Rendered::with(scene, 1000, 256).image(), Mistakes::default());
    for seed in seeds() {
        let mut render = Rendered::with(scene, seed, 256);
        let (gain, format) = ([1.02, 0.98][seed as usize % 2], [Format::Exr, Format::Png][seed as usize / 2 % 2]);
        for gain in [1.0, gain] {
            let reference = bare(&edited(&previous, |_, _, color| color * gain), format, &scene.settings.look);
            mistakes.check(&mut render, &reference, gain == 1.0, format!("at seed {seed}, {format:?} times {gain}"));
        }
        previous = render.image();
    }
    mistakes.assert_none();
}
