use bytemuck::Pod;

use crate::kernel::runtime::{MAX_RECORD_ROWS, Row};
use crate::pages::vec_on_huge_pages;

/// The rows that shaders read a scene from. Row 0 is unused, so that address 0 can mean none.
pub struct Heap {
    /// Ends with [`MAX_RECORD_ROWS`] rows of zeros, so that it can be read at any time.
    rows: Vec<Row>,
}

impl Heap {
    /// Links in the light tree keep two bits of an address for themselves.
    pub const MAX_ROWS: usize = 1 << 30;

    pub fn with_capacity(capacity: usize) -> Self {
        let mut rows = vec_on_huge_pages(capacity);
        rows.resize(1 + MAX_RECORD_ROWS, [0; 4]);
        Self { rows }
    }

    /// The address that the next record will get.
    pub fn end(&self) -> u32 {
        (self.rows.len() - MAX_RECORD_ROWS) as u32
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub fn push<T: Pod>(&mut self, record: T) -> u32 {
        self.push_slice(&[record])
    }

    /// Adds items with no gaps between them, from the start of a row.
    pub fn push_slice<T: Pod>(&mut self, items: &[T]) -> u32 {
        let address = self.allocate::<T>(items.len());
        self.slice_mut(address, items.len()).copy_from_slice(items);
        address
    }

    pub fn push_all<T: Pod>(&mut self, items: impl ExactSizeIterator<Item = T>) -> u32 {
        let address = self.allocate::<T>(items.len());
        self.slice_mut(address, items.len()).iter_mut().zip(items).for_each(|(slot, item)| *slot = item);
        address
    }

    /// Adds zeroed room for some items.
    pub fn allocate<T: Pod>(&mut self, count: usize) -> u32 {
        let address = self.end();
        self.rows.resize(self.rows.len() + (count * size_of::<T>()).div_ceil(size_of::<Row>()), [0; 4]);
        address
    }

    pub fn slice<T: Pod>(&self, address: u32, count: usize) -> &[T] {
        let bytes: &[u8] = bytemuck::cast_slice(&self.rows[address as usize..]);
        bytemuck::cast_slice(&bytes[..count * size_of::<T>()])
    }

    pub fn slice_mut<T: Pod>(&mut self, address: u32, count: usize) -> &mut [T] {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.rows[address as usize..]);
        bytemuck::cast_slice_mut(&mut bytes[..count * size_of::<T>()])
    }

    pub fn get<T: Pod>(&self, address: u32) -> &T {
        &self.slice(address, 1)[0]
    }

    pub fn get_mut<T: Pod>(&mut self, address: u32) -> &mut T {
        &mut self.slice_mut(address, 1)[0]
    }
}
