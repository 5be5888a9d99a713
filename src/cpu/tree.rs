//! Trees as wide as the SIMD lanes: one ray meets all of a node's boxes, or a leaf's shapes, at once.
//!
//! Everything is stored as vectors, with a lane for each child or shape:
//! - a node: lower x, upper x, lower y, upper y, lower z, upper z, and links;
//! - triangles: x, y and z of each corner, and their indices;
//! - shapes: a node with their objects for links, then the words of their `Shape` records.
//!
//! A leaf's items are in the order of their indices or objects.

use std::cell::Cell;
use std::hint::select_unpredictable;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::Vec3A;
use obvhs::aabb::Aabb;
use rayon::prelude::*;

use super::table::words_of;
use crate::kernel::host;
use crate::kernel::runtime::*;
use crate::pack::bvh::{self, Effort, Item, Tree};
use crate::pack::{Bounded, Packed};
use crate::pages::vec_on_huge_pages;
use crate::{Error, Result};

pub const NODE_VECTORS: usize = 7;
pub const CORNER_VECTORS: usize = 9;
pub const TRIANGLE_VECTORS: usize = CORNER_VECTORS + 1;
pub const SHAPE_VECTORS: usize = NODE_VECTORS + words_of::<host::Shape>();
/// The vector of a node's links.
pub const LINKS: usize = 6;

/// Entering an instance costs about as much as testing this many leaves.
const INSTANCE_COST: usize = 4;

