// The GPU's traversal through two levels of compressed 8-wide trees (Ylitie, Karras and Laine 2017, "Efficient
// Incoherent Ray Traversal on GPUs Through Compressed Wide BVHs").
//
// A node is five rows, in obvhs's layout: the corner, with three exponents and the mask of inner children;
// the address of the first child, the address of the first leaf entry and a byte about each child; then
// for each axis, the children's eight lower and eight upper planes, a byte each.
//
// A leaf entry of the top tree is a word: an object's address. In a mesh's tree it is three rows, the
// corners of a triangle, with the triangle's index beside the first.

const NODE_ROWS = 5u;
const TRIANGLE_ROWS = 3u;
// The host refuses trees that would overflow it.
const TRAVERSAL_STACK = 32u;

// Loop turns of this invocation, which stand in for time.
var<private> steps: u32;

// Children that a ray has yet to visit: where they start, and a bit for each. Inner nodes have the top
// byte, above their parent's mask of inner children. Leaf entries have the other three.
alias Group = vec2u;

// A local variable would be zeroed for each ray.
var<private> stack: array<Group, TRAVERSAL_STACK>;

// Among enough shapes and triangles, one ray could outlast a dispatch. Its traversal then pauses, and is saved
// in work memory as three rows and its stack.
override HAS_LONG_TRAVERSALS: bool;
const PAUSED_TRAVERSAL_ROWS = 3u + TRAVERSAL_STACK / 2u;
var<private> traversal_is_paused: bool;

// The first hit. A shadow ray may get any opaque one in its place. The kernel knows of trees through this alone.
// If the traversal pauses, the next call must be for the same ray.
fn trace(ray: Ray, is_shadow: bool, slot: u32) -> Hit {
  var best = miss_of(ray);
  for (var i = 0u; i < params.loose_count; i++) {
    steps += 1u;
    let object = heap_word(params.loose_objects, i);
    try_loose_shape(ray, load_shape(object + OBJECT_ROWS), object, &best);
  }
  if !HAS_TREE || (is_shadow && is_opaque(best)) {
    return best;
  }

  var height = 0u;
  // The instance that the traversal is in, and the stack's height when it went in.
  var instance = NOTHING;
  var instance_height = 0u;
  var local_ray = MeshRay();
  var slabs = slabs_of(ray.origin, ray.direction, ray.after.distance);
  var nodes = Group(heap_word(dispatch.trees, 0u), 0x80000000u);
  var leaves = Group();
  let paused = dispatch.paused_traversals + slot * PAUSED_TRAVERSAL_ROWS;
  if HAS_LONG_TRAVERSALS && traversal_is_paused {
    traversal_is_paused = false;
    let found = work_row(paused, 0u);
    let place = work_row(paused, 1u);
    best = Hit(bitcast<f32>(found.x), found.y, found.z);
    nodes = work_row(paused, 2u).xy;
    leaves = work_row(paused, 2u).zw;
    height = place.x;
    instance = place.y;
    instance_height = place.z;
    restore_stack(paused + 3u, height);
    if HAS_MESHES && instance != NOTHING {
      local_ray = mesh_ray(load_instance(instance + OBJECT_ROWS), ray.origin, ray.direction);
      slabs = slabs_of(local_ray.origin, local_ray.direction, ray.after.distance);
    }
  }
  loop {
    if HAS_LONG_TRAVERSALS && steps > dispatch.step_limit {
      traversal_is_paused = true;
      break;
    }
    steps += 1u;
    if leaves.y == 0u {
      let bit = firstLeadingBit(nodes.y);
      nodes.y ^= 1u << bit;
      if nodes.y > 0x00ffffffu {
        stack[height] = nodes;
        height += 1u;
      }
      let slot = (bit - 24u) ^ slabs.octant ^ 7u;
      let child = countOneBits(nodes.y & ~(0xffffffffu << slot));
      let groups = visit_node(nodes.x + NODE_ROWS * child, slabs, best.distance);
      nodes = groups.xy;
      leaves = groups.zw;
    }

    if leaves.y != 0u {
      let entry = firstTrailingBit(leaves.y);
      leaves.y &= leaves.y - 1u;
      if HAS_MESHES && instance != NOTHING {
        try_triangle(ray, local_ray, instance, leaves.x + entry * TRIANGLE_ROWS, &best);
      } else {
        let object = heap_word(leaves.x, entry);
        if HAS_MESHES && has(load_object(object).flags, OBJECT_MESH) {
          stack[height] = nodes;
          height += u32(nodes.y > 0x00ffffffu);
          stack[height] = leaves;
          height += u32(leaves.y != 0u);
          let placed = load_instance(object + OBJECT_ROWS);
          instance = object;
          instance_height = height;
          local_ray = mesh_ray(placed, ray.origin, ray.direction);
          slabs = slabs_of(local_ray.origin, local_ray.direction, ray.after.distance);
          nodes = Group(heap_word(dispatch.trees, 1u + placed.mesh), 0x80000000u);
          leaves = Group();
        } else {
          try_hit(ray, Hit(hit_shape(load_shape(object + OBJECT_ROWS), ray), object, 0u), &best);
        }
      }
      if is_shadow && is_opaque(best) {
        break;
      }
    }

    if (leaves.y == 0u) & (nodes.y <= 0x00ffffffu) {
      if height == 0u {
        break;
      }
      if HAS_MESHES && (instance != NOTHING) & (height == instance_height) {
        instance = NOTHING;
        slabs = slabs_of(ray.origin, ray.direction, ray.after.distance);
      }
      height -= 1u;
      let group = stack[height];
      nodes = select(Group(), group, group.y > 0x00ffffffu);
      leaves = select(group, Group(), group.y > 0x00ffffffu);
    }
  }
  if HAS_LONG_TRAVERSALS && traversal_is_paused {
    set_work_row(paused, 0u, vec4u(bitcast<u32>(best.distance), best.object, best.triangle, 0u));
    set_work_row(paused, 1u, vec4u(height, instance, instance_height, 0u));
    set_work_row(paused, 2u, vec4u(nodes, leaves));
    save_stack(paused + 3u, height);
  }
  return best;
}

