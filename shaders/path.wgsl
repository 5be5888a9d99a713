// Unbiased path tracing, with light sampling, multiple importance sampling and Russian roulette.

fn shade_path(path: ptr<function, Path>, hit: Hit, surface: Surface, shading: Shading) -> Gathered {
  var gathered = Gathered();
  let emission = emitted(shading.material, surface.front);
  if largest(emission) > 0.0 {
    let light = path.throughput * weighted_emission(path, hit, surface, emission) * basic_share(path.medium);
    gathered.light = vec4f(capped(light, path.bounces), 0.0);
  }
  var cut_away = false;
  if HAS_CUTAWAY {
    cut_away = is_cut_away(hit, surface);
    // A lamp still shines. An unlit colour stands for reflected light, and goes with its surface.
    gathered.light = select(gathered.light, vec4f(), cut_away & has(shading.material.flags, MATERIAL_UNLIT));
  }

  let bsdf = bsdf_at(shading, surface, -path.ray.direction);
  if (path.bounces >= params.max_bounces) | cut_away {
    // Shadow rays pass through thin walls, so the rays that share their light by MIS must too.
    path.throughput *= select(select(vec3f(), passed_straight(bsdf), HAS_SEE_THROUGH), vec3f(1.0), cut_away);
    path.ray.after = hit;
  } else {
    var behind = vec4f();
    let catches = HAS_CATCHER & has(shading.material.flags, MATERIAL_CATCHES_SHADOWS) & (path.bounces == 0u);
    if HAS_CATCHER && catches {
      behind = backdrop(*path);
    }
    if HAS_LIGHTS && is_rough(bsdf) {
      gathered.shadow = sample_direct_light(path, surface, bsdf);
    }
    scatter(path, hit, surface, bsdf);
    if HAS_CATCHER && catches {
      gathered = catch_shadow(path, gathered.shadow, behind);
    }
  }
  path.stage = select(STAGE_DONE, STAGE_TRACE, largest(path.throughput) > 1e-20);
  return gathered;
}

// Holds light that has bounced more than once to the user's cap, and keeps its hue.
fn capped(light: vec3f, bounces: u32) -> vec3f {
  if params.clamp > 0.0 {
    return light * select(1.0, params.clamp / max(largest(light), params.clamp), bounces > 1u);
  }
  return light;
}

// Lights behind this normal are not worth picking. Zero if that holds for none.
fn receiving_normal(bsdf: Bsdf) -> vec3f {
  let other_normal = (bsdf.coat > 0.0) & (length_squared(bsdf.coat_normal - bsdf.normal) > TINY);
  return select(bsdf.normal, vec3f(), (bsdf.microfacet.glass > 0.0) | other_normal);
}

// Past the first bounce, a shadow ray that passes on less than this share of its light plays Russian roulette. That
// is a sixteenth of what white paint passes on head-on. More would add noise to softly lit scenes.
const FAINT_SHARE = 0.02f;

fn shadow_roulette(path: ptr<function, Path>, share: vec3f) -> f32 {
  let probability = largest(share) * (1.0 / FAINT_SHARE);
  // A cap would cut what the survivors gain.
  if (path.bounces == 0u) | (probability >= 1.0) | (params.clamp > 0.0) {
    return 1.0;
  }
  let u = fraction_of(hash(hash(path.key + path.sample) + path.dimension));
  return select(0.0, 1.0 / max(probability, 1e-7), u < probability);
}

fn sample_direct_light(path: ptr<function, Path>, surface: Surface, bsdf: Bsdf) -> Shadow {
  let light = sample_lights(viewpoint(surface), receiving_normal(bsdf), random_pair(path, 0u));
  let eval = eval_bsdf(bsdf, light.direction);
  let share = path.throughput * eval.value * mis_weight(light.pdf, eval.pdf);
  var color = share * light.irradiance * shadow_roulette(path, share);
  let transmitted = (bsdf.microfacet.glass > 0.0) & (dot3(bsdf.normal, light.direction) < 0.0);
  if HAS_SPECULAR {
    let medium = select(path.medium, medium_beyond(path, surface, bsdf), transmitted);
    if (medium != 0u) & (light.distance < DISTANT) {
      color *= survives_medium(medium, light.distance) * basic_share(medium);
    }
  }
  return shadow_toward(light, surface, transmitted, capped(color, path.bounces + 1u), path.slot);
}

