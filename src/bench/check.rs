//! Checks a timed frame against the CPU's.

use std::ops::ControlFlow;

use crate::compare::Comparison;
use crate::image::Image;
use crate::scene::Scene;
use crate::{Backend, Device, DeviceOptions, Film, Region, Renderer, Result};

/// A whole frame might take the CPU hours, so it renders a grid of this many windows a side.
const WINDOWS: u32 = 4;
const WINDOW_SIDE: u32 = 16;

/// Compares windows spread over `frame` with the same windows from the CPU. Positions in the result are in the grid.
pub(super) fn against_cpu(scene: &Scene, frame: &Image) -> Result<Comparison> {
    let cpu = Device::open(&DeviceOptions { backend: Backend::Cpu, ..DeviceOptions::default() })?;
    let mut renderer = Renderer::new(&cpu, scene)?;
    let (width, height) = (frame.width.min(WINDOW_SIDE), frame.height.min(WINDOW_SIDE));
    let (columns, rows) = (WINDOWS.min(frame.width / width), WINDOWS.min(frame.height / height));
    let centred = |index: u32, count: u32, side: u32, size: u32| (2 * index + 1) * size / (2 * count) - side / 2;

    let blank = Image { width: columns * width, height: rows * height, pixels: Vec::new() };
    let (mut expected, mut timed) = (blank.clone(), blank);
    for row in 0..rows {
        let y = centred(row, rows, height, frame.height);
        let mut windows = Vec::new();
        for x in (0..columns).map(|column| centred(column, columns, width, frame.width)) {
            let mut film = Film::new(Region { x, y, width, height });
            renderer.advance(&mut film, scene.settings.samples, |_| ControlFlow::Continue(()))?;
            windows.push((x, film.image()));
        }
        for down in 0..height {
            for (x, window) in &windows {
                expected.pixels.extend((0..width).map(|across| window.pixel(across, down)));
                timed.pixels.extend((0..width).map(|across| frame.pixel(x + across, y + down)));
            }
        }
    }
    Ok(Comparison::of_renders(&expected, &timed, &scene.settings.look))
}
