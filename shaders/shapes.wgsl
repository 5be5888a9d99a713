// Shapes that are given by a formula. Each has a test, which gives the distance of its first hit
// beyond `near` or MISS, and a function that describes the surface there.

const MISS = -1.0f;

fn hit_shape(shape: Shape, ray: Ray) -> f32 {
  var distance = MISS;
  if shape.kind == SHAPE_SPHERE {
    distance = hit_sphere(shape, ray.origin, ray.direction, ray.after.distance);
  }
  if shape.kind == SHAPE_QUAD {
    distance = hit_quad(shape, ray.origin, ray.direction, ray.far);
  }
  if shape.kind == SHAPE_PLANE {
    distance = hit_plane(shape, ray.origin, ray.direction);
  }
  if HAS_GLOBES {
    if shape.kind == SHAPE_GLOBE {
      distance = hit_globe(shape, ray.origin, ray.direction, ray.after.distance);
    }
  }
  return distance;
}

// Moves a point that is nearly on the shape onto it.
fn shape_spot(address: u32, point: vec3f) -> Spot {
  let shape = load_shape(address);
  var spot = Spot();
  if shape.kind == SHAPE_SPHERE {
    spot = sphere_spot(shape, point);
  }
  if shape.kind == SHAPE_QUAD {
    spot = quad_spot(shape, load_edges(address + SHAPE_ROWS), point);
  }
  if shape.kind >= SHAPE_PLANE {
    spot = globe_spot(shape, point);
  }
  return spot;
}

fn shape_mapping(address: u32, surface: Surface) -> Mapping {
  let shape = load_shape(address);
  var uv = flat_coordinates(shape, surface.position);
  var tangent = load_edges(address + SHAPE_ROWS).u;
  var bitangent = load_edges(address + SHAPE_ROWS).v;
  if (shape.kind == SHAPE_SPHERE) | (shape.kind == SHAPE_GLOBE) {
    let outward = select(surface.normal, -surface.normal, surface.front != (shape.size > 0.0));
    let ring = sqrt(square(outward.x) + square(outward.z));
    uv = vec2f(0.5 + angle_of(outward.z, outward.x), 0.5 + 2.0 * angle_of(ring, outward.y));
    tangent = vec3f(outward.z, 0.0, -outward.x);
    bitangent = cross3(outward, tangent);
  }
  return Mapping(vec4f(uv, uv), unit(tangent), unit(bitangent), vec4f(1.0));
}

// A point on a shape.
struct Spot {
  position: vec3f,
  // A ray that starts this far along the normal is clear of the shape.
  clearance: f32,
  // Points to the front side.
  normal: vec3f,
}

// Sphere: `point` is the centre, and `size` the radius, negative if the inside is the front.

// Measures from the ray's closest approach, which stays precise for small, distant spheres (Haines et al.
// 2019, "Precision Improvements for Ray/Sphere Intersection").
fn hit_sphere(sphere: Shape, origin: vec3f, direction: vec3f, near: f32) -> f32 {
  let to_center = sphere.point - origin;
  let closest = dot3(to_center, direction);
  let half_chord_squared = square(sphere.size) - length_squared(to_center - direction * closest);
  let half_chord = root(half_chord_squared);
  let distance = select(closest + half_chord, closest - half_chord, closest - half_chord > near);
  return select(MISS, distance, half_chord_squared > 0.0);
}

fn sphere_spot(sphere: Shape, point: vec3f) -> Spot {
  let outward = unit(point - sphere.point);
  let radius = abs(sphere.size);
  let clearance = (largest(abs(sphere.point)) + radius) * ROUNDING;
  return Spot(sphere.point + outward * radius, clearance, select(outward, -outward, sphere.size < 0.0));
}

// Plane: `point` is where its texture coordinates start, and `size` is 0.

fn hit_plane(plane: Shape, origin: vec3f, direction: vec3f) -> f32 {
  let approach = dot3(plane.normal, direction);
  // The nudge leaves any useful angle as it is, and sends the hit of a parallel ray out of reach.
  return dot3(plane.normal, plane.point - origin) / (approach + 1.618e-24);
}

fn flat_coordinates(shape: Shape, point: vec3f) -> vec2f {
  return vec2f(dot3(shape.u_gradient, point - shape.point), dot3(shape.v_gradient, point - shape.point));
}

// Quad: `point` is the corner, and `size` the rounding in its texture coordinates. Tests reach that far
// beyond the edges and rays leave from that far inside them, so that a box of quads does not leak.

fn hit_quad(quad: Shape, origin: vec3f, direction: vec3f, far: f32) -> f32 {
  let distance = hit_plane(quad, origin, direction);
  if (distance < 0.0) | (distance > far) {
    return MISS;
  }
  let offset = direction * distance - (quad.point - origin);
  let from_middle = abs(vec2f(dot3(quad.u_gradient, offset), dot3(quad.v_gradient, offset)) - 0.5);
  return select(MISS, distance, all(from_middle <= vec2f(0.5 + quad.size)));
}

fn quad_spot(quad: Shape, edges: Edges, point: vec3f) -> Spot {
  let uv = clamp(flat_coordinates(quad, point), vec2f(quad.size), vec2f(1.0 - quad.size));
  let reach = abs(quad.point) + abs(edges.u) + abs(edges.v);
  let position = quad.point + edges.u * uv.x + edges.v * uv.y;
  return Spot(position, flat_clearance(quad.normal, reach, position), quad.normal);
}

// Only rounding along the normal matters to the shape itself, so a vast floor keeps its contact shadows.
// The last term clears other surfaces that lie in the same plane.
fn flat_clearance(normal: vec3f, reach: vec3f, position: vec3f) -> f32 {
  return (dot3(abs(normal), reach) + 0.25 * largest(abs(position))) * ROUNDING;
}

// Globe: a sphere so large that an f32 cannot place its surface from its centre. It is written as a
// plane that bends: `point` and `normal` are on the surface, near the scene, and `size` is 1 / radius.

// About the height above the surface, and exactly 0 on it.
fn globe_height(globe: Shape, offset: vec3f) -> f32 {
  return dot3(globe.normal + offset * (0.5 * globe.size), offset);
}

fn hit_globe(globe: Shape, origin: vec3f, direction: vec3f, near: f32) -> f32 {
  let offset = origin - globe.point;
  let height = globe_height(globe, offset);
  let slope = dot3(globe.normal + offset * globe.size, direction);
  let discriminant = slope * slope - 2.0 * globe.size * height;
  // The form of the two roots in which nothing cancels.
  let q = select(-0.5, 0.5, slope < 0.0) * max(abs(slope) + root(discriminant), 1e-18);
  let roots = vec2f(height, 2.0 * q) / vec2f(q, globe.size);
  let first = min(roots.x, roots.y);
  return select(MISS, select(max(roots.x, roots.y), first, first > near), discriminant > 0.0);
}

// One step of Newton's method. A plane is a globe that does not bend.
fn globe_spot(globe: Shape, point: vec3f) -> Spot {
  let offset = point - globe.point;
  let normal = globe.normal + offset * globe.size;
  let reach = abs(globe.point) + abs(offset);
  let clearance = flat_clearance(globe.normal, reach, point) + abs(globe.size) * length_squared(offset) * ROUNDING;
  return Spot(point - normal * globe_height(globe, offset), clearance, unit(normal));
}
