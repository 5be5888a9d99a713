//! The manual: README.md and each page of docs/. A code block's language says what is done with it.
//!
//! - `toml` must load as a scene.
//! - In `sh`, each line that starts with `gpurt` is run, up to its first pipe, on the CPU and at a tiny size. A page's
//!   commands share a folder, and a file that one names but none has made gets a stand-in.
//! - Any other `gpurt` command must be one that the command line accepts. That goes for other languages, for lines
//!   that need a shell, and for commands that need a GPU, Slurm, the denoiser or a browser.
//!
//! A link within the project must name a file, and a heading in it if it has an anchor.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use gpurt::image::{Format, Image, Look};
use gpurt::scene::Scene;
use libtest_mimic::Trial;

use crate::harness::test;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Flags that set how long a command takes, with the values that replace the manual's.
const SMALL: &[(&str, &str)] = &[
    ("--backend", "cpu"),
    ("--width", "32"),
    ("--height", "24"),
    ("--size", "32x24"),
    ("--samples", "2"),
    ("--frames", "1"),
    ("--warmup", "0"),
    ("--max-slowdown", "1e9"),
    ("--views", "2"),
];

/// One triangle, and a camera.
const GLTF: &str = r#"{
    "asset": {"version": "2.0"},
    "scenes": [{"nodes": [0, 1]}],
    "nodes": [{"mesh": 0}, {"camera": 0, "name": "Side", "translation": [0, 0, 3]}],
    "cameras": [{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}}],
    "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
    "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
    "bufferViews": [{"buffer": 0, "byteLength": 36}],
    "buffers": [{"byteLength": 36, "uri": "data:;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAA"}]
}"#;

pub fn tests() -> Vec<Trial> {
    let pages = files_in("docs", "md").chain([Path::new(ROOT).join("README.md")]);
    let checks = pages.map(|page| test(format!("docs::{}", page.file_name().unwrap().display()), move || check(&page)));
    let others = crate::tests! {
        cpu: [
            the_tutorial_quotes_its_scenes, each_command_has_examples, printed_files_are_whole,
            other_pages_have_no_dead_links, dead_links_are_found,
        ],
    };
    checks.chain(others).collect()
}

fn files_in(folder: &str, extension: &str) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(move |path| path.extension().is_some_and(|found| found == extension))
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap().replace("\r\n", "\n")
}

/// Each code block's language and text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

fn check(path: &Path) {
    let (page, folder) = (read(path), tempfile::tempdir().unwrap());
    let folder = folder.path();
    for (language, text) in blocks(&page) {
        if language == "toml" {
            text.split('"').skip(1).step_by(2).for_each(|name| stand_in(folder, name));
            let loaded = Scene::parse(text, folder.join("snippet.toml")).unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(loaded.warnings, [""; 0]);
            continue;
        }
        for line in text.replace("\\\n", "").lines() {
            match arguments(line) {
                Some(words) if language == "sh" && can_run(line, &words) => run(folder, words, line),
                Some(words) => check_flags(&words),
                None => {}
            }
        }
    }
    assert_eq!(dead_links(path), [""; 0]);
}

/// A page without its code blocks.
fn prose(path: &Path) -> String {
    read(path).split("```").step_by(2).collect()
}

fn dead_links(path: &Path) -> Vec<String> {
    let is_dead = |link: &&str| {
        let (file, anchor) = link.split_once('#').map_or((*link, None), |(file, anchor)| (file, Some(anchor)));
        let target = if file.is_empty() { path.into() } else { path.with_file_name(file) };
        !target.exists() || anchor.is_some_and(|anchor| !anchors(&target).iter().any(|it| it == anchor))
    };
    let prose = prose(path);
    let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
    links.filter(|link| !link.contains("://")).filter(is_dead).map(String::from).collect()
}

/// As GitHub makes them from headings: in lower case, without punctuation, and numbered if they repeat.
fn anchors(path: &Path) -> Vec<String> {
    let prose = prose(path);
    let headings = prose.lines().filter_map(|line| line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' '));
    let slugs = Vec::from_iter(headings.map(|heading| {
        heading.trim().to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    }));
    let numbered = |(place, slug): (usize, &String)| match slugs[..place].iter().filter(|it| *it == slug).count() {
        0 => slug.clone(),
        repeats => format!("{slug}-{repeats}"),
    };
    slugs.iter().enumerate().map(numbered).collect()
}

fn other_pages_have_no_dead_links() {
    for page in ["CHANGELOG.md", "benches/peers/README.md", ".ci/fuzz/README.md"] {
        assert_eq!(dead_links(&Path::new(ROOT).join(page)), [""; 0], "{page}");
    }
}

fn dead_links_are_found() {
    let folder = tempfile::tempdir().unwrap();
    let live = ["#top", "other.md", "other.md#the---noise-flag-in-20", "other.md#twice-1"];
    let dead = ["#twice", "#Top", "gone.md", "gone.md#top", "other.md#top", "other.md#twice-2", "other.md#comment"];
    let links: String = live.iter().chain(&dead).map(|link| format!("[link]({link})\n")).collect();
    let other = "# The `--noise` flag, in 2.0\n## Twice\n```sh\n# comment\n```\n### Twice\n";
    fs::write(folder.path().join("page.md"), format!("# Top\n{links}")).unwrap();
    fs::write(folder.path().join("other.md"), other).unwrap();
    assert_eq!(dead_links(&folder.path().join("page.md")), dead);
}

