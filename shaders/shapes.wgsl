// Shapes that are given by a formula. Each has a file of its own, and this one leads to them.

const SHAPE_SPHERE = 1u;
const SHAPE_PLANE = 2u;
const SHAPE_LARGE_SPHERE = 3u;
// These lie within a parallelogram.
const SHAPE_QUAD = 4u;
const SHAPE_DISK = 5u;

const MISS = -1.0f;

// The distance of the first hit beyond `ray.after`, or MISS.
fn hit_shape(shape: Shape, ray: Ray) -> f32 {
  var distance = MISS;
  if shape.kind == SHAPE_SPHERE {
    distance = hit_sphere(shape, ray.origin, ray.direction, ray.after.distance);
  } else if shape.kind >= SHAPE_QUAD {
    distance = hit_quad(shape, ray.origin, ray.direction, ray.far);
    if shape.kind == SHAPE_DISK {
      distance = select(MISS, distance, is_on_disk(shape, ray.origin + ray.direction * distance));
    }
    distance *= depth_bias(shape, ray.direction);
  } else if shape.kind == SHAPE_PLANE {
    distance = hit_plane(shape, ray.origin, ray.direction) * depth_bias(shape, ray.direction);
  } else if HAS_LARGE_SPHERES {
    distance = hit_large_sphere(shape, ray.origin, ray.direction, ray.after.distance);
  }
  return distance;
}

// That of the side of a flat shape which a ray meets.
fn depth_bias(shape: Shape, direction: vec3f) -> f32 {
  return select(shape.front_bias, shape.back_bias, dot3(shape.normal, direction) > 0.0);
}

// A point on a shape.
struct SurfacePoint {
  position: vec3f,
  // A ray that starts this far along the normal is clear of the shape.
  clearance: f32,
  // Points to the front side.
  normal: vec3f,
}

// Where a ray has hit a shape, without the depth bias of a plain front, and moved onto the shape.
fn shape_point(address: u32, ray: Ray, distance: f32) -> SurfacePoint {
  let shape = load_shape(address);
  let point = ray.origin + ray.direction * (distance * (1.0 - 2.0 * DEPTH_BIAS_STEP));
  var on_shape = SurfacePoint();
  if shape.kind == SHAPE_SPHERE {
    on_shape = sphere_point(shape, point);
  }
  if (shape.kind == SHAPE_PLANE) | (shape.kind == SHAPE_LARGE_SPHERE) {
    on_shape = large_sphere_point(shape, point);
  }
  if shape.kind >= SHAPE_QUAD {
    on_shape = quad_point(shape, load_edges(address + SHAPE_ROWS), point);
  }
  return on_shape;
}

fn shape_mapping(address: u32, surface: Surface) -> Mapping {
  let shape = load_shape(address);
  if (shape.kind == SHAPE_SPHERE) | (shape.kind == SHAPE_LARGE_SPHERE) {
    return sphere_mapping(shape, surface);
  }
  let uv = flat_coordinates(shape, surface.position);
  let edges = load_edges(address + SHAPE_ROWS);
  return Mapping(vec4f(uv, uv), unit(edges.u), unit(edges.v), vec4f(1.0));
}

// A lamp's record has the kind of its shape, and the same `point` and `normal`.
fn sample_lamp(light: Light, origin: vec3f, u: vec2f) -> LightSample {
  var sample = LightSample();
  if light.kind == SHAPE_SPHERE {
    sample = sample_sphere_lamp(light, origin, u);
  }
  if light.kind == SHAPE_PLANE {
    sample = sample_plane_lamp(light, origin, u);
  }
  if HAS_LARGE_SPHERES && light.kind == SHAPE_LARGE_SPHERE {
    sample = sample_large_sphere_lamp(light, origin, u);
  }
  if (light.kind == SHAPE_QUAD) | (light.kind == LIGHT_TRIANGLE) {
    sample = sample_polygon_lamp(light, origin, u);
  }
  if light.kind == SHAPE_DISK {
    sample = sample_disk_lamp(light, origin, u);
  }
  return sample;
}

// The pdf with which `sample_lamp` picks the place where a ray has hit a lamp.
fn lamp_pdf(light: Light, origin: vec3f, direction: vec3f, distance: f32) -> f32 {
  if light.kind == SHAPE_SPHERE {
    return 1.0 / (TAU * sphere_cap(light, origin));
  }
  if light.kind == SHAPE_PLANE {
    return 1.0 / TAU;
  }
  if HAS_LARGE_SPHERES && light.kind == SHAPE_LARGE_SPHERE {
    return 1.0 / (TAU * large_sphere_cap(large_sphere_of(light), origin));
  }
  if light.kind == SHAPE_DISK {
    return area_pdf(light, direction, distance);
  }
  return polygon_pdf(light, origin, direction, distance);
}
