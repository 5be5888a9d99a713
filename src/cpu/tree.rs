//! Trees as wide as the SIMD lanes: one ray meets all of a node's boxes, or a leaf's shapes, at once.
//!
//! Everything is stored as vectors, with a lane for each child or shape:
//! - a node: lower x, upper x, lower y, upper y, lower z, upper z, and links;
//! - triangles: x, y and z of each corner, and their indices;
//! - shapes: the words of their `Shape` records, and their objects.

use bytemuck::{Pod, Zeroable};
use obvhs::aabb::Aabb;
use obvhs::bvh2::Bvh2;
use rayon::prelude::*;

use super::table::words_of;
use crate::kernel::host;
use crate::kernel::runtime::MAX_LANES;
use crate::pack::{Packed, bvh};
use crate::{Error, Result};

pub const NODE_VECTORS: usize = 7;
pub const TRIANGLE_VECTORS: usize = 10;
pub const SHAPE_VECTORS: usize = words_of::<host::Shape>() + 1;

/// The most links that a walk may have to remember.
pub const MAX_STACK: usize = 960;

/// A kind in the top three bits, and the index of a vector or an instance in the rest.
#[derive(Clone, Copy, PartialEq, Eq, Zeroable)]
pub struct Link(pub u32);

impl Link {
    pub const TOP_NODE: u32 = 0;
    pub const MESH_NODE: u32 = 1;
    pub const TRIANGLES: u32 = 2;
    pub const SHAPES: u32 = 3;
    pub const INSTANCE: u32 = 4;
    /// Lies at the bottom of each stack.
    pub const END: Self = Self::new(5, 0);
    const INDEX_BITS: u32 = 29;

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

    #[inline(always)]
    pub fn is_node(self) -> bool {
        self.kind() <= Self::MESH_NODE
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u32; 16]);

/// The top tree and each mesh's.
pub struct Forest {
    lines: Vec<CacheLine>,
    pub root: Link,
    /// The object and the mesh's root for each instance link.
    pub instances: Vec<(u32, Link)>,
    /// The most links that a walk has to remember.
    pub stack_size: usize,
}

impl Forest {
    pub fn new(scene: &Packed, lanes: usize) -> Result<Self> {
        let triangles: Vec<_> = scene.meshes.iter().map(|mesh| mesh.triangles(&scene.heap)).collect();
        let plans: Vec<_> = triangles.par_iter().map(|mesh| Plan::new(&mesh.boxes(), lanes, |_| false)).collect();
        let boxes: Vec<_> = scene.bounded.iter().map(|item| item.bounds).collect();
        let top = Plan::new(&boxes, lanes, |item| scene.bounded[item as usize].mesh.is_some());

        let stack_size = top.stack_size + plans.iter().map(|plan| plan.stack_size).max().unwrap_or(0);
        let vectors =
            top.vectors(SHAPE_VECTORS) + plans.iter().map(|plan| plan.vectors(TRIANGLE_VECTORS)).sum::<usize>();
        if stack_size > MAX_STACK || vectors >= 1 << Link::INDEX_BITS {
            return Err(Error::Invalid("the scene's tree is too large for the CPU backend".into()));
        }
        let mut lines = vec![CacheLine::zeroed(); (vectors * lanes).div_ceil(16)];
        let mut space = Space { words: bytemuck::cast_slice_mut(&mut lines), first_vector: 0, lanes };

        let parts: Vec<_> = plans.iter().map(|plan| space.take(plan.vectors(TRIANGLE_VECTORS))).collect();
        let write_mesh = |((plan, mesh), space): ((&Plan, &crate::pack::Triangles), Space)| {
            let triangle = |index: u32| -> [u32; TRIANGLE_VECTORS] {
                let corners: [u32; 9] = bytemuck::cast(mesh.get(index));
                std::array::from_fn(|word| corners.get(word).copied().unwrap_or(index))
            };
            plan.write(space, Link::MESH_NODE, Link::TRIANGLES, triangle)
        };
        let roots: Vec<Link> = plans.par_iter().zip(&triangles).zip(parts).map(write_mesh).collect();
        let shape = |item: u32| -> [u32; SHAPE_VECTORS] {
            let object = scene.bounded[item as usize].object;
            let words: &[u32] = scene.heap.slice(object + host::OBJECT_ROWS, SHAPE_VECTORS - 1);
            std::array::from_fn(|word| words.get(word).copied().unwrap_or(object))
        };
        let root = top.write(space, Link::TOP_NODE, Link::SHAPES, shape);
        let instances = scene.bounded.iter().map(|item| (item.object, item.mesh.map_or(Link::END, |mesh| roots[mesh])));
        Ok(Self { lines, root, instances: instances.collect(), stack_size })
    }

    #[inline(always)]
    pub fn words(&self) -> &[u32] {
        bytemuck::cast_slice(&self.lines)
    }
}

/// Room for some vectors in the forest.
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
}

/// A wide tree's shape, before it has a place.
struct Plan {
    root: Child,
    /// A run of `children` for each node.
    nodes: Vec<std::ops::Range<u32>>,
    children: Vec<(Aabb, Child)>,
    /// A run of `items` for each leaf.
    leaves: Vec<std::ops::Range<u32>>,
    items: Vec<u32>,
    stack_size: usize,
}

#[derive(Clone, Copy)]
enum Child {
    Nothing,
    Node(u32),
    Leaf(u32),
    Instance(u32),
}

