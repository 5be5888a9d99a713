//! What tells one render from another, beyond its settings.

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_64_with_seed};

use super::Renderer;
use crate::kernel::WGSL;
use crate::render_state::Fingerprint;

/// Counts the changes outside the shaders to which samples a pixel gets.
const HOST_REVISION: u64 = 2;

impl Renderer {
    /// It hashes all that the shaders read, so paths, file times, comments and the device have no say.
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        let scene = xxh3_64_with_seed(bytemuck::bytes_of(&self.packed.params), self.heap_hash());
        Fingerprint { scene: format!("{scene:016x}"), kernel: Self::kernel_hash() }
    }

    /// Stands for this build's sampling code.
    pub(crate) fn kernel_hash() -> String {
        let mut shaders = Xxh3Default::new();
        shaders.update(&HOST_REVISION.to_le_bytes());
        // Comments and the line ends of a checkout change no image.
        WGSL.lines().filter_map(|line| line.split("//").next()).for_each(|code| shaders.update(code.trim().as_bytes()));
        format!("{:016x}", shaders.digest())
    }

    pub(super) fn heap_hash(&self) -> u64 {
        *self.heap_hash.get_or_init(|| xxh3_64(bytemuck::cast_slice(self.packed.heap.rows())))
    }
}
