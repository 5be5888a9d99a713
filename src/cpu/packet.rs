//! Walks a group of camera rays down the trees together, with a ray in each lane.
//!
//! Bounds on the rays' origins and slopes stand in for them at each node (Wald et al. 2007, "Ray Tracing
//! Deformable Scenes using Dynamic Bounding Volume Hierarchies"). A group that turns out not to be narrow gives
//! up, and its rays walk alone from the hits found so far.

use super::tree::{Forest, Link, NODE_VECTORS, SHAPE_VECTORS, TRIANGLE_VECTORS, turned_axes};
use crate::kernel::host;
use crate::kernel::lanes::{self, Globals, Hit, MeshRay, Ray, Shape};
use crate::kernel::runtime::*;

/// For each lane, the nodes and leaves that a group may visit. Beyond this, lone rays are faster.
const VISITS_PER_RAY: usize = 6;

struct Packet<'a, S: Simd> {
    globals: &'a Globals<'a>,
    forest: &'a Forest,
    ray: &'a Ray<S>,
    best: &'a mut Hit<S>,
    /// The bits of the largest distance in `best`.
    farthest: u32,
    visits_left: usize,
    /// The instance that the group is in, and its rays there.
    inside: Option<(u32, MeshRay<S>)>,
}

/// Along one axis, what holds for all of the rays.
#[derive(Clone, Copy, Default)]
struct Interval {
    falls: bool,
    /// The origins that reach a near plane soonest, and a far plane last.
    starts: [f32; 2],
    scales: [f32; 2],
}

/// Improves `best`, and returns whether it is final.
#[simd]
pub fn trace<S: Simd>(s: S, globals: &Globals, forest: &Forest, ray: &Ray<S>, best: &mut Hit<S>) -> bool {
    let farthest = best.distance.reduce_max().to_bits();
    let mut packet =
        Packet { globals, forest, ray, best, farthest, visits_left: VISITS_PER_RAY * S::u32s::LEN, inside: None };
    frustum_of(s, globals, ray.origin, ray.direction)
        .is_some_and(|frustum| visit(s, &mut packet, &frustum, forest.root).is_some())
}

/// `None` if the rays do not all rise or all fall along each axis.
#[inline(always)]
fn frustum_of<S: Simd>(
    s: S,
    globals: &Globals,
    origin: [S::f32s; 3],
    direction: [S::f32s; 3],
) -> Option<[Interval; 3]> {
    let slabs = lanes::slabs_of(s, globals, splat_bool(s, true), origin, direction);
    if slabs.octant.simd_ne(slabs.octant[0]).any_true() {
        return None;
    }
    let margin = origin[0].abs().max(origin[1].abs()).max(origin[2].abs()) * host::ROUNDING;
    let mut frustum = [Interval::default(); 3];
    for (axis, interval) in frustum.iter_mut().enumerate() {
        let (low, high) = ((origin[axis] - margin).reduce_min(), (origin[axis] + margin).reduce_max());
        let scales = [slabs.scale[axis].reduce_min(), slabs.scale[axis].reduce_max()];
        let falls = scales[0] < 0.0;
        *interval = Interval { falls, starts: if falls { [low, high] } else { [high, low] }, scales };
    }
    Some(frustum)
}

#[simd]
fn visit<S: Simd>(s: S, packet: &mut Packet<S>, frustum: &[Interval; 3], link: Link) -> Option<()> {
    packet.visits_left = packet.visits_left.checked_sub(1)?;
    match link.kind() {
        Link::SHAPES => test_shapes(s, packet, link),
        Link::TRIANGLES => test_triangles(s, packet, link),
        Link::INSTANCE => return enter_instance(s, packet, link),
        _ => {
            let node = packet.forest.vectors(s, link, NODE_VECTORS);
            let (mut entry, mut exit) = (splat_f32(s, 0.0), splat_f32(s, host::FAR));
            for (axis, Interval { falls, starts, scales }) in frustum.iter().enumerate() {
                let near = node.floats(2 * axis + usize::from(*falls)) - starts[0];
                let far = node.floats(2 * axis + usize::from(!*falls)) - starts[1];
                entry = (near * scales[0]).min(near * scales[1]).max(entry);
                exit = (far * scales[0]).max(far * scales[1]).min(exit);
            }
            let (never, lane_bits) = (splat_u32(s, u32::MAX), S::u32s::LEN as u32 - 1);
            let mut keys = entry.simd_le(exit).select((entry.abs().to_bits() & !lane_bits) | lane_indices(s), never);
            while let nearest = keys.reduce_min()
                && nearest <= packet.farthest | lane_bits
            {
                keys = keys.simd_eq(nearest).select(never, keys);
                visit(s, packet, frustum, Link(node.lanes(6)[(nearest & lane_bits) as usize]))?;
            }
        }
    }
    Some(())
}

