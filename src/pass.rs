//! Properties of the surfaces in an image, and how files name and show them.

use glam::Vec3;

use crate::image::{Encoding, Image, Look};

/// A property of the first surface that the camera sees. Where it sees none, all but the albedo are 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pass {
    /// The material's colour, plus what it emits, up to 1.
    Albedo,
    /// The shading normal in world space, on the camera's side.
    Normal,
    /// The distance along the view axis, in the middle of the pixel.
    Depth,
    /// The object in the middle of the pixel. It counts the scene's objects, then its instances, from 1.
    Id,
}

impl Pass {
    /// Every pass.
    pub const ALL: [Self; 4] = [Self::Albedo, Self::Normal, Self::Depth, Self::Id];

    /// What the denoiser needs besides the image.
    pub(crate) const GUIDES: [Self; 2] = [Self::Albedo, Self::Normal];

    /// What flags, layers and files call it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Albedo => "albedo",
            Self::Normal => "normal",
            Self::Depth => "depth",
            Self::Id => "id",
        }
    }

    /// Its channels in an EXR. `depth.Z` is Nuke's own name for depth.
    pub(crate) fn channels(self) -> &'static [&'static str] {
        match self {
            Self::Albedo => &["albedo.R", "albedo.G", "albedo.B"],
            Self::Normal => &["normal.X", "normal.Y", "normal.Z"],
            Self::Depth => &["depth.Z"],
            Self::Id => &["id.X"],
        }
    }

    /// Its `values` as colours from 0 to 1, and the look to store them with. Only the albedo takes the sRGB curve.
    pub fn picture(self, values: &Image) -> (Image, Look) {
        let paint = |color: &dyn Fn(Vec3) -> Vec3| {
            let pixels = values.pixels.iter().map(|pixel| color(Vec3::from_slice(pixel)).extend(1.0).to_array());
            (Image { pixels: pixels.collect(), ..*values }, Look { encoding: Encoding::Linear, ..Look::default() })
        };
        match self {
            Self::Albedo => (values.clone(), Look::default()),
            Self::Normal => paint(&|normal| 0.5 * normal + 0.5),
            Self::Depth => {
                // Inverse depth shows what is near, even with a floor that runs to the horizon.
                let depths = values.pixels.iter().map(|pixel| pixel[0]).filter(|&depth| depth > 0.0);
                let nearest = depths.fold(f32::INFINITY, f32::min);
                paint(&|depth| Vec3::splat(if depth.x > 0.0 { nearest / depth.x } else { 0.0 }))
            }
            Self::Id => paint(&|id| id_color(id.x as u32)),
        }
    }
}

/// Black for 0. An odd factor gives each id below 2^24 its own 8-bit colour, and the golden ratio spreads neighbours.
fn id_color(id: u32) -> Vec3 {
    let [_, red, green, blue] = id.wrapping_mul(0x9e_3779).to_be_bytes();
    Vec3::new(red.into(), green.into(), blue.into()) / 255.0
}
