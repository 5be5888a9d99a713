use std::sync::Arc;

use glam::{Affine2, UVec2, Vec2};

use super::Color;

/// A colour that varies over a surface.
#[derive(Clone, Debug)]
pub enum Texture {
    /// Squares of two colours.
    Checker {
        /// The first is that of the square that starts at (0, 0).
        colors: [Color; 2],
        /// How many squares fit in a unit of u and of v.
        squares: Vec2,
    },
    /// A bilinear blend over u and v from 0 to 1, constant beyond.
    Gradient {
        /// Bottom left, bottom right, top left and top right.
        corners: [Color; 4],
    },
    /// A picture.
    Image(ImageTexture),
}

/// A picture, and how it is laid on a surface.
#[derive(Clone, Debug)]
pub struct ImageTexture {
    /// Textures that share a bitmap store it once.
    pub bitmap: Arc<Bitmap>,
    /// Which of a mesh's two sets of coordinates to use.
    pub uv_set: usize,
    /// From those coordinates to the picture's, where (0, 0) is the bottom left and (1, 1) the top right.
    pub transform: Affine2,
    /// What lies beyond the picture along u and along v.
    pub wrap: [Wrap; 2],
    /// Takes the nearest texel in place of a blend of four.
    pub nearest: bool,
}

/// What lies beyond a picture's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrap {
    /// The picture again.
    Repeat,
    /// Its edge, stretched.
    Clamp,
    /// Its mirror image.
    Mirror,
}

/// RGBA texels of 8 bits, top row first.
pub type Bitmap = ::image::RgbaImage;

impl ImageTexture {
    /// The bitmap, repeated and filtered, on the first set of coordinates.
    pub fn new(bitmap: Arc<Bitmap>) -> Self {
        Self { bitmap, uv_set: 0, transform: Affine2::IDENTITY, wrap: [Wrap::Repeat; 2], nearest: false }
    }

    /// From a mesh's coordinates to texels from the picture's top left.
    pub(super) fn in_texels(&self, uv: Vec2) -> Vec2 {
        let uv = self.transform.transform_point2(uv);
        Vec2::new(uv.x, 1.0 - uv.y) * UVec2::from(self.bitmap.dimensions()).as_vec2()
    }
}
