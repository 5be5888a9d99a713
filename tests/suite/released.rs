//! The files that users have stored, and unfinished ones. Never write the fixtures anew.
//!
//! `fixtures/716e251` holds what that release made of its `room.toml`, and `716e251-merged.png` is its merge of the parts.

use std::fs;
use std::path::Path;

use gpurt::Denoiser;
use gpurt::bench::Record;
use libtest_mimic::Trial;

use crate::folder::Folder;
use crate::harness::{assert_close, assert_same_bits, is_linux_ci, mean};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
const CHECKPOINT: &str = "long.exr.checkpoint.exr";
/// The image of the two parts, rendered in one piece.
const WHOLE: &str = "reference.exr";
const BENCH: &str = "--backend cpu --samples 1 --frames 1 --warmup 0";

pub fn tests() -> Vec<Trial> {
    let mut tests = crate::tests! {
        cpu: [
            the_parts_merge_to_the_same_bits, the_checkpoint_gives_its_picture, the_checkpoint_is_never_lost,
            some_parts_give_their_tiles, the_furthest_file_of_a_part_counts, the_baseline_opens_by_any_path,
            a_new_baseline_knows_its_scene_from_any_folder,
        ],
    };
    let denoising = crate::tests! { cpu: [a_checkpoint_cannot_be_denoised, the_parts_can_be_denoised] };
    tests.extend(denoising.into_iter().map(|test| test.with_ignored_flag(Denoiser::load().is_err() && !is_linux_ci())));
    tests
}

fn released() -> Folder {
    let folder = Folder::new();
    for entry in fs::read_dir(Path::new(FIXTURES).join("716e251")).unwrap().flatten() {
        fs::copy(entry.path(), folder.0.path().join(entry.file_name())).unwrap();
    }
    folder
}

fn the_parts_merge_to_the_same_bits() {
    let folder = released();
    let picture = format!("{FIXTURES}/716e251-merged.png");
    for (flag, output, expected) in [("", "a.exr", WHOLE), ("", "a.png", &picture), (" --unfinished", "b.exr", WHOLE)] {
        folder.run(&format!("merge part2.exr part1.exr --strict -o {output}{flag}"), 0);
        assert_same_bits(&folder.image(output), &folder.image(expected), output);
    }
}

/// Its R, G, B and A hold the release's own means, which `merge` does not read.
fn the_checkpoint_gives_its_picture() {
    let folder = released();
    assert!(folder.complaint(&format!("merge {CHECKPOINT}"), 2).contains("--unfinished"));
    assert!(folder.complaint(&format!("merge --unfinished {CHECKPOINT} -o a.exr"), 0).contains("no samples yet"));
    assert_same_bits(&folder.image("a.exr"), &folder.image(CHECKPOINT), "the picture so far");
    folder.run(&format!("merge --unfinished {CHECKPOINT} -o {CHECKPOINT}"), 2);
    assert!(folder.complaint(&format!("merge --unfinished {CHECKPOINT} part1.exr"), 2).contains("does not go with"));
}

fn a_checkpoint_cannot_be_denoised() {
    let said = released().complaint(&format!("merge --unfinished {CHECKPOINT} --denoise"), 2);
    assert!(said.contains("cannot be denoised"), "{said}");
}

fn the_parts_can_be_denoised() {
    let folder = released();
    folder.run("merge part1.exr part2.exr --denoise -o a.exr", 0);
    let [denoised, whole] = ["a.exr", WHOLE].map(|name| folder.image(name));
    assert_ne!(denoised, whole);
    assert_close(mean(&denoised), mean(&whole), 0.1);
}

fn the_checkpoint_is_never_lost() {
    let folder = released();
    let before = folder.bytes(CHECKPOINT);
    let said = folder.complaint("render room.toml --backend cpu --samples 8 --checkpoint-every 1e-9 -o long.exr", 0);
    assert!(said.contains("merge --unfinished") && folder.bytes(CHECKPOINT) == before, "{said}");
}

fn some_parts_give_their_tiles() {
    let folder = released();
    let [first, second] = [1, 2].map(|number| {
        let line = format!("merge --unfinished part{number}.exr -o {number}.exr");
        folder.run(&format!("{line} --strict"), 2);
        assert!(!folder.path(&format!("{number}.exr")).exists());
        let said = folder.complaint(&line, 0);
        assert!(said.contains(&format!("part {}/2 is missing", 3 - number)) && said.contains("768 of 1536"), "{said}");
        folder.image(&format!("{number}.exr")).pixels
    });
    let (whole, black) = (folder.image(WHOLE), [0.0, 0.0, 0.0, 1.0]);
    for (pair, whole) in first.into_iter().zip(second).zip(whole.pixels) {
        assert!(pair == (whole, black) || pair == (black, whole));
    }
}

fn the_furthest_file_of_a_part_counts() {
    let folder = Folder::new();
    let line = "render cornell --backend cpu --width 24 --height 16 --samples 32 --noise 0.001 --aov id";
    // The warning of noise makes a strict render leave a checkpoint, which has all its samples and no passes.
    folder.run(&format!("{line} --part 1/2 -o 1.exr --checkpoint-every 1e-9 --strict"), 2);
    folder.run(&format!("{line} --part 1/2 -o first.exr"), 0);
    folder.run(&format!("{line} --part 2/2 -o second.exr"), 0);
    folder.run(&format!("{line} -o whole.png"), 0);

    let merge = |files| folder.complaint(&format!("merge --unfinished {files} second.exr -o a.png"), 0);
    assert!(merge("1.exr.checkpoint.exr").contains("no passes") && !folder.path("a.id.png").exists());
    folder.assert_same("a.png", "whole.png");
    merge("first.exr 1.exr.checkpoint.exr");
    folder.assert_same("a.id.png", "whole.id.png");
}

/// Runs in the folder `sub`, and returns the exit status.
fn bench_from_below(folder: &Folder, scene: &Path, baseline: &str) -> Option<i32> {
    let mut command = folder.command(&format!("bench {BENCH} --max-slowdown 1e12 --baseline {baseline}"));
    command.arg(scene).current_dir(folder.path("sub")).output().unwrap().status.code()
}

fn the_baseline_opens_by_any_path() {
    let folder = released();
    let record = Record::load(&folder.path("baseline.json")).unwrap();
    assert_eq!((record.results[0].rays_per_frame, record.results[0].frame_ms.len()), (960_154, 5));
    fs::create_dir(folder.path("sub")).unwrap();
    fs::copy(folder.path("room.toml"), folder.path("copy.toml")).unwrap();
    for (scene, status) in [("../room.toml".into(), 0), (folder.path("room.toml"), 0), (folder.path("copy.toml"), 2)] {
        assert_eq!(bench_from_below(&folder, &scene, "../baseline.json"), Some(status), "{scene:?}");
    }
    fs::rename(folder.path("baseline.json"), folder.path("sub/moved.json")).unwrap();
    assert_eq!(bench_from_below(&folder, "../room.toml".as_ref(), "moved.json"), Some(0));
}

fn a_new_baseline_knows_its_scene_from_any_folder() {
    let folder = released();
    fs::create_dir(folder.path("sub")).unwrap();
    folder.run(&format!("bench room.toml {BENCH} --save sub/new.json"), 0);
    assert_eq!(bench_from_below(&folder, "../room.toml".as_ref(), "new.json"), Some(0));
}
