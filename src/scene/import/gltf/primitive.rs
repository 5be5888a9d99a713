//! A mesh primitive's triangles and vertex attributes (glTF 2.0, section 3.7.2), plain or under Draco.

use draco_core::{DecodeLimits, DecoderBuffer, MeshDecoder};
use glam::{Vec3, Vec4};

use super::Result;
use super::accessor::Accessor;
use super::document::Document;
use super::json::Json;
use crate::scene::Mesh;

/// How a run of vertices makes triangles.
#[derive(Clone, Copy, PartialEq)]
enum Topology {
    List,
    Strip,
    Fan,
}

impl Topology {
    fn triangle_count(self, corners: usize) -> usize {
        if self == Self::List { corners / 3 } else { corners.saturating_sub(2) }
    }

    fn triangles(self, corners: &[u32]) -> Vec<[u32; 3]> {
        let places = |i: usize| match self {
            Self::List => [3 * i, 3 * i + 1, 3 * i + 2],
            Self::Strip => [i, i + 1 + i % 2, i + 2 - i % 2],
            Self::Fan => [i + 1, i + 2, 0],
        };
        (0..self.triangle_count(corners.len())).map(|i| places(i).map(|place| corners[place])).collect()
    }
}

/// A primitive that has triangles, as it is declared. Nothing is decoded yet.
#[derive(Clone, Copy)]
pub struct Primitive<'a> {
    pub json: Json<'a>,
    topology: Topology,
    corner_count: usize,
    declared_vertices: usize,
}

impl<'a> Primitive<'a> {
    /// `None` for points and lines, and for a primitive without positions, which the specification says to skip.
    pub fn new(document: &Document, json: Json<'a>) -> Result<Option<Self>> {
        let topology = match json.get("mode").whole()?.unwrap_or(4) {
            0..=3 => {
                document.warn("points and lines have no surface, and are left out");
                return Ok(None);
            }
            4 => Topology::List,
            5 => Topology::Strip,
            6 => Topology::Fan,
            other => return Err(json.error(format!("{other} is not a mode"))),
        };
        let Some(positions) = Accessor::declared(json.get("attributes").get("POSITION"))? else { return Ok(None) };
        let corner_count = Accessor::declared(json.get("indices"))?.as_ref().unwrap_or(&positions).count();
        let primitive = Self { json, topology, corner_count, declared_vertices: positions.count() };
        Ok((primitive.triangle_count() > 0).then_some(primitive))
    }

    pub fn triangle_count(&self) -> usize {
        self.topology.triangle_count(self.corner_count)
    }

    /// The most vertices that its triangles use.
    pub fn vertex_count(&self) -> usize {
        self.declared_vertices.min(self.corner_count)
    }

    /// Reads the mesh without its texture coordinates, and gives access to its other attributes.
    pub fn read(&self, document: &'a Document) -> Result<(Mesh, Vertices<'a>)> {
        let mut vertices =
            Vertices { document, json: self.json, draco: self.decode_draco(document)?, used: Vec::new() };
        let positions = vertices.accessor("POSITION")?.ok_or_else(|| self.json.missing("POSITION"))?;
        let count = positions.backed_count()?;
        let mut triangles = match &vertices.draco {
            Some(draco) => draco.faces().iter().map(|face| face.map(|point| point.0)).collect(),
            None => self.topology.triangles(&match Accessor::open(document, self.json.get("indices"))? {
                Some(indices) => indices.indices()?,
                None => (0..count as u32).collect(),
            }),
        };
        if let Some(index) = triangles.as_flattened().iter().find(|&&index| index as usize >= count) {
            return Err(self.json.error(format!("vertex index {index} is out of range: there are {count}")));
        }
        vertices.used = renumber(triangles.as_flattened_mut(), count);

        let mut mesh = Mesh { triangles, positions: vertices.gather(&positions)?, ..Mesh::default() };
        mesh.normals = vertices.attribute::<3, Vec3>("NORMAL")?;
        if !mesh.normals.is_empty() {
            mesh.tangents = vertices.attribute::<4, Vec4>("TANGENT")?;
        }
        mesh.colors = vertices.attribute::<4, Vec4>("COLOR_0")?;
        Ok((mesh, vertices))
    }

    fn decode_draco(&self, document: &Document) -> Result<Option<draco_core::Mesh>> {
        let Some(stream) = self.json.extension(DRACO).present() else { return Ok(None) };
        // A few bytes can stand for any number of points, so the stream is held to what the primitive declares.
        let most_bytes = (self.corner_count.max(self.declared_vertices) as u64).saturating_mul(DRACO_BYTES_PER_VERTEX);
        let limits = DecodeLimits::default();
        let limits = limits
            .with_max_faces(self.triangle_count() as u64)
            .with_max_decoded_bytes(most_bytes.min(limits.max_decoded_bytes));
        let mut mesh = draco_core::Mesh::new();
        let mut input = DecoderBuffer::new(document.view(stream)?).with_limits(limits);
        MeshDecoder::new().decode(&mut input, &mut mesh).map_err(|error| stream.error(error))?;
        Ok(Some(mesh))
    }
}

const DRACO: &str = "KHR_draco_mesh_compression";
/// Room for 64 attributes of four floats.
const DRACO_BYTES_PER_VERTEX: u64 = 1024;

/// Lists the vertices to keep, and renumbers `corners` to match.
///
/// Many small primitives may share one large array, and each must not keep a copy of it all.
fn renumber(corners: &mut [u32], count: usize) -> Vec<u32> {
    if count <= corners.len() {
        return (0..count as u32).collect();
    }
    let mut used = corners.to_vec();
    used.sort_unstable();
    used.dedup();
    for corner in corners {
        *corner = used.partition_point(|vertex| vertex < corner) as u32;
    }
    used
}

/// The attributes of the vertices that a primitive's mesh kept.
pub struct Vertices<'a> {
    document: &'a Document<'a>,
    json: Json<'a>,
    draco: Option<draco_core::Mesh>,
    used: Vec<u32>,
}

impl<'a> Vertices<'a> {
    /// A value for each vertex, or none if the attribute is absent.
    pub fn attribute<const N: usize, T: From<[f32; N]>>(&self, name: &str) -> Result<Vec<T>> {
        self.accessor(name)?.map_or(Ok(Vec::new()), |accessor| self.gather(&accessor))
    }

    /// The same for an attribute of a morph target.
    pub fn displacement<const N: usize, T: From<[f32; N]>>(&self, target: Json<'a>, name: &str) -> Result<Vec<T>> {
        Accessor::open(self.document, target.get(name))?.map_or(Ok(Vec::new()), |accessor| self.gather(&accessor))
    }

    fn gather<const N: usize, T: From<[f32; N]>>(&self, accessor: &Accessor) -> Result<Vec<T>> {
        accessor.floats(self.used.iter().map(|&vertex| vertex as usize))
    }

    fn accessor(&self, name: &str) -> Result<Option<Accessor<'a>>> {
        let index = self.json.get("attributes").get(name);
        let id = self.json.extension(DRACO).get("attributes").get(name);
        let (Some(draco), Some(unique_id)) = (&self.draco, id.whole()?) else {
            return Accessor::open(self.document, index);
        };
        let attribute = u32::try_from(unique_id).ok().and_then(|id| draco.attribute_by_unique_id(id));
        let attribute = attribute.ok_or_else(|| id.error("the Draco stream has no such attribute"))?;
        Ok(Accessor::declared(index)?.map(|accessor| accessor.filled_from(attribute, draco.num_points())))
    }
}
