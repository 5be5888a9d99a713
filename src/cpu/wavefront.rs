//! The CPU's schedule: a batch of paths takes each step together. Paths are picked for shading by
//! what they hit, and those that go on are packed side by side, so that the lanes stay full and agree.

use std::cell::Cell;
use std::mem::offset_of;
use std::ops::ControlFlow;

use bytemuck::zeroed_box;
use glam::Vec4;

use super::table::{BATCH, Table, groups, words_of};
use super::tree::Forest;
use super::walk::{Query, Walker};
use crate::kernel::host::{self, Pixel};
use crate::kernel::lanes::{self, Globals, Hit, Path, Shadow};
use crate::kernel::runtime::*;
use crate::pack::Packed;

/// The most samples of one pixel in a batch. They are added one by one, so lanes need several pixels.
const LONGEST_RUN: u32 = (BATCH / MAX_LANES) as u32;

/// Paths and shadows share a size, so that one copy of the walk serves both.
type Queue = Table<{ words_of::<host::Path>() }>;

/// A thread's memory. Its fields change at each step, so it shares no pair of cache lines with another thread's.
#[repr(align(128))]
pub struct Wavefront {
    batch: Batch,
    runs: Vec<Run>,
    work: Vec<Row>,
}

/// Samples of one pixel, in consecutive slots.
struct Run {
    pixel: usize,
    first_slot: usize,
    length: usize,
}

/// Paths are sorted into those that missed, those that hit something matte, and the others.
const MISSED: usize = 0;
const MATTE: usize = 1;
const OTHER: usize = 2;

struct Batch {
    /// Each slot's pixel position and sample index.
    starts: Box<Table<2>>,
    paths: Box<Queue>,
    /// The indices of the paths in each class.
    classes: Box<[Table<1>; 3]>,
    /// The paths that go on after this step.
    survivors: Box<Queue>,
    shadows: Box<Queue>,
    walker: Box<Walker>,
    /// Each slot's light so far.
    light: Box<[Vec4; BATCH]>,
}

impl Wavefront {
    pub fn new(scene: &Packed) -> Self {
        Self {
            batch: Batch {
                starts: zeroed_box(),
                paths: zeroed_box(),
                classes: zeroed_box(),
                survivors: zeroed_box(),
                shadows: zeroed_box(),
                walker: zeroed_box(),
                light: zeroed_box(),
            },
            runs: Vec::new(),
            work: vec![[0; 4]; BATCH * scene.work_rows_per_path() as usize],
        }
    }

    /// Brings pixels to their goals, and reports the samples and rays of each batch.
    pub fn render<S: Simd>(
        &mut self,
        s: S,
        scene: &Packed,
        forest: &Forest,
        pixels: &mut [Pixel],
        report: &mut impl FnMut(u64, u64) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let globals = scene.globals(Cell::from_mut(&mut self.work[..]).as_slice_of_cells());
        let mut first_unfinished = 0;
        loop {
            first_unfinished += pixels[first_unfinished..].iter().take_while(|pixel| pixel.count == pixel.goal).count();
            let count = plan_runs(&mut self.batch, &mut self.runs, &pixels[first_unfinished..]);
            if count == 0 {
                return ControlFlow::Continue(());
            }
            let rays = trace_batch(s, &globals, forest, &mut self.batch, count);
            add_samples(s, &globals, &self.batch.light, &self.runs, &mut pixels[first_unfinished..]);
            report(count as u64, rays)?;
        }
    }
}

/// Fills the batch's slots with the next samples, and returns how many.
fn plan_runs(batch: &mut Batch, runs: &mut Vec<Run>, pixels: &[Pixel]) -> usize {
    runs.clear();
    let mut slot = 0;
    for (index, pixel) in pixels.iter().enumerate().filter(|(_, pixel)| pixel.count < pixel.goal) {
        let length = (pixel.goal - pixel.count).min(LONGEST_RUN) as usize;
        if slot + length > BATCH {
            break;
        }
        runs.push(Run { pixel: index, first_slot: slot, length });
        (0..length).for_each(|i| batch.starts.set(slot + i, [pixel.position, pixel.count + i as u32]));
        slot += length;
    }
    slot
}

