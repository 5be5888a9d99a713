//! Finds what the default scene shows, and builds each distinct mesh and material once.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use glam::{DAffine3, DMat4, DVec3, Vec2, Vec3, Vec4};
use rayon::prelude::*;

use super::Result;
use super::document::Document;
use super::json::Json;
use super::material::{self, Surface};
use super::nodes::Node;
use super::primitive::Primitive;
use super::texture::FLIP_V;
use super::{atlas, pose};
use crate::memory;
use crate::scene::import::limits::{self, MAX_INSTANCES, MAX_TRIANGLES, MAX_VERTICES};
use crate::scene::import::plain::local_origin;
use crate::scene::import::{Model, area, tangents};
use crate::scene::{Instance, Material, Mesh, Scene};

/// The meshes, materials and instances of the nodes that are shown.
pub fn read<'a>(document: &'a Document, nodes: &[Node<'a>]) -> Result<Model> {
    let mut plan = Plan::default();
    for node in nodes.iter().filter(|node| node.in_scene && node.visible) {
        plan.add_node(document, node, nodes)?;
    }
    let least_bytes = plan.triangles * size_of::<[u32; 3]>() + plan.vertices * size_of::<Vec3>();
    memory::check(least_bytes as u64).map_err(|error| error.to_string())?;
    let surfaces = in_parallel(&plan.materials, |&json| material::read(document, json))?;
    let built = in_parallel(&plan.parts, |part| {
        part.build(document, &plan.poses[part.pose], &plan.joints, &surfaces[part.material])
    })?;
    let (meshes, own_materials): (Vec<_>, Vec<_>) = built.into_iter().unzip();

    // A material with too many sets of coordinates gives way to its meshes' own.
    let shared = |Surface { material, uv_sets }| if uv_sets.len() > 2 { Material::default() } else { material };
    let mut materials: Vec<_> = surfaces.into_iter().map(shared).collect();
    for (part, own) in plan.parts.iter_mut().zip(own_materials) {
        part.material = own.as_ref().map_or(part.material, |_| materials.len());
        materials.extend(own);
    }
    plan.instances.retain(|instance| !meshes[instance.mesh].triangles.is_empty());
    plan.instances.iter_mut().for_each(|instance| instance.material = plan.parts[instance.mesh].material);
    let mut model = Model { meshes, materials, instances: plan.instances, ..Model::default() };
    recenter(&mut model, &plan.parts);
    Ok(model)
}

/// Surveys and maps store positions far from the origin. Rays meet a mesh in its own space, and need precision there.
fn recenter(Model { meshes, materials, instances, .. }: &mut Model, parts: &[Part]) {
    let visible = meshes.iter().zip(parts).filter(|(_, part)| materials[part.material].shows_at(1.0));
    let origin = local_origin(visible.flat_map(|(mesh, _)| &mesh.positions).map(|&point| point.into()));
    if origin != DVec3::ZERO {
        meshes.iter_mut().flat_map(|mesh| &mut mesh.positions).for_each(|position| *position -= origin.as_vec3());
        instances.iter_mut().for_each(|instance| instance.transform *= DAffine3::from_translation(origin));
    }
}

/// Fails with the first error in order, whichever thread met one first. Later jobs are skipped, since each error
/// searches the document for its place.
fn in_parallel<T: Sync, U: Send>(jobs: &[T], work: impl Fn(&T) -> Result<U> + Sync + Send) -> Result<Vec<U>> {
    let first_failed = AtomicUsize::new(usize::MAX);
    let attempt = |(index, job)| {
        let result = (index < first_failed.load(Relaxed)).then(|| work(job))?;
        Some(result.inspect_err(|_| _ = first_failed.fetch_min(index, Relaxed)))
    };
    let results: Vec<_> = jobs.par_iter().enumerate().map(attempt).collect();
    results.into_iter().flatten().collect()
}

/// What to decode. Limits are checked here, on declared sizes.
#[derive(Default)]
struct Plan<'a> {
    parts: Vec<Part<'a>>,
    poses: Vec<Pose>,
    /// Each skin's matrices, by its index in the file.
    joints: HashMap<usize, Vec<DMat4>>,
    materials: Vec<Json<'a>>,
    instances: Vec<Instance>,
    /// From a mesh, its skin and the bits of its morph weights, to its parts.
    known_meshes: HashMap<(usize, Option<usize>, Vec<u32>), std::ops::Range<usize>>,
    /// From an index in the file, or `None` for the default, to one in `materials`.
    known_materials: HashMap<Option<usize>, usize>,
    triangles: usize,
    vertices: usize,
}

/// A primitive in a pose, which becomes one mesh.
struct Part<'a> {
    primitive: Primitive<'a>,
    pose: usize,
    material: usize,
}

struct Pose {
    weights: Vec<f32>,
    /// Its index, and the transform of the skinned node.
    skin: Option<(usize, DAffine3)>,
}

