//! Textures and samplers (glTF 2.0, section 3.8), with KHR_texture_transform and EXT_texture_webp.

use glam::{Affine2, DAffine2, DMat2, DVec2};

use super::Result;
use super::document::Document;
use super::json::Json;
use crate::scene::turn::uv_transform;
use crate::scene::{ImageTexture, Wrap};

/// Between glTF's coordinates, where v runs down a picture, and ours, where it runs up. It is its own inverse.
pub const FLIP_V: DAffine2 = DAffine2 { matrix2: DMat2::from_diagonal(DVec2::new(1.0, -1.0)), translation: DVec2::Y };

/// Reads a `textureInfo`, unless its picture is missing. `uv_set` is the n of `TEXCOORD_n`.
pub fn read(document: &Document, info: Json) -> Result<Option<ImageTexture>> {
    const NEAREST: usize = 9728;
    let (_, texture) = info.required_link("index", "textures")?;
    let source = texture.extension("EXT_texture_webp").get("source").present().unwrap_or(texture.get("source"));
    let Some(image) = source.link("images")? else {
        document.warn("a texture has no picture in a known format, and is left out");
        return Ok(None);
    };
    let Some(bitmap) = document.bitmap(image)? else { return Ok(None) };
    let sampler = texture.get("sampler");
    let sampler = sampler.link("samplers")?.map_or(sampler, |(_, sampler)| sampler);
    let placement = info.extension("KHR_texture_transform");
    Ok(Some(ImageTexture {
        bitmap,
        uv_set: placement.get("texCoord").whole()?.or(info.get("texCoord").whole()?).unwrap_or(0),
        transform: transform(placement)?,
        wrap: [wrap(sampler.get("wrapS"))?, wrap(sampler.get("wrapT"))?],
        nearest: sampler.get("magFilter").whole()? == Some(NEAREST),
    }))
}

fn transform(json: Json) -> Result<Affine2> {
    // The rotation is anticlockwise on a picture whose v runs down, which is a negative angle.
    let transform = uv_transform(
        json.get("scale").or([1.0; 2])?.into(),
        -json.get("rotation").or(0.0)?,
        json.get("offset").or([0.0; 2])?.into(),
    );
    let flipped = (FLIP_V * transform * FLIP_V).as_affine2();
    if flipped.is_finite() { Ok(flipped) } else { Err(json.error("it is too large")) }
}

fn wrap(json: Json) -> Result<Wrap> {
    match json.whole()? {
        None | Some(10497) => Ok(Wrap::Repeat),
        Some(33071) => Ok(Wrap::Clamp),
        Some(33648) => Ok(Wrap::Mirror),
        Some(other) => Err(json.error(format!("{other} is not a wrap mode"))),
    }
}
