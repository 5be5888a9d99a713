//! One ray against all the shapes or triangles of a leaf.

use std::hint::select_unpredictable;
use std::mem::offset_of;

use super::nodes::test_boxes;
use super::stacks::{TRAVERSALS, Traversal};
use super::{Query, Traverser};
use crate::cpu::table::BATCH;
use crate::cpu::tree::{CORNER_VECTORS, LINKS, Link, NODE_VECTORS, SHAPE_VECTORS, TRIANGLE_VECTORS, turned_axes};
use crate::kernel::host;
use crate::kernel::lanes::{self, Hit, MeshRay, Ray, Shape};
use crate::kernel::runtime::*;

/// How far down its list a leaf of triangles is when it starts to load.
const LEAVES_AHEAD: usize = 3;

/// The hits between which a traversal looks for a better one.
#[inline(always)]
fn bounds<S: Simd, const WORDS: usize>(
    s: S,
    traverser: &Traverser,
    query: &Query<WORDS>,
    traversal: Traversal,
) -> (Hit<S>, Hit<S>) {
    (query.rays.splat::<S, Ray<S>>(s, traversal.ray.into()).after, traverser.hits.splat(s, traversal.ray.into()))
}

/// The places in a list that pass a test, which runs without a branch between them.
struct Sifted {
    places: [u8; TRAVERSALS],
    len: usize,
}

impl Sifted {
    #[inline(always)]
    fn new(places: impl Iterator<Item = usize>, mut passes: impl FnMut(usize) -> bool) -> Self {
        let (mut kept, mut len) = ([0; TRAVERSALS], 0);
        for place in places {
            kept[len % TRAVERSALS] = place as u8;
            len += usize::from(passes(place));
        }
        Self { places: kept, len }
    }

    #[inline(always)]
    fn places(&self) -> impl Iterator<Item = usize> + Clone {
        self.places[..self.len.min(TRAVERSALS)].iter().map(|&place| usize::from(place) % TRAVERSALS)
    }
}

/// Works off a list of leaves, of which only those at `places` may be hit. `test` gives the distances to a leaf's items,
/// and `hits` adds their names.
#[inline(always)]
fn visit_leaves<S: Simd, const WORDS: usize>(
    s: S,
    traverser: &mut Traverser,
    query: &Query<WORDS>,
    kind: u32,
    places: impl Iterator<Item = usize> + Clone,
    test: impl Fn(&Traverser, Traversal) -> S::f32s,
    hits: impl Fn(&Traverser, Traversal, S::f32s) -> Hit<S>,
) {
    let (globals, all) = (query.globals, splat_bool(s, true));
    if traverser.lists.of(kind).len == 0 {
        return;
    }
    for place in places.clone() {
        if kind == Link::TRIANGLES {
            query.bvh.prefetch_vectors::<S>(traverser.lists.of(kind).get(place + LEAVES_AHEAD).next, 0..CORNER_VECTORS);
        }
        let distances = test(traverser, traverser.lists.of(kind).get(place));
        traverser.results.set::<S>(place, distances.bitcast());
    }
    let promising = Sifted::new(
        places,
        #[inline(always)]
        |place| {
            let (after, best) = bounds(s, traverser, query, traverser.lists.of(kind).get(place));
            let distances: S::f32s = traverser.results.get(s, place).bitcast();
            (distances.simd_ge(after.distance) & distances.simd_le(best.distance)).any_true()
        },
    );
    if kind == Link::TRIANGLES {
        for place in promising.places() {
            query.bvh.prefetch_vectors::<S>(traverser.lists.of(kind).get(place).next, CORNER_VECTORS..TRIANGLE_VECTORS);
        }
    }

    for place in promising.places() {
        let traversal = traverser.lists.of(kind).get(place);
        let (after, best) = bounds(s, traverser, query, traversal);
        let leaf = hits(traverser, traversal, traverser.results.get(s, place).bitcast());
        let better = lanes::is_between(s, globals, all, &leaf, &after, &best);
        if !better.any_true() {
            continue;
        }
        // Items are in the order of their names, so the first of the nearest wins a tie.
        let distance = better.select(leaf.distance, best.distance).reduce_min();
        let lane = (better & leaf.distance.simd_eq(distance)).to_bitmask().trailing_zeros() as usize % S::u32s::LEN;
        let hit = host::Hit { distance, object: leaf.object[lane], triangle: leaf.triangle[lane] };
        traverser.hits.set(traversal.ray.into(), bytemuck::cast(hit));
        let bottom = traverser.bottoms[usize::from(traversal.ray) % BATCH];
        let top = if query.shadows {
            let blocked = lanes::is_opaque(s, globals, all, &traverser.hits.splat(s, traversal.ray.into())).any_true();
            select_unpredictable(blocked, bottom, traversal.top)
        } else {
            traverser.stacks.drop_beyond(s, bottom, traversal.top, distance)
        };
        traverser.lists.of_mut(kind).set(place, Traversal { top, ..traversal });
    }

    traverser.pop_all(kind);
    traverser.move_on(s, query.bvh, kind);
}

