//! Validates the shaders, and writes the Rust that comes from them: buffer structs and lane code.

use std::path::{Path, PathBuf};
use std::{env, fs, process};

use wgsl_lanes::accessors::{self, Storage};
use wgsl_lanes::{Source, host, lanes};

/// Structs in this file are read from the scene's heap, through generated `load_*` functions.
const HEAP_RECORDS: &str = "shaders/records.wgsl";
/// Structs in this file wait in work memory, through generated `save_*` and `restore_*` functions.
const WORK_RECORDS: &str = "shaders/state.wgsl";
/// The CPU pads the heap with this many rows, and then reads any record without a bounds check.
const MAX_RECORD_ROWS: u32 = 16;
/// Code in this folder runs on the GPU alone. The CPU has its own, with the same names where others call it.
const GPU_ONLY: &str = "shaders/gpu";
/// One function for each construct that the translator accepts.
const CONSTRUCTS: &str = "tests/suite/constructs.wgsl";

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() {
    if let Err(error) = generate() {
        eprintln!("{error}");
        process::exit(1);
    }
}

fn generate() -> Result<()> {
    println!("cargo::rerun-if-changed=shaders");
    println!("cargo::rerun-if-changed={CONSTRUCTS}");
    let out = PathBuf::from(env::var("OUT_DIR")?);

    let mut source = Source::default();
    for path in [shaders_in("shaders")?, shaders_in(GPU_ONLY)?].concat() {
        source.add(&path, &fs::read_to_string(&path)?);
    }
    let records = source.only(&[HEAP_RECORDS, WORK_RECORDS]).compile()?;
    let storage = Storage { heap_file: HEAP_RECORDS, work_file: WORK_RECORDS, max_heap_rows: MAX_RECORD_ROWS };
    source.add(Path::new("generated accessors"), &accessors::generate(&records, &storage)?);
    fs::write(out.join("max_record_rows.rs"), MAX_RECORD_ROWS.to_string())?;
    let kernel = source.compile()?;
    fs::write(out.join("kernel.wgsl"), kernel.source().text())?;
    fs::write(out.join("host.rs"), host::generate(&kernel))?;
    fs::write(out.join("lanes.rs"), lanes::generate(&kernel, |file| !file.starts_with(GPU_ONLY))?)?;

    let mut source = Source::default();
    source.add(Path::new(CONSTRUCTS), &fs::read_to_string(CONSTRUCTS)?);
    let constructs = source.compile()?;
    fs::write(out.join("constructs.rs"), host::generate(&constructs) + &lanes::generate(&constructs, |_| true)?)?;
    Ok(())
}

/// Sorted, so that the output is the same on every machine.
fn shaders_in(folder: &str) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "wgsl"));
    paths.sort();
    Ok(paths)
}
