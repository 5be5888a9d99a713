//! The links that traversals have yet to follow.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use crate::cpu::tree::{Link, MAX_STACK};
use crate::kernel::runtime::*;

/// The traversals that take turns.
pub const TRAVERSALS: usize = 128;

/// Every `u16` is a place, which spares the bounds checks.
const SPACE: usize = 1 << u16::BITS;
const _: () = assert!(TRAVERSALS * (MAX_STACK + 4 * MAX_LANES) <= SPACE);

/// A ray on its way through the BVH.
#[derive(Clone, Copy)]
pub struct Traversal {
    pub next: Link,
    pub ray: u16,
    /// The first free place on its stack.
    pub top: u16,
}

/// A stack for each traversal, with [`Link::END`] at its foot.
#[derive(Zeroable)]
pub struct Stacks {
    links: [u32; SPACE + MAX_LANES],
    /// The bits of the distance to each link's box, but for the lowest few.
    keys: [u32; SPACE + MAX_LANES],
}

impl Stacks {
    /// A traversal that has just taken the last link off the stack with this number.
    #[inline(always)]
    pub fn ended_traversal(&mut self, number: usize, stack_size: usize) -> Traversal {
        // An odd number of cache lines, so that the stacks fall in different sets.
        let top = number * (((stack_size + 1).div_ceil(16) + 1) | 1) * 16;
        self.links[top] = Link::END.0;
        Traversal { next: Link::END, ray: 0, top: top as u16 }
    }

    #[inline(always)]
    pub fn pop(&self, traversal: Traversal) -> Traversal {
        let top = traversal.top.wrapping_sub(1);
        Traversal { next: Link(self.links[usize::from(top)]), ray: traversal.ray, top }
    }

    /// Returns the new top, as the other pushes do.
    #[inline(always)]
    pub fn push_links<S: Simd>(&mut self, top: u16, chosen: S::mask32s, links: S::u32s) -> u16 {
        store_chosen::<S>(links, chosen, &mut self.links[usize::from(top)..]);
        top.wrapping_add(count_of::<S>(chosen) as u16)
    }

    #[inline(always)]
    fn push<S: Simd>(&mut self, top: u16, chosen: S::mask32s, links: S::u32s, keys: S::u32s) -> u16 {
        store_chosen::<S>(keys, chosen, &mut self.keys[usize::from(top)..]);
        self.push_links::<S>(top, chosen, links)
    }

    /// Goes on with the link of the lowest key and pushes the others, or pops one if there is none. A link's key has its
    /// lane in its low bits, or is all ones if the link is not to be followed.
    #[inline(always)]
    pub fn take_nearest<S: Simd>(&mut self, traversal: Traversal, links: &[u32], keys: S::u32s) -> Traversal {
        let (nearest, popped) = (keys.reduce_min(), self.pop(traversal));
        let others = keys.bitcast::<S::i32s>().simd_gt(nearest as i32);
        let top = self.push::<S>(traversal.top, others, S::u32s::from_slice(keys.token(), links), keys);
        let next = select_unpredictable(nearest == u32::MAX, popped.next.0, links[nearest as usize % S::u32s::LEN]);
        Traversal { next: Link(next), ray: traversal.ray, top: top.wrapping_sub(u16::from(nearest == u32::MAX)) }
    }

    /// Takes the boxes that start beyond a distance off a stack.
    #[inline(always)]
    pub fn drop_beyond<S: Simd>(&mut self, s: S, bottom: u16, top: u16, distance: f32) -> u16 {
        let last_key = distance.to_bits() as i32 | (S::u32s::LEN as i32 - 1);
        let (mut first, mut kept) = (bottom, bottom);
        loop {
            let links = S::u32s::from_slice(s, &self.links[usize::from(first)..][..S::u32s::LEN]);
            let keys = S::u32s::from_slice(s, &self.keys[usize::from(first)..][..S::u32s::LEN]);
            let near = first_lanes(s, usize::from(top - first)) & !keys.bitcast::<S::i32s>().simd_gt(last_key);
            kept = self.push::<S>(kept, near, links, keys);
            first += S::u32s::LEN as u16;
            if first >= top {
                return kept;
            }
        }
    }
}

/// A ray seldom meets more than eight boxes of a node, and a store of sixteen words mostly spans two cache lines.
#[inline(always)]
fn store_chosen<S: Simd>(values: S::u32s, chosen: S::mask32s, place: &mut [u32]) {
    let (packed, usual) = (values.compress(chosen), S::u32s::LEN.min(8));
    place[..usual].copy_from_slice(&packed.as_slice()[..usual]);
    if count_of::<S>(chosen) > usual {
        std::hint::cold_path();
        packed.store_slice(&mut place[..S::u32s::LEN]);
    }
}
