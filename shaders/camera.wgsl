// A thin lens, in perspective or orthographic projection.

// The ray through a point of the image, in pixels from its top left. `lens` lies in the unit disk.
fn camera_ray(pixel: vec2f, lens: vec2f) -> Ray {
  let camera = params.camera;
  let film = (pixel - camera.middle) * camera.pixel_size;
  let across = camera.right * film.x - camera.up * film.y;
  let shift = (camera.right * lens.x + camera.up * lens.y) * camera.lens_radius;
  var origin = camera.position + shift;
  // One unit deep.
  var step = camera.forward - shift * (1.0 / camera.focus_distance);
  if params.camera.orthographic != 0u {
    origin += across;
  } else {
    step += across;
  }
  let stretch = sqrt(length_squared(step));
  return new_ray(origin + step * camera.near, step * (1.0 / stretch), min(camera.range * stretch, FAR));
}
