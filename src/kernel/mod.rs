//! The shaders, as the build script translates them: their structs for the host, and their functions over
//! SIMD lanes. Public for the tests alone.

#![allow(missing_docs)]

mod instruction_set;
pub mod runtime;
mod shuffle;

pub use instruction_set::InstructionSet;

/// All of the shaders, as one module.
pub const WGSL: &str = include_str!(concat!(env!("OUT_DIR"), "/kernel.wgsl"));

include!(concat!(env!("OUT_DIR"), "/host.rs"));

/// A function takes the SIMD token, the globals and the mask of live lanes before its own arguments.
#[allow(warnings, clippy::all, reason = "generated")]
pub mod lanes {
    use super::host;
    use super::runtime::*;

    include!(concat!(env!("OUT_DIR"), "/lanes.rs"));

    // What shaders/gpu/memory.wgsl is to the GPU.

    #[inline(always)]
    pub fn heap_row<S: Simd>(s: S, g: &Globals, m: S::mask32s, address: S::u32s, row: S::u32s) -> [S::u32s; 4] {
        g.memory.heap_row(s, m, address, row[0])
    }

    #[inline(always)]
    pub fn heap_word<S: Simd>(s: S, g: &Globals, m: S::mask32s, address: S::u32s, index: S::u32s) -> S::u32s {
        g.memory.heap_word(s, m, address, index)
    }

    #[inline(always)]
    pub fn work_row<S: Simd>(s: S, g: &Globals, m: S::mask32s, address: S::u32s, row: S::u32s) -> [S::u32s; 4] {
        g.memory.work_row(s, m, address + row)
    }

    #[inline(always)]
    pub fn set_work_row<S: Simd>(
        _: S,
        g: &Globals,
        m: S::mask32s,
        address: S::u32s,
        row: S::u32s,
        value: [S::u32s; 4],
    ) {
        g.memory.set_work_row::<S>(m, address + row, value);
    }
}
