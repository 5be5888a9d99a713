// Patterns and pictures. Texels are filtered here, since no two GPUs' samplers round alike.

fn texture_value(texture: Texture, uvs: vec4f) -> vec4f {
  let surface_uv = vec3f(select(uvs.xy, uvs.zw, texture.uv_set != 0u), 1.0);
  // A negative subnormal would be in another square than the 0 that a GPU may flush it to.
  let uv = vec2f(dot3(texture.to_u, surface_uv), dot3(texture.to_v, surface_uv)) + TINY;
  if texture.kind == TEXTURE_CHECKER {
    let half_sum = (floor(uv.x) + floor(uv.y)) * 0.5;
    return color_row(texture.data + u32(floor(half_sum) != half_sum));
  }
  if texture.kind == TEXTURE_GRADIENT {
    let at = texture.data;
    let t = clamp(uv, vec2f(0.0), vec2f(1.0));
    return bilinear(color_row(at), color_row(at + 1u), color_row(at + 2u), color_row(at + 3u), t);
  }
  let point = vec2f(uv.x, 1.0 - uv.y) * texture.size;
  let nearest = texture.kind == TEXTURE_NEAREST;
  let corner = floor(select(point - 0.5, point, nearest));
  let period = select(texture.size, 2.0 * texture.size, texture.wrap == vec2u(WRAP_MIRROR));
  let repeated = corner - period * floor((corner + 0.5) * (1.0 / period));
  let low = wrapped(corner, repeated, texture);
  let high = wrapped(corner + 1.0, select(repeated + 1.0, vec2f(), repeated + 1.0 >= period), texture);
  let upper = low.y * u32(texture.size.x);
  let lower = high.y * u32(texture.size.x);
  let data = texture.data;
  let words = vec4u(
    heap_word(data, upper + low.x), heap_word(data, upper + high.x),
    heap_word(data, lower + low.x), heap_word(data, lower + high.x));
  let srgb = texture.slot <= SLOT_SHEEN_COLOR;
  return bilinear(
    texel(words.x, srgb), texel(words.y, srgb), texel(words.z, srgb), texel(words.w, srgb),
    select(point - 0.5 - corner, vec2f(0.0), nearest));
}

// A slope along a picture's axes, as one along the surface's: bumps turn and mirror with their picture.
fn turned_with(texture: Texture, slope: vec2f) -> vec2f {
  let along_u = unit_of_any_size(vec3f(texture.to_u.xy, 0.0));
  let along_v = unit_of_any_size(vec3f(texture.to_v.xy, 0.0));
  return along_u.xy * slope.x + along_v.xy * slope.y;
}

fn color_row(address: u32) -> vec4f {
  return bitcast<vec4f>(heap_row(address, 0u));
}

// `repeated` is the texel's place within the picture, or within the picture and its mirror image.
fn wrapped(texel: vec2f, repeated: vec2f, texture: Texture) -> vec2u {
  let size = texture.size;
  let inside = select(min(repeated, 2.0 * size - 1.0 - repeated), texel, texture.wrap == vec2u(WRAP_CLAMP));
  // Huge coordinates make a NaN, which only an integer's limit is sure to hold.
  return min(vec2u(vec2i(max(inside, vec2f(0.0)))), vec2u(vec2i(size - 1.0)));
}

fn texel(word: u32, srgb: bool) -> vec4f {
  let bytes = vec4u(word, word >> 8u, word >> 16u, word >> 24u) & vec4u(0xffu);
  let value = vec4f(bitcast<vec4i>(bytes)) * (1.0 / 255.0);
  if srgb {
    return vec4f(srgb_to_linear(value.xyz), value.w);
  }
  return value;
}

// IEC 61966-2-1. y^2.4 is y^2 times a fit of y^0.4 in sqrt(y), within 0.02% and exact at white.
fn srgb_to_linear(encoded: vec3f) -> vec3f {
  let y = 1.0 + (encoded - 1.0) * (1.0 / 1.055);
  let s = sqrt(y) - 1.0;
  let curve = y * y * (1.0 + s * (0.79870665 + s * (-0.09502914 + s * (-0.02125687 + s * -0.08280997))));
  return select(curve, encoded * (1.0 / 12.92), encoded <= vec3f(0.04045));
}
