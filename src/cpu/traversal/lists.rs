//! The traversals in flight, in a list for each kind of thing that they visit next.

use bytemuck::Zeroable;

use super::stacks::{TRAVERSALS, Traversal};
use crate::cpu::table::groups;
use crate::cpu::tree::Link;
use crate::kernel::runtime::*;

/// The list of both kinds of node. Each other list has the number of its kind.
pub const NODES: u32 = Link::MESH_NODE;

#[inline(always)]
pub fn list_for(link: Link) -> u32 {
    link.kind().max(NODES)
}

/// Stored field by field, with room for a vector's overhang.
#[derive(Zeroable)]
#[repr(C, align(64))]
pub struct List {
    links: [u32; TRAVERSALS + MAX_LANES],
    rays_and_tops: [[u16; 2]; TRAVERSALS + MAX_LANES],
    pub len: usize,
}

impl List {
    #[inline(always)]
    pub fn get(&self, place: usize) -> Traversal {
        let [ray, top] = self.rays_and_tops[place % TRAVERSALS];
        Traversal { next: Link(self.links[place % TRAVERSALS]), ray, top }
    }

    #[inline(always)]
    pub fn set(&mut self, place: usize, traversal: Traversal) {
        self.links[place % TRAVERSALS] = traversal.next.0;
        self.rays_and_tops[place % TRAVERSALS] = [traversal.ray, traversal.top];
    }

    #[inline(always)]
    pub fn push(&mut self, traversal: Traversal) {
        self.set(self.len, traversal);
        self.len += 1;
    }

    #[inline(always)]
    pub fn places(&self) -> std::ops::Range<usize> {
        0..self.len.min(TRAVERSALS)
    }

    #[inline(always)]
    fn append<S: Simd>(&mut self, chosen: S::mask32s, links: S::u32s, rays_and_tops: S::u32s) {
        let end = self.len.min(TRAVERSALS);
        links.compress(chosen).store_slice(&mut self.links[end..][..S::u32s::LEN]);
        let words: &mut [u32] = bytemuck::cast_slice_mut(&mut self.rays_and_tops);
        rays_and_tops.compress(chosen).store_slice(&mut words[end..][..S::u32s::LEN]);
        self.len = end + count_of::<S>(chosen);
    }
}

#[derive(Zeroable)]
pub struct Lists([List; 8]);

impl Lists {
    #[inline(always)]
    pub fn of(&self, kind: u32) -> &List {
        &self.0[kind as usize % 8]
    }

    #[inline(always)]
    pub fn of_mut(&mut self, kind: u32) -> &mut List {
        &mut self.0[kind as usize % 8]
    }

    #[inline(always)]
    pub fn enlist(&mut self, traversal: Traversal) {
        self.of_mut(list_for(traversal.next)).push(traversal);
    }
}

/// Moves each traversal of one list to the list that its next link calls for, a vector of traversals at a time.
/// `possible` has a bit for each kind of link that there is.
#[simd]
pub fn regroup<S: Simd>(s: S, lists: &mut Lists, from: u32, possible: u32) {
    let count = std::mem::take(&mut lists.of_mut(from).len).min(TRAVERSALS);
    for (first, present) in groups(s, count) {
        let list = lists.of(from);
        let links = S::u32s::from_slice(s, &list.links[first % TRAVERSALS..][..S::u32s::LEN]);
        let words: &[u32] = bytemuck::cast_slice(&list.rays_and_tops);
        let rays_and_tops = S::u32s::from_slice(s, &words[first % TRAVERSALS..][..S::u32s::LEN]);
        let kinds = (links >> Link::INDEX_BITS).max(NODES);
        for kind in NODES..Link::END.kind() + 1 {
            if possible >> kind & 1 != 0 {
                lists.of_mut(kind).append::<S>(present & kinds.simd_eq(kind), links, rays_and_tops);
            }
        }
    }
}
