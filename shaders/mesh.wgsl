// The surface of a mesh at a hit.

fn mesh_surface(address: u32, ray: Ray, triangle: u32, surface: ptr<function, Surface>) {
  let instance = load_instance(address);
  let corners = instance.vertices + heap_row(instance.triangles + triangle, 0u).xyz;
  let a = load_vertex(corners.x);
  let b = load_vertex(corners.y);
  let c = load_vertex(corners.z);
  let local_ray = mesh_ray(instance, ray.origin, ray.direction);
  let raw = max(abs(cross_triangle(local_ray, a.position, b.position, c.position).weights), vec3f(TINY));
  let weights = raw * (1.0 / (raw.x + raw.y + raw.z));
  let edges = Edges(b.position - a.position, c.position - a.position);
  let face = face_normal(edges, c.position - b.position, local_ray.direction);

  surface.weights = weights;
  surface.normal = transform_normal(instance.to_mesh, face);
  surface.shading_normal = surface.normal;
  surface.clearance = triangle_clearance(instance.to_world, a.position, edges, surface.normal);
  let inner = clear_of_edges(weights, instance.to_world, edges, surface.normal, surface.clearance);
  let point = a.position + edges.u * inner.y + edges.v * inner.z;
  surface.position = transform_point(instance.to_world, point);

  if (a.normal != 0u) & (b.normal != 0u) & (c.normal != 0u) {
    // Normals that contradict the winding are turned to agree with it.
    let normal_a = facing(unpack_normal(a.normal), face);
    let normal_b = facing(unpack_normal(b.normal), face);
    let normal_c = facing(unpack_normal(c.normal), face);
    let blended = normal_a * weights.x + normal_b * weights.y + normal_c * weights.z;
    surface.shading_normal = transform_normal(instance.to_mesh, blended);
    // From the flat triangle to the curved surface that the normals describe (Hanika 2021, "Hacking the
    // Shadow Terminator").
    let lift = normal_a * (weights.x * dot3(a.position - point, normal_a))
      + normal_b * (weights.y * dot3(b.position - point, normal_b))
      + normal_c * (weights.z * dot3(c.position - point, normal_c));
    // Normals that lean by more than about 30 degrees smooth over a corner, and describe no curved surface.
    let agreement = min(min(dot3(normal_a, face), dot3(normal_b, face)), dot3(normal_c, face));
    let roundness = clamp((agreement - 0.85) * 12.5, 0.0, 1.0);
    surface.bulge = dot3(transform_vector(instance.to_world, lift), surface.normal) * roundness;
  }
}

// The long edges of a thin triangle are all but parallel, so its short one is used. If rounding leaves it no normal at
// all, it faces the ray, since every lobe relies on a normal of unit length.
fn face_normal(edges: Edges, third_edge: vec3f, direction: vec3f) -> vec3f {
  let normal = cross3(edges.u, select(edges.v, third_edge, largest(abs(third_edge)) < 0.25 * largest(abs(edges.v))));
  return unit_of_any_size(select(-direction, normal, largest(abs(normal)) > TINY));
}

fn facing(v: vec3f, side: vec3f) -> vec3f {
  return select(v, -v, dot3(v, side) < 0.0);
}

// The triangle test also rounds in proportion to the triangle's own size.
fn triangle_clearance(to_world: Transform, corner: vec3f, edges: Edges, normal: vec3f) -> f32 {
  let magnitudes = Transform(abs(to_world.x), abs(to_world.y), abs(to_world.z));
  let reach = transform_point(magnitudes, abs(corner) + max(abs(edges.u), abs(edges.v)));
  return flat_clearance(normal, reach, reach);
}

// A ray that left from an edge itself could start behind the neighbouring triangle, and leak out of a room.
fn clear_of_edges(weights: vec3f, to_world: Transform, edges: Edges, normal: vec3f, clearance: f32) -> vec3f {
  let u = transform_vector(to_world, edges.u);
  let v = transform_vector(to_world, edges.v);
  let margin = min(2.0 * clearance * largest(abs(u) + abs(v)) / max(abs(dot3(cross3(u, v), normal)), TINY), 1.0 / 3.0);
  return weights + (1.0 - 3.0 * weights) * margin;
}

// Cigolle et al. 2014, "A Survey of Efficient Representations for Independent Unit Vectors".
fn unpack_normal(bits: u32) -> vec3f {
  let square = vec2f(bitcast<vec2i>(vec2u(bits & 0xffffu, bits >> 16u)) - 32768);
  let z = 32767.0 - abs(square.x) - abs(square.y);
  let fold = max(-z, 0.0);
  return unit(vec3f(square + select(vec2f(-fold), vec2f(fold), square < vec2f(0.0)), z));
}

fn vertex_row(table: u32, vertex: u32) -> vec4f {
  return bitcast<vec4f>(heap_row(table + vertex, 0u));
}

fn interpolate(table: u32, corners: vec3u, weights: vec3f) -> vec4f {
  let a = vertex_row(table, corners.x);
  return a + (vertex_row(table, corners.y) - a) * weights.y + (vertex_row(table, corners.z) - a) * weights.z;
}

fn mesh_mapping(address: u32, triangle: u32, surface: Surface) -> Mapping {
  let instance = load_instance(address);
  let corners = heap_row(instance.triangles + triangle, 0u).xyz;
  var mapping = Mapping(vec4f(surface.weights.yz, surface.weights.yz), vec3f(), vec3f(), vec4f(1.0));
  if instance.uvs != 0u {
    mapping.uvs = interpolate(instance.uvs, corners, surface.weights);
  }
  if instance.colors != 0u {
    mapping.color = interpolate(instance.colors, corners, surface.weights);
  }
  if instance.tangents != 0u {
    let tangent = interpolate(instance.tangents, corners, surface.weights);
    let front_normal = select(-surface.shading_normal, surface.shading_normal, surface.front);
    let to_world = instance.to_world;
    let mirrored = dot3(to_world.x.xyz, cross3(to_world.y.xyz, to_world.z.xyz)) < 0.0;
    mapping.tangent = unit_of_any_size(transform_vector(to_world, tangent.xyz));
    mapping.bitangent = unit(cross3(front_normal, mapping.tangent)) * select(1.0, -1.0, (tangent.w < 0.0) != mirrored);
  }
  return mapping;
}
