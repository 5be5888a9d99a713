// Whitted 1980, "An Improved Illumination Model for Shaded Display":
//
//   L = emission + ambient kd + sum over lights of T E (kd / pi (n.l) + ks (s + 2) / (2 pi) (r.v)^s)
//     + kr L(reflected) + kt L(refracted)
//
// A step casts one shadow ray, so a hit is revisited for each light.

const PHONG_EXPONENT_CAP = 2000.0f;

// With more lights than this, each hit picks a few at random.
const WHITTED_LIGHTS = 64u;
const WHITTED_PICKS = 16u;

// The lighter ray of a fork is followed first, and has at most half of the fork's weight. So nine forks
// reach a negligible weight at any depth, and few rays fork again after that.
const BRANCH_STACK = 16u;
const NEGLIGIBLE = 1.0f / 512.0;

fn shade_whitted(path: ptr<function, Path>, hit: Hit, surface: Surface, shading: Shading) -> Gathered {
  var gathered = Gathered();
  let first_visit = path.stage == STAGE_TRACE;
  if first_visit {
    gathered.light = vec4f(path.throughput * emitted(shading.material, surface.front), 0.0);
  }
  if (path.bounces >= params.max_bounces) | has(shading.material.flags, MATERIAL_UNLIT) {
    resume_branch(path);
    return gathered;
  }

  let bsdf = bsdf_at(polished(shading), surface, -path.ray.direction);
  let kd = shading.material.color * ((1.0 - shading.pbr.metallic) * (1.0 - shading.pbr.transmission));
  if first_visit {
    gathered.light += vec4f(path.throughput * params.ambient * kd, 0.0);
  }
  if HAS_LIGHTS && params.light_count > 0u {
    let index = path.progress >> 16u;
    let light = whitted_light(path, index, viewpoint(surface), bsdf.normal);
    let color = path.throughput * light.irradiance * phong(bsdf, kd, shading.pbr.roughness, light.direction);
    gathered.shadow = shadow_toward(light, surface, false, color, path.slot);
    if index + 1u < select(params.light_count, WHITTED_PICKS, params.light_count > WHITTED_LIGHTS) {
      path.progress += 1u << 16u;
      path.ray.after = hit;
      path.stage = STAGE_REVISIT;
      return gathered;
    }
    path.progress &= 0xffffu;
  }
  if HAS_SPECULAR && largest(bsdf.microfacet.f0 + bsdf.microfacet.f90_minus_f0) + bsdf.microfacet.glass > TINY {
    fork_rays(path, surface, bsdf);
  } else {
    resume_branch(path);
  }
  return gathered;
}

// The material as a perfect mirror or window, without its upper layers.
fn polished(shading: Shading) -> Shading {
  var plain = shading;
  plain.pbr.roughness = 0.0;
  plain.pbr.clearcoat = 0.0;
  plain.pbr.sheen_color = vec3f();
  return plain;
}

fn whitted_light(path: ptr<function, Path>, index: u32, origin: vec3f, normal: vec3f) -> LightSample {
  let random = random_pair(path, 0u);
  path.dimension += 1u;
  var u = random.x;
  var pick = Pick(params.lights + index * LIGHT_ROWS, 1.0);
  if params.light_count > WHITTED_LIGHTS {
    u = min((f32(index) + u) * (1.0 / f32(WHITTED_PICKS)), BELOW_ONE);
    pick = pick_light(origin, normal, &u, bitcast<u32>(random.y));
    pick.pmf *= f32(WHITTED_PICKS);
  }
  var light = sample_light(pick.light, origin, vec2f(u, random.y));
  light.irradiance *= 1.0 / max(pick.pmf, 1e-20);
  return light;
}

fn phong(bsdf: Bsdf, kd: vec3f, roughness: f32, to_light: vec3f) -> vec3f {
  let cosine = dot3(bsdf.normal, to_light);
  var value = kd * (cosine / PI);
  let ks = bsdf.microfacet.f0 + bsdf.microfacet.glass_f0 * bsdf.microfacet.glass;
  let s = min(2.0 / max(square(square(roughness)), 1e-12) - 2.0, PHONG_EXPONENT_CAP);
  let alignment = min(dot3(mirror(to_light, bsdf.normal), bsdf.wo), 1.0);
  // Further out, the highlight is below e^-20 of its peak, and not worth a shadow ray.
  if (largest(ks) > 0.0) & (s * (1.0 - alignment) < 20.0) {
    value += ks * ((s + 2.0) / TAU * power(alignment, s));
  }
  return select(vec3f(), value, cosine > 0.0);
}

fn fork_rays(path: ptr<function, Path>, surface: Surface, bsdf: Bsdf) {
  let split = facet_split(bsdf.microfacet, dot3(bsdf.normal, bsdf.wo));
  let bounces = path.bounces + 1u;
  let mirrored = unit(mirror(bsdf.wo, bsdf.normal));
  var heavy = Branch(
    offset_ray_origin(surface, mirrored, false), bounces, mirrored, path.medium, path.throughput * split.reflected);
  var light = Branch();
  if bsdf.microfacet.glass > 0.0 {
    let through = select(unit(refracted(bsdf.wo, bsdf.normal, bsdf.microfacet.eta)), -bsdf.wo, bsdf.microfacet.thin);
    light = Branch(
      offset_ray_origin(surface, through, true), bounces, through, medium_beyond(path, surface, bsdf),
      path.throughput * split.transmitted);
  }
  let random = hash(hash(path.key + path.sample) + path.dimension);
  path.dimension += 1u;
  heavy.throughput *= thinning(heavy, random);
  light.throughput *= thinning(light, hash(random));
  if average(light.throughput) > average(heavy.throughput) {
    let heavier = light;
    light = heavy;
    heavy = heavier;
  }
  if (average(light.throughput) > TINY) & (path.progress < BRANCH_STACK) {
    save_branch(branch_address(path), heavy);
    path.progress += 1u;
    follow_branch(path, light);
  } else if average(heavy.throughput) > TINY {
    follow_branch(path, heavy);
  } else {
    resume_branch(path);
  }
}

// Many negligible rays add up, so a few at random go on and stand for the rest.
fn thinning(branch: Branch, random: u32) -> f32 {
  let pmf = min(average(branch.throughput) * (1.0 / NEGLIGIBLE), 1.0);
  return select(0.0, 1.0 / max(pmf, TINY), fraction_of(random) < pmf);
}

fn branch_address(path: ptr<function, Path>) -> u32 {
  return (path.slot * BRANCH_STACK + path.progress) * BRANCH_ROWS;
}

fn follow_branch(path: ptr<function, Path>, branch: Branch) {
  path.ray = new_ray(branch.origin, branch.direction, FAR);
  path.throughput = branch.throughput;
  path.bounces = branch.bounces;
  path.medium = branch.medium;
  path.stage = STAGE_TRACE;
}

// Takes up the last branch that was parked, or ends the path.
fn resume_branch(path: ptr<function, Path>) {
  path.stage = STAGE_DONE;
  if INTEGRATOR == INTEGRATOR_WHITTED {
    if path.progress > 0u {
      path.progress -= 1u;
      follow_branch(path, restore_branch(branch_address(path)));
    }
  }
}
