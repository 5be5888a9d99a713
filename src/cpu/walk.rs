//! Finds the hits of a batch of rays.
//!
//! One ray's walk is a chain of cache misses and branches that no processor can predict. So many walks
//! take turns: each waits in the list for the kind of thing that it visits next, and each list is worked
//! off by a loop without such branches, whose turns the processor overlaps.

use std::mem::offset_of;

use bytemuck::Zeroable;

use super::table::{Table, groups, words_of};
use super::tree::{Forest, Link, MAX_STACK, NODE_VECTORS, SHAPE_VECTORS, TRIANGLE_VECTORS};
use crate::kernel::host;
use crate::kernel::lanes::{self, Globals, Hit, MeshRay, Ray, Shape, Slabs};
use crate::kernel::runtime::*;

/// The walks that take turns. Their stacks and rays fit the first-level cache.
const WALKS: usize = 64;
const STACK_SPACE: usize = 1 << u16::BITS;
const _: () = assert!(WALKS * (MAX_STACK + 3 * MAX_LANES) <= STACK_SPACE);

pub type Hits = Table<{ words_of::<host::Hit>() }>;

/// A ray on its way through the forest.
#[derive(Clone, Copy, Zeroable)]
struct Walk {
    next: Link,
    ray: u16,
    /// The first free place on its stack.
    top: u16,
}

#[derive(Zeroable)]
struct List {
    walks: [Walk; WALKS],
    len: usize,
}

impl List {
    #[inline(always)]
    fn push(&mut self, walk: Walk) {
        self.walks[self.len % WALKS] = walk;
        self.len += 1;
    }
}

/// The links that walks have yet to follow, with the distance to each one's box.
#[derive(Zeroable)]
struct Stacks {
    links: [u32; STACK_SPACE + MAX_LANES],
    distances: [f32; STACK_SPACE + MAX_LANES],
}

impl Stacks {
    #[inline(always)]
    fn pop(&self, walk: Walk) -> Walk {
        let top = walk.top.wrapping_sub(1);
        Walk { next: Link(self.links[usize::from(top)]), ray: walk.ray, top }
    }

    /// Pushes the `chosen` lanes, and returns the new top.
    #[inline(always)]
    fn push<S: Simd>(&mut self, top: u16, chosen: S::mask32s, links: S::u32s, distances: S::f32s) -> u16 {
        links.compress(chosen).store_slice(&mut self.links[usize::from(top)..][..S::u32s::LEN]);
        distances.compress(chosen).store_slice(&mut self.distances[usize::from(top)..][..S::u32s::LEN]);
        top.wrapping_add(chosen.to_bitmask().count_ones() as u16)
    }
}

/// A thread's memory for walking.
#[derive(Zeroable)]
pub struct Walker {
    pub hits: Hits,
    /// Each ray in the world, and in the mesh that it is in.
    slabs: [Table<{ words_of::<host::Slabs>() }>; 2],
    mesh_rays: Table<{ words_of::<host::MeshRay>() }>,
    instances: Table<1>,
    /// The rays that have to walk.
    waiting: [u32; super::table::BATCH + MAX_LANES],
    stacks: Stacks,
    /// By the kind of link, with both kinds of node in the first.
    lists: [List; 8],
}

/// What stays the same during a call.
struct Query<'a, const WORDS: usize> {
    globals: &'a Globals<'a>,
    forest: &'a Forest,
    /// Records that start with a `Ray`.
    rays: &'a Table<WORDS>,
    stop_at_opaque: bool,
}

/// A leaf's vectors.
struct Vectors<'a, S>(S, &'a [u32]);

impl<S: Simd> Words<S> for Vectors<'_, S> {
    #[inline(always)]
    fn word(&self, index: usize) -> S::u32s {
        S::u32s::from_slice(self.0, &self.1[index * S::u32s::LEN..][..S::u32s::LEN])
    }
}

impl<'a, S: Simd> Vectors<'a, S> {
    #[inline(always)]
    fn at(s: S, words: &'a [u32], link: Link, count: usize) -> Self {
        Self(s, &words[link.index() * S::u32s::LEN..][..count * S::u32s::LEN])
    }

    #[inline(always)]
    fn floats(&self, index: usize) -> S::f32s {
        self.word(index).bitcast()
    }
}

