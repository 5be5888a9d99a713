//! One ray against all the shapes or triangles of a leaf.

use std::hint::select_unpredictable;
use std::mem::offset_of;

use super::nodes::test_boxes;
use super::stacks::{WALKS, Walk};
use super::{Query, Walker};
use crate::cpu::table::BATCH;
use crate::cpu::tree::{CORNER_VECTORS, LINKS, Link, NODE_VECTORS, SHAPE_VECTORS, TRIANGLE_VECTORS, turned_axes};
use crate::kernel::host;
use crate::kernel::lanes::{self, Hit, MeshRay, Ray, Shape};
use crate::kernel::runtime::*;

/// How far down its list a leaf of triangles is when it starts to load.
const LEAVES_AHEAD: usize = 3;

/// The hits between which a walk looks for a better one.
#[inline(always)]
fn bounds<S: Simd, const WORDS: usize>(s: S, walker: &Walker, query: &Query<WORDS>, walk: Walk) -> (Hit<S>, Hit<S>) {
    (query.rays.splat::<S, Ray<S>>(s, walk.ray.into()).after, walker.hits.splat(s, walk.ray.into()))
}

/// The places in a list that pass a test, which runs without a branch between them.
struct Sifted {
    places: [u8; WALKS],
    len: usize,
}

impl Sifted {
    #[inline(always)]
    fn new(places: impl Iterator<Item = usize>, mut passes: impl FnMut(usize) -> bool) -> Self {
        let (mut kept, mut len) = ([0; WALKS], 0);
        for place in places {
            kept[len % WALKS] = place as u8;
            len += usize::from(passes(place));
        }
        Self { places: kept, len }
    }

    #[inline(always)]
    fn places(&self) -> impl Iterator<Item = usize> + Clone {
        self.places[..self.len.min(WALKS)].iter().map(|&place| usize::from(place) % WALKS)
    }
}

/// Works off a list of leaves, of which only those at `places` may be hit. `test` gives the distances to a leaf's items,
/// and `hits` adds their names.
#[inline(always)]
fn visit_leaves<S: Simd, const WORDS: usize>(
    s: S,
    walker: &mut Walker,
    query: &Query<WORDS>,
    kind: u32,
    places: impl Iterator<Item = usize> + Clone,
    test: impl Fn(&Walker, Walk) -> S::f32s,
    hits: impl Fn(&Walker, Walk, S::f32s) -> Hit<S>,
) {
    let (globals, all) = (query.globals, splat_bool(s, true));
    if walker.lists.of(kind).len == 0 {
        return;
    }
    for place in places.clone() {
        if kind == Link::TRIANGLES {
            query.forest.prefetch_vectors::<S>(walker.lists.of(kind).get(place + LEAVES_AHEAD).next, 0..CORNER_VECTORS);
        }
        let distances = test(walker, walker.lists.of(kind).get(place));
        walker.results.set::<S>(place, distances.bitcast());
    }
    let promising = Sifted::new(
        places,
        #[inline(always)]
        |place| {
            let (after, best) = bounds(s, walker, query, walker.lists.of(kind).get(place));
            let distances: S::f32s = walker.results.get(s, place).bitcast();
            (distances.simd_ge(after.distance) & distances.simd_le(best.distance)).any_true()
        },
    );
    if kind == Link::TRIANGLES {
        for place in promising.places() {
            query.forest.prefetch_vectors::<S>(walker.lists.of(kind).get(place).next, CORNER_VECTORS..TRIANGLE_VECTORS);
        }
    }

    for place in promising.places() {
        let walk = walker.lists.of(kind).get(place);
        let (after, best) = bounds(s, walker, query, walk);
        let leaf = hits(walker, walk, walker.results.get(s, place).bitcast());
        let better = lanes::is_between(s, globals, all, &leaf, &after, &best);
        if !better.any_true() {
            continue;
        }
        // Items are in the order of their names, so the first of the nearest wins a tie.
        let distance = better.select(leaf.distance, best.distance).reduce_min();
        let lane = (better & leaf.distance.simd_eq(distance)).to_bitmask().trailing_zeros() as usize % S::u32s::LEN;
        let hit = host::Hit { distance, object: leaf.object[lane], triangle: leaf.triangle[lane] };
        walker.hits.set(walk.ray.into(), bytemuck::cast(hit));
        let bottom = walker.bottoms[usize::from(walk.ray) % BATCH];
        let top = if query.shadows {
            let blocked = lanes::is_opaque(s, globals, all, &walker.hits.splat(s, walk.ray.into())).any_true();
            select_unpredictable(blocked, bottom, walk.top)
        } else {
            walker.stacks.drop_beyond(s, bottom, walk.top, distance)
        };
        walker.lists.of_mut(kind).set(place, Walk { top, ..walk });
    }

    walker.pop_all(kind);
    walker.move_on(s, query.forest, kind);
}

