// One function for each construct that the CPU backend's translator accepts. Each `case_*` takes floats
// from -4 to 4 and random bits, and must give what a GPU gives.

struct Inner { scale: f32, offset: vec3f }
struct Uniforms { count: u32, inner: Inner, signed: vec2i, table: array<vec3u, 3> }
struct Pair { flag: bool, inner: Inner }

@group(0) @binding(0) var<uniform> uniforms: Uniforms;
override ENABLED: bool;
override AMOUNT: u32;

const HALF = 0.5f;
const AXIS = vec3f(1.0, -2.0, HALF);
const START = Inner(2.0, AXIS);

fn bits(v: vec4f) -> vec4u { return bitcast<vec4u>(v); }

fn case_float_arithmetic(f: vec4f, u: vec4u) -> vec4u {
  return bits(vec4f(f.x + f.y * f.z, f.x - f.y, f.z / f.w, -f.x));
}

fn case_vector_and_scalar(f: vec4f, u: vec4u) -> vec4u {
  return bits((f * f.x + 1.5) / f.y - (2.0 / f) * (f.w - f));
}

fn case_float_functions(f: vec4f, u: vec4u) -> vec4u {
  return bits(sqrt(abs(f)) + floor(f.yzwx) + min(f, f.wzyx) * max(f.zwxy, vec4f(0.25)) + clamp(f, vec4f(-1.0), vec4f(2.0)));
}

fn case_wrapping_integers(f: vec4f, u: vec4u) -> vec4u {
  let i = bitcast<vec4i>(u);
  return (u * u.yzwx + u.z - u.w) ^ bitcast<vec4u>(-i * i.wzyx - i.x);
}

fn case_integer_functions(f: vec4f, u: vec4u) -> vec4u {
  let i = bitcast<vec4i>(u);
  return reverseBits(u) + min(u, u.yzwx) * max(u, u.wzyx) + bitcast<vec4u>(abs(i) ^ min(i, i.zwxy) ^ clamp(i, vec4i(-9), vec4i(99)));
}

fn case_bit_operators(f: vec4f, u: vec4u) -> vec4u {
  return vec4u(u.x & u.y, u.x | u.y, u.x ^ u.y, ~u.x);
}

fn case_shifts(f: vec4f, u: vec4u) -> vec4u {
  let signed = bitcast<i32>(u.z);
  return vec4u(u.x << 5u, u.x >> 31u, bitcast<u32>((signed >> 7u) ^ (signed >> u.w)), u.y << uniforms.count) ^ (u << u.yzwx) ^ (u >> u.wzyx);
}

fn case_comparisons(f: vec4f, u: vec4u) -> vec4u {
  let a = floor(f);
  let i = bitcast<vec4i>(u);
  return vec4u(a < a.yzwx) + 2u * vec4u(a <= a.yzwx) + 4u * vec4u(a == a.yzwx) + 8u * vec4u(a != a.yzwx)
    + 16u * vec4u(a > a.yzwx) + 32u * vec4u(a >= a.yzwx) + 64u * vec4u(u < u.yzwx) + 128u * vec4u(i < i.yzwx);
}

fn case_booleans(f: vec4f, u: vec4u) -> vec4u {
  let b = f > vec4f(0.0);
  return vec4u(u32(all(b.xy)), u32(any(b.yzw)), u32((b.x == b.y) | (!b.z & b.w)), u32(b.x != b.w));
}

fn case_conversions(f: vec4f, u: vec4u) -> vec4u {
  return vec4u(u32(abs(f.x) * 1e9), u32(i32(f.y * 100.0)), bitcast<u32>(f32(u.z)), bitcast<u32>(f32(i32(u.w)) + f32(f.w > 0.0)));
}

fn case_select(f: vec4f, u: vec4u) -> vec4u {
  return select(u, u.wzyx, f > vec4f(0.0)) + select(u.yzwx, vec4u(7u), f.x > 1.0);
}

fn case_composition(f: vec4f, u: vec4u) -> vec4u {
  return vec4u(u.wx, bits(vec4f(f.zzy, 1.0)).yw) + vec4u(u[2]) + vec4u();
}

fn case_constants(f: vec4f, u: vec4u) -> vec4u {
  var inner = START;
  inner.offset.y *= f.y;
  return bits(vec4f(inner.offset + AXIS * (f.x + 8.0), HALF * inner.scale + Inner().scale));
}

