//! What generated code stands on: splats, records as words, and memory.

use std::cell::Cell;

pub use fearless_simd::prelude::*;
pub use fearless_simd_macros::simd;

pub use super::shuffle::{blend, permute, rows_of, transpose};

/// Four words: the unit of the heap and of work memory.
pub type Row = [u32; 4];

/// The most lanes of any instruction set.
pub const MAX_LANES: usize = 16;

/// The build refuses a longer record, and a heap ends with this many spare rows.
pub const MAX_RECORD_ROWS: usize = include!(concat!(env!("OUT_DIR"), "/max_record_rows.rs"));

/// Makes the caller align its stack. LLVM would otherwise spill vectors across cache lines and even pages.
#[inline(always)]
pub fn align_stack() {
    #[repr(align(64))]
    struct Aligned(#[expect(dead_code, reason = "a type without size takes no place")] u8);
    std::hint::black_box(&mut Aligned(0));
}

#[inline(always)]
pub fn splat_f32<S: Simd>(s: S, value: f32) -> S::f32s {
    S::f32s::splat(s, value)
}

#[inline(always)]
pub fn splat_u32<S: Simd>(s: S, value: u32) -> S::u32s {
    S::u32s::splat(s, value)
}

#[inline(always)]
pub fn splat_i32<S: Simd>(s: S, value: i32) -> S::i32s {
    S::i32s::splat(s, value)
}

#[inline(always)]
pub fn splat_bool<S: Simd>(s: S, value: bool) -> S::mask32s {
    S::mask32s::splat(s, value)
}

/// Each lane's own index.
#[inline(always)]
pub fn lane_indices<S: Simd>(s: S) -> S::u32s {
    S::u32s::from_fn(s, |lane| lane as u32)
}

/// The first `count` lanes, or all of them.
#[inline(always)]
pub fn first_lanes<S: Simd>(s: S, count: usize) -> S::mask32s {
    lane_indices(s).bitcast::<S::i32s>().simd_lt(count.min(MAX_LANES) as i32)
}

/// How many lanes a mask holds.
#[inline(always)]
pub fn count_of<S: Simd>(mask: S::mask32s) -> usize {
    mask.to_bitmask().count_ones() as usize
}

/// The lanes that a mask holds, in order.
#[inline(always)]
pub fn lanes_of<S: Simd>(mask: S::mask32s) -> impl Iterator<Item = usize> {
    let mut bits = mask.to_bitmask();
    std::iter::from_fn(move || {
        let lane = (bits != 0).then(|| bits.trailing_zeros() as usize % S::u32s::LEN);
        bits &= bits.wrapping_sub(1);
        lane
    })
}

/// A WGSL struct in every lane, which can be taken apart into the words of its buffer layout.
pub trait Record<S: Simd> {
    const WORDS: usize;
    fn read(words: &impl Words<S>) -> Self;
    fn write(&self, words: &mut impl WordsMut<S>);
}

/// Where a record comes from.
pub trait Words<S: Simd> {
    fn word(&self, index: usize) -> S::u32s;
}

/// Where a record goes.
pub trait WordsMut<S: Simd> {
    fn set_word(&mut self, index: usize, value: S::u32s);
}

/// One record in its buffer layout, for all lanes.
pub struct Same<'a, S>(pub S, pub &'a [u32]);

impl<S: Simd> Words<S> for Same<'_, S> {
    #[inline(always)]
    fn word(&self, index: usize) -> S::u32s {
        splat_u32(self.0, self.1[index])
    }
}

/// The scene's heap, and a thread's work memory.
#[derive(Clone, Copy)]
pub struct Memory<'a> {
    /// Never shorter than [`MAX_RECORD_ROWS`].
    heap: &'a [Row],
    last_address: u32,
    work: &'a [Cell<Row>],
}

impl<'a> Memory<'a> {
    /// `heap` ends with [`MAX_RECORD_ROWS`] spare rows.
    pub fn new(heap: &'a [Row], work: &'a [Cell<Row>]) -> Self {
        let heap = if heap.len() < MAX_RECORD_ROWS { &[[0; 4]; MAX_RECORD_ROWS] } else { heap };
        Self { heap, last_address: u32::try_from(heap.len() - MAX_RECORD_ROWS).unwrap_or(u32::MAX), work }
    }

    /// The words from an address on.
    #[inline(always)]
    pub fn record(&self, address: u32) -> &'a [u32] {
        self.heap[address as usize..][..MAX_RECORD_ROWS].as_flattened()
    }

    /// Loads a whole row for each lane and transposes, which beats a gather for each word. Nothing here can
    /// panic, so the compiler drops the rows of a record that a shader does not use.
    #[inline(always)]
    pub fn heap_row<S: Simd>(&self, s: S, live: S::mask32s, address: S::u32s, row: u32) -> [S::u32s; 4] {
        let row = row as usize % MAX_RECORD_ROWS;
        // SAFETY: each address is at most `last_address`, which `MAX_RECORD_ROWS` rows follow.
        let load = |address: u32| unsafe { *self.heap.get_unchecked(address as usize + row) };
        // Lanes often share a material, an instance or a light.
        if !(live & address.simd_ne(address[0])).any_true() {
            let [x, y, z, w] = load(address[0].min(self.last_address));
            return [splat_u32(s, x), splat_u32(s, y), splat_u32(s, z), splat_u32(s, w)];
        }
        let address = live.select(address, splat_u32(s, 0)).min(self.last_address);
        transpose(s, |lane| load(address[lane]))
    }

    #[inline(always)]
    pub fn heap_word<S: Simd>(&self, s: S, live: S::mask32s, address: S::u32s, index: S::u32s) -> S::u32s {
        let word = live.select((address << 2) + index, splat_u32(s, 0)).min(self.last_address.saturating_mul(4));
        // SAFETY: the word is at most the first of the row at `last_address`.
        S::u32s::from_fn(s, |lane| unsafe { *self.heap.as_flattened().get_unchecked(word[lane] as usize) })
    }

    #[inline(always)]
    pub fn work_row<S: Simd>(&self, s: S, live: S::mask32s, address: S::u32s) -> [S::u32s; 4] {
        let address = live.select(address, splat_u32(s, 0));
        transpose(s, |lane| self.work.get(address[lane] as usize).map_or([0; 4], Cell::get))
    }

    #[inline(always)]
    pub fn set_work_row<S: Simd>(&self, live: S::mask32s, address: S::u32s, value: [S::u32s; 4]) {
        let rows = rows_of::<S>(value);
        for lane in lanes_of::<S>(live) {
            self.work[address[lane] as usize].set(rows[lane]);
        }
    }
}
