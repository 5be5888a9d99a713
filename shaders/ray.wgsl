// Rays, and the order of their hits. A backend's `trace` returns the first hit in this order, however
// it walks its tree.

// Bounds the rounding in a position and in a test against it, relative to the coordinates involved.
const ROUNDING = 1.0f / 1048576.0;

// Surfaces in one place would take turns at random, as rounding decides. So the distance to a hit is scaled by a depth
// bias of 1 plus up to three of these steps: a lamp then hides what it is flush with, and a front hides a back.
const DEPTH_BIAS_STEP = 4.0 * ROUNDING;

fn new_ray(origin: vec3f, direction: vec3f, far: f32) -> Ray {
  return Ray(origin, far, direction, Hit(0.0, NOTHING, NOTHING));
}

fn miss_of(ray: Ray) -> Hit {
  return Hit(ray.far, NOTHING, 0u);
}

fn precedes(a: Hit, b: Hit) -> bool {
  let lower_id = (a.object < b.object) | ((a.object == b.object) & (a.triangle < b.triangle));
  return (a.distance < b.distance) | ((a.distance == b.distance) & lower_id);
}

fn is_between(hit: Hit, after: Hit, before: Hit) -> bool {
  return precedes(after, hit) & precedes(hit, before);
}

fn try_hit(ray: Ray, hit: Hit, best: ptr<function, Hit>) {
  if is_between(hit, ray.after, *best) {
    *best = hit;
  }
}

// For the objects outside the tree. They are tried first and in order, so a tie never replaces the best.
fn try_loose_shape(ray: Ray, shape: Shape, object: u32, best: ptr<function, Hit>) {
  let distance = hit_shape(shape, ray);
  let later = (distance > ray.after.distance) | ((distance == ray.after.distance) & (object > ray.after.object));
  if later & (distance < best.distance) {
    best.distance = distance;
    best.object = object;
  }
}

fn is_opaque(hit: Hit) -> bool {
  return hit.object != NOTHING && (!HAS_SEE_THROUGH || has(load_object(hit.object).flags, OBJECT_OPAQUE));
}

// A ray, ready for box tests: a plane at x lies at the distance `x * scale + shift`. The shifts move
// each box's near and far planes outwards by the origin's rounding, so that no test misses a true hit.
struct Slabs {
  scale: vec3f,
  // 4, 2 and 1 where the ray falls along x, y and z.
  octant: u32,
  near_shift: vec3f,
  // Boxes that end before this distance hold only hits that the ray has passed already.
  start: f32,
  far_shift: vec3f,
}

fn slabs_of(origin: vec3f, direction: vec3f, after: f32) -> Slabs {
  let least = largest(abs(direction)) * 1e-18;
  let scale = 1.0 / select(direction, vec3f(least), abs(direction) < vec3f(least));
  let margin = abs(scale) * (largest(abs(origin)) * ROUNDING);
  let falls = select(vec3u(), vec3u(4u, 2u, 1u), scale < vec3f());
  var start = 0.0;
  if HAS_SEE_THROUGH {
    start = after * (1.0 - 256.0 * ROUNDING);
  }
  return Slabs(scale, falls.x | falls.y | falls.z, -origin * scale - margin, start, -origin * scale + margin);
}