/// Returns the number of rays.
#[simd]
fn trace_batch<S: Simd>(s: S, globals: &Globals, forest: &Forest, batch: &mut Batch, mut count: usize) -> u64 {
    batch.light[..count].fill(Vec4::ZERO);
    for (first, present) in groups(s, count) {
        let (position, sample) = (batch.starts.words(s, 0, first), batch.starts.words(s, 1, first));
        let path = lanes::start_path(s, globals, present, position, sample, lane_indices(s) + first as u32);
        batch.paths.set_group(s, first, &path);
    }
    let mut rays = 0;
    while count > 0 {
        let paths = &batch.paths;
        batch.walker.trace(
            s,
            &Query { globals, forest, rays: paths, count, shadows: false, coherent: rays == 0 },
            #[inline(always)]
            |first| paths.words(s, offset_of!(host::Path, stage) / 4, first).simd_eq(host::STAGE_TRACE),
        );
        let (sizes, traced) = sort_by_hit(s, globals, batch, count);
        let mut shaded = Shaded::default();
        for group in groups(s, sizes[MISSED]) {
            escape(s, globals, batch, group, &mut shaded);
        }
        for class in [MATTE, OTHER] {
            for group in groups(s, sizes[class]) {
                match (is_path_tracing(globals), class) {
                    (true, MATTE) => shade::<S, true, true>(s, globals, batch, class, group, &mut shaded),
                    (true, _) => shade::<S, true, false>(s, globals, batch, class, group, &mut shaded),
                    (false, _) => shade::<S, false, false>(s, globals, batch, class, group, &mut shaded),
                }
            }
        }
        rays += traced + trace_shadows(s, globals, forest, batch, shaded.shadows);
        std::mem::swap(&mut batch.paths, &mut batch.survivors);
        count = shaded.paths;
    }
    rays
}

/// Fills [`Batch::classes`]. Returns their sizes, and the number of rays that were traced.
#[simd]
fn sort_by_hit<S: Simd>(s: S, globals: &Globals, batch: &mut Batch, count: usize) -> ([usize; 3], u64) {
    let (mut sizes, mut rays) = ([0; 3], 0);
    for (first, present) in groups(s, count) {
        let path: Path<S> = batch.paths.group(s, first);
        let (traced, after) = (present & path.stage.simd_eq(host::STAGE_TRACE), path.ray.after);
        let mut hit: Hit<S> = batch.walker.hits.group(s, first);
        if (present & !traced).any_true() {
            hit.distance = traced.select(hit.distance, after.distance);
            hit.object = traced.select(hit.object, after.object);
            hit.triangle = traced.select(hit.triangle, after.triangle);
            batch.walker.hits.set_group(s, first, &hit);
        }
        rays += count_of::<S>(traced) as u64;

        let met = present & hit.object.simd_ne(host::NOTHING);
        let flags = splat_u32(s, offset_of!(host::Object, flags) as u32 / 4);
        let other = (globals.memory.heap_word(s, met, hit.object, flags) & host::OBJECT_MATTE).simd_eq(0);
        for (class, chosen) in [(MISSED, present & !met), (MATTE, met & !other), (OTHER, met & other)] {
            sizes[class] = batch.classes[class].append_indices(s, sizes[class], chosen, first);
        }
    }
    (sizes, rays)
}

/// What has been put in [`Batch::survivors`] and [`Batch::shadows`] so far.
#[derive(Default)]
struct Shaded {
    paths: usize,
    shadows: usize,
}

/// Adds the sky's light to a group of the paths that missed.
#[simd]
fn escape<S: Simd>(
    s: S,
    globals: &Globals,
    batch: &mut Batch,
    (first, present): (usize, S::mask32s),
    shaded: &mut Shaded,
) {
    align_stack();
    let mut path: Path<S> = batch.paths.pick(s, batch.classes[MISSED].words(s, 0, first), present);
    let light = lanes::escape(s, globals, present, &mut path);
    add_light::<S>(&mut batch.light, present, path.slot, light);
    shaded.paths = batch.survivors.append(s, shaded.paths, present & path.stage.simd_ne(host::STAGE_DONE), &path);
}

#[inline(always)]
fn is_path_tracing(globals: &Globals) -> bool {
    let is_survey =
        globals.overrides.has_single_sided & (globals.params[offset_of!(host::Params, survey_layer) / 4] != 0);
    !is_survey && globals.overrides.integrator == host::INTEGRATOR_PATH
}

