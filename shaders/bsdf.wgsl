// glTF's layered material as four lobes. From the top: a clear coat; sheen; GGX facets that reflect and
// transmit; a Lambert base. Each layer gets the light that those above it leave, so none is ever added.
//
// A value includes the cosine at `wi`, a pdf is per steradian, and a sample's weight is their ratio. They
// carry basic radiance, so a refraction scales nothing, and a solid that is open or inside out makes no light.

// The material as seen from one direction. Each colour has its layer's share of the light in it.
struct Bsdf {
  wo: vec3f,
  normal: vec3f,
  diffuse: vec3f,
  microfacet: MicrofacetLobe,
  sheen: vec3f,
  sheen_roughness: f32,
  coat: f32,
  coat_alpha: f32,
  coat_normal: vec3f,
  // The probability of sampling each lobe, given that none before it was chosen. A cosine lobe takes the rest.
  coat_pmf: f32,
  microfacet_pmf: f32,
  sheen_pmf: f32,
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
  let pbr = shading.pbr;
  var light_left = 1.0;
  var layers_albedo = vec3f();
  if HAS_LAYERS {
    if pbr.clearcoat > TINY {
      bsdf.coat_normal = visible_normal(shading.coat_normal, surface.normal, wo);
      bsdf.coat_alpha = square(pbr.clearcoat_roughness);
      let split = ggx_albedo(dot3(bsdf.coat_normal, wo), pbr.clearcoat_roughness);
      bsdf.coat = pbr.clearcoat * multiple_scattering(split, vec3f(COAT_F0)).x;
      light_left -= bsdf.coat * (split.x * COAT_F0 + split.y);
      bsdf.coat_pmf = 1.0 - light_left;
    }
    if largest(pbr.sheen_color) > TINY {
      let albedo = albedo_lookup(params.sheen_albedo, dot3(bsdf.normal, wo), pbr.sheen_roughness).x;
      // At grazing angles the model would return more than it gets.
      bsdf.sheen = pbr.sheen_color * (light_left / max(albedo, 1.0));
      bsdf.sheen_roughness = pbr.sheen_roughness;
      layers_albedo = bsdf.sheen * albedo;
      light_left = max(light_left - largest(layers_albedo), 0.0);
    }
    bsdf.diffuse *= light_left;
  }
  var microfacet_albedo = vec3f();
  if HAS_SPECULAR && pbr.metallic + pbr.specular + pbr.transmission > TINY {
    microfacet_albedo = add_microfacet_lobe(&bsdf, shading, surface.front, light_left);
  }
  if (HAS_SPECULAR | HAS_LAYERS) && has(shading.material.flags, MATERIAL_PBR) {
    let matte = bsdf.diffuse + layers_albedo;
    bsdf.albedo = matte + microfacet_albedo + bsdf.coat_pmf;
    let below_coat = average(matte) + average(microfacet_albedo);
    bsdf.microfacet_pmf /= max(below_coat, TINY);
    bsdf.sheen_pmf = min(average(layers_albedo) / max(below_coat * (1.0 - bsdf.microfacet_pmf), TINY), 1.0);
    bsdf.coat_pmf /= max(bsdf.coat_pmf + below_coat, TINY);
  }
  return bsdf;
}

fn coat_reflectance(bsdf: Bsdf, cosine: f32) -> f32 {
  return bsdf.coat * (COAT_F0 + (1.0 - COAT_F0) * schlick(cosine));
}

// The light that goes straight through a smooth, thin wall.
fn passed_straight(bsdf: Bsdf) -> vec3f {
  let straight = bsdf.microfacet.thin & (bsdf.microfacet.alpha < SMOOTH_ALPHA);
  return select(vec3f(), facet_split(bsdf.microfacet, dot3(bsdf.normal, bsdf.wo)).transmitted, straight);
}

// Whether some lobe is spread out, so that aiming at a light can help.
fn is_rough(bsdf: Bsdf) -> bool {
  return (largest(bsdf.diffuse + bsdf.sheen) > TINY) | (max(bsdf.microfacet.alpha, bsdf.coat_alpha) >= SMOOTH_ALPHA);
}

struct BsdfEval {
  value: vec3f,
  pdf: f32,
}

