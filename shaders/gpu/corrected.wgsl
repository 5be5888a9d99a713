// On Vulkan hardware that needs it, the host turns every other `/` and `sqrt` into a call to one of these.

// Spoils the estimates on purpose, to test the correction where the hardware needs none.
override SPOIL_ESTIMATES: bool;

fn corrected_divide(a: f32, b: f32) -> f32 {
  return rounded_quotient(a, b, spoiled(a / b), spoiled(1.0 / b));
}

fn corrected_sqrt(x: f32) -> f32 {
  return rounded_root(x, spoiled(sqrt(x)), spoiled(inverseSqrt(x)));
}

fn spoiled(x: f32) -> f32 {
  let bits = bitcast<u32>(x);
  return select(x, bitcast<f32>(bits + hash(bits) % 7u - 3u), SPOIL_ESTIMATES && is_ordinary(x));
}

fn corrected_divide_vec2(a: vec2f, b: vec2f) -> vec2f {
  return vec2f(corrected_divide(a.x, b.x), corrected_divide(a.y, b.y));
}

fn corrected_divide_vec3(a: vec3f, b: vec3f) -> vec3f {
  return vec3f(corrected_divide_vec2(a.xy, b.xy), corrected_divide(a.z, b.z));
}

fn corrected_divide_vec4(a: vec4f, b: vec4f) -> vec4f {
  return vec4f(corrected_divide_vec3(a.xyz, b.xyz), corrected_divide(a.w, b.w));
}

fn corrected_sqrt_vec2(x: vec2f) -> vec2f {
  return vec2f(corrected_sqrt(x.x), corrected_sqrt(x.y));
}

fn corrected_sqrt_vec3(x: vec3f) -> vec3f {
  return vec3f(corrected_sqrt_vec2(x.xy), corrected_sqrt(x.z));
}

fn corrected_sqrt_vec4(x: vec4f) -> vec4f {
  return vec4f(corrected_sqrt_vec3(x.xyz), corrected_sqrt(x.w));
}

// naga drops functions that nothing calls. Drivers drop these calls, whose results are unused.
fn keep_corrections() {
  _ = corrected_sqrt_vec4(corrected_divide_vec4(vec4f(1.0), vec4f(1.0)));
}

// Replaces the operands x and y in each row of work memory with results that show how the adapter rounds.
@compute @workgroup_size(WORKGROUP_SIZE)
fn probe(@builtin(global_invocation_id) id: vec3u) {
  keep_corrections();
  let operands = bitcast<vec4f>(work_row(id.x, 0u));
  let x = operands.x;
  let y = operands.y;
  set_work_row(id.x, 0u, bitcast<vec4u>(vec4f(x / y, sqrt(x), x * y + x, (x + y) - x)));
}
