//! How large a model may be. Each limit lies above real use, and is checked before memory is spent.

/// The most triangles in a model, not counting instanced copies.
pub const MAX_TRIANGLES: usize = 1 << 27;
/// The most vertices in a model.
pub const MAX_VERTICES: usize = 1 << 28;
/// The most placed copies of meshes.
pub const MAX_INSTANCES: usize = 1 << 24;
/// The most texels along a texture's side.
pub const MAX_TEXTURE_SIDE: u32 = 16_384;
/// The most texels in all of a scene's textures: 8 GiB.
pub const MAX_TEXELS: usize = 1 << 31;
/// The most triangles that emit light, counting each placed copy.
pub const MAX_LAMP_TRIANGLES: usize = 1 << 26;
/// The most corners of a concave face. Clipping its ears can take quadratic time.
pub const MAX_CONCAVE_CORNERS: usize = 1 << 16;
/// The most levels in a tree of nodes.
pub const MAX_NODE_DEPTH: usize = 4096;

/// Refuses a `count` of `things`, such as "triangles", that is above `limit`.
pub(crate) fn check(count: usize, limit: usize, things: &str) -> Result<(), String> {
    if count > limit { Err(format!("{count} {things} are more than the limit of {limit}")) } else { Ok(()) }
}
