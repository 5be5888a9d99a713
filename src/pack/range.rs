//! How faint a scene's light may be, and how small the scene.

use glam::Vec3;

use super::{Packed, meshes, shapes};
use crate::scene::{Scene, Shape, Visible};
use crate::{Error, Result};

pub fn check_size(visible: &Visible) -> Result<()> {
    let sizes = shapes::extents(visible).chain(meshes::extents(visible)).map(|extent| extent.size);
    let has_plane = || visible.objects().any(|(_, object)| matches!(object.shape, Shape::Plane { .. }));
    match sizes.reduce(f64::max) {
        Some(largest) if largest < Scene::MIN_SIZE && !has_plane() => Err(Error::Invalid(format!(
            "the scene's largest object measures {largest:.1e}, and the limit is at least {:e}; scale all of it up",
            Scene::MIN_SIZE
        ))),
        _ => Ok(()),
    }
}

/// The least sample that counts. It follows the brightest source, far enough below it to lose nothing that shows, and far
/// enough above its product with a subnormal that no bit depends on whether a device flushes those.
pub fn least_light(packed: &Packed, visible: &Visible) -> Result<f32> {
    let brightest = f64::from(brightest_source(packed, visible));
    if brightest > 0.0 && brightest < Scene::MIN_BRIGHTNESS {
        let least = Scene::MIN_BRIGHTNESS;
        return Err(Error::Invalid(format!(
            "the scene's brightest light is {brightest:.1e}, and the limit is at least {least:e}; scale all of them up"
        )));
    }
    let power_of_two = |exponent| libm::ldexp(1.0, exponent);
    Ok((brightest * power_of_two(-90)).clamp(power_of_two(-100), power_of_two(-49)) as f32)
}

fn brightest_source(packed: &Packed, visible: &Visible) -> f32 {
    let (scene, sky) = (visible.scene, packed.params.sky);
    let texels = packed.heap.slice::<[f32; 4]>(sky.texels, sky.size.x as usize * sky.size.y as usize);
    let skies = texels.iter().map(|texel| Vec3::from_slice(texel)).chain([sky.bottom, sky.top]);
    let lamps = visible.materials().map(|index| &scene.materials[index]);
    let lamps = lamps.map(|material| if material.unlit { material.color } else { material.emission });
    let lights = scene.lights_in_use().map(|light| light.intensity);
    skies.chain(lamps).chain(lights).fold(scene.settings.ambient, Vec3::max).max_element()
}
