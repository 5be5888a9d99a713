//! Hits, against a brute-force intersector in `f64`.

use gpurt::Device;
use gpurt::glam::{DAffine3, DMat3, DQuat, DVec2, DVec3, Vec3};
use gpurt::scene::*;

use crate::harness::*;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! { both: [hits_match_brute_force, a_closed_mesh_lets_no_light_in, ties_go_to_the_first_object] }
}

/// The distance to the plane of `u` and `v`, and the coordinates there.
pub fn hit_parallelogram(origin: DVec3, direction: DVec3, corner: DVec3, u: DVec3, v: DVec3) -> (f64, DVec2) {
    let solution = DMat3::from_cols(u, v, -direction).inverse() * (origin - corner);
    (solution.z, solution.truncate())
}

pub fn hit_shape(origin: DVec3, direction: DVec3, shape: Shape) -> Option<f64> {
    let distance = match shape {
        Shape::Sphere { center, radius } => {
            let b = direction.dot(center - origin);
            let root = (b * b - origin.distance_squared(center) + radius * radius).sqrt();
            if b > root { b - root } else { b + root }
        }
        Shape::Plane { point, normal } => normal.dot(point - origin) / normal.dot(direction),
        Shape::Quad { corner, u, v } => {
            let (distance, uv) = hit_parallelogram(origin, direction, corner, u, v);
            (uv.min_element() >= 0.0 && uv.max_element() <= 1.0).then_some(distance)?
        }
        Shape::Disk { center, normal, radius } => {
            let distance = normal.dot(center - origin) / normal.dot(direction);
            (center.distance(origin + distance * direction) <= radius).then_some(distance)?
        }
    };
    (distance > 0.0).then_some(distance)
}

pub fn hit_triangle(origin: DVec3, direction: DVec3, [a, b, c]: [DVec3; 3]) -> Option<f64> {
    let (distance, uv) = hit_parallelogram(origin, direction, a, b - a, c - a);
    (distance > 0.0 && uv.min_element() >= 0.0 && uv.element_sum() <= 1.0).then_some(distance)
}

/// Shows its own index as its colour.
fn numbered(index: usize) -> Material {
    Material { unlit: true, color: Vec3::splat((index + 1) as f32 / 1024.0), ..Default::default() }
}

fn random_scene(random: &mut fastrand::Rng, shapes: usize, instances: usize) -> Scene {
    let mut scene = looking_at(random_point(random, 3.0).into(), random_point(random, 1.0).into(), 1);
    scene.camera.projection = Projection::Perspective { fov: 90.0 };
    (scene.settings.width, scene.settings.height) = (40, 40);
    for index in 0..shapes {
        let (place, u, v) = (random_point(random, 4.0), random_point(random, 1.0), random_point(random, 1.0));
        let shape = match index % 40 {
            39 => Shape::Plane { point: 3.0 * place, normal: place },
            kind if kind % 2 == 0 => Shape::Sphere { center: place, radius: 0.4 * u.x },
            kind if kind % 4 == 1 => Shape::Disk { center: place, normal: v, radius: u.x.abs() },
            _ => Shape::Quad { corner: place, u, v },
        };
        scene.add(shape, numbered(index));
    }
    for triangles in [1, 60] {
        let places: Vec<_> = (0..triangles).map(|_| random_point(random, 1.0)).collect();
        let positions =
            places.iter().flat_map(|place| [(); 3].map(|()| (place + random_point(random, 0.4)).as_vec3())).collect();
        scene.meshes.push(Mesh {
            positions,
            triangles: (0..triangles).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect(),
            ..Default::default()
        });
    }
    for index in 0..instances {
        let rotation = DQuat::from_scaled_axis(random_point(random, 3.0));
        let transform =
            DAffine3::from_scale_rotation_translation(random_point(random, 2.0), rotation, random_point(random, 4.0));
        let material = scene.add_material(numbered(shapes + index));
        scene.instances.push(Instance { mesh: (index + 1) % 2, material, transform });
    }
    scene
}

