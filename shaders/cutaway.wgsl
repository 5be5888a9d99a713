// Lets light in where the camera looks in: through the back of a single-sided wall, ceiling or outline shell.
//
// Such models are made for viewers that cast no shadows, and would be black inside. The host surveys which surfaces the
// camera sees through, and marks those that enclose something (src/pack/cutaway.rs). No ray then meets the parts of
// them that turn their backs to the camera.

fn is_cut_away(hit: Hit, surface: Surface) -> bool {
  if !has(surface.object.flags, OBJECT_CUT_AWAY) {
    return false;
  }
  var marked = true;
  if HAS_MESHES && has(surface.object.flags, OBJECT_MESH) {
    marked = heap_row(load_instance(hit.object + OBJECT_ROWS).triangles + hit.triangle, 0u).w != 0u;
  }
  let camera = params.camera;
  let view = select(surface.position - camera.position, camera.forward, camera.orthographic != 0u);
  return marked & ((dot3(surface.normal, view) > 0.0) == surface.front);
}

// Added to a survey's answer if the camera sees through the surface.
const SURVEY_HIDDEN = 0x80000000u;

// About so many clear surfaces are looked through, which bounds a survey's cost.
const SURVEY_CLEAR_LAYERS = 16u;

// Counts the hidden backs along a camera ray, and the surface that ends it. Answers with the object and triangle of
// number `params.survey_layer` among them, in halves of 16 bits, which a pixel holds exactly.
fn survey_surface(path: ptr<function, Path>, hit: Hit, surface: Surface, shading: Shading) -> vec4f {
  let hidden = has(shading.material.flags, MATERIAL_HIDES_BACK) & !surface.front & (coverage(shading) > TINY);
  let clear = (coverage(shading) < 1.0) | (shading.pbr.transmission > TINY)
    | has(shading.material.flags, MATERIAL_CATCHES_SHADOWS);
  path.ray.after = hit;
  if !hidden & clear {
    path.dimension += 1u;
    path.stage = select(STAGE_TRACE, STAGE_DONE, path.dimension > SURVEY_CLEAR_LAYERS);
    return vec4f();
  }
  path.progress += 1u;
  let answers = path.progress == params.survey_layer;
  path.stage = select(STAGE_TRACE, STAGE_DONE, answers | !hidden);
  let words = vec2u(hit.object, hit.triangle | select(0u, SURVEY_HIDDEN, hidden));
  return select(vec4f(), vec4f(vec4u(words & vec2u(0xffffu), words >> vec2u(16u))), answers);
}
