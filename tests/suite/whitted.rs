//! Whitted's pixels, worked out from its formula.

use std::f32::consts::PI;

use gpurt::Device;
use gpurt::glam::{DVec3, Vec3};
use gpurt::scene::*;

use crate::harness::*;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! {
        both: [
            ambient_and_diffuse_for_each_light, phong_highlight_and_mirror_ray, glass_casts_a_partial_shadow, a_tree_16_deep,
            equals_one_bounce_of_path_on_a_diffuse_scene,
        ],
        cpu: [many_lights_are_picked_at_random],
    }
}

const COLOR: Vec3 = Vec3::new(0.8, 0.5, 0.2);

/// The origin of a floor, seen from 45 degrees.
fn floor(material: Material) -> Scene {
    let mut scene = looking_at([-1.0, 1.0, 0.0], [0.0; 3], 2);
    scene.settings.integrator = Integrator::Whitted;
    scene.add(FLOOR, material);
    scene
}

fn point_light(position: [f64; 3], strength: f32) -> Light {
    Light { kind: LightKind::Point { position: position.into(), radius: 0.0 }, intensity: Vec3::splat(strength) }
}

fn ambient_and_diffuse_for_each_light(device: &Device) {
    let mut scene = floor(Material { emission: Vec3::splat(0.125), ..Material::diffuse(COLOR) });
    scene.settings.ambient = Vec3::new(0.1, 0.2, 0.3);
    scene.lights = vec![
        point_light([3.0, 4.0, 0.0], 50.0),
        point_light([0.0, -1.0, 0.0], 9.0),
        point_light([0.0, 2.0, 0.0], 4.0),
        point_light([0.0, 6.0, 8.0], 99.0),
    ];
    scene.add(sphere([0.0, 3.0, 4.0], 0.5), Material::diffuse(COLOR));
    let expected = 0.125 + scene.settings.ambient * COLOR + COLOR / PI * (2.0 * 0.8 + 1.0);
    assert_close(mean(&render(device, &scene)), expected, 1e-4);
}

fn phong_highlight_and_mirror_ray(device: &Device) {
    let mut scene = floor(Material::metal(COLOR, 0.5));
    scene.sky = Sky::Color(Vec3::splat(0.25));
    scene.lights = vec![point_light([3.0, 4.0, 0.0], 50.0)];
    let (s, mirrored_light_on_view) = (2.0 / 0.25f32.powi(2) - 2.0, (0.6 + 0.8) * 0.5f32.sqrt());
    let kr = COLOR + (1.0 - COLOR) * (1.0 - 0.5f32.sqrt()).powi(5);
    let expected = 2.0 * COLOR * (s + 2.0) / (2.0 * PI) * mirrored_light_on_view.powf(s) + kr * 0.25;
    assert_close(mean(&render(device, &scene)), expected, 1e-4);
}

fn glass_casts_a_partial_shadow(device: &Device) {
    let mut scene = floor(Material::diffuse(COLOR));
    scene.lights = vec![point_light([0.0, 4.0, 0.0], 16.0)];
    scene.add(sphere([0.0, 2.0, 0.0], 0.5), Material { color: Vec3::splat(0.9), ..Material::glass(1.5) });
    assert_close(mean(&render(device, &scene)), COLOR / PI * (0.96f32 * 0.9).powi(2), 1e-4);
}

/// Straight down through four slabs that reflect a quarter at each face, to a bright sky. Every hit forks.
fn a_tree_16_deep(device: &Device) {
    const FACES: i32 = 8;
    fn radiance(face: i32, step: i32, bounces_left: u32) -> f32 {
        match face {
            -1 => 0.0,
            FACES => 1.0,
            _ if bounces_left == 0 => 0.0,
            _ => {
                0.25 * radiance(face - step, -step, bounces_left - 1)
                    + 0.75 * radiance(face + step, step, bounces_left - 1)
            }
        }
    }
    let mut scene = looking_at([0.0, 1.0, 0.0], [0.0; 3], 4);
    scene.sky = Sky::Gradient { bottom: Vec3::ONE, top: Vec3::ZERO };
    (scene.settings.integrator, scene.settings.max_bounces) = (Integrator::Whitted, 16);
    for face in 0..FACES {
        let normal = if face % 2 == 0 { DVec3::Y } else { DVec3::NEG_Y };
        scene.add(Shape::Plane { point: DVec3::NEG_Y * f64::from(face), normal }, Material::glass(3.0));
    }
    assert_close(mean(&render(device, &scene)), Vec3::splat(radiance(0, 1, 16)), 0.005);
}

fn equals_one_bounce_of_path_on_a_diffuse_scene(device: &Device) {
    let mut scene = floor(Material::diffuse(COLOR));
    scene.camera = Camera {
        position: DVec3::new(0.0, 2.0, 4.0),
        projection: Projection::Perspective { fov: 30.0 },
        ..scene.camera
    };
    (scene.settings.samples, scene.settings.max_bounces) = (512, 1);
    scene.add(sphere([0.0, 0.5, 0.0], 0.5), Material::diffuse(1.0 - COLOR));
    scene.add(sphere([2.0, 3.0, 0.0], 0.7), Material::emissive(Vec3::splat(6.0)));
    scene.add(quad([-2.0, 3.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 2.0]), Material::emissive(Vec3::splat(4.0)));
    scene.lights = vec![point_light([0.0, 2.0, -3.0], 9.0)];
    let whitted = mean(&render(device, &scene));
    scene.settings.integrator = Integrator::Path;
    assert_close(whitted, mean(&render(device, &scene)), 0.005);
}

fn many_lights_are_picked_at_random() {
    let mut scene = floor(Material::diffuse(COLOR));
    scene.settings.samples = 64;
    let around = |i: u32| DVec3::new(3.0 * f64::from(i).cos(), 4.0, 3.0 * f64::from(i).sin()).to_array();
    scene.lights = (0..500).map(|i| point_light(around(i), 0.1)).collect();
    assert_close(mean(&render(&CPU, &scene)), COLOR / PI * 2.0 * 0.8, 0.005);
}
