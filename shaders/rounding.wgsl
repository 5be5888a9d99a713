// Turns a quotient or root that is a few ULP off, as Vulkan allows, into the one that IEEE 754 asks for.
//
// A Newton step comes within one ULP. The exact remainders for that value and its neighbour then settle
// the last bit, even next to a tie.

// Smaller operands are scaled up first, or their remainders would be subnormal.
const SMALL = 0x1p-60f;

// For drivers whose `fma` rounds twice.
override SPLIT_PRODUCTS: bool;

// c - a * b, exactly if the two nearly cancel. Halves of a and b have exact products (Dekker 1971).
fn remainder_of(c: f32, a: f32, b: f32) -> f32 {
  if SPLIT_PRODUCTS {
    let high = bitcast<vec2f>((bitcast<vec2u>(vec2f(a, b)) + 0x800u) & vec2u(0xfffff000u));
    let low = vec2f(a, b) - high;
    return c - high.x * high.y - high.x * low.y - low.x * high.y - low.x * low.y;
  }
  return fma(-a, b, c);
}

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
  let close = rough + remainder_of(dividend, b, rough) * reciprocal;
  let remainder = remainder_of(dividend, b, close);
  let other = neighbour(close, (remainder > 0.0) == (a > 0.0));
  let best = select(close, other, abs(remainder_of(dividend, b, other)) < abs(remainder));
  return select(estimate, best * scales.y, is_ordinary(estimate) & is_ordinary(reciprocal) & is_ordinary(dividend));
}

// `reciprocal` is an estimate of 1 / sqrt(x). The last step is Tuckerman's test.
fn rounded_root(x: f32, estimate: f32, reciprocal: f32) -> f32 {
  let scales = select(vec2f(1.0), vec2f(0x1p32f, 0x1p-32f), x < SMALL);
  let area = x * scales.x * scales.x;
  let rough = estimate * scales.x;
  let close = rough + remainder_of(area, rough, rough) * (0.5 * scales.y * reciprocal);
  let above = neighbour(close, true);
  let below = neighbour(close, false);
  let raised = select(close, above, remainder_of(area, close, above) > 0.0);
  let best = select(raised, below, remainder_of(area, close, below) <= 0.0);
  return select(estimate, best * scales.y, is_ordinary(estimate));
}