const NOWHERE: Aabb = Aabb { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

const LINE_WORDS: usize = 16;
const CACHED_BYTES: usize = 8 << 20;

/// The most links that a traversal may have to remember.
pub const MAX_STACK: usize = 448;

/// A kind in the top three bits, and the index of a vector or an instance in the rest.
#[derive(Clone, Copy, PartialEq, Eq, Zeroable)]
pub struct Link(pub u32);

impl Link {
    /// Boxes are in a mesh's space in the odd kinds, and in the world's in the even ones.
    pub const TOP_NODE: u32 = 0;
    pub const MESH_NODE: u32 = 1;
    pub const SHAPES: u32 = 2;
    pub const TRIANGLES: u32 = 3;
    /// Shapes that are all spheres, which spares their test most of its loads and all of its branches.
    pub const SPHERES: u32 = 4;
    pub const INSTANCE: u32 = 5;
    /// Lies at the bottom of each stack.
    pub const END: Self = Self::new(6, 0);
    pub const INDEX_BITS: u32 = 29;

    const fn new(kind: u32, index: usize) -> Self {
        Self(kind << Self::INDEX_BITS | index as u32)
    }

    #[inline(always)]
    pub fn kind(self) -> u32 {
        self.0 >> Self::INDEX_BITS
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        (self.0 % (1 << Self::INDEX_BITS)) as usize
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u32; LINE_WORDS]);

/// The top tree and each mesh's.
pub struct Bvh {
    lines: Vec<CacheLine>,
    pub root: Link,
    /// The object and the mesh's root for each instance link.
    pub instances: Vec<(u32, Link)>,
    /// The most links that a traversal has to remember.
    pub stack_size: usize,
    /// A bit for each kind of link that a traversal may meet.
    pub kinds: u32,
}

impl Bvh {
    pub fn new(scene: &Packed, lanes: usize) -> Result<Self> {
        let triangles: Vec<_> = scene.meshes.iter().map(|mesh| mesh.triangles(&scene.heap)).collect();
        let mut items: Vec<_> = triangles.par_iter().map(|mesh| mesh.items()).collect();
        let meshes: Vec<_> = items.par_iter_mut().map(|items| bvh::build(items, lanes, scene.effort)).collect();
        let lanes_for = |item: &Bounded| if item.mesh.is_some() { INSTANCE_COST * lanes } else { 1 };
        let mut objects: Vec<_> =
            (0..).zip(&scene.bounded).map(|(id, item)| Item::new(id, item.bounds, lanes_for(item))).collect();
        let top =
            if objects.is_empty() { Tree::Node(Vec::new()) } else { bvh::build(&mut objects, lanes, Effort::Full) };

        let stack_size = stack_size(&top) + meshes.iter().map(stack_size).max().unwrap_or(0);
        let sizes: Vec<_> = meshes.iter().map(|tree| size(tree, TRIANGLE_VECTORS)).collect();
        let vectors = size(&top, SHAPE_VECTORS) + sizes.iter().sum::<usize>();
        if stack_size > MAX_STACK || vectors >= 1 << Link::INDEX_BITS {
            return Err(Error::Invalid("the scene's tree is too large for the CPU backend".into()));
        }
        let count = (vectors * lanes).div_ceil(LINE_WORDS);
        let mut lines = vec_on_huge_pages(count);
        lines.par_extend(rayon::iter::repeat_n(CacheLine::zeroed(), count).with_min_len(1 << 15));
        let mut space = Space { words: bytemuck::cast_slice_mut(&mut lines), first_vector: 0, lanes };

        let parts: Vec<_> = sizes.iter().map(|size| space.take(*size)).collect();
        let roots = meshes.par_iter().zip(&triangles).zip(parts).map(|((tree, mesh), mut space)| {
            space.write(tree, Link::MESH_NODE, &|space, items| {
                let triangles = items
                    .iter()
                    .map(|item| with_name::<TRIANGLE_VECTORS>(bytemuck::cast_slice(&mesh.get(item.id)), item.id));
                // A triangle with no area is never hit.
                let spare = with_name(&[0; CORNER_VECTORS], host::NOTHING);
                space.add(Link::TRIANGLES, triangles.chain(std::iter::repeat(spare)))
            })
        });
        let roots: Vec<Link> = roots.collect();
        let in_meshes = if meshes.is_empty() { 0 } else { 1 << Link::INSTANCE | 1 << Link::TRIANGLES };
        let kinds = Cell::new(1 << Link::MESH_NODE | 1 << Link::END.kind() | in_meshes);
        let root = space.write(&top, Link::TOP_NODE, &|space, items| {
            if scene.bounded[items[0].id as usize].mesh.is_some() {
                return Link::new(Link::INSTANCE, items[0].id as usize);
            }
            let objects = items.iter().map(|item| &scene.bounded[item.id as usize]);
            let shapes = objects.clone().map(|it| scene.heap.slice::<host::Shape>(it.object + host::OBJECT_ROWS, 1)[0]);
            let all_spheres = shapes.clone().all(|shape| shape.kind == host::SHAPE_SPHERE);
            let kind = if all_spheres { Link::SPHERES } else { Link::SHAPES };
            kinds.set(kinds.get() | 1 << kind);
            // Repeats fill the spare lanes, and change no hit.
            let repeats = objects.clone().cycle().map(|it| (NOWHERE, it.object));
            let link = space.add_node(kind, objects.map(|it| (it.bounds, it.object)).chain(repeats));
            space.add::<{ words_of::<host::Shape>() }>(kind, shapes.map(bytemuck::cast).cycle());
            link
        });
        let instances = scene.bounded.iter().map(|item| (item.object, item.mesh.map_or(Link::END, |mesh| roots[mesh])));
        Ok(Self { lines, root, instances: instances.collect(), stack_size, kinds: kinds.get() })
    }

    #[inline(always)]
    pub fn vectors<S: Simd>(&self, s: S, link: Link, count: usize) -> Vectors<'_, S> {
        let words: &[u32] = bytemuck::cast_slice(&self.lines);
        Vectors(s, &words[link.index() * S::u32s::LEN..(link.index() + count) * S::u32s::LEN])
    }

    /// Whether it is too large to stay in the cache. Prefetching a smaller one only slows its traversals.
    #[inline(always)]
    pub fn needs_prefetching(&self) -> bool {
        size_of_val(&*self.lines) > CACHED_BYTES
    }

    /// Starts loading a node or a leaf's triangles into the second-level cache, as those of all traversals would not fit the
    /// first.
    #[inline(always)]
    pub fn prefetch<S: Simd>(&self, link: Link) {
        for word in (0..CORNER_VECTORS * S::u32s::LEN).step_by(LINE_WORDS) {
            let in_node = word.min(NODE_VECTORS * S::u32s::LEN - 1);
            self.prefetch_word::<S, 2>(link, select_unpredictable(link.kind() <= Link::MESH_NODE, in_node, word));
        }
    }

    /// Starts loading some vectors of a node or a leaf into the first-level cache.
    #[inline(always)]
    pub fn prefetch_vectors<S: Simd>(&self, link: Link, vectors: Range<usize>) {
        for word in (vectors.start * S::u32s::LEN..vectors.end * S::u32s::LEN).step_by(LINE_WORDS) {
            self.prefetch_word::<S, 1>(link, word);
        }
    }

    #[inline(always)]
    fn prefetch_word<S: Simd, const LEVEL: u8>(&self, link: Link, word: usize) {
        let _address = self.lines.as_ptr().cast::<u32>().wrapping_add(link.index() * S::u32s::LEN + word);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
            match LEVEL {
                1 => _mm_prefetch::<_MM_HINT_T0>(_address.cast()),
                _ => _mm_prefetch::<_MM_HINT_T1>(_address.cast()),
            }
        }
    }
}

