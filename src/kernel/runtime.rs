//! What generated code stands on: splats, records as words, and memory.

use std::cell::Cell;

pub use fearless_simd::prelude::*;
pub use fearless_simd_macros::simd;

/// Four words: the unit of the heap and of work memory.
pub type Row = [u32; 4];

/// The most lanes of any instruction set.
pub const MAX_LANES: usize = 16;

/// No record is longer, and a heap ends with this many spare rows.
pub const MAX_RECORD_ROWS: usize = 16;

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

/// The same mask, hidden from the optimiser. On AVX2, LLVM would turn blends into masked stores, which take
/// AMD's processors some twenty cycles each.
#[inline(always)]
pub fn opaque<S: Simd>(s: S, mask: S::mask32s) -> S::mask32s {
    #[cfg(target_arch = "x86_64")]
    if const { S::u32s::LEN == 8 }
        && let Some(avx2) = s.level().as_avx2()
    {
        let hidden = opaque_avx2(avx2, fearless_simd::i32x8::from_slice(avx2, mask.to_vector().as_slice()).into());
        let lanes: [i32; 8] = bytemuck::cast(hidden);
        return S::mask32s::from_slice(s, &lanes);
    }
    mask
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn opaque_avx2(avx2: Avx2, lanes: std::arch::x86_64::__m256i) -> std::arch::x86_64::__m256i {
        let mut lanes = lanes;
        // SAFETY: there is no instruction.
        unsafe { std::arch::asm!("/* {0} */", inout(ymm_reg) lanes, options(pure, nomem, nostack, preserves_flags)) };
        lanes
    }
);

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
        let address = live.select(address, splat_u32(s, 0)).min(self.last_address);
        let row = row as usize % MAX_RECORD_ROWS;
        // SAFETY: the address is at most `last_address`, which `MAX_RECORD_ROWS` rows follow.
        transpose(s, |lane| unsafe { *self.heap.get_unchecked(address[lane] as usize + row) })
    }

    #[inline(always)]
    pub fn heap_word<S: Simd>(&self, s: S, live: S::mask32s, address: S::u32s, index: S::u32s) -> S::u32s {
        let address = live.select(address + (index >> 2), splat_u32(s, 0)).min(self.last_address);
        // SAFETY: as in `heap_row`.
        S::u32s::from_fn(s, |lane| unsafe { self.heap.get_unchecked(address[lane] as usize)[index[lane] as usize % 4] })
    }

    #[inline(always)]
    pub fn work_row<S: Simd>(&self, s: S, live: S::mask32s, address: S::u32s) -> [S::u32s; 4] {
        let address = live.select(address, splat_u32(s, 0));
        transpose(s, |lane| self.work.get(address[lane] as usize).map_or([0; 4], Cell::get))
    }

    #[inline(always)]
    pub fn set_work_row<S: Simd>(&self, live: S::mask32s, address: S::u32s, value: [S::u32s; 4]) {
        for lane in lanes_of::<S>(live) {
            self.work[address[lane] as usize].set([value[0][lane], value[1][lane], value[2][lane], value[3][lane]]);
        }
    }
}

/// Turns a row for each lane into a vector for each word.
#[inline(always)]
pub fn transpose<S: Simd>(s: S, row: impl Fn(usize) -> Row) -> [S::u32s; 4] {
    #[cfg(target_arch = "x86_64")]
    if const { S::u32s::LEN == 8 }
        && let Some(avx2) = s.level().as_avx2()
    {
        let [x, y, z, w] = transpose_avx2(avx2, [row(0), row(4), row(1), row(5), row(2), row(6), row(3), row(7)]);
        return [
            S::u32s::from_slice(s, &x),
            S::u32s::from_slice(s, &y),
            S::u32s::from_slice(s, &z),
            S::u32s::from_slice(s, &w),
        ];
    }
    let lanes = S::u32s::LEN;
    let mut rows = [[0; 4]; MAX_LANES];
    for (lane, slot) in rows[..lanes].iter_mut().enumerate() {
        *slot = row(lane);
    }
    let words = rows.as_flattened();
    let (even_low, odd_low) =
        S::u32s::from_slice(s, &words[..lanes]).deinterleave(S::u32s::from_slice(s, &words[lanes..2 * lanes]));
    let (even_high, odd_high) = S::u32s::from_slice(s, &words[2 * lanes..3 * lanes])
        .deinterleave(S::u32s::from_slice(s, &words[3 * lanes..4 * lanes]));
    let ((x, z), (y, w)) = (even_low.deinterleave(even_high), odd_low.deinterleave(odd_high));
    [x, y, z, w]
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// The portable shuffles cross the halves of a register, which is slow. These stay inside them.
    #[inline(always)]
    fn transpose_avx2(avx2: Avx2, rows: [Row; 8]) -> [[u32; 8]; 4] {
        use std::arch::x86_64::*;
        let [a, b, c, d]: [__m256; 4] = bytemuck::cast(rows);
        let (ab_low, ab_high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
        let (cd_low, cd_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
        bytemuck::cast([
            _mm256_shuffle_ps::<0x44>(ab_low, cd_low),
            _mm256_shuffle_ps::<0xee>(ab_low, cd_low),
            _mm256_shuffle_ps::<0x44>(ab_high, cd_high),
            _mm256_shuffle_ps::<0xee>(ab_high, cd_high),
        ])
    }
);