impl Plan {
    fn new(boxes: &[Aabb], lanes: usize, is_instance: impl Fn(u32) -> bool) -> Self {
        let mut plan = Self {
            root: Child::Nothing,
            nodes: vec![],
            children: vec![],
            leaves: vec![],
            items: vec![],
            stack_size: 0,
        };
        if !boxes.is_empty() {
            let tree = bvh::build(boxes);
            let mut sizes = vec![0; tree.nodes.len()];
            measure(&tree, 0, &mut sizes, &is_instance);
            (plan.root, plan.stack_size) = plan.widen(&tree, &sizes, 0, lanes);
        }
        plan
    }

    /// Returns the subtree, and the stack that it needs.
    fn widen(&mut self, tree: &Bvh2, sizes: &[u32], node: usize, lanes: usize) -> (Child, usize) {
        let opens = |node: usize| sizes[node] as usize > lanes && !tree.nodes[node].is_leaf();
        if !opens(node) {
            let start = self.items.len() as u32;
            collect(tree, node, &mut self.items);
            if sizes[node] as usize > lanes {
                return (Child::Instance(self.items[start as usize]), 0);
            }
            self.leaves.push(start..self.items.len() as u32);
            return (Child::Leaf(self.leaves.len() as u32 - 1), 0);
        }
        let mut members = vec![node];
        let area = |node: usize| tree.nodes[node].aabb().half_area();
        while members.len() < lanes
            && let Some(largest) =
                members.iter_mut().filter(|node| opens(**node)).max_by(|a, b| area(**a).total_cmp(&area(**b)))
        {
            *largest = tree.nodes[*largest].first_index as usize;
            let sibling = *largest + 1;
            members.push(sibling);
        }
        let (index, start) = (self.nodes.len() as u32, self.children.len());
        self.nodes.push(start as u32..(start + members.len()) as u32);
        self.children.extend(members.iter().map(|&member| (*tree.nodes[member].aabb(), Child::Nothing)));
        let mut deepest = 0;
        for (lane, &member) in members.iter().enumerate() {
            let (child, stack) = self.widen(tree, sizes, member, lanes);
            self.children[start + lane].1 = child;
            deepest = deepest.max(stack);
        }
        (Child::Node(index), deepest + members.len())
    }

    fn vectors(&self, leaf_vectors: usize) -> usize {
        self.nodes.len() * NODE_VECTORS + self.leaves.len() * leaf_vectors
    }

    /// Returns the link to the root.
    fn write<const N: usize>(
        &self,
        mut space: Space,
        node_kind: u32,
        leaf_kind: u32,
        item: impl Fn(u32) -> [u32; N] + Sync,
    ) -> Link {
        let (nodes, lanes) = (space.take(self.nodes.len() * NODE_VECTORS), space.lanes);
        let link = |child: Child| match child {
            Child::Nothing => Link::END,
            Child::Node(index) => Link::new(node_kind, nodes.first_vector + index as usize * NODE_VECTORS),
            Child::Leaf(index) => Link::new(leaf_kind, space.first_vector + index as usize * N),
            Child::Instance(index) => Link::new(Link::INSTANCE, index as usize),
        };
        let nowhere = (Aabb::new(glam::Vec3A::INFINITY, glam::Vec3A::NEG_INFINITY), Child::Nothing);
        for (words, run) in nodes.words.chunks_mut(NODE_VECTORS * lanes).zip(&self.nodes) {
            let children = self.children[run.start as usize..run.end as usize].iter().chain([&nowhere; MAX_LANES]);
            fill(
                words,
                children.map(|(Aabb { min, max }, child)| {
                    let [a, b, c, d, e, f] = [min.x, max.x, min.y, max.y, min.z, max.z].map(f32::to_bits);
                    [a, b, c, d, e, f, link(*child).0]
                }),
            );
        }
        // Spare lanes repeat the leaf's own items, which changes no hit.
        space.words.par_chunks_mut(N * lanes).zip(&self.leaves).with_min_len(1024).for_each(|(words, run)| {
            fill(words, self.items[run.start as usize..run.end as usize].iter().cycle().map(|&index| item(index)));
        });
        link(self.root)
    }
}

/// Lays records side by side, one in each lane.
fn fill<const N: usize>(words: &mut [u32], records: impl Iterator<Item = [u32; N]>) {
    let lanes = words.len() / N;
    for (lane, record) in records.take(lanes).enumerate() {
        record.into_iter().enumerate().for_each(|(vector, word)| words[vector * lanes + lane] = word);
    }
}

/// Counts the items under each node. An instance counts as too many for a leaf.
fn measure(tree: &Bvh2, node: usize, sizes: &mut [u32], is_instance: &impl Fn(u32) -> bool) -> u32 {
    let first = tree.nodes[node].first_index as usize;
    sizes[node] = match tree.nodes[node].is_leaf() {
        true if is_instance(tree.primitive_indices[first]) => u32::MAX,
        true => 1,
        false => measure(tree, first, sizes, is_instance).saturating_add(measure(tree, first + 1, sizes, is_instance)),
    };
    sizes[node]
}

fn collect(tree: &Bvh2, node: usize, items: &mut Vec<u32>) {
    let first = tree.nodes[node].first_index as usize;
    if tree.nodes[node].is_leaf() {
        items.push(tree.primitive_indices[first]);
    } else {
        collect(tree, first, items);
        collect(tree, first + 1, items);
    }
}
