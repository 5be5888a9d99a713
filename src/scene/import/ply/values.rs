//! The numbers after a PLY file's header, in each of its three encodings.

use super::header::Scalar;
use crate::scene::import::words::Words;

/// A stream of rows of numbers.
pub trait Values {
    fn next(&mut self, scalar: Scalar) -> Result<f64, String>;

    fn end_row(&mut self);

    fn bytes_left(&self) -> usize;
}

impl Values for Words<'_> {
    #[inline]
    fn next(&mut self, scalar: Scalar) -> Result<f64, String> {
        if matches!(scalar, Scalar::F32 | Scalar::F64) { self.number() } else { self.likely_integer() }
    }

    #[inline]
    fn end_row(&mut self) {
        self.next_line();
    }

    fn bytes_left(&self) -> usize {
        self.rest().len()
    }
}

pub struct Binary<'a, const BIG_ENDIAN: bool>(pub &'a [u8]);

impl<const BIG_ENDIAN: bool> Binary<'_, BIG_ENDIAN> {
    /// The next value's bytes, least significant first.
    #[inline]
    fn take<const N: usize>(&mut self) -> Result<[u8; N], &'static str> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or("the file ends here; is it cut short?")?;
        let mut bytes = *bytes;
        self.0 = rest;
        if BIG_ENDIAN {
            bytes.reverse();
        }
        Ok(bytes)
    }
}

impl<const BIG_ENDIAN: bool> Values for Binary<'_, BIG_ENDIAN> {
    #[inline(always)]
    fn next(&mut self, scalar: Scalar) -> Result<f64, String> {
        Ok(match scalar {
            Scalar::I8 => i8::from_le_bytes(self.take()?).into(),
            Scalar::U8 => u8::from_le_bytes(self.take()?).into(),
            Scalar::I16 => i16::from_le_bytes(self.take()?).into(),
            Scalar::U16 => u16::from_le_bytes(self.take()?).into(),
            Scalar::I32 => i32::from_le_bytes(self.take()?).into(),
            Scalar::U32 => u32::from_le_bytes(self.take()?).into(),
            Scalar::I64 => i64::from_le_bytes(self.take()?) as f64,
            Scalar::U64 => u64::from_le_bytes(self.take()?) as f64,
            Scalar::F32 => f32::from_le_bytes(self.take()?).into(),
            Scalar::F64 => f64::from_le_bytes(self.take()?),
        })
    }

    fn end_row(&mut self) {}

    fn bytes_left(&self) -> usize {
        self.0.len()
    }
}
