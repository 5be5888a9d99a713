// A sphere: `point` is the centre, and `size` the radius, negative if the inside is the front.
// Its `front_bias` is always the outside's.

// Measures from the ray's closest approach, which stays precise for small, distant spheres (Haines et al.
// 2019, "Precision Improvements for Ray/Sphere Intersection").
fn hit_sphere(sphere: Shape, origin: vec3f, direction: vec3f, near: f32) -> f32 {
  let to_center = sphere.point - origin;
  let closest = dot3(to_center, direction);
  let half_chord_squared = square(sphere.size) - length_squared(to_center - direction * closest);
  let half_chord = root(half_chord_squared);
  let entry = (closest - half_chord) * sphere.front_bias;
  let distance = select((closest + half_chord) * sphere.back_bias, entry, entry > near);
  return select(MISS, distance, half_chord_squared > 0.0);
}

fn sphere_point(sphere: Shape, point: vec3f) -> SurfacePoint {
  let outward = unit(point - sphere.point);
  let radius = abs(sphere.size);
  let clearance = (largest(abs(sphere.point)) + radius) * ROUNDING;
  return SurfacePoint(sphere.point + outward * radius, clearance, select(outward, -outward, sphere.size < 0.0));
}

fn sphere_mapping(sphere: Shape, surface: Surface) -> Mapping {
  let outward = select(surface.normal, -surface.normal, surface.front != (sphere.size > 0.0));
  let ring = sqrt(square(outward.x) + square(outward.z));
  let uv = vec2f(0.5 + angle_of(outward.z, outward.x), 0.5 + 2.0 * angle_of(ring, outward.y));
  let tangent = vec3f(outward.z, 0.0, -outward.x);
  return Mapping(vec4f(uv, uv), unit(tangent), unit(cross3(outward, tangent)), vec4f(1.0));
}

// Directions are uniform over the cap that it covers.
fn sample_sphere_lamp(light: Light, origin: vec3f, u: vec2f) -> LightSample {
  let offset = light.point - origin;
  let cap = sphere_cap(light, origin);
  let inside = cap == 2.0;
  let axis = select(unit(offset), vec3f(0.0, 0.0, 1.0), inside);
  let direction = around(axis, sample_cap(cap, u));
  let distance = sphere_distance(offset, light.size, direction, select(-1.0, 1.0, inside));
  let rounding = (largest(abs(light.point)) + abs(light.size) + distance) * (2.0 * ROUNDING);
  let clearance = (direction * distance - offset) * (select(rounding, -rounding, inside) / abs(light.size));
  let radiance = select(vec3f(), light.emission, inside == (light.size < 0.0));
  return lamp_sample(direction, distance, radiance, 1.0 / (TAU * cap), clearance);
}

// 1 - cos of the sphere's angular radius, in a form that does not cancel; 2 from inside.
fn sphere_cap(light: Light, origin: vec3f) -> f32 {
  let sine_squared = square(light.size) / max(length_squared(light.point - origin), TINY);
  return select(max(sine_squared / (1.0 + root(1.0 - sine_squared)), 1e-20), 2.0, sine_squared >= 1.0);
}

// To the near side of a sphere that a ray is known to meet, or with `side` = 1 to the far side.
fn sphere_distance(offset: vec3f, radius: f32, direction: vec3f, side: f32) -> f32 {
  let closest = dot3(offset, direction);
  return closest + side * root(square(radius) - length_squared(offset - direction * closest));
}
