// A material's GGX microfacet lobe, which reflects as metal and dielectric do, and refracts as glass does.

struct MicrofacetLobe {
  alpha: f32,
  // Metal and opaque dielectric reflect `f0 + f90_minus_f0 * schlick(cosine)`.
  f0: vec3f,
  f90_minus_f0: vec3f,
  // Glass follows Fresnel's equations, rescaled to run from `glass_f0` to `glass_f90`.
  glass: f32,
  glass_f0: vec3f,
  glass_f90: f32,
  tint: vec3f,
  eta: f32,
  // Light goes through without bending.
  thin: bool,
  // The chance that a sample is spent on the glass, and not on the opaque part.
  glass_pmf: f32,
  // In rough glass: the light that meets more than one facet, and the chance that a sample does.
  rescattered: f32,
  rescatter_pmf: f32,
}

fn ggx_albedo(cosine: f32, roughness: f32) -> vec2f {
  if square(roughness) >= SMOOTH_ALPHA {
    return albedo_lookup(params.ggx_albedo, cosine, roughness);
  }
  return vec2f(1.0 - schlick(cosine), schlick(cosine));
}

// The factor that makes up for light scattered more than once (Turquin 2019, "Practical Multiple
// Scattering Compensation for Microfacet Models").
fn multiple_scattering(split: vec2f, f0: vec3f) -> vec3f {
  return 1.0 + f0 * (1.0 / (split.x + split.y) - 1.0);
}

fn f0_of_ior(eta: f32) -> f32 {
  return square((eta - 1.0) / (eta + 1.0));
}

// Mixes metal, glass and coated diffuse as glTF does. Returns the facets' albedo, and leaves their weight among the
// lobes in `microfacet_pmf`.
fn add_microfacet_lobe(bsdf: ptr<function, Bsdf>, shading: Shading, front: bool, light: f32) -> vec3f {
  let pbr = shading.pbr;
  let color = shading.material.color;
  let cosine = dot3(bsdf.normal, bsdf.wo);
  let split = ggx_albedo(cosine, pbr.roughness);
  let f0 = min(pbr.specular_color * f0_of_ior(pbr.ior), vec3f(1.0)) * pbr.specular;
  let opaque_share = (1.0 - pbr.metallic) * (1.0 - pbr.transmission);
  let glass_share = light * (1.0 - pbr.metallic) * pbr.transmission;
  let metal = multiple_scattering(split, color) * (light * pbr.metallic);
  let dielectric = multiple_scattering(split, f0);
  let opaque = dielectric * (light * opaque_share);

  bsdf.diffuse *= opaque_share * max(1.0 - largest(dielectric * (f0 * split.x + pbr.specular * split.y)), 0.0);
  var microfacet = MicrofacetLobe();
  microfacet.alpha = square(pbr.roughness);
  microfacet.f0 = metal * color + opaque * f0;
  microfacet.f90_minus_f0 = metal * (1.0 - color) + opaque * (pbr.specular - f0);
  let kept = split.x + split.y;
  let opaque_albedo = microfacet.f0 * kept + microfacet.f90_minus_f0 * split.y;
  // Facets send many samples of a very rough lobe below the horizon, and the weights of the rest multiply into
  // fireflies. So the cosine lobe samples the share that is scattered more than once.
  bsdf.microfacet_pmf = glass_share + average(opaque_albedo) * min(kept, 1.0);
  if glass_share > TINY {
    microfacet.thin = !has(shading.material.flags, MATERIAL_SOLID);
    microfacet.glass = glass_share / select(1.0, kept, microfacet.thin);
    microfacet.glass_pmf = glass_share / bsdf.microfacet_pmf;
    if rescatters(microfacet) {
      var sides = vec2f(kept);
      if !microfacet.thin {
        sides = albedo_lookup(pbr.glass_albedo, cosine, pbr.roughness);
      }
      let lost = max(1.0 - select(sides.y, sides.x, front), 1e-6);
      microfacet.rescattered = select(glass_share * lost, 0.0, microfacet.thin);
      microfacet.rescatter_pmf = microfacet.glass_pmf * lost + (1.0 - microfacet.glass_pmf) * max(1.0 - kept, 0.0);
    }
    microfacet.glass_f0 = f0;
    microfacet.glass_f90 = pbr.specular;
    microfacet.tint = color;
    microfacet.eta = select(1.0 / pbr.ior, pbr.ior, front | microfacet.thin);
  }
  bsdf.microfacet = microfacet;
  return opaque_albedo + glass_share;
}

