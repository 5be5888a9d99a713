//! From a scene to what the shaders read: a heap of records, uniforms, and the features in use.
//! Public for the tests alone.

#![allow(missing_docs)]

mod albedo;
pub(crate) mod bvh;
mod camera;
pub(crate) mod cutaway;
mod heap;
mod lamp_overlap;
mod light_tree;
mod lights;
mod materials;
mod meshes;
mod range;
mod shapes;
mod sky;

use std::cell::Cell;
use std::cmp::Ordering;

use glam::{DVec3, Vec3};
use obvhs::aabb::Aabb;

pub use heap::Heap;
pub use meshes::{PackedMesh, Triangles};

use crate::kernel::host::{self, Overrides, Params};
use crate::kernel::lanes::Globals;
use crate::kernel::runtime::{Memory, Row};
use crate::scene::{Integrator, Scene, Sky, Visible};
use crate::{Error, Result, memory};

/// The most bounded shapes that are tested outside the tree.
const MOST_LOOSE_SHAPES: usize = 16;

/// A scene as both backends see it. Each adds its own trees.
pub struct Packed {
    pub heap: Heap,
    pub params: Params,
    pub overrides: Overrides,
    /// What goes in the top tree.
    pub bounded: Vec<Bounded>,
    pub meshes: Vec<PackedMesh>,
    /// For the meshes' trees.
    pub effort: bvh::Effort,
    /// Where the shaders' origin lies in the scene. An `f32` is precise only near it.
    origin: DVec3,
    /// The scene's own integrator parks branches. A pass changes the one in `overrides` for a while.
    has_branches: bool,
    /// The solids that the camera may be in.
    solids: Vec<camera::Solid>,
}

/// An object with a box around it.
#[derive(Clone, Copy)]
pub struct Bounded {
    pub object: u32,
    pub bounds: Aabb,
    /// Its place in [`Packed::meshes`], if it is an instance.
    pub mesh: Option<usize>,
}

impl Packed {
    pub fn new(scene: &Scene) -> Result<Self> {
        scene.validate()?;
        memory::check(least_bytes(scene))
            .map_err(|cause| Error::Invalid(format!("the scene is too large: {cause}")))?;
        let visible = Visible::of(scene);
        range::check_size(&visible)?;
        let mut packed = Self {
            heap: Heap::with_capacity(rough_rows(scene)),
            params: Params::default(),
            overrides: Overrides::default(),
            bounded: Vec::new(),
            meshes: Vec::new(),
            effort: effort_for(scene),
            origin: origin_for(&visible),
            has_branches: scene.settings.integrator == Integrator::Whitted,
            solids: Vec::new(),
        };
        let materials = materials::pack(&mut packed, &visible);
        let mut lights = lights::without_surface(&packed, scene);
        let mut loose = shapes::pack(&mut packed, &visible, &materials, &mut lights);
        meshes::pack(&mut packed, &visible, &materials, &mut lights);
        let sky = sky::pack(&mut packed, &scene.sky).filter(|_| scene.settings.integrator == Integrator::Path);
        lights::pack(&mut packed, lights, sky);
        packed.params.least_light = range::least_light(&packed, &visible)?;
        packed.set_view(&scene.camera, &scene.settings);

        loose.extend(packed.take_loose_shapes());
        loose.sort_unstable();
        packed.overrides.has_tree = !packed.bounded.is_empty();
        packed.params.loose_objects = packed.heap.push_slice(&loose);
        packed.params.loose_count = loose.len() as u32;
        if packed.heap.rows().len() > Heap::MAX_ROWS {
            return Err(Error::Invalid("the scene needs more than the limit of 16 GiB".into()));
        }
        Ok(packed)
    }

    /// Takes the shapes that are faster to test one by one than to find in a tree: a few, or the walls of a room.
    fn take_loose_shapes(&mut self) -> Vec<u32> {
        let whole = self.bounded.iter().fold(Aabb::empty(), |whole, item| whole.union(&item.bounds));
        let few = self.bounded.iter().filter(|item| item.mesh.is_none()).count() <= MOST_LOOSE_SHAPES;
        let is_loose =
            |item: &mut Bounded| item.mesh.is_none() && (few || item.bounds.half_area() > whole.half_area() / 16.0);
        self.bounded.extract_if(.., is_loose).take(MOST_LOOSE_SHAPES).map(|shape| shape.object).collect()
    }

    /// Sets all that changes no record.
    pub(crate) fn set_view(&mut self, camera: &crate::scene::Camera, settings: &crate::scene::Settings) {
        self.params.camera = camera::pack(camera, settings, self.origin);
        self.params.camera_medium = camera::medium(&self.solids, camera.position);
        self.params.ambient = settings.ambient;
        self.params.max_bounces = settings.max_bounces;
        self.params.seed = settings.seed;
        self.params.clamp = settings.clamp.map_or(0.0, |clamp| clamp.max(host::TINY));
        self.params.view = host::VIEW_NORMAL_COLORS;
        self.params.sky.transparent = settings.transparent.into();
        self.overrides.integrator = match settings.integrator {
            Integrator::Path => host::INTEGRATOR_PATH,
            Integrator::Whitted => host::INTEGRATOR_WHITTED,
            Integrator::Normals => host::INTEGRATOR_VIEW,
        };
    }

