// The GGX facets of a material, which reflect as metal and dielectric do, and refract as glass does.

struct Facets {
  alpha: f32,
  // Metal and opaque dielectric reflect `head_on + rise * schlick(cosine)`.
  head_on: vec3f,
  rise: vec3f,
  // Glass follows Fresnel's equations, rescaled to run from `glass_f0` to `glass_f90`.
  glass: f32,
  glass_f0: vec3f,
  glass_f90: f32,
  tint: vec3f,
  eta: f32,
  // Light goes through without bending.
  thin: bool,
  // The chance that a sample is spent on the glass, and not on the opaque part.
  glass_chance: f32,
  // In rough glass: the light that meets more than one facet, and the chance that a sample does.
  rescattered: f32,
  rescatter_chance: f32,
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

fn head_on_reflectance(eta: f32) -> f32 {
  return square((eta - 1.0) / (eta + 1.0));
}

// Mixes metal, glass and coated diffuse as glTF does. Returns the facets' albedo, and leaves their weight among the
// lobes in `facet_chance`.
fn add_facets(bsdf: ptr<function, Bsdf>, shading: Shading, front: bool, light: f32) -> vec3f {
  let finish = shading.finish;
  let color = shading.material.color;
  let cosine = dot3(bsdf.normal, bsdf.wo);
  let split = ggx_albedo(cosine, finish.roughness);
  let f0 = min(finish.specular_color * head_on_reflectance(finish.ior), vec3f(1.0)) * finish.specular;
  let opaque_share = (1.0 - finish.metallic) * (1.0 - finish.transmission);
  let glass_share = light * (1.0 - finish.metallic) * finish.transmission;
  let metal = multiple_scattering(split, color) * (light * finish.metallic);
  let dielectric = multiple_scattering(split, f0);
  let opaque = dielectric * (light * opaque_share);

  bsdf.diffuse *= opaque_share * max(1.0 - largest(dielectric * (f0 * split.x + finish.specular * split.y)), 0.0);
  var facets = Facets();
  facets.alpha = square(finish.roughness);
  facets.head_on = metal * color + opaque * f0;
  facets.rise = metal * (1.0 - color) + opaque * (finish.specular - f0);
  let kept = split.x + split.y;
  let opaque_albedo = facets.head_on * kept + facets.rise * split.y;
  // Facets send many samples of a very rough lobe below the horizon, and the weights of the rest multiply into
  // fireflies. So the cosine lobe samples the share that is scattered more than once.
  bsdf.facet_chance = glass_share + average(opaque_albedo) * min(kept, 1.0);
  if glass_share > TINY {
    facets.thin = !has(shading.material.flags, MATERIAL_SOLID);
    facets.glass = glass_share / select(1.0, kept, facets.thin);
    facets.glass_chance = glass_share / bsdf.facet_chance;
    if rescatters(facets) {
      var sides = vec2f(kept);
      if !facets.thin {
        sides = albedo_lookup(finish.glass_albedo, cosine, finish.roughness);
      }
      let lost = max(1.0 - select(sides.y, sides.x, front), 1e-6);
      facets.rescattered = select(glass_share * lost, 0.0, facets.thin);
      facets.rescatter_chance = facets.glass_chance * lost + (1.0 - facets.glass_chance) * max(1.0 - kept, 0.0);
    }
    facets.glass_f0 = f0;
    facets.glass_f90 = finish.specular;
    facets.tint = color;
    facets.eta = select(1.0 / finish.ior, finish.ior, front | facets.thin);
  }
  bsdf.facets = facets;
  return opaque_albedo + glass_share;
}

// Light may cross rough glass dozens of times, and scaled-up weights would multiply into noise.
// So here the light that a facet shadows goes on in a cosine lobe to either side, with its weight unchanged.
// A thin wall keeps the scaled lobe as its value, and only samples that way.
fn rescatters(facets: Facets) -> bool {
  return (facets.glass > 0.0) & (facets.alpha >= SMOOTH_ALPHA);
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
  reflect_chance: f32,
}

fn facet_split(facets: Facets, cosine: f32) -> Split {
  var split = Split(facets.head_on + facets.rise * schlick(cosine), vec3f(), 1.0);
  if facets.glass > 0.0 {
    let exact = fresnel(cosine, facets.eta);
    let f0 = head_on_reflectance(facets.eta);
    let rescaled = blend3(facets.glass_f0, vec3f(facets.glass_f90), (exact - f0) / (1.0 - f0));
    let total = refracted_cosine_squared(cosine, facets.eta) <= 0.0;
    let reflectance = select(clamp(rescaled, vec3f(0.0), vec3f(1.0)), vec3f(1.0), total);
    split.reflected += reflectance * facets.glass;
    split.transmitted = facets.tint * (facets.glass * (1.0 - largest(reflectance)));
    split.reflect_chance = 1.0 - select(facets.glass_chance * (1.0 - exact), 0.0, total);
  }
  return split;
}

// Walter et al. 2007, equations 16, 17, 20 and 21. A thin wall transmits its reflection lobe, mirrored.
fn facets_response(facets: Facets, normal: vec3f, wo: vec3f, wi: vec3f) -> Response {
  let cos_i = dot3(normal, wi);
  let transmitted = cos_i < 0.0;
  var facet = unit(wo + wi - normal * (2.0 * min(cos_i, 0.0)));
  var jacobian = 0.25;
  if transmitted & !facets.thin & (facets.glass > 0.0) {
    facet = facing(unit(wo + wi * facets.eta), normal);
    let on_o = max(dot3(wo, facet), 0.0);
    let on_i = max(-dot3(wi, facet), 0.0);
    jacobian = on_o * on_i * square(facets.eta) / max(square(on_o - facets.eta * on_i), 1e-12);
  }
  let split = facet_split(facets, dot3(wo, facet));
  let terms = ggx_visibility(dot3(normal, wo), abs(cos_i), facets.alpha)
    * (ggx_density(normal, facet, facets.alpha) * jacobian);
  let density = select(terms.x, terms.y, rescatters(facets));
  var response = Response(
    select(split.reflected, split.transmitted, transmitted) * terms.y,
    select(split.reflect_chance, 1.0 - split.reflect_chance, transmitted) * density);
  if rescatters(facets) {
    let reflectance = diffuse_reflectance(facets.eta);
    let lobe = select(reflectance, 1.0 - reflectance, transmitted) * abs(cos_i) * (1.0 / PI);
    response.value += select(vec3f(1.0), facets.tint, transmitted) * (facets.rescattered * lobe);
    response.density += facets.rescatter_chance * lobe;
  }
  return response;
}

// Replaces a sample with the chance that another facet is in its way.
fn rescatter(bsdf: Bsdf, sample: ptr<function, Scattered>, entropy: u32) {
  let cos_i = dot3(bsdf.normal, sample.wi) * select(1.0, -1.0, sample.transmitted);
  if fraction_of(hash(entropy + 1u)) >= unshadowed(dot3(bsdf.normal, bsdf.wo), cos_i, bsdf.facets.alpha) {
    var u = fraction_of(hash(entropy + 2u));
    sample.transmitted = picks_second(&u, diffuse_reflectance(bsdf.facets.eta));
    let side = select(bsdf.normal, -bsdf.normal, sample.transmitted);
    sample.wi = unit(sample_cosine(side, vec2f(u, fraction_of(hash(entropy + 3u)))));
  }
}
