//! Lights that were set up in Blender.

use std::f64::consts::PI;

use super::json::Json;
use crate::image::Tonemap;
use crate::scene::{Light, LightKind, Model};

/// What Blender's exporter multiplies lights by, since version 3.4 and by default. It leaves emissive materials alone.
const LUMENS_PER_WATT: f64 = 683.0;

/// Gives the lights of a file from Blender the strength that they had there, beside its emissive materials and any sky,
/// and Blender's default view transform.
pub fn restore_lighting(root: Json, model: &mut Model) {
    let generator = root.get("asset").get("generator").text().unwrap_or_default();
    let Some((_, version)) = generator.split_once("Blender I/O v") else { return };
    let version = Vec::from_iter(version.split('.').map_while(|number| number.parse::<u32>().ok()));
    if version < vec![3, 4] || model.lights.is_empty() {
        return;
    }
    model.tonemap = Some(Tonemap::Agx);
    let mode = Mode::of(root);
    for Light { kind, intensity } in &mut model.lights {
        let is_sun = matches!(kind, LightKind::Sun { .. });
        *intensity *= (Mode::Unitless.factor(is_sun) / mode.factor(is_sun)) as f32;
        if let LightKind::Spot { inner_angle, outer_angle, .. } = kind {
            *inner_angle = inner_angle_as_in_cycles(*inner_angle, *outer_angle);
        }
    }
}

/// The exporter's lighting modes.
#[derive(Clone, Copy)]
enum Mode {
    Standard,
    Unitless,
    Raw,
}

impl Mode {
    /// A file does not name its mode. But people type round numbers, so it is the one under which each light had such a
    /// strength in Blender, or else the default.
    fn of(root: Json) -> Self {
        let explains = |mode: &Self| {
            root.extension("KHR_lights_punctual").get("lights").items().all(|light| {
                let is_sun = light.get("type").text() == Some("directional");
                is_round(light.get("intensity").or(1.0).unwrap_or(1.0) / mode.factor(is_sun))
            })
        };
        [Self::Standard, Self::Unitless, Self::Raw].into_iter().find(explains).unwrap_or(Self::Standard)
    }

    /// A light's intensity in the file, over its strength in Blender.
    fn factor(self, is_sun: bool) -> f64 {
        let per_steradian = if is_sun { 1.0 } else { 1.0 / (4.0 * PI) };
        match self {
            Self::Standard => per_steradian * LUMENS_PER_WATT,
            Self::Unitless => per_steradian,
            Self::Raw => 1.0,
        }
    }
}

/// Whether it has at most three significant digits, to the precision of an `f32`.
fn is_round(number: f64) -> bool {
    format!("{number:.2e}").parse().is_ok_and(|rounded: f64| (rounded - number).abs() <= 2e-7 * number)
}

/// Cycles fades a spot by a smoothstep over `blend` of the cone's height, which the exporter turns into a share of its
/// angle. glTF's squared ramp gives the same light over three quarters of that height. Angles are degrees.
fn inner_angle_as_in_cycles(inner: f64, outer: f64) -> f64 {
    if inner >= outer {
        return inner;
    }
    let (blend, edge) = (1.0 - inner / outer, libm::cos(outer.to_radians()));
    libm::acos(edge + 0.75 * blend * (1.0 - edge)).to_degrees().min(outer)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::scene::Color;

    #[test]
    fn each_mode_gives_the_strength_in_blender() {
        // 1000 W in the three modes, and a weak light whose strength nobody typed.
        for (in_file, watts) in
            [(54351.41306588226, 1000.0), (79.57747154594767, 1000.0), (1000.0, 1000.0), (0.67101, 0.0123458)]
        {
            let lights = json!({"lights": [{"type": "point", "intensity": in_file}]});
            let asset = json!({"generator": "Khronos glTF Blender I/O v5.3.43"});
            let root = json!({"asset": asset, "extensions": {"KHR_lights_punctual": lights}});
            let kind = LightKind::Point { position: Default::default(), radius: 0.0 };
            let mut model =
                Model { lights: vec![Light { kind, intensity: Color::splat(in_file as f32) }], ..Model::default() };
            restore_lighting(Json::new(&root), &mut model);
            let found = 4.0 * PI * f64::from(model.lights[0].intensity.x);
            assert!((found / watts - 1.0).abs() < 1e-4, "{in_file}: {found} W");
        }
    }
}