    /// What shader functions need to run on the CPU.
    pub fn globals<'a>(&'a self, work: &'a [Cell<Row>]) -> Globals<'a> {
        Globals {
            params: bytemuck::cast(self.params),
            overrides: self.overrides,
            memory: Memory::new(self.heap.rows(), work),
        }
    }

    /// The rows of work memory that each path in flight needs for itself.
    pub(crate) fn work_rows_per_path(&self) -> u32 {
        if self.has_branches { host::BRANCH_STACK * host::BRANCH_ROWS } else { 0 }
    }

    /// The shapes and triangles in the trees, with each instanced copy counted.
    pub(crate) fn placed_primitives(&self) -> usize {
        self.bounded.iter().map(|item| item.mesh.map_or(1, |mesh| self.meshes[mesh].triangle_count)).sum()
    }

    fn local(&self, point: DVec3) -> Vec3 {
        (point - self.origin).as_vec3()
    }
}

fn effort_for(Scene { settings, meshes, .. }: &Scene) -> bvh::Effort {
    let paths = [settings.width, settings.height, settings.samples].map(u64::from).iter().product();
    bvh::Effort::for_render(paths, meshes.iter().map(|mesh| mesh.triangles.len()).sum())
}

/// What a scene's records and the input to its trees take, at the least.
fn least_bytes(scene: &Scene) -> u64 {
    let census = scene.census();
    let triangles = census.triangles * (size_of::<Row>() + size_of::<bvh::Item>());
    let lamps = census.lamp_triangles * (size_of::<lights::Emitter>() + size_of::<(host::Light, host::LightNode)>());
    let instances = scene.instances.len() * size_of::<(host::Instance, Bounded, bvh::Item)>();
    (triangles + lamps + instances + census.texels * size_of::<u32>()) as u64
}

/// Room for a scene's bulk, but for its textures. Room that stays unused costs nothing.
fn rough_rows(scene: &Scene) -> usize {
    let meshes = scene.meshes.iter().map(|mesh| mesh.triangles.len() + 4 * mesh.positions.len()).sum::<usize>();
    let sky = if let Sky::Image { image, .. } = &scene.sky { 2 * image.pixels.len() } else { 0 };
    meshes + sky + 32 * (scene.objects.len() + scene.instances.len()) + 4096
}

/// The origin moves to a typical object or to the smallest, if that leaves fewer objects far from it for their size.
/// Moving the camera should change no record, so it has a say only where what is nearest to it would be coarse.
fn origin_for(visible: &Visible) -> DVec3 {
    let mut extents: Vec<_> = shapes::extents(visible).chain(meshes::extents(visible)).collect();
    let camera = visible.scene.camera.position;
    let by_distance = |a: &&Extent, b: &&Extent| a.center.distance(camera).total_cmp(&b.center.distance(camera));
    let Some(&nearest) = extents.iter().min_by(by_distance) else {
        return if camera.length() > 1024.0 { camera } else { DVec3::ZERO };
    };
    let [typical, smallest] =
        [extents.len() / 2, 0].map(|rank| extents.select_nth_unstable_by(rank, Extent::by_size).1.center);
    let far_from = |origin: &DVec3| extents.iter().filter(|extent| extent.sizes_from(*origin) > 256.0).count();
    let usual = [DVec3::ZERO, typical, smallest].into_iter().min_by_key(far_from).unwrap_or_default();
    let is_coarse =
        nearest.sizes_from(usual) > 8192.0 && nearest.center.distance(camera) < usual.distance(camera) / 16.0;
    if is_coarse { nearest.center } else { usual }
}

/// Roughly where an object is, and how large.
#[derive(Clone, Copy)]
struct Extent {
    center: DVec3,
    size: f64,
}

impl Extent {
    /// How far it is from a point, for its size.
    fn sizes_from(&self, point: DVec3) -> f64 {
        (self.center - point).abs().max_element() / self.size
    }

    /// A total order, so that the origin does not depend on how a selection breaks ties.
    fn by_size(&self, other: &Self) -> Ordering {
        let key = |extent: &Self| (extent.size, extent.center.to_array());
        key(self).partial_cmp(&key(other)).unwrap_or(Ordering::Equal)
    }
}

/// Grows a box by the rounding that tests against its contents may have.
fn padded(bounds: Aabb) -> Aabb {
    let margin = bounds.min.abs().max(bounds.max.abs()).max_element() * host::ROUNDING;
    Aabb::new(bounds.min - margin, bounds.max + margin)
}
