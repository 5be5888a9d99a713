//! Texture tables, which may stand where a material takes a colour.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use glam::{DVec2, Vec2};
use serde::Deserialize;

use super::Builder;
use super::mistake::{Mistake, Result, within};
use super::spanned::Spanned;
use super::value::{PerAxis, Rgb};
use crate::scene::turn::uv_transform;
use crate::scene::validate::{coordinate, point};
use crate::scene::{Bitmap, ImageTexture, Texture, Wrap};

/// A colour that varies over a surface.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(tag = "type", transform = super::schema::first_is_default))]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum TextureTable {
    Image(Picture),
    Checker {
        colors: Option<[Rgb; 2]>,
        /// How many fit in a unit of u and of v.
        #[serde(default)]
        squares: PerAxis<2>,
    },
    Gradient {
        bottom_left: Option<Rgb>,
        bottom_right: Option<Rgb>,
        top_left: Option<Rgb>,
        top_right: Option<Rgb>,
    },
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Picture {
    /// A PNG, JPEG, WebP, TGA, BMP, TIFF, GIF or PNM file.
    file: Spanned<String>,
    #[serde(default)]
    scale: PerAxis<2>,
    /// In degrees.
    #[serde(default)]
    rotate: f32,
    #[serde(default)]
    offset: [f32; 2],
    #[serde(default = "repeat", with = "WrapName")]
    wrap: Wrap,
    /// Shows texels as squares, without filtering.
    #[serde(default)]
    nearest: bool,
    #[serde(default)]
    uv_set: u32,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema, serde::Serialize))]
#[serde(remote = "Wrap", rename_all = "lowercase")]
enum WrapName {
    Repeat,
    Clamp,
    Mirror,
}

fn repeat() -> Wrap {
    Wrap::Repeat
}

impl TextureTable {
    pub fn build(self, builder: &mut Builder) -> Result<Texture> {
        let pair = |values: PerAxis<2>| DVec2::from(values.values()).as_vec2();
        let texture = match self {
            Self::Checker { colors, squares } => Texture::Checker {
                colors: colors.unwrap_or([Rgb::WHITE, Rgb::BLACK]).map(|color| color.0),
                squares: pair(squares),
            },
            Self::Gradient { bottom_left, bottom_right, top_left, top_right } => Texture::Gradient {
                corners: [bottom_left, bottom_right, top_left, top_right].map(|color| color.unwrap_or(Rgb::BLACK).0),
            },
            Self::Image(Picture { file, scale, rotate, offset, wrap, nearest, uv_set }) => {
                point("scale", DVec2::from(scale.values()).extend(0.0))?;
                point("offset", Vec2::from(offset).extend(0.0).into())?;
                coordinate("rotate", rotate.into())?;
                Texture::Image(ImageTexture {
                    bitmap: within(file, |file| builder.bitmap(&file))?,
                    uv_set: uv_set as usize,
                    transform: uv_transform(
                        pair(scale).into(),
                        f64::from(rotate).to_radians(),
                        Vec2::from(offset).into(),
                    )
                    .as_affine2(),
                    wrap: [wrap; 2],
                    nearest,
                })
            }
        };
        texture.check()?;
        Ok(texture)
    }
}

impl Builder<'_> {
    /// Decodes each file once.
    fn bitmap(&mut self, file: &str) -> Result<Arc<Bitmap>> {
        Ok(Arc::clone(match self.decoded.entry(self.locate(file)?) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let bitmap = self.bitmaps.load(new.key()).map_err(Mistake::new)?;
                new.insert(Arc::new(bitmap))
            }
        }))
    }
}
