//! Splits items from the top down, by the surface area heuristic over bins (Wald 2007, "On Fast
//! Construction of SAH-based Bounding Volume Hierarchies").
//!
//! obvhs's builder cannot be told that a leaf costs the same however many of its lanes are used, and it turns
//! boxes that coincide into a chain too deep to walk.

mod widen;

use glam::{Vec3, Vec3A, Vec4};
use obvhs::aabb::Aabb;

use self::widen::{Areas, Binary};

const BINS: usize = 16;
/// Smaller parts are not worth a task of their own.
const PARALLEL_ITEMS: usize = 4096;
/// After this many splits parts are halved, so that no input makes a tree much deeper.
const MOST_FREE_SPLITS: usize = 48;

/// Something to put in a tree.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Item {
    pub min: Vec3,
    pub id: u32,
    pub max: Vec3,
    /// The lanes of a leaf that it takes. One that takes more than all stays alone.
    pub lanes: f32,
}

impl Item {
    pub fn new(id: u32, bounds: Aabb, lanes: usize) -> Self {
        Self { min: bounds.min.into(), id, max: bounds.max.into(), lanes: lanes as f32 }
    }

    /// Loads each corner whole, with the word after it in the spare lane.
    pub fn bounds(&self) -> Aabb {
        Aabb::new(
            Vec3A::from_vec4(Vec4::from((self.min, f32::from_bits(self.id)))),
            Vec3A::from_vec4(Vec4::from((self.max, self.lanes))),
        )
    }

    /// Twice its centre.
    fn place(&self) -> Vec3A {
        Vec3A::from(self.min) + Vec3A::from(self.max)
    }
}

pub enum Tree<'a> {
    /// In the order of their ids.
    Leaf(&'a [Item]),
    Node(Vec<(Aabb, Tree<'a>)>),
}

/// How hard to look for good splits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Only along the longest axis.
    Quick,
    /// Along all three.
    Full,
}

impl Effort {
    /// A better tree repays its build once there is about a path for each triangle.
    pub fn for_render(paths: u64, triangles: usize) -> Self {
        if paths < triangles as u64 { Self::Quick } else { Self::Full }
    }
}

/// `items` is not empty.
pub fn build(items: &mut [Item], lanes: usize, effort: Effort) -> Tree<'_> {
    let total = items.iter().fold(Total::EMPTY, |total, item| total.union(Total::of(item)));
    subtree(Part { items, total }, lanes, effort, 0).0.widen(lanes, 0)
}

fn subtree(part: Part<'_>, lanes: usize, effort: Effort, level: usize) -> (Binary<'_>, Areas) {
    if part.fits(lanes) {
        part.items.sort_unstable_by_key(|item| item.id);
        return Binary::leaf(part.total.bounds, part.items);
    }
    let parallel = part.items.len() > PARALLEL_ITEMS;
    let [first, second] = part.split(lanes, effort, level < MOST_FREE_SPLITS);
    let half = |part| subtree(part, lanes, effort, level + 1);
    let halves = if parallel { rayon::join(|| half(first), || half(second)) } else { (half(first), half(second)) };
    Binary::join(halves.into(), lanes)
}

struct Part<'a> {
    items: &'a mut [Item],
    total: Total,
}

#[derive(Clone, Copy)]
struct Total {
    bounds: Aabb,
    lanes: f32,
}

impl Total {
    const EMPTY: Self = Self { bounds: Aabb::INVALID, lanes: 0.0 };

    fn of(item: &Item) -> Self {
        Self { bounds: item.bounds(), lanes: item.lanes }
    }

    fn union(self, other: Self) -> Self {
        Self { bounds: self.bounds.union(&other.bounds), lanes: self.lanes + other.lanes }
    }

    fn cost(&self, lanes: usize) -> f32 {
        self.bounds.half_area() * ((self.lanes as u32 + lanes as u32 - 1) >> lanes.trailing_zeros()) as f32
    }
}

impl<'a> Part<'a> {
    fn fits(&self, lanes: usize) -> bool {
        self.items.len() == 1 || self.total.lanes <= lanes as f32
    }

    fn split(self, lanes: usize, effort: Effort, by_area: bool) -> [Part<'a>; 2] {
        let places =
            self.items.iter().fold(Aabb::INVALID, |places, item| places.union(&Aabb::from_point(item.place())));
        let scale = (BINS as f32 - 0.01) / places.diagonal().max(Vec3A::splat(1e-30));
        let bins_of = |item: &Item| {
            ((item.place() - places.min) * scale + BINS as f32).to_array().map(|x| (x.to_bits() >> 19) as usize % BINS)
        };
        let cut = match effort {
            Effort::Quick => cheapest_cut(self.items, [places.diagonal().max_position()], bins_of, lanes),
            Effort::Full => cheapest_cut(self.items, [0, 1, 2], bins_of, lanes),
        };
        let Some(Cut { axis, first_bins, totals }) = cut.filter(|_| by_area) else {
            let (first, second) = self.items.split_at_mut(self.items.len() / 2);
            return [first, second]
                .map(|items| Part { total: items.iter().map(Total::of).fold(Total::EMPTY, Total::union), items });
        };
        // Lomuto's partition, which has no branch to mispredict.
        let mut middle = 0;
        for index in 0..self.items.len() {
            let goes_first = bins_of(&self.items[index])[axis] < first_bins;
            self.items.swap(index, middle);
            middle += usize::from(goes_first);
        }
        let (first, second) = self.items.split_at_mut(middle);
        [Part { items: first, total: totals[0] }, Part { items: second, total: totals[1] }]
    }
}

struct Cut {
    axis: usize,
    first_bins: usize,
    totals: [Total; 2],
}

#[inline(always)]
fn cheapest_cut<const AXES: usize>(
    items: &[Item],
    axes: [usize; AXES],
    bins_of: impl Fn(&Item) -> [usize; 3],
    lanes: usize,
) -> Option<Cut> {
    let mut bins = [[Total::EMPTY; BINS]; AXES];
    for item in items {
        let chosen = bins_of(item);
        for (bins, axis) in bins.iter_mut().zip(axes) {
            bins[chosen[axis]] = bins[chosen[axis]].union(Total::of(item));
        }
    }
    let mut best = (f32::INFINITY, None);
    for (bins, axis) in bins.iter().zip(axes) {
        let mut rest = *bins;
        (1..BINS).rev().for_each(|bin| rest[bin - 1] = rest[bin - 1].union(rest[bin]));
        let mut first = Total::EMPTY;
        for first_bins in 1..BINS {
            first = first.union(bins[first_bins - 1]);
            // An empty side has an infinite area and no leaves, which makes a NaN that never wins.
            let cost = first.cost(lanes) + rest[first_bins].cost(lanes);
            if cost < best.0 {
                best = (cost, Some(Cut { axis, first_bins, totals: [first, rest[first_bins]] }));
            }
        }
    }
    best.1
}
