//! Stands in for the modules through which the readers reach the system. An input is the only file system there is.

use std::sync::{Mutex, Once};

/// Ends one file of an input. The next one's name fills the rest of the line.
const SEPARATOR: &[u8] = b"\n=== ";

static FILES: Mutex<Vec<(Vec<u8>, Vec<u8>)>> = Mutex::new(Vec::new());

/// Makes the files of an input the ones that can be opened. Returns the first, which gets this name.
pub fn unpack<'a>(data: &'a [u8], name: &str) -> &'a [u8] {
    // More threads would make coverage differ from run to run.
    static POOL: Once = Once::new();
    POOL.call_once(|| rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap());

    let (first, mut rest) = split(data, SEPARATOR);
    let mut files = vec![(name.into(), first.into())];
    while !rest.is_empty() {
        let (file, later) = split(rest, SEPARATOR);
        let (name, contents) = split(file, b"\n");
        files.push((name.into(), contents.into()));
        rest = later;
    }
    *FILES.lock().unwrap() = files;
    first
}

fn split<'a>(data: &'a [u8], separator: &[u8]) -> (&'a [u8], &'a [u8]) {
    let end = data.windows(separator.len()).position(|window| window == separator);
    end.map_or((data, &[]), |end| (&data[..end], &data[end + separator.len()..]))
}

pub mod input {
    use std::io::{self, Cursor, ErrorKind};

    pub fn open(path: &std::path::Path) -> io::Result<(Cursor<Vec<u8>>, u64)> {
        let files = super::FILES.lock().unwrap();
        let found = files.iter().find(|(name, _)| name == path.as_os_str().as_encoded_bytes());
        let (_, contents) = found.ok_or(ErrorKind::NotFound)?;
        Ok((Cursor::new(contents.clone()), contents.len() as u64))
    }

    pub fn read_text(_: &std::path::Path, _: u64) -> io::Result<String> {
        unreachable!("targets hand a scene's text to the parser")
    }
}

pub mod memory {
    /// A small machine, so that any large allocation is one that no check came before.
    pub fn check(bytes: u64) -> std::io::Result<()> {
        if bytes <= 16 << 20 { Ok(()) } else { Err(std::io::ErrorKind::OutOfMemory.into()) }
    }
}

pub mod file {
    pub fn write(_: &std::path::Path, _: &[u8]) -> crate::Result<()> {
        unreachable!("readers do not write")
    }
}

pub mod sources {
    pub fn note(_: &std::path::Path) {}

    pub fn is_recording() -> bool {
        true
    }
}
