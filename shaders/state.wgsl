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
// The surface at `ray.after` is shaded again, for another light.
const STAGE_REVISIT = 2u;

struct Path {
  ray: Ray,
  // The share of the light along `ray` that reaches the pixel. That light is basic radiance, radiance over the
  // square of the index of refraction, which a refraction leaves as it is (Veach 1997, section 7.B).
  throughput: vec3f,
  stage: u32,
  // What MIS needs of the last bounce: the normal that picked a light there, and the pdf with which
  // `ray` was sampled, or 0 if no light could have been picked in its place.
  normal: vec3f,
  pdf: f32,
  // The sampler's state: a hash of the pixel and the seed, the sample's index, and the next dimension.
  key: u32,
  sample: u32,
  dimension: u32,
  bounces: u32,
  // The material of the solid that `ray` runs through.
  medium: u32,
  // For Whitted: the index of the next light in the upper 16 bits, and the number of parked branches in the lower.
  progress: u32,
  // This path's index among those in flight, which locates its share of work memory.
  slot: u32,
}

// A shadow ray, with the light that the pixel gets if nothing blocks it.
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
  // The compensation term of the Kahan sum.
  excess: vec3f,
  // x in the lower 16 bits, and y from the top in the upper.
  position: u32,
  count: u32,
  // The sample count that the backend is to reach.
  goal: u32,
}
