//! The built-in studio: three soft boxes over a grey backdrop, and an exposure that suits a model's own lights.

use std::f64::consts::PI;
use std::sync::Arc;

use glam::DVec3;

use super::irradiance::typical_irradiance;
use crate::image::Image;
use crate::scene::{Color, Light, LightKind, Scene, Sky};

/// A rectangle of light. Angles are degrees, and the azimuth runs from behind the camera toward its right.
struct SoftBox {
    azimuth: f32,
    elevation: f32,
    width: f32,
    height: f32,
    radiance: f32,
}

/// The key, the fill and the rim. All hang above the view, and together they bring white paint to about 1.
const SOFT_BOXES: [SoftBox; 3] = [
    SoftBox { azimuth: -46.0, elevation: 40.0, width: 46.0, height: 30.0, radiance: 8.0 },
    SoftBox { azimuth: 55.0, elevation: 26.0, width: 44.0, height: 28.0, radiance: 1.6 },
    SoftBox { azimuth: 160.0, elevation: 54.0, width: 60.0, height: 16.0, radiance: 4.0 },
];
/// The angle over which a soft box's edge fades.
const FEATHER: f32 = 6.0;
/// The backdrop's radiance straight down, at the horizon and straight up.
const BACKDROP: [f32; 3] = [0.27, 0.23, 0.12];
/// Lit by the studio, such a ground is as bright as the backdrop, and so does not stand out in glass and mirrors.
pub const GROUND_ALBEDO: f32 = 0.25;
const ROWS: u32 = 128;

pub struct Lighting {
    pub sky: Sky,
    /// With `ambient`, they stand in for the sky where it gives no light.
    pub suns: Vec<Light>,
    pub ambient: Color,
    /// In stops.
    pub exposure: f32,
}

/// Lights that call for no more stops than this are in the units of sky images, and show beside one as they are.
const STOPS_THAT_SUIT_A_SKY: u32 = 2;

/// A model's own lights may be of any strength, so the exposure follows them, and the studio or `sky` becomes their fill.
/// For a sheet that is seen from below, the studio is upside down.
pub fn light(scene: &Scene, sky: Option<&Sky>, is_from_below: bool) -> Lighting {
    let upward = if is_from_below { -1.0 } else { 1.0 };
    // The radiance of white paint that is half turned to the lights.
    let white = 0.5 * typical_irradiance(scene) / PI;
    // Whole stops keep the gain exact.
    let stops = (0..50).find(|&stops| white <= (1u64 << stops) as f64).unwrap_or(50);
    let strength = ((1u64 << stops) as f64 - 0.6 * white).max(0.0) as f32;
    let stops = if sky.is_some() && stops <= STOPS_THAT_SUIT_A_SKY { 0 } else { stops };
    let view = scene.camera.position - scene.camera.look_at;
    // Rounding hides the last bits of `atan2`, which differ between machines.
    let rotate = libm::atan2(view.x, view.z).to_degrees().round();
    Lighting {
        sky: sky
            .map_or_else(|| Sky::Image { image: Arc::new(paint(upward)), rotate, strength }, |sky| scaled(sky, stops)),
        suns: SOFT_BOXES.iter().map(|lamp| lamp.as_sun(rotate, upward, strength)).collect(),
        ambient: Color::splat(strength * BACKDROP[1].midpoint(BACKDROP[2])),
        exposure: 0.0 - stops as f32,
    }
}

fn scaled(sky: &Sky, stops: u32) -> Sky {
    let gain = (1u64 << stops) as f32;
    match sky.clone() {
        Sky::Color(color) => Sky::Color(color * gain),
        Sky::Gradient { bottom, top } => Sky::Gradient { bottom: bottom * gain, top: top * gain },
        Sky::Image { image, rotate, strength } => Sky::Image { image, rotate, strength: strength * gain },
    }
}

impl SoftBox {
    /// All of its light, from its middle.
    fn as_sun(&self, rotate: f64, upward: f32, strength: f32) -> Light {
        let (right, back) = libm::sincos((f64::from(self.azimuth) + rotate).to_radians());
        let (up, level) = libm::sincos(f64::from(upward * self.elevation).to_radians());
        let solid_angle = self.width.to_radians() * self.height.to_radians() * level as f32;
        Light {
            kind: LightKind::Sun { direction: -DVec3::new(right * level, up, back * level), angle: 0.0 },
            intensity: Color::splat(strength * self.radiance * solid_angle),
        }
    }
}

/// The studio as seen by a camera that looks along -z. Plain arithmetic makes it the same on every machine.
fn paint(upward: f32) -> Image {
    let degrees = |cell: u32| (cell as f32 + 0.5) * (180.0 / ROWS as f32);
    let cells = (0..ROWS).flat_map(|row| (0..2 * ROWS).map(move |column| (row, column)));
    let grays = cells.map(|(row, column)| radiance(-degrees(column), upward * (90.0 - degrees(row))));
    Image { width: 2 * ROWS, height: ROWS, pixels: grays.map(|gray| [gray, gray, gray, 1.0]).collect() }
}

fn radiance(azimuth: f32, elevation: f32) -> f32 {
    let [below, horizon, above] = BACKDROP;
    let pole = if elevation < 0.0 { below } else { above };
    let backdrop = horizon + (pole - horizon) * smoothstep(elevation.abs() / 75.0);
    let inside = |offset: f32, span: f32| smoothstep(0.5 + (0.5 * span - offset.abs()) / FEATHER);
    SOFT_BOXES.iter().fold(backdrop, |sum, lamp| {
        let turn = (azimuth - lamp.azimuth + 180.0).rem_euclid(360.0) - 180.0;
        sum + lamp.radiance * inside(turn, lamp.width) * inside(elevation - lamp.elevation, lamp.height)
    })
}

fn smoothstep(x: f32) -> f32 {
    let x = x.clamp(0.0, 1.0);
    x * x * (3.0 - 2.0 * x)
}
