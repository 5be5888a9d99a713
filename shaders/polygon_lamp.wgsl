// Quad and triangle lamps: `point` is a corner, `u` and `v` the edges from it, and `size` the area.
// Seen from afar they are sampled by area, which is cheap; from close by, by solid angle, which is quiet.

fn is_close(light: Light, origin: vec3f) -> bool {
  let middle = light.point + (light.u + light.v) * select(1.0 / 3.0, 0.5, light.kind == SHAPE_QUAD) - origin;
  // Edge-on, a spherical triangle is too thin for an f32.
  let height = abs(dot3(light.normal, middle));
  let distance_squared = length_squared(middle);
  return (distance_squared < 4.0 * light.size) & (square(height) > 1e-6 * light.size);
}

fn sample_polygon_lamp(light: Light, origin: vec3f, random: vec2f) -> LightSample {
  let corner = light.point - origin;
  let height = dot3(light.normal, corner);
  // Heitz 2019, "A Low-Distortion Map Between Triangle and Square".
  let halves = 0.5 * random;
  let in_triangle = select(
    vec2f(random.x - halves.y, halves.y), vec2f(halves.x, random.y - halves.x), random.y > random.x);
  let uv = select(in_triangle, random, light.kind == SHAPE_QUAD);
  let offset = corner + light.u * uv.x + light.v * uv.y;
  var distance = sqrt(max(length_squared(offset), TINY));
  var direction = offset * (1.0 / distance);
  var pdf = area_pdf(light, direction, distance);

  if is_close(light, origin) {
    let outline = outline_of(light, origin);
    let solid_angle = outline.first + outline.second;
    var u = random.x;
    let second = picks_second(&u, outline.first / solid_angle);
    // The shared edge ends one half and starts the other, so neighbouring numbers stay neighbours.
    direction = sample_spherical_triangle(
      select(outline.b, outline.c, second), outline.a, select(outline.c, outline.d, second),
      u * select(outline.first, outline.second, second), random.y);
    distance = abs(height) / max(abs(dot3(light.normal, direction)), 1e-9);
    pdf = 1.0 / solid_angle;
  }
  return flat_lamp_sample(light, height, direction, distance, pdf);
}

// `height` is that of the lamp over the viewer, along the lamp's normal.
fn flat_lamp_sample(light: Light, height: f32, direction: vec3f, distance: f32, pdf: f32) -> LightSample {
  let reach = abs(light.point) + abs(light.u) + abs(light.v);
  let rounding = 2.0 * flat_clearance(light.normal, reach, reach) + distance * ROUNDING;
  let clearance = light.normal * select(-rounding, rounding, height < 0.0);
  return lamp_sample(direction, distance, select(vec3f(), light.emission, height < 0.0), pdf, clearance);
}

fn polygon_pdf(light: Light, origin: vec3f, direction: vec3f, distance: f32) -> f32 {
  if is_close(light, origin) {
    let outline = outline_of(light, origin);
    return 1.0 / (outline.first + outline.second);
  }
  return area_pdf(light, direction, distance);
}

fn area_pdf(light: Light, direction: vec3f, distance: f32) -> f32 {
  return min(square(distance) / max(light.size * abs(dot3(light.normal, direction)), TINY), 1e20);
}

// The directions of a lamp's corners, and the solid angles of the triangles abc and acd.
struct Outline {
  a: vec3f,
  b: vec3f,
  c: vec3f,
  d: vec3f,
  first: f32,
  second: f32,
}

fn outline_of(light: Light, origin: vec3f) -> Outline {
  let quad = light.kind == SHAPE_QUAD;
  let corner = light.point - origin;
  let a = unit(corner);
  let b = unit(corner + light.u);
  let c = unit(corner + light.v + select(vec3f(), light.u, quad));
  let d = unit(corner + light.v);
  return Outline(a, b, c, d, max(solid_angle_of(a, b, c), 1e-12), select(0.0, solid_angle_of(a, c, d), quad));
}

// Van Oosterom and Strackee 1983.
fn solid_angle_of(a: vec3f, b: vec3f, c: vec3f) -> f32 {
  return 2.0 * TAU * angle_of(1.0 + dot3(a, b) + dot3(b, c) + dot3(c, a), abs(dot3(a, cross3(b - a, c - a))));
}

// Arvo 1995, as simplified by Peters 2021, "BRDF Importance Sampling for Polygonal Lights": finds the point
// from a to c that cuts off a triangle of the solid angle `part`, then moves from b towards that point.
fn sample_spherical_triangle(a: vec3f, b: vec3f, c: vec3f, part: f32, v: f32) -> vec3f {
  let half_angle = circle(part * (0.5 / TAU));
  let volume = abs(dot3(a, cross3(b - a, c - a)));
  let bisector = a * (volume * half_angle.x - dot3(a + b, c) * half_angle.y) + c * ((1.0 + dot3(a, b)) * half_angle.y);
  let cut = mirror(a, unit(bisector));
  let full_drop = 0.5 * length_squared(cut - b);
  let drop = v * full_drop;
  let along = root(v * (2.0 - drop) / max(2.0 - full_drop, 1e-12));
  return unit(b * (1.0 - drop - along * (1.0 - full_drop)) + cut * along);
}
