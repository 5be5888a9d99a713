// The terms of rough surfaces. Directions are in world space and point away from the surface: `wo` to
// the eye and `wi` to the light.

// A GGX alpha below this is a perfect mirror.
const SMOOTH_ALPHA = 4e-4f;

// Schlick 1994: how far reflectance has risen from its head-on value towards its grazing one.
fn schlick(cosine: f32) -> f32 {
  let x = clamp(1.0 - cosine, 0.0, 1.0);
  return square(x * x) * x;
}

// The squared cosine of the refracted ray, negative on total reflection. `eta` is the index beyond the
// surface over the index before it.
fn refracted_cosine_squared(cosine: f32, eta: f32) -> f32 {
  return 1.0 - (1.0 - cosine * cosine) / (eta * eta);
}

// Fresnel's equations for unpolarised light.
fn fresnel(cosine: f32, eta: f32) -> f32 {
  let beyond = root(refracted_cosine_squared(cosine, eta));
  let before = max(cosine, 1e-9);
  let s = (before - eta * beyond) / (before + eta * beyond);
  let p = (eta * before - beyond) / (eta * before + beyond);
  return 0.5 * (s * s + p * p);
}

fn refracted(wo: vec3f, normal: vec3f, eta: f32) -> vec3f {
  let cosine = dot3(wo, normal);
  return (normal * cosine - wo) * (1.0 / eta) - normal * root(refracted_cosine_squared(cosine, eta));
}

// GGX (Walter et al. 2007, equation 33). The sine comes from a cross product, as 1 - cos^2 would cancel.
fn ggx_ndf(normal: vec3f, facet: vec3f, alpha: f32) -> f32 {
  let sine_squared = length_squared(cross3(normal, facet));
  return square(alpha / max(sine_squared + square(alpha * dot3(normal, facet)), 1e-12)) * (1.0 / PI);
}

// Smith's masking G1, and height-correlated masking and shadowing G2, each over `cos_o` (Heitz 2014,
// "Understanding the Masking-Shadowing Function", equations 72 and 99).
fn ggx_visibility(rounded_cos_o: f32, cos_i: f32, alpha: f32) -> vec2f {
  let cos_o = max(rounded_cos_o, 0.0);
  let cosines = vec2f(cos_o, cos_i);
  let roots = sqrt(alpha * alpha + (1.0 - alpha * alpha) * cosines * cosines);
  return vec2f(2.0, 2.0 * cos_i) / max(vec2f(cos_o + roots.x, cos_i * roots.x + cos_o * roots.y), vec2f(1e-12));
}

// The share of light from a visible facet that leaves without meeting another.
fn unshadowed(cos_o: f32, cos_i: f32, alpha: f32) -> f32 {
  let visibility = ggx_visibility(cos_o, max(cos_i, 0.0), alpha);
  return visibility.y / visibility.x;
}

// A facet, in proportion to its area as seen from `wo` (Dupuy and Benyoub 2023, "Sampling Visible GGX
// Normals with Spherical Caps").
fn sample_facet(normal: vec3f, wo: vec3f, alpha: f32, u: vec2f) -> vec3f {
  let view = unit(scale_across(wo, normal, alpha));
  let on_cap = around(normal, sample_cap(1.0 + dot3(view, normal), u));
  return unit(scale_across(on_cap + view, normal, alpha));
}

fn scale_across(v: vec3f, axis: vec3f, factor: f32) -> vec3f {
  let along = axis * dot3(v, axis);
  return along + (v - along) * factor;
}

// A row of the albedo table, which cannot follow a sharper lobe.
const LEAST_SHEEN_ROUGHNESS = 3.0f / f32(ALBEDO_STEPS - 1u);

// Cloth's BRDF: the fibres of Estevez and Kulla 2017 with the visibility of Neubelt and Pettineo 2013,
// as in KHR_materials_sheen.
fn sheen_brdf(normal: vec3f, wo: vec3f, wi: vec3f, roughness: f32) -> f32 {
  let exponent = 1.0 / square(max(roughness, LEAST_SHEEN_ROUGHNESS));
  let sine_squared = min(length_squared(cross3(normal, unit(wo + wi))), 1.0);
  let cos_o = max(dot3(normal, wo), 0.0);
  let cos_i = dot3(normal, wi);
  return (2.0 + exponent) * power(sine_squared, 0.5 * exponent) / (8.0 * PI * max(cos_o + cos_i - cos_o * cos_i, 1e-6));
}

// Sheen is brightest in a band above the horizon, where a cosine lobe has few samples. So the pdf of the cosine z is
// in proportion to 1 / (z + width)^2.
fn sheen_width(roughness: f32) -> f32 {
  return 2.0 * max(roughness, LEAST_SHEEN_ROUGHNESS);
}

// About +z.
fn sample_sheen(roughness: f32, u: vec2f) -> vec3f {
  let width = sheen_width(roughness);
  return sample_cap(1.0, vec2f(1.0 - width * u.x / (1.0 + width - u.x), u.y));
}

fn sheen_pdf(cos_i: f32, roughness: f32) -> f32 {
  let width = sheen_width(roughness);
  return select(0.0, width * (1.0 + width) / (TAU * square(cos_i + width)), cos_i > 0.0);
}
