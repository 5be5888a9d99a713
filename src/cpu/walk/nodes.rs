//! One ray against all the boxes of a node.

use std::mem::offset_of;

use super::Walker;
use super::lists::NODES;
use super::stacks::Walk;
use crate::cpu::tree::{Forest, LINKS, NODE_VECTORS, Vectors};
use crate::kernel::host;
use crate::kernel::lanes::{Hit, Slabs};
use crate::kernel::runtime::*;

/// The distance at which a walk's ray enters each child of its node, as bits, and the children that it misses.
#[inline(always)]
pub fn test_boxes<S: Simd>(s: S, walker: &Walker, node: &Vectors<S>, walk: Walk) -> (S::i32s, S::mask32s) {
    let (table, index) = (&walker.slabs[walk.next.kind() as usize % 2], usize::from(walk.ray));
    let slabs: Slabs<S> = table.splat(s, index);
    let octant = table.word(offset_of!(host::Slabs, octant) / 4, index) as usize;
    // Positive floats order as their bits do, and integer comparisons are faster.
    let mut entry = slabs.start.bitcast::<S::i32s>();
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
pub fn visit_nodes<S: Simd>(s: S, walker: &mut Walker, forest: &Forest, any_order: bool) {
    let places = walker.lists.of(NODES).places();
    if any_order {
        for place in places {
            let walk = walker.lists.of(NODES).get(place);
            let node = forest.vectors(s, walk.next, NODE_VECTORS);
            let (_, missed) = test_boxes(s, walker, &node, walk);
            let top = walker.stacks.push_links::<S>(walk.top, !missed, node.word(LINKS));
            walker.lists.of_mut(NODES).set(place, Walk { top, ..walk });
        }
        walker.pop_all(NODES);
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
            let walk = walker.stacks.take_nearest::<S>(walk, node.lanes(LINKS), keys);
            walker.lists.of_mut(NODES).set(place, walk);
        }
    }
    walker.move_on(s, forest, NODES);
}
