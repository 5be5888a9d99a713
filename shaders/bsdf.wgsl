// glTF's layered material as four lobes. From the top: a clear coat; sheen; GGX facets that reflect and
// transmit; a Lambert base. Each layer gets the light that those above it leave, so none is ever added.
//
// A value includes the cosine at `wi`, a density is per steradian, and a sample's weight is their ratio. They
// carry basic radiance, so a refraction scales nothing, and a solid that is open or inside out makes no light.

// The material as seen from one direction. Each colour has its layer's share of the light in it.
struct Bsdf {
  wo: vec3f,
  normal: vec3f,
  diffuse: vec3f,
  facets: Facets,
  sheen: vec3f,
  sheen_roughness: f32,
  coat: f32,
  coat_alpha: f32,
  coat_normal: vec3f,
  // The chances of sampling the coat, then the facets, then the sheen. A cosine lobe takes the rest.
  coat_chance: f32,
  facet_chance: f32,
  sheen_chance: f32,
  // About how much light the surface returns.
  albedo: vec3f,
}

const COAT_F0 = 0.04f;

fn bsdf_at(shading: Shading, surface: Surface, wo: vec3f) -> Bsdf {
  var bsdf = Bsdf();
  bsdf.wo = wo;
  bsdf.normal = shading.normal;
  if HAS_MESHES | HAS_MAPS {
    bsdf.normal = visible_normal(shading.normal, surface.normal, wo);
  }
  bsdf.diffuse = select(shading.material.color, vec3f(), has(shading.material.flags, MATERIAL_UNLIT));
  bsdf.albedo = bsdf.diffuse;
  let finish = shading.finish;
  var light_left = 1.0;
  var layers_albedo = vec3f();
  if HAS_LAYERS {
    if finish.clearcoat > TINY {
      bsdf.coat_normal = visible_normal(shading.coat_normal, surface.normal, wo);
      bsdf.coat_alpha = square(finish.clearcoat_roughness);
      let split = ggx_albedo(dot3(bsdf.coat_normal, wo), finish.clearcoat_roughness);
      bsdf.coat = finish.clearcoat * multiple_scattering(split, vec3f(COAT_F0)).x;
      light_left -= bsdf.coat * (split.x * COAT_F0 + split.y);
      bsdf.coat_chance = 1.0 - light_left;
    }
    if largest(finish.sheen_color) > TINY {
      let albedo = albedo_lookup(params.sheen_albedo, dot3(bsdf.normal, wo), finish.sheen_roughness).x;
      // At grazing angles the model would return more than it gets.
      bsdf.sheen = finish.sheen_color * (light_left / max(albedo, 1.0));
      bsdf.sheen_roughness = finish.sheen_roughness;
      layers_albedo = bsdf.sheen * albedo;
      light_left = max(light_left - largest(layers_albedo), 0.0);
    }
    bsdf.diffuse *= light_left;
  }
  var facets_albedo = vec3f();
  if HAS_SPECULAR && finish.metallic + finish.specular + finish.transmission > TINY {
    facets_albedo = add_facets(&bsdf, shading, surface.front, light_left);
  }
  if (HAS_SPECULAR | HAS_LAYERS) && has(shading.material.flags, MATERIAL_FINISHED) {
    let matte = bsdf.diffuse + layers_albedo;
    bsdf.albedo = matte + facets_albedo + bsdf.coat_chance;
    let below_coat = average(matte) + average(facets_albedo);
    bsdf.facet_chance /= max(below_coat, TINY);
    bsdf.sheen_chance = min(average(layers_albedo) / max(below_coat * (1.0 - bsdf.facet_chance), TINY), 1.0);
    bsdf.coat_chance /= max(bsdf.coat_chance + below_coat, TINY);
  }
  return bsdf;
}

fn coat_reflectance(bsdf: Bsdf, cosine: f32) -> f32 {
  return bsdf.coat * (COAT_F0 + (1.0 - COAT_F0) * schlick(cosine));
}

// The light that goes straight through a smooth, thin wall.
fn passed_straight(bsdf: Bsdf) -> vec3f {
  let straight = bsdf.facets.thin & (bsdf.facets.alpha < SMOOTH_ALPHA);
  return select(vec3f(), facet_split(bsdf.facets, dot3(bsdf.normal, bsdf.wo)).transmitted, straight);
}

// Whether some lobe is spread out, so that aiming at a light can help.
fn is_rough(bsdf: Bsdf) -> bool {
  return (largest(bsdf.diffuse + bsdf.sheen) > TINY) | (max(bsdf.facets.alpha, bsdf.coat_alpha) >= SMOOTH_ALPHA);
}

struct Response {
  value: vec3f,
  density: f32,
}

