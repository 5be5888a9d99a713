//! Records for a batch of rays, stored four words at a time, for those that are written and read one by one.

use bytemuck::Zeroable;

use super::table::{BATCH, Column};
use crate::kernel::runtime::*;

/// Up to [`BATCH`] records of `ROWS` rows. Indices wrap, which spares the bounds checks.
#[derive(Zeroable)]
pub struct RowTable<const ROWS: usize> {
    columns: [Column<Row>; ROWS],
}

impl<const ROWS: usize> RowTable<ROWS> {
    #[inline(always)]
    pub fn word(&self, word: usize, index: usize) -> u32 {
        self.columns[word / 4].0[index % BATCH][word % 4]
    }

    #[inline(always)]
    pub fn splat<S: Simd, R: Record<S>>(&self, s: S, index: usize) -> R {
        R::read(&One { s, table: self, index })
    }

    #[inline(always)]
    pub fn set_group<S: Simd, R: Record<S>>(&mut self, s: S, first: usize, records: &R) {
        for (column, words) in self.columns.iter_mut().zip(Vectors::<S, ROWS>::of(s, records).0) {
            column.0[first % BATCH..][..S::u32s::LEN].copy_from_slice(&rows_of::<S>(words)[..S::u32s::LEN]);
        }
    }

    /// `indices` has one for each lane. Those of [`BATCH`] land past the last record.
    #[inline(always)]
    pub fn scatter<S: Simd, R: Record<S>>(&mut self, s: S, indices: &[usize], records: &R) {
        for (column, words) in self.columns.iter_mut().zip(Vectors::<S, ROWS>::of(s, records).0) {
            let rows = rows_of::<S>(words);
            for lane in 0..S::u32s::LEN {
                column.0[indices[lane].min(BATCH)] = rows[lane];
            }
        }
    }
}

/// The same record in every lane.
struct One<'a, S, const ROWS: usize> {
    s: S,
    table: &'a RowTable<ROWS>,
    index: usize,
}

impl<S: Simd, const ROWS: usize> Words<S> for One<'_, S, ROWS> {
    #[inline(always)]
    fn word(&self, word: usize) -> S::u32s {
        splat_u32(self.s, self.table.word(word, self.index))
    }
}

/// The words of a group of records.
struct Vectors<S: Simd, const ROWS: usize>([[S::u32s; 4]; ROWS]);

impl<S: Simd, const ROWS: usize> Vectors<S, ROWS> {
    #[inline(always)]
    fn of(s: S, records: &impl Record<S>) -> Self {
        let mut vectors = Self([[splat_u32(s, 0); 4]; ROWS]);
        records.write(&mut vectors);
        vectors
    }
}

impl<S: Simd, const ROWS: usize> WordsMut<S> for Vectors<S, ROWS> {
    #[inline(always)]
    fn set_word(&mut self, word: usize, value: S::u32s) {
        self.0[word / 4][word % 4] = value;
    }
}