impl Walker {
    /// Fills `hits` for the first `count` records of `rays` that are `wanted`. A shadow ray may get any opaque
    /// hit in place of the first.
    #[inline(always)]
    #[expect(clippy::too_many_arguments)]
    pub fn trace<S: Simd, const WORDS: usize>(
        &mut self,
        s: S,
        globals: &Globals,
        forest: &Forest,
        rays: &Table<WORDS>,
        count: usize,
        shadows: bool,
        wanted: impl Fn(usize) -> S::mask32s,
    ) {
        let query = Query { globals, forest, rays, stop_at_opaque: shadows };
        let mut waiting = 0;
        for (first, present) in groups(s, count) {
            let ray: Ray<S> = rays.group(s, first);
            let hit = hit_loose(s, globals, present, ray);
            self.hits.set_group(s, first, &hit);
            if globals.overrides.has_tree {
                let mut walks = present & wanted(first);
                if shadows {
                    walks &= !lanes::is_opaque(s, globals, present, hit);
                }
                self.slabs[0].set_group(s, first, &lanes::slabs_of(s, globals, walks, ray.origin, ray.direction));
                (lane_indices(s) + first as u32)
                    .compress(walks)
                    .store_slice(&mut self.waiting[waiting..][..S::u32s::LEN]);
                waiting += walks.to_bitmask().count_ones() as usize;
            }
        }
        if waiting > 0 {
            walk_all(s, self, &query, waiting);
        }
    }

    #[inline(always)]
    fn enlist(&mut self, walk: Walk) {
        self.lists[if walk.next.is_node() { 0 } else { walk.next.kind() as usize }].push(walk);
    }

    /// Takes the first of a leaf's hits that improves on the best so far, and moves the walk on.
    #[inline(always)]
    fn settle<S: Simd, const WORDS: usize>(&mut self, s: S, query: &Query<WORDS>, mut walk: Walk, found: Hit<S>) {
        let (globals, all, index) = (query.globals, splat_bool(s, true), usize::from(walk.ray));
        let after = query.rays.splat::<S, Ray<S>>(s, index).after;
        let best: Hit<S> = self.hits.splat(s, index);
        if (found.distance.simd_ge(after.distance) & found.distance.simd_le(best.distance)).any_true() {
            let better = lanes::is_between(s, globals, all, found, after, best);
            let distance = better.select(found.distance, best.distance).reduce_min();
            let mut nearest = lanes_of::<S>(better & found.distance.simd_eq(distance));
            if let Some(first) = nearest.next() {
                let ids = |lane: usize| (found.object[lane], found.triangle[lane]);
                let (object, triangle) = nearest.map(ids).fold(ids(first), Ord::min);
                self.hits.set(index, bytemuck::cast(host::Hit { distance, object, triangle }));
                if query.stop_at_opaque && lanes::is_opaque(s, globals, all, self.hits.splat(s, index)).any_true() {
                    walk.top = walk.top - walk.top % stack_stride(query.forest) + 1;
                } else {
                    walk.top = self.drop_beyond(s, walk.top, stack_stride(query.forest), distance);
                }
            }
        }
        self.enlist(self.stacks.pop(walk));
    }

    /// Takes the boxes that start beyond a distance off a stack, and returns the new top.
    #[inline(always)]
    fn drop_beyond<S: Simd>(&mut self, s: S, top: u16, stride: u16, distance: f32) -> u16 {
        let bottom = top - top % stride + 1;
        let mut kept = bottom;
        for (first, present) in groups(s, usize::from(top - bottom)) {
            let at = usize::from(bottom) + first..usize::from(bottom) + first + S::u32s::LEN;
            let (links, distances) = (
                S::u32s::from_slice(s, &self.stacks.links[at.clone()]),
                S::f32s::from_slice(s, &self.stacks.distances[at]),
            );
            kept = self.stacks.push::<S>(kept, present & distances.simd_le(distance), links, distances);
        }
        kept
    }
}

/// An odd number of cache lines, so that the stacks fall in different sets.
#[inline(always)]
fn stack_stride(forest: &Forest) -> u16 {
    (((forest.stack_size + 1).div_ceil(16) + 1) | 1) as u16 * 16
}

