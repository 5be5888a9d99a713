//! Scenes whose radiance is known in closed form. Backends from one source can be wrong together.

use std::f32::consts::PI;
use std::sync::Arc;

use gpurt::Device;
use gpurt::glam::{DAffine3, DVec3, Vec3};
use gpurt::image::Image;
use gpurt::scene::*;

use crate::harness::*;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! {
        both: [
            diffuse_sphere_under_a_uniform_sky, glass_vanishes_in_a_uniform_sky, plane_under_a_point_light, plane_under_a_spot,
            plane_under_a_sun, plane_under_a_sphere_lamp, plane_under_a_quad_lamp, plane_under_a_disk_lamp,
            plane_under_a_mesh_lamp,
            plane_under_an_image_sky, bounces_add_a_geometric_series,
        ],
        cpu: [
            plane_under_a_plane_lamp, lamps_emit_from_the_front_only, glass_absorbs_by_beers_law, light_passes_thin_glass_and_alpha,
            near_and_far_clip, the_lens_blurs_by_its_radius, the_background_can_be_transparent, the_ground_catches_a_shadow,
        ],
    }
}

const ALBEDO: Vec3 = Vec3::new(0.8, 0.5, 0.2);
const TOLERANCE: f32 = 0.005;

/// The origin of a diffuse floor, seen from low down.
fn floor(samples: u32) -> Scene {
    let mut scene = looking_at([0.0, 0.1, 0.3], [0.0; 3], samples);
    scene.add(FLOOR, Material::diffuse(ALBEDO));
    scene
}

#[track_caller]
fn assert_irradiance(device: &Device, scene: &Scene, irradiance: f32) {
    assert_close(mean(&render(device, scene)), ALBEDO / PI * irradiance, TOLERANCE);
}

fn sphere_in_a_white_sky(material: Material) -> Scene {
    let mut scene = looking_at([0.0, 0.0, 3.0], [0.0; 3], 64);
    scene.camera.projection = Projection::Orthographic { height: 1.4 };
    scene.settings.max_bounces = 100;
    scene.sky = Sky::Color(Vec3::ONE);
    scene.add(sphere([0.0; 3], 1.0), material);
    scene
}

fn diffuse_sphere_under_a_uniform_sky(device: &Device) {
    for pixel in render(device, &sphere_in_a_white_sky(Material::diffuse(ALBEDO))).pixels {
        assert_close(Vec3::from_slice(&pixel), ALBEDO, 1e-5);
    }
}

fn glass_vanishes_in_a_uniform_sky(device: &Device) {
    for pixel in render(device, &sphere_in_a_white_sky(Material::glass(1.5))).pixels {
        assert_close(Vec3::from_slice(&pixel), Vec3::ONE, 1e-4);
    }
}

fn plane_under_a_point_light(device: &Device) {
    for radius in [0.0, 1.5] {
        let mut scene = floor(64);
        scene.lights.push(Light {
            kind: LightKind::Point { position: DVec3::new(3.0, 4.0, 0.0), radius },
            intensity: Vec3::splat(40.0),
        });
        assert_irradiance(device, &scene, 40.0 * 0.8 / 25.0);
    }
}

fn plane_under_a_spot(device: &Device) {
    let fade = (0.8 - 60f32.to_radians().cos()) / (20f32.to_radians().cos() - 60f32.to_radians().cos());
    for (inner_angle, outer_angle, share) in [(40.0, 50.0, 1.0), (20.0, 60.0, fade * fade), (10.0, 30.0, 0.0)] {
        let mut scene = floor(4);
        let kind = LightKind::Spot {
            position: DVec3::new(3.0, 4.0, 0.0),
            radius: 0.0,
            direction: DVec3::NEG_Y,
            inner_angle,
            outer_angle,
        };
        scene.lights.push(Light { kind, intensity: Vec3::splat(40.0) });
        assert_irradiance(device, &scene, share * 40.0 * 0.8 / 25.0);
    }
}

fn plane_under_a_sun(device: &Device) {
    for angle in [0.0, 40.0] {
        let mut scene = floor(64);
        scene.lights.push(Light {
            kind: LightKind::Sun { direction: DVec3::new(3.0, -4.0, 0.0), angle },
            intensity: Vec3::splat(3.0),
        });
        assert_irradiance(device, &scene, 3.0 * 0.8);
    }
}

fn plane_under_a_sphere_lamp(device: &Device) {
    let mut scene = floor(256);
    scene.add(sphere([3.0, 4.0, 0.0], 2.0), Material::emissive(Vec3::splat(5.0)));
    assert_irradiance(device, &scene, 5.0 * PI * (4.0 / 25.0) * 0.8);
}

