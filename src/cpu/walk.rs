//! Finds the hits of a batch of rays.
//!
//! One ray's walk is a chain of cache misses and branches that no processor can predict. So many walks
//! take turns: each waits in the list for the kind of thing that it visits next, and each list is worked
//! off by a few short loops without such branches, whose turns the processor overlaps.

use std::hint::select_unpredictable;
use std::mem::offset_of;

use bytemuck::Zeroable;

use super::lists::{Lists, NODES, list_for, regroup};
use super::packet;
use super::stacks::{Stacks, WALKS, Walk};
use super::table::{BATCH, Table, groups, words_of};
use super::tree::{Forest, Link, NODE_VECTORS, SHAPE_VECTORS, TRIANGLE_VECTORS, Vectors, turned_axes};
use crate::kernel::host;
use crate::kernel::lanes::{self, Globals, Hit, MeshRay, Ray, Shape, Slabs};
use crate::kernel::runtime::*;

/// Where one packet gives up, its neighbours would too.
const RAYS_AFTER_FAILED_PACKET: usize = 128;

/// This many rays and their hits stay in the first-level cache while each loose object is tried.
const RAYS_IN_FIRST_CACHE: usize = 384;

pub type Hits = Table<{ words_of::<host::Hit>() }>;

/// A vector for each walk of a list, from one loop to the next.
#[derive(Zeroable)]
#[repr(align(64))]
struct Results([u32; WALKS * MAX_LANES]);

impl Results {
    #[inline(always)]
    fn get<S: Simd>(&self, s: S, place: usize) -> S::u32s {
        S::u32s::from_slice(s, &self.0[place % WALKS * S::u32s::LEN..][..S::u32s::LEN])
    }

    #[inline(always)]
    fn set<S: Simd>(&mut self, place: usize, vector: S::u32s) {
        vector.store_slice(&mut self.0[place % WALKS * S::u32s::LEN..][..S::u32s::LEN]);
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
    /// Each ray's stack, when it is empty.
    bottoms: [u16; BATCH],
    /// The rays that have to walk.
    waiting: [u32; BATCH + MAX_LANES],
    stacks: Stacks,
    lists: Lists,
    results: Results,
}

/// What to trace.
pub struct Query<'a, const WORDS: usize> {
    pub globals: &'a Globals<'a>,
    pub forest: &'a Forest,
    /// Records that start with a `Ray`.
    pub rays: &'a Table<WORDS>,
    pub count: usize,
    /// Any opaque hit will do in place of the first.
    pub shadows: bool,
    /// Neighbouring rays are likely to go the same way.
    pub coherent: bool,
}

impl Walker {
    /// Fills `hits` for the rays that are `wanted`, given the first index of their group.
    #[inline(always)]
    pub fn trace<S: Simd, const WORDS: usize>(
        &mut self,
        s: S,
        query: &Query<WORDS>,
        wanted: impl Fn(usize) -> S::mask32s,
    ) {
        let globals = query.globals;
        hit_loose(s, query, &mut self.hits);
        if !globals.overrides.has_tree {
            return;
        }
        let (mut waiting, mut next_packet) = (0, if query.coherent { 0 } else { query.count });
        for (first, present) in groups(s, query.count) {
            let ray: Ray<S> = query.rays.group(s, first);
            let mut walks = present & wanted(first);
            if query.shadows {
                walks &= !lanes::is_opaque(s, globals, present, &self.hits.group(s, first));
            }
            if first >= next_packet && walks.all_true() {
                let mut best = self.hits.group(s, first);
                let finished = packet::trace(s, globals, query.forest, &ray, &mut best);
                self.hits.set_group(s, first, &best);
                if finished {
                    continue;
                }
                next_packet = first + RAYS_AFTER_FAILED_PACKET;
            }
            self.slabs[0].set_group(s, first, &lanes::slabs_of(s, globals, walks, ray.origin, ray.direction));
            (lane_indices(s) + first as u32).compress(walks).store_slice(&mut self.waiting[waiting..][..S::u32s::LEN]);
            waiting += count_of::<S>(walks);
        }
        walk_all(s, self, query, waiting);
    }

