// A globe: a sphere so large that an f32 cannot place its surface from its centre. It is written as a
// plane that bends: `point` and `normal` are on the surface, near the scene, and `size` is 1 / radius.
// Both of its sides have one depth bias.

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
  let roots = vec2f(height, 2.0 * q) / vec2f(q, globe.size) * globe.front_bias;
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

fn globe_of(light: Light) -> Shape {
  return Shape(light.point, light.size, light.normal, SHAPE_GLOBE, vec3f(), 1.0, vec3f(), 1.0);
}

// As a sphere is sampled.
fn sample_globe_lamp(light: Light, origin: vec3f, u: vec2f) -> LightSample {
  let globe = globe_of(light);
  let offset = origin - globe.point;
  let cap = globe_cap(globe, origin);
  let inward = unit(globe.normal + offset * globe.size) * select(1.0, -1.0, globe.size > 0.0);
  let direction = around(select(inward, globe.normal, cap == 2.0), sample_cap(cap, u));
  let distance = hit_globe(globe, origin, direction, 0.0);
  let spot = globe_spot(globe, origin + direction * distance);
  let front = globe_height(globe, offset) > 0.0;
  let density = select(0.0, 1.0 / (TAU * cap), distance > 0.0);
  let clearance = spot.normal * (select(-2.0, 2.0, front) * spot.clearance);
  return lamp_sample(direction, distance, select(vec3f(), light.emission, front), density, clearance);
}

// As `sphere_cap`, from the height above the surface.
fn globe_cap(globe: Shape, origin: vec3f) -> f32 {
  let tangent_squared = 2.0 * globe.size * globe_height(globe, origin - globe.point); // In radii.
  let sine_squared = 1.0 / (1.0 + max(tangent_squared, 0.0));
  return select(max(sine_squared / (1.0 + root(tangent_squared * sine_squared)), 1e-20), 2.0, tangent_squared < 0.0);
}
