// Aiming at one light from a point, and the density of doing so.

// Stands for the distance of the sun and the sky.
const DISTANT = 1e17f;

struct LightSample {
  direction: vec3f,
  distance: f32,
  // The irradiance head-on that this sample stands for: radiance over density.
  irradiance: vec3f,
  // Per steradian, or 0 for a light that no ray can hit.
  density: f32,
  // Where the shadow ray ends, clear of a lamp's own surface.
  end: vec3f,
}

fn sample_light(address: u32, origin: vec3f, u: vec2f) -> LightSample {
  let light = load_light(address);
  var sample = LightSample();
  if HAS_SKY_IMAGE && light.kind == LIGHT_SKY {
    sample = sample_sky(u);
  }
  if light.kind == LIGHT_POINT {
    sample = sample_point_light(light, origin, u);
  }
  if light.kind == LIGHT_SUN {
    sample = sample_sun(light, u);
  }
  if light.kind == LIGHT_SPHERE {
    sample = sample_sphere_lamp(light, origin, u);
  }
  if light.kind == LIGHT_PLANE {
    sample = sample_plane_lamp(light, origin, u);
  }
  if HAS_GLOBES && light.kind == LIGHT_GLOBE {
    sample = sample_globe_lamp(light, origin, u);
  }
  if light.kind >= LIGHT_QUAD {
    sample = sample_polygon_lamp(light, origin, u);
  }
  sample.end += origin + sample.direction * (sample.distance * (1.0 - 16.0 * ROUNDING));
  if HAS_LOOKUP_LAMPS && (light.object != 0u) & (sample.density > 0.0) {
    let hit = Hit(sample.distance, light.object, light.triangle);
    let surface = surface_at(new_ray(origin, sample.direction, FAR), hit);
    let shading = shading_at(hit, surface);
    sample.irradiance = emitted(shading.material, surface.front) * (coverage(shading) / sample.density);
  }
  return sample;
}

// The density with which `sample_light` picks the place where a ray has hit a lamp.
fn lamp_density(light: Light, origin: vec3f, direction: vec3f, distance: f32) -> f32 {
  if light.kind == LIGHT_SPHERE {
    return 1.0 / (TAU * sphere_cap(light, origin));
  }
  if light.kind == LIGHT_PLANE {
    return 1.0 / TAU;
  }
  if HAS_GLOBES && light.kind == LIGHT_GLOBE {
    return 1.0 / (TAU * globe_cap(globe_of(light), origin));
  }
  return polygon_density(light, origin, direction, distance);
}

fn lamp_sample(direction: vec3f, distance: f32, radiance: vec3f, density: f32, clearance: vec3f) -> LightSample {
  let irradiance = radiance * select(0.0, 1.0 / max(density, 1e-12), density > 0.0);
  return LightSample(direction, distance, irradiance, density, clearance);
}

fn distant_sample(direction: vec3f, radiance: vec3f, density: f32) -> LightSample {
  return lamp_sample(direction, DISTANT, radiance, density, vec3f());
}

// Point light: `size` is the radius. A spot fades along `normal`, by `u.x * cosine + u.y`
// (KHR_lights_punctual). A sized light is a sphere that gives the same irradiance.
fn sample_point_light(light: Light, origin: vec3f, u: vec2f) -> LightSample {
  let offset = light.point - origin;
  let distance_squared = max(length_squared(offset), 1e-20);
  let distance = sqrt(distance_squared);
  let axis = offset * (1.0 / distance);
  let cone = square(clamp(light.u.y - light.u.x * dot3(light.normal, axis), 0.0, 1.0));
  var sample = LightSample(axis, distance, light.emission * (cone / distance_squared), 0.0, vec3f());
  if (light.size > 0.0) & (light.size < distance) {
    let cap = sphere_cap(light, origin);
    sample.direction = around(axis, sample_cap(cap, u));
    sample.distance = sphere_distance(offset, light.size, sample.direction, -1.0);
    sample.irradiance *= cap_gain(cap);
  }
  return sample;
}

// The solid angle of a cap over its projected solid angle.
fn cap_gain(height: f32) -> f32 {
  return 2.0 / (2.0 - height);
}

// Sun: `normal` points to it, and `size` is the height of its cap.
fn sample_sun(light: Light, u: vec2f) -> LightSample {
  var direction = light.normal;
  if light.size > 0.0 {
    direction = around(light.normal, sample_cap(light.size, u));
  }
  return LightSample(direction, DISTANT, light.emission * cap_gain(light.size), 0.0, vec3f());
}

// Sphere: `point` and `size` as in its shape. Directions are uniform over the cap that it covers.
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

// Plane: `point` and `normal` as in its shape. It fills half of all directions.
fn sample_plane_lamp(light: Light, origin: vec3f, u: vec2f) -> LightSample {
  let height = dot3(light.normal, origin - light.point);
  let local = sample_cap(1.0, u);
  let toward = select(light.normal, -light.normal, height > 0.0);
  let distance = abs(height) / local.z;
  let clearance = toward * (-2.0 * ROUNDING * (largest(abs(origin)) + largest(abs(light.point)) + distance));
  let radiance = select(vec3f(), light.emission, height > 0.0);
  return lamp_sample(around(toward, local), distance, radiance, 1.0 / TAU, clearance);
}

// Globe: `point`, `normal` and `size` as in its shape. It is sampled as a sphere is.
fn globe_of(light: Light) -> Shape {
  return Shape(light.point, light.size, light.normal, SHAPE_GLOBE, vec3f(), vec3f());
}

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
