//! `render --part` and `merge`.

use std::fs;

use gpurt::image::Look;
use gpurt::job::Merged;
use gpurt::{Denoiser, Device};
use libtest_mimic::Trial;

use crate::folder::Folder;
use crate::harness::is_linux_ci;

/// Its size is no multiple of a tile.
const SMALL: &str = "render suite/glass --width 43 --height 29";
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

pub fn tests() -> Vec<Trial> {
    let mut tests = crate::tests! {
        cpu: [
            parts_keep_noise_passes_windows_and_looks, parts_cost_the_same, a_wrong_set_of_parts_is_explained,
            format_1_still_merges_and_is_not_mixed, no_damage_reaches_the_image,
        ],
        vulkan: [seven_parts_from_both_backends_make_one_render],
    };
    let denoising = crate::tests! { cpu: [any_parts_can_be_denoised] };
    tests.extend(denoising.into_iter().map(|test| test.with_ignored_flag(Denoiser::load().is_err() && !is_linux_ci())));
    tests
}

/// Returns the files' names, the last first.
fn render_parts(folder: &Folder, flags: &str, backends: &[&str]) -> String {
    let render = |(index, backend)| {
        let (number, count) = (index + 1, backends.len());
        folder.run(&format!("{SMALL} {flags} --backend {backend} --part {number}/{count} -o p{number}.exr"), 0);
        format!("p{number}.exr")
    };
    Vec::from_iter(backends.iter().enumerate().map(render).rev()).join(" ")
}

fn seven_parts_from_both_backends_make_one_render(_: &Device) {
    let folder = Folder::new();
    let parts = render_parts(&folder, "--samples 8", &["cpu", "vulkan", "cpu", "cpu", "cpu", "vulkan", "cpu"]);
    folder.run(&format!("merge {parts} -o merged.exr"), 0);
    folder.run(&format!("{SMALL} --samples 8 --backend cpu -o whole.exr"), 0);
    folder.assert_same("merged.exr", "whole.exr");
}

fn parts_keep_noise_passes_windows_and_looks() {
    let folder = Folder::new();
    // The second has four tiles, so a part is empty.
    for (flags, count) in [
        ("--noise 0.01 --samples 200 --aov albedo,normal,depth,id --transparent --exposure 0.5", 9),
        ("--samples 3 --aov normal,id --region 5,3,11,9 --tonemap agx", 5),
    ] {
        let parts = render_parts(&folder, flags, &vec!["cpu"; count]);
        for extension in ["exr", "pfm", "png"] {
            folder.run(&format!("merge {parts} -o merged.{extension}"), 0);
            folder.run(&format!("{SMALL} {flags} --backend cpu -o whole.{extension}"), 0);
            folder.assert_same(&format!("merged.{extension}"), &format!("whole.{extension}"));
        }
        folder.assert_same("merged.id.pfm", "whole.id.pfm");
    }
}

fn any_parts_can_be_denoised() {
    let folder = Folder::new();
    let parts = render_parts(&folder, "--samples 4", &["cpu"; 2]);
    folder.run(&format!("merge {parts} --denoise --exposure 1 -o merged.exr"), 0);
    folder.run(&format!("{SMALL} --samples 4 --backend cpu --denoise --exposure 1 -o whole.exr"), 0);
    folder.assert_same("merged.exr", "whole.exr");
}

fn parts_cost_the_same() {
    let folder = Folder::new();
    let line = |number| format!("render --backend cpu --width 400 --height 225 --samples 1 -o p.exr --part {number}/7");
    let rays = [1, 2, 3, 4, 5, 6, 7].map(|number| folder.json(&line(number), 0)["rays"].as_f64().unwrap());
    let mean = rays.iter().sum::<f64>() / 7.0;
    assert!(rays.iter().all(|rays| (rays / mean - 1.0).abs() < 0.05,), "{rays:?}");
}