/// One of a leaf's items, in all lanes.
struct Item<'a, S: Simd>(S, &'a super::tree::Vectors<'a, S>, usize);

impl<S: Simd> Words<S> for Item<'_, S> {
    #[inline(always)]
    fn word(&self, index: usize) -> S::u32s {
        splat_u32(self.0, self.1.lanes(index)[self.2 % S::u32s::LEN])
    }
}

/// The lanes of a leaf before its items repeat.
#[inline(always)]
fn distinct(names: &[u32]) -> std::ops::Range<usize> {
    0..1 + names.windows(2).take_while(|pair| pair[0] < pair[1]).count()
}

#[simd]
fn test_shapes<S: Simd>(s: S, packet: &mut Packet<S>, link: Link) {
    let (globals, all, leaf) = (packet.globals, splat_bool(s, true), packet.forest.vectors(s, link, SHAPE_VECTORS));
    let mut best = *packet.best;
    for lane in distinct(leaf.lanes(SHAPE_VECTORS - 1)) {
        let item = Item(s, &leaf, lane);
        let distance = lanes::hit_shape(s, globals, all, &Shape::read(&item), packet.ray);
        if distance.simd_ge(0.0).any_true() {
            let hit = Hit { distance, object: item.word(SHAPE_VECTORS - 1), triangle: splat_u32(s, 0) };
            lanes::try_hit(s, globals, all, packet.ray, &hit, &mut best);
        }
    }
    (*packet.best, packet.farthest) = (best, best.distance.reduce_max().to_bits());
}

#[simd]
fn test_triangles<S: Simd>(s: S, packet: &mut Packet<S>, link: Link) {
    let (globals, all, leaf) = (packet.globals, splat_bool(s, true), packet.forest.vectors(s, link, TRIANGLE_VECTORS));
    let Some((object, local)) = &packet.inside else { return };
    let (axes, mut best) = (turned_axes(local.axis[0]), *packet.best);
    for lane in distinct(leaf.lanes(TRIANGLE_VECTORS - 1)) {
        let item = Item(s, &leaf, lane);
        let mut corners = [[splat_f32(s, 0.0); 3]; 3];
        for (corner, position) in corners.iter_mut().enumerate() {
            for (turned, axis) in axes.into_iter().enumerate() {
                position[turned] = item.word(3 * corner + axis).bitcast::<S::f32s>() - local.origin[axis];
            }
        }
        let distance =
            lanes::cross_turned_triangle(s, globals, all, local.shear, corners[0], corners[1], corners[2]).distance;
        let hit = Hit { distance, object: splat_u32(s, *object), triangle: item.word(TRIANGLE_VECTORS - 1) };
        lanes::try_hit(s, globals, all, packet.ray, &hit, &mut best);
    }
    (*packet.best, packet.farthest) = (best, best.distance.reduce_max().to_bits());
}

#[simd]
fn enter_instance<S: Simd>(s: S, packet: &mut Packet<S>, link: Link) -> Option<()> {
    let (globals, (object, root)) = (packet.globals, packet.forest.instances[link.index()]);
    let to_mesh = lanes::Instance::read(&Same(s, globals.memory.record(object + host::OBJECT_ROWS))).to_mesh;
    let local = lanes::mesh_ray(s, globals, splat_bool(s, true), &to_mesh, packet.ray.origin, packet.ray.direction);
    if local.axis.simd_ne(local.axis[0]).any_true() {
        return None;
    }
    packet.inside = Some((object, local));
    visit(s, packet, &frustum_of(s, globals, local.origin, local.direction)?, root)
}
