//! Scenes that break other renderers.

use std::f64::consts::PI;
use std::sync::Arc;

use gpurt::Device;
use gpurt::glam::{DAffine3, DVec3, Vec3};
use gpurt::image::Image;
use gpurt::scene::*;

use crate::harness::{self, CPU, assert_close, assert_same_bits, looking_at, mean, quad, sphere};
use crate::props::*;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! {
        both: [
            size_and_place_do_not_change_the_picture, contact_shadows_last, a_surface_just_inside_glass_is_hit,
            distant_and_vast_spheres_have_no_rings, a_vast_sphere_lamp_keeps_its_shape, a_camera_may_look_along_its_up,
            what_has_no_area_or_strength_is_absent, a_negative_radius_hollows_glass, the_first_of_two_surfaces_shows,
            a_million_samples_keep_a_constant, a_black_sky_image_is_absent,
        ],
        cpu: [
            a_far_speck_does_not_blur_the_scene, the_group_at_the_camera_is_the_precise_one,
            a_flattened_mesh_shows, a_mesh_built_in_code_gets_tangents,
            shadow_rays_alone_find_a_vast_sphere_lamp,
        ],
        vulkan: [unlike_surfaces_in_one_place_agree],
    }
}

/// Each is a scale, and then an offset along all three axes.
pub const PLACEMENTS: [(f64, f64); 6] = [(1e-3, 0.0), (1e3, 0.0), (1.0, 1e4), (1e-6, 0.0), (1e6, 0.0), (1e-3, -1e4)];

/// The scene at another size and place, where it gives the same picture.
pub fn placed(mut scene: Scene, (scale, offset): (f64, f64)) -> Scene {
    let place = |point: &mut DVec3| *point = *point * scale + offset;
    let camera = &mut scene.camera;
    [&mut camera.position, &mut camera.look_at].into_iter().for_each(place);
    camera.aperture_radius *= scale;
    if let Projection::Orthographic { height } = &mut camera.projection {
        *height *= scale;
    }
    for object in &mut scene.objects {
        match &mut object.shape {
            Shape::Sphere { center, radius } => (*center, *radius) = (*center * scale + offset, *radius * scale),
            Shape::Plane { point, .. } => place(point),
            Shape::Quad { corner, u, v } => (*corner, *u, *v) = (*corner * scale + offset, *u * scale, *v * scale),
            Shape::Disk { center, radius, .. } => (*center, *radius) = (*center * scale + offset, *radius * scale),
        }
    }
    let transform = DAffine3::from_translation(DVec3::splat(offset)) * DAffine3::from_scale(DVec3::splat(scale));
    scene.instances.iter_mut().for_each(|instance| instance.transform = transform * instance.transform);
    scene.materials.iter_mut().for_each(|material| material.attenuation_distance *= scale as f32);
    for light in &mut scene.lights {
        if let LightKind::Point { position, radius } | LightKind::Spot { position, radius, .. } = &mut light.kind {
            place(position);
            *radius *= scale;
            light.intensity *= (scale * scale) as f32;
        }
    }
    scene
}

fn still_life() -> Scene {
    let mut scene = looking_at([0.5, 2.0, 6.0], [0.0, 0.7, 0.0], 8);
    scene.camera = Camera { projection: Projection::Perspective { fov: 35.0 }, aperture_radius: 0.02, ..scene.camera };
    (scene.settings.width, scene.settings.height) = (64, 40);
    scene.sky = Sky::Gradient { bottom: Vec3::ZERO, top: Vec3::new(0.2, 0.3, 0.5) };
    let glass = Material { attenuation_color: GREY.with_y(0.9), attenuation_distance: 2.0, ..Material::glass(1.5) };
    scene.add(sphere([0.0, -1000.0, 0.0], 1000.0), Material::diffuse(GREY));
    scene.add(sphere([-1.7, 0.7, 0.0], 0.7), Material::diffuse(GREY.with_x(0.9)));
    scene.add(sphere([1.7, 0.7, 0.0], 0.7), glass);
    scene.add(quad([-1.0, 0.0, -1.5], [2.0, 0.0, 0.3], [0.0, 2.0, -0.2]), Material::metal(Vec3::splat(0.9), 0.2));
    scene.add(sphere([0.0, 0.35, 0.2], 0.15), Material::emissive(Vec3::splat(6.0)));
    add_mesh(&mut scene, square(0.02, 0.7), Material::diffuse(GREY.with_z(0.9)));
    scene.lights.push(point_light([-3.0, 4.0, 2.0], 40.0));
    scene
}

