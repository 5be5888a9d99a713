//! Finds lamps that share a place, which must give their light once. shaders/lamp_overlap.wgsl reads the result.

use std::collections::HashMap;
use std::f32::consts::{PI, SQRT_2};
use std::ops::ControlFlow;

use foldhash::fast::FixedState;
use glam::{Vec3, Vec3A};
use obvhs::aabb::Aabb;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::Packed;
use super::bvh::{self, Effort, Item, Tree};
use super::lights::{Emitter, Surface};
use crate::kernel::host::{self, Light};

/// The most neighbours that a lamp is tested against, which keeps a fan of thin triangles from taking quadratic time.
const MOST_NEIGHBOURS: usize = 512;

/// Drops each lamp that an earlier one with the same outline hides. Returns every lamp's surface, with the index of the
/// emitter that stands for it.
pub fn merge_twins(emitters: &mut Vec<Emitter>) -> Vec<(Surface, u32)> {
    let (mut surfaces, mut hiding, mut kept) = (Vec::new(), HashMap::with_hasher(FixedState::default()), 0);
    emitters.retain(|emitter| {
        let mut index = kept;
        if let Some(surface) = emitter.surface {
            let key = (emitter.record.kind, place_of(&emitter.record), side_of(emitter));
            index = hiding.get(&key).copied().unwrap_or(kept);
            if emitter.hides_lamps {
                hiding.insert(key, index);
            }
            surfaces.push((surface, index));
        }
        let is_new = index == kept;
        kept += u32::from(is_new);
        is_new
    });
    surfaces
}

fn is_plane(lamp: &Light) -> bool {
    lamp.kind == host::SHAPE_PLANE
}

fn is_round(lamp: &Light) -> bool {
    matches!(lamp.kind, host::SHAPE_SPHERE | host::SHAPE_LARGE_SPHERE)
}

/// The same for the same shape, whichever way it faces and whichever corner comes first.
fn place_of(lamp: &Light) -> u64 {
    // Adding 0 turns -0 into 0.
    let hash = |points: &[Vec3]| xxh3_64(bytemuck::cast_slice(&Vec::from_iter(points.iter().map(|point| point + 0.0))));
    if is_round(lamp) || is_plane(lamp) {
        return hash(&[lamp.point, lamp.normal * lamp.size.signum(), Vec3::splat(lamp.size.abs())]);
    }
    corners(lamp).fold(0, |sum, corner| sum.wrapping_add(xxh3_64(bytemuck::bytes_of(&(corner + 0.0)))))
}

/// Tells apart two lamps that lie back to back, and so light different sides.
fn side_of(Emitter { record, emits_both_sides, .. }: &Emitter) -> Option<bool> {
    let side = if is_round(record) { record.size } else { record.normal.dot(Vec3::new(1.0, SQRT_2, PI)) };
    (!emits_both_sides).then_some(side > 0.0)
}

/// Of a triangle, a quad, or the square around a disk.
fn corners(&Light { kind, point, u, v, .. }: &Light) -> impl Iterator<Item = Vec3> {
    [point, point + u, point + v, point + u + v].into_iter().take(if kind == host::LIGHT_TRIANGLE { 3 } else { 4 })
}

