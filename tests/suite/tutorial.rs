//! The classic first images, against their formulas.

use gpurt::Device;
use gpurt::glam::DVec3;
use gpurt::scene::Scene;

use crate::harness::*;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! { both: [solid, chessboard, gradient, normals] }
}

/// `expected` takes a column, and a row counted from the bottom. It gives `None` at an edge.
fn check(device: &Device, name: &str, size: (u32, u32), levels: u8, expected: impl Fn(u32, u32) -> Option<[u8; 3]>) {
    let scene = Scene::load(format!("{}/scenes/tutorial/{name}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap().scene;
    let image = render(device, &scene);
    assert_eq!((image.width, image.height), size);
    for (index, pixel) in (0..).zip(image.rgb8(&scene.settings.look)) {
        let (i, j) = (index % image.width, image.height - 1 - index / image.width);
        if let Some(wanted) = expected(i, j) {
            let close = pixel.iter().zip(wanted).all(|(value, wanted)| value.abs_diff(wanted) <= levels);
            assert!(close, "({i}, {j}) is {pixel:?}, and should be {wanted:?}");
        }
    }
}

fn bytes(color: DVec3) -> [u8; 3] {
    (255.99 * color).to_array().map(|value| value as u8)
}

fn solid(device: &Device) {
    check(device, "solid", (256, 256), 0, |_, _| Some([141, 71, 124]));
}

fn chessboard(device: &Device) {
    check(device, "chessboard", (256, 256), 0, |i, j| {
        Some(if (i / 32 + j / 32) % 2 == 0 { [141, 71, 124] } else { [240, 230, 210] })
    });
}

fn gradient(device: &Device) {
    check(device, "gradient", (200, 100), 2, |i, j| {
        Some(bytes(DVec3::new(f64::from(i) / 200.0, f64::from(j) / 100.0, 0.2)))
    });
}

fn normals(device: &Device) {
    check(device, "normals", (400, 200), 2, |i, j| {
        let ray = DVec3::new((f64::from(i) + 0.5) / 100.0 - 2.0, (f64::from(j) + 0.5) / 100.0 - 1.0, -1.0).normalize();
        let (center, radius) = (DVec3::NEG_Z, 0.5_f64);
        let discriminant = ray.dot(center).powi(2) - 1.0 + radius.powi(2);
        let color = if discriminant > 0.0 {
            0.5 * ((ray * (ray.dot(center) - discriminant.sqrt()) - center) / radius + 1.0)
        } else {
            DVec3::ONE.lerp(DVec3::new(0.5, 0.7, 1.0), 0.5 * (ray.y + 1.0))
        };
        (discriminant.abs() > 0.01).then(|| bytes(color))
    });
}
