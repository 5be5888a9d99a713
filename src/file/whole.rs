//! Tells a finished image from one that a copy or another program has cut short.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::has_contents;
use crate::image::Image;

/// How the formats that mark their end begin and end: PNG and JPEG.
const MARKS: [(&[u8], &[u8]); 2] = [(b"\x89PNG", b"IEND\xae\x42\x60\x82"), (b"\xff\xd8", b"\xff\xd9")];

/// Whether `path` is a regular file that holds an image to its end.
pub fn is_whole_image(path: &Path) -> bool {
    has_contents(path)
        && ends(path).is_ok_and(|[head, tail]| match MARKS.iter().find(|(start, _)| head.starts_with(start)) {
            Some((_, end)) => tail.ends_with(end),
            None => Image::read(path).is_ok(),
        })
}

fn ends(path: &Path) -> io::Result<[[u8; 8]; 2]> {
    let (mut file, [mut head, mut tail]) = (File::open(path)?, [[0; 8]; 2]);
    file.read_exact(&mut head)?;
    file.seek(SeekFrom::End(-8))?;
    file.read_exact(&mut tail)?;
    Ok([head, tail])
}
