// What is carried from one step of a render to the next. Backends park these records in work memory.
//
// For each struct here, the build generates `save_<name>(address, value)`, `restore_<name>(address)`,
// `<NAME>_ROWS` and a Rust twin.

// No scene reaches this far, and its square is still finite.
const FAR = 1e18f;
const NOTHING = 0xffffffffu;

// A place on a ray. Hits are ordered by distance, then object, then triangle.
struct Hit {
  distance: f32,
  // An address, or NOTHING.
  object: u32,
  triangle: u32,
}

struct Ray {
  origin: vec3f,
  far: f32,
  // Of unit length.
  direction: vec3f,
  // Only later hits count. A ray goes on through a surface by setting this, so it needs no offset.
  after: Hit,
}

const STAGE_DONE = 0u;
// The path waits for its ray's closest hit.
const STAGE_TRACE = 1u;
// The path has more to do at `ray.after`.
const STAGE_REVISIT = 2u;

struct Path {
  ray: Ray,
  // The share of the light along `ray` that reaches the pixel. That light is basic radiance, radiance over the
  // square of the index of refraction, which a refraction leaves as it is (Veach 1997, section 7.B).
  throughput: vec3f,
  stage: u32,
  // What MIS needs of the last bounce: the normal that picked a light there, and the density with which
  // `ray` was sampled, or 0 if no light could have been picked in its place.
  normal: vec3f,
  density: f32,
  // These three pick the next random numbers.
  key: u32,
  sample: u32,
  dimension: u32,
  bounces: u32,
  // The material of the solid that `ray` runs through.
  medium: u32,
  // Whitted's place in the list of lights in the upper half, and its count of parked branches in the lower.
  progress: u32,
  // Tells apart the paths in flight. Each has `BRANCH_STACK` branches of work memory from row 0.
  slot: u32,
}

// Light that reaches the pixel as far as nothing blocks a ray.
struct Shadow {
  ray: Ray,
  // Red, green, blue, and the share of a transparent background.
  light: vec4f,
  slot: u32,
}

// A ray of a Whitted tree that waits for its turn.
struct Branch {
  origin: vec3f,
  bounces: u32,
  direction: vec3f,
  medium: u32,
  throughput: vec3f,
}

// A pixel's running totals.
struct Pixel {
  // As `Shadow.light`.
  sum: vec4f,
  // What rounding has left out of `sum`, negated.
  excess: vec3f,
  // x in the lower half, and y from the top in the upper.
  position: u32,
  count: u32,
  // The count that a backend is to reach.
  goal: u32,
}
