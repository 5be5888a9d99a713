//! Moves the camera through a scene, and refines each view until it is done or its time is up.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use gpurt::scene::{Camera, Scene};
use gpurt::{Device, DeviceOptions, Progress, Renderer};

const TIME_FOR_EACH_VIEW: Duration = Duration::from_millis(300);

fn main() -> gpurt::Result<()> {
    let mut scene = Scene::load("spheres")?.scene;
    (scene.settings.width, scene.settings.height) = (320, 180);
    let mut renderer = Renderer::new(&Device::open(&DeviceOptions::default())?, &scene)?;

    for (view, height) in [1.0, 3.0, 9.0].into_iter().enumerate() {
        renderer.set_camera(Camera { position: scene.camera.position.with_y(height), ..scene.camera.clone() })?;
        let (mut film, deadline) = (renderer.film(), Instant::now() + TIME_FOR_EACH_VIEW);
        for samples in [1, 4, 16, 64] {
            renderer.advance(&mut film, samples, |Progress { done, total }| {
                eprint!("\rview {view}, up to {samples} samples: {done} of {total} paths   ");
                if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            // An application would show `film.image()` here. After a break it is still right, only noisier in places.
            if film.samples() < samples {
                break;
            }
        }
        eprintln!();
        film.image().write(format!("view{view}.png"), &scene.settings.look)?;
    }
    Ok(())
}
