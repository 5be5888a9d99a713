// Properties of the first surface that the camera sees: the `normals` integrator, and the passes.

const VIEW_NORMAL_COLORS = 0u;
const VIEW_ALBEDO = 1u;
const VIEW_NORMAL = 2u;
// From here on, a mean over a pixel would be a value that no surface has, so rays go through its middle.
const VIEW_DEPTH = 3u;
const VIEW_ID = 4u;

fn view_of_surface(ray: Ray, hit: Hit, surface: Surface, shading: Shading) -> vec3f {
  if params.view == VIEW_NORMAL_COLORS {
    return 0.5 + select(-0.5, 0.5, surface.front) * shading.normal;
  }
  if params.view == VIEW_ALBEDO {
    return min(shading.material.color + emitted(shading.material, surface.front), vec3f(1.0));
  }
  if params.view == VIEW_NORMAL {
    return shading.normal;
  }
  if params.view == VIEW_DEPTH {
    return vec3f(params.camera.near + hit.distance * dot3(ray.direction, params.camera.forward));
  }
  return vec3f(f32(surface.object.number));
}

fn view_of_sky(sky: vec3f) -> vec3f {
  if params.view == VIEW_NORMAL_COLORS {
    return sky;
  }
  return select(vec3f(), min(sky, vec3f(1.0)), params.view == VIEW_ALBEDO);
}
