// A plane, and what all flat shapes share: `point` is where texture coordinates start. A plane's `size` is 0.

fn hit_plane(plane: Shape, origin: vec3f, direction: vec3f) -> f32 {
  let approach = dot3(plane.normal, direction);
  // The nudge leaves any useful angle as it is, and sends the hit of a parallel ray out of reach.
  return dot3(plane.normal, plane.point - origin) / (approach + 1.618e-24);
}

fn flat_coordinates(shape: Shape, point: vec3f) -> vec2f {
  return vec2f(dot3(shape.u_gradient, point - shape.point), dot3(shape.v_gradient, point - shape.point));
}

// Only rounding along the normal matters to the shape itself, so a vast floor keeps its contact shadows.
// The last term clears other surfaces that lie in the same plane.
fn flat_clearance(normal: vec3f, reach: vec3f, position: vec3f) -> f32 {
  return (dot3(abs(normal), reach) + 0.25 * largest(abs(position))) * ROUNDING;
}

// It fills half of all directions.
fn sample_plane_lamp(light: Light, origin: vec3f, u: vec2f) -> LightSample {
  let height = dot3(light.normal, origin - light.point);
  let local = sample_cap(1.0, u);
  let toward = select(light.normal, -light.normal, height > 0.0);
  let distance = abs(height) / local.z;
  let clearance = toward * (-2.0 * ROUNDING * (largest(abs(origin)) + largest(abs(light.point)) + distance));
  let radiance = select(vec3f(), light.emission, height > 0.0);
  return lamp_sample(around(toward, local), distance, radiance, 1.0 / TAU, clearance);
}