fn case_uniforms(f: vec4f, u: vec4u) -> vec4u {
  let inner = uniforms.inner;
  return bits(vec4f(inner.offset * f.xyz, uniforms.inner.scale + f32(uniforms.signed.y))) + uniforms.count;
}

fn case_overrides(f: vec4f, u: vec4u) -> vec4u {
  var out = u;
  if ENABLED { out.x += AMOUNT; } else { out.x = 0u; }
  if !ENABLED { return vec4u(); }
  if AMOUNT > uniforms.count && f.x > 0.0 { out.y = 1u; }
  return select(u, out, ENABLED);
}

fn case_if_chain(f: vec4f, u: vec4u) -> vec4u {
  var out = u;
  if f.x > 2.0 {
    out.x = 1u;
  } else if f.x > 0.0 {
    if f.y > 0.0 { out.y = 2u; } else { out = out.wzyx; }
    out.z += 3u;
  } else {
    out *= 5u;
  }
  return out;
}

fn case_early_return(f: vec4f, u: vec4u) -> vec4u {
  var out = u;
  if f.x > 1.0 {
    if f.y > 0.0 { return vec4u(1u); }
    out.x = 2u;
  } else if f.z > 0.0 {
    return out.yxwz;
  }
  out += bits(f * f + f.yzwx * f.zwxy - f / 4.0 + floor(abs(f)) + 64.0);
  return out;
}

fn case_for_loop(f: vec4f, u: vec4u) -> vec4u {
  var out = u;
  for (var i = 0u; i < (u.x & 15u); i++) {
    var fresh = 1u;
    if ((u.y >> i) & 1u) == 0u { continue; }
    if ((u.z >> i) & 7u) == 0u { break; }
    fresh += i;
    out = (out.yzwx * 3u + fresh) ^ (out * out.zwxy + (out >> vec4u(3u)) * 7u);
  }
  return out;
}

fn case_nested_loops(f: vec4f, u: vec4u) -> vec4u {
  var out = vec4u();
  while out.x < (u.x & 7u) {
    out.x++;
    loop {
      out.y++;
      if out.y == (u.y & 31u) { return out + 100u; }
      continuing {
        out.z += out.x;
        break if ((out.y + u.z) & 3u) == 0u;
      }
    }
    out.w += out.z;
  }
  return out;
}

fn bump(count: ptr<function, u32>, result: bool) -> bool {
  *count += 1u;
  return result;
}

fn case_short_circuit(f: vec4f, u: vec4u) -> vec4u {
  var out = vec4u();
  var calls = 0u;
  out.x = u32(f.x > 0.0 && bump(&calls, f.y > 0.0));
  out.y = u32(f.z > 0.0 || bump(&calls, f.w > 0.0));
  out.z = calls;
  return out;
}

fn stretch(inner: ptr<function, Inner>, factor: f32) {
  if factor < 0.0 { return; }
  inner.offset *= factor;
  (*inner).scale -= 1.0;
}

fn pair_of(f: vec4f) -> Pair {
  if f.w > 0.0 { return Pair(true, Inner(f.x, f.yzw)); }
  return Pair(f.x > 0.0, START);
}

fn case_structs_and_pointers(f: vec4f, u: vec4u) -> vec4u {
  let pair = pair_of(f);
  var inner = pair.inner;
  let before = inner;
  if pair.flag { stretch(&inner, f.y); }
  return bits(vec4f(inner.offset, inner.scale + before.scale));
}

struct Shelf { count: u32, items: array<Inner, 3>, marks: array<bool, 2> }

const PRIMES = array(2u, 3u, 5u, 7u, 11u);

fn reversed(values: array<u32, 3>) -> array<u32, 3> {
  return array(values[2], values[1], values[0]);
}

fn case_constant_indices(f: vec4f, u: vec4u) -> vec4u {
  var values = array(u.x, u.y, PRIMES[3]);
  var zeros: array<vec2u, 2>;
  if f.x > 0.0 { values = reversed(values); }
  if f.y > 0.0 { values[1] += 9u; }
  zeros[1].y = u.w;
  return vec4u(values[0], values[1], values[2], zeros[0].x + zeros[1].y);
}