/// Tests the objects that are in no tree, with a ray in each lane.
#[inline(always)]
fn hit_loose<S: Simd>(s: S, globals: &Globals, live: S::mask32s, ray: Ray<S>) -> Hit<S> {
    let params: &host::Params = bytemuck::cast_ref(&globals.params);
    let mut best = lanes::miss_of(s, globals, live, ray);
    for index in 0..params.loose_count {
        let object = globals.memory.record(params.loose_objects + index / 4)[index as usize % 4];
        let shape = Shape::read(&Same(s, globals.memory.record(object + host::OBJECT_ROWS)));
        lanes::try_shape(s, globals, splat_bool(s, true), ray, shape, splat_u32(s, object), &mut best);
    }
    best
}

#[simd]
fn walk_all<S: Simd, const WORDS: usize>(s: S, walker: &mut Walker, query: &Query<WORDS>, count: usize) {
    let ended = Link::END.kind() as usize;
    walker.lists[ended].len = 0;
    for place in 0..WALKS as u16 {
        let top = place * stack_stride(query.forest);
        walker.stacks.links[usize::from(top)] = Link::END.0;
        walker.lists[ended].push(Walk { next: Link::END, ray: 0, top });
    }
    let mut started = 0;
    while started < count || walker.lists[ended].len < WALKS {
        // Waiting rays take over the stacks of those that have ended.
        while started < count && walker.lists[ended].len > 0 {
            walker.lists[ended].len -= 1;
            let top = walker.lists[ended].walks[walker.lists[ended].len % WALKS].top + 1;
            walker.enlist(Walk { next: query.forest.root, ray: walker.waiting[started] as u16, top });
            started += 1;
        }
        visit_nodes(s, walker, query.forest);
        visit_shapes(s, walker, query);
        if query.globals.overrides.has_meshes {
            enter_instances(s, walker, query);
            visit_triangles(s, walker, query);
        }
    }
}

#[inline(always)]
fn visit_nodes<S: Simd>(s: S, walker: &mut Walker, forest: &Forest) {
    let words = forest.words();
    let mut leaving = [Walk::zeroed(); WALKS];
    let (mut stayed, mut left) = (0, 0);
    for place in 0..walker.lists[0].len.min(WALKS) {
        let walk = walker.lists[0].walks[place];
        let (node, index) = (Vectors::at(s, words, walk.next, NODE_VECTORS), usize::from(walk.ray));
        let table = &walker.slabs[walk.next.kind() as usize % 2];
        let slabs: Slabs<S> = table.splat(s, index);
        // Positive floats order as their bits do, and integer comparisons are faster.
        let mut entry = splat_i32(s, 0);
        let mut exit = walker.hits.splat::<S, Hit<S>>(s, index).distance.bitcast::<S::i32s>();
        for axis in 0..3 {
            let falls = (table.word(offset_of!(host::Slabs, scale) / 4 + axis, index) >> 31) as usize;
            entry = entry.max(
                node.floats(2 * axis + falls).mul_add(slabs.scale[axis], slabs.near_shift[axis]).bitcast::<S::i32s>(),
            );
            exit = exit.min(
                node.floats(2 * axis + 1 - falls)
                    .mul_add(slabs.scale[axis], slabs.far_shift[axis])
                    .bitcast::<S::i32s>(),
            );
        }
        let met = !entry.simd_gt(exit);

        // The nearest child goes on top. Its lane rides in the low bits of its distance.
        let keys = (entry.bitcast::<S::u32s>() & !(S::u32s::LEN as u32 - 1)) | lane_indices(s);
        let nearest = met.select(keys, splat_u32(s, u32::MAX)).reduce_min();
        let top = walker.stacks.push::<S>(walk.top, met & !keys.simd_eq(nearest), node.word(6), entry.bitcast());
        let child = Walk { next: Link(node.1[6 * S::u32s::LEN + nearest as usize % S::u32s::LEN]), top, ..walk };
        let moved = std::hint::select_unpredictable(nearest == u32::MAX, walker.stacks.pop(walk), child);

        prefetch(words, moved.next.index() * S::u32s::LEN);
        walker.lists[0].walks[stayed % WALKS] = moved;
        leaving[left % WALKS] = moved;
        stayed += usize::from(moved.next.is_node());
        left += usize::from(!moved.next.is_node());
    }
    walker.lists[0].len = stayed;
    for walk in &leaving[..left.min(WALKS)] {
        walker.lists[walk.next.kind() as usize].push(*walk);
    }
}

