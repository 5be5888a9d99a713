//! Decides which single-sided surfaces let light in, from what the camera sees through. shaders/cutaway.wgsl says why.
//!
//! The unit is a patch: a shape, or triangles of a mesh that hang together. So a table keeps its shadow in a room whose
//! walls are in the same mesh.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use foldhash::fast::FixedState;
use glam::{DVec3, Vec3, Vec4};
use obvhs::aabb::Aabb;

use super::Packed;
use super::meshes::Triangles;
use crate::kernel::host;
use crate::kernel::runtime::Row;

/// A surface that a camera ray has met.
#[derive(Clone, Copy)]
pub struct Sighting {
    object: u32,
    triangle: u32,
    /// The ray went on through its back.
    pub is_hidden: bool,
}

impl Sighting {
    /// Reads the answer of the shaders' `survey_surface`.
    pub fn from_sample(halves: [f32; 4]) -> Option<Self> {
        let [object, triangle] = [0, 1].map(|word| halves[word] as u32 | (halves[word + 2] as u32) << 16);
        let is_hidden = triangle & host::SURVEY_HIDDEN != 0;
        (object != 0).then_some(Self { object, triangle: triangle & !host::SURVEY_HIDDEN, is_hidden })
    }
}

/// What is marked in a heap, and what has been learnt of its meshes.
#[derive(Default)]
pub struct Cutaway {
    /// Each marked object, with the flags that it had before.
    objects: BTreeMap<u32, u32>,
    /// For the meshes that the camera has seen through.
    meshes: BTreeMap<usize, Patches>,
}

/// How many rays went through a patch, and how many ended on it.
#[derive(Clone, Copy, Default)]
struct Tally {
    passed: usize,
    ended: usize,
}

impl Cutaway {
    /// Marks what a view cuts away, in place of the last one's marks. Returns the rows that have changed.
    pub fn mark(&mut self, packed: &mut Packed, sightings: &[Sighting]) -> Vec<Range<usize>> {
        let hidden = BTreeSet::from_iter(sightings.iter().filter(|it| it.is_hidden).map(|it| it.object));
        let mut tallies = BTreeMap::<u32, BTreeMap<u32, Tally>>::new();
        for &Sighting { object, triangle, is_hidden } in sightings.iter().filter(|it| hidden.contains(&it.object)) {
            let patch = instance_of(packed, object).map_or(0, |instance| {
                let mesh = instance.mesh as usize;
                let find = || Patches::of(packed.meshes[mesh].triangles(&packed.heap));
                self.meshes.entry(mesh).or_insert_with(find).of_triangle[triangle as usize]
            });
            let tally = tallies.entry(object).or_default().entry(patch).or_default();
            *if is_hidden { &mut tally.passed } else { &mut tally.ended } += 1;
        }

        let (mut objects, mut patches) = (BTreeSet::new(), BTreeMap::<usize, BTreeSet<u32>>::new());
        for (object, tallies) in tallies {
            let Some(host::Instance { mesh, to_mesh, .. }) = instance_of(packed, object) else {
                objects.insert(object);
                continue;
            };
            let camera = packed.params.camera.position.extend(1.0);
            let camera = Vec3::from([to_mesh.x, to_mesh.y, to_mesh.z].map(|row| Vec4::from(row).dot(camera)));
            let chosen = self.meshes[&(mesh as usize)].choose(&tallies, camera);
            objects.extend((!chosen.is_empty()).then_some(object));
            patches.entry(mesh as usize).or_default().extend(chosen);
        }
        packed.overrides.has_cutaway = !objects.is_empty();
        packed.overrides.has_see_through |= packed.overrides.has_cutaway;
        let mut changed = Vec::from_iter(self.mark_objects(packed, &objects));
        for (mesh, known) in &mut self.meshes {
            changed.extend(known.mark(packed, *mesh, patches.remove(mesh).unwrap_or_default()));
        }
        changed
    }

    fn mark_objects(&mut self, packed: &mut Packed, wanted: &BTreeSet<u32>) -> Option<Range<usize>> {
        let marked = BTreeSet::from_iter(self.objects.keys().copied());
        let changed = Vec::from_iter(marked.symmetric_difference(wanted).copied());
        for &object in &changed {
            let flags = &mut packed.heap.get_mut::<host::Object>(object).flags;
            *flags = self.objects.remove(&object).unwrap_or_else(|| {
                self.objects.insert(object, *flags);
                *flags & !host::OBJECT_OPAQUE | host::OBJECT_CUT_AWAY
            });
        }
        Some(*changed.first()? as usize..*changed.last()? as usize + 1)
    }
}

fn instance_of(packed: &Packed, object: u32) -> Option<host::Instance> {
    let is_mesh = packed.heap.get::<host::Object>(object).flags & host::OBJECT_MESH != 0;
    is_mesh.then(|| *packed.heap.get(object + host::OBJECT_ROWS))
}

/// A mesh's connected components.
struct Patches {
    of_triangle: Vec<u32>,
    list: Vec<Patch>,
    marked: BTreeSet<u32>,
}

