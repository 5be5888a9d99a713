//! Finds the hits of a batch of rays.
//!
//! One ray's walk is a chain of cache misses and branches that no processor can predict. So many walks
//! take turns: each waits in the list for the kind of thing that it visits next, and each list is worked
//! off by a few short loops without such branches, whose turns the processor overlaps.

mod leaves;
mod lists;
mod nodes;
mod stacks;

use bytemuck::Zeroable;

use self::leaves::{visit_shapes, visit_spheres, visit_triangles};
use self::lists::{Lists, list_for, regroup};
use self::nodes::visit_nodes;
use self::stacks::{Stacks, WALKS, Walk};
use super::packet;
use super::rows::RowTable;
use super::table::{BATCH, Table, groups, words_of};
use super::tree::{Forest, Link};
use crate::kernel::host;
use crate::kernel::lanes::{self, Globals, Ray, Shape};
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
    slabs: [RowTable<{ words_of::<host::Slabs>() / 4 }>; 2],
    mesh_rays: RowTable<{ words_of::<host::MeshRay>() / 4 }>,
    instances: Table<1>,
    /// Each ray's stack, when it is empty.
    bottoms: [u16; BATCH],
    /// The rays that have to walk.
    waiting: Table<1>,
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
            let slabs = lanes::slabs_of(s, globals, walks, ray.origin, ray.direction, ray.after.distance);
            self.slabs[0].set_group(s, first, &slabs);
            waiting = self.waiting.append_indices(s, waiting, walks, first);
        }
        walk_all(s, self, query, waiting);
    }

    /// Gives each walk of a list the link on top of its stack.
    #[inline(always)]
    fn pop_all(&mut self, kind: u32) {
        let list = self.lists.of_mut(kind);
        list.places().for_each(|place| list.set(place, self.stacks.pop(list.get(place))));
    }

    /// Moves each walk of a list to the list for its next link.
    #[inline(always)]
    fn move_on<S: Simd>(&mut self, s: S, forest: &Forest, kind: u32) {
        let list = self.lists.of_mut(kind);
        if forest.needs_prefetching() {
            list.places().for_each(|place| forest.prefetch::<S>(list.get(place).next));
        }
        regroup(s, &mut self.lists, kind, forest.kinds);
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
            let ray = walker.waiting.word(0, started) as u16;
            walker.bottoms[usize::from(ray) % BATCH] = bottom;
            walker.lists.of_mut(first_list).set(listed + place - kept, Walk { next: root, ray, top: bottom });
            started += 1;
        }
        walker.lists.of_mut(first_list).len += free - kept;
        walker.lists.of_mut(ended).len = kept;
        // Most walks meet a few nodes for each leaf, and longer lists waste less at their ends.
        visit_nodes(s, walker, query.forest, query.shadows);
        visit_nodes(s, walker, query.forest, query.shadows);
        visit_spheres(s, walker, query);
        visit_shapes(s, walker, query);
        if query.globals.overrides.has_meshes {
            enter_instances(s, walker, query);
            visit_triangles(s, walker, query);
        }
    }
}

/// Moves rays into their meshes' spaces, with a ray in each lane.
#[simd]
fn enter_instances<S: Simd, const WORDS: usize>(s: S, walker: &mut Walker, query: &Query<WORDS>) {
    let (globals, all) = (query.globals, splat_bool(s, true));
    let count = walker.lists.of(Link::INSTANCE).len;
    // The few that would leave lanes empty wait for the next turn, unless they are all there is.
    let waiting = if count > S::u32s::LEN { count % S::u32s::LEN } else { 0 };
    walker.lists.of_mut(Link::INSTANCE).len = waiting;
    for first in (waiting..count).step_by(S::u32s::LEN) {
        let (mut indices, mut objects) = ([BATCH; MAX_LANES], [0; MAX_LANES]);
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
            &lanes::load_instance(s, globals, all, addresses),
            ray.origin,
            ray.direction,
        );
        walker.mesh_rays.scatter(s, &indices, &local);
        let slabs = lanes::slabs_of(s, globals, all, local.origin, local.direction, ray.after.distance);
        walker.slabs[1].scatter(s, &indices, &slabs);
    }
}
