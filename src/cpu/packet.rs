//! Walks a group of camera rays down the trees together, with a ray in each lane.
//!
//! Bounds on the rays' origins and slopes stand in for them at each node (Wald et al. 2007, "Ray Tracing
//! Deformable Scenes using Dynamic Bounding Volume Hierarchies"). A group that turns out not to be narrow gives
//! up, and its rays walk alone from the hits found so far.

use super::tree::{Bvh, CORNER_VECTORS, LINKS, Link, NODE_VECTORS, SHAPE_VECTORS, TRIANGLE_VECTORS, turned_axes};
use crate::kernel::host;
use crate::kernel::lanes::{self, Globals, Hit, MeshRay, Ray, Shape};
use crate::kernel::runtime::*;

/// For each lane, the nodes and leaves that a group may visit. Beyond this, lone rays are faster.
const VISITS_PER_RAY: usize = 6;

struct Packet<'a, S: Simd> {
    globals: &'a Globals<'a>,
    bvh: &'a Bvh,
    ray: &'a Ray<S>,
    best: &'a mut Hit<S>,
    /// Boxes with this key or a higher one are of no use to any ray.
    end_key: u32,
    visits_left: usize,
    /// The instance that the group is in, and its rays there.
    inside: Option<(u32, MeshRay<S>)>,
}

impl<S: Simd> Packet<'_, S> {
    /// Brings `end_key` up to date with `best`.
    #[inline(always)]
    fn narrow(&mut self) {
        self.end_key = (self.best.distance.reduce_max().to_bits() | (S::u32s::LEN as u32 - 1)) + 1;
    }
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
pub fn trace<S: Simd>(s: S, globals: &Globals, bvh: &Bvh, ray: &Ray<S>, best: &mut Hit<S>) -> bool {
    let mut packet =
        Packet { globals, bvh, ray, best, end_key: 0, visits_left: VISITS_PER_RAY * S::u32s::LEN, inside: None };
    packet.narrow();
    frustum_of(s, globals, ray.origin, ray.direction)
        .is_some_and(|frustum| visit(s, &mut packet, &frustum, bvh.root).is_some())
}