#[simd]
pub fn visit_spheres<S: Simd, const WORDS: usize>(s: S, walker: &mut Walker, query: &Query<WORDS>) {
    visit_shapes_with(
        s,
        walker,
        query,
        Link::SPHERES,
        walker.lists.of(Link::SPHERES).places(),
        #[inline(always)]
        |spheres, Ray { origin, direction, after, .. }| {
            lanes::hit_sphere(s, query.globals, splat_bool(s, true), spheres, *origin, *direction, after.distance)
        },
    );
}

#[simd]
pub fn visit_shapes<S: Simd, const WORDS: usize>(s: S, walker: &mut Walker, query: &Query<WORDS>) {
    // Boxes cost far less than shapes of several kinds.
    let list = walker.lists.of(Link::SHAPES);
    let near = Sifted::new(
        list.places(),
        #[inline(always)]
        |place| {
            let walk = list.get(place);
            !test_boxes(s, walker, &query.forest.vectors(s, walk.next, NODE_VECTORS), walk).1.all_true()
        },
    );
    visit_shapes_with(
        s,
        walker,
        query,
        Link::SHAPES,
        near.places(),
        #[inline(always)]
        |shapes, ray| lanes::hit_shape(s, query.globals, splat_bool(s, true), shapes, ray),
    );
}

#[inline(always)]
fn visit_shapes_with<S: Simd, const WORDS: usize>(
    s: S,
    walker: &mut Walker,
    query: &Query<WORDS>,
    kind: u32,
    places: impl Iterator<Item = usize> + Clone,
    test: impl Fn(&Shape<S>, &Ray<S>) -> S::f32s,
) {
    visit_leaves(
        s,
        walker,
        query,
        kind,
        places,
        #[inline(always)]
        |_, walk| {
            let shapes = Shape::read(&query.forest.vectors(s, walk.next, SHAPE_VECTORS).shapes());
            test(&shapes, &query.rays.splat(s, walk.ray.into()))
        },
        #[inline(always)]
        |_, walk, distance| {
            let object = query.forest.vectors(s, walk.next, SHAPE_VECTORS).word(LINKS);
            Hit { distance, object, triangle: splat_u32(s, 0) }
        },
    );
}

#[inline(always)]
fn cross_triangles<S: Simd, const WORDS: usize>(
    s: S,
    walker: &Walker,
    query: &Query<WORDS>,
    walk: Walk,
) -> lanes::Crossing<S> {
    let (leaf, index) = (query.forest.vectors(s, walk.next, TRIANGLE_VECTORS), usize::from(walk.ray));
    let axes = turned_axes(walker.mesh_rays.word(offset_of!(host::MeshRay, axis) / 4, index));
    let mut corners = [[splat_f32(s, 0.0); 3]; 3];
    for (turned, axis) in axes.into_iter().enumerate() {
        let origin = f32::from_bits(walker.mesh_rays.word(offset_of!(host::MeshRay, origin) / 4 + axis, index));
        for (corner, position) in corners.iter_mut().enumerate() {
            position[turned] = leaf.floats(3 * corner + axis) - origin;
        }
    }
    let (shear, [a, b, c]) = (walker.mesh_rays.splat::<S, MeshRay<S>>(s, index).shear, corners);
    lanes::cross_turned_triangle(s, query.globals, splat_bool(s, true), shear, a, b, c)
}

#[simd]
pub fn visit_triangles<S: Simd, const WORDS: usize>(s: S, walker: &mut Walker, query: &Query<WORDS>) {
    visit_leaves(
        s,
        walker,
        query,
        Link::TRIANGLES,
        walker.lists.of(Link::TRIANGLES).places(),
        #[inline(always)]
        |walker, walk| cross_triangles(s, walker, query, walk).distance,
        #[inline(always)]
        |walker, walk, distance| {
            let triangle = query.forest.vectors(s, walk.next, TRIANGLE_VECTORS).word(CORNER_VECTORS);
            Hit { distance, object: splat_u32(s, walker.instances.word(0, walk.ray.into())), triangle }
        },
    );
}
