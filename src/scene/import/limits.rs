//! How large a model may be. Each limit lies above real use, and is checked before memory is spent.

/// The most triangles in a model, not counting instanced copies.
pub const MAX_TRIANGLES: usize = 1 << 27;
/// The most vertices in a model.
pub const MAX_VERTICES: usize = 1 << 28;
/// The most placed copies of meshes.
pub const MAX_INSTANCES: usize = 1 << 24;
/// The most texels along a texture's side.
pub const MAX_TEXTURE_SIDE: u32 = 16_384;
/// The most levels in a tree of nodes.
pub const MAX_NODE_DEPTH: usize = 4096;

/// Refuses a `count` of `things`, such as "triangles", that is above `limit`.
pub(crate) fn check(count: usize, limit: usize, things: &str) -> Result<(), String> {
    if count > limit { Err(format!("{count} {things} are more than the limit of {limit}")) } else { Ok(()) }
}
