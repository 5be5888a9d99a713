use glam::{DAffine3, Vec2, Vec3, Vec4};

/// Triangles over shared vertices. Each attribute is empty, or as long as `positions`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    /// Vertex indices, anticlockwise as seen from the front.
    pub triangles: Vec<[u32; 3]>,
    /// Where the vertices are. They are precise only near the origin, so let an instance move them far.
    pub positions: Vec<Vec3>,
    /// Shading normals, of any length. Without them, or where they are zero, the mesh is shaded flat.
    pub normals: Vec<Vec3>,
    /// The direction of u, and in `w` the sign that makes `cross(normal, tangent)` the direction of v.
    pub tangents: Vec<Vec4>,
    /// Two sets of texture coordinates.
    pub uvs: [Vec<Vec2>; 2],
    /// Linear colours and alphas, from 0 to 1, that multiply the material's.
    pub colors: Vec<Vec4>,
}

/// A placed copy of a mesh.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    /// An index into the scene's meshes.
    pub mesh: usize,
    /// An index into the scene's materials.
    pub material: usize,
    /// From the mesh's space to the scene's. Mirroring keeps the outside of a mesh outside.
    pub transform: DAffine3,
}