/// The random numbers are the same, so the picture changes far less than it does with another seed.
fn size_and_place_do_not_change_the_picture(device: &Device) {
    let reference = render(device, &still_life());
    let change = |scene: Scene| {
        let image = render(device, &scene);
        let values = image.pixels.as_flattened().iter().zip(reference.pixels.as_flattened());
        (values.map(|(a, b)| (a - b).abs()).sum::<f32>(), mean(&image))
    };
    let (noise, _) = change(Scene { settings: Settings { seed: 1, ..still_life().settings }, ..still_life() });
    for placement in PLACEMENTS {
        let (difference, brightness) = change(placed(still_life(), placement));
        assert!(difference < 0.05 * noise, "{placement:?}: {difference}, where noise gives {noise}");
        assert_close(brightness, mean(&reference), 2e-3);
    }
}

/// A plate hovers 2e-4 above the floor, and a low sun throws its shadow 2e-3 beyond its edge.
fn assert_contact_shadow(device: &Device, floor: fn(&mut Scene, f64, Material), finish: impl Fn(Scene) -> Scene) {
    for (edge, light) in [(1e-3, 0.0), (3e-3, 0.1 / 1.01f32.sqrt())] {
        let mut scene = from_above(1);
        scene.settings.max_bounces = 1;
        floor(&mut scene, 0.0, Material::diffuse(GREY));
        scene.add(quad([edge, 2e-4, -0.5], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]), Material::diffuse(Vec3::ZERO));
        scene.lights.push(sun([-1.0, -0.1, 0.0]));
        assert_every_pixel(&render(device, &finish(scene)), GREY * light, 2e-3);
    }
}

fn contact_shadows_last(device: &Device) {
    for (floor, placement) in FLOORS.into_iter().flat_map(|floor| PLACEMENTS.map(|placement| (floor, placement))) {
        assert_contact_shadow(device, floor, |scene| placed(scene, placement));
    }
}

fn a_far_speck_does_not_blur_the_scene() {
    for placement in [(1.0, 0.0), (1.0, 1e4)] {
        assert_contact_shadow(&CPU, FLOORS[1], |mut scene| {
            scene.add(sphere([1e4, -1e4, 1e4], 0.1), Material::diffuse(GREY));
            placed(scene, placement)
        });
    }
}

fn the_group_at_the_camera_is_the_precise_one() {
    assert_contact_shadow(&CPU, FLOORS[5], |scene| {
        let mut scene = placed(scene, (1.0, 5e6));
        (0..9).for_each(|x| scene.add(sphere([x.into(), 0.0, 0.0], 0.1), Material::diffuse(GREY)));
        scene
    });
}

/// Head-on, 96% of a lamp's light leaves the glass around it, and spreads by the square of the index.
fn a_surface_just_inside_glass_is_hit(device: &Device) {
    for floor in FLOORS {
        let mut scene = from_above(256);
        floor(&mut scene, 0.0, Material::glass(1.5));
        floor(&mut scene, -4e-5, Material::emissive(Vec3::ONE));
        assert_close(mean(&render(device, &scene)), Vec3::splat(0.96 / 2.25), 2e-3);
    }
}

/// A convex surface under a white sky shows its albedo, unless it shadows itself.
fn distant_and_vast_spheres_have_no_rings(device: &Device) {
    let views = [
        (sphere([0.0; 3], 1.0), [600.0, 0.0, 800.0], [0.0; 3], 0.08),
        (sphere([600.0, 0.0, 800.0], 1.0), [0.0; 3], [600.0, 0.0, 800.0], 0.08),
        (sphere([0.0, -1e5, 0.0], 1e5), [0.3, 2.0, 0.1], [0.0; 3], 150.0),
        (sphere([0.0, -1e5, 0.0], 1e5), [0.0, 2.0, 0.0], [100.0, 0.0, 30.0], 1.0),
    ];
    for (shape, position, look_at, fov) in views {
        let mut scene = looking_at(position, look_at, 4);
        scene.camera.projection = Projection::Perspective { fov };
        (scene.settings.width, scene.settings.height) = (32, 32);
        scene.sky = Sky::Color(Vec3::ONE);
        scene.add(shape, Material::diffuse(GREY));
        assert_every_pixel(&render(device, &scene), GREY, 1e-5);
    }
}

