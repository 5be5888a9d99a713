//! Fills the tables that shaders/albedo.wgsl reads, by running that shader.

use fearless_simd::Level;

use super::Packed;
use crate::kernel::host::ALBEDO_STEPS;
use crate::kernel::lanes::{Globals, albedo_entry};
use crate::kernel::runtime::*;
use crate::with_simd;

const STEPS: usize = ALBEDO_STEPS as usize;

/// Adds a table of the given `ALBEDO_*` kind, and returns its address.
pub fn pack(packed: &mut Packed, kind: u32, ior: f32) -> u32 {
    let globals = packed.globals(&[]);
    let entries = with_simd!(Level::new(), s => integrate(s, &globals, kind, ior));
    let next = |i: usize| entries[(i + 1).min(entries.len() - 1)];
    packed.heap.push_all((0..entries.len()).map(|i| [entries[i], next(i)]))
}

#[simd]
fn integrate<S: Simd>(s: S, globals: &Globals, kind: u32, ior: f32) -> Vec<[f32; 2]> {
    let fraction = |step: usize| step as f32 / (STEPS - 1) as f32;
    let mut entries = Vec::with_capacity(STEPS * STEPS);
    for first in (0..STEPS * STEPS).step_by(S::f32s::LEN) {
        let root_cosine = S::f32s::from_fn(s, |lane| fraction((first + lane) % STEPS));
        let roughness = splat_f32(s, fraction(first / STEPS));
        let [x, y] = albedo_entry(
            s,
            globals,
            splat_bool(s, true),
            splat_u32(s, kind),
            root_cosine,
            roughness,
            splat_f32(s, ior),
        );
        entries.extend((0..S::f32s::LEN).map(|lane| [x[lane], y[lane]]));
    }
    entries
}
