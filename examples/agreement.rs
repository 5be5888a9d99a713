//! Renders one scene on the CPU and on each GPU adapter, and says how well they agree.

use std::process::ExitCode;

use gpurt::compare::{Comparison, Verdict};
use gpurt::scene::Scene;
use gpurt::{Backend, Device, DeviceOptions, Renderer};

fn main() -> gpurt::Result<ExitCode> {
    let mut scene = Scene::load("cornell")?.scene;
    (scene.settings.width, scene.settings.height, scene.settings.samples) = (64, 64, 16);
    let render = |options| Renderer::new(&Device::open(&options)?, &scene)?.render();

    let reference = render(DeviceOptions { backend: Backend::Cpu, ..DeviceOptions::default() })?;
    let mut worst = Verdict::Identical;
    for (index, adapter) in Device::list().iter().enumerate() {
        let image = render(DeviceOptions { adapter: Some(index.to_string()), ..DeviceOptions::default() })?;
        let verdict = Comparison::of_renders(&reference, &image, &scene.settings.look).verdict;
        println!("{} on {}: {verdict}", adapter.name, adapter.backend);
        worst = worst.max(verdict);
    }
    Ok(if worst == Verdict::Different { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
