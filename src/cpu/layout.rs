//! What the host assumes of the shaders' structs. A shader edit that breaks an assumption stops the build here.

use std::mem::offset_of;

use crate::kernel::host::{MeshRay, Path, Pixel, Shadow, Slabs, Vertex};
use crate::kernel::runtime::Row;

const fn fills_rows<T>() -> bool {
    size_of::<T>().is_multiple_of(size_of::<Row>())
}

const _: () = {
    assert!(offset_of!(Path, ray) == 0, "`ray` must come first in the shaders' `Path`: traversal reads it as a `Ray`");
    assert!(
        offset_of!(Shadow, ray) == 0,
        "`ray` must come first in the shaders' `Shadow`: traversal reads it as a `Ray`"
    );
    assert!(size_of::<Shadow>() <= size_of::<Path>(), "the shaders' `Shadow` must fit in a queue made for `Path`");
    assert!(fills_rows::<Slabs>(), "the shaders' `Slabs` must fill whole rows, as a `RowTable` holds it");
    assert!(fills_rows::<MeshRay>(), "the shaders' `MeshRay` must fill whole rows, as a `RowTable` holds it");
    assert!(fills_rows::<Pixel>(), "the shaders' `Pixel` must fill whole rows, as the film is copied to work memory");
    assert!(
        size_of::<Vertex>() == size_of::<Row>(),
        "the shaders' `Vertex` must be one row, as its index is its offset"
    );
};
