//! WGSL that moves each record to and from rows of four words, so that its layout is declared once.

use std::fmt::Write;
use std::path::Path;

use crate::layout::{self, Language};
use crate::source::{Shader, Struct};

/// Where records are declared, and what the heap can hold.
pub struct Storage<'a> {
    /// Structs in this file get `load_<name>`, which calls `heap_row`.
    pub heap_file: &'a str,
    /// Structs in this file get `restore_<name>` and `save_<name>`, which call `work_row` and `set_work_row`.
    pub work_file: &'a str,
    /// The most rows that `heap_row` can reach from one address.
    pub max_heap_rows: u32,
}

/// The accessors of each struct, and its `<NAME>_ROWS`. Fails on a struct that they would misread.
pub fn generate(records: &Shader, storage: &Storage) -> Result<String, String> {
    let mut out = String::new();
    for record in records.structs() {
        let name = snake_case(record.name);
        if !layout::is_storable(&records.module, record.handle) {
            let complaint = format!("`{}` is a record, so it can hold no bool, matrix or long array", record.name);
            return Err(records.report(&record, &complaint));
        }
        writeln!(out, "const {}_ROWS = {}u;", name.to_uppercase(), record.bytes.div_ceil(16)).unwrap();
        if record.file == Path::new(storage.heap_file) {
            check_heap_size(&record, storage.max_heap_rows).map_err(|complaint| records.report(&record, &complaint))?;
            out += &reader(records, &record, &format!("load_{name}"), "heap_row");
        } else if record.file == Path::new(storage.work_file) {
            out += &reader(records, &record, &format!("restore_{name}"), "work_row");
            out += &writer(records, &record, &format!("save_{name}"));
        }
    }
    Ok(out)
}

fn check_heap_size(&Struct { name, bytes, .. }: &Struct, max_rows: u32) -> Result<(), String> {
    let rows = bytes.div_ceil(16);
    if rows > max_rows {
        return Err(format!("`{name}` takes {rows} rows, and a heap record may take at most {max_rows}; split it"));
    }
    // The host writes a list of records without gaps, and shaders step through it by whole rows.
    if bytes % 16 != 0 {
        return Err(format!("`{name}` takes {bytes} bytes, and a heap record must fill whole rows of 16; pad it"));
    }
    Ok(())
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
