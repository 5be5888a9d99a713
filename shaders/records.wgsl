// The scene as the host packs it. It lies in one heap of 16-byte rows, and records name each other by
// address: the index of their first row. Address 0 means none.
//
// For each struct here, the build generates `load_<name>(address)`, `<NAME>_ROWS` and a Rust twin.

const OBJECT_MESH = 1u;
// No shadow ray passes through it.
const OBJECT_OPAQUE = 2u;
// Textures or vertex colours vary its material.
const OBJECT_MAPPED = 4u;
// Its material is a colour and no more. The CPU shades such hits together, as they skip most of the code.
const OBJECT_MATTE = 8u;
// The camera looks in through its back, so light may enter there too: see cutaway.wgsl.
const OBJECT_CUT_AWAY = 16u;

// Something that a ray can hit. A `Shape` follows it, or an `Instance` if it is a mesh.
struct Object {
  flags: u32,
  material: u32,
  // Its `Light` if it is a lamp. For a mesh, a table with a word for each triangle.
  light: u32,
  // Counts the scene's objects, then its instances, from 1.
  number: u32,
}

// What a ray is tested against. The file of each kind says what the fields hold.
struct Shape {
  point: vec3f,
  size: f32,
  normal: vec3f,
  kind: u32,
  // The gradients of the texture coordinates over a flat shape.
  u_gradient: vec3f,
  // The depth bias of each side: see ray.wgsl.
  front_bias: f32,
  v_gradient: vec3f,
  back_bias: f32,
}

// Follows a flat `Shape`: the steps that raise each texture coordinate by 1.
struct Edges {
  u: vec3f,
  v: vec3f,
}

// The rows of a 3x4 matrix.
struct Transform {
  x: vec4f,
  y: vec4f,
  z: vec4f,
}

struct Instance {
  to_mesh: Transform,
  // The depth bias of the front and of the back: see ray.wgsl.
  bias: vec2f,
  // A row for each triangle: three vertex indices, and 1 if it may be cut away.
  triangles: u32,
  // A `Vertex` for each.
  vertices: u32,
  to_world: Transform,
  // The mesh's place in the backend's table of trees.
  mesh: u32,
  // Optional rows for each vertex: two pairs of texture coordinates; a tangent and its sign; a colour.
  uvs: u32,
  tangents: u32,
  colors: u32,
}

struct Vertex {
  position: vec3f,
  // Octahedral, in 16 bits for each axis, or 0.
  normal: u32,
}

// A `PbrParams` follows the material.
const MATERIAL_PBR = 1u;
const MATERIAL_SOLID = 2u;
const MATERIAL_EMITS_BOTH_SIDES = 4u;
const MATERIAL_HIDES_BACK = 8u;
const MATERIAL_UNLIT = 16u;
const MATERIAL_CATCHES_SHADOWS = 32u;
const MATERIAL_MASKED = 64u;
const MATERIAL_BLENDED = 128u;

// All that a matte surface or a lamp needs.
struct Material {
  color: vec3f,
  flags: u32,
  emission: vec3f,
  alpha: f32,
}

// The rest of glTF's material. Zeros leave a surface matte. Its `Texture`s follow it.
struct PbrParams {
  metallic: f32,
  roughness: f32,
  ior: f32,
  transmission: f32,
  specular_color: vec3f,
  specular: f32,
  sheen_color: vec3f,
  sheen_roughness: f32,
  clearcoat: f32,
  clearcoat_roughness: f32,
  alpha_cutoff: f32,
  texture_count: u32,
  // A solid's loss for each unit of distance, in halvings.
  absorption: vec3f,
  // The albedo table of rough glass with this index of refraction.
  glass_albedo: u32,
}

const TEXTURE_CHECKER = 0u;
const TEXTURE_GRADIENT = 1u;
const TEXTURE_NEAREST = 2u;
const TEXTURE_BILINEAR = 3u;

const WRAP_REPEAT = 0u;
const WRAP_CLAMP = 1u;
const WRAP_MIRROR = 2u;

const SLOT_COLOR = 0u;
const SLOT_EMISSION = 1u;
const SLOT_SPECULAR_COLOR = 2u;
// The last slot whose images hold sRGB.
const SLOT_SHEEN_COLOR = 3u;
const SLOT_METALLIC_ROUGHNESS = 4u;
const SLOT_NORMAL = 5u;
const SLOT_TRANSMISSION = 6u;
const SLOT_SPECULAR = 7u;
const SLOT_CLEARCOAT = 8u;
const SLOT_CLEARCOAT_ROUGHNESS = 9u;
const SLOT_CLEARCOAT_NORMAL = 10u;
const SLOT_SHEEN_ROUGHNESS = 11u;

struct Texture {
  // The rows of a 2x3 matrix, from the surface's coordinates to the texture's.
  to_u: vec3f,
  kind: u32,
  to_v: vec3f,
  slot: u32,
  size: vec2f,
  wrap: vec2u,
  // A pattern's colours, a row each; or RGBA texels, a word each, top row first.
  data: u32,
  uv_set: u32,
  normal_scale: f32,
}

// A lamp that is a shape has the shape's kind, which is below these.
const LIGHT_POINT = 64u;
const LIGHT_SUN = 65u;
const LIGHT_SKY = 66u;
const LIGHT_TRIANGLE = 67u;

// Something that shadow rays are aimed at. Each kind's sampler says what the fields hold.
struct Light {
  point: vec3f,
  size: f32,
  emission: vec3f,
  kind: u32,
  u: vec3f,
  // The turns from the root of the light tree to this light, the first in the lowest bit.
  trail: u32,
  v: vec3f,
  // A lamp whose emission varies over its surface, or comes from both sides, is looked up here.
  object: u32,
  normal: vec3f,
  triangle: u32,
}

// A link is an address times 4, plus these.
const LINK_LEAF = 1u;
// The cluster lies in a space of directions, seen from its origin.
const LINK_DISTANT = 2u;

// Bounds on some lights.
struct Cluster {
  center: vec3f,
  // Radiant intensity at its strongest.
  intensity: f32,
  // Half the size of the box.
  extent: vec3f,
  // The sine of the largest angle between `axis` and a lamp's normal. With no axis, 1.
  spread: f32,
  axis: vec3f,
  link: u32,
}

struct LightNode {
  first: Cluster,
  second: Cluster,
}
