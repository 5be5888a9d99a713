// Aiming at one light from a point, and the pdf of doing so.

// Stands for the distance of the sun and the sky.
const DISTANT = 1e17f;

struct LightSample {
  direction: vec3f,
  distance: f32,
  // The irradiance head-on that this sample stands for: radiance over pdf.
  irradiance: vec3f,
  // Per steradian, or 0 for a light that no ray can hit.
  pdf: f32,
  // Where the shadow ray ends, clear of a lamp's own surface.
  end: vec3f,
}

fn sample_light(address: u32, origin: vec3f, u: vec2f) -> LightSample {
  let light = load_light(address);
  var sample = sample_lamp(light, origin, u);
  if HAS_SKY_IMAGE && light.kind == LIGHT_SKY {
    sample = sample_sky(u);
  }
  if light.kind == LIGHT_POINT {
    sample = sample_point_light(light, origin, u);
  }
  if light.kind == LIGHT_SUN {
    sample = sample_sun(light, u);
  }
  sample.end += origin + sample.direction * (sample.distance * (1.0 - 16.0 * ROUNDING));
  let point = origin + sample.direction * sample.distance;
  if HAS_OVERLAPPING_LAMPS && foremost_lamp(address, point, sample.direction) != address {
    sample = LightSample(sample.direction, sample.distance, vec3f(), 0.0, sample.end);
  }
  if HAS_LOOKUP_LAMPS && (light.object != 0u) & (sample.pdf > 0.0) {
    let hit = Hit(sample.distance, light.object, light.triangle);
    let surface = surface_at(new_ray(origin, sample.direction, FAR), hit);
    let shading = shading_at(hit, surface);
    sample.irradiance = emitted(shading.material, surface.front) * (coverage(shading) / sample.pdf);
  }
  return sample;
}

fn lamp_sample(direction: vec3f, distance: f32, radiance: vec3f, pdf: f32, clearance: vec3f) -> LightSample {
  let irradiance = radiance * select(0.0, 1.0 / max(pdf, 1e-12), pdf > 0.0);
  return LightSample(direction, distance, irradiance, pdf, clearance);
}

fn distant_sample(direction: vec3f, radiance: vec3f, pdf: f32) -> LightSample {
  return lamp_sample(direction, DISTANT, radiance, pdf, vec3f());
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
  if (light.size > TINY) & (light.size < distance) {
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
  if light.size > TINY {
    direction = around(light.normal, sample_cap(light.size, u));
  }
  return LightSample(direction, DISTANT, light.emission * cap_gain(light.size), 0.0, vec3f());
}
