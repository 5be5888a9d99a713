// A disk is the circle inside a square, whose records are those of a quad.

fn is_on_disk(disk: Shape, point: vec3f) -> bool {
  let from_middle = flat_coordinates(disk, point) - 0.5;
  return square(from_middle.x) + square(from_middle.y) <= square(0.5 + disk.size);
}

// Uniform over its area, which is `size`.
fn sample_disk_lamp(light: Light, origin: vec3f, random: vec2f) -> LightSample {
  let uv = 0.5 + 0.5 * sample_disk(random);
  let corner = light.point - origin;
  let offset = corner + light.u * uv.x + light.v * uv.y;
  let distance = sqrt(max(length_squared(offset), TINY));
  let direction = offset * (1.0 / distance);
  let pdf = area_pdf(light, direction, distance);
  return flat_lamp_sample(light, dot3(light.normal, corner), direction, distance, pdf);
}
