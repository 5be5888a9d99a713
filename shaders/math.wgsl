// WGSL leaves the rounding of `dot`, `sin`, `exp2` and the like to the driver. These stand in for them
// with + - * / and sqrt in a fixed order, so that every backend gets the same bits.

const PI = 3.14159265358979f;
const TAU = 2.0 * PI;
// Stands for 0 in a divisor or a test of a user's value, far above the subnormals that a GPU may flush.
const TINY = 1e-30f;

fn dot3(a: vec3f, b: vec3f) -> f32 {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

fn cross3(a: vec3f, b: vec3f) -> vec3f {
  return a.yzx * b.zxy - a.zxy * b.yzx;
}

fn length_squared(v: vec3f) -> f32 {
  return dot3(v, v);
}

// Zero stays zero.
fn unit(v: vec3f) -> vec3f {
  return v * (1.0 / sqrt(max(length_squared(v), TINY)));
}

// For a vector that only rounding has taken off unit length: one step of Newton's method.
fn unit_again(v: vec3f) -> vec3f {
  return v * (1.5 - 0.5 * length_squared(v));
}

// For vectors whose square may leave the range of an f32, such as a cross product of edges.
fn unit_of_any_size(v: vec3f) -> vec3f {
  let size = largest(abs(v));
  return unit(v * select(0.0, 1.0 / max(size, TINY), size > TINY));
}

fn largest(v: vec3f) -> f32 {
  return max(max(v.x, v.y), v.z);
}

fn average(v: vec3f) -> f32 {
  return (v.x + v.y + v.z) * (1.0 / 3.0);
}

fn luminance(color: vec3f) -> f32 {
  return dot3(color, vec3f(0.2126, 0.7152, 0.0722));
}

fn square(x: f32) -> f32 {
  return x * x;
}

// The square root, or 0 where rounding has made its argument negative.
fn root(x: f32) -> f32 {
  return sqrt(max(x, 0.0));
}

// Within 6% and 4%, from the exponent's bits alone. They serve estimates that need only be the same everywhere.
fn rough_reciprocal(x: f32) -> f32 {
  return bitcast<f32>(0x7ef311c7u - bitcast<u32>(x));
}

fn rough_inverse_root(x: f32) -> f32 {
  return bitcast<f32>(0x5f37642fu - (bitcast<u32>(x) >> 1u));
}

fn blend3(a: vec3f, b: vec3f, t: f32) -> vec3f {
  return a + (b - a) * t;
}

fn blend4(a: vec4f, b: vec4f, t: f32) -> vec4f {
  return a + (b - a) * t;
}

fn bilinear(first: vec4f, across: vec4f, along: vec4f, opposite: vec4f, t: vec2f) -> vec4f {
  return blend4(blend4(first, across, t.x), blend4(along, opposite, t.x), t.y);
}

fn has(flags: u32, flag: u32) -> bool {
  return (flags & flag) != 0u;
}

// `v` mirrored about a unit `axis`.
fn mirror(v: vec3f, axis: vec3f) -> vec3f {
  return axis * (2.0 * dot3(v, axis)) - v;
}

// Turns `v` so that +z lands on a unit `axis` (Duff et al. 2017, "Building an Orthonormal Basis, Revisited").
fn around(axis: vec3f, v: vec3f) -> vec3f {
  let side = select(-1.0, 1.0, axis.z > -TINY);
  let a = -1.0 / (side + axis.z);
  let b = axis.x * axis.y * a;
  let x = vec3f(1.0 + side * axis.x * axis.x * a, side * b, -side * axis.x);
  let y = vec3f(b, side + axis.y * axis.y * a, -axis.y);
  return x * v.x + y * v.y + axis * v.z;
}

fn transform_vector(t: Transform, v: vec3f) -> vec3f {
  return vec3f(dot3(t.x.xyz, v), dot3(t.y.xyz, v), dot3(t.z.xyz, v));
}

fn transform_point(t: Transform, p: vec3f) -> vec3f {
  return transform_vector(t, p) + vec3f(t.x.w, t.y.w, t.z.w);
}

// Takes the inverse of the transform that points get.
fn transform_normal(inverse: Transform, n: vec3f) -> vec3f {
  return unit_of_any_size(inverse.x.xyz * n.x + inverse.y.xyz * n.y + inverse.z.xyz * n.z);
}

// The cosine and sine of an angle in turns: Taylor series about the nearest quarter turn.
fn circle(turns: f32) -> vec2f {
  let quarters = floor(turns * 4.0 + 0.5);
  let x = (turns - quarters * 0.25) * TAU;
  let q = x * x;
  let cosine = 1.0 + q * (-1.0 / 2.0 + q * (1.0 / 24.0 + q * (-1.0 / 720.0 + q * (1.0 / 40320.0))));
  let sine = x + x * q * (-1.0 / 6.0 + q * (1.0 / 120.0 + q * (-1.0 / 5040.0 + q * (1.0 / 362880.0))));
  let quadrant = bitcast<u32>(quarters + 12582912.0); // Adding 1.5 * 2^23 leaves an integer in the low bits.
  let point = select(vec2f(cosine, sine), vec2f(-sine, cosine), has(quadrant, 1u));
  return select(point, -point, has(quadrant, 2u));
}

// atan2(y, x) in turns: Gregory's series about the nearest eighth of a turn.
fn angle_of(x: f32, y: f32) -> f32 {
  let low = min(abs(x), abs(y));
  let high = max(max(abs(x), abs(y)), TINY);
  let diagonal = low > 0.41421356 * high;
  let t = select(low, low - high, diagonal) / select(high, low + high, diagonal);
  let q = t * t;
  let tail = -1.0 / 7.0 + q * (1.0 / 9.0 + q * (-1.0 / 11.0 + q * (1.0 / 13.0)));
  var turns = (t + t * q * (-1.0 / 3.0 + q * (1.0 / 5.0 + q * tail))) * (1.0 / TAU) + select(0.0, 0.125, diagonal);
  turns = select(turns, 0.25 - turns, abs(y) > abs(x));
  turns = select(turns, 0.5 - turns, x < 0.0);
  return select(turns, -turns, y < 0.0);
}

// 2^x, and 0 below 2^-60: a Taylor series about the nearest integer.
fn two_to_the(exponent: f32) -> f32 {
  let x = clamp(exponent, -61.0, 120.0);
  let whole = floor(x + 0.5);
  let r = (x - whole) * 0.69314718;
  let tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0));
  let series = 1.0 + r * (1.0 + r * (1.0 / 2.0 + r * (1.0 / 6.0 + r * tail)));
  return select(0.0, series * bitcast<f32>(u32(whole + 127.0) << 23u), x > -60.0);
}

// log2 of a positive number: the series of 2 atanh((m - 1) / (m + 1)) for its mantissa m near 1.
fn log_two(x: f32) -> f32 {
  let exponent = (bitcast<i32>(x) - 0x3f3504f3) >> 23u; // The bits of sqrt(1/2).
  let mantissa = bitcast<f32>(bitcast<i32>(x) - (exponent << 23u));
  let t = (mantissa - 1.0) / (mantissa + 1.0);
  let q = t * t;
  return f32(exponent) + t * (2.0 / 0.69314718) * (1.0 + q * (1.0 / 3.0 + q * (1.0 / 5.0 + q * (1.0 / 7.0))));
}

// 0 unless the base is positive.
fn power(base: f32, exponent: f32) -> f32 {
  return select(0.0, two_to_the(exponent * log_two(max(base, TINY))), base > TINY);
}
