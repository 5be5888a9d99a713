//! Records for a batch of paths, stored word by word so that a group of them loads as vectors.

use bytemuck::Zeroable;

use crate::kernel::runtime::*;

/// The paths that a thread has in flight. Their tables stay in its second-level cache.
pub const BATCH: usize = 1024;

/// One word or row of every record. The spare end takes a vector's overhang, and keeps columns out of each
/// other's cache sets.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub struct Column<T>(pub [T; BATCH + MAX_LANES]);

/// Up to [`BATCH`] records of up to `WORDS` words. Indices wrap, which spares the bounds checks.
#[derive(Zeroable)]
pub struct Table<const WORDS: usize> {
    columns: [Column<u32>; WORDS],
}

/// Some records of a table, one for each lane.
struct View<S, T, P> {
    s: S,
    table: T,
    place: P,
}

/// Those from an index on.
struct Group(usize);
/// The same one in every lane.
struct One(usize);
/// Those with the given indices.
struct Picked<'a>(&'a [usize]);
/// The lanes of a mask, side by side from an index on.
struct Packed<S: Simd>(usize, S::mask32s);

impl<const WORDS: usize> Table<WORDS> {
    #[inline(always)]
    pub fn word(&self, word: usize, index: usize) -> u32 {
        self.columns[word].0[index % BATCH]
    }

    /// Sets one record from its buffer layout.
    #[inline(always)]
    pub fn set(&mut self, index: usize, words: [u32; WORDS]) {
        for (column, word) in self.columns.iter_mut().zip(words) {
            column.0[index % BATCH] = word;
        }
    }

    #[inline(always)]
    pub fn words<S: Simd>(&self, s: S, word: usize, first: usize) -> S::u32s {
        View { s, table: self, place: Group(first) }.word(word)
    }

    #[inline(always)]
    pub fn group<S: Simd, R: Record<S>>(&self, s: S, first: usize) -> R {
        R::read(&View { s, table: self, place: Group(first) })
    }

    #[inline(always)]
    pub fn splat<S: Simd, R: Record<S>>(&self, s: S, index: usize) -> R {
        R::read(&View { s, table: self, place: One(index) })
    }

    /// `indices` has one for each lane.
    #[inline(always)]
    pub fn gather<S: Simd, R: Record<S>>(&self, s: S, indices: &[usize]) -> R {
        R::read(&View { s, table: self, place: Picked(indices) })
    }

    #[inline(always)]
    pub fn set_group<S: Simd, R: Record<S>>(&mut self, s: S, first: usize, records: &R) {
        const { assert!(R::WORDS <= WORDS) };
        records.write(&mut View { s, table: self, place: Group(first) });
    }

    /// The records that `indices` name in the `present` lanes. They rise, and lie in few groups, which are loaded whole.
    #[inline(always)]
    pub fn pick<S: Simd, R: Record<S>>(&self, s: S, indices: S::u32s, present: S::mask32s) -> R {
        let (lanes, starts) = (indices & (S::u32s::LEN as u32 - 1), indices & !(S::u32s::LEN as u32 - 1));
        let mut words = [splat_u32(s, 0); WORDS];
        let mut left = present.to_bitmask();
        while left != 0 {
            let first = starts[left.trailing_zeros() as usize % S::u32s::LEN];
            let here = starts.simd_eq(first);
            for (word, picked) in words.iter_mut().enumerate() {
                *picked = blend(s, here, permute(s, self.words(s, word, first as usize), lanes), *picked);
            }
            left &= !here.to_bitmask();
        }
        R::read(&words)
    }

    /// Stores the `chosen` lanes from `end` on, and returns the new end. It spoils a group's worth after that.
    #[inline(always)]
    pub fn append<S: Simd, R: Record<S>>(&mut self, s: S, end: usize, chosen: S::mask32s, records: &R) -> usize {
        const { assert!(R::WORDS <= WORDS) };
        if chosen.all_true() {
            self.set_group(s, end, records);
        } else if chosen.any_true() {
            records.write(&mut View { s, table: self, place: Packed(end, chosen) });
        }
        end + count_of::<S>(chosen)
    }
}

impl Table<1> {
    /// Stores the indices of a group's `chosen` lanes from `end` on, and returns the new end.
    #[inline(always)]
    pub fn append_indices<S: Simd>(&mut self, s: S, end: usize, chosen: S::mask32s, first: usize) -> usize {
        View { s, table: self, place: Packed(end, chosen) }.set_word(0, lane_indices(s) + first as u32);
        end + count_of::<S>(chosen)
    }
}

impl<S: Simd, const WORDS: usize> Words<S> for [S::u32s; WORDS] {
    #[inline(always)]
    fn word(&self, word: usize) -> S::u32s {
        self[word]
    }
}

impl<S: Simd, const WORDS: usize> Words<S> for View<S, &Table<WORDS>, Group> {
    #[inline(always)]
    fn word(&self, word: usize) -> S::u32s {
        S::u32s::from_slice(self.s, &self.table.columns[word].0[self.place.0 % BATCH..][..S::u32s::LEN])
    }
}

impl<S: Simd, const WORDS: usize> Words<S> for View<S, &Table<WORDS>, One> {
    #[inline(always)]
    fn word(&self, word: usize) -> S::u32s {
        splat_u32(self.s, self.table.word(word, self.place.0))
    }
}

impl<S: Simd, const WORDS: usize> Words<S> for View<S, &Table<WORDS>, Picked<'_>> {
    #[inline(always)]
    fn word(&self, word: usize) -> S::u32s {
        S::u32s::from_fn(
            self.s,
            #[inline(always)]
            |lane| self.table.word(word, self.place.0[lane]),
        )
    }
}

impl<S: Simd, const WORDS: usize> WordsMut<S> for View<S, &mut Table<WORDS>, Group> {
    #[inline(always)]
    fn set_word(&mut self, word: usize, value: S::u32s) {
        value.store_slice(&mut self.table.columns[word].0[self.place.0 % BATCH..][..S::u32s::LEN]);
    }
}

impl<S: Simd, const WORDS: usize> WordsMut<S> for View<S, &mut Table<WORDS>, Packed<S>> {
    #[inline(always)]
    fn set_word(&mut self, word: usize, value: S::u32s) {
        let Packed(end, chosen) = self.place;
        value.compress(chosen).store_slice(&mut self.table.columns[word].0[end % BATCH..][..S::u32s::LEN]);
    }
}

/// The first index of each group among `count` records, with the lanes that hold one.
#[inline(always)]
pub fn groups<S: Simd>(s: S, count: usize) -> impl Iterator<Item = (usize, S::mask32s)> {
    (0..count.div_ceil(S::u32s::LEN)).map(
        #[inline(always)]
        move |group| (group * S::u32s::LEN, first_lanes(s, count - group * S::u32s::LEN)),
    )
}

/// The words of a buffer struct.
pub const fn words_of<T>() -> usize {
    size_of::<T>() / size_of::<u32>()
}
