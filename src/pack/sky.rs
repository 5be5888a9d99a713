//! The sky, and for an image the quadtree that shaders/sky.wgsl samples.

use std::f64::consts::PI;

use glam::{UVec2, Vec2, Vec3};
use rayon::prelude::*;

use super::Packed;
use super::lights::Emitter;
use crate::image::Image;
use crate::kernel::host;
use crate::scene::Sky;

/// Shadow rays go to what is this many times brighter than the mean. At 1, haze would take some from the sun.
const BRIGHT: f32 = 1.5;
const LARGEST_HALF: f32 = 65_504.0;

/// Returns the sky as a light, if it is worth aiming at.
pub fn pack(packed: &mut Packed, sky: &Sky) -> Option<Emitter> {
    let record = &mut packed.params.sky;
    let (image, rotate, strength) = match *sky {
        Sky::Color(color) => {
            (record.bottom, record.top) = (color, color);
            return None;
        }
        Sky::Gradient { bottom, top } => {
            (record.bottom, record.top) = (bottom, top);
            return None;
        }
        Sky::Image { ref image, rotate, strength } => (image, rotate, strength),
    };
    packed.overrides.has_sky_image = true;
    // Files hold the odd negative value or NaN. An infinity is a sun that was too bright for a half float.
    let finite = image.pixels.par_iter().flat_map_iter(|pixel| pixel.iter().copied().filter(|value| value.is_finite()));
    let brightest = finite.reduce(|| LARGEST_HALF, f32::max);
    let radiance = |value: f32| if value * strength > 0.0 { (value.min(brightest) * strength).min(1e18) } else { 0.0 };
    record.texels = packed.heap.push_all(image.pixels.iter().map(|pixel| pixel.map(radiance)));
    record.size = UVec2::new(image.width, image.height).as_vec2();
    record.rotation = (rotate / 360.0).rem_euclid(1.0) as f32;
    record.depth = (2 * image.width.max(image.height)).next_power_of_two().ilog2().min(host::MAX_SKY_DEPTH);

    let side = 1 << record.depth;
    let mut cells = cell_brightness(image, packed.heap.slice(record.texels, image.pixels.len()), side);
    let mean_excess = compensate(&mut cells, side)?;
    record.quadtree = packed.heap.end();
    let mut levels = quadtree(cells, side);
    pmf_to_cdf(&mut levels[1..]);
    for level in levels.iter().rev() {
        packed.heap.push_slice(level);
    }
    Some(Emitter::surrounding(host::Light {
        kind: host::LIGHT_SKY,
        emission: Vec3::splat(mean_excess),
        ..Default::default()
    }))
}

/// The filtered image's mean over each cell of a square grid.
fn cell_brightness(image: &Image, texels: &[[f32; 4]], side: usize) -> Vec<f32> {
    let (width, height) = (image.width as usize, image.height as usize);
    let columns: Vec<_> = (0..side).map(|cell| footprint(cell, side, width)).collect();
    let mut cells = vec![0.0; side * side];
    cells.par_chunks_mut(side).enumerate().for_each(|(cell, row)| {
        let mut line = vec![0.0; width];
        for (y, weight) in footprint(cell, side, height) {
            let texels = &texels[y.clamp(0, height as isize - 1) as usize * width..][..width];
            line.iter_mut().zip(texels).for_each(|(sum, [r, g, b, _])| *sum += weight / 3.0 * (r + g + b));
        }
        let wrapped = |x: isize| {
            if x < 0 {
                width - 1
            } else if x as usize >= width {
                0
            } else {
                x as usize
            }
        };
        for (mean, column) in row.iter_mut().zip(&columns) {
            *mean = column.iter().map(|&(x, weight)| weight * line[wrapped(x)]).sum();
        }
    });
    cells
}

