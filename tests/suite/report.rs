//! What `compare` and `bench` leave for people to read: the report, the JUnit file and the plot.

use std::fs;
use std::process::Stdio;

use gpurt::bench::{self, Record};
use gpurt::glam::Vec3;
use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::browser::{self, Browser, Process};
use crate::contents::save;
use crate::folder::{Folder, wait_until};
use crate::verdicts::{edited, grey};

const OUTPUTS: &str = "--report out --junit out/junit.xml";

pub fn tests() -> Vec<Trial> {
    let files = crate::tests! {
        cpu: [an_error_replaces_the_last_results, a_killed_run_leaves_no_old_results, no_output_replaces_a_users_file],
    };
    let pages = crate::tests! {
        cpu: [
            a_thin_line_shows_in_the_fitted_heat_map, a_failure_says_why, exposure_reaches_bright_and_dim_values,
            the_panes_stack_on_a_narrow_screen, all_of_the_plot_can_be_read,
        ],
    };
    files.into_iter().chain(pages.into_iter().map(|test| test.with_ignored_flag(!Browser::is_installed()))).collect()
}

/// With the outputs of a run that passed.
fn after_a_pass() -> Folder {
    let folder = Folder::new();
    save(&folder, "a.png", &grey(8, 8, 0.5));
    pass(&folder);
    folder
}

fn pass(folder: &Folder) {
    folder.run(&format!("compare a.png a.png {OUTPUTS}"), 0);
    assert!(folder.text("out/index.html").contains("1 of 1 passed") && folder.names("out").len() >= 5);
}

