//! How far a scene's meshes reach.

use std::borrow::Cow;

use glam::{BVec3, DVec3, Vec3};
use rayon::prelude::*;

use crate::scene::{Instance, Mesh, Scene, Visible};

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
    /// Those that can be seen.
    pub instances: Vec<&'a Instance>,
    pub meshes: &'a [Mesh],
    /// For each mesh, points whose convex hull holds it.
    hulls: Vec<Cow<'a, [Vec3]>>,
}

impl<'a> Extent<'a> {
    /// `None` if there is nothing larger than a point.
    pub fn of(scene: &'a Scene) -> Option<Self> {
        let instances = Vec::from_iter(Visible::of(scene).instances().map(|(_, instance)| instance));
        let placed: usize = instances.iter().map(|instance| scene.meshes[instance.mesh].positions.len()).sum();
        let exact = placed <= MAX_EXACT_POINTS || instances.len() <= scene.meshes.len();
        let hull = |points: &'a [Vec3]| if exact || points.len() <= 8 { points.into() } else { corners(points).into() };
        let hulls = scene.meshes.iter().map(|mesh| hull(&mesh.positions)).collect();
        let extent = Self { bounds: Bounds::default(), instances, meshes: &scene.meshes, hulls };
        let [x, y, z, back_x, back_y, back_z] =
            extent.reach([DVec3::X, DVec3::Y, DVec3::Z, -DVec3::X, -DVec3::Y, -DVec3::Z]);
        let bounds = Bounds { low: -DVec3::new(back_x, back_y, back_z), high: DVec3::new(x, y, z) };
        (bounds.size().max_element() > 0.0).then_some(Self { bounds, ..extent })
    }

    /// The corners of each of an instance's triangles, in the scene and anticlockwise from the front.
    pub fn triangles(&self, instance: &Instance) -> impl Iterator<Item = [DVec3; 3]> + Clone + use<'a> {
        let (mesh, transform) = (&self.meshes[instance.mesh], instance.transform);
        let is_mirrored = transform.matrix3.determinant() < 0.0;
        let wound = mesh.triangles.iter().map(move |&[a, b, c]| if is_mirrored { [a, c, b] } else { [a, b, c] });
        wound.map(move |triangle| mesh.corners(triangle).map(|corner| transform.transform_point3(corner)))
    }

    /// A few thousand of the triangles, each with the number that it stands for.
    pub fn sample(&self) -> impl Iterator<Item = ([DVec3; 3], f64)> {
        let instances = self.instances.iter().step_by(self.instances.len().div_ceil(256).max(1));
        instances.flat_map(|instance| {
            // An odd step does not keep to the same half of every quad.
            let step = self.meshes[instance.mesh].triangles.len().div_ceil(256) | 1;
            self.triangles(instance).step_by(step).map(move |corners| (corners, step as f64))
        })
    }

    /// For each direction, the largest dot product with any point of the scene.
    pub fn reach<const N: usize>(&self, directions: [DVec3; N]) -> [f64; N] {
        self.largest(|point| directions.map(|direction| direction.dot(point)))
    }

    /// The largest that each of some convex measures gets at any point of the scene.
    pub fn largest<const N: usize>(&self, measure: impl Fn(DVec3) -> [f64; N] + Sync) -> [f64; N] {
        let nowhere = [f64::NEG_INFINITY; N];
        let further = |a: [f64; N], b: [f64; N]| std::array::from_fn(|i| a[i].max(b[i]));
        let reach_of = |instance: &&Instance| {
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