/// What follows `gpurt` and belongs to it, if the line has such a command. A shell's variable is taken to be 1.
fn arguments(line: &str) -> Option<Vec<String>> {
    let words = shlex::split(line)?.into_iter().skip_while(|word| word != "gpurt").skip(1);
    let own = words.take_while(|word| !word.starts_with([';', '|', '>', '&']) && word != "done");
    Some(Vec::from_iter(own.map(|word| without_variables(word.trim_end_matches(';'))))).filter(|it| !it.is_empty())
}

fn without_variables(word: &str) -> String {
    let mut parts = word.split('$');
    let head = parts.next().unwrap_or_default().to_owned();
    parts.fold(head, |word, part| {
        word + "1" + part.trim_start_matches(|c: char| c.is_alphanumeric() || "{}_".contains(c))
    })
}

fn can_run(line: &str, words: &[String]) -> bool {
    let is_image = |word: &String| Format::from_path(Path::new(word)).is_ok();
    let needs_more = match words[0].as_str() {
        "view" | "submit" => true,
        "compare" => !words.iter().any(is_image),
        _ => words.iter().any(|word| word == "--denoise"),
    };
    let command = line.split('#').next().unwrap();
    command.starts_with("gpurt ") && !command.contains(['$', '*', '?']) && !needs_more
}

fn run(folder: &Path, mut words: Vec<String>, line: &str) {
    for pair in words.windows(2).filter(|pair| pair[0] != "-o") {
        stand_in(folder, &pair[1]);
    }
    let added = match words[0].as_str() {
        "compare" if words[1..].iter().take(2).all(|word| Format::from_path(Path::new(word)).is_ok()) => "",
        "render" | "compare" => "--backend --width --height --samples",
        "bench" if line.contains("--baseline") => "--backend --size --samples --frames --warmup --max-slowdown",
        "bench" => "--backend --size --samples --frames --warmup",
        _ => "",
    };
    check_flags(&words);
    for &(flag, value) in SMALL {
        match words.iter().position(|word| word == flag) {
            Some(at) => words[at + 1] = value.into(),
            None if added.contains(flag) => words.extend([flag.into(), value.into()]),
            None => {}
        }
    }
    let output = succeed(Command::new(env!("CARGO_BIN_EXE_gpurt")).args(&words).current_dir(folder));
    if let Some((_, target)) = line.split_once(" > ").filter(|_| !line.contains('|')) {
        fs::write(folder.join(target.split(' ').next().unwrap()), output.stdout).unwrap();
    }
}

/// clap stops at `--help`, having checked each flag and value before it.
fn check_flags(words: &[String]) {
    let ours = words.iter().take_while(|word| *word != "--");
    succeed(Command::new(env!("CARGO_BIN_EXE_gpurt")).args(ours).arg("--help"));
}

fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output
}

/// Copies the project's file of that name, or else makes up one of the kind that its extension names.
fn stand_in(folder: &Path, name: &str) {
    let (path, own) = (folder.join(name), Path::new(ROOT).join(name));
    let contents = match path.extension().and_then(|extension| extension.to_str()) {
        _ if path.exists() || !path.starts_with(folder) => return,
        Some("toml") if name.starts_with("scenes/") => read(&own).into(),
        Some("toml") => Scene::built_in_text("cornell").unwrap().into(),
        Some("gltf" | "glb") => GLTF.into(),
        Some("obj") => "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3".into(),
        Some("ply") => fs::read(Path::new(ROOT).join("scenes/suite/ball.ply")).unwrap(),
        Some("stl") => {
            "solid\nfacet\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 1\nendloop\nendfacet\nendsolid".into()
        }
        Some("png" | "hdr" | "exr") => {
            let grey = Image { width: 2, height: 1, pixels: vec![[0.5, 0.5, 0.5, 1.0]; 2] };
            grey.encode(Format::from_path(&path).unwrap(), &Look::default()).unwrap()
        }
        _ => return,
    };
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

/// Its pictures are made from those files, so they show what its text says.
fn the_tutorial_quotes_its_scenes() {
    let scenes =
        Vec::from_iter(files_in("scenes/tutorial", "toml").chain(files_in("scenes", "toml")).map(|it| read(&it)));
    let page = read(&Path::new(ROOT).join("docs/tutorial.md"));
    for (_, snippet) in blocks(&page).filter(|(language, _)| *language == "toml") {
        assert!(scenes.iter().any(|scene| scene.contains(snippet)), "no scene has this:\n{snippet}");
    }
}

fn gpurt(arguments: &[&str]) -> String {
    String::from_utf8(succeed(Command::new(env!("CARGO_BIN_EXE_gpurt")).args(arguments)).stdout).unwrap()
}

fn commands() -> Vec<String> {
    let help = gpurt(&["--help"]);
    let list = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = list.map_while(|line| line.split_whitespace().next());
    names.filter(|&name| name != "help").map(String::from).collect()
}

fn each_command_has_examples() {
    let commands = commands();
    assert!(commands.contains(&"render".into()));
    for command in commands {
        let help = gpurt(&[&command, "--help"]);
        let (_, examples) = help.split_once("\nExamples:\n").unwrap_or_else(|| panic!("{command} has no examples"));
        assert!(examples.contains(&format!("gpurt {command}")));
        // Two spaces set off an example's remark.
        let lines = examples.lines().filter_map(|line| line.trim().split("  ").next());
        lines.filter_map(arguments).for_each(|words| check_flags(&words));
    }
}

fn printed_files_are_whole() {
    assert_eq!(gpurt(&["scene", "Cornell"]), fs::read_to_string(Path::new(ROOT).join("scenes/cornell.toml")).unwrap());
    assert_eq!(gpurt(&["schema"]).trim_end(), Scene::schema());
    let commands = commands();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = gpurt(&["completions", shell]);
        assert!(commands.iter().all(|command| script.contains(command)) && script.contains("max-bounces"), "{shell}");
    }
}