/// All of the material is inlined here. With the loop around it too, it would take twice as long to build.
#[simd]
fn shade<S: Simd, const PATH: bool, const IS_MATTE: bool>(
    s: S,
    globals: &Globals,
    batch: &mut Batch,
    class: usize,
    (first, present): (usize, S::mask32s),
    shaded: &mut Shaded,
) {
    align_stack();
    let indices = batch.classes[class].words(s, 0, first);
    let hit: Hit<S> = batch.walker.hits.pick(s, indices, present);
    let mut path: Path<S> = batch.paths.pick(s, indices, present);
    // The compiler can then leave out either path tracing or all else.
    assert!(is_path_tracing(globals) == PATH);
    let gathered = if IS_MATTE {
        lanes::shade_matte(s, globals, present, &mut path, &hit)
    } else {
        lanes::shade(s, globals, present, &mut path, &hit)
    };

    add_light::<S>(&mut batch.light, present, path.slot, gathered.light);
    let lit = present & lanes::carries_light(s, globals, present, &gathered.shadow);
    shaded.shadows = batch.shadows.append(s, shaded.shadows, lit, &gathered.shadow);
    shaded.paths = batch.survivors.append(s, shaded.paths, present & path.stage.simd_ne(host::STAGE_DONE), &path);
}

/// Returns the number of rays.
#[simd]
fn trace_shadows<S: Simd>(s: S, globals: &Globals, forest: &Forest, batch: &mut Batch, mut count: usize) -> u64 {
    let mut rays = 0;
    while count > 0 {
        batch.walker.trace(
            s,
            &Query { globals, forest, rays: &batch.shadows, count, shadows: true, coherent: false },
            #[inline(always)]
            |_| splat_bool(s, true),
        );
        rays += count as u64;
        let mut going_on = 0;
        for (first, present) in groups(s, count) {
            let mut shadow: Shadow<S> = batch.shadows.group(s, first);
            let hit: Hit<S> = batch.walker.hits.group(s, first);
            let arrived = present & hit.object.simd_eq(host::NOTHING);
            add_light::<S>(&mut batch.light, arrived, shadow.slot, shadow.light);
            if globals.overrides.has_see_through {
                lanes::cross_surface(s, globals, present & !arrived, &mut shadow, &hit);
                let lit = present & !arrived & lanes::carries_light(s, globals, present, &shadow);
                going_on = batch.shadows.append(s, going_on, lit, &shadow);
            }
        }
        count = going_on;
    }
    rays
}

/// The other lanes add 0, which costs less than skipping them.
#[inline(always)]
fn add_light<S: Simd>(totals: &mut [Vec4; BATCH], chosen: S::mask32s, slots: S::u32s, light: [S::f32s; 4]) {
    let none = splat_u32(slots.token(), 0);
    let mut bits = [none; 4];
    for channel in 0..4 {
        bits[channel] = chosen.select(light[channel].to_bits(), none);
    }
    if (bits[0] | bits[1] | bits[2] | bits[3]).simd_ne(0).any_true() {
        let rows = rows_of::<S>(bits);
        for lane in 0..S::u32s::LEN {
            totals[slots[lane] as usize % BATCH] += Vec4::from_array(bytemuck::cast(rows[lane]));
        }
    }
}

/// A pixel for each lane. Spare lanes repeat the last.
struct Pixels<'a, S> {
    s: S,
    runs: &'a [Run],
    pixels: &'a mut [[u32; words_of::<Pixel>()]],
}

impl<S: Simd> Words<S> for Pixels<'_, S> {
    #[inline(always)]
    fn word(&self, word: usize) -> S::u32s {
        S::u32s::from_fn(self.s, |lane| self.pixels[self.runs[lane.min(self.runs.len() - 1)].pixel][word])
    }
}

impl<S: Simd> WordsMut<S> for Pixels<'_, S> {
    #[inline(always)]
    fn set_word(&mut self, word: usize, value: S::u32s) {
        self.runs.iter().zip(value.as_slice()).for_each(|(run, value)| self.pixels[run.pixel][word] = *value);
    }
}

#[simd]
fn add_samples<S: Simd>(s: S, globals: &Globals, light: &[Vec4; BATCH], runs: &[Run], pixels: &mut [Pixel]) {
    for runs in runs.chunks(S::u32s::LEN) {
        let mut group = Pixels { s, runs, pixels: bytemuck::cast_slice_mut(pixels) };
        let mut pixel = lanes::Pixel::read(&group);
        let lengths = S::u32s::from_fn(s, |lane| runs.get(lane).map_or(0, |run| run.length as u32));
        let slots = S::u32s::from_fn(s, |lane| runs.get(lane).map_or(0, |run| run.first_slot as u32));
        for i in 0..lengths.reduce_max() {
            let [red, green, blue, background] = transpose(
                s,
                #[inline(always)]
                |lane| bytemuck::cast(light[(slots[lane] + i) as usize % BATCH]),
            );
            let sample = [red.bitcast(), green.bitcast(), blue.bitcast(), background.bitcast()];
            lanes::add_sample(s, globals, lengths.simd_gt(i), &mut pixel, sample);
        }
        pixel.write(&mut group);
    }
}
