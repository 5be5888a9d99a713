//! How far a scene's meshes reach.

use std::borrow::Cow;

use glam::{BVec3, DVec3, Vec3};
use rayon::prelude::*;

use crate::scene::{Instance, Scene};

/// With more placed vertices than this, each mesh is measured by the corners of its box.
const MAX_EXACT_POINTS: usize = 1 << 25;

/// A box along the axes.
#[derive(Clone, Copy, Default)]
pub struct Bounds {
    pub low: DVec3,
    pub high: DVec3,
}

impl Bounds {
    pub fn center(&self) -> DVec3 {
        self.low.midpoint(self.high)
    }

    pub fn size(&self) -> DVec3 {
        self.high - self.low
    }
}

pub struct Extent<'a> {
    pub bounds: Bounds,
    instances: &'a [Instance],
    /// For each mesh, points whose convex hull holds it.
    hulls: Vec<Cow<'a, [Vec3]>>,
}

impl<'a> Extent<'a> {
    /// `None` if there is nothing larger than a point.
    pub fn of(scene: &'a Scene) -> Option<Self> {
        let placed: usize = scene.instances.iter().map(|instance| scene.meshes[instance.mesh].positions.len()).sum();
        let exact = placed <= MAX_EXACT_POINTS || scene.instances.len() <= scene.meshes.len();
        let hull = |points: &'a [Vec3]| if exact || points.len() <= 8 { points.into() } else { corners(points).into() };
        let hulls = scene.meshes.iter().map(|mesh| hull(&mesh.positions)).collect();
        let extent = Self { bounds: Bounds::default(), instances: &scene.instances, hulls };
        let [x, y, z, back_x, back_y, back_z] =
            extent.reach([DVec3::X, DVec3::Y, DVec3::Z, -DVec3::X, -DVec3::Y, -DVec3::Z]);
        let bounds = Bounds { low: -DVec3::new(back_x, back_y, back_z), high: DVec3::new(x, y, z) };
        (bounds.size().max_element() > 0.0).then_some(Self { bounds, ..extent })
    }

    /// For each direction, the largest dot product with any point of the scene.
    pub fn reach<const N: usize>(&self, directions: [DVec3; N]) -> [f64; N] {
        self.largest(|point| directions.map(|direction| direction.dot(point)))
    }

    /// The largest that each of some convex measures gets at any point of the scene.
    pub fn largest<const N: usize>(&self, measure: impl Fn(DVec3) -> [f64; N] + Sync) -> [f64; N] {
        let nowhere = [f64::NEG_INFINITY; N];
        let further = |a: [f64; N], b: [f64; N]| std::array::from_fn(|i| a[i].max(b[i]));
        let reach_of = |instance: &Instance| {
            let measured = |&point: &Vec3| measure(instance.transform.transform_point3(point.into()));
            self.hulls[instance.mesh].iter().map(measured).fold(nowhere, further)
        };
        self.instances.par_iter().map(reach_of).reduce(|| nowhere, further)
    }
}

fn corners(points: &[Vec3]) -> Vec<Vec3> {
    let (low, high) =
        points.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), &point| (low.min(point), high.max(point)));
    (0..8).map(|bits| Vec3::select(BVec3::new(bits & 1 != 0, bits & 2 != 0, bits & 4 != 0), high, low)).collect()
}
