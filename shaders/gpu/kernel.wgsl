// The GPU's schedule: an invocation owns a pixel and runs its samples one after another. When its budget
// is spent it parks its path in work memory, and the next dispatch goes on from there.

override WORKGROUP_SIZE: u32;

struct Batch {
  pixel_count: u32,
  // The loop turns that each invocation may start a ray within.
  step_budget: u32,
  // How many paths are parked.
  resumed: u32,
  // Where the pixels and the parked paths start in work memory.
  pixels: u32,
  parked: u32,
  // A word for the root of the top tree, then one for each mesh's.
  trees: u32,
  // The number 2, where the compiler cannot see it.
  two: u32,
}

// Totals over a dispatch.
struct Report {
  // Invocations whose loops all ran to their ends.
  sound: atomic<u32>,
  unfinished: atomic<u32>,
  samples: atomic<u32>,
  rays: atomic<u32>,
  // In sixteens.
  steps: atomic<u32>,
}

// A parked path is followed by its shadow and a row for its light so far.
const PARKED_ROWS = PATH_ROWS + SHADOW_ROWS + 1u;

@group(0) @binding(1) var<uniform> batch: Batch;
@group(0) @binding(2) var<storage, read_write> report: Report;

@compute @workgroup_size(WORKGROUP_SIZE)
fn render(@builtin(global_invocation_id) id: vec3u) {
  keep_corrections();
  let slot = id.x;
  if slot >= batch.pixel_count {
    return;
  }
  let parking = batch.parked + slot * PARKED_ROWS;
  var pixel = restore_pixel(batch.pixels + slot * PIXEL_ROWS);
  let first_sample = pixel.count;
  var path = Path();
  var shadow = Shadow();
  var light = vec4f();
  var rays = 0u;
  if (batch.resumed != 0u) & (pixel.count < pixel.goal) {
    path = restore_path(parking);
    shadow = restore_shadow(parking + PATH_ROWS);
    light = bitcast<vec4f>(work_row(parking, PATH_ROWS + SHADOW_ROWS));
  }

  while (pixel.count < pixel.goal) & (steps < batch.step_budget) {
    // Shading costs about as much as this many nodes.
    steps += 8u;
    if !carries_light(shadow) {
      if path.stage == STAGE_DONE {
        path = start_path(pixel.position, pixel.count, slot);
      }
      var hit = path.ray.after;
      if path.stage == STAGE_TRACE {
        hit = trace(path.ray, false);
        rays += 1u;
      }
      let gathered = advance(&path, hit);
      light += gathered.light;
      shadow = gathered.shadow;
    }
    if (HAS_LIGHTS | HAS_CATCHER) && carries_light(shadow) {
      let hit = trace(shadow.ray, true);
      rays += 1u;
      if hit.object == NOTHING {
        light += shadow.light;
        shadow.light = vec4f();
      } else {
        cross_surface(&shadow, hit);
      }
    }
    if (path.stage == STAGE_DONE) & !carries_light(shadow) {
      add_sample(&pixel, light);
      light = vec4f();
    }
  }

  save_pixel(batch.pixels + slot * PIXEL_ROWS, pixel);
  if pixel.count < pixel.goal {
    save_path(parking, path);
    save_shadow(parking + PATH_ROWS, shadow);
    set_work_row(parking, PATH_ROWS + SHADOW_ROWS, bitcast<vec4u>(light));
    atomicAdd(&report.unfinished, 1u);
  }
  atomicAdd(&report.samples, pixel.count - first_sample);
  atomicAdd(&report.rays, rays);
  atomicAdd(&report.steps, (steps + 15u) >> 4u);
  atomicAdd(&report.sound, u32(loops_still_run()));
}

// Mesa's software drivers allow a shader 65,535 loop turns in all, and then silently end every loop.
fn loops_still_run() -> bool {
  var value = 1u;
  for (var i = 0u; i < batch.two; i++) {
    value = hash(value);
  }
  return value == hash(hash(1u));
}
