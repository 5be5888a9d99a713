//! What cannot be seen changes nothing, and a picture in which nothing is seen says why.

use gpurt::glam::{DAffine3, DQuat, DVec3, Vec2, Vec3};
use gpurt::scene::*;
use gpurt::{Device, Pass, Renderer};

use crate::folder::Folder;
use crate::hard_scenes::placed;
use crate::harness::{CPU, FLOOR, assert_same_bits, looking_at, mean, sphere};
use crate::props::*;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! {
        both: [stray_vertices_in_files_do_not_sway_the_framing, a_plane_keeps_its_pattern_far_from_its_point],
        cpu: [
            what_cannot_be_seen_changes_no_bit, a_tilted_sheet_is_seen_face_on, a_blank_picture_says_why,
            a_bare_model_is_framed_or_lit_if_its_camera_sees_nothing,
        ],
    }
}

fn stray_vertices_in_files_do_not_sway_the_framing(device: &Device) {
    let [plain, others @ ..] = ["cube.obj", "unused-vertex.gltf", "zero-area.obj"].map(|name| {
        let mut renderer = Renderer::new(device, &staged(&fixture(name), 64, 1)).unwrap();
        renderer.pass(Pass::Id, renderer.film().region(), 1).unwrap()
    });
    assert!(mean(&plain).x > 0.5);
    others.iter().for_each(|other| assert_same_bits(other, &plain, "the outline"));
}

fn model_of(mesh: Mesh, material: Material, transform: DAffine3) -> Model {
    let instances = vec![Instance { mesh: 0, material: 0, transform }];
    Model { meshes: vec![mesh], materials: vec![material], instances, ..Model::default() }
}

fn on_stage(model: Model) -> Scene {
    let mut scene = Scene::stage(model, &Staging { width: Some(32), height: Some(32), ..Staging::default() }).unwrap();
    scene.settings.samples = 4;
    scene
}

fn what_cannot_be_seen_changes_no_bit() {
    fn add_far_ghosts(model: &mut Model, alpha: f32, alpha_mode: AlphaMode) {
        model.materials.push(Material { alpha, alpha_mode, ..Material::default() });
        let transform = DAffine3::from_translation(DVec3::splat(-3e7));
        model.instances.extend([(); 3].map(|()| Instance { mesh: 0, material: 1, transform }));
    }
    let changes: [fn(&mut Model); 6] = [
        |model| model.meshes[0].positions.push(Vec3::splat(-5e6)),
        |model| model.meshes[0].positions.push(Vec3::NAN),
        |model| {
            model.meshes[0].positions.extend([1e6, 2e6].map(Vec3::splat));
            model.meshes[0].triangles.extend([[0, 8, 8], [7, 8, 9]]);
        },
        |model| add_far_ghosts(model, 0.0, AlphaMode::Blend),
        |model| add_far_ghosts(model, 0.4, AlphaMode::Mask(0.5)),
        |model| {
            add_far_ghosts(model, 1.0, AlphaMode::Blend);
            let atlas = Bitmap::from_fn(8, 8, |x, _| [if x < 4 { 0 } else { 255 }; 4].into());
            model.materials[1].textures.insert(Slot::Color, Texture::Image(ImageTexture::new(atlas.into())));
            model.meshes.push(Mesh { uvs: [vec![Vec2::splat(0.25); 8], Vec::new()], ..cube() });
            model.instances[1..].iter_mut().for_each(|ghost| ghost.mesh = 1);
        },
    ];
    let plain = model_of(cube(), Material::default(), DAffine3::from_translation(DVec3::splat(5e6)));
    let reference = render(&CPU, &on_stage(plain.clone()));
    for (index, change) in changes.into_iter().enumerate() {
        let mut model = plain.clone();
        change(&mut model);
        assert_same_bits(&render(&CPU, &on_stage(model)), &reference, &format!("change {index}"));
    }
}

fn a_tilted_sheet_is_seen_face_on() {
    for normal in [[1.0, 0.0, -1.0], [-1.0, 1.0, 0.2], [0.3, -1.0, -1.0]].map(|it| DVec3::from(it).normalize()) {
        let turn = DAffine3::from_quat(DQuat::from_rotation_arc(DVec3::Y, normal));
        let scene = on_stage(model_of(square(0.0, 1.0), Material::default(), turn));
        let (camera, image) = (&scene.camera, render(&CPU, &scene));
        assert!(mean(&image).x > 0.4, "{normal} is lit");
        assert!(image.pixel(0, 0)[0] < 0.5, "{normal} has the backdrop behind it");
        assert!((camera.position - camera.look_at).normalize().abs_diff_eq(normal, 1e-6), "{normal}");
    }
}