// Light may cross rough glass dozens of times, and scaled-up weights would multiply into noise.
// So here the light that a facet shadows goes on in a cosine lobe to either side, with its weight unchanged.
// A thin wall keeps the scaled lobe as its value, and only samples that way.
fn rescatters(microfacet: MicrofacetLobe) -> bool {
  return (microfacet.glass > 0.0) & (microfacet.alpha >= SMOOTH_ALPHA);
}

// The share of diffuse light that a dielectric reflects. Kulla and Conty 2017, "Revisiting Physically Based
// Shading at Imageworks", fit it from outside; from inside it follows by reciprocity.
fn diffuse_reflectance(eta: f32) -> f32 {
  let ior = max(eta, 1.0 / eta);
  let outside = min((ior - 1.0) / (4.08567 + 1.00071 * ior), 0.99);
  return select(1.0 - (1.0 - outside) * eta * eta, outside, eta > 1.0);
}

// What one facet does with the light that meets it.
struct Split {
  reflected: vec3f,
  transmitted: vec3f,
  // The chance of sampling the reflection.
  reflect_pmf: f32,
}

fn facet_split(microfacet: MicrofacetLobe, cosine: f32) -> Split {
  var split = Split(microfacet.f0 + microfacet.f90_minus_f0 * schlick(cosine), vec3f(), 1.0);
  if microfacet.glass > 0.0 {
    let exact = fresnel(cosine, microfacet.eta);
    let f0 = f0_of_ior(microfacet.eta);
    let rescaled = blend3(microfacet.glass_f0, vec3f(microfacet.glass_f90), (exact - f0) / (1.0 - f0));
    let total = refracted_cosine_squared(cosine, microfacet.eta) <= 0.0;
    let reflectance = select(clamp(rescaled, vec3f(0.0), vec3f(1.0)), vec3f(1.0), total);
    split.reflected += reflectance * microfacet.glass;
    split.transmitted = microfacet.tint * (microfacet.glass * (1.0 - largest(reflectance)));
    split.reflect_pmf = 1.0 - select(microfacet.glass_pmf * (1.0 - exact), 0.0, total);
  }
  return split;
}

// Walter et al. 2007, equations 16, 17, 20 and 21. A thin wall transmits its reflection lobe, mirrored.
fn eval_microfacet(microfacet: MicrofacetLobe, normal: vec3f, wo: vec3f, wi: vec3f) -> BsdfEval {
  let cos_i = dot3(normal, wi);
  let transmitted = cos_i < 0.0;
  var facet = unit(wo + wi - normal * (2.0 * min(cos_i, 0.0)));
  var jacobian = 0.25;
  if transmitted & !microfacet.thin & (microfacet.glass > 0.0) {
    facet = facing(unit(wo + wi * microfacet.eta), normal);
    let on_o = max(dot3(wo, facet), 0.0);
    let on_i = max(-dot3(wi, facet), 0.0);
    jacobian = on_o * on_i * square(microfacet.eta) / max(square(on_o - microfacet.eta * on_i), 1e-12);
  }
  let split = facet_split(microfacet, dot3(wo, facet));
  let terms = ggx_visibility(dot3(normal, wo), abs(cos_i), microfacet.alpha)
    * (ggx_ndf(normal, facet, microfacet.alpha) * jacobian);
  let pdf = select(terms.x, terms.y, rescatters(microfacet));
  var eval = BsdfEval(
    select(split.reflected, split.transmitted, transmitted) * terms.y,
    select(split.reflect_pmf, 1.0 - split.reflect_pmf, transmitted) * pdf);
  if rescatters(microfacet) {
    let reflectance = diffuse_reflectance(microfacet.eta);
    let lobe = select(reflectance, 1.0 - reflectance, transmitted) * abs(cos_i) * (1.0 / PI);
    eval.value += select(vec3f(1.0), microfacet.tint, transmitted) * (microfacet.rescattered * lobe);
    eval.pdf += microfacet.rescatter_pmf * lobe;
  }
  return eval;
}

// Another microfacet blocks the sampled direction with probability 1 - G2 / G1. It is then drawn anew from a cosine lobe.
fn rescatter(bsdf: Bsdf, sample: ptr<function, BsdfSample>, entropy: u32) {
  let cos_i = dot3(bsdf.normal, sample.wi) * select(1.0, -1.0, sample.transmitted);
  if fraction_of(hash(entropy + 1u)) >= unshadowed(dot3(bsdf.normal, bsdf.wo), cos_i, bsdf.microfacet.alpha) {
    var u = fraction_of(hash(entropy + 2u));
    sample.transmitted = picks_second(&u, diffuse_reflectance(bsdf.microfacet.eta));
    let side = select(bsdf.normal, -bsdf.normal, sample.transmitted);
    sample.wi = unit(sample_cosine(side, vec2f(u, fraction_of(hash(entropy + 3u)))));
  }
}
