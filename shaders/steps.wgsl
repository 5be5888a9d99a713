// A sample as three steps, which each backend schedules in its own way:
//
//   start_path; then until the path is done: trace its ray, escape or shade, trace the shadow; then add_sample.
//
// A sample's light is the sum of what each step gathers and what is left of its shadow, in that order.

struct Gathered {
  light: vec4f,
  shadow: Shadow,
}

fn start_path(position: u32, sample: u32, slot: u32) -> Path {
  var path = Path();
  path.key = hash(hash(position) + hash(~params.seed));
  path.sample = sample;
  path.slot = slot;
  path.stage = STAGE_TRACE;
  path.throughput = vec3f(1.0);
  if (INTEGRATOR == INTEGRATOR_PATH) & (params.camera_medium != 0u) {
    path.medium = params.camera_medium;
    path.throughput = vec3f(1.0 / basic_share(path.medium));
  }
  var jitter = vec2f(0.5);
  var lens = vec2f();
  if params.view < VIEW_DEPTH {
    jitter = random_pair(&path, 0u);
    if params.camera.lens_radius > TINY {
      lens = sample_disk(random_pair(&path, 1u));
    }
  }
  let pixel = vec2f(bitcast<vec2i>(vec2u(position & 0xffffu, position >> 16u)));
  path.ray = camera_ray(pixel + jitter, lens);
  path.dimension = 2u;
  return path;
}

fn escape(path: ptr<function, Path>) -> vec4f {
  var light = backdrop(*path);
  if INTEGRATOR == INTEGRATOR_VIEW {
    light = vec4f(view_of_sky(light.xyz), light.w);
  }
  resume_branch(path);
  if HAS_SINGLE_SIDED & (params.survey_layer != 0u) {
    light = vec4f();
  }
  return light;
}

fn shade(path: ptr<function, Path>, hit: Hit) -> Gathered {
  let surface = surface_at(path.ray, hit);
  return shade_surface(path, hit, surface, shading_at(hit, surface));
}

// `shade` for a plain diffuse material. Its other parameters are constant zeros, so the compiler drops their lobes.
fn shade_matte(path: ptr<function, Path>, hit: Hit) -> Gathered {
  let surface = surface_at(path.ray, hit);
  let material = Material(load_material(surface.object.material).color, 0u, vec3f(), 1.0);
  let shading = Shading(material, PbrParams(), surface.shading_normal, surface.shading_normal);
  return shade_surface(path, hit, surface, shading);
}

fn shade_surface(path: ptr<function, Path>, hit: Hit, surface: Surface, shading: Shading) -> Gathered {
  if HAS_SPECULAR && path.medium != 0u {
    path.throughput *= survives_medium(path.medium, hit.distance - path.ray.after.distance);
  }
  var gathered = Gathered();
  if HAS_SINGLE_SIDED & (params.survey_layer != 0u) {
    gathered.light = survey_surface(path, hit, surface, shading);
  } else if is_absent(path, hit, surface, shading) {
    path.ray.after = hit;
  } else if INTEGRATOR == INTEGRATOR_PATH {
    gathered = shade_path(path, hit, surface, shading);
  } else if INTEGRATOR == INTEGRATOR_WHITTED {
    gathered = shade_whitted(path, hit, surface, shading);
  } else {
    gathered.light = vec4f(shade_view(path, surface, shading), 0.0);
  }
  return gathered;
}

// Whether a ray goes on as if the surface were not there.
fn is_absent(path: ptr<function, Path>, hit: Hit, surface: Surface, shading: Shading) -> bool {
  let flags = shading.material.flags;
  let hidden = (has(flags, MATERIAL_HIDES_BACK) & !surface.front)
    | (has(flags, MATERIAL_CATCHES_SHADOWS) & ((INTEGRATOR != INTEGRATOR_PATH) | !surface.front));
  var absent = hidden & (path.bounces == 0u);
  if HAS_CUTAWAY & (INTEGRATOR != INTEGRATOR_PATH) {
    absent |= is_cut_away(hit, surface);
  }
  if HAS_SEE_THROUGH && (path.stage == STAGE_TRACE) & has(flags, MATERIAL_MASKED | MATERIAL_BLENDED) {
    let place = hash(hash(surface.object.number + path.dimension * 0x9e3779b9u) + hit.triangle) + path.bounces;
    let random = fraction_of(hash(hash(hash(path.key + path.sample) ^ place) + path.progress));
    // Depth and id have one ray a pixel, so a random choice would leave holes. They show an alpha of 0.5 or more.
    absent |= select(random, 0.5 * BELOW_ONE, params.view >= VIEW_DEPTH) >= coverage(shading);
  }
  return absent;
}

// The medium on the far side of a surface. Solids do not nest: leaving one leads to empty space.
fn medium_beyond(path: ptr<function, Path>, surface: Surface, bsdf: Bsdf) -> u32 {
  return select(select(0u, surface.object.material, surface.front), path.medium, bsdf.microfacet.thin);
}

// Adds in a compensated sum (Kahan 1965), which stays exact over millions of samples.
fn add_sample(pixel: ptr<function, Pixel>, sample: vec4f) {
  // Subnormals and NaN stay out of the totals, and a ceiling of 2^100 keeps them finite. Floats order as their bits do.
  let bits = bitcast<vec4u>(sample);
  let size = bits & vec4u(0x7fffffffu);
  let counts = (size > vec4u(bitcast<u32>(params.least_light))) & (size <= vec4u(0x7f800000u));
  let light = bitcast<vec4f>(select(vec4u(), (bits ^ size) | min(size, vec4u(0x71800000u)), counts));
  let addend = light.xyz - pixel.excess;
  let sum = pixel.sum.xyz + addend;
  pixel.excess = (sum - pixel.sum.xyz) - addend;
  pixel.sum = vec4f(sum, pixel.sum.w + light.w);
  pixel.count += 1u;
}
