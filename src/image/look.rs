//! From radiance to the values that a screen shows.

/// How radiance becomes a file's values.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Look {
    /// In stops: each doubles the brightness.
    pub exposure: f32,
    /// How 8-bit files fit bright values in.
    pub tonemap: Tonemap,
    /// How 8-bit files store values.
    pub encoding: Encoding,
}

/// How bright values are fitted between 0 and 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tonemap {
    /// Clip them.
    #[default]
    None,
    /// Khronos PBR Neutral, which keeps material colours true.
    Neutral,
    /// AgX, which fades bright colours to white as film does.
    Agx,
}

/// How 8-bit files store values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    /// With the sRGB curve, as screens expect.
    #[default]
    Srgb,
    /// With no curve.
    Linear,
}

/// Undoes the sRGB curve (IEC 61966-2-1).
pub fn srgb_to_linear(encoded: f32) -> f32 {
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}
