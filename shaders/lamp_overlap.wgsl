// Where lamps overlap in one plane, a shadow ray would stop short of them all and count each. So at each point one stands
// for the rest. The host lists, for each lamp, those that come before it there (src/pack/lamp_overlap.rs).

// Marks a lamp in such a list that emits from its front alone.
const OVERLAP_FRONT_ONLY = 0x80000000u;

// The lamp that stands for the one at `address`, where a ray along `direction` meets that at `point`.
fn foremost_lamp(address: u32, point: vec3f, direction: vec3f) -> u32 {
  if HAS_OVERLAPPING_LAMPS {
    let list = heap_word(params.lamp_overlaps, address - params.lights);
    for (var i = 0u; list != 0u; i++) {
      let entry = heap_word(list, i);
      if entry == 0u {
        break;
      }
      let other = load_light(entry & ~OVERLAP_FRONT_ONLY);
      if flat_lamp_holds(other, point) & (!has(entry, OVERLAP_FRONT_ONLY) | (dot3(other.normal, direction) < 0.0)) {
        return entry & ~OVERLAP_FRONT_ONLY;
      }
    }
  }
  return address;
}

// Whether a point in a flat lamp's plane is on the lamp.
fn flat_lamp_holds(light: Light, point: vec3f) -> bool {
  let offset = point - light.point;
  let across = vec2f(dot3(cross3(light.v, light.normal), offset), dot3(cross3(light.normal, light.u), offset));
  let uv = across / dot3(cross3(light.u, light.v), light.normal);
  let in_quad = all(uv >= vec2f(0.0)) & all(uv <= vec2f(1.0));
  let in_triangle = (light.kind != LIGHT_TRIANGLE) | (uv.x + uv.y <= 1.0);
  let in_disk = (light.kind != SHAPE_DISK) | (square(uv.x - 0.5) + square(uv.y - 0.5) <= 0.25);
  return (light.kind == SHAPE_PLANE) | (in_quad & in_triangle & in_disk);
}