struct Patch {
    bounds: Aabb,
    form: Form,
}

/// Which way a patch's front faces, on the whole.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// As an object's does.
    Outward,
    Flat,
    /// As that of a room or an outline shell does.
    Inward,
}

impl Patches {
    fn of(triangles: Triangles) -> Self {
        let of_triangle = components(triangles);
        let count = of_triangle.iter().max().map_or(0, |last| last + 1);
        let mut sums = vec![Moments::default(); count as usize];
        (0..).zip(&of_triangle).for_each(|(triangle, &patch)| sums[patch as usize].add(triangles.get(triangle)));
        Self { of_triangle, list: sums.iter().map(Moments::patch).collect(), marked: BTreeSet::new() }
    }

    /// The patches of one instance to cut away. `camera` is in the mesh's space.
    fn choose(&self, tallies: &BTreeMap<u32, Tally>, camera: Vec3) -> Vec<u32> {
        // A glimpse through an object's crack must not cost it its shadow, nor one from within a building let the sky in.
        let encloses_from_afar =
            |patch: &Patch| patch.form == Form::Inward && !patch.bounds.contains_point(camera.into());
        let seen = tallies.iter().filter(|&(&index, &Tally { passed, ended })| {
            let patch = &self.list[index as usize];
            passed > ended || passed > 0 && (patch.form == Form::Flat || encloses_from_afar(patch))
        });
        let mut chosen = Vec::from_iter(seen.map(|(&index, _)| index));
        // An outline shell has pieces that are too small for the survey to meet.
        if chosen.iter().any(|&index| self.list[index as usize].form == Form::Inward) {
            chosen.extend((0..).zip(&self.list).filter(|(_, patch)| encloses_from_afar(patch)).map(|(index, _)| index));
        }
        chosen
    }

    fn mark(&mut self, packed: &mut Packed, mesh: usize, wanted: BTreeSet<u32>) -> Option<Range<usize>> {
        if wanted == self.marked {
            return None;
        }
        let mut marks = vec![0; self.list.len()];
        wanted.iter().for_each(|&patch| marks[patch as usize] = 1);
        let (first, count) = (packed.meshes[mesh].record.triangles, self.of_triangle.len());
        let rows = packed.heap.slice_mut::<Row>(first, count);
        rows.iter_mut().zip(&self.of_triangle).for_each(|(row, &patch)| row[3] = marks[patch as usize]);
        self.marked = wanted;
        Some(first as usize..first as usize + count)
    }
}

/// Numbers the sets of triangles that share corners, by union-find. Corners count by position, since a mesh repeats a
/// vertex at each crease and seam.
fn components(triangles: Triangles) -> Vec<u32> {
    let mut parents = Vec::from_iter(0..triangles.count());
    fn root(parents: &mut [u32], mut item: u32) -> u32 {
        while parents[item as usize] != item {
            parents[item as usize] = parents[parents[item as usize] as usize];
            item = parents[item as usize];
        }
        item
    }
    let mut first_at = HashMap::with_capacity_and_hasher(parents.len() / 2, FixedState::default());
    for triangle in 0..triangles.count() {
        for corner in triangles.get(triangle) {
            let first = *first_at.entry((corner + 0.0).to_array().map(f32::to_bits)).or_insert(triangle);
            let roots = [first, triangle].map(|item| root(&mut parents, item));
            parents[roots[0].max(roots[1]) as usize] = roots[0].min(roots[1]);
        }
    }
    // Each parent comes before its children, so it has its number by their turn.
    let mut count = 0;
    for item in 0..parents.len() {
        let is_root = parents[item] as usize == item;
        parents[item] = if is_root { count } else { parents[parents[item] as usize] };
        count += u32::from(is_root);
    }
    parents
}

/// Sums over a patch's triangles.
#[derive(Clone, Copy, Default)]
struct Moments {
    bounds: Option<Aabb>,
    area: f64,
    vector_area: DVec3,
    /// Of each centroid times its area.
    first: DVec3,
    /// Of each centroid's dot product with its vector area.
    flux: f64,
}

impl Moments {
    fn add(&mut self, corners: [Vec3; 3]) {
        let bounds = Aabb::from_points(&corners.map(Into::into));
        self.bounds = Some(self.bounds.map_or(bounds, |so_far| so_far.union(&bounds)));
        let [a, b, c] = corners.map(Vec3::as_dvec3);
        let (centroid, vector_area) = ((a + b + c) / 3.0, (b - a).cross(c - a) / 2.0);
        self.area += vector_area.length();
        self.vector_area += vector_area;
        self.first += centroid * vector_area.length();
        self.flux += centroid.dot(vector_area);
    }

    /// By the signed volume between the patch and its own centroid, from the divergence theorem.
    fn patch(&self) -> Patch {
        let volume = (self.flux - self.vector_area.dot(self.first / self.area)) / 3.0;
        let form = match volume / (self.area * self.area.sqrt()) {
            1e-4.. => Form::Outward,
            ..-1e-4 => Form::Inward,
            _ => Form::Flat,
        };
        Patch { bounds: self.bounds.unwrap_or_default(), form }
    }
}
