//! `gpurt schema`, judged by Python's jsonschema. `GPURT_PYTHON` names an interpreter that has it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gpurt::scene::Scene;
use libtest_mimic::Trial;

use crate::harness::test;

/// Checks the schema itself, then prints whether each scene is valid.
const VALIDATOR: &str = "
import json, sys, tomllib, jsonschema
schema, scenes = json.load(open(sys.argv[1]))
jsonschema.Draft7Validator.check_schema(schema)
print(json.dumps([jsonschema.Draft7Validator(schema).is_valid(tomllib.loads(scene)) for scene in scenes]))
";

/// Forms that the project's scenes may lack.
const VALID: &[&str] = &[
    "",
    "sky = { color = '#ffBC00' }\nlight = [{}]\nmaterials.plain = {}",
    "render = { width = 64.0, tonemap = 'agx' }\ncamera = { far = inf }",
    "materials.a.color = { type = 'checker', squares = [2, 3], colors = [0, [1, 0, 0]] }",
];

const MISTAKES: &[&str] = &[
    "camra = {}",
    "camera = { fob = 40 }",
    "camera = { position = [0, 1] }",
    "camera = [{}]",
    "render = { width = '64' }",
    "render = { samples = -1 }",
    "render = { samples = 1.5 }",
    "render = { integrator = 'photon' }",
    "sphere = { center = [0, 0, 0], radius = 1 }",
    "sphere = [{ center = [0, 0, 0] }]",
    "sphere = [{ center = [0, 0, 0], radius = 1, material = 3 }]",
    "sky = { type = 'image' }",
    "sky = { top = 1 }",
    "light = [{ type = 'sun', position = [0, 0, 0] }]",
    "materials.a = { type = 'gold' }",
    "materials.a = { roughness = 0.5 }",
    "materials.a = { color = 'red' }",
    "materials.a = { color = { type = 'checker', squares = [1, 2, 3] } }",
    "materials.a = { type = 'pbr', textures.bump = { type = 'checker' } }",
    "model = [{ file = 'a.obj', scale = [1, 2] }]",
];

pub fn tests() -> Vec<Trial> {
    let can_run = python("import tomllib, jsonschema").output().is_ok_and(|output| output.status.success());
    vec![test("schema::it_agrees_with_the_loader", it_agrees_with_the_loader).with_ignored_flag(!can_run)]
}

fn python(program: &str) -> Command {
    let mut command = Command::new(std::env::var_os("GPURT_PYTHON").unwrap_or("python3".into()));
    command.args(["-c", program]);
    command
}

fn scenes_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { scenes_in(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "toml")).collect()
}

fn it_agrees_with_the_loader() {
    let mut cases = Vec::new();
    for (texts, is_valid) in [(VALID, true), (MISTAKES, false)] {
        for &text in texts {
            assert_eq!(Scene::parse(text, "case.toml").is_ok(), is_valid, "the loader, on {text}");
            cases.push((text.to_owned(), is_valid));
        }
    }
    let files = scenes_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("scenes"));
    assert!(files.len() > Scene::built_in_names().count());
    cases.extend(files.iter().map(|file| (fs::read_to_string(file).unwrap(), true)));

    let input = tempfile::NamedTempFile::new().unwrap();
    let texts = serde_json::Value::from_iter(cases.iter().map(|(text, _)| text.as_str()));
    fs::write(&input, format!("[{}, {texts}]", Scene::schema())).unwrap();
    let output = python(VALIDATOR).arg(input.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let verdicts: Vec<bool> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(verdicts.len(), cases.len());
    for ((text, is_valid), verdict) in cases.iter().zip(verdicts) {
        assert_eq!(verdict, *is_valid, "the schema, on {text}");
    }
}
