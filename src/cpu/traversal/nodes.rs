//! One ray against all the boxes of a node.

use std::mem::offset_of;

use super::Traverser;
use super::lists::NODES;
use super::stacks::Traversal;
use crate::cpu::tree::{Bvh, LINKS, NODE_VECTORS, Vectors};
use crate::kernel::host;
use crate::kernel::lanes::{Hit, Slabs};
use crate::kernel::runtime::*;

/// The distance at which a traversal's ray enters each child of its node, as bits, and the children that it misses.
#[inline(always)]
pub fn test_boxes<S: Simd>(
    s: S,
    traverser: &Traverser,
    node: &Vectors<S>,
    traversal: Traversal,
) -> (S::i32s, S::mask32s) {
    let (table, index) = (&traverser.slabs[traversal.next.kind() as usize % 2], usize::from(traversal.ray));
    let slabs: Slabs<S> = table.splat(s, index);
    let octant = table.word(offset_of!(host::Slabs, octant) / 4, index) as usize;
    // Positive floats order as their bits do, and integer comparisons are faster.
    let mut entry = slabs.start.bitcast::<S::i32s>();
    let mut exit = traverser.hits.splat::<S, Hit<S>>(s, index).distance.bitcast::<S::i32s>();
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
pub fn visit_nodes<S: Simd>(s: S, traverser: &mut Traverser, bvh: &Bvh, any_order: bool) {
    let places = traverser.lists.of(NODES).places();
    if any_order {
        for place in places {
            let traversal = traverser.lists.of(NODES).get(place);
            let node = bvh.vectors(s, traversal.next, NODE_VECTORS);
            let (_, missed) = test_boxes(s, traverser, &node, traversal);
            let top = traverser.stacks.push_links::<S>(traversal.top, !missed, node.word(LINKS));
            traverser.lists.of_mut(NODES).set(place, Traversal { top, ..traversal });
        }
        traverser.pop_all(NODES);
    } else {
        // A child's key is its distance, with its lane in the low bits.
        for place in places.clone() {
            let traversal = traverser.lists.of(NODES).get(place);
            let (entry, missed) = test_boxes(s, traverser, &bvh.vectors(s, traversal.next, NODE_VECTORS), traversal);
            let keys = (entry.bitcast::<S::u32s>() & !(S::u32s::LEN as u32 - 1)) | lane_indices(s);
            traverser.results.set::<S>(place, keys | missed.to_vector().bitcast::<S::u32s>());
        }
        for place in places {
            let (traversal, keys) = (traverser.lists.of(NODES).get(place), traverser.results.get(s, place));
            let node = bvh.vectors(s, traversal.next, NODE_VECTORS);
            let traversal = traverser.stacks.take_nearest::<S>(traversal, node.lanes(LINKS), keys);
            traverser.lists.of_mut(NODES).set(place, traversal);
        }
    }
    traverser.move_on(s, bvh, NODES);
}
