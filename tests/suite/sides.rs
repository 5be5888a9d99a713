//! Which side of a surface shows, is lit and gives light, and what happens where surfaces share a place.

use gpurt::glam::{DAffine3, DVec3, Vec3};
use gpurt::scene::*;
use gpurt::{Device, Pass, Renderer};

use crate::harness::{CPU, FLOOR, assert_close, assert_same_bits, looking_at, mean, quad, sphere};
use crate::props::*;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! {
        both: [
            an_outline_shell_lets_light_in, a_room_is_lit_from_outside_and_tight_from_within,
            a_closed_single_sided_object_keeps_its_shadow, of_faces_back_to_back_the_front_shows,
            light_from_behind_does_not_reach_the_front, a_flush_lamp_gives_its_full_light,
            a_lamp_gives_its_light_once_in_any_spelling,
        ],
        cpu: [a_roof_against_the_sky_keeps_its_shadow, a_moved_camera_cuts_away_other_walls, lamps_back_to_back_both_shine],
    }
}

fn single_sided(color: Vec3) -> Material {
    Material { hides_back: true, ..Material::diffuse(color) }
}

fn an_outline_shell_lets_light_in(device: &Device) {
    let [body, outlined] = ["body.gltf", "outlined.gltf"].map(|name| {
        let mut scene = staged(&fixture(name), 16, 256);
        scene.sky = Sky::Color(Vec3::ONE);
        Vec3::from_slice(&render(device, &scene).pixel(8, 8))
    });
    assert_close(outlined, body, 0.03);
}

/// A cube that faces inward, with a sun from above and behind the camera.
fn room(camera: [f64; 3]) -> Scene {
    let mut scene = looking_at(camera, [0.0, -1.0, 0.0], 4);
    add_mesh(&mut scene, inside_out(cube()), single_sided(GREY));
    scene.settings.max_bounces = 1;
    scene.lights.push(sun([0.0, -4.0, -3.0]));
    scene
}

fn a_room_is_lit_from_outside_and_tight_from_within(device: &Device) {
    assert_every_pixel(&render(device, &room([0.0, 4.0, 3.0])), GREY * 0.8, 1e-4);
    assert_every_pixel(&render(device, &room([0.0, 0.5, 0.5])), Vec3::ZERO, 0.0);
}

fn a_moved_camera_cuts_away_other_walls() {
    let views = [[0.0, 4.0, 3.0], [0.0, 0.5, 0.5], [0.0, 4.0, -3.0], [0.0, 4.0, 3.0]].map(room);
    let mut renderer = Renderer::new(&CPU, &views[0]).unwrap();
    for scene in views {
        renderer.set_camera(scene.camera.clone()).unwrap();
        assert_same_bits(&renderer.render().unwrap(), &crate::harness::render(&CPU, &scene), "a new renderer");
    }
}

/// The camera looks into a room, at the floor beside a box that shares the room's mesh.
fn a_closed_single_sided_object_keeps_its_shadow(device: &Device) {
    let mut scene = room([4.0, 4.0, 2.0]);
    scene.lights = vec![sun([-1.0, -1.0, -1.0])];
    let (mesh, small) = (&mut scene.meshes[0], cube());
    mesh.triangles.extend(small.triangles.iter().map(|triangle| triangle.map(|corner| corner + 8)));
    mesh.positions.extend(small.positions.iter().map(|&corner| 0.05 * corner + Vec3::new(0.6, -0.4, 0.6)));
    assert_every_pixel(&render(device, &scene), Vec3::ZERO, 0.0);
    scene.meshes[0].triangles.truncate(12);
    assert_every_pixel(&render(device, &scene), GREY / 3f32.sqrt(), 1e-4);
}

fn a_roof_against_the_sky_keeps_its_shadow() {
    let mut scene = looking_at([0.0, 0.5, 4.0], [0.0, 0.5, 0.0], 4);
    scene.camera.projection = Projection::Perspective { fov: 30.0 };
    scene.add(FLOOR, Material::diffuse(GREY));
    add_mesh(&mut scene, square(1.0, 2.0), single_sided(Vec3::ZERO));
    scene.lights.push(sun([0.0, -1.0, 0.0]));
    let image = render(&CPU, &scene);
    // The floor under the roof, and in the sun behind it.
    assert!(image.pixel(4, 6)[0] == 0.0 && image.pixel(4, 4)[0] > 0.1);
}

fn of_faces_back_to_back_the_front_shows(device: &Device) {
    let mut renderer = Renderer::new(device, &staged(&fixture("inside-first.obj"), 64, 4)).unwrap();
    let albedo = renderer.pass(Pass::Albedo, renderer.film().region(), 4).unwrap();
    assert_eq!(albedo.pixel(32, 32), [1.0, 0.0, 0.0, 1.0]);
    assert!(albedo.pixels.iter().all(|[red, green, ..]| green <= red));

    let down = Shape::Disk { center: 0.3 * DVec3::Y, normal: DVec3::NEG_Y, radius: 3.0 };
    for floor in FLOORS {
        let mut scene = Scene { sky: Sky::Color(Vec3::ONE), ..from_above(4) };
        scene.add(down, Material::diffuse(Vec3::X));
        floor(&mut scene, 0.3, Material::diffuse(GREY));
        assert_every_pixel(&render(device, &scene), GREY, 1e-5);
    }
}

