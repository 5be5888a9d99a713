// A quad: `point` is the corner, and `size` the rounding in its texture coordinates. Tests reach that far
// beyond the edges and rays leave from that far inside them, so that a box of quads does not leak.

fn hit_quad(quad: Shape, origin: vec3f, direction: vec3f, far: f32) -> f32 {
  let distance = hit_plane(quad, origin, direction);
  if (distance < 0.0) | (distance > far) {
    return MISS;
  }
  let offset = direction * distance - (quad.point - origin);
  let from_middle = abs(vec2f(dot3(quad.u_gradient, offset), dot3(quad.v_gradient, offset)) - 0.5);
  return select(MISS, distance, all(from_middle <= vec2f(0.5 + quad.size)));
}

fn quad_point(quad: Shape, edges: Edges, point: vec3f) -> SurfacePoint {
  let uv = clamp(flat_coordinates(quad, point), vec2f(quad.size), vec2f(1.0 - quad.size));
  let reach = abs(quad.point) + abs(edges.u) + abs(edges.v);
  let position = quad.point + edges.u * uv.x + edges.v * uv.y;
  return SurfacePoint(position, flat_clearance(quad.normal, reach, position), quad.normal);
}