impl<'a> Plan<'a> {
    fn add_node(&mut self, document: &Document, node: &Node<'a>, nodes: &[Node]) -> Result<()> {
        let Some((mesh_index, mesh)) = node.json.get("mesh").link("meshes")? else { return Ok(()) };
        let skin = node.json.get("skin").link("skins")?;
        // The joints alone place a skinned mesh.
        let placed = if skin.is_some() { Node { transform: DAffine3::IDENTITY, ..*node } } else { *node };
        let placements = placed.placements(document)?;
        if placements.is_empty() {
            return Ok(());
        }

        let weights: Vec<f32> = node.json.get("weights").present().unwrap_or(mesh.get("weights")).or(Vec::new())?;
        let key = (mesh_index, skin.map(|(index, _)| index), weights.iter().map(|weight| weight.to_bits()).collect());
        let parts = match self.known_meshes.get(&key) {
            Some(parts) => parts.clone(),
            None => {
                if let Some((index, skin)) = skin
                    && let Entry::Vacant(joints) = self.joints.entry(index)
                {
                    joints.insert(pose::joint_matrices(document, skin, nodes)?);
                }
                let pose = Pose { weights, skin: skin.map(|(index, _)| (index, node.transform)) };
                let parts = self.add_mesh(document, mesh, pose)?;
                self.known_meshes.insert(key, parts.clone());
                parts
            }
        };

        let total = parts.len().saturating_mul(placements.len()).saturating_add(self.instances.len());
        limits::check(total, MAX_INSTANCES, "instances")?;
        if total > self.instances.capacity() {
            memory::check((total * size_of::<Instance>()) as u64).map_err(|error| node.json.error(error))?;
        }
        for mesh in parts {
            let material = self.parts[mesh].material;
            self.instances.extend(placements.iter().map(|&transform| Instance { mesh, material, transform }));
        }
        Ok(())
    }

    fn add_mesh(&mut self, document: &Document, mesh: Json<'a>, pose: Pose) -> Result<std::ops::Range<usize>> {
        let first = self.parts.len();
        for json in mesh.get("primitives").items() {
            let Some(primitive) = Primitive::new(document, json)? else { continue };
            self.triangles = self.triangles.saturating_add(primitive.triangle_count());
            self.vertices = self.vertices.saturating_add(primitive.vertex_count());
            limits::check(self.triangles, MAX_TRIANGLES, "triangles")
                .and(limits::check(self.vertices, MAX_VERTICES, "vertices"))
                .map_err(|problem| json.error(problem))?;
            let link = json.get("material").link("materials")?;
            let material = *self.known_materials.entry(link.map(|(index, _)| index)).or_insert_with(|| {
                self.materials.push(link.map_or(json.get("material"), |(_, material)| material));
                self.materials.len() - 1
            });
            self.parts.push(Part { primitive, pose: self.poses.len(), material });
        }
        self.poses.push(pose);
        Ok(first..self.parts.len())
    }
}

impl<'a> Part<'a> {
    /// The mesh, and its own material if it cannot share that of `surface`.
    fn build(
        &self,
        document: &'a Document,
        pose: &Pose,
        joints: &HashMap<usize, Vec<DMat4>>,
        surface: &Surface,
    ) -> Result<(Mesh, Option<Material>)> {
        let json = self.primitive.json;
        let (mut mesh, vertices) = self.primitive.read(document)?;
        pose::morph(&mut mesh, &vertices, json, &pose.weights)?;
        if let Some((skin, unskinned)) = pose.skin {
            pose::skin(&mut mesh, &vertices, json, &joints[&skin], unskinned)?;
        }
        let triangles = mesh.triangles.iter_mut().map(|triangle| &mut triangle[..]);
        area::collapse_unseen(triangles, |vertex| vertex, &mut mesh.positions)
            .map_err(|problem| json.error(problem))?;
        area::remove_collapsed(&mut mesh);
        if mesh.triangles.is_empty() {
            return Ok((Mesh::default(), None));
        }

        // Exporters write NaN, or the largest float, for what they cannot work out on a triangle without area.
        let usable = |values: &[f32]| values.iter().all(|value| f64::from(value.abs()) <= Scene::MAX_COORDINATE);
        mesh.normals.iter_mut().filter(|normal| !usable(&normal.to_array())).for_each(|normal| *normal = Vec3::ZERO);
        let is_unusable = |tangent: &Vec4| !usable(&tangent.to_array());
        if mesh
            .triangles
            .as_flattened()
            .iter()
            .filter_map(|&vertex| mesh.tangents.get(vertex as usize))
            .any(is_unusable)
        {
            mesh.tangents = Vec::new();
        }
        mesh.tangents.iter_mut().filter(|tangent| is_unusable(tangent)).for_each(|unused| *unused = Vec4::ZERO);
        for color in &mut mesh.colors {
            *color = if color.is_finite() { color.clamp(Vec4::ZERO, Vec4::ONE) } else { Vec4::ONE };
        }
        let flip = FLIP_V.as_affine2();
        let read_set = |&set| pose::morphed_uvs(&vertices, json, &pose.weights, set);
        let mut uv_sets: Vec<_> = surface.uv_sets.iter().map(read_set).collect::<Result<_>>()?;
        for uv in uv_sets.iter_mut().flatten() {
            *uv = if usable(&uv.to_array()) { flip.transform_point2(*uv) } else { Vec2::ZERO };
        }
        let own =
            atlas::fit(&mut mesh, uv_sets, &surface.material, &document.bitmaps).map_err(|error| json.error(error))?;
        tangents::provide(&mut mesh, own.as_ref().unwrap_or(&surface.material).normal_map());
        Ok((mesh, own))
    }
}
