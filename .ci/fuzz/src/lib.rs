//! gpurt's readers without its backends, which would take too long to instrument.

// Much of these modules serves the rest of gpurt.
#![allow(dead_code, unused_imports)]

#[path = "../../../src/error.rs"]
mod error;
#[path = "../../../src/image/mod.rs"]
pub mod image;
mod mutate;
#[path = "../../../src/scene/mod.rs"]
pub mod scene;
mod world;

pub use error::{Error, Result};
pub use mutate::mutate;
use scene::{Model, Scene, Staging};
use world::{file, input, memory, sources};

/// Declares a target that hands each input to `$read`.
#[macro_export]
macro_rules! target {
    ($read:expr) => {
        libfuzzer_sys::fuzz_target!(|data: &[u8]| ($read)(data));
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
            $crate::mutate(data, size, most, seed)
        });
    };
}

pub fn read_scene(data: &[u8]) {
    let text = world::unpack(data, "input.toml");
    if let Ok(loaded) = Scene::parse(&String::from_utf8_lossy(text), "input.toml") {
        assert_well_formed(loaded.scene.validate());
    }
}

pub fn read_model(data: &[u8], name: &str) {
    world::unpack(data, name);
    if let Ok(model) = Model::load(name) {
        assert_well_formed(Scene::stage(model, &Staging::default()).and_then(|scene| scene.validate()));
    }
}

pub fn read_image(data: &[u8]) {
    if let Ok(image) = image::Image::decode(data) {
        assert_eq!(image.pixels.len(), image.width as usize * image.height as usize);
    }
}

/// What a reader accepts may be past a limit, but its meshes and indices are sound.
fn assert_well_formed<T>(validated: Result<T>) {
    let problem = validated.err().map(|error| error.to_string()).unwrap_or_default();
    assert!(!problem.starts_with("meshes[") && !problem.contains("has the index"), "{problem}");
}
