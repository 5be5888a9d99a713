// What is the same for every path of a render.

const INTEGRATOR_PATH = 0u;
const INTEGRATOR_WHITTED = 1u;
// Shows a property of the first surface, chosen by `params.view`.
const INTEGRATOR_VIEW = 2u;

// The GPU compiles a kernel for each set of these, without the features that a scene does not use.
override INTEGRATOR: u32;
override HAS_TREE: bool;
override HAS_MESHES: bool;
override HAS_LARGE_SPHERES: bool;
override HAS_MAPS: bool;
override HAS_SPECULAR: bool;
override HAS_LAYERS: bool;
override HAS_SEE_THROUGH: bool;
override HAS_LIGHTS: bool;
override HAS_LOOKUP_LAMPS: bool;
override HAS_SKY_IMAGE: bool;
override HAS_CATCHER: bool;
override HAS_SINGLE_SIDED: bool;
override HAS_CUTAWAY: bool;
override HAS_OVERLAPPING_LAMPS: bool;

struct Camera {
  position: vec3f,
  lens_radius: f32,
  right: vec3f,
  focus_distance: f32,
  up: vec3f,
  near: f32,
  forward: vec3f,
  // From `near` to the farthest depth.
  range: f32,
  // Half the image's size, in pixels.
  middle: vec2f,
  // A pixel's side; at a depth of 1 in perspective.
  pixel_size: f32,
  orthographic: u32,
}

struct Sky {
  bottom: vec3f,
  // A row for each texel of an image, top row first.
  texels: u32,
  top: vec3f,
  light: u32,
  size: vec2f,
  // About +y, in turns.
  rotation: f32,
  // A quadtree of `depth` levels over the image: a row for each node, level after level.
  quadtree: u32,
  depth: u32,
  transparent: u32,
}

struct Params {
  camera: Camera,
  sky: Sky,
  ambient: vec3f,
  max_bounces: u32,
  seed: u32,
  // A link to the root of the light tree.
  light_tree: u32,
  // All lights but the sky, one after another.
  lights: u32,
  light_count: u32,
  // A word for each object that is tested outside the tree.
  loose_objects: u32,
  loose_count: u32,
  // Albedo tables.
  ggx_albedo: u32,
  sheen_albedo: u32,
  // The cap on indirect light, or 0.
  clamp: f32,
  view: u32,
  // For each row of `lights`, a word: the list of lamps that overlap the one that starts there, or 0.
  lamp_overlaps: u32,
  // The material of the solid that the camera is in, or 0.
  camera_medium: u32,
  // A sample below this counts as 0.
  least_light: f32,
  // Not 0 while the host surveys what the camera sees through: see cutaway.wgsl.
  survey_layer: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