/// The form factor to a parallel rectangle with a corner straight above, whose sides are given in heights.
fn corner_form_factor(x: f32, y: f32) -> f32 {
    let term = |a: f32, b: f32| a / a.hypot(1.0) * (b / a.hypot(1.0)).atan();
    (term(x, y) + term(y, x)) / (2.0 * PI)
}

fn plane_under_a_quad_lamp(device: &Device) {
    for height in [0.5, 8.0] {
        let mut scene = floor(256);
        scene.add(quad([0.0, height, 0.0], [2.0, 0.0, 0.0], [0.0, 0.0, 1.0]), Material::emissive(Vec3::splat(5.0)));
        assert_irradiance(device, &scene, 5.0 * PI * corner_form_factor(2.0 / height as f32, 1.0 / height as f32));
    }
}

/// The form factor to a parallel disk straight above is r^2 / (r^2 + h^2).
fn plane_under_a_disk_lamp(device: &Device) {
    for height in [0.5, 8.0] {
        let mut scene = floor(512);
        let disk = Shape::Disk { center: DVec3::Y * height, normal: DVec3::NEG_Y, radius: 1.5 };
        scene.add(disk, Material::emissive(Vec3::splat(5.0)));
        assert_irradiance(device, &scene, 5.0 * PI * 2.25 / (2.25 + (height * height) as f32));
    }
}

/// The lamp is a unit square, stretched and mirrored into place.
fn plane_under_a_mesh_lamp(device: &Device) {
    let mut scene = floor(512);
    let positions = vec![Vec3::ZERO, Vec3::X, Vec3::new(1.0, 0.0, 1.0), Vec3::Z];
    scene.meshes.push(Mesh { positions, triangles: vec![[0, 1, 2], [0, 2, 3]], ..Default::default() });
    let material = scene.add_material(Material::emissive(Vec3::splat(5.0)));
    let transform = DAffine3::from_translation(DVec3::Y) * DAffine3::from_scale(DVec3::new(-2.0, 3.0, 1.0));
    scene.instances.push(Instance { mesh: 0, material, transform });
    assert_irradiance(device, &scene, 5.0 * PI * corner_form_factor(2.0, 1.0));
}

/// A dim sky with one texel that overflows an f16. Filtering spreads a texel, and keeps its integral.
fn plane_under_an_image_sky(device: &Device) {
    let (width, height, row) = (256, 128, 32);
    let mut image = Image { width, height, pixels: vec![[0.5, 0.5, 0.5, 1.0]; (width * height) as usize] };
    image.pixels[(row * width + 77) as usize] = [1e5 + 0.5; 4];
    let mut scene = floor(512);
    scene.sky = Sky::Image { image: Arc::new(image), rotate: 30.0, strength: 2.0 };
    let (zenith_angle, step) = (PI * (row as f32 + 0.5) / height as f32, PI / height as f32);
    assert_irradiance(device, &scene, 2.0 * (0.5 * PI + 1e5 * step * step * zenith_angle.sin() * zenith_angle.cos()));
}

fn plane_under_a_plane_lamp() {
    let mut scene = floor(256);
    scene.add(Shape::Plane { point: DVec3::Y, normal: DVec3::NEG_Y }, Material::emissive(Vec3::splat(2.0)));
    assert_irradiance(&CPU, &scene, 2.0 * PI);
}

/// Inside a sphere that emits 1 everywhere, each bounce adds the next power of its albedo.
fn bounces_add_a_geometric_series(device: &Device) {
    for bounces in [0, 1, 2, 30] {
        let mut scene = looking_at([0.1, 0.2, 0.3], [1.0; 3], if bounces > 2 { 4096 } else { 64 });
        scene.settings.max_bounces = bounces;
        scene.add(sphere([0.0; 3], -1.0), Material { emission: Vec3::ONE, ..Material::diffuse(ALBEDO) });
        assert_close(mean(&render(device, &scene)), (0..=bounces).map(|n| ALBEDO.powf(n as f32)).sum(), TOLERANCE);
    }
}

