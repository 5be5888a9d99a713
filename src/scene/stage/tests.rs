use std::f32::consts::PI;

use glam::{DVec2, Vec3, dvec3};

use super::*;
use crate::scene::{Instance, Light, LightKind, Mesh, Projection};

fn model(positions: &[Vec3], triangles: &[[u32; 3]], transform: DAffine3) -> Model {
    Model {
        meshes: vec![Mesh { positions: positions.to_vec(), triangles: triangles.to_vec(), ..Mesh::default() }],
        materials: vec![Material::default()],
        instances: vec![Instance { mesh: 0, material: 0, transform }],
        ..Model::default()
    }
}

fn tetrahedron(transform: DAffine3) -> Model {
    model(&[Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z], &[[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]], transform)
}

/// Where each vertex lands, from -1 to 1 across and up the image.
fn projected(scene: &Scene) -> Vec<DVec2> {
    let Camera { position, look_at, up, projection: Projection::Perspective { fov }, .. } = scene.camera else {
        panic!("the framing camera has perspective")
    };
    let forward = (look_at - position).normalize();
    let right = forward.cross(up).normalize();
    let half_size = DVec2::new(f64::from(scene.settings.width) / f64::from(scene.settings.height), 1.0)
        * (0.5 * fov).to_radians().tan();
    let project = |point: &Vec3| {
        let offset = scene.instances[0].transform.transform_point3(point.as_dvec3()) - position;
        assert!(offset.dot(forward) > 0.0);
        DVec2::new(offset.dot(right), offset.dot(right.cross(forward))) / offset.dot(forward) / half_size
    };
    scene.meshes[0].positions.iter().map(project).collect()
}

#[test]
fn a_model_of_any_shape_and_place_just_fills_an_image_of_any_shape() {
    for scale in [DVec3::splat(1e-4), dvec3(50.0, 1.0, 1.0), dvec3(1.0, 50.0, -1.0), dvec3(1e5, 0.0, 1e5)] {
        for (width, height) in [(1200, 675), (100, 900)] {
            let transform = DAffine3::from_translation(dvec3(1e4, -3.0, 7.0)) * DAffine3::from_scale(scale);
            let staging = Staging { width: Some(width), height: Some(height), ..Staging::default() };
            let scene = Scene::stage(tetrahedron(transform), &staging).unwrap();
            scene.validate().unwrap();
            let furthest = projected(&scene).iter().map(|point| point.abs().max_element()).fold(0.0, f64::max);
            assert!((0.85..0.9).contains(&furthest), "{scale} at {width}x{height} reaches {furthest}");
        }
    }
}

#[test]
fn a_sheet_is_seen_from_its_front() {
    for (triangle, front) in [([0, 1, 2], DVec3::Z), ([0, 2, 1], DVec3::NEG_Z)] {
        let sheet = model(&[Vec3::ZERO, Vec3::X, Vec3::Y], &[triangle], DAffine3::IDENTITY);
        let camera = Scene::stage(sheet, &Staging::default()).unwrap().camera;
        assert!((camera.position - camera.look_at).normalize().abs_diff_eq(front, 1e-9));
    }
}

#[test]
fn a_z_up_model_stands_on_the_ground() {
    let model = tetrahedron(DAffine3::from_translation(5.0 * DVec3::Z));
    let scene = Scene::stage(model, &Staging { up: Up::Z, ground: true, ..Staging::default() }).unwrap();
    assert_eq!(scene.instances[0].transform.transform_point3(dvec3(1.0, -2.0, 1.0)), dvec3(1.0, 6.0, 2.0));
    let Shape::Plane { point, normal } = scene.objects[0].shape else { panic!("the ground is a plane") };
    assert!(normal == DVec3::Y && (4.999..5.0).contains(&point.y));
    assert!(scene.materials[scene.objects[0].material].catches_shadows);
}

