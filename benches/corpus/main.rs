//! Checks every model under a folder in a white furnace, and saves each one's default picture for a look.
//!
//!     cargo bench --bench corpus -- FOLDER [PICTURES]

mod furnace;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use furnace::{Furnace, SETTLED_SAMPLES};
use gpurt::scene::{Model, Scene, Staging};
use gpurt::{Device, Renderer};
use walkdir::WalkDir;

const SIDE: u32 = 160;
const SAMPLES: u32 = 16;

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1).filter(|argument| argument != "--bench").map(PathBuf::from);
    let (Some(folder), pictures) = (arguments.next(), arguments.next()) else {
        println!("usage: cargo bench --bench corpus -- FOLDER [PICTURES]");
        return Ok(ExitCode::SUCCESS);
    };
    let device = Device::open(&Default::default())?;
    let mut counts = BTreeMap::<_, u32>::new();
    for entry in WalkDir::new(&folder).sort_by_file_name() {
        let path = entry?.into_path();
        if !path.is_file() || !Model::recognizes(&path) {
            continue;
        }
        let name = path.strip_prefix(&folder)?;
        let picture = pictures.as_ref().map(|pictures| pictures.join(name).with_added_extension("png"));
        picture.iter().filter_map(|picture| picture.parent()).try_for_each(std::fs::create_dir_all)?;
        let (verdict, details) = match check(&device, &path, picture.as_deref()) {
            Ok(furnace) => (furnace.fault().unwrap_or("passes"), format!("{furnace:.3?}")),
            Err(error) => ("is refused", error.to_string()),
        };
        println!("{} {verdict}: {details}", name.display());
        *counts.entry(verdict).or_default() += 1;
    }
    println!("{counts:?}");
    Ok(if counts.keys().all(|&verdict| verdict == "passes") { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn check(device: &Device, model: &Path, picture: Option<&Path>) -> gpurt::Result<Furnace> {
    let staging = Staging { width: Some(SIDE), height: Some(SIDE), ..Staging::default() };
    let mut scene = Scene::load_staged(model, &staging)?.scene;
    scene.settings.samples = SAMPLES;
    if let Some(picture) = picture {
        Renderer::new(device, &scene)?.render()?.write(picture, &scene.settings.look)?;
    }
    Furnace::of(device, &scene, SETTLED_SAMPLES)
}