    /// Gives each walk of a list its next link, and moves it to the list for that.
    #[inline(always)]
    fn move_on<S: Simd>(&mut self, s: S, forest: &Forest, kind: u32) {
        let list = self.lists.of_mut(kind);
        list.places().for_each(|place| list.set(place, self.stacks.pop(list.get(place))));
        if forest.needs_prefetching() {
            list.places().for_each(|place| forest.prefetch::<S>(list.get(place).next));
        }
        regroup(s, &mut self.lists, kind);
    }
}

/// Tests the objects that are in no tree, with a ray in each lane.
#[simd]
fn hit_loose<S: Simd, const WORDS: usize>(s: S, query: &Query<WORDS>, hits: &mut Hits) {
    let (globals, all) = (query.globals, splat_bool(s, true));
    let params: &host::Params = bytemuck::cast_ref(&globals.params);
    for start in (0..query.count).step_by(RAYS_IN_FIRST_CACHE) {
        let block = (start..query.count.min(start + RAYS_IN_FIRST_CACHE)).step_by(S::u32s::LEN);
        for first in block.clone() {
            hits.set_group(s, first, &lanes::miss_of(s, globals, all, &query.rays.group(s, first)));
        }
        for index in 0..params.loose_count {
            let object = globals.memory.record(params.loose_objects + index / 4)[index as usize % 4];
            let shape = Shape::read(&Same(s, globals.memory.record(object + host::OBJECT_ROWS)));
            for first in block.clone() {
                let (ray, mut best) = (query.rays.group(s, first), hits.group(s, first));
                lanes::try_loose_shape(s, globals, all, &ray, &shape, splat_u32(s, object), &mut best);
                hits.set_group(s, first, &best);
            }
        }
    }
}

#[simd]
fn walk_all<S: Simd, const WORDS: usize>(s: S, walker: &mut Walker, query: &Query<WORDS>, count: usize) {
    let (root, ended) = (query.forest.root, Link::END.kind());
    let first_list = list_for(root);
    walker.lists.of_mut(ended).len = 0;
    for place in 0..WALKS.min(count) {
        let walk = walker.stacks.ended_walk(place, query.forest.stack_size);
        walker.lists.of_mut(ended).push(walk);
    }
    let mut started = 0;
    while started < count || walker.lists.of(ended).len < WALKS.min(count) {
        // Waiting rays take over the stacks of those that have ended.
        let free = walker.lists.of(ended).len;
        let kept = free.saturating_sub(count - started);
        let listed = walker.lists.of(first_list).len;
        for place in kept..free {
            let bottom = walker.lists.of(ended).get(place).top + 1;
            let ray = walker.waiting[started % BATCH] as u16;
            walker.bottoms[usize::from(ray) % BATCH] = bottom;
            walker.lists.of_mut(first_list).set(listed + place - kept, Walk { next: root, ray, top: bottom });
            started += 1;
        }
        walker.lists.of_mut(first_list).len += free - kept;
        walker.lists.of_mut(ended).len = kept;
        // Most walks meet a few nodes for each leaf, and longer lists waste less at their ends.
        visit_nodes(s, walker, query.forest, query.shadows);
        visit_nodes(s, walker, query.forest, query.shadows);
        visit_shapes(s, walker, query);
        if query.globals.overrides.has_meshes {
            enter_instances(s, walker, query);
            visit_triangles(s, walker, query);
        }
    }
}

/// The distance at which a walk's ray enters each child of its node, as bits, and the children that it misses.
#[inline(always)]
fn test_boxes<S: Simd>(s: S, walker: &Walker, node: &Vectors<S>, walk: Walk) -> (S::i32s, S::mask32s) {
    let (table, index) = (&walker.slabs[walk.next.kind() as usize % 2], usize::from(walk.ray));
    let slabs: Slabs<S> = table.splat(s, index);
    let octant = table.word(offset_of!(host::Slabs, octant) / 4, index) as usize;
    // Positive floats order as their bits do, and integer comparisons are faster.
    let mut entry = splat_i32(s, 0);
    let mut exit = walker.hits.splat::<S, Hit<S>>(s, index).distance.bitcast::<S::i32s>();
    for axis in 0..3 {
        let falls = octant >> (2 - axis) & 1;
        entry = entry
            .max(node.floats(2 * axis + falls).mul_add(slabs.scale[axis], slabs.near_shift[axis]).bitcast::<S::i32s>());
        exit = exit.min(
            node.floats(2 * axis + (falls ^ 1)).mul_add(slabs.scale[axis], slabs.far_shift[axis]).bitcast::<S::i32s>(),
        );
    }
    (entry, entry.simd_gt(exit))
}