/// The texels that bilinear filtering spreads into a cell, along one axis, with their mean weights there.
fn footprint(cell: usize, cells: usize, texels: usize) -> Vec<(isize, f32)> {
    let [start, end] = [cell, cell + 1].map(|edge| (edge * texels) as f64 / cells as f64 - 0.5);
    let tent_integral = |x: f64| x.clamp(-1.0, 1.0) * (1.0 - x.abs().min(1.0) / 2.0);
    let weight =
        |texel: isize| (tent_integral(end - texel as f64) - tent_integral(start - texel as f64)) / (end - start);
    (start.floor() as isize..=end.ceil() as isize).map(|texel| (texel, weight(texel) as f32)).collect()
}

/// Turns brightness into the weights that the shader reads. Bounces already find the dim parts of a sky, so
/// only the excess is kept (Karlík et al. 2019, "MIS Compensation"). Returns its own mean.
fn compensate(cells: &mut [f32], side: usize) -> Option<f32> {
    let ring = |row: usize| libm::sin(PI * (row as f64 + 0.5) / side as f64);
    let sphere = (0..side).map(ring).sum::<f64>() * side as f64;
    let mean_of = |cells: &[f32]| {
        let rows = cells.chunks(side).enumerate();
        rows.map(|(row, cells)| ring(row) * cells.iter().map(|&cell| f64::from(cell)).sum::<f64>()).sum::<f64>()
            / sphere
    };
    let mean = mean_of(cells);
    cells.iter_mut().for_each(|cell| *cell = (*cell - BRIGHT * mean as f32).max(0.0));
    let excess = mean_of(cells);
    // A sky that is all but even gains nothing from shadow rays.
    if excess <= 0.01 * mean {
        return None;
    }
    let to_pdf = (side * side) as f64 / (excess * sphere * 2.0 * PI * PI);
    for (row, cells) in cells.chunks_mut(side).enumerate() {
        let scale = ring(row) * to_pdf;
        cells.iter_mut().for_each(|cell| *cell = (f64::from(*cell) * scale) as f32);
    }
    Some(excess as f32)
}

/// The levels from the finest to the root.
fn quadtree(mut cells: Vec<f32>, mut side: usize) -> Vec<Vec<[f32; 4]>> {
    let mut levels = Vec::new();
    while side > 1 {
        let node = |[upper_left, upper_right, lower_left, lower_right]: [f32; 4]| {
            let (left, right) = (upper_left + lower_left, upper_right + lower_right);
            let share = |part: f32, whole: f32| if whole > 0.0 { part / whole } else { 0.5 };
            [share(left, left + right), share(upper_left, left), share(upper_right, right), (left + right) / 4.0]
        };
        let quarters = |rows: &[f32], x: usize| [rows[x], rows[x + 1], rows[side + x], rows[side + x + 1]];
        let nodes = cells.chunks(2 * side).flat_map(|rows| (0..side).step_by(2).map(|x| node(quarters(rows, x))));
        let level: Vec<_> = nodes.collect();
        cells = level.iter().map(|node| node[3]).collect();
        levels.push(level);
        side /= 2;
    }
    levels
}

/// Replaces each chance with the random number at which that part of its node ends.
fn pmf_to_cdf(levels: &mut [Vec<[f32; 4]>]) {
    // The lowest and highest pair of numbers that lead to each node of a level.
    let mut ranges = vec![[Vec2::ZERO, Vec2::ONE]];
    let end = |low: f32, high: f32, pmf: f32| if pmf < 1.0 { (low + (high - low) * pmf).min(high) } else { high };
    for level in levels.iter_mut().rev() {
        let side = level.len().isqrt();
        let mut next = vec![[Vec2::ZERO; 2]; 4 * level.len()];
        for (index, (node, [low, high])) in level.iter_mut().zip(ranges).enumerate() {
            *node = [end(low.x, high.x, node[0]), end(low.y, high.y, node[1]), end(low.y, high.y, node[2]), node[3]];
            for (right, lower) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                let (u, v) = ([low.x, node[0], high.x], [low.y, node[1 + right], high.y]);
                let (column, row) = (2 * (index % side) + right, 2 * (index / side) + lower);
                next[row * 2 * side + column] = [0, 1].map(|edge| Vec2::new(u[right + edge], v[lower + edge]));
            }
        }
        ranges = next;
    }
}
