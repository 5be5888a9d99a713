// Random numbers, as integer functions of seed, pixel, sample and dimension, and ways to spend them.

const BELOW_ONE = 0.99999994f;

// A bijective mixer, with constants from Wellons's hash prospector.
fn hash(value: u32) -> u32 {
  var x = (value ^ (value >> 16u)) * 0x21f0aaadu;
  x = (x ^ (x >> 15u)) * 0x735a2d97u;
  return x ^ (x >> 15u);
}

// In [0, 1).
fn fraction_of(bits: u32) -> f32 {
  return f32(bitcast<i32>(bits >> 8u)) * (1.0 / 16777216.0);
}

// Flips each bit by a hash of the bits below it: Owen scrambling of a number whose digits are reversed
// (Laine and Karras 2011, with Vegdahl's constants).
fn scramble(digits: u32, seed: u32) -> u32 {
  var x = (digits ^ (digits * 0x3d20adeau)) + seed;
  x *= (seed >> 16u) | 1u;
  x ^= x * 0x05526c56u;
  return x ^ (x * 0x53a22864u);
}

// The digits of Sobol's second dimension, reversed. Its matrix is Pascal's triangle modulo 2, which
// factors into five shifts.
fn pascal_digits(index: u32) -> u32 {
  var x = index ^ (index >> 16u);
  x ^= (x >> 8u) & 0x00ff00ffu;
  x ^= (x >> 4u) & 0x0f0f0f0fu;
  x ^= (x >> 2u) & 0x33333333u;
  return x ^ ((x >> 1u) & 0x55555555u);
}

// A point of a shuffled, Owen-scrambled Sobol sequence (Burley 2020, "Practical Hash-based Owen Scrambling").
fn sobol_point(sample: u32, key: u32) -> vec2f {
  let seed = hash(key);
  let index = reverseBits(scramble(reverseBits(sample), seed));
  let x = reverseBits(scramble(index, hash(seed + 1u)));
  let y = reverseBits(scramble(pascal_digits(index), hash(seed + 2u)));
  return vec2f(fraction_of(x), fraction_of(y));
}

// One of the pairs of numbers that a path has for its present vertex.
fn random_pair(path: ptr<function, Path>, pair: u32) -> vec2f {
  return sobol_point(path.sample, path.key + (path.dimension + pair) * 0x9e3779b9u);
}

// Picks the second of two options or the first, and leaves `u` uniform again. One number thus serves
// many choices and the sample that follows them, all stratified together.
fn picks_second(u: ptr<function, f32>, first_pmf: f32) -> bool {
  let second = *u >= first_pmf;
  let pmf = select(first_pmf, 1.0 - first_pmf, second);
  *u = min((*u - select(0.0, first_pmf, second)) / max(pmf, TINY), BELOW_ONE);
  return second;
}

fn sample_disk(u: vec2f) -> vec2f {
  return circle(u.y) * sqrt(u.x);
}

// With pdf cos / pi about `normal` (Malley's method).
fn sample_cosine(normal: vec3f, u: vec2f) -> vec3f {
  return around(normal, vec3f(sample_disk(u), sqrt(1.0 - u.x)));
}

// Uniform over a cap of the unit sphere about +z. Its `height`, 1 - cos, stays exact for narrow caps.
fn sample_cap(height: f32, u: vec2f) -> vec3f {
  let drop = height * u.x;
  return vec3f(circle(u.y) * root(drop * (2.0 - drop)), 1.0 - drop);
}

// The power heuristic (Veach 1997, section 9.2.4). A pdf of 0 stands for a sample that the other
// technique cannot make.
fn mis_weight(pdf: f32, other_pdf: f32) -> f32 {
  let own = clamp(pdf, 1e-12, 1e18);
  let other = min(other_pdf, min(own * 1e15, 1e18));
  return select(1.0, square(own) / (square(own) + square(other)), pdf > 0.0);
}
