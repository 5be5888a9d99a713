// Turns a quotient or root that is a few ULP off, as Vulkan allows, into the one that IEEE 754 asks for.
//
// A Newton step comes within one ULP. A fused multiply-add then gives the exact remainder for that value
// and its neighbour, which settles the last bit even next to a tie.

// Smaller operands are scaled up first, or their remainders would be subnormal.
const SMALL = 0x1p-60f;

fn neighbour(x: f32, away_from_zero: bool) -> f32 {
  return bitcast<f32>(bitcast<i32>(x) + select(-1, 1, away_from_zero));
}

fn is_ordinary(x: f32) -> bool {
  return (bitcast<u32>(x) & 0x7fffffffu) - 0x01000000u < 0x7e000000u;
}

// `reciprocal` is an estimate of 1 / b.
fn rounded_quotient(a: f32, b: f32, estimate: f32, reciprocal: f32) -> f32 {
  let scales = select(vec2f(1.0), vec2f(0x1p48f, 0x1p-48f), (abs(a) < SMALL) | (abs(estimate) < SMALL));
  let dividend = a * scales.x;
  let rough = estimate * scales.x;
  let close = fma(fma(-b, rough, dividend), reciprocal, rough);
  let remainder = fma(-b, close, dividend);
  let other = neighbour(close, (remainder > 0.0) == (a > 0.0));
  let best = select(close, other, abs(fma(-b, other, dividend)) < abs(remainder));
  return select(estimate, best * scales.y, is_ordinary(estimate) & is_ordinary(reciprocal) & is_ordinary(dividend));
}

// `reciprocal` is an estimate of 1 / sqrt(x). The last step is Tuckerman's test.
fn rounded_root(x: f32, estimate: f32, reciprocal: f32) -> f32 {
  let scales = select(vec2f(1.0), vec2f(0x1p32f, 0x1p-32f), x < SMALL);
  let area = x * scales.x * scales.x;
  let rough = estimate * scales.x;
  let close = fma(fma(-rough, rough, area), 0.5 * scales.y * reciprocal, rough);
  let above = neighbour(close, true);
  let below = neighbour(close, false);
  let best = select(select(close, above, fma(-close, above, area) > 0.0), below, fma(-close, below, area) <= 0.0);
  return select(estimate, best * scales.y, is_ordinary(estimate));
}
