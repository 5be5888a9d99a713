// Properties of the surface that the camera sees: the `normals` integrator, the passes and the denoiser's guides.

const VIEW_NORMAL_COLORS = 0u;
const VIEW_ALBEDO = 1u;
const VIEW_NORMAL = 2u;
// The same two, of what is seen in mirrors and through glass.
const VIEW_ALBEDO_GUIDE = 3u;
const VIEW_NORMAL_GUIDE = 4u;
// From here on, a mean over a pixel would be a value that no surface has, so rays go through its middle.
const VIEW_DEPTH = 5u;
const VIEW_ID = 6u;

// A guide follows metal and glass that are no rougher than this, for at most so many bounces.
const GUIDE_ROUGHNESS = 0.16f;
const GUIDE_BOUNCES = 8u;

fn shade_view(path: ptr<function, Path>, surface: Surface, shading: Shading) -> vec3f {
  let pbr = shading.pbr;
  let is_guide = (params.view == VIEW_ALBEDO_GUIDE) | (params.view == VIEW_NORMAL_GUIDE);
  let is_clear = (pbr.roughness <= GUIDE_ROUGHNESS) & (max(pbr.metallic, pbr.transmission) > 0.5);
  if (HAS_SPECULAR & is_guide) && is_clear & (path.bounces < min(params.max_bounces, GUIDE_BOUNCES)) {
    follow_specular(path, surface, shading);
    return vec3f();
  }
  path.stage = STAGE_DONE;
  if params.view == VIEW_NORMAL_COLORS {
    return 0.5 + select(-0.5, 0.5, surface.front) * shading.normal;
  }
  if is_albedo_view() {
    return path.throughput * min(shading.material.color + emitted(shading.material, surface.front), vec3f(1.0));
  }
  if params.view == VIEW_DEPTH {
    return vec3f(dot3(surface.position - params.camera.position, params.camera.forward));
  }
  return select(shading.normal, vec3f(f32(surface.object.number)), params.view == VIEW_ID);
}

fn is_albedo_view() -> bool {
  return (params.view == VIEW_ALBEDO) | (params.view == VIEW_ALBEDO_GUIDE);
}

// Reflects or refracts as a perfectly smooth surface would. Glass picks a side by Fresnel's equations, which blends the
// two as Open Image Denoise's manual advises.
fn follow_specular(path: ptr<function, Path>, surface: Surface, shading: Shading) {
  let wo = -path.ray.direction;
  let normal = visible_normal(shading.normal, surface.normal, wo);
  let thin = !has(shading.material.flags, MATERIAL_SOLID);
  let eta = select(1.0 / shading.pbr.ior, shading.pbr.ior, surface.front | thin);
  let is_metal = shading.pbr.metallic > 0.5;
  let transmitted = !is_metal & (random_pair(path, 0u).x >= fresnel(dot3(normal, wo), eta));
  let wi = unit(select(mirror(wo, normal), select(refracted(wo, normal, eta), -wo, thin), transmitted));
  path.throughput *= select(vec3f(1.0), shading.material.color, is_metal | transmitted);
  path.ray = new_ray(offset_ray_origin(surface, wi, transmitted), wi, FAR);
  path.dimension += 1u;
  path.bounces += 1u;
}

// `sky` has the path's throughput in it.
fn view_of_sky(sky: vec3f) -> vec3f {
  if params.view == VIEW_NORMAL_COLORS {
    return sky;
  }
  return select(vec3f(), min(sky, vec3f(1.0)), is_albedo_view());
}