#[inline(always)]
fn prefetch(words: &[u32], index: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..4 {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(words.as_ptr().wrapping_add(index + 16 * line).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (words, index);
}

/// Empties a list. A walk that joins it again lands on a place that has been read already.
#[inline(always)]
fn drain(walker: &mut Walker, kind: u32) -> std::ops::Range<usize> {
    0..std::mem::take(&mut walker.lists[kind as usize].len).min(WALKS)
}

#[inline(always)]
fn visit_shapes<S: Simd, const WORDS: usize>(s: S, walker: &mut Walker, query: &Query<WORDS>) {
    for place in drain(walker, Link::SHAPES) {
        let walk = walker.lists[Link::SHAPES as usize].walks[place];
        let leaf = Vectors::at(s, query.forest.words(), walk.next, SHAPE_VECTORS);
        let ray: Ray<S> = query.rays.splat(s, usize::from(walk.ray));
        let distance = lanes::hit_shape(
            s,
            query.globals,
            splat_bool(s, true),
            Shape::read(&leaf),
            ray.origin,
            ray.direction,
            ray.after.distance,
        );
        walker.settle(
            s,
            query,
            walk,
            Hit { distance, object: leaf.word(SHAPE_VECTORS - 1), triangle: splat_u32(s, 0) },
        );
    }
}

#[inline(always)]
fn visit_triangles<S: Simd, const WORDS: usize>(s: S, walker: &mut Walker, query: &Query<WORDS>) {
    for place in drain(walker, Link::TRIANGLES) {
        let walk = walker.lists[Link::TRIANGLES as usize].walks[place];
        let (leaf, index) = (Vectors::at(s, query.forest.words(), walk.next, TRIANGLE_VECTORS), usize::from(walk.ray));
        // What the shader's `axis_last` does with selects, the order of the loads does here.
        let axes = match walker.mesh_rays.word(offset_of!(host::MeshRay, axis) / 4, index) {
            0 => [1, 2, 0],
            1 => [2, 0, 1],
            _ => [0, 1, 2],
        };
        let mut corners = [[splat_f32(s, 0.0); 3]; 3];
        for (turned, axis) in axes.into_iter().enumerate() {
            let axis = usize::min(axis, 2);
            let origin = f32::from_bits(walker.mesh_rays.word(offset_of!(host::MeshRay, origin) / 4 + axis, index));
            for (corner, position) in corners.iter_mut().enumerate() {
                position[turned] = leaf.floats(3 * corner + axis) - origin;
            }
        }
        let (shear, [a, b, c]) = (walker.mesh_rays.splat::<S, MeshRay<S>>(s, index).shear, corners);
        let distance = lanes::cross_turned_triangle(s, query.globals, splat_bool(s, true), shear, a, b, c).distance;
        let object = splat_u32(s, walker.instances.word(0, index));
        walker.settle(s, query, walk, Hit { distance, object, triangle: leaf.word(TRIANGLE_VECTORS - 1) });
    }
}

/// Moves rays into their meshes' spaces, with a ray in each lane.
#[inline(always)]
fn enter_instances<S: Simd, const WORDS: usize>(s: S, walker: &mut Walker, query: &Query<WORDS>) {
    let (globals, all) = (query.globals, splat_bool(s, true));
    let count = drain(walker, Link::INSTANCE).end;
    for first in (0..count).step_by(S::u32s::LEN) {
        let (mut indices, mut objects) = ([0; MAX_LANES], [0; MAX_LANES]);
        for lane in 0..S::u32s::LEN {
            // Spare lanes repeat the last walk.
            let walk = walker.lists[Link::INSTANCE as usize].walks[(first + lane).min(count - 1)];
            let (object, root) = query.forest.instances[walk.next.index()];
            (indices[lane], objects[lane]) = (usize::from(walk.ray), object);
            if first + lane < count {
                walker.instances.set(indices[lane], [object]);
                walker.enlist(Walk { next: root, ..walk });
            }
        }
        let addresses = S::u32s::from_slice(s, &objects[..S::u32s::LEN]) + host::OBJECT_ROWS;
        let ray: Ray<S> = query.rays.gather(s, &indices);
        let to_mesh = lanes::load_transform(s, globals, all, addresses);
        let local = lanes::mesh_ray(s, globals, all, to_mesh, ray.origin, ray.direction);
        walker.mesh_rays.scatter(s, &indices, &local);
        walker.slabs[1].scatter(s, &indices, &lanes::slabs_of(s, globals, all, local.origin, local.direction));
    }
}
