//! Turns a binary tree into the wide one whose nodes have the least area in all (Ylitie, Karras and Laine 2017,
//! "Efficient Incoherent Ray Traversal on GPUs Through Compressed Wide BVHs", section 3.1).

use obvhs::aabb::Aabb;
use rayon::prelude::*;

use super::{Item, Tree};
use crate::kernel::runtime::MAX_LANES;

/// Below this many children along a path, nodes take whole levels, so that no input makes a traversal's stack much higher.
const MOST_FREE_CHILDREN: usize = 128;
/// Subtrees with fewer siblings than this in the whole tree get a task each.
const PARALLEL_SUBTREES: usize = 256;

/// For each number of roots that a subtree may be cut into, the least area of the nodes that remain.
pub type Areas = [f32; MAX_LANES + 1];

pub struct Binary<'a> {
    bounds: Aabb,
    below: Below<'a>,
}

enum Below<'a> {
    Items(&'a [Item]),
    /// For each number of roots, how many of them the first half gets.
    Halves(Box<[Binary<'a>; 2]>, [u8; MAX_LANES + 1]),
}

impl<'a> Binary<'a> {
    pub fn leaf(bounds: Aabb, items: &'a [Item]) -> (Self, Areas) {
        (Self { bounds, below: Below::Items(items) }, [0.0; _])
    }

    pub fn join([(first, first_areas), (second, second_areas)]: [(Self, Areas); 2], lanes: usize) -> (Self, Areas) {
        let (mut areas, mut shares) = ([f32::INFINITY; _], [1; _]);
        for roots in 2..=lanes {
            for share in 1..roots {
                let area = first_areas[share] + second_areas[roots - share];
                if area < areas[roots] {
                    (areas[roots], shares[roots]) = (area, share as u8);
                }
            }
        }
        let bounds = first.bounds.union(&second.bounds);
        areas[1] = bounds.half_area() + areas[lanes];
        // A few roots can be worse than one, whose node has room for many.
        for roots in 2..lanes {
            if areas[1] < areas[roots] {
                (areas[roots], shares[roots]) = (areas[1], 0);
            }
        }
        (Self { bounds, below: Below::Halves(Box::new([first, second]), shares) }, areas)
    }

    pub fn widen(self, lanes: usize, depth: u32) -> Tree<'a> {
        if let Below::Items(items) = self.below {
            return Tree::Leaf(items);
        }
        let mut children = Vec::with_capacity(lanes);
        self.cut(lanes, depth as usize * lanes >= MOST_FREE_CHILDREN, &mut children);
        let widen = |child: Self| (child.bounds, child.widen(lanes, depth + 1));
        Tree::Node(if lanes.saturating_pow(depth) < PARALLEL_SUBTREES {
            children.into_par_iter().map(widen).collect()
        } else {
            children.into_iter().map(widen).collect()
        })
    }

    fn cut(self, roots: usize, evenly: bool, out: &mut Vec<Self>) {
        match self.below {
            Below::Halves(halves, shares) if roots > 1 && (evenly || shares[roots] > 0) => {
                let ([first, second], share) = (*halves, if evenly { roots / 2 } else { shares[roots].into() });
                first.cut(share, evenly, out);
                second.cut(roots - share, evenly, out);
            }
            _ => out.push(self),
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3A;

    use super::*;

    const LANES: usize = 4;

    /// A random tree, and each way to keep or dissolve its nodes: the roots that this leaves, and the kept nodes' area.
    fn tree_and_choices(random: &mut fastrand::Rng, leaves: usize) -> ((Binary<'static>, Areas), Vec<(usize, f32)>) {
        if leaves == 1 {
            let corner = Vec3A::from_array([0; 3].map(|_| random.f32()));
            return (Binary::leaf(Aabb::new(corner, corner + 0.1), &[]), vec![(1, 0.0)]);
        }
        let split = random.usize(1..leaves);
        let [(first, left), (second, right)] = [split, leaves - split].map(|leaves| tree_and_choices(random, leaves));
        let joined = Binary::join([first, second], LANES);
        let dissolved = left.iter().flat_map(|a| right.iter().map(move |b| (a.0 + b.0, a.1 + b.1)));
        let dissolved = dissolved.filter(|&(roots, _)| roots <= LANES);
        let choices = dissolved.flat_map(|it| [it, (1, it.1 + joined.0.bounds.half_area())]).collect();
        (joined, choices)
    }

    fn area_and_leaves(bounds: Aabb, tree: &Tree) -> (f32, usize) {
        let Tree::Node(children) = tree else { return (0.0, 1) };
        assert!(children.len() <= LANES);
        let below = children.iter().map(|(bounds, child)| area_and_leaves(*bounds, child));
        below.fold((bounds.half_area(), 0), |a, b| (a.0 + b.0, a.1 + b.1))
    }

    #[test]
    fn no_other_choice_of_nodes_has_less_area() {
        let mut random = fastrand::Rng::with_seed(1);
        for leaves in (2..15).cycle().take(200) {
            let ((binary, _), choices) = tree_and_choices(&mut random, leaves);
            let least = choices.iter().filter(|it| it.0 == 1).map(|it| it.1).fold(f32::INFINITY, f32::min);
            let (area, kept) = area_and_leaves(binary.bounds, &binary.widen(LANES, 0));
            assert!(kept == leaves && (area / least - 1.0).abs() < 1e-5, "{kept} of {leaves}: {area} and {least}");
        }
    }
}