/// Lists, for each flat lamp, those that overlap it and come before it. The first light's record is at `first`.
pub fn pack(packed: &mut Packed, emitters: &[Emitter], first: u32) {
    let flat = (0..).zip(emitters).filter(|(_, emitter)| emitter.surface.is_some() && !is_round(&emitter.record));
    let (planes, bounded): (Vec<_>, Vec<_>) = flat.partition(|(_, it)| is_plane(&it.record));
    let mut items = Vec::from_iter(bounded.iter().map(|&(index, lamp)| Item::new(index, reach_of(lamp), 1)));
    let tree = if items.is_empty() { Tree::Leaf(&[]) } else { bvh::build(&mut items, 4, Effort::Quick) };

    let lists = planes.par_iter().chain(&bounded).with_min_len(256).filter_map(|&(index, lamp)| {
        let mut others = Vec::from_iter(planes.iter().map(|&(other, _)| other).take(MOST_NEIGHBOURS));
        _ = neighbours(&tree, &if is_plane(&lamp.record) { Aabb::LARGEST } else { lamp.bounds }, &mut others);
        // The brightest shows. Among equals the largest goes first, which keeps the lists short.
        let rank = |index: u32| {
            let Light { kind, emission, size, .. } = emitters[index as usize].record;
            let area = if kind == host::SHAPE_PLANE { f32::MAX } else { size };
            (!emission.element_sum().to_bits(), !area.to_bits(), index)
        };
        others.retain(|&other| rank(other) < rank(index) && hides_some_of(&emitters[other as usize], lamp));
        others.sort_by_key(|&other| rank(other));
        (!others.is_empty()).then_some((index, others))
    });
    let lists: Vec<_> = lists.collect();
    if lists.is_empty() {
        return;
    }
    let rows = emitters.len() * host::LIGHT_ROWS as usize;
    let table = packed.heap.allocate::<u32>(rows);
    for (index, others) in lists {
        let entry = |other: u32| {
            let side = if emitters[other as usize].emits_both_sides { 0 } else { host::OVERLAP_FRONT_ONLY };
            (first + other * host::LIGHT_ROWS) | side
        };
        let list = packed.heap.push_slice(&Vec::from_iter(others.into_iter().map(entry).chain([0])));
        packed.heap.slice_mut(table, rows)[(index * host::LIGHT_ROWS) as usize] = list;
    }
    (packed.params.lamp_overlaps, packed.overrides.has_overlapping_lamps) = (table, true);
}

/// The gap between two lamps that a shadow ray cannot resolve.
fn tolerance(lamp: &Light) -> f32 {
    let reach = if is_plane(lamp) { Vec3::ZERO } else { lamp.u.abs() + lamp.v.abs() };
    16.0 * host::ROUNDING * (lamp.point.abs() + reach).max_element()
}

fn reach_of(lamp: &Emitter) -> Aabb {
    let margin = Vec3A::splat(tolerance(&lamp.record));
    Aabb::new(lamp.bounds.min - margin, lamp.bounds.max + margin)
}

fn neighbours(tree: &Tree, bounds: &Aabb, found: &mut Vec<u32>) -> ControlFlow<()> {
    match tree {
        Tree::Leaf(items) => found.extend(items.iter().filter(|it| it.bounds().intersect_aabb(bounds)).map(|it| it.id)),
        Tree::Node(children) => {
            let mut near = children.iter().filter(|(around, _)| around.intersect_aabb(bounds));
            near.try_for_each(|(_, child)| neighbours(child, bounds, found))?;
        }
    }
    if found.len() < MOST_NEIGHBOURS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

fn hides_some_of(cover: &Emitter, lamp: &Emitter) -> bool {
    let share_a_side =
        cover.emits_both_sides || lamp.emits_both_sides || cover.record.normal.dot(lamp.record.normal) > 0.0;
    cover.hides_lamps && share_a_side && overlap(&cover.record, &lamp.record)
}

/// Whether two flat lamps lie in one plane, and share more than an edge: by the separating axis theorem.
fn overlap(one: &Light, other: &Light) -> bool {
    // The larger has the more precise normal.
    let (large, small) =
        if is_plane(one) || !is_plane(other) && one.size > other.size { (one, other) } else { (other, one) };
    let slack = tolerance(one).max(tolerance(other));
    let is_level = |point: Vec3| large.normal.dot(point - large.point).abs() <= slack;
    if is_plane(small) {
        return is_level(small.point) && large.normal.cross(small.normal).length() <= host::ROUNDING;
    }
    if !corners(small).all(is_level) {
        return false;
    }
    let separates = |edge: Vec3| {
        let axis = large.normal.cross(edge).normalize_or_zero();
        let [first, second] = [one, other].map(|lamp| {
            let places = corners(lamp).map(|corner| axis.dot(corner - one.point));
            places.fold((f32::MAX, f32::MIN), |(low, high), place| (low.min(place), high.max(place)))
        });
        first.1.min(second.1) - first.0.max(second.0) <= slack
    };
    is_plane(large) || ![one, other].iter().flat_map(|lamp| [lamp.u, lamp.v, lamp.v - lamp.u]).any(separates)
}
