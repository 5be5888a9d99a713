//! Fits any number of sets of texture coordinates into the two that a mesh holds.
//!
//! Equal sets become one. If more than two remain, the maps of all but one are resampled into an atlas, with a square
//! for each triangle, and that atlas is the second set.

use std::cmp::Reverse;
use std::io;
use std::sync::Arc;

use glam::{IVec2, Mat2, UVec2, Vec2, Vec4};

use crate::scene::import::bitmap::Bitmaps;
use crate::scene::{Bitmap, ImageTexture, Material, Mesh, Texture, Wrap};

/// The least and the most texels along a triangle's square. One on each edge is a margin for the filter.
const SQUARE_SIDES: [u32; 2] = [4, 2048];
/// If there is room, a square has at least this many texels along a side,
const GENEROUS_SIDE: f32 = 16.0;
/// and this many along each texel of a map.
const OVERSAMPLING: f32 = 4.0;
/// Squares are made smaller until the atlas has no more texels than this, or than it has at their least size.
const TEXEL_BUDGET: u64 = 1 << 24;

/// Gives the mesh its coordinates, which the material's textures name by index. Returns a changed material if there
/// are more than two sets.
pub fn fit(
    mesh: &mut Mesh,
    mut sets: Vec<Vec<Vec2>>,
    material: &Material,
    bitmaps: &Bitmaps,
) -> io::Result<Option<Material>> {
    if sets.len() <= 2 {
        mesh.uvs.iter_mut().zip(sets).for_each(|(uvs, set)| *uvs = set);
        return Ok(None);
    }
    // A normal map's tangents follow its coordinates, so those stay. They also stand in for a set that is missing.
    let kept = match material.normal_map() {
        Some(Texture::Image(map)) if !sets[map.uv_set].is_empty() => map.uv_set,
        _ => sets.iter().position(|set| !set.is_empty()).unwrap_or(0),
    };
    let mut material = material.clone();
    let mut others = Vec::new();
    for texture in material.textures.values_mut() {
        let Texture::Image(map) = texture else { continue };
        if sets[map.uv_set].is_empty() || sets[map.uv_set] == sets[kept] {
            map.uv_set = 0;
        } else {
            others.push(map);
        }
    }
    let second = if others.iter().all(|map| sets[map.uv_set] == sets[others[0].uv_set]) {
        others.first().map(|map| sets[map.uv_set].clone()).unwrap_or_default()
    } else {
        let corners =
            |map: &ImageTexture| per_corner(&sets[map.uv_set], mesh).into_iter().map(|uv| map.in_texels(uv)).collect();
        let corners: Vec<Vec<Vec2>> = others.iter().map(|map| corners(map)).collect();
        let atlas = Atlas::new(&corners);
        for (map, corners) in others.iter_mut().zip(&corners) {
            bitmaps.admit(atlas.side, atlas.side)?;
            **map = ImageTexture::new(Arc::new(atlas.resample(map, corners)));
        }
        sets[kept] = per_corner(&sets[kept], mesh);
        unshare_vertices(mesh);
        atlas.uvs()
    };
    others.into_iter().for_each(|map| map.uv_set = 1);
    mesh.uvs = [sets.swap_remove(kept), second];
    Ok(Some(material))
}

/// A vertex attribute, which may be empty, copied to each corner.
fn per_corner<T: Copy>(attribute: &[T], mesh: &Mesh) -> Vec<T> {
    mesh.triangles.as_flattened().iter().map_while(|&vertex| attribute.get(vertex as usize).copied()).collect()
}

fn unshare_vertices(mesh: &mut Mesh) {
    *mesh = Mesh {
        triangles: (0..mesh.triangles.len() as u32).map(|first| [0, 1, 2].map(|corner| 3 * first + corner)).collect(),
        positions: per_corner(&mesh.positions, mesh),
        normals: per_corner(&mesh.normals, mesh),
        tangents: per_corner(&mesh.tangents, mesh),
        colors: per_corner(&mesh.colors, mesh),
        ..Mesh::default()
    };
}

