//! Pictures of skies, which must be equirectangular. A cube map would wrap around the scene as garbage.

use std::io::{self, BufRead, Seek};
use std::path::Path;

use glam::Vec4;

use super::{Image, malformed, openexr, read};
use crate::{Error, Result};

/// A picture with smaller squares than this is a pattern, and no cube map.
const LEAST_FACE: u32 = 4;

impl Image {
    /// As [`Image::read`], but refuses a cube map.
    pub fn read_sky(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        read::open(path).and_then(decode).map_err(|cause| Error::reading(path, cause))
    }
}

pub(super) fn decode(mut file: impl BufRead + Seek) -> io::Result<Image> {
    let refuse =
        |evidence| malformed(format!("it is a cube map, {evidence}; convert it to an equirectangular picture"));
    if openexr::is_cube_map(&mut file) {
        return Err(refuse("as its `envmap` attribute says"));
    }
    file.rewind()?;
    let image = read::decode(file)?;
    cube_layout(&image).map(refuse).map_or(Ok(image), Err)
}

fn cube_layout(image: &Image) -> Option<&'static str> {
    let face = |(columns, rows): (u32, u32)| {
        let side = image.width / columns;
        (side >= LEAST_FACE && (side * columns, side * rows) == (image.width, image.height)).then_some(side)
    };
    // A gradient from top to bottom may have any width.
    let varies_across =
        || image.pixels.chunks(image.width as usize).any(|row| row.iter().any(|pixel| *pixel != row[0]));
    if face((6, 1)).or(face((1, 6))).is_some() && varies_across() {
        return Some("with six faces in a strip");
    }
    let side = face((4, 3)).or(face((3, 4)))?;
    is_cross(image, side).then_some("with six faces in a cross")
}

/// Whether, of twelve squares, four lie in a bar through the middle with one or two beside it, and the rest are blank.
fn is_cross(image: &Image, side: u32) -> bool {
    let pixel = |along, across| {
        Vec4::from(if image.width > image.height { image.pixel(along, across) } else { image.pixel(across, along) })
    };
    // The end where a cross has no arms is blank in every layout.
    let background = pixel(4 * side - 1, 0);
    // Lossy formats bleed over a square's edges.
    let inside = |square: u32| square * side + side / 4..(square + 1) * side - side / 4;
    let is_blank =
        |along, across| inside(along).all(|x| inside(across).all(|y| pixel(x, y).abs_diff_eq(background, 1e-3)));
    let faces = |across| (0..4).filter(|&along| !is_blank(along, across)).count();
    matches!([0, 1, 2].map(faces), [1, 4, 0 | 1] | [0, 4, 1])
}