/// A cube with smoothed normals, which lean toward a light that its side faces away from.
fn light_from_behind_does_not_reach_the_front(device: &Device) {
    let mut scene = looking_at([3.0, 0.0, 0.0], [0.0; 3], 16);
    scene.camera.projection = Projection::Orthographic { height: 1.98 };
    (scene.settings.width, scene.settings.height) = (32, 32);
    let normals = cube().positions.iter().map(|corner| corner.normalize()).collect();
    add_mesh(&mut scene, Mesh { normals, ..cube() }, Material::diffuse(GREY));
    scene.lights.push(sun([0.2, -1.0, 0.0]));
    assert_every_pixel(&render(device, &scene), Vec3::ZERO, 0.0);
}

/// A white floor under whatever `add` puts at a height of 1.
fn floor_light(device: &Device, add: impl Fn(&mut Scene)) -> Vec3 {
    let mut scene = looking_at([0.0, 0.5, 0.0], [0.0; 3], 256);
    scene.settings.max_bounces = 1;
    scene.add(FLOOR, Material::diffuse(Vec3::ONE));
    add(&mut scene);
    mean(&render(device, &scene))
}

/// The form factor of a square of half side `half`, from a distance of 1 along its axis.
fn under_square(half: f32) -> Vec3 {
    let sine = half / half.hypot(1.0);
    Vec3::splat(4.0 / std::f32::consts::PI * sine * sine.atan())
}

fn lamp() -> Material {
    Material::emissive(Vec3::ONE)
}

/// It faces down.
fn panel(left: f64, right: f64) -> Shape {
    quad([left, 1.0, -1.0], [right - left, 0.0, 0.0], [0.0, 0.0, 2.0])
}

fn a_flush_lamp_gives_its_full_light(device: &Device) {
    let lamps: [fn(&mut Scene); 2] =
        [|scene| scene.add(panel(-1.0, 1.0), lamp()), |scene| add_mesh(scene, inside_out(square(1.0, 1.0)), lamp())];
    let ceilings: [fn(&mut Scene); 3] = [
        |scene| scene.add(Shape::Plane { point: DVec3::Y, normal: DVec3::NEG_Y }, Material::diffuse(GREY)),
        |scene| scene.add(panel(-7.0, 5.0), Material::diffuse(GREY)),
        |scene| add_mesh(scene, square(1.0, 7.0), Material::diffuse(GREY)),
    ];
    for (lamp, ceiling) in lamps.into_iter().flat_map(|lamp| ceilings.map(|ceiling| (lamp, ceiling))) {
        for order in [[lamp, ceiling], [ceiling, lamp]] {
            let light = floor_light(device, |scene| order.iter().for_each(|add| add(scene)));
            assert_close(light, under_square(1.0), 3e-3);
        }
    }
}

fn a_lamp_gives_its_light_once_in_any_spelling(device: &Device) {
    let spellings: [fn(&mut Scene); 7] = [
        |scene| scene.add(panel(-1.0, 1.0), lamp()),
        |scene| scene.add(quad([1.0, 1.0, 1.0], [-2.0, 0.0, 0.0], [0.0, -0.0, -2.0]), lamp()),
        |scene| scene.add(panel(-0.3, 0.8), lamp()),
        |scene| scene.add(Shape::Disk { center: DVec3::Y, normal: DVec3::NEG_Y, radius: 0.9 }, lamp()),
        |scene| add_mesh(scene, inside_out(square(1.0, 1.0)), lamp()),
        |scene| add_mesh(scene, square(1.0, 1.0), Material { emits_both_sides: true, ..lamp() }),
        |scene| {
            add_mesh(scene, inside_out(square(0.0, 0.5)), lamp());
            let turned = DAffine3::from_rotation_y(90f64.to_radians()) * DAffine3::from_scale(DVec3::splat(2.0));
            scene.instances.last_mut().unwrap().transform = DAffine3::from_translation(DVec3::Y) * turned;
        },
    ];
    for (first, second) in [0, 4].into_iter().flat_map(|first| spellings.map(|second| (spellings[first], second))) {
        let light = floor_light(device, |scene| [first, second].iter().for_each(|add| add(scene)));
        assert_close(light, under_square(1.0), 0.01);
    }
    let balls = |scene: &mut Scene| [0.0, -0.0].into_iter().for_each(|x| scene.add(sphere([x, 1.0, 0.0], 0.1), lamp()));
    assert_close(floor_light(device, balls), Vec3::splat(0.01), 3e-3);
}

fn lamps_back_to_back_both_shine() {
    let light = floor_light(&CPU, |scene| {
        add_mesh(scene, square(1.0, 1.0), Material::emissive(Vec3::splat(9.0)));
        add_mesh(scene, inside_out(square(1.0, 1.0)), lamp());
    });
    assert_close(light, under_square(1.0), 3e-3);
}