#[simd]
fn visit_nodes<S: Simd>(s: S, walker: &mut Walker, forest: &Forest, any_order: bool) {
    let places = walker.lists.of(NODES).places();
    if any_order {
        for place in places {
            let walk = walker.lists.of(NODES).get(place);
            let node = forest.vectors(s, walk.next, NODE_VECTORS);
            let (_, missed) = test_boxes(s, walker, &node, walk);
            let top = walker.stacks.push_links::<S>(walk.top, !missed, node.word(6));
            walker.lists.of_mut(NODES).set(place, Walk { top, ..walk });
        }
    } else {
        // A child's key is its distance, with its lane in the low bits.
        for place in places.clone() {
            let walk = walker.lists.of(NODES).get(place);
            let (entry, missed) = test_boxes(s, walker, &forest.vectors(s, walk.next, NODE_VECTORS), walk);
            let keys = (entry.bitcast::<S::u32s>() & !(S::u32s::LEN as u32 - 1)) | lane_indices(s);
            walker.results.set::<S>(place, keys | missed.to_vector().bitcast::<S::u32s>());
        }
        for place in places {
            let (walk, keys) = (walker.lists.of(NODES).get(place), walker.results.get(s, place));
            let node = forest.vectors(s, walk.next, NODE_VECTORS);
            let top = walker.stacks.push_nearest_last::<S>(walk.top, node.lanes(6), keys);
            walker.lists.of_mut(NODES).set(place, Walk { top, ..walk });
        }
    }
    walker.move_on(s, forest, NODES);
}

/// The hits between which a walk looks for a better one.
#[inline(always)]
fn bounds<S: Simd, const WORDS: usize>(s: S, walker: &Walker, query: &Query<WORDS>, walk: Walk) -> (Hit<S>, Hit<S>) {
    (query.rays.splat::<S, Ray<S>>(s, walk.ray.into()).after, walker.hits.splat(s, walk.ray.into()))
}

/// Works off a list of leaves. `test` gives the distances to a leaf's items, and `hits` adds their names.
#[inline(always)]
fn visit_leaves<S: Simd, const WORDS: usize>(
    s: S,
    walker: &mut Walker,
    query: &Query<WORDS>,
    kind: u32,
    test: impl Fn(&Walker, Walk) -> S::f32s,
    hits: impl Fn(&Walker, Walk, S::f32s) -> Hit<S>,
) {
    let (globals, all, places) = (query.globals, splat_bool(s, true), walker.lists.of(kind).places());
    for place in places.clone() {
        let distances = test(walker, walker.lists.of(kind).get(place));
        walker.results.set::<S>(place, distances.bitcast());
    }

    let (mut promising, mut found) = ([0u8; WALKS], 0);
    for place in places {
        let (after, best) = bounds(s, walker, query, walker.lists.of(kind).get(place));
        let distances: S::f32s = walker.results.get(s, place).bitcast();
        promising[found % WALKS] = place as u8;
        found += usize::from((distances.simd_ge(after.distance) & distances.simd_le(best.distance)).any_true());
    }

    for &place in &promising[..found.min(WALKS)] {
        let place = usize::from(place) % WALKS;
        let walk = walker.lists.of(kind).get(place);
        let (after, best) = bounds(s, walker, query, walk);
        let leaf = hits(walker, walk, walker.results.get(s, place).bitcast());
        let better = lanes::is_between(s, globals, all, &leaf, &after, &best);
        if !better.any_true() {
            continue;
        }
        // Items are in the order of their names, so the first of the nearest wins a tie.
        let distance = better.select(leaf.distance, best.distance).reduce_min();
        let lane = (better & leaf.distance.simd_eq(distance)).to_bitmask().trailing_zeros() as usize % S::u32s::LEN;
        let hit = host::Hit { distance, object: leaf.object[lane], triangle: leaf.triangle[lane] };
        walker.hits.set(walk.ray.into(), bytemuck::cast(hit));
        let bottom = walker.bottoms[usize::from(walk.ray) % BATCH];
        let top = if query.shadows {
            let blocked = lanes::is_opaque(s, globals, all, &walker.hits.splat(s, walk.ray.into())).any_true();
            select_unpredictable(blocked, bottom, walk.top)
        } else {
            walker.stacks.drop_beyond(s, bottom, walk.top, distance)
        };
        walker.lists.of_mut(kind).set(place, Walk { top, ..walk });
    }

    walker.move_on(s, query.forest, kind);
}