struct Atlas {
    side: u32,
    /// Each triangle's top left corner and side. The triangle fills the top left half, within the margin.
    squares: Vec<(UVec2, u32)>,
}

impl Atlas {
    /// For each map, `corners` has the triangles' corners in its texels.
    fn new(corners: &[Vec<Vec2>]) -> Self {
        let wanted = |triangle: usize| {
            let edges =
                corners.iter().flat_map(|map| [1, 2].map(|end| map[3 * triangle + end].distance(map[3 * triangle])));
            edges.map(|edge| OVERSAMPLING * edge).fold(GENEROUS_SIDE, f32::max).min(SQUARE_SIDES[1] as f32) as u32
        };
        let mut sides: Vec<_> =
            (0..corners[0].len() / 3).map(|triangle| wanted(triangle).next_power_of_two()).collect();
        let area = |sides: &[u32]| sides.iter().map(|&side| u64::from(side * side)).sum::<u64>();
        while area(&sides) > TEXEL_BUDGET && sides.iter().any(|&side| side > SQUARE_SIDES[0]) {
            sides.iter_mut().for_each(|side| *side = (*side / 2).max(SQUARE_SIDES[0]));
        }

        // From the largest down, powers of two follow Morton's curve without a gap.
        let mut order = Vec::from_iter(0..sides.len());
        order.sort_by_key(|&triangle| Reverse(sides[triangle]));
        let (mut squares, mut filled) = (vec![(UVec2::ZERO, 0); sides.len()], 0_u64);
        for triangle in order {
            let even_bits = |code: u64| (0..32).map(|bit| ((code >> (2 * bit) & 1) as u32) << bit).sum();
            squares[triangle] = (UVec2::new(even_bits(filled), even_bits(filled >> 1)), sides[triangle]);
            filled += u64::from(sides[triangle]).pow(2);
        }
        Self { side: squares.iter().map(|(corner, side)| corner.max_element() + side).max().unwrap_or(1), squares }
    }

    fn uvs(&self) -> Vec<Vec2> {
        let corners = self.squares.iter().flat_map(|&(corner, side)| {
            [Vec2::ZERO, Vec2::X, Vec2::Y]
                .map(|end| (corner.as_vec2() + 1.0 + end * (side - 2) as f32) / self.side as f32)
        });
        corners.map(|place| Vec2::new(place.x, 1.0 - place.y)).collect()
    }

    fn resample(&self, map: &ImageTexture, corners: &[Vec2]) -> Bitmap {
        let mut atlas = Bitmap::new(self.side, self.side);
        for (&(corner, side), &[a, b, c]) in self.squares.iter().zip(corners.as_chunks().0) {
            let steps = Mat2::from_cols(b - a, c - a) / (side - 2) as f32;
            for (x, y) in (0..side).flat_map(|y| (0..side).map(move |x| (x, y))) {
                let point = a + steps * (UVec2::new(x, y).as_vec2() - 0.5);
                atlas[(corner.x + x, corner.y + y)] =
                    sample(map, point).to_array().map(|level| (level + 0.5) as u8).into();
            }
        }
        atlas
    }
}

fn sample(map: &ImageTexture, point: Vec2) -> Vec4 {
    let wrapped = |index: i32, size: u32, wrap| {
        let size = size as i32;
        (match wrap {
            Wrap::Repeat => index.rem_euclid(size),
            Wrap::Clamp => index.clamp(0, size - 1),
            Wrap::Mirror => index.rem_euclid(2 * size).min(2 * size - 1 - index.rem_euclid(2 * size)),
        }) as u32
    };
    let point = if map.nearest { point.floor() } else { point - 0.5 };
    let texel = |step: IVec2| {
        let IVec2 { x, y } = point.floor().as_ivec2().saturating_add(step);
        let place = (wrapped(x, map.bitmap.width(), map.wrap[0]), wrapped(y, map.bitmap.height(), map.wrap[1]));
        Vec4::from(map.bitmap[place].0.map(f32::from))
    };
    let share = point - point.floor();
    let row = |start: IVec2| texel(start).lerp(texel(start + IVec2::X), share.x);
    row(IVec2::ZERO).lerp(row(IVec2::Y), share.y)
}
