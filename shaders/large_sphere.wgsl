// A sphere so large that an f32 cannot place its surface from its centre. It is written as a
// plane that bends: `point` and `normal` are on the surface, near the scene, and `size` is 1 / radius.
// Both of its sides have one depth bias.

// The sphere's implicit function: close to the height above the surface, and exactly 0 on it.
fn large_sphere_height(sphere: Shape, offset: vec3f) -> f32 {
  return dot3(sphere.normal + offset * (0.5 * sphere.size), offset);
}

fn hit_large_sphere(sphere: Shape, origin: vec3f, direction: vec3f, near: f32) -> f32 {
  let offset = origin - sphere.point;
  let height = large_sphere_height(sphere, offset);
  let slope = dot3(sphere.normal + offset * sphere.size, direction);
  let discriminant = slope * slope - 2.0 * sphere.size * height;
  // The numerically stable form of the quadratic formula.
  let q = select(-0.5, 0.5, slope < 0.0) * max(abs(slope) + root(discriminant), 1e-18);
  let roots = vec2f(height, 2.0 * q) / vec2f(q, sphere.size) * sphere.front_bias;
  let first = min(roots.x, roots.y);
  return select(MISS, select(max(roots.x, roots.y), first, first > near), discriminant > 0.0);
}

// Projects a point onto the surface by one step of Newton's method. A plane is a large sphere that does not bend.
fn large_sphere_point(sphere: Shape, point: vec3f) -> SurfacePoint {
  let offset = point - sphere.point;
  let normal = sphere.normal + offset * sphere.size;
  let reach = abs(sphere.point) + abs(offset);
  let clearance = flat_clearance(sphere.normal, reach, point) + abs(sphere.size) * length_squared(offset) * ROUNDING;
  return SurfacePoint(point - normal * large_sphere_height(sphere, offset), clearance, unit(normal));
}

fn large_sphere_of(light: Light) -> Shape {
  return Shape(light.point, light.size, light.normal, SHAPE_LARGE_SPHERE, vec3f(), 1.0, vec3f(), 1.0);
}

// Samples the cone of directions that it covers, as `sample_sphere_lamp` does.
fn sample_large_sphere_lamp(light: Light, origin: vec3f, u: vec2f) -> LightSample {
  let sphere = large_sphere_of(light);
  let offset = origin - sphere.point;
  let cap = large_sphere_cap(sphere, origin);
  let inward = unit(sphere.normal + offset * sphere.size) * select(1.0, -1.0, sphere.size > 0.0);
  let direction = around(select(inward, sphere.normal, cap == 2.0), sample_cap(cap, u));
  let distance = hit_large_sphere(sphere, origin, direction, 0.0);
  let on_shape = large_sphere_point(sphere, origin + direction * distance);
  let front = large_sphere_height(sphere, offset) > 0.0;
  let pdf = select(0.0, 1.0 / (TAU * cap), distance > 0.0);
  let clearance = on_shape.normal * (select(-2.0, 2.0, front) * on_shape.clearance);
  return lamp_sample(direction, distance, select(vec3f(), light.emission, front), pdf, clearance);
}

// As `sphere_cap`, from the height above the surface.
fn large_sphere_cap(sphere: Shape, origin: vec3f) -> f32 {
  let tangent_squared = 2.0 * sphere.size * large_sphere_height(sphere, origin - sphere.point); // In radii.
  let sine_squared = 1.0 / (1.0 + max(tangent_squared, 0.0));
  return select(max(sine_squared / (1.0 + root(tangent_squared * sine_squared)), 1e-20), 2.0, tangent_squared < 0.0);
}