fn lamps_emit_from_the_front_only() {
    for (emits_both_sides, share) in [(false, 0.0), (true, 1.0)] {
        let mut scene = floor(256);
        let lamp = Material { emits_both_sides, ..Material::emissive(Vec3::ONE) };
        scene.add(quad([0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [2.0, 0.0, 0.0]), lamp);
        assert_irradiance(&CPU, &scene, share * PI * corner_form_factor(2.0, 1.0));
    }
}

/// Head-on through a ball, with every order of reflection inside it.
fn glass_absorbs_by_beers_law() {
    let glass = Material { attenuation_color: ALBEDO, attenuation_distance: 4.0, ..Material::glass(1.5) };
    let mut scene = sphere_in_a_white_sky(glass);
    scene.camera.projection = Projection::Orthographic { height: 1e-4 };
    scene.settings.samples = 1024;
    let crossing = ALBEDO.powf(0.5);
    assert_close(mean(&render(&CPU, &scene)), 0.04 + 0.96 * 0.96 * crossing / (1.0 - 0.04 * crossing), TOLERANCE);
}

fn light_passes_thin_glass_and_alpha() {
    let thin = Material { solid: false, color: Vec3::splat(0.5), ..Material::glass(1.5) };
    let black = Material::diffuse(Vec3::ZERO);
    let blended = Material { alpha: 0.25, alpha_mode: AlphaMode::Blend, ..black.clone() };
    let [cut, kept] = [0.4, 0.6].map(|alpha| Material { alpha, alpha_mode: AlphaMode::Mask(0.5), ..black.clone() });
    for (shade, share) in [(thin, 0.96 * 0.5), (blended, 0.75), (cut, 1.0), (kept, 0.0), (Material::glass(1.5), 0.0)] {
        let mut scene = floor(16);
        scene.settings.max_bounces = 1;
        scene.add(quad([-1.0, 1.0, -1.0], [2.0, 0.0, 0.0], [0.0, 0.0, 2.0]), shade);
        scene.lights.push(Light {
            kind: LightKind::Point { position: 2.0 * DVec3::Y, radius: 0.0 },
            intensity: Vec3::splat(8.0),
        });
        assert_irradiance(&CPU, &scene, 2.0 * share);
    }
}

fn wall(depth: f64, left: f64) -> Shape {
    quad([left, -50.0, -depth], [100.0, 0.0, 0.0], [0.0, 100.0, 0.0])
}

/// Both are depths, so they cut the corners of a wide view where they cut its middle.
fn near_and_far_clip() {
    for (near, far, seen) in [(0.0, 1.1, 1.0), (1.1, 2.1, 2.0), (1.1, 1.9, 0.0)] {
        let mut scene = looking_at([0.0; 3], [0.0, 0.0, -1.0], 4);
        scene.camera = Camera { projection: Projection::Perspective { fov: 120.0 }, near, far, ..scene.camera };
        [1.0, 2.0]
            .into_iter()
            .for_each(|depth| scene.add(wall(depth, -50.0), Material::emissive(Vec3::splat(depth as f32))));
        assert_eq!(mean(&render(&CPU, &scene)), Vec3::splat(seen));
    }
}

/// At twice the focus distance a pixel sees a disk as large as the lens. An edge half a radius from its
/// middle cuts a segment off it.
fn the_lens_blurs_by_its_radius() {
    let mut scene = looking_at([0.0; 3], [0.0, 0.0, -1.0], 1024);
    scene.camera = Camera {
        projection: Projection::Perspective { fov: 1e-3 },
        aperture_radius: 0.2,
        focus_distance: Some(3.0),
        ..scene.camera
    };
    scene.add(wall(6.0, 0.1), Material::emissive(Vec3::ONE));
    assert_close(mean(&render(&CPU, &scene)), Vec3::splat(1.0 / 3.0 - 0.75f32.sqrt() / (2.0 * PI)), TOLERANCE);
}

fn the_background_can_be_transparent() {
    let mut scene = looking_at([0.0; 3], [0.0, 0.0, -1.0], 64);
    (scene.settings.width, scene.settings.height, scene.settings.transparent) = (3, 1, true);
    scene.camera.projection = Projection::Orthographic { height: 1.0 };
    scene.sky = Sky::Color(Vec3::ONE);
    scene.add(wall(1.0, 0.0), Material::diffuse(Vec3::splat(0.5)));
    let expected = [[0.0; 4], [0.25, 0.25, 0.25, 0.5], [0.5, 0.5, 0.5, 1.0]];
    for (pixel, expected) in render(&CPU, &scene).pixels.iter().zip(expected) {
        assert!((0..4).all(|c| (pixel[c] - expected[c]).abs() < 1e-5), "{pixel:?}");
    }
}

/// Under a uniform sky, the shadow's alpha is the form factor of what casts it.
fn the_ground_catches_a_shadow() {
    let mut scene = looking_at([0.0, 0.1, 0.3], [0.0; 3], 1024);
    scene.settings.transparent = true;
    scene.sky = Sky::Color(Vec3::ONE);
    scene.add(FLOOR, Material { catches_shadows: true, ..Material::diffuse(ALBEDO) });
    assert!(render(&CPU, &scene).pixels.iter().all(|pixel| *pixel == [0.0; 4]));
    scene.add(sphere([0.0, 2.0, 0.0], 1.0), Material::diffuse(ALBEDO));
    let alpha = render(&CPU, &scene).pixels.iter().map(|pixel| pixel[3]).sum::<f32>() / 64.0;
    assert_close(Vec3::splat(alpha), Vec3::splat(0.25), TOLERANCE);
}