/// A wall stands a little above a glowing ground, or within a glowing hollow.
fn assert_vast_lamps(device: &Device, integrator: Integrator) {
    // The form factor from a patch to a sphere whose centre lies in its plane.
    let form_factor = |radius: f64, height: f64| {
        let radii = 1.0 + height / radius;
        let tangent = (radii * radii - 1.0).sqrt();
        (tangent.recip().atan() - tangent / (radii * radii)) / PI
    };
    for (radius, height) in [(1e5, 2e-3), (100.0, 1.0), (-1e5, 2e-3)] {
        let mut scene = looking_at([0.0, height, 1.0], [0.0, height, 0.0], 256);
        scene.settings.integrator = integrator;
        scene.add(sphere([0.0, -radius, 0.0], radius), Material::emissive(Vec3::ONE));
        scene.add(quad([-0.5, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.5, 0.0]), Material::diffuse(GREY));
        let seen = if radius > 0.0 { form_factor(radius, height) } else { 1.0 };
        assert_close(mean(&render(device, &scene)), GREY * seen as f32, 5e-3);
    }
}

fn a_vast_sphere_lamp_keeps_its_shape(device: &Device) {
    assert_vast_lamps(device, Integrator::Path);
}

/// Whitted's shading has no bounces to make up for a lamp that is aimed at wrongly.
fn shadow_rays_alone_find_a_vast_sphere_lamp() {
    assert_vast_lamps(&CPU, Integrator::Whitted);
}

/// As on a map, +x is to the right and -z is up. From below, +z is up.
fn a_camera_may_look_along_its_up(device: &Device) {
    for (height, lit_row) in [(5.0, 0), (-5.0, 1)] {
        let mut scene = looking_at([0.0, height, 0.0], [0.0; 3], 4);
        scene.camera.projection = Projection::Perspective { fov: 20.0 };
        (scene.settings.width, scene.settings.height) = (2, 2);
        scene.add(
            quad([0.0; 3], [2.0, 0.0, 0.0], [0.0, 0.0, -2.0]),
            Material { unlit: true, ..Material::diffuse(GREY) },
        );
        let mut expected = [[0.0, 0.0, 0.0, 1.0]; 4];
        expected[2 * lit_row + 1] = GREY.extend(1.0).into();
        assert_eq!(render(device, &scene).pixels, expected);
    }
}

