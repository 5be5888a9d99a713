//! What the translator refuses, and the layout of records. gpurt's own suite runs the generated code against a GPU.

use std::path::Path;

use wgsl_lanes::accessors::{self, Storage};
use wgsl_lanes::{Shader, Source, lanes};

const STORAGE: Storage = Storage { heap_file: "heap.wgsl", work_file: "work.wgsl", max_heap_rows: 16 };

fn compile(files: &[(&str, &str)]) -> Result<Shader, String> {
    let mut source = Source::default();
    files.iter().for_each(|(path, text)| source.add(Path::new(path), text));
    source.compile()
}

fn accessors_of(file: &str, text: &str) -> Result<String, String> {
    accessors::generate(&compile(&[(file, text)])?, &STORAGE)
}

#[test]
fn refusals_name_the_file_and_line() {
    let first = "@group(0) @binding(0)\nvar<storage> data: array<f32>;\nfn clear(x: ptr<function, f32>) { *x = 0.0; }";
    for (statement, complaint) in [
        ("return sin(v.x);", "Sin"),
        ("return dot(v, v);", "Dot"),
        ("return f32(i / 3u);", "integer division"),
        ("var m = mat2x2f(); return m[0].x;", "no such type"),
        ("var long: array<f32, 17>; return long[i];", "arrays of up to 16"),
        ("var pair: array<f32, 2>; clear(&pair[i]); return pair[0];", "pointer with an index that is not constant"),
        ("workgroupBarrier(); return 0.0;", "this statement"),
        ("return data[0];", "global that is not uniform"),
        ("return data[i];", "global that is not uniform"),
        ("return unknown;", "unknown"),
    ] {
        let second = format!("\nfn f(v: vec3f, i: u32) -> f32 {{\n  {statement}\n}}");
        let shader = compile(&[("first.wgsl", first), ("second.wgsl", &second)]);
        let error = shader.and_then(|shader| lanes::generate(&shader, |_| true)).unwrap_err();
        assert!(error.contains("second.wgsl:3:") && error.contains(complaint), "{statement}: {error}");
    }
}

#[test]
fn files_that_are_not_wanted_may_hold_any_wgsl() {
    let shader =
        compile(&[("both.wgsl", "fn shared_one() {}"), ("gpu.wgsl", "fn wave(x: f32) -> f32 { return sin(x); }")]);
    let code = lanes::generate(&shader.unwrap(), |file| file == Path::new("both.wgsl")).unwrap();
    assert!(code.contains("fn shared_one") && !code.contains("fn wave"), "{code}");
}

#[test]
fn records_that_would_be_misread_are_refused() {
    for (file, fields, complaint) in [
        ("heap.wgsl", "rows: array<vec4f, 16>, more: u32", "`Record` takes 17 rows"),
        ("heap.wgsl", "a: u32, b: u32, c: u32", "whole rows"),
        ("heap.wgsl", "a: vec3f, flag: bool", "no bool"),
        ("work.wgsl", "matrix: mat4x4f", "matrix"),
        ("work.wgsl", "words: array<u32, 20>", "long array"),
    ] {
        let error = accessors_of(file, &format!("\nstruct Record {{ {fields} }}")).unwrap_err();
        assert!(error.starts_with(&format!("{file}:2:")) && error.contains(complaint), "{fields}: {error}");
    }
}

#[test]
fn only_heap_records_have_a_longest_size() {
    let heap = accessors_of("heap.wgsl", "struct Record { rows: array<vec4f, 16> }").unwrap();
    assert!(heap.contains("RECORD_ROWS = 16u"), "{heap}");
    let work = accessors_of("work.wgsl", "struct Record { rows: array<vec4f, 16>, more: u32 }").unwrap();
    assert!(work.contains("RECORD_ROWS = 17u"), "{work}");
}

/// WGSL aligns a `vec3` to four words, in an array too, and packs an array of scalars.
#[test]
fn arrays_in_records_follow_wgsl_layout() {
    let record = "struct MediumStack { count: u32, colors: array<vec3f, 2>, ids: array<u32, 2> }";
    let code = accessors_of("work.wgsl", record).unwrap();
    for expected in [
        "0u, vec4u(bitcast<u32>(value.count), 0u, 0u, 0u)",
        "2u, vec4u(bitcast<u32>(value.colors[1][0]), bitcast<u32>(value.colors[1][1]), bitcast<u32>(value.colors[1][2]), 0u)",
        "3u, vec4u(bitcast<u32>(value.ids[0]), bitcast<u32>(value.ids[1]), 0u, 0u)",
        "array(bitcast<u32>(row3[0]), bitcast<u32>(row3[1]))",
    ] {
        assert!(code.contains(expected), "no {expected} in {code}");
    }
    let memory = "fn work_row(address: u32, row: u32) -> vec4u { return vec4u(); }
        fn set_work_row(address: u32, row: u32, value: vec4u) {}";
    let shader = compile(&[("work.wgsl", record), ("memory.wgsl", memory), ("accessors.wgsl", &code)]).unwrap();
    assert!(lanes::generate(&shader, |_| true).unwrap().contains("fn restore_medium_stack"));
}
