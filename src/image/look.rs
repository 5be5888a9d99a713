//! From radiance to the values that a screen shows.

use std::f32::consts::SQRT_2;
use std::sync::LazyLock;

use glam::{FloatExt, Mat3, Vec3};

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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    /// With the sRGB curve, as screens expect.
    #[default]
    Srgb,
    /// With no curve.
    Linear,
}

impl Look {
    /// What the exposure multiplies radiance by. It has the same bits on every platform.
    pub(crate) fn gain(&self) -> f32 {
        libm::exp2f(self.exposure)
    }

    /// The function from radiance to the nearest 8-bit levels. A NaN becomes 0.
    pub(crate) fn levels(self) -> impl Fn(Vec3) -> [u8; 3] + Sync {
        let (gain, srgb, curve) = (self.gain(), &*SRGB_LEVELS, &*AGX_CURVE);
        move |radiance| {
            // Both curves are white long before this, and would turn an infinity into a NaN.
            let exposed = (radiance * gain).map(|value| if value > 0.0 { value.min(1e9) } else { 0.0 });
            let linear = match (self.tonemap, self.encoding) {
                (Tonemap::None, _) => exposed,
                (Tonemap::Neutral, _) => neutral(exposed),
                (Tonemap::Agx, Encoding::Linear) => agx(exposed, curve).map(srgb_to_linear),
                (Tonemap::Agx, Encoding::Srgb) => return agx(exposed, curve).to_array().map(linear_level),
            };
            match self.encoding {
                Encoding::Srgb => linear.to_array().map(|value| srgb.nearest(value)),
                Encoding::Linear => linear.to_array().map(linear_level),
            }
        }
    }
}

/// The Khronos PBR Neutral Tone Mapper Specification.
fn neutral(radiance: Vec3) -> Vec3 {
    const FRESNEL: f32 = 0.04;
    const KNEE: f32 = 0.8 - FRESNEL;
    const DESATURATION: f32 = 0.15;

    let darkest = radiance.min_element();
    let color =
        radiance - if darkest < 2.0 * FRESNEL { darkest - darkest * darkest / (4.0 * FRESNEL) } else { FRESNEL };
    let peak = color.max_element();
    if peak <= KNEE {
        return color;
    }
    let new_peak = 1.0 - (1.0 - KNEE).powi(2) / (peak + 1.0 - 2.0 * KNEE);
    let saturation = 1.0 / (DESATURATION * (peak - new_peak) + 1.0);
    Vec3::splat(new_peak).lerp(color * (new_peak / peak), saturation)
}

/// Troy Sobotka's AgX, with Benjamin Wrensch's polynomial for its sigmoid ("Minimal AgX Implementation").
/// The result is already encoded for a screen.
#[inline]
fn agx(radiance: Vec3, curve: &AgxCurve) -> Vec3 {
    const INSET: Mat3 = Mat3::from_cols(
        Vec3::new(0.842_479, 0.042_328, 0.042_376),
        Vec3::new(0.078_434, 0.878_469, 0.078_434),
        Vec3::new(0.079_224, 0.079_166, 0.879_143),
    );
    const OUTSET: Mat3 = Mat3::from_cols(
        Vec3::new(1.196_879, -0.052_897, -0.052_972),
        Vec3::new(-0.098_021, 1.151_903, -0.098_043),
        Vec3::new(-0.099_030, -0.098_961, 1.151_074),
    );
    OUTSET * (INSET * radiance / 0.18).map(|greys| curve.at(greys))
}

/// AgX's sigmoid of a logarithm, as a table: a float's upper bits pick an entry, and the rest interpolate.
struct AgxCurve(Vec<f32>);

static AGX_CURVE: LazyLock<AgxCurve> = LazyLock::new(|| {
    const SIGMOID: [f32; 7] = [15.5, -40.14, 31.96, -6.868, 0.4298, 0.1191, -0.00232];
    let last = AgxCurve::BRIGHTEST.to_bits() + (1 << AgxCurve::SPARE_BITS);
    let entries = (AgxCurve::DARKEST.to_bits()..=last).step_by(1 << AgxCurve::SPARE_BITS).map(|bits| {
        let position = (libm::log2f(f32::from_bits(bits)) + 10.0) / 16.5;
        SIGMOID.iter().fold(0.0, |sum, coefficient| sum * position + coefficient)
    });
    AgxCurve(entries.collect())
});

impl AgxCurve {
    /// From 10 stops below middle grey to 6.5 above.
    const DARKEST: f32 = 1.0 / 1024.0;
    const BRIGHTEST: f32 = 64.0 * SQRT_2;
    const SPARE_BITS: u32 = 17;

    #[inline]
    fn at(&self, greys: f32) -> f32 {
        let bits = greys.clamp(Self::DARKEST, Self::BRIGHTEST).to_bits() - Self::DARKEST.to_bits();
        let (entry, rest) = ((bits >> Self::SPARE_BITS) as usize, bits % (1 << Self::SPARE_BITS));
        self.0[entry].lerp(self.0[entry + 1], rest as f32 / (1 << Self::SPARE_BITS) as f32)
    }
}

/// The nearest 8-bit level to a value from 0 to 1.
pub(super) fn linear_level(value: f32) -> u8 {
    (value * 255.0 + 0.5) as u8
}

/// Finds the nearest sRGB level exactly, without raising to a power.
struct SrgbLevels {
    /// The level at the start of each equal step of linear light. No step spans more than two levels.
    at_step: [u8; Self::STEPS + 1],
    /// The linear value at which each level gives way to the next.
    ends: [f32; 256],
}

static SRGB_LEVELS: LazyLock<SrgbLevels> = LazyLock::new(|| {
    let ends: [f32; 256] = std::array::from_fn(|level| srgb_to_linear((level as f32 + 0.5) / 255.0));
    let level_at = |step| ends.partition_point(|&end| end <= step as f32 / SrgbLevels::STEPS as f32) as u8;
    SrgbLevels { at_step: std::array::from_fn(level_at), ends }
});

impl SrgbLevels {
    const STEPS: usize = 4096;

    #[inline]
    fn nearest(&self, value: f32) -> u8 {
        let value = value.clamp(0.0, 1.0);
        let level = self.at_step[(value * Self::STEPS as f32) as u16 as usize];
        level + u8::from(value >= self.ends[usize::from(level)])
    }
}

/// Undoes the sRGB curve (IEC 61966-2-1).
pub fn srgb_to_linear(encoded: f32) -> f32 {
    if encoded <= 0.04045 { encoded / 12.92 } else { libm::powf((encoded + 0.055) / 1.055, 2.4) }
}
