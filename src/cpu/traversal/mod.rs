//! Finds the hits of a batch of rays.
//!
//! One ray's traversal is a chain of cache misses and branches that no processor can predict. So many traversals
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
use self::stacks::{Stacks, TRAVERSALS, Traversal};
use super::packet;
use super::rows::RowTable;
use super::table::{BATCH, Table, groups, words_of};
use super::tree::{Bvh, Link};
use crate::kernel::host;
use crate::kernel::lanes::{self, Globals, Ray, Shape};
use crate::kernel::runtime::*;

/// Where one packet gives up, its neighbours would too.
const RAYS_AFTER_FAILED_PACKET: usize = 128;

/// This many rays and their hits stay in the first-level cache while each loose object is tried.
const RAYS_IN_FIRST_CACHE: usize = 384;

pub type Hits = Table<{ words_of::<host::Hit>() }>;

/// A vector for each traversal of a list, from one loop to the next.
#[derive(Zeroable)]
#[repr(align(64))]
struct Results([u32; TRAVERSALS * MAX_LANES]);

impl Results {
    #[inline(always)]
    fn get<S: Simd>(&self, s: S, place: usize) -> S::u32s {
        S::u32s::from_slice(s, &self.0[place % TRAVERSALS * S::u32s::LEN..][..S::u32s::LEN])
    }

    #[inline(always)]
    fn set<S: Simd>(&mut self, place: usize, vector: S::u32s) {
        vector.store_slice(&mut self.0[place % TRAVERSALS * S::u32s::LEN..][..S::u32s::LEN]);
    }
}

/// A thread's memory for walking.
#[derive(Zeroable)]
pub struct Traverser {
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
    pub bvh: &'a Bvh,
    /// Records that start with a `Ray`.
    pub rays: &'a Table<WORDS>,
    pub count: usize,
    /// Any opaque hit will do in place of the first.
    pub shadows: bool,
    /// Neighbouring rays are likely to go the same way.
    pub coherent: bool,
}

impl Traverser {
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
            let mut traverses = present & wanted(first);
            if query.shadows {
                traverses &= !lanes::is_opaque(s, globals, present, &self.hits.group(s, first));
            }
            if first >= next_packet && traverses.all_true() {
                let mut best = self.hits.group(s, first);
                let finished = packet::trace(s, globals, query.bvh, &ray, &mut best);
                self.hits.set_group(s, first, &best);
                if finished {
                    continue;
                }
                next_packet = first + RAYS_AFTER_FAILED_PACKET;
            }
            let slabs = lanes::slabs_of(s, globals, traverses, ray.origin, ray.direction, ray.after.distance);
            self.slabs[0].set_group(s, first, &slabs);
            waiting = self.waiting.append_indices(s, waiting, traverses, first);
        }
        traverse_all(s, self, query, waiting);
    }

    /// Gives each traversal of a list the link on top of its stack.
    #[inline(always)]
    fn pop_all(&mut self, kind: u32) {
        let list = self.lists.of_mut(kind);
        list.places().for_each(|place| list.set(place, self.stacks.pop(list.get(place))));
    }

    /// Moves each traversal of a list to the list for its next link.
    #[inline(always)]
    fn move_on<S: Simd>(&mut self, s: S, bvh: &Bvh, kind: u32) {
        let list = self.lists.of_mut(kind);
        if bvh.needs_prefetching() {
            list.places().for_each(|place| bvh.prefetch::<S>(list.get(place).next));
        }
        regroup(s, &mut self.lists, kind, bvh.kinds);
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
fn traverse_all<S: Simd, const WORDS: usize>(s: S, traverser: &mut Traverser, query: &Query<WORDS>, count: usize) {
    let (root, ended) = (query.bvh.root, Link::END.kind());
    let first_list = list_for(root);
    traverser.lists.of_mut(ended).len = 0;
    for place in 0..TRAVERSALS.min(count) {
        let traversal = traverser.stacks.ended_traversal(place, query.bvh.stack_size);
        traverser.lists.of_mut(ended).push(traversal);
    }
    let mut started = 0;
    while started < count || traverser.lists.of(ended).len < TRAVERSALS.min(count) {
        // Waiting rays take over the stacks of those that have ended.
        let free = traverser.lists.of(ended).len;
        let kept = free.saturating_sub(count - started);
        let listed = traverser.lists.of(first_list).len;
        for place in kept..free {
            let bottom = traverser.lists.of(ended).get(place).top + 1;
            let ray = traverser.waiting.word(0, started) as u16;
            traverser.bottoms[usize::from(ray) % BATCH] = bottom;
            traverser.lists.of_mut(first_list).set(listed + place - kept, Traversal { next: root, ray, top: bottom });
            started += 1;
        }
        traverser.lists.of_mut(first_list).len += free - kept;
        traverser.lists.of_mut(ended).len = kept;
        // Most traversals meet a few nodes for each leaf, and longer lists waste less at their ends.
        visit_nodes(s, traverser, query.bvh, query.shadows);
        visit_nodes(s, traverser, query.bvh, query.shadows);
        visit_spheres(s, traverser, query);
        visit_shapes(s, traverser, query);
        if query.globals.overrides.has_meshes {
            enter_instances(s, traverser, query);
            visit_triangles(s, traverser, query);
        }
    }
}

/// Moves rays into their meshes' spaces, with a ray in each lane.
#[simd]
fn enter_instances<S: Simd, const WORDS: usize>(s: S, traverser: &mut Traverser, query: &Query<WORDS>) {
    let (globals, all) = (query.globals, splat_bool(s, true));
    let count = traverser.lists.of(Link::INSTANCE).len;
    // The few that would leave lanes empty wait for the next turn, unless they are all there is.
    let waiting = if count > S::u32s::LEN { count % S::u32s::LEN } else { 0 };
    traverser.lists.of_mut(Link::INSTANCE).len = waiting;
    for first in (waiting..count).step_by(S::u32s::LEN) {
        let (mut indices, mut objects) = ([BATCH; MAX_LANES], [0; MAX_LANES]);
        let present = (count - first).min(S::u32s::LEN);
        for lane in 0..present {
            let traversal = traverser.lists.of(Link::INSTANCE).get(first + lane);
            let (object, root) = query.bvh.instances[traversal.next.index()];
            (indices[lane], objects[lane]) = (usize::from(traversal.ray), object);
            traverser.instances.set(indices[lane], [object]);
            traverser.lists.enlist(Traversal { next: root, ..traversal });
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
        traverser.mesh_rays.scatter(s, &indices, &local);
        let slabs = lanes::slabs_of(s, globals, all, local.origin, local.direction, ray.after.distance);
        traverser.slabs[1].scatter(s, &indices, &slabs);
    }
}