fn what_has_no_area_or_strength_is_absent(device: &Device) {
    assert!(harness::render(device, &from_above(2)).pixels.iter().all(|pixel| *pixel == [0.0, 0.0, 0.0, 1.0]));

    let lamp = || Material::emissive(Vec3::splat(9.0));
    let mut plain = Scene { sky: Sky::default(), ..still_life() };
    add_mesh(&mut plain, square(0.05, 0.2), lamp());
    let reference = render(device, &plain);
    assert!(mean(&reference).min_element() > 0.05);
    let assert_unchanged = |what: &str, change: &dyn Fn(&mut Scene)| {
        let mut scene = plain.clone();
        change(&mut scene);
        assert_same_bits(&render(device, &scene), &reference, what);
    };
    assert_unchanged("flat triangles in a lamp", &|scene| {
        scene.meshes[1].positions.push(Vec3::new(0.0, 0.05, 0.2));
        scene.meshes[1].uvs[0].clear();
        scene.meshes[1].triangles.extend([[0, 0, 0], [0, 1, 1], [0, 4, 1]]);
    });
    assert_unchanged("lamps without area", &|scene| {
        add_mesh(scene, square(1.0, 0.0), lamp());
        add_mesh(scene, Mesh::default(), lamp());
        scene.add(sphere([0.0, 1.0, 0.0], 0.0), lamp());
        scene.add(quad([0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [2.0, 0.0, 0.0]), lamp());
    });
    assert_unchanged("lamps without strength", &|scene| {
        scene
            .lights
            .extend([point_light([0.0, 2.0, 0.0], 0.0), Light { intensity: Vec3::ZERO, ..sun([0.0, -1.0, 0.0]) }]);
        scene.add(sphere([-1.7, 0.7, 0.0], 0.1), Material::emissive(Vec3::ZERO));
    });
}

fn a_black_sky_image_is_absent(device: &Device) {
    for (texel, strength) in [(0.0, 1.0), (f32::NAN, 1.0), (-1.0, 1.0), (f32::INFINITY, 0.0)] {
        let image = Arc::new(Image { width: 4, height: 2, pixels: vec![[texel; 4]; 8] });
        let mut scene = Scene { sky: Sky::Image { image, rotate: 0.0, strength }, ..from_above(4) };
        FLOORS[0](&mut scene, 0.0, Material::diffuse(GREY));
        scene.lights.push(sun([0.0, -1.0, 0.0]));
        assert_every_pixel(&harness::render(device, &scene), GREY, 1e-6);
    }
}

/// A ray crosses a thin shell off centre, and meets a small lamp that lies where Snell's law sends it.
fn a_negative_radius_hollows_glass(device: &Device) {
    let (offset, inner, ior) = (0.5f64, 0.95, 1.5);
    // The angles in air and in glass, at the outer surface and at the inner one.
    let angles = [1.0, inner].map(|radius| ((offset / radius).asin(), (offset / radius / ior).asin()));
    let turn = 2.0 * ((angles[0].0 - angles[0].1) - (angles[1].0 - angles[1].1));
    let fresnel =
        |(a, b): (f64, f64)| (((a - b).sin() / (a + b).sin()).powi(2) + ((a - b).tan() / (a + b).tan()).powi(2)) / 2.0;
    let passed: f64 = angles.map(|pair| (1.0 - fresnel(pair)).powi(2)).iter().product();

    let mut scene = looking_at([offset, 0.0, 3.0], [offset, 0.0, 0.0], 1024);
    scene.settings.max_bounces = 4;
    scene.add(sphere([0.0; 3], 1.0), Material::glass(ior as f32));
    scene.add(sphere([0.0; 3], -inner), Material::glass(ior as f32));
    let lamp = DAffine3::from_rotation_y(turn).transform_point3(DVec3::new(offset, 0.0, -10.0));
    scene.add(sphere(lamp.into(), 0.01), Material::emissive(Vec3::ONE));
    assert_close(mean(&render(device, &scene)), Vec3::splat(passed as f32), 5e-3);
}

/// Nor does the second one shadow it.
fn the_first_of_two_surfaces_shows(device: &Device) {
    for floor in FLOORS {
        let mut scene = from_above(4);
        scene.sky = Sky::Color(Vec3::ONE);
        floor(&mut scene, 0.3, Material::diffuse(GREY));
        floor(&mut scene, 0.3, Material::diffuse(Vec3::X));
        assert_every_pixel(&render(device, &scene), GREY, 1e-5);
    }
}

/// Rounding decides between different kinds of surface.
fn unlike_surfaces_in_one_place_agree(gpu: &Device) {
    let mut scene = still_life();
    for (floor, blue) in FLOORS.into_iter().zip([0.0, 0.2, 0.4, 0.6, 0.8, 1.0]) {
        floor(&mut scene, 0.3, Material::diffuse(GREY.with_z(blue)));
    }
    assert_same_bits(&render(gpu, &scene), &render(&CPU, &scene), "six floors");
}

fn a_million_samples_keep_a_constant(device: &Device) {
    let color = Vec3::new(0.1, 0.7, 3.3);
    let mut scene = Scene { sky: Sky::Color(color), ..from_above(1_000_000) };
    (scene.settings.width, scene.settings.height) = (1, 1);
    assert_every_pixel(&harness::render(device, &scene), color, 1e-6);
}

fn a_flattened_mesh_shows() {
    let mut scene = from_above(1);
    add_mesh(&mut scene, square(1.0, 1.0), Material::emissive(GREY));
    scene.instances[0].transform = DAffine3::from_scale(DVec3::new(1.0, 0.0, 1.0));
    assert_every_pixel(&render(&CPU, &scene), GREY, 0.0);
}

/// The map leans the normal along u, which is +x, and along v, which is -z.
fn a_mesh_built_in_code_gets_tangents() {
    let local = Vec3::new(0.36, 0.48, 0.8);
    let mut material = Material::diffuse(GREY);
    material.textures.insert(Slot::Normal, Texture::Gradient { corners: [(local + 1.0) / 2.0; 4] });
    let normal = Vec3::new(local.x, local.z, -local.y);
    let mut scene = looking_at((3.0 * normal).as_dvec3().into(), [0.0; 3], 1);
    scene.settings.integrator = Integrator::Normals;
    add_mesh(&mut scene, square(0.0, 1.0), material);
    assert_every_pixel(&render(&CPU, &scene), (normal + 1.0) / 2.0, 1e-4);
}