fn an_error_replaces_the_last_results() {
    let folder = after_a_pass();
    folder.write("typo.toml", "[[sphear]]");
    folder.write("out/my-reference.png", "not of the report");
    for (line, cause) in [
        ("a.png gone.png", "gone.png"),
        ("typo.toml a.png", "sphear"),
        ("cornell gone.exr", "--update writes it"),
        ("cornell --backend cpu", "the CPU is the reference"),
        ("a.png a.png a.png", "or two images"),
        ("a.png a.png --seed 1", "no effect"),
        ("a.png a.png --tolerance 300", "invalid value"),
        ("a.png a.png --exactly", "unexpected argument"),
    ] {
        pass(&folder);
        assert!(folder.complaint(&format!("compare {line} {OUTPUTS}"), 2).contains(cause));
        let [page, junit] = ["out/index.html", "out/junit.xml"].map(|name| folder.text(name));
        assert!(page.contains("1 of 1 failed") && page.contains(cause), "{line}");
        assert!(junit.contains(r#"tests="1" failures="0" errors="1""#) && junit.contains(cause), "{line}: {junit}");
        assert_eq!(folder.names("out"), ["index.html", "junit.xml", "my-reference.png"]);
    }
}

fn a_killed_run_leaves_no_old_results() {
    let folder = after_a_pass();
    let mut endless =
        folder.command(&format!("compare cornell a.png --backend cpu --threads 1 --samples 9000000 {OUTPUTS}"));
    let running = Process(endless.stderr(Stdio::null()).spawn().unwrap());
    wait_until(|| folder.text("out/junit.xml").contains(r#"errors="1""#));
    drop(running);
    assert!(folder.text("out/index.html").contains("gpurt compare: unfinished"));
}

fn no_output_replaces_a_users_file() {
    let folder = after_a_pass();
    fs::create_dir(folder.path("site")).unwrap();
    folder.write("site/index.html", "<title>My site</title>");
    folder.write("chair.obj", "mtllib chair.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3");
    folder.write("chair.mtl", "newmtl wood");
    folder.write("room", "[[model]]\nfile = 'chair.obj'");
    let texture = "out/01-sky-toml-heat.png";
    save(&folder, texture, &grey(2, 1, 0.25));
    folder.write("sky.toml", &format!("[sky]\ntype = 'image'\nfile = '{texture}'"));
    let small = "a.png --backend cpu --width 8 --height 8 --samples 1";
    for (line, kept, cause) in [
        ("a.png a.png --report site --junit out/junit.xml".into(), "site/index.html", "is no report"),
        ("a.png a.png --exactly --report=site --junit chair.mtl".into(), "site/index.html", "--exactly"),
        ("a.png a.png --exactly --junit=chair.mtl".into(), "chair.mtl", "--exactly"),
        (format!("room {small} --junit room --report out"), "room", "is an input"),
        (format!("room {small} --junit chair.mtl"), "chair.mtl", "is an input"),
        (format!("sky.toml {small} --report out"), texture, "is an input"),
        ("a.png a.png --report out --junit out/index.html".into(), "a.png", "own page"),
    ] {
        let before = folder.bytes(kept);
        let complaint = folder.complaint(&format!("compare {line}"), 2);
        assert!(complaint.contains(cause) && folder.bytes(kept) == before, "{line}: {complaint}");
        assert!(!line.contains("--report out") || folder.text("out/index.html").contains(cause));
    }
    assert!(folder.text("out/junit.xml").contains("is no report"));
}

fn open(folder: &Folder, name: &str) -> Browser {
    Browser::open(&format!("file://{}", folder.path(name).display()))
}

fn report_of(folder: &Folder, line: &str) -> Browser {
    folder.run(&format!("compare {line} --report out"), 1);
    let page = open(folder, "out/index.html");
    browser::wait_until("it is drawn", || page.evaluate("document.querySelector('.viewer').style.length > 0") == true);
    page
}

/// The colours down the middle of the picture that shows for `selector`, at the size that it has on the screen.
fn column_of(page: &Browser, selector: &str) -> Vec<[u8; 3]> {
    let script = format!(
        "(() => {{
            const picture = document.querySelector('{selector}:not([hidden])');
            const {{ width, height }} = picture.getBoundingClientRect();
            const canvas = new OffscreenCanvas(width, height).getContext('2d');
            canvas.imageSmoothingEnabled = false;
            canvas.drawImage(picture, 0, 0, width, height);
            return [...canvas.getImageData(width / 2, 0, 1, height).data];
        }})()"
    );
    let levels: Vec<u8> = serde_json::from_value(page.evaluate(&script)).unwrap();
    levels.chunks(4).map(|pixel| [pixel[0], pixel[1], pixel[2]]).collect()
}

fn a_thin_line_shows_in_the_fitted_heat_map() {
    let (folder, field) = (Folder::new(), grey(1200, 675, 0.5));
    save(&folder, "old.pfm", &field);
    let is_line = |y| [100, 201, 302, 403].contains(&y);
    let new = edited(&field, |x, y, color| match (is_line(y), y > 500) {
        (true, _) => color * if x % 2 == 0 { 0.5 } else { 1.5 },
        (_, true) => color * 1.001,
        _ => color,
    });
    save(&folder, "new.pfm", &new);
    let column = column_of(&report_of(&folder, "old.pfm new.pfm"), ".heat");
    assert!(column.len() < 675 / 2, "the map is shrunk");
    let runs = Vec::from_iter(column.chunk_by(|one, other| one == other).map(|run| run[0]));
    assert_eq!(runs.iter().filter(|[red, ..]| *red == 255).count(), 4, "{runs:?}");
    let [red, green, blue] = *column.last().unwrap();
    assert!(column[0] == [0; 3] && blue > 60 && red.max(green) < 100, "what was allowed is dim: {runs:?}");
}

fn a_failure_says_why() {
    let folder = Folder::new();
    save(&folder, "a.exr", &grey(16, 8, 0.5));
    save(&folder, "close.exr", &grey(16, 8, 0.5001));
    save(&folder, "tall.exr", &grey(8, 16, 0.5));
    let reason = |page: &Browser| page.evaluate("document.querySelector('.fail .reason').innerText").to_string();

    let page = report_of(&folder, "a.exr close.exr --exact");
    assert!(reason(&page).contains("--exact accepts only equal"));
    assert_eq!(column_of(&page, ".heat")[0][0], 255, "any difference has failed");
    let page = report_of(&folder, "a.exr tall.exr");
    assert!(reason(&page).contains("the reference is 16x8, and the candidate 8x16"));
    assert_eq!(page.evaluate("[...document.querySelectorAll('.pane')].filter((it) => it.offsetWidth).length"), 1);
}

fn exposure_reaches_bright_and_dim_values() {
    let folder = Folder::new();
    let levels = |page: &Browser| [".reference", ".candidate"].map(|role| column_of(page, role)[0][0]);
    let compare = |value: f32| {
        save(&folder, "old.exr", &grey(16, 16, value));
        save(&folder, "new.exr", &edited(&grey(16, 16, value), |_, _, color| color * Vec3::new(0.5, 1.0, 1.0)));
        report_of(&folder, "old.exr new.exr")
    };
    let page = compare(200.0);
    assert_eq!(levels(&page), [255, 255]);
    page.drag("[name=exposure]", 0, [-100, 0]);
    assert_eq!(page.evaluate("document.querySelector('.exposure').innerText.trim().endsWith('-8 stops')"), true);
    // 200 / 256 and half of that, in sRGB.
    assert_eq!(levels(&page), [229, 168]);

    let [old, new] = levels(&compare(1e-5));
    assert!(old > new && new > 50, "{old} and {new}");
}

fn the_panes_stack_on_a_narrow_screen() {
    let folder = Folder::new();
    save(&folder, "old.png", &grey(160, 90, 0.5));
    save(&folder, "new.png", &grey(160, 90, 0.4));
    let wide = report_of(&folder, "old.png new.png");
    let is_stacked = "((one, other) => other.getBoundingClientRect().top >= one.getBoundingClientRect().bottom)";
    assert_eq!(wide.evaluate(&format!("{is_stacked}(...document.querySelectorAll('.pane'))")), false);

    // A window cannot be as narrow as a phone, but a frame can.
    let page = json!(folder.text("out/index.html"));
    wide.evaluate(&format!(
        "document.body.append(Object.assign(document.createElement('iframe'), {{ width: 360, srcdoc: {page} }}))"
    ));
    let panes = "frames[0].document.querySelectorAll('.pane')";
    browser::wait_until("the frame is drawn", || wide.evaluate(&format!("{panes}.length")) == 2);
    assert_eq!(wide.evaluate(&format!("{is_stacked}(...{panes})")), true);
    assert_eq!(wide.evaluate("frames[0].document.documentElement.scrollWidth <= 360"), true);
}

fn all_of_the_plot_can_be_read() {
    let folder = Folder::new();
    folder.run("bench cornell --backend cpu --size 8x8,9x9 --samples 1 --frames 1 --warmup 0 --save a.json", 0);
    let mut record = Record::load(&folder.path("a.json")).unwrap();
    let long = &mut record.results[0];
    (long.scene, long.software) = ("scenes/WWWWWWWW/".repeat(20) + "room.toml", true);
    long.driver = "a driver with a long name, ".repeat(9);
    folder.write("plot.svg", &bench::plot(&record));

    let page = open(&folder, "plot.svg");
    let all = |selector: &str, value: &str| {
        page.evaluate(&format!("[...document.querySelectorAll('{selector}')].map((it) => {value})"))
    };
    let boxes =
        all("text", "(({ left, top, right, bottom }) => [left, top, right, bottom])(it.getBoundingClientRect())");
    let boxes: Vec<[f64; 4]> = serde_json::from_value(boxes).unwrap();
    for (index, &[left, top, right, bottom]) in boxes.iter().enumerate() {
        assert!(left >= 0.0 && right <= 1080.0, "text {index} is cut off");
        let overlaps =
            |other: &[f64; 4]| left < other[2] && other[0] < right && top < other[3] - 2.0 && other[1] < bottom - 2.0;
        assert!(!boxes[..index].iter().any(overlaps), "text {index} covers another");
    }
    let text = String::from_iter(all("text", "it.textContent").as_array().unwrap().iter().filter_map(Value::as_str));
    assert!(text.contains(&record.results[0].scene) && text.contains("a software driver, not a GPU"));
    assert_eq!(all("circle", "it.getBoundingClientRect().width > 0"), json!([true, true]), "each frame has a dot");
}