// Russian roulette spares the paths above a weight that rises with each bounce. By measured efficiency, it rises
// faster on matte surfaces with lights to aim at, which have gathered most of their light already; and faster
// still with many lights, where a bounce costs more.
fn survives_roulette(path: ptr<function, Path>, bsdf: Bsdf, u: ptr<function, f32>) -> bool {
  let with_lights = select(0.25, 1.25, params.light_count > 16u);
  let rise = select(0.06, with_lights, HAS_LIGHTS & (bsdf.microfacet_pmf < 0.5));
  let spared = min(f32(bitcast<i32>(path.bounces)) * rise - 0.25, 1.0);
  let weight = largest(path.throughput * bsdf.albedo);
  if weight < spared {
    let probability = weight / spared;
    path.throughput *= 1.0 / max(probability, 1e-20);
    return !picks_second(u, probability);
  }
  return true;
}

fn scatter(path: ptr<function, Path>, hit: Hit, surface: Surface, bsdf: Bsdf) {
  let random = random_pair(path, 1u);
  path.dimension += 2u;
  var u = random.x;
  let survives = survives_roulette(path, bsdf, &u);
  let sample = sample_bsdf(bsdf, vec2f(u, random.y));
  path.throughput *= select(vec3f(), sample.weight, survives);

  if HAS_SPECULAR && sample.transmitted {
    if bsdf.microfacet.thin & (sample.pdf == 0.0) {
      // The same ray goes on, as a shadow ray would.
      path.ray.after = hit;
      return;
    }
    path.medium = medium_beyond(path, surface, bsdf);
  }
  path.ray = new_ray(offset_ray_origin(surface, sample.wi, sample.transmitted), sample.wi, FAR);
  path.normal = receiving_normal(bsdf);
  path.pdf = sample.pdf;
  path.bounces += 1u;
}

// The part of a lamp's emission that is counted where a path hits it. Shadow rays bring the rest.
fn weighted_emission(path: ptr<function, Path>, hit: Hit, surface: Surface, emission: vec3f) -> vec3f {
  let object = surface.object;
  if !HAS_LIGHTS | (object.light == 0u) | ((path.pdf == 0.0) & !HAS_OVERLAPPING_LAMPS) {
    return emission;
  }
  var address = object.light;
  if HAS_MESHES && has(object.flags, OBJECT_MESH) {
    address = heap_word(object.light, hit.triangle);
  }
  if address == 0u {
    return emission;
  }
  let foremost = foremost_lamp(address, surface.position, path.ray.direction);
  let light = load_light(foremost);
  let pdf = lamp_pdf(light, path.ray.origin, path.ray.direction, hit.distance);
  let weight = mis_weight(path.pdf, pdf * light_pmf(light.trail, path.ray.origin, path.normal));
  let is_covered = HAS_OVERLAPPING_LAMPS & (foremost != address) & !has(object.flags, OBJECT_MAPPED);
  return select(emission, light.emission, is_covered) * weight;
}

// The share of the sky's light that is counted where a path escapes.
fn sky_weight(path: Path) -> f32 {
  if (HAS_SKY_IMAGE & HAS_LIGHTS) && (params.sky.light != 0u) & (path.pdf > 0.0) {
    let probability = light_pmf(load_light(params.sky.light).trail, path.ray.origin, path.normal);
    return mis_weight(path.pdf, sky_pdf(path.ray.direction) * probability);
  }
  return 1.0;
}

// What a path gains if its ray hits nothing.
fn backdrop(path: Path) -> vec4f {
  if (params.sky.transparent != 0u) & (path.bounces == 0u) {
    return vec4f(0.0, 0.0, 0.0, average(path.throughput));
  }
  return vec4f(capped(path.throughput * sky_radiance(path.ray.direction) * sky_weight(path), path.bounces), 0.0);
}

// A shadow catcher shows what is `behind` it, unless one of the two rays that would light it is blocked.
// The ray is chosen by the light that it would bring, so open ground is free of noise.
fn catch_shadow(path: ptr<function, Path>, to_light: Shadow, behind: vec4f) -> Gathered {
  let from_light = luminance(to_light.light.xyz);
  let from_both = from_light + luminance(backdrop(*path).xyz);
  path.throughput = vec3f();
  var shadow = Shadow(path.ray, behind, path.slot);
  if random_pair(path, 0u).x * from_both + TINY < from_light {
    shadow.ray = to_light.ray;
  }
  return Gathered(vec4f(), shadow);
}
