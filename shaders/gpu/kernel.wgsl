// The GPU's schedule: an invocation owns a pixel and runs its samples one after another. When its budget
// is spent it parks its path in work memory, and the next dispatch goes on from there.
//
// Drivers inline every call, so paths and shadows share one call of the traversal and one of the material.

override WORKGROUP_SIZE: u32;
// Each invocation takes whichever ray it has next. That fills the traversal's lanes, and thins out those that shade.
override MIX_RAYS: bool;

struct Dispatch {
  pixel_count: u32,
  // The steps that each invocation may start a ray within.
  step_budget: u32,
  // The steps at which it pauses a ray that is still under way.
  step_limit: u32,
  // Whether an earlier dispatch has parked paths.
  resumed: u32,
  // Where the pixels, the parked paths and their paused traversals start in work memory.
  pixels: u32,
  parked: u32,
  paused_traversals: u32,
  // A word for the root of the top tree, then one for each mesh's.
  trees: u32,
  // The number 2, where the compiler cannot see it.
  two: u32,
}

// Totals over a dispatch.
struct Report {
  // The host's mark on a submission, which tells its results from stale memory.
  serial: u32,
  // Invocations that reached the kernel's end, and those of them whose loops the driver cut short.
  ended: atomic<u32>,
  cut_short: atomic<u32>,
  unfinished: atomic<u32>,
  samples: atomic<u32>,
  // Of whole samples.
  rays: atomic<u32>,
  // In sixteens.
  steps: atomic<u32>,
}

// A parked path is followed by its shadow, a row for its light, and one for its count of rays and `traversal_is_paused`.
const PARKED_LIGHT = PATH_ROWS + SHADOW_ROWS;
const PARKED_ROWS = PARKED_LIGHT + 2u;

// Rough costs, in visits to a node. The truer they are, the less a dispatch overruns when the view changes.
const RAY_STEPS = 2u;
const SURFACE_STEPS = 12u;

@group(0) @binding(1) var<uniform> dispatch: Dispatch;
@group(0) @binding(2) var<storage, read_write> report: Report;

@compute @workgroup_size(WORKGROUP_SIZE)
fn render(@builtin(global_invocation_id) id: vec3u) {
  keep_corrections();
  let slot = id.x;
  if slot >= dispatch.pixel_count {
    return;
  }
  var pixel = restore_pixel(dispatch.pixels + slot * PIXEL_ROWS);
  if pixel.count < pixel.goal {
    spend_budget(&pixel, slot);
    save_pixel(dispatch.pixels + slot * PIXEL_ROWS, pixel);
  }
  if !loops_still_run() {
    atomicAdd(&report.cut_short, 1u);
  }
  atomicAdd(&report.ended, 1u);
}

fn spend_budget(pixel: ptr<function, Pixel>, slot: u32) {
  let parking = dispatch.parked + slot * PARKED_ROWS;
  let first_sample = pixel.count;
  var path = Path();
  var shadow = Shadow();
  var light = vec4f();
  var sample_rays = 0u;
  if dispatch.resumed != 0u {
    path = restore_path(parking);
    shadow = restore_shadow(parking + PATH_ROWS);
    light = bitcast<vec4f>(work_row(parking, PARKED_LIGHT));
    sample_rays = work_row(parking, PARKED_LIGHT + 1u).x;
    traversal_is_paused = HAS_LONG_TRAVERSALS && work_row(parking, PARKED_LIGHT + 1u).y != 0u;
  }

  var rays = 0u;
  var shadows_turn = true;
  while (pixel.count < pixel.goal) & (steps < dispatch.step_budget) {
    let is_shadow = has_shadow(shadow);
    shadows_turn = (HAS_LIGHTS | HAS_CATCHER) & !shadows_turn;
    if MIX_RAYS | (is_shadow == shadows_turn) {
      if !is_shadow & (path.stage == STAGE_DONE) {
        path = start_path(pixel.position, pixel.count, slot);
      }
      sample_rays += u32((is_shadow | (path.stage == STAGE_TRACE)) & !traversal_is_paused);
      light += follow_ray(&path, &shadow, is_shadow);
      if (path.stage == STAGE_DONE) & !has_shadow(shadow) {
        add_sample(pixel, light);
        light = vec4f();
        rays += sample_rays;
        sample_rays = 0u;
      }
    }
  }

  if pixel.count < pixel.goal {
    save_path(parking, path);
    save_shadow(parking + PATH_ROWS, shadow);
    set_work_row(parking, PARKED_LIGHT, bitcast<vec4u>(light));
    set_work_row(parking, PARKED_LIGHT + 1u, vec4u(sample_rays, u32(traversal_is_paused), 0u, 0u));
    atomicAdd(&report.unfinished, 1u);
  }
  atomicAdd(&report.samples, pixel.count - first_sample);
  atomicAdd(&report.rays, rays);
  atomicAdd(&report.steps, (steps + 15u) >> 4u);
}

fn has_shadow(shadow: Shadow) -> bool {
  return (HAS_LIGHTS | HAS_CATCHER) && carries_light(shadow);
}

// Takes the path or its shadow to the next surface, and returns the light that this gathers.
fn follow_ray(path: ptr<function, Path>, shadow: ptr<function, Shadow>, is_shadow: bool) -> vec4f {
  steps += RAY_STEPS;
  var ray = path.ray;
  if is_shadow {
    ray = shadow.ray;
  }
  var hit = ray.after;
  if is_shadow | (path.stage == STAGE_TRACE) {
    hit = trace(ray, is_shadow, path.slot);
  }
  if HAS_LONG_TRAVERSALS && traversal_is_paused {
    return vec4f();
  }

  var gathered = Gathered();
  if hit.object == NOTHING {
    gathered.light = shadow.light;
    if !is_shadow {
      gathered.light = escape(path);
    }
  } else if !(is_shadow && is_opaque(hit)) {
    steps += SURFACE_STEPS;
    let surface = surface_at(ray, hit);
    let shading = shading_at(hit, surface);
    if HAS_SEE_THROUGH && is_shadow {
      dim_shadow(shadow, hit, transmittance(ray, hit, surface, shading));
      gathered.shadow = *shadow;
    } else {
      gathered = shade_surface(path, hit, surface, shading);
    }
  }
  *shadow = gathered.shadow;
  return gathered.light;
}

// Mesa's software drivers allow a shader 65,535 loop turns in all, and then silently end every loop.
fn loops_still_run() -> bool {
  var value = 1u;
  for (var i = 0u; i < dispatch.two; i++) {
    value = hash(value);
  }
  return value == hash(hash(1u));
}