#[simd]
pub fn visit_spheres<S: Simd, const WORDS: usize>(s: S, traverser: &mut Traverser, query: &Query<WORDS>) {
    visit_shapes_with(
        s,
        traverser,
        query,
        Link::SPHERES,
        traverser.lists.of(Link::SPHERES).places(),
        #[inline(always)]
        |spheres, Ray { origin, direction, after, .. }| {
            lanes::hit_sphere(s, query.globals, splat_bool(s, true), spheres, *origin, *direction, after.distance)
        },
    );
}

#[simd]
pub fn visit_shapes<S: Simd, const WORDS: usize>(s: S, traverser: &mut Traverser, query: &Query<WORDS>) {
    // Boxes cost far less than shapes of several kinds.
    let list = traverser.lists.of(Link::SHAPES);
    let near = Sifted::new(
        list.places(),
        #[inline(always)]
        |place| {
            let traversal = list.get(place);
            !test_boxes(s, traverser, &query.bvh.vectors(s, traversal.next, NODE_VECTORS), traversal).1.all_true()
        },
    );
    visit_shapes_with(
        s,
        traverser,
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
    traverser: &mut Traverser,
    query: &Query<WORDS>,
    kind: u32,
    places: impl Iterator<Item = usize> + Clone,
    test: impl Fn(&Shape<S>, &Ray<S>) -> S::f32s,
) {
    visit_leaves(
        s,
        traverser,
        query,
        kind,
        places,
        #[inline(always)]
        |_, traversal| {
            let shapes = Shape::read(&query.bvh.vectors(s, traversal.next, SHAPE_VECTORS).shapes());
            test(&shapes, &query.rays.splat(s, traversal.ray.into()))
        },
        #[inline(always)]
        |_, traversal, distance| {
            let object = query.bvh.vectors(s, traversal.next, SHAPE_VECTORS).word(LINKS);
            Hit { distance, object, triangle: splat_u32(s, 0) }
        },
    );
}

#[inline(always)]
fn cross_triangles<S: Simd, const WORDS: usize>(
    s: S,
    traverser: &Traverser,
    query: &Query<WORDS>,
    traversal: Traversal,
) -> lanes::Crossing<S> {
    let (leaf, index) = (query.bvh.vectors(s, traversal.next, TRIANGLE_VECTORS), usize::from(traversal.ray));
    let axes = turned_axes(traverser.mesh_rays.word(offset_of!(host::MeshRay, axis) / 4, index));
    let mut corners = [[splat_f32(s, 0.0); 3]; 3];
    for (turned, axis) in axes.into_iter().enumerate() {
        let origin = f32::from_bits(traverser.mesh_rays.word(offset_of!(host::MeshRay, origin) / 4 + axis, index));
        for (corner, position) in corners.iter_mut().enumerate() {
            position[turned] = leaf.floats(3 * corner + axis) - origin;
        }
    }
    let (shear, [a, b, c]) = (traverser.mesh_rays.splat::<S, MeshRay<S>>(s, index).shear, corners);
    lanes::cross_turned_triangle(s, query.globals, splat_bool(s, true), shear, a, b, c)
}

#[simd]
pub fn visit_triangles<S: Simd, const WORDS: usize>(s: S, traverser: &mut Traverser, query: &Query<WORDS>) {
    visit_leaves(
        s,
        traverser,
        query,
        Link::TRIANGLES,
        traverser.lists.of(Link::TRIANGLES).places(),
        #[inline(always)]
        |traverser, traversal| cross_triangles(s, traverser, query, traversal).distance,
        #[inline(always)]
        |traverser, traversal, distance| {
            let triangle = query.bvh.vectors(s, traversal.next, TRIANGLE_VECTORS).word(CORNER_VECTORS);
            Hit { distance, object: splat_u32(s, traverser.instances.word(0, traversal.ray.into())), triangle }
        },
    );
}
