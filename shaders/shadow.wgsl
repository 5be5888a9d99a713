// Shadow rays, which take light through whatever is not opaque, one surface at a time.

fn shadow_toward(light: LightSample, surface: Surface, transmitted: bool, color: vec3f, slot: u32) -> Shadow {
  let origin = offset_ray_origin(surface, light.direction, transmitted);
  let span = light.end - origin;
  let distance = sqrt(max(length_squared(span), TINY));
  return Shadow(new_ray(origin, span * (1.0 / distance), distance), vec4f(color, 0.0), slot);
}

// A shadow with no light needs no ray.
fn carries_light(shadow: Shadow) -> bool {
  return max(largest(shadow.light.xyz), shadow.light.w) > TINY;
}

fn cross_surface(shadow: ptr<function, Shadow>, hit: Hit) {
  var passed = vec3f();
  if HAS_SEE_THROUGH && !has(load_object(hit.object).flags, OBJECT_OPAQUE) {
    let surface = surface_at(shadow.ray, hit);
    passed = transmittance(shadow.ray, hit, surface, shading_at(hit, surface));
  }
  dim_shadow(shadow, hit, passed);
}

// Dims a shadow's light at the surface that it has hit, and moves its ray on.
fn dim_shadow(shadow: ptr<function, Shadow>, hit: Hit, passed: vec3f) {
  shadow.light *= vec4f(passed, average(passed));
  shadow.ray.after = hit;
}

fn transmittance(ray: Ray, hit: Hit, surface: Surface, as_made: Shading) -> vec3f {
  if HAS_CUTAWAY && is_cut_away(hit, surface) {
    return vec3f(1.0);
  }
  var shading = as_made;
  var inside = vec3f(1.0);
  if INTEGRATOR == INTEGRATOR_WHITTED {
    // Whitted's shadow rays treat all glass as smooth, thin walls.
    if has(shading.material.flags, MATERIAL_SOLID) & !surface.front {
      inside = survives_medium(surface.object.material, hit.distance - ray.after.distance);
    }
    shading = polished(shading);
    shading.material.flags &= ~MATERIAL_SOLID;
  }
  return inside * blend3(vec3f(1.0), passed_straight(bsdf_at(shading, surface, -ray.direction)), coverage(shading));
}