fn hits_match_brute_force(device: &Device) {
    let random = &mut fastrand::Rng::with_seed(1);
    for (shapes, instances) in [(1, 0), (9, 0), (17, 0), (300, 0), (0, 1), (0, 12), (100, 12)] {
        let scene = random_scene(random, shapes, instances);
        let mut triangles = Vec::new();
        for Instance { mesh, material, transform } in &scene.instances {
            let place =
                |vertex: u32| transform.transform_point3(scene.meshes[*mesh].positions[vertex as usize].as_dvec3());
            triangles.extend(scene.meshes[*mesh].triangles.iter().map(|corners| (corners.map(place), *material)));
        }
        let (origin, [right, up, forward]) = (scene.camera.position, scene.camera.axes());
        let number_at = |point: DVec2| {
            let direction = (forward + right * (point.x / 20.0 - 1.0) + up * (1.0 - point.y / 20.0)).normalize();
            let shapes = scene
                .objects
                .iter()
                .filter_map(|object| Some((hit_shape(origin, direction, object.shape)?, object.material)));
            let triangles = triangles
                .iter()
                .filter_map(|(corners, material)| Some((hit_triangle(origin, direction, *corners)?, *material)));
            shapes.chain(triangles).min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, material)| material + 1)
        };
        for (index, pixel) in render(device, &scene).pixels.iter().enumerate() {
            let (x, y) = (index as u32 % 40, index as u32 / 40);
            assert_eq!(
                (pixel[0] * 1024.0) as usize,
                number_at(first_sample_at(x, y)),
                "{shapes} shapes, {instances} instances, ({x}, {y})"
            );
        }
    }
}

/// Where in the image a pixel's first sample lies, with a seed of 0.
fn first_sample_at(x: u32, y: u32) -> DVec2 {
    use crate::shader::uint;
    let packed = gpurt::pack::Packed::new(&Scene::default()).unwrap();
    let globals = &packed.globals(&[]);
    let mut path = crate::call!(globals, start_path(uint(x | y << 16), uint(0), uint(0)));
    path.dimension = uint(0);
    let [across, down] = crate::call!(globals, random_pair(&mut path, uint(0)));
    DVec2::new(f64::from(x) + f64::from(across[0]), f64::from(y) + f64::from(down[0]))
}

/// Integer vertices, and a camera whose rays run along their rows, put many rays on edges.
fn a_closed_mesh_lets_no_light_in(device: &Device) {
    const HALF: i32 = 16;
    let mut mesh = Mesh::default();
    for (axis, side) in [0, 1, 2].into_iter().flat_map(|axis| [(axis, -HALF), (axis, HALF)]) {
        for (u, v) in (-HALF..HALF).flat_map(|u| (-HALF..HALF).map(move |v| (u, v))) {
            let first = mesh.positions.len() as u32;
            mesh.positions.extend([(u, v), (u + 1, v), (u + 1, v + 1), (u, v + 1)].map(|(u, v)| {
                let mut corner = [side as f32, u as f32, v as f32];
                corner.rotate_right(axis);
                Vec3::from(corner)
            }));
            mesh.triangles.extend([[first, first + 1, first + 2], [first, first + 2, first + 3]]);
        }
    }
    let samples = if device.info().software { 8 } else { 512 };
    let views = [
        ([0.0, 0.0, -1.0], 150.0),
        ([1.0, 1.0, 1.0], 1e-5),
        ([1.0, 0.0, 1.0], 1e-5),
        ([0.0, 0.0, 1.0], 1e-5),
        ([16.0, 3.0, 5.0], 1e-5),
    ];
    for (look_at, fov) in views {
        let mut scene = looking_at([0.0; 3], look_at, samples);
        scene.camera.projection = Projection::Perspective { fov };
        (scene.settings.width, scene.settings.height, scene.settings.max_bounces) = (24, 24, 3);
        scene.sky = Sky::Color(Vec3::splat(1e6));
        scene.meshes.push(mesh.clone());
        let material = scene.add_material(Material::diffuse(Vec3::ONE));
        scene.instances.push(Instance { mesh: 0, material, transform: DAffine3::IDENTITY });
        assert_eq!(mean(&render(device, &scene)), Vec3::ZERO, "looking at {look_at:?}");
    }
}

fn ties_go_to_the_first_object(device: &Device) {
    for copies in [2, 40, 1000] {
        let mut scene = looking_at([0.0, 0.0, 3.0], [0.0; 3], 1);
        (0..copies).for_each(|index| scene.add(sphere([0.0; 3], 1.0), numbered(index)));
        assert_eq!(mean(&render(device, &scene)), numbered(0).color, "{copies} copies");
    }
}