fn save_stack(address: u32, height: u32) {
  for (var i = 0u; i < height; i += 2u) {
    set_work_row(address + i / 2u, 0u, vec4u(stack[i], stack[i + 1u]));
  }
}

fn restore_stack(address: u32, height: u32) {
  for (var i = 0u; i < height; i += 2u) {
    let pair = work_row(address + i / 2u, 0u);
    stack[i] = pair.xy;
    stack[i + 1u] = pair.zw;
  }
}

fn try_triangle(ray: Ray, local_ray: MeshRay, instance: u32, address: u32, best: ptr<function, Hit>) {
  let first = heap_row(address, 0u);
  let crossing = cross_triangle(
    local_ray, bitcast<vec3f>(first.xyz), color_row(address + 1u).xyz, color_row(address + 2u).xyz);
  try_hit(ray, Hit(crossing.distance, instance, first.w), best);
}

fn bytes_of(word: u32) -> vec4u {
  return (vec4u(word) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(0xffu);
}

// The groups of inner nodes and of leaf entries whose boxes the ray meets before `far`.
fn visit_node(address: u32, slabs: Slabs, far: f32) -> vec4u {
  let head = heap_row(address, 0u);
  let links = heap_row(address, 1u);
  let corner = bitcast<vec3f>(head.xyz) * slabs.scale;
  let scale = bitcast<vec3f>(bytes_of(head.w).xyz << vec3u(23u)) * slabs.scale;
  // Planes are measured from the node's corner, which adds the rounding of the node's whole size.
  let margin = abs(scale) * (256.0 * ROUNDING);
  let near_shift = corner + slabs.near_shift - margin;
  let far_shift = corner + slabs.far_shift + margin;
  let x = near_planes_first(heap_row(address, 2u), slabs.scale.x);
  let y = near_planes_first(heap_row(address, 3u), slabs.scale.y);
  let z = near_planes_first(heap_row(address, 4u), slabs.scale.z);
  let octant = (slabs.octant ^ 7u) * 0x01010101u;
  let span = vec2f(slabs.start, far);
  let hits = visit_four(vec3u(x.x, y.x, z.x), vec3u(x.z, y.z, z.z), links.z, scale, near_shift, far_shift, span, octant)
    | visit_four(vec3u(x.y, y.y, z.y), vec3u(x.w, y.w, z.w), links.w, scale, near_shift, far_shift, span, octant);
  return vec4u(links.x, (hits & 0xff000000u) | (head.w >> 24u), links.y, hits & 0x00ffffffu);
}

fn near_planes_first(planes: vec4u, direction: f32) -> vec4u {
  return select(planes, planes.zwxy, direction < 0.0);
}

fn visit_four(
  near_planes: vec3u, far_planes: vec3u, children: u32,
  scale: vec3f, near_shift: vec3f, far_shift: vec3f, span: vec2f, octant: u32,
) -> u32 {
  let entry = max(
    max(plane_distances(near_planes.x, scale.x, near_shift.x), plane_distances(near_planes.y, scale.y, near_shift.y)),
    max(plane_distances(near_planes.z, scale.z, near_shift.z), span.xxxx));
  let exit = min(
    min(plane_distances(far_planes.x, scale.x, far_shift.x), plane_distances(far_planes.y, scale.y, far_shift.y)),
    min(plane_distances(far_planes.z, scale.z, far_shift.z), span.yyyy));
  // Inner children are numbered 24 to 31, in an order that the ray's octant permutes from far to near.
  let inner = ((children & (children << 1u) & 0x10101010u) >> 4u) * 0xffu;
  let places = bytes_of((children ^ (octant & inner)) & 0x1f1f1f1fu);
  let bits = select(vec4u(), bytes_of((children >> 5u) & 0x07070707u) << places, entry <= exit);
  return bits.x | bits.y | bits.z | bits.w;
}

fn plane_distances(planes: u32, scale: f32, shift: f32) -> vec4f {
  return fma(vec4f(bytes_of(planes)), vec4f(scale), vec4f(shift));
}
