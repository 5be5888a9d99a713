//! The kinds of image file.

use std::path::Path;

use crate::{Error, Result};

/// A kind of image file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Binary PPM (P6), 8 bits.
    Ppm,
    /// Text PPM (P3), 8 bits.
    PlainPpm,
    /// PNG, 8 bits, with straight alpha unless the image is opaque.
    Png,
    /// JPEG, 8 bits, lossy.
    Jpeg,
    /// OpenEXR, 32-bit floats, with premultiplied alpha unless the image is opaque.
    Exr,
    /// Portable float map, 32-bit floats.
    Pfm,
    /// Radiance RGBE: three 8-bit mantissas that share an exponent.
    Hdr,
}

impl Format {
    /// The format that an extension such as `png` stands for, in any letter case.
    pub fn from_extension(extension: &str) -> Option<Self> {
        Some(match extension.to_ascii_lowercase().as_str() {
            "ppm" | "pnm" => Self::Ppm,
            "png" => Self::Png,
            "jpg" | "jpeg" => Self::Jpeg,
            "exr" => Self::Exr,
            "pfm" => Self::Pfm,
            "hdr" => Self::Hdr,
            _ => return None,
        })
    }

    /// The format that a file's name asks for.
    pub fn from_path(path: &Path) -> Result<Self> {
        path.extension().and_then(|extension| Self::from_extension(extension.to_str()?)).ok_or_else(|| {
            let name = path.display();
            Error::Invalid(format!("{name} names no image format: end it with .ppm, .png, .jpg, .exr, .pfm or .hdr"))
        })
    }

    /// Whether the file holds radiance, and not the levels of a screen.
    pub fn holds_radiance(self) -> bool {
        matches!(self, Self::Exr | Self::Pfm | Self::Hdr)
    }
}