fn a_wrong_set_of_parts_is_explained() {
    let folder = Folder::new();
    render_parts(&folder, "--samples 1", &["cpu"; 4]);
    let render = |flags| folder.complaint(&format!("{SMALL} --samples 1 --backend cpu {flags}"), 0);
    render("--seed 5 --part 1/4 -o seed.exr");
    render("--part 1/3 -o third.exr");
    render("-o whole.exr");
    folder.run("render cornell --width 43 --height 29 --samples 1 --backend cpu --part 1/4 -o box.exr", 0);
    folder.write("output.ppm", "old");
    for (line, cause) in [
        ("merge p1.exr p2.exr p4.exr", "part 3/4 is missing"),
        ("merge p1.exr", "parts 2/4 to 4/4 are missing"),
        ("merge p1.exr p2.exr p3.exr p4.exr ./p2.exr", "part 2/4 is repeated: p2.exr and ./p2.exr"),
        ("merge seed.exr p2.exr p3.exr p4.exr", "seed.exr does not go with p2.exr: it has seed 5, not 0"),
        ("merge box.exr p2.exr p3.exr p4.exr", "another scene: cornell, not glass"),
        ("merge third.exr p2.exr p3.exr p4.exr", "one of 3 parts, not of 4"),
        ("merge whole.exr", "not from `render --part`"),
        ("merge gone.exr p2.exr p3.exr p4.exr", "cannot read gone.exr"),
        ("merge p1.exr p2.exr p3.exr p4.exr -o p1.exr", "both a part and the output"),
        ("render --part 0/4 -o a.exr", "K from 1"),
        ("render --part 1/4 -o a.png", "a part is an EXR"),
        ("render --backend cpu --part 1/4 --time 1 -o a.exr", "cannot stop on time"),
    ] {
        let said = folder.complaint(line, 2);
        assert!(said.contains(cause), "{line}: {said}");
    }
    assert_eq!(folder.text("output.ppm"), "old");

    assert!(render("--part 1/4 -o p1.exr --skip-existing").contains("there already"));
    assert!(!render("--part 1/4 -o seed.exr --skip-existing").contains("there already"));
    folder.run("merge seed.exr p2.exr p3.exr p4.exr -o merged.exr", 0);
    folder.assert_same("merged.exr", "whole.exr");
}

/// The fixtures are the two parts of `flag.toml` as the first release wrote them. Never write them anew.
fn format_1_still_merges_and_is_not_mixed() {
    let folder = Folder::new();
    for name in ["flag.toml", "flag-1.exr", "flag-2.exr"] {
        fs::copy(format!("{FIXTURES}/{name}"), folder.path(name)).unwrap();
    }
    folder.run("merge flag-1.exr flag-2.exr -o flag.exr", 0);
    let row = [&[[0.25, 0.5, 1.0, 1.0]; 5][..], &[[2.0, 0.0, 0.0, 1.0]; 5]].concat();
    assert_eq!(folder.image("flag.exr").pixels, row);

    let patch = |old: &[u8], new: &[u8]| {
        let mut bytes = folder.bytes("flag-1.exr");
        let at = bytes.windows(old.len()).position(|window| window == old).unwrap() + old.len();
        bytes[at..][..new.len()].copy_from_slice(new);
        fs::write(folder.path("later.exr"), bytes).unwrap();
        folder.complaint("merge flag-2.exr later.exr", 2)
    };
    assert!(patch(b"\"kernel\":\"", b"later").contains("samples differently"));
    assert!(patch(b"gpurtFormat\0int\0\x04\0\0\0", &[3]).contains("its format is 3"));
}

fn no_damage_reaches_the_image() {
    let folder = Folder::new();
    let paths = [folder.path("damaged.exr"), format!("{FIXTURES}/flag-2.exr").into()];
    let merge = |bytes: &[u8]| {
        fs::write(&paths[0], bytes).unwrap();
        Merged::read(&paths).map(|merged| merged.develop(None, &Look::default()).unwrap().image)
    };
    let sound = fs::read(format!("{FIXTURES}/flag-1.exr")).unwrap();
    let image = merge(&sound).unwrap();
    for index in (0..sound.len()).step_by(if std::env::var_os("GPURT_FULL").is_some() { 1 } else { 7 }) {
        let mut bytes = sound.clone();
        bytes[index] ^= 1 << (index % 8);
        assert!(merge(&bytes).ok().is_none_or(|merged| merged == image), "byte {index}");
        assert!(merge(&sound[..index]).is_err(), "{index} bytes");
    }
}
