// The watertight test of Woop, Benthin and Wald 2013, "Watertight Ray/Triangle Intersection".

// A ray in a mesh's space, with the shear that lays it along its own longest axis.
struct MeshRay {
  origin: vec3f,
  // The longest axis, from 0 to 2.
  axis: u32,
  // Not of unit length, so that distances are the world's.
  direction: vec3f,
  // In z and w, what turns a depth into a distance where a triangle's weights are positive, and negative.
  shear: vec4f,
}

fn mesh_ray(instance: Instance, origin: vec3f, direction: vec3f) -> MeshRay {
  let along = transform_vector(instance.to_mesh, direction);
  let size = abs(along);
  let axis = select(select(2u, 1u, size.y > size.z), 0u, size.x > max(size.y, size.z));
  let turned = axis_last(along, axis);
  let scale = 1.0 / turned.z;
  // Weights are positive for a triangle that faces along the axis.
  let bias = select(instance.bias, instance.bias.yx, scale > 0.0);
  return MeshRay(transform_point(instance.to_mesh, origin), axis, along, vec4f(turned.xy, bias) * scale);
}

// Rotates the components until `axis` is the last.
fn axis_last(v: vec3f, axis: u32) -> vec3f {
  return select(select(v, v.zxy, axis == 1u), v.yzx, axis == 0u);
}

struct Crossing {
  // Barycentric, and not yet divided by their sum.
  weights: vec3f,
  // Or MISS.
  distance: f32,
}

fn cross_triangle(ray: MeshRay, a: vec3f, b: vec3f, c: vec3f) -> Crossing {
  let origin = ray.origin;
  return cross_turned_triangle(
    ray.shear, axis_last(a - origin, ray.axis), axis_last(b - origin, ray.axis), axis_last(c - origin, ray.axis));
}

// Takes corners relative to the ray's origin, with the ray's axis last.
fn cross_turned_triangle(shear: vec4f, a: vec3f, b: vec3f, c: vec3f) -> Crossing {
  let depth = vec3f(a.z, b.z, c.z);
  let x = vec3f(a.x, b.x, c.x) - depth * shear.x;
  let y = vec3f(a.y, b.y, c.y) - depth * shear.y;
  // Comparing the two products of each edge function, unlike subtracting them, cannot be fused. So
  // neighbours agree about their shared edge on every driver.
  let left = x.yzx * y.zxy;
  let right = y.yzx * x.zxy;
  let inside = all(left >= right) | all(left <= right);
  var weights = left - right;
  var sum = weights.x + weights.y + weights.z;
  // In a long, thin triangle the products all but cancel. Their rounding would move the hit along it, far enough for a
  // ray that leaves the triangle to meet it again.
  if inside & (abs(sum) > TINY) & (16.0 * abs(sum) < largest(abs(left))) {
    weights = abs(precise_edge_functions(x, y)) * select(1.0, -1.0, sum < 0.0);
    sum = weights.x + weights.y + weights.z;
  }
  let hit = inside & (abs(sum) > TINY);
  let scale = select(shear.z, shear.w, sum < 0.0);
  return Crossing(weights, select(MISS, dot3(weights, depth) * scale / select(1.0, sum, hit), hit));
}

// With 12 more bits: the products of the coordinates' upper halves are exact (Dekker 1971).
fn precise_edge_functions(x: vec3f, y: vec3f) -> vec3f {
  let high_x = bitcast<vec3f>(bitcast<vec3u>(x) & vec3u(0xfffff000u));
  let high_y = bitcast<vec3f>(bitcast<vec3u>(y) & vec3u(0xfffff000u));
  return cross3(high_x, high_y) + (cross3(high_x, y - high_y) + cross3(x - high_x, y));
}
