//! Builds the tree that shaders/light_tree.wgsl walks.

use glam::{Vec3, Vec3A};
use obvhs::aabb::Aabb;

use super::lights::Emitter;
use super::{Heap, padded};
use crate::kernel::host::{self, Cluster};

const BINS: usize = 12;

/// A light and its address.
type Entry<'a> = (&'a Emitter, u32);

/// Adds a tree over lights whose records start at `first`, and returns the link to its root.
pub fn pack(heap: &mut Heap, emitters: &mut [Emitter], first: u32) -> u32 {
    // Only their ratios matter. With the brightest near 2^20, the shader's estimates neither overflow nor underflow.
    let brightest = emitters.iter().map(|emitter| emitter.intensity).fold(0.0, f32::max).min(f32::MAX);
    let shift = 20 - libm::ilogbf(brightest.max(f32::MIN_POSITIVE));
    let [least, most] = [-40, 21].map(|exponent| libm::ldexpf(1.0, exponent));
    emitters.iter_mut().for_each(|it| it.intensity = libm::ldexpf(it.intensity, shift).clamp(least, most));
    let mut entries: Vec<Entry> = emitters.iter().zip((first..).step_by(host::LIGHT_ROWS as usize)).collect();
    subtree(heap, &mut entries, 0, 0).link
}

fn subtree(heap: &mut Heap, entries: &mut [Entry], trail: u32, depth: u32) -> Cluster {
    let link = if let [(_, address)] = *entries {
        heap.get_mut::<host::Light>(address).trail = trail;
        address << 2 | host::LINK_LEAF
    } else {
        let middle = split(entries, depth);
        let (first, second) = entries.split_at_mut(middle);
        let (first, second) =
            (subtree(heap, first, trail, depth + 1), subtree(heap, second, trail | 1 << depth, depth + 1));
        heap.push(host::LightNode { first, second }) << 2
    };
    let group = entries.iter().fold(Group::EMPTY, |group, (emitter, _)| group.union(Group::of(emitter)));
    let axis = group.axes.normalize_or_zero();
    let widest = entries.iter().map(|(emitter, _)| emitter.axis.map_or(-1.0, |own| own.dot(axis))).fold(1.0, f32::min);
    let bounds = padded(group.bounds);
    Cluster {
        center: bounds.center().into(),
        intensity: group.intensity,
        extent: (bounds.diagonal() / 2.0).into(),
        spread: if widest > 0.0 { (1.0 - widest * widest).max(0.0).sqrt() } else { 1.0 },
        axis: if widest > 0.0 { axis.into() } else { Vec3::ZERO },
        link: link | if entries[0].0.distant { host::LINK_DISTANT } else { 0 },
    }
}

/// Orders the entries, and says where the second child starts.
fn split(entries: &mut [Entry], depth: u32) -> usize {
    let near = partition(entries, |emitter| !emitter.distant);
    if near > 0 && near < entries.len() {
        return near;
    }
    // A trail has 32 bits, so the last levels must be balanced.
    let has_room = depth + entries.len().next_power_of_two().ilog2() < u32::BITS;
    if has_room && let Some((binning, first_bins)) = cheapest_cut(entries) {
        return partition(entries, |emitter| binning.bin(emitter) < first_bins);
    }
    entries.len() / 2
}

fn partition(entries: &mut [Entry], goes_first: impl Fn(&Emitter) -> bool) -> usize {
    entries.sort_by_key(|(emitter, _)| !goes_first(emitter));
    entries.partition_point(|(emitter, _)| goes_first(emitter))
}

/// Equal steps along one of a light's three coordinates, or one of its axis's.
#[derive(Clone, Copy)]
struct Binning {
    coordinate: usize,
    low: f32,
    scale: f32,
}

impl Binning {
    fn value(coordinate: usize, emitter: &Emitter) -> f32 {
        let vector = if coordinate < 3 { emitter.bounds.center() } else { emitter.axis.unwrap_or_default() };
        vector[coordinate % 3]
    }

    fn bin(&self, emitter: &Emitter) -> usize {
        (((Self::value(self.coordinate, emitter) - self.low) * self.scale) as usize).min(BINS - 1)
    }
}

fn cheapest_cut(entries: &[Entry]) -> Option<(Binning, usize)> {
    let mut best = (f32::INFINITY, None);
    for coordinate in 0..6 {
        let values = entries.iter().map(|(emitter, _)| Binning::value(coordinate, emitter));
        let (low, high) = values.fold((f32::MAX, f32::MIN), |(low, high), value| (low.min(value), high.max(value)));
        if high <= low {
            continue;
        }
        let binning = Binning { coordinate, low, scale: BINS as f32 / (high - low) };
        let mut bins = [Group::EMPTY; BINS];
        for (emitter, _) in entries {
            let bin = &mut bins[binning.bin(emitter)];
            *bin = bin.union(Group::of(emitter));
        }
        let mut rest = bins;
        (1..BINS).rev().for_each(|bin| rest[bin - 1] = rest[bin - 1].union(rest[bin]));
        let mut first = Group::EMPTY;
        for cut in (1..BINS).filter(|&cut| bins[cut - 1].intensity > 0.0 && rest[cut].intensity > 0.0) {
            first = first.union(bins[cut - 1]);
            let cost = first.cost() + rest[cut].cost();
            if cost < best.0 {
                best = (cost, Some((binning, cut)));
            }
        }
    }
    best.1
}

#[derive(Clone, Copy)]
struct Group {
    bounds: Aabb,
    intensity: f32,
    /// The lights' axes, each times its intensity.
    axes: Vec3A,
}

impl Group {
    const EMPTY: Self = Self { bounds: Aabb::INVALID, intensity: 0.0, axes: Vec3A::ZERO };

    fn of(emitter: &Emitter) -> Self {
        Self {
            bounds: emitter.bounds,
            intensity: emitter.intensity,
            axes: emitter.axis.unwrap_or_default() * emitter.intensity,
        }
    }

    fn union(self, other: Self) -> Self {
        Self {
            bounds: self.bounds.union(&other.bounds),
            intensity: self.intensity + other.intensity,
            axes: self.axes + other.axes,
        }
    }

    /// After Conty Estevez and Kulla's heuristic: power, times size, times the angle that is lit.
    fn cost(&self) -> f32 {
        let agreement = (self.axes / self.intensity).length();
        self.intensity * self.bounds.diagonal().length_squared() * (4.0 - 3.0 * agreement)
    }
}