fn case_lane_indices(f: vec4f, u: vec4u) -> vec4u {
  let values = array(u.x, u.y, u.z, u.w);
  var out = u;
  var signed = array(-1, -2, -3, -4);
  out[u.x & 3u] = values[u.y & 3u] + PRIMES[u.z & 3u];
  if f.x > 0.0 { signed[i32(u.w & 3u)] *= 7; }
  return out + bitcast<u32>(signed[u.z & 3u]) + bits(f)[u.w >> 30u];
}

// wgpu's bounds checks make these pick the last element.
fn case_indices_out_of_range(f: vec4f, u: vec4u) -> vec4u {
  var values = array(u.x, u.y, u.z);
  values[u.w & 7u] = 1u;
  return vec4u(values[0], values[1], values[2], PRIMES[i32(f.x * 2.0)]);
}

fn put(shelf: ptr<function, Shelf>, item: Inner) {
  if item.scale < -2.0 { return; }
  shelf.items[shelf.count] = item;
  shelf.marks[shelf.count & 1u] = item.scale > 0.0;
  shelf.count++;
}

fn scale_of(item: Inner) -> f32 { return item.scale; }

fn case_nested_indices(f: vec4f, u: vec4u) -> vec4u {
  var shelf = Shelf();
  put(&shelf, Inner(f.x, f.yzw));
  put(&shelf, Inner(f.y, f.zwx));
  put(&shelf, START);
  let at = min(u & vec4u(3u), vec4u(2u));
  shelf.items[at.x].offset[at.y] += 16.0;
  var grid: array<array<u32, 2>, 3>;
  grid[at.z][u.w & 1u] = u.x;
  let copy = shelf;
  let sum = copy.items[at.z].offset[at.w] + scale_of(shelf.items[at.w]);
  return vec4u(bitcast<u32>(sum), grid[at.y][1], u32(shelf.marks[u.z & 1u]), u32(copy.marks[u.x >> 31u]));
}

fn case_uniform_arrays(f: vec4f, u: vec4u) -> vec4u {
  let table = uniforms.table;
  let at = min(u & vec4u(3u), vec4u(2u));
  return vec4u(uniforms.table[at.x] * table[at.y], uniforms.table[at.z][at.w] + 100u * uniforms.table[1].z);
}

fn case_array_as_stack(f: vec4f, u: vec4u) -> vec4u {
  var stack: array<u32, 16>;
  var height = 0u;
  for (var i = 0u; i < (u.x & 15u); i++) {
    if ((u.y >> i) & 3u) == 0u && height > 0u {
      height--;
    } else {
      stack[height] = u.z + i;
      height++;
    }
  }
  var out = vec4u(height);
  while height > 0u {
    height--;
    out = out.yzwx * 3u + stack[height];
  }
  return out;
}

fn case_switch(f: vec4f, u: vec4u) -> vec4u {
  var out = u;
  switch u.x & 7u {
    case 0u: { out.x = 1u; }
    case 1u, 5u: { out = out.wzyx; }
    case 2u, default, 6u: { out.y = 2u; }
    case 3u: {}
  }
  switch i32(f.x) {
    default: { out.z += 3u; }
    case -2: {
      switch u.y & 1u {
        case 0u: { break; }
        default: { out.w = 4u; }
      }
      out.z = 5u;
    }
  }
  return out;
}

fn case_switch_exits(f: vec4f, u: vec4u) -> vec4u {
  var out = u;
  for (var i = 0u; i < 6u; i++) {
    if f.w > -3.0 {
      switch (u.x >> (3u * i)) & 7u {
        case 0u: { continue; }
        case 1u: {
          if f.x > 0.0 { break; }
          out.x += i;
        }
        case 2u: {
          if f.y > 1.0 { return out + 7u; }
        }
        case 3u: {
          loop {
            out.y++;
            if (out.y & 3u) == 0u { break; }
          }
          out.z ^= out.y;
        }
        default: { out.w += 11u; }
      }
    }
    if (out.w & 15u) == 0u { break; }
    out = (out.yzwx * 3u + i) ^ (out * out.zwxy + (out >> vec4u(3u)) * 7u);
  }
  return out;
}

fn case_switch_on_override(f: vec4f, u: vec4u) -> vec4u {
  var out = u;
  switch AMOUNT {
    case 40u: {
      if f.x > 0.0 { break; }
      out.x = 1u;
    }
    default: { return vec4u(); }
  }
  return out;
}
