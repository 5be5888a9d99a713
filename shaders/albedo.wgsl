// How much light a rough lobe returns in all. Materials use this to restore what single scattering
// loses, and to give a lower layer only what the upper one leaves. The host fills the tables by
// running `albedo_entry`.

// A table has a row for each of this many roughnesses and as many square roots of the view's cosine.
const ALBEDO_STEPS = 32u;

// GGX's albedo is `x * F0 + y * F90` with Schlick's Fresnel term (Karis 2013).
const ALBEDO_GGX = 0u;
// Rough glass: x from outside, y from inside.
const ALBEDO_GLASS = 1u;
// Sheen: x.
const ALBEDO_SHEEN = 2u;

const ALBEDO_SAMPLES = 256u;

fn albedo_lookup(table: u32, cosine: f32, roughness: f32) -> vec2f {
  let point = clamp(vec2f(root(cosine), roughness), vec2f(0.0), vec2f(1.0)) * f32(ALBEDO_STEPS - 1u);
  let corner = min(floor(point), vec2f(f32(ALBEDO_STEPS - 2u)));
  let at = table + min(u32(corner.x + corner.y * f32(ALBEDO_STEPS)), (ALBEDO_STEPS - 1u) * ALBEDO_STEPS - 1u);
  // A row holds its own entry and the next.
  let pair = blend4(color_row(at), color_row(at + ALBEDO_STEPS), point.y - corner.y);
  return pair.xy + (pair.zw - pair.xy) * (point.x - corner.x);
}

fn albedo_entry(kind: u32, root_cosine: f32, roughness: f32, ior: f32) -> vec2f {
  let normal = vec3f(0.0, 0.0, 1.0);
  let cos_o = max(square(root_cosine), 1e-4);
  let wo = vec3f(root(1.0 - cos_o * cos_o), 0.0, cos_o);
  let alpha = max(square(roughness), SMOOTH_ALPHA);
  var sum = vec2f();
  for (var i = 0u; i < ALBEDO_SAMPLES; i++) {
    // Hammersley points, crowded towards u.x = 1: the steep facets that lose most of the light.
    let t = (f32(i) + 0.5) * (1.0 / f32(ALBEDO_SAMPLES));
    let u = vec2f(1.0 - t * t, fraction_of(reverseBits(i)) + 0.5 / f32(ALBEDO_SAMPLES));
    var value = vec2f();
    if kind == ALBEDO_SHEEN {
      let wi = sample_cap(1.0, u);
      value.x = TAU * wi.z * sheen_brdf(normal, wo, wi, roughness);
    } else {
      let facet = sample_facet(normal, wo, alpha, u);
      let cosine = dot3(wo, facet);
      let reflected = unshadowed(cos_o, mirror(wo, facet).z, alpha);
      value = vec2f(1.0 - schlick(cosine), schlick(cosine)) * reflected;
      if kind == ALBEDO_GLASS {
        value.x = glass_keeps(wo, facet, alpha, ior, reflected);
        value.y = glass_keeps(wo, facet, alpha, 1.0 / ior, reflected);
      }
    }
    sum += value * (2.0 * t);
  }
  return sum * (1.0 / f32(ALBEDO_SAMPLES));
}

fn glass_keeps(wo: vec3f, facet: vec3f, alpha: f32, eta: f32, reflected: f32) -> f32 {
  let reflectance = fresnel(dot3(wo, facet), eta);
  return reflectance * reflected + (1.0 - reflectance) * unshadowed(wo.z, -refracted(wo, facet, eta).z, alpha);
}