/// `None` if the rays do not all rise or all fall along each axis.
#[inline(always)]
fn frustum_of<S: Simd>(
    s: S,
    globals: &Globals,
    origin: [S::f32s; 3],
    direction: [S::f32s; 3],
) -> Option<[Interval; 3]> {
    let slabs = lanes::slabs_of(s, globals, splat_bool(s, true), origin, direction, splat_f32(s, 0.0));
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

/// For each box that some ray may meet, the bits of a distance before which none does, with its lane in the low bits.
/// The others get all ones.
#[inline(always)]
fn box_keys<S: Simd>(s: S, frustum: &[Interval; 3], plane: impl Fn(usize, bool) -> S::f32s) -> S::u32s {
    let (mut entry, mut exit) = (splat_f32(s, 0.0), splat_f32(s, host::FAR));
    for (axis, Interval { falls, starts, scales }) in frustum.iter().enumerate() {
        let (near, far) = (plane(axis, *falls) - starts[0], plane(axis, !*falls) - starts[1]);
        entry = (near * scales[0]).min(near * scales[1]).max(entry);
        exit = (far * scales[0]).max(far * scales[1]).min(exit);
    }
    let keys = (entry.abs().to_bits() & !(S::u32s::LEN as u32 - 1)) | lane_indices(s);
    entry.simd_le(exit).select(keys, splat_u32(s, u32::MAX))
}

#[simd]
fn visit<S: Simd>(s: S, packet: &mut Packet<S>, frustum: &[Interval; 3], link: Link) -> Option<()> {
    packet.visits_left = packet.visits_left.checked_sub(1)?;
    match link.kind() {
        Link::TRIANGLES => test_triangles(s, packet, frustum, link),
        Link::INSTANCE => return enter_instance(s, packet, link),
        kind => {
            let node = packet.bvh.vectors(s, link, NODE_VECTORS);
            let mut keys = box_keys(
                s,
                frustum,
                #[inline(always)]
                |axis, upper| node.floats(2 * axis + usize::from(upper)),
            );
            while let nearest = keys.reduce_min()
                && nearest < packet.end_key
            {
                keys = keys.simd_eq(nearest).select(splat_u32(s, u32::MAX), keys);
                let lane = nearest as usize % S::u32s::LEN;
                match kind {
                    Link::SHAPES | Link::SPHERES => test_shape(s, packet, link, lane),
                    _ => visit(s, packet, frustum, Link(node.lanes(LINKS)[lane]))?,
                }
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

#[simd]
fn test_shape<S: Simd>(s: S, packet: &mut Packet<S>, link: Link, lane: usize) {
    let (globals, all, leaf) = (packet.globals, splat_bool(s, true), packet.bvh.vectors(s, link, SHAPE_VECTORS));
    let distance = lanes::hit_shape(s, globals, all, &Shape::read(&Item(s, &leaf.shapes(), lane)), packet.ray);
    let hit = Hit { distance, object: Item(s, &leaf, lane).word(LINKS), triangle: splat_u32(s, 0) };
    lanes::try_hit(s, globals, all, packet.ray, &hit, packet.best);
    packet.narrow();
}

#[simd]
fn test_triangles<S: Simd>(s: S, packet: &mut Packet<S>, frustum: &[Interval; 3], link: Link) {
    let (globals, all, leaf) = (packet.globals, splat_bool(s, true), packet.bvh.vectors(s, link, TRIANGLE_VECTORS));
    let Some((object, local)) = &packet.inside else { return };
    let (mut planes, mut size) = ([[splat_f32(s, 0.0); 2]; 3], splat_f32(s, 0.0));
    for (axis, planes) in planes.iter_mut().enumerate() {
        let (a, b, c) = (leaf.floats(axis), leaf.floats(3 + axis), leaf.floats(6 + axis));
        *planes = [a.min(b).min(c), a.max(b).max(c)];
        size = size.max(-planes[0]).max(planes[1]);
    }
    let keys = box_keys(
        s,
        frustum,
        #[inline(always)]
        |axis, upper| {
            if upper { planes[axis][1] + size * host::ROUNDING } else { planes[axis][0] - size * host::ROUNDING }
        },
    );
    let in_reach = keys.simd_lt(packet.end_key) & leaf.word(CORNER_VECTORS).simd_ne(host::NOTHING);
    if !in_reach.any_true() {
        return;
    }
    let (axes, mut best) = (turned_axes(local.axis[0]), *packet.best);
    for lane in lanes_of::<S>(in_reach) {
        let item = Item(s, &leaf, lane);
        let mut corners = [[splat_f32(s, 0.0); 3]; 3];
        for (corner, position) in corners.iter_mut().enumerate() {
            for (turned, axis) in axes.into_iter().enumerate() {
                position[turned] = item.word(3 * corner + axis).bitcast::<S::f32s>() - local.origin[axis];
            }
        }
        let distance =
            lanes::cross_turned_triangle(s, globals, all, local.shear, corners[0], corners[1], corners[2]).distance;
        let hit = Hit { distance, object: splat_u32(s, *object), triangle: item.word(CORNER_VECTORS) };
        lanes::try_hit(s, globals, all, packet.ray, &hit, &mut best);
    }
    *packet.best = best;
    packet.narrow();
}

#[simd]
fn enter_instance<S: Simd>(s: S, packet: &mut Packet<S>, link: Link) -> Option<()> {
    let (globals, (object, root)) = (packet.globals, packet.bvh.instances[link.index()]);
    let instance = lanes::Instance::read(&Same(s, globals.memory.record(object + host::OBJECT_ROWS)));
    let local = lanes::mesh_ray(s, globals, splat_bool(s, true), &instance, packet.ray.origin, packet.ray.direction);
    if local.axis.simd_ne(local.axis[0]).any_true() {
        return None;
    }
    packet.inside = Some((object, local));
    visit(s, packet, &frustum_of(s, globals, local.origin, local.direction)?, root)
}