#[simd]
fn visit_shapes<S: Simd, const WORDS: usize>(s: S, walker: &mut Walker, query: &Query<WORDS>) {
    visit_leaves(
        s,
        walker,
        query,
        Link::SHAPES,
        #[inline(always)]
        |_, walk| {
            let shapes = Shape::read(&query.forest.vectors(s, walk.next, SHAPE_VECTORS));
            lanes::hit_shape(s, query.globals, splat_bool(s, true), &shapes, &query.rays.splat(s, walk.ray.into()))
        },
        #[inline(always)]
        |_, walk, distance| {
            let object = query.forest.vectors(s, walk.next, SHAPE_VECTORS).word(SHAPE_VECTORS - 1);
            Hit { distance, object, triangle: splat_u32(s, 0) }
        },
    );
}

#[simd]
fn visit_triangles<S: Simd, const WORDS: usize>(s: S, walker: &mut Walker, query: &Query<WORDS>) {
    visit_leaves(
        s,
        walker,
        query,
        Link::TRIANGLES,
        #[inline(always)]
        |walker, walk| {
            let (leaf, index) = (query.forest.vectors(s, walk.next, TRIANGLE_VECTORS), usize::from(walk.ray));
            let axes = turned_axes(walker.mesh_rays.word(offset_of!(host::MeshRay, axis) / 4, index));
            let mut corners = [[splat_f32(s, 0.0); 3]; 3];
            for (turned, axis) in axes.into_iter().enumerate() {
                let origin = f32::from_bits(walker.mesh_rays.word(offset_of!(host::MeshRay, origin) / 4 + axis, index));
                for (corner, position) in corners.iter_mut().enumerate() {
                    position[turned] = leaf.floats(3 * corner + axis) - origin;
                }
            }
            let (shear, [a, b, c]) = (walker.mesh_rays.splat::<S, MeshRay<S>>(s, index).shear, corners);
            lanes::cross_turned_triangle(s, query.globals, splat_bool(s, true), shear, a, b, c).distance
        },
        #[inline(always)]
        |walker, walk, distance| {
            let triangle = query.forest.vectors(s, walk.next, TRIANGLE_VECTORS).word(TRIANGLE_VECTORS - 1);
            Hit { distance, object: splat_u32(s, walker.instances.word(0, walk.ray.into())), triangle }
        },
    );
}

/// Moves rays into their meshes' spaces, with a ray in each lane.
#[simd]
fn enter_instances<S: Simd, const WORDS: usize>(s: S, walker: &mut Walker, query: &Query<WORDS>) {
    let (globals, all) = (query.globals, splat_bool(s, true));
    let count = std::mem::take(&mut walker.lists.of_mut(Link::INSTANCE).len);
    for first in (0..count).step_by(S::u32s::LEN) {
        let (mut indices, mut objects) = ([0; MAX_LANES], [0; MAX_LANES]);
        let present = (count - first).min(S::u32s::LEN);
        for lane in 0..present {
            let walk = walker.lists.of(Link::INSTANCE).get(first + lane);
            let (object, root) = query.forest.instances[walk.next.index()];
            (indices[lane], objects[lane]) = (usize::from(walk.ray), object);
            walker.instances.set(indices[lane], [object]);
            walker.lists.enlist(Walk { next: root, ..walk });
        }
        let addresses = S::u32s::from_slice(s, &objects[..S::u32s::LEN]) + host::OBJECT_ROWS;
        let ray: Ray<S> = query.rays.gather(s, &indices);
        let local = lanes::mesh_ray(
            s,
            globals,
            all,
            &lanes::load_transform(s, globals, all, addresses),
            ray.origin,
            ray.direction,
        );
        walker.mesh_rays.scatter(s, &indices[..present], &local);
        walker.slabs[1].scatter(
            s,
            &indices[..present],
            &lanes::slabs_of(s, globals, all, local.origin, local.direction),
        );
    }
}
