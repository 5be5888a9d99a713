//! Builds a scene in code, and renders it on the best device to `ball.png`.

use gpurt::scene::{Color, Material, Scene, Shape, Sky};
use gpurt::{Device, DeviceOptions, Renderer};

fn main() -> gpurt::Result<()> {
    let mut scene = Scene { sky: Sky::Color(Color::new(0.7, 0.8, 1.0)), ..Scene::default() };
    let gold = Material::metal(Color::new(1.0, 0.77, 0.34), 0.2);
    scene.add(Shape::Sphere { center: [0.0, 0.0, -5.0].into(), radius: 1.0 }, gold);
    scene.add(Shape::Plane { point: [0.0, -1.0, 0.0].into(), normal: [0.0, 1.0, 0.0].into() }, Material::default());
    let device = Device::open(&DeviceOptions::default())?;
    let image = Renderer::new(&device, &scene)?.render()?;
    image.write("ball.png", &scene.settings.look)
}
