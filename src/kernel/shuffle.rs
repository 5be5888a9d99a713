//! Moving values between lanes and rows, with the few detours that AVX2 needs.

use fearless_simd::prelude::*;

use super::runtime::{MAX_LANES, Row};

/// `new` in the mask's lanes, and `old` in the rest.
///
/// On AVX2, LLVM would turn a blend into memory into a masked store, which takes AMD's processors some twenty
/// cycles. So there it is done bit by bit, with a mask that the optimiser cannot see through.
#[inline(always)]
pub fn blend<S: Simd, V>(s: S, mask: S::mask32s, new: V, old: V) -> V
where
    V: SimdBase<S, ByteVector = S::u8s>,
    S::mask32s: Select<V>,
{
    #[cfg(target_arch = "x86_64")]
    if const { S::u32s::LEN == 8 }
        && let Some(avx2) = s.level().as_avx2()
    {
        let bits = fearless_simd::u32x8::from_slice(avx2, mask.to_vector().bitcast::<S::u32s>().as_slice());
        let bits = S::u32s::from_slice(s, &bytemuck::cast::<_, [u32; 8]>(opaque_avx2(avx2, bits.into())));
        return ((new.bitcast::<S::u32s>() & bits) | (old.bitcast::<S::u32s>() & !bits)).bitcast();
    }
    let _ = s;
    mask.select(new, old)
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

/// Gives each lane the value of the lane that it names.
#[inline(always)]
pub fn permute<S: Simd>(s: S, values: S::u32s, lanes: S::u32s) -> S::u32s {
    #[cfg(target_arch = "x86_64")]
    if const { S::u32s::LEN == 8 }
        && let Some(avx2) = s.level().as_avx2()
    {
        let eight = |vector: S::u32s| fearless_simd::u32x8::from_slice(avx2, vector.as_slice()).into();
        return S::u32s::from_slice(s, &permute_avx2(avx2, eight(values), eight(lanes)));
    }
    let _ = s;
    values.swizzle_dyn((lanes * 0x0404_0404 + 0x0302_0100).to_bytes())
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// The portable shuffle moves bytes, which takes four instructions here.
    #[inline(always)]
    fn permute_avx2(avx2: Avx2, values: std::arch::x86_64::__m256i, lanes: std::arch::x86_64::__m256i) -> [u32; 8] {
        bytemuck::cast(std::arch::x86_64::_mm256_permutevar8x32_epi32(values, lanes))
    }
);

/// Turns a vector for each word into a row for each lane.
#[inline(always)]
pub fn rows_of<S: Simd>([x, y, z, w]: [S::u32s; 4]) -> [Row; MAX_LANES] {
    let ((even_low, even_high), (odd_low, odd_high)) = (x.interleave(z), y.interleave(w));
    let ((first, second), (third, fourth)) = (even_low.interleave(odd_low), even_high.interleave(odd_high));
    let mut rows = [[0; 4]; MAX_LANES];
    for (place, vector) in [first, second, third, fourth].into_iter().enumerate() {
        vector.store_slice(&mut rows.as_flattened_mut()[place * S::u32s::LEN..][..S::u32s::LEN]);
    }
    rows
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