/// The order in which to load a corner's coordinates. It does what the shader's `axis_last` does with selects.
#[inline(always)]
pub fn turned_axes(last: u32) -> [usize; 3] {
    [1, 2, 3].map(|step| (0b10_01_00_10_01_00_usize >> (2 * (last % 4 + step)) & 3).min(2))
}

/// A node or a leaf.
pub struct Vectors<'a, S>(S, &'a [u32]);

impl<S: Simd> Vectors<'_, S> {
    #[inline(always)]
    pub fn lanes(&self, index: usize) -> &[u32] {
        &self.1[index * S::u32s::LEN..][..S::u32s::LEN]
    }

    /// The records of a leaf of shapes.
    #[inline(always)]
    pub fn shapes(&self) -> Self {
        Self(self.0, &self.1[NODE_VECTORS * S::u32s::LEN..])
    }

    #[inline(always)]
    pub fn floats(&self, index: usize) -> S::f32s {
        self.word(index).bitcast()
    }
}

impl<S: Simd> Words<S> for Vectors<'_, S> {
    #[inline(always)]
    fn word(&self, index: usize) -> S::u32s {
        S::u32s::from_slice(self.0, self.lanes(index))
    }
}

/// Room for some vectors in the BVH.
struct Space<'a> {
    words: &'a mut [u32],
    first_vector: usize,
    lanes: usize,
}

impl Space<'_> {
    fn take(&mut self, vectors: usize) -> Self {
        let (words, rest) = std::mem::take(&mut self.words).split_at_mut(vectors * self.lanes);
        self.words = rest;
        self.first_vector += vectors;
        Self { words, first_vector: self.first_vector - vectors, lanes: self.lanes }
    }

    /// Lays records side by side, one in each lane.
    fn add<const N: usize>(&mut self, kind: u32, records: impl Iterator<Item = [u32; N]>) -> Link {
        let Self { words, first_vector, lanes } = self.take(N);
        for (lane, record) in records.take(lanes).enumerate() {
            record.into_iter().enumerate().for_each(|(vector, word)| words[vector * lanes + lane] = word);
        }
        Link::new(kind, first_vector)
    }

    /// Lays a tree out depth first, and returns the link to its root.
    fn write(&mut self, tree: &Tree, node_kind: u32, leaf: &impl Fn(&mut Space, &[Item]) -> Link) -> Link {
        let children = match tree {
            Tree::Leaf(items) => return leaf(self, items),
            Tree::Node(children) => children,
        };
        let mut node = self.take(NODE_VECTORS);
        node.add_node(node_kind, children.iter().map(|(bounds, child)| (*bounds, self.write(child, node_kind, leaf).0)))
    }

    fn add_node(&mut self, kind: u32, children: impl Iterator<Item = (Aabb, u32)>) -> Link {
        let records = children.chain(std::iter::repeat((NOWHERE, Link::END.0))).map(|(Aabb { min, max }, link)| {
            with_name::<NODE_VECTORS>(&[min.x, max.x, min.y, max.y, min.z, max.z].map(f32::to_bits), link)
        });
        self.add(kind, records)
    }
}

fn with_name<const N: usize>(words: &[u32], name: u32) -> [u32; N] {
    std::array::from_fn(|word| words.get(word).copied().unwrap_or(name))
}

/// An upper bound on the SIMD vectors that a subtree takes in memory.
fn size(tree: &Tree, leaf_vectors: usize) -> usize {
    match tree {
        Tree::Leaf(_) => leaf_vectors,
        Tree::Node(children) => {
            NODE_VECTORS + children.iter().map(|(_, child)| size(child, leaf_vectors)).sum::<usize>()
        }
    }
}

fn stack_size(tree: &Tree) -> usize {
    match tree {
        Tree::Leaf(_) => 0,
        Tree::Node(children) => children.len() + children.iter().map(|(_, child)| stack_size(child)).max().unwrap_or(0),
    }
}
