//! Devices, the ways to declare a test, and scenes that many tests start from.

use std::sync::LazyLock;

use gpurt::glam::{DVec3, Vec3};
use gpurt::image::Image;
use gpurt::scene::{Camera, Projection, Scene, Settings, Shape};
use gpurt::{Backend, Device, DeviceOptions, Renderer};
use libtest_mimic::Trial;

pub static CPU: LazyLock<Device> = LazyLock::new(|| open(Backend::Cpu).unwrap());
pub static VULKAN: LazyLock<Option<Device>> = LazyLock::new(|| open(Backend::Vulkan));
pub static GL: LazyLock<Option<Device>> = LazyLock::new(|| open(Backend::Gl));

fn open(backend: Backend) -> Option<Device> {
    Device::open(&DeviceOptions { backend, ..Default::default() }).ok()
}

pub fn test(name: impl Into<String>, body: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        body();
        Ok(())
    })
}

/// Ignored where the adapter is missing, except under CI on Linux, where that is a failure.
pub fn gpu_test(
    name: impl Into<String>,
    device: &'static Option<Device>,
    body: impl FnOnce(&Device) + Send + 'static,
) -> Trial {
    test(name, || body(device.as_ref().expect("this test needs a GPU adapter")))
        .with_ignored_flag(device.is_none() && !is_linux_ci())
}

pub fn is_linux_ci() -> bool {
    cfg!(target_os = "linux") && std::env::var_os("CI").is_some()
}

/// Names each test after its function, as `cpu: [..]`, `vulkan: [..]` or `both: [..]`.
#[macro_export]
macro_rules! tests {
    ($($kind:ident: [$($body:ident),* $(,)?]),* $(,)?) => {
        std::iter::empty()$($(.chain($crate::tests!(@$kind $body, format!("{}::{}", &module_path!()["suite::".len()..], stringify!($body)))))*)*.collect::<Vec<_>>()
    };
    (@cpu $body:ident, $name:expr) => { [$crate::harness::test($name, $body)] };
    (@vulkan $body:ident, $name:expr) => { [$crate::harness::gpu_test($name, &$crate::harness::VULKAN, $body)] };
    (@gl $body:ident, $name:expr) => { [$crate::harness::gpu_test($name, &$crate::harness::GL, $body)] };
    (@both $body:ident, $name:expr) => {
        [
            $crate::harness::test($name + "::cpu", || $body(&$crate::harness::CPU)),
            $crate::harness::gpu_test($name + "::vulkan", &$crate::harness::VULKAN, $body),
        ]
    };
}

pub fn render(device: &Device, scene: &Scene) -> Image {
    Renderer::new(device, scene).unwrap().render().unwrap()
}

pub fn mean(image: &Image) -> Vec3 {
    let sum: DVec3 = image.pixels.iter().map(|pixel| Vec3::from_slice(pixel).as_dvec3()).sum();
    (sum / image.pixels.len() as f64).as_vec3()
}

#[track_caller]
pub fn assert_close(actual: Vec3, expected: Vec3, tolerance: f32) {
    assert!(
        (actual - expected).abs().cmple(tolerance * expected).all(),
        "{actual} is not within {tolerance} of {expected}"
    );
}

#[track_caller]
pub fn assert_same_bits(a: &Image, b: &Image, what: &str) {
    let differing = a.pixels.iter().zip(&b.pixels).filter(|(a, b)| a.map(f32::to_bits) != b.map(f32::to_bits)).count();
    assert_eq!((a.width, a.height, differing), (b.width, b.height, 0), "{what}: size and differing pixels");
}

/// A small image, all of whose rays go from `position` to nearly the same point.
pub fn looking_at(position: [f64; 3], look_at: [f64; 3], samples: u32) -> Scene {
    let projection = Projection::Orthographic { height: 1e-4 };
    Scene {
        settings: Settings { width: 8, height: 8, samples, ..Default::default() },
        camera: Camera { position: position.into(), look_at: look_at.into(), projection, ..Default::default() },
        ..Default::default()
    }
}

pub const FLOOR: Shape = Shape::Plane { point: DVec3::ZERO, normal: DVec3::Y };

pub fn sphere(center: [f64; 3], radius: f64) -> Shape {
    Shape::Sphere { center: center.into(), radius }
}

pub fn quad(corner: [f64; 3], u: [f64; 3], v: [f64; 3]) -> Shape {
    Shape::Quad { corner: corner.into(), u: u.into(), v: v.into() }
}

/// Uniform in a cube around the origin.
pub fn random_point(random: &mut fastrand::Rng, reach: f64) -> DVec3 {
    (DVec3::new(random.f64(), random.f64(), random.f64()) * 2.0 - 1.0) * reach
}