fn a_plane_keeps_its_pattern_far_from_its_point(device: &Device) {
    let checker = Texture::Checker { colors: [Vec3::ONE, Vec3::splat(0.1)], squares: Vec2::splat(4.0) };
    for has_ball in [true, false] {
        let mut near = Scene { sky: Sky::Color(Vec3::ONE), ..looking_at([0.0, 1.5, 6.0], [0.0, 0.0, 3.0], 16) };
        near.camera.projection = Projection::Perspective { fov: 20.0 };
        near.add(FLOOR, Material { textures: [(Slot::Color, checker.clone())].into(), ..Material::diffuse(Vec3::ONE) });
        if has_ball {
            near.add(sphere([0.0, 1.0, 0.0], 1.0), Material::diffuse(GREY));
        }
        let mut far = placed(near.clone(), (1.0, 5e6));
        far.objects[0].shape = Shape::Plane { point: 5e6 * DVec3::Y, normal: DVec3::Y };
        let [near, far] = [near, far].map(|scene| render(device, &scene).pixels);
        assert!(near.iter().any(|pixel| pixel[0] > 0.8) && near.iter().any(|pixel| pixel[0] < 0.3));
        let difference: f32 = near.iter().zip(&far).map(|(near, far)| (near[0] - far[0]).abs()).sum();
        assert!(difference < 0.002 * near.len() as f32, "{difference}");
    }
}

fn a_blank_picture_says_why() {
    const BALL: &str = "[[sphere]]\ncenter = [0, 0, 0]\nradius = 1\n";
    const LIGHT: &str = "[[light]]\ntype = 'point'\nposition = [0, 5, 5]\n";
    let camera = |rest: &str| format!("[camera]\nposition = [0, 0, 5]\n{rest}\n");
    let (facing, folder) = (camera("look_at = [0, 0, 0]"), Folder::new());
    let complaint = |scene: String, flags: &str| {
        folder.write("a.toml", &scene);
        folder.complaint(&format!("render a.toml --width 16 --height 16 --samples 1024 {flags}"), 0)
    };
    for (scene, reason) in [
        (camera("look_at = [0, 0, 9]") + BALL + "[sky]", "faces away"),
        (camera("look_at = [0, 0, 0]\nfar = 2") + BALL + "[sky]", "`far`"),
        (format!("{facing}{BALL}material = {{ type = 'pbr', alpha = 0, alpha_mode = 'blend' }}\n[sky]"), "transparent"),
        (format!("{facing}[[sphere]]\ncenter = [0, 0, 5]\nradius = 1\n[sky]"), "inside a closed object"),
        (format!("{facing}{BALL}{LIGHT}strength = 1e-5"), "try an exposure"),
    ] {
        let message = complaint(scene, "-o a.png");
        assert!(message.contains("warning: ") && message.contains(reason), "{reason}: {message}");
    }
    for (scene, flags) in [
        (format!("{facing}{BALL}{LIGHT}strength = 1e-5"), "-o a.exr"),
        (format!("{facing}{BALL}{LIGHT}strength = 50"), "-o a.png --region 0,0,1,1"),
        ("[sky]".to_owned(), "-o a.png"),
        (format!("{facing}{}", BALL.replace("= 1", "= 0.01\nmaterial.type = 'emissive'")), "-o a.exr"),
    ] {
        let message = complaint(scene, flags);
        assert!(!message.contains("warning"), "{message}");
    }
}

fn a_bare_model_is_framed_or_lit_if_its_camera_sees_nothing() {
    for (position, look_at) in [(5.0, 9.0), (0.5, -1.0)] {
        let mut model = model_of(cube(), Material::diffuse(GREY), DAffine3::IDENTITY);
        let camera = Camera { position: position * DVec3::Z, look_at: look_at * DVec3::Z, ..Camera::default() };
        model.cameras.push(import::ModelCamera { names: Vec::new(), camera, aspect: None });
        let mut scene = on_stage(model);
        scene.settings.transparent = true;
        let [light, _, _, alpha] = render(&CPU, &scene).pixel(16, 16);
        assert!(alpha == 1.0 && (0.1..1.0).contains(&light), "{light} and {alpha} from {position}");
    }
}