// Leaves out the lobes that are perfectly smooth.
fn bsdf_response(bsdf: Bsdf, wi: vec3f) -> Response {
  let cos_i = max(dot3(bsdf.normal, wi), 0.0);
  let lambert = cos_i * (1.0 / PI);
  var response = Response(bsdf.diffuse * lambert, (1.0 - bsdf.facet_chance) * lambert);
  if HAS_SPECULAR && bsdf.facets.alpha >= SMOOTH_ALPHA {
    let facets = facets_response(bsdf.facets, bsdf.normal, bsdf.wo, wi);
    response.value += facets.value;
    response.density += facets.density * bsdf.facet_chance;
  }
  if HAS_LAYERS {
    if largest(bsdf.sheen) > TINY {
      response.value += bsdf.sheen * (sheen_brdf(bsdf.normal, bsdf.wo, wi, bsdf.sheen_roughness) * cos_i);
      let density = sheen_density(cos_i, bsdf.sheen_roughness);
      response.density += (1.0 - bsdf.facet_chance) * bsdf.sheen_chance * (density - lambert);
    }
    response.density *= 1.0 - bsdf.coat_chance;
    let coat_cosine = dot3(bsdf.coat_normal, wi);
    if (bsdf.coat_alpha >= SMOOTH_ALPHA) & (coat_cosine > 0.0) {
      let facet = unit(bsdf.wo + wi);
      let terms = ggx_visibility(dot3(bsdf.coat_normal, bsdf.wo), coat_cosine, bsdf.coat_alpha)
        * (0.25 * ggx_density(bsdf.coat_normal, facet, bsdf.coat_alpha));
      response.value += coat_reflectance(bsdf, dot3(bsdf.wo, facet)) * terms.y;
      response.density += bsdf.coat_chance * terms.x;
    }
  }
  return response;
}

struct Scattered {
  wi: vec3f,
  // 0 if the sample is void.
  weight: vec3f,
  // 0 for a perfectly smooth lobe.
  density: f32,
  transmitted: bool,
}

fn sample_bsdf(bsdf: Bsdf, random: vec2f) -> Scattered {
  var u = random.x;
  var on_coat = false;
  var on_facets = false;
  if HAS_LAYERS && bsdf.coat_chance > TINY {
    on_coat = !picks_second(&u, bsdf.coat_chance);
  }
  if HAS_SPECULAR && !on_coat & (bsdf.facet_chance > TINY) {
    on_facets = !picks_second(&u, bsdf.facet_chance);
  }

  var sample = Scattered();
  if on_coat | on_facets {
    let normal = select(bsdf.normal, bsdf.coat_normal, on_coat);
    let alpha = select(bsdf.facets.alpha, bsdf.coat_alpha, on_coat);
    var facet = normal;
    var reflect_u = u;
    var entropy = 0u;
    if alpha >= SMOOTH_ALPHA {
      facet = sample_facet(normal, bsdf.wo, alpha, vec2f(u, random.y));
      entropy = hash(bitcast<u32>(random.x) ^ hash(bitcast<u32>(random.y)));
      reflect_u = fraction_of(entropy);
    }
    let cosine = dot3(bsdf.wo, facet);
    let split = facet_split(bsdf.facets, cosine);
    sample.wi = mirror(bsdf.wo, facet);
    sample.transmitted = on_facets & (reflect_u >= split.reflect_chance);
    if sample.transmitted {
      sample.wi = select(refracted(bsdf.wo, facet, bsdf.facets.eta), -mirror(sample.wi, normal), bsdf.facets.thin);
    }
    sample.wi = unit(sample.wi);
    if alpha < SMOOTH_ALPHA {
      sample.weight = smooth_weight(bsdf, split, cosine, on_coat, sample.transmitted);
      return sample;
    }
    if on_facets & rescatters(bsdf.facets) {
      rescatter(bsdf, &sample, entropy);
    }
    // A facet can send light to the wrong side of the surface.
    if (dot3(normal, sample.wi) < 0.0) != sample.transmitted {
      return sample;
    }
  } else if HAS_LAYERS && (bsdf.sheen_chance > TINY) && !picks_second(&u, bsdf.sheen_chance) {
    sample.wi = unit_again(around(bsdf.normal, sample_sheen(bsdf.sheen_roughness, vec2f(u, random.y))));
  } else {
    sample.wi = unit_again(sample_cosine(bsdf.normal, vec2f(u, random.y)));
  }
  let response = bsdf_response(bsdf, sample.wi);
  sample.weight = response.value * (1.0 / max(response.density, 1e-12));
  sample.density = response.density;
  return sample;
}

fn smooth_weight(bsdf: Bsdf, split: Split, cosine: f32, on_coat: bool, transmitted: bool) -> vec3f {
  let side_chance = select(split.reflect_chance, 1.0 - split.reflect_chance, transmitted);
  let chance = select((1.0 - bsdf.coat_chance) * bsdf.facet_chance * side_chance, bsdf.coat_chance, on_coat);
  let of_facets = select(split.reflected, split.transmitted, transmitted);
  return select(of_facets, vec3f(coat_reflectance(bsdf, cosine)), on_coat) * (1.0 / max(chance, 1e-12));
}