// Leaves out the lobes that are perfectly smooth.
fn eval_bsdf(bsdf: Bsdf, wi: vec3f) -> BsdfEval {
  let cos_i = max(dot3(bsdf.normal, wi), 0.0);
  let lambert = cos_i * (1.0 / PI);
  var eval = BsdfEval(bsdf.diffuse * lambert, (1.0 - bsdf.microfacet_pmf) * lambert);
  if HAS_SPECULAR && bsdf.microfacet.alpha >= SMOOTH_ALPHA {
    let microfacet = eval_microfacet(bsdf.microfacet, bsdf.normal, bsdf.wo, wi);
    eval.value += microfacet.value;
    eval.pdf += microfacet.pdf * bsdf.microfacet_pmf;
  }
  if HAS_LAYERS {
    if largest(bsdf.sheen) > TINY {
      eval.value += bsdf.sheen * (sheen_brdf(bsdf.normal, bsdf.wo, wi, bsdf.sheen_roughness) * cos_i);
      let pdf = sheen_pdf(cos_i, bsdf.sheen_roughness);
      eval.pdf += (1.0 - bsdf.microfacet_pmf) * bsdf.sheen_pmf * (pdf - lambert);
    }
    eval.pdf *= 1.0 - bsdf.coat_pmf;
    let coat_cosine = dot3(bsdf.coat_normal, wi);
    if (bsdf.coat_alpha >= SMOOTH_ALPHA) & (coat_cosine > 0.0) {
      let facet = unit(bsdf.wo + wi);
      let terms = ggx_visibility(dot3(bsdf.coat_normal, bsdf.wo), coat_cosine, bsdf.coat_alpha)
        * (0.25 * ggx_ndf(bsdf.coat_normal, facet, bsdf.coat_alpha));
      eval.value += coat_reflectance(bsdf, dot3(bsdf.wo, facet)) * terms.y;
      eval.pdf += bsdf.coat_pmf * terms.x;
    }
  }
  return eval;
}

struct BsdfSample {
  wi: vec3f,
  // 0 if the sample is void.
  weight: vec3f,
  // 0 for a perfectly smooth lobe.
  pdf: f32,
  transmitted: bool,
}

fn sample_bsdf(bsdf: Bsdf, random: vec2f) -> BsdfSample {
  var u = random.x;
  var on_coat = false;
  var on_microfacet = false;
  if HAS_LAYERS && bsdf.coat_pmf > TINY {
    on_coat = !picks_second(&u, bsdf.coat_pmf);
  }
  if HAS_SPECULAR && !on_coat & (bsdf.microfacet_pmf > TINY) {
    on_microfacet = !picks_second(&u, bsdf.microfacet_pmf);
  }

  var sample = BsdfSample();
  if on_coat | on_microfacet {
    let normal = select(bsdf.normal, bsdf.coat_normal, on_coat);
    let alpha = select(bsdf.microfacet.alpha, bsdf.coat_alpha, on_coat);
    var facet = normal;
    var reflect_u = u;
    var entropy = 0u;
    if alpha >= SMOOTH_ALPHA {
      facet = sample_facet(normal, bsdf.wo, alpha, vec2f(u, random.y));
      entropy = hash(bitcast<u32>(random.x) ^ hash(bitcast<u32>(random.y)));
      reflect_u = fraction_of(entropy);
    }
    let cosine = dot3(bsdf.wo, facet);
    let split = facet_split(bsdf.microfacet, cosine);
    sample.wi = mirror(bsdf.wo, facet);
    sample.transmitted = on_microfacet & (reflect_u >= split.reflect_pmf);
    if sample.transmitted {
      let bent = refracted(bsdf.wo, facet, bsdf.microfacet.eta);
      sample.wi = select(bent, -mirror(sample.wi, normal), bsdf.microfacet.thin);
    }
    sample.wi = unit(sample.wi);
    if alpha < SMOOTH_ALPHA {
      sample.weight = smooth_weight(bsdf, split, cosine, on_coat, sample.transmitted);
      return sample;
    }
    if on_microfacet & rescatters(bsdf.microfacet) {
      rescatter(bsdf, &sample, entropy);
    }
    // A facet can send light to the wrong side of the surface.
    if (dot3(normal, sample.wi) < 0.0) != sample.transmitted {
      return sample;
    }
  } else if HAS_LAYERS && (bsdf.sheen_pmf > TINY) && !picks_second(&u, bsdf.sheen_pmf) {
    sample.wi = unit_again(around(bsdf.normal, sample_sheen(bsdf.sheen_roughness, vec2f(u, random.y))));
  } else {
    sample.wi = unit_again(sample_cosine(bsdf.normal, vec2f(u, random.y)));
  }
  let eval = eval_bsdf(bsdf, sample.wi);
  sample.weight = eval.value * (1.0 / max(eval.pdf, 1e-12));
  sample.pdf = eval.pdf;
  return sample;
}

fn smooth_weight(bsdf: Bsdf, split: Split, cosine: f32, on_coat: bool, transmitted: bool) -> vec3f {
  let side_pmf = select(split.reflect_pmf, 1.0 - split.reflect_pmf, transmitted);
  let pmf = select((1.0 - bsdf.coat_pmf) * bsdf.microfacet_pmf * side_pmf, bsdf.coat_pmf, on_coat);
  let of_microfacet = select(split.reflected, split.transmitted, transmitted);
  return select(of_microfacet, vec3f(coat_reflectance(bsdf, cosine)), on_coat) * (1.0 / max(pmf, 1e-12));
}
