//! WGSL that moves each record to and from rows of four words, so that its layout is declared once.

use std::fmt::Write;
use std::path::Path;

use crate::layout::{self, Language};
use crate::source::{Shader, Struct};

pub fn generate(records: &Shader, heap_file: &str, work_file: &str) -> String {
    let mut out = String::new();
    for record in records.structs() {
        let name = snake_case(record.name);
        writeln!(out, "const {}_ROWS = {}u;", name.to_uppercase(), record.bytes.div_ceil(16)).unwrap();
        if record.file == Path::new(heap_file) {
            out += &reader(records, &record, &format!("load_{name}"), "heap_row");
        } else if record.file == Path::new(work_file) {
            out += &reader(records, &record, &format!("restore_{name}"), "work_row");
            out += &writer(records, &record, &format!("save_{name}"));
        }
    }
    out
}

fn reader(records: &Shader, record: &Struct, name: &str, accessor: &str) -> String {
    let module = &records.module;
    let rows: String =
        (0..record.bytes.div_ceil(16)).map(|row| format!("  let row{row} = {accessor}(address, {row}u);\n")).collect();
    let value = layout::spell(module, &module.types[record.handle].inner, Language::Wgsl, |leaf| {
        format!("bitcast<{}>(row{}[{}])", layout::scalar_name(leaf.kind), leaf.word / 4, leaf.word % 4)
    });
    format!("fn {name}(address: u32) -> {} {{\n{rows}  return {value};\n}}\n", record.name)
}

fn writer(records: &Shader, record: &Struct, name: &str) -> String {
    let mut words = vec!["0u".to_string(); record.bytes.div_ceil(16) as usize * 4];
    for leaf in layout::leaves(&records.module, &records.module.types[record.handle].inner) {
        words[leaf.word as usize] = format!("bitcast<u32>(value{})", leaf.path);
    }
    let rows = words.chunks(4).enumerate();
    let rows = rows.map(|(row, words)| format!("  set_work_row(address, {row}u, vec4u({}));\n", words.join(", ")));
    format!("fn {name}(address: u32, value: {}) {{\n{}}}\n", record.name, rows.collect::<String>())
}

fn snake_case(name: &str) -> String {
    let mut out = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && !out.is_empty() {
            out.push('_');
        }
        out.push(letter.to_ascii_lowercase());
    }
    out
}
