use glam::{DAffine3, DVec3, Vec2, Vec3, Vec4};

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

impl Mesh {
    /// The corners of one of its triangles.
    #[inline]
    pub(crate) fn corners(&self, triangle: [u32; 3]) -> [DVec3; 3] {
        triangle.map(|vertex| self.positions[vertex as usize].as_dvec3())
    }

    /// Whether a triangle's corners lie on one line, to the precision of an `f32`. Not if one of them is NaN.
    #[inline]
    pub(crate) fn is_degenerate(&self, triangle: [u32; 3]) -> bool {
        let [a, b, c] = self.corners(triangle);
        let longest_squared = (b - a).length_squared().max((c - a).length_squared());
        let repeats = triangle[0] == triangle[1] || triangle[1] == triangle[2] || triangle[2] == triangle[0];
        repeats || (b - a).cross(c - a).length_squared() < (1e-7 * longest_squared).powi(2).max(f64::MIN_POSITIVE)
    }

    /// Drops the vertices that no triangle with an area uses, and the triangles that have one of them. Other triangles
    /// without area stay, since they may seal a T-junction. A mesh with a bad index or attribute is left for validation.
    pub(crate) fn drop_unused(&mut self) {
        let count = self.positions.len();
        let lengths =
            [self.normals.len(), self.tangents.len(), self.uvs[0].len(), self.uvs[1].len(), self.colors.len()];
        let highest = self.triangles.as_flattened().iter().copied().max().unwrap_or(0);
        if lengths.iter().any(|&length| length != 0 && length != count) || highest as usize >= count {
            return;
        }
        let mut used = vec![false; count];
        for &triangle in &self.triangles {
            if !triangle.iter().all(|&vertex| used[vertex as usize]) && !self.is_degenerate(triangle) {
                triangle.iter().for_each(|&vertex| used[vertex as usize] = true);
            }
        }
        if !used.contains(&false) {
            return;
        }
        let places = used.iter().scan(0, |next, &is_used| Some(std::mem::replace(next, *next + u32::from(is_used))));
        let places = Vec::from_iter(places);
        self.triangles.retain(|triangle| triangle.iter().all(|&vertex| used[vertex as usize]));
        self.triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = places[*vertex as usize]);
        keep(&mut self.positions, &used);
        keep(&mut self.normals, &used);
        keep(&mut self.tangents, &used);
        keep(&mut self.colors, &used);
        self.uvs.iter_mut().for_each(|uvs| keep(uvs, &used));
    }
}

fn keep<T>(attribute: &mut Vec<T>, used: &[bool]) {
    let mut used = used.iter();
    attribute.retain(|_| used.next() == Some(&true));
}
