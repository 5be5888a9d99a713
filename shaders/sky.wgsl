// What a ray sees when it hits nothing. Bounces find a smooth sky as well as shadow rays would, so only
// an image is sampled as a light.

// 512 cells a side are about as small as the sun, and their tree still fits in the caches.
const MAX_SKY_DEPTH = 9u;

fn sky_radiance(direction: vec3f) -> vec3f {
  if HAS_SKY_IMAGE {
    return sky_image(sky_coordinates(direction));
  }
  return blend3(params.sky.bottom, params.sky.top, 0.5 * (direction.y + 1.0));
}

// From (0, 0) at the image's top left to (1, 1).
fn sky_coordinates(direction: vec3f) -> vec2f {
  let u = 0.5 + angle_of(-direction.z, direction.x) + params.sky.rotation;
  return vec2f(u - floor(u), 2.0 * angle_of(direction.y, sky_ring(direction)));
}

// The sine of the angle from the zenith.
fn sky_ring(direction: vec3f) -> f32 {
  return sqrt(square(direction.x) + square(direction.z));
}

fn sky_image(uv: vec2f) -> vec3f {
  let size = params.sky.size;
  let point = uv * size - 0.5;
  let corner = floor(point);
  let left = u32(select(corner.x, size.x - 1.0, corner.x < 0.0));
  let right = u32(select(corner.x + 1.0, 0.0, corner.x + 1.0 >= size.x));
  let upper = u32(max(corner.y, 0.0)) * u32(size.x);
  let lower = u32(min(corner.y + 1.0, size.y - 1.0)) * u32(size.x);
  let last = vec4u(u32(size.x) * u32(size.y) - 1u);
  let at = params.sky.texels + min(vec4u(upper + left, upper + right, lower + left, lower + right), last);
  return bilinear(color_row(at.x), color_row(at.y), color_row(at.z), color_row(at.w), point - corner).xyz;
}

// Walks down the quadtree, which keeps the samples stratified (Clarberg et al. 2005, "Wavelet
// Importance Sampling"). A node of the last level holds the chance of its left half, of the upper quarter
// within each half, and the mean pdf over it. Higher ones hold the random numbers at which those parts
// end, so that no division holds up the descent.
fn sample_sky(random: vec2f) -> LightSample {
  let last = params.sky.depth - 1u;
  var cell = vec2u();
  var low = vec2f(0.0);
  var high = vec2f(1.0);
  for (var level = 0u; level < last; level++) {
    let ends = sky_node(level, cell);
    let split = vec2f(ends.x, select(ends.y, ends.z, random.x >= ends.x));
    low = select(low, split, random >= split);
    high = select(split, high, random >= split);
    cell = cell + cell + vec2u(random >= split);
  }
  let node = sky_node(last, cell);
  let within = min((random - low) / max(high - low, vec2f(TINY)), vec2f(BELOW_ONE));
  var u = within.x;
  var v = within.y;
  let right = picks_second(&u, node.x);
  let lower = picks_second(&v, select(node.y, node.z, right));
  cell = cell + cell + vec2u(u32(right), u32(lower));
  let cell_size = 1.0 / f32(1u << params.sky.depth);
  var uv = (vec2f(cell) + vec2f(u, v)) * cell_size;
  var radiance = sky_image(uv);
  // At the sun's edge even the finest cell is far from uniform. The brighter of two opposite points in it tends to
  // stand for both (Talbot et al. 2005, "Importance Resampling for Global Illumination").
  if params.sky.depth == MAX_SKY_DEPTH {
    let opposite = (vec2f(cell) + BELOW_ONE - vec2f(u, v)) * cell_size;
    let other = sky_image(opposite);
    let both = average(radiance) + average(other);
    if fraction_of(hash(bitcast<u32>(random.x) + hash(bitcast<u32>(random.y)))) * both < average(other) {
      uv = opposite;
      radiance = other;
    }
    radiance *= 0.5 * both / max(average(radiance), TINY);
  }
  let longitude = circle(uv.x - 0.5 - params.sky.rotation);
  let latitude = circle(0.5 * uv.y);
  let direction = vec3f(longitude.y * latitude.y, latitude.x, -longitude.x * latitude.y);
  return distant_sample(direction, radiance, cell_pdf(node, cell) / max(latitude.y, 1e-6));
}

// The pdf that a quarter of a node would have at the horizon.
fn cell_pdf(node: vec4f, cell: vec2u) -> f32 {
  let right = has(cell.x, 1u);
  let upper = select(node.y, node.z, right);
  return 4.0 * node.w * select(node.x, 1.0 - node.x, right) * select(upper, 1.0 - upper, has(cell.y, 1u));
}

fn sky_pdf(direction: vec3f) -> f32 {
  let last = params.sky.depth - 1u;
  let side = 2u << last;
  let cell = min(vec2u(sky_coordinates(direction) * f32(side)), vec2u(side - 1u));
  // Most of a sky is never aimed at, which a coarse level shows without a cache miss.
  let coarse = last - (last >> 2u);
  if sky_node(coarse, cell >> vec2u(last + 1u - coarse)).w == 0.0 {
    return 0.0;
  }
  return cell_pdf(sky_node(last, cell >> vec2u(1u)), cell) / max(sky_ring(direction), 1e-6);
}

fn sky_node(level: u32, place: vec2u) -> vec4f {
  let levels_above = 0x55555555u & ((1u << (2u * level)) - 1u); // 1 + 4 + 16 + ...
  return color_row(params.sky.quadtree + levels_above + (place.y << level) + place.x);
}