#[test]
fn a_models_own_camera_is_chosen_by_name_or_index_and_shapes_the_image() {
    let mut model = tetrahedron(DAffine3::IDENTITY);
    model.cameras = [("Hero", 8.0, Some(0.5)), ("Far", 90.0, None)]
        .map(|(name, z, aspect)| {
            let camera = Camera { position: z * DVec3::Z, ..Camera::default() };
            ModelCamera { names: vec![name.to_owned()], camera, aspect }
        })
        .into();
    let stage = |camera: Option<&str>, width| {
        let staging = Staging { camera: camera.map(str::to_owned), width, ..Staging::default() };
        Scene::stage(model.clone(), &staging).map(|s| (s.camera.position.z, s.settings.width, s.settings.height))
    };
    assert_eq!(stage(None, None).unwrap(), (8.0, 600, 1200));
    assert_eq!(stage(Some("0"), Some(100)).unwrap(), (8.0, 100, 200));
    assert_eq!(stage(Some("far"), Some(160)).unwrap(), (90.0, 160, 90));
    assert!(stage(Some("auto"), None).unwrap().0 < 8.0);
    assert!(stage(Some("2"), None).unwrap_err().to_string().ends_with(r#"0 "Hero", 1 "Far", auto"#));
}

#[test]
fn the_studio_brings_white_paint_near_white_and_no_further() {
    let scene = Scene::stage(tetrahedron(DAffine3::IDENTITY), &Staging::default()).unwrap();
    let Sky::Image { image, strength: 1.0, .. } = &scene.sky else { panic!("the studio is an image") };
    let white_facing = |normal: Vec3| {
        let step = PI / image.height as f32;
        let texels = (0..image.height).flat_map(|y| (0..image.width).map(move |x| (x, y)));
        let shares = texels.map(|(x, y)| {
            let (longitude, polar) = ((x as f32 + 0.5) * step - PI, (y as f32 + 0.5) * step);
            let direction = Vec3::new(longitude.sin() * polar.sin(), polar.cos(), -longitude.cos() * polar.sin());
            image.pixel(x, y)[0] * direction.dot(normal.normalize()).max(0.0) * polar.sin() * step * step / PI
        });
        shares.sum::<f32>()
    };
    for lit in [Vec3::Y, Vec3::Z, Vec3::new(-1.0, 1.0, 1.0)] {
        assert!((0.7..1.15).contains(&white_facing(lit)), "{lit}: {}", white_facing(lit));
    }
    assert!(white_facing(Vec3::NEG_X) > white_facing(Vec3::X), "the key is on the camera's left");
    assert_eq!((scene.settings.look.exposure, scene.settings.look.tonemap), (0.0, Tonemap::Neutral));
}

#[test]
fn the_exposure_follows_a_models_own_lights() {
    let lit_by = |lux: f32| {
        let mut model = tetrahedron(DAffine3::IDENTITY);
        let kind = LightKind::Sun { direction: DVec3::NEG_Y, angle: 0.0 };
        model.lights.push(Light { kind, intensity: Color::splat(lux) });
        let scene = Scene::stage(model, &Staging::default()).unwrap();
        let Sky::Image { strength, .. } = scene.sky else { panic!("the studio is an image") };
        let gain = scene.settings.look.exposure.exp2();
        (gain * lux / PI, gain * strength)
    };
    for lux in [10.0, 683.0, 100_000.0] {
        let (white, fill) = lit_by(lux);
        assert!((1.0..=2.0).contains(&white) && (0.4..=0.7).contains(&fill), "{lux} lux: {white}, {fill}");
    }
    assert!(lit_by(0.01).1 > 0.99);
}

#[test]
fn a_model_file_loads_as_a_scene_unless_it_is_empty() {
    let folder = tempfile::tempdir().unwrap();
    let (part, empty) = (folder.path().join("Part.OBJ"), folder.path().join("empty.gltf"));
    std::fs::write(&part, "mtllib gone.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n").unwrap();
    std::fs::write(&empty, r#"{"asset": {"version": "2.0"}}"#).unwrap();
    let loaded = Scene::load(&part).unwrap();
    assert!(loaded.scene.instances.len() == 1 && loaded.warnings[0].contains("gone.mtl"));
    assert!(Scene::load(&empty).unwrap_err().to_string().ends_with("empty.gltf: the model has no surface to show"));
    let grounded = Staging { ground: true, ..Staging::default() };
    assert!(Scene::load_staged("cornell", &grounded).unwrap_err().to_string().contains("model file"));
}
