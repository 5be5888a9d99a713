// Shapes that are given by a formula. Each has a file of its own, and this one leads to them.

const SHAPE_SPHERE = 1u;
const SHAPE_PLANE = 2u;
const SHAPE_GLOBE = 3u;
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
  } else if HAS_GLOBES {
    distance = hit_globe(shape, ray.origin, ray.direction, ray.after.distance);
  }
  return distance;
}

// That of the side of a flat shape which a ray meets.
fn depth_bias(shape: Shape, direction: vec3f) -> f32 {
  return select(shape.front_bias, shape.back_bias, dot3(shape.normal, direction) > 0.0);
}

// A point on a shape.
struct Spot {
  position: vec3f,
  // A ray that starts this far along the normal is clear of the shape.
  clearance: f32,
  // Points to the front side.
  normal: vec3f,
}

// Where a ray has hit a shape, without the depth bias of a plain front, and moved onto the shape.
fn shape_spot(address: u32, ray: Ray, distance: f32) -> Spot {
  let shape = load_shape(address);
  let point = ray.origin + ray.direction * (distance * (1.0 - 2.0 * DEPTH_BIAS_STEP));
  var spot = Spot();
  if shape.kind == SHAPE_SPHERE {
    spot = sphere_spot(shape, point);
  }
  if (shape.kind == SHAPE_PLANE) | (shape.kind == SHAPE_GLOBE) {
    spot = globe_spot(shape, point);
  }
  if shape.kind >= SHAPE_QUAD {
    spot = quad_spot(shape, load_edges(address + SHAPE_ROWS), point);
  }
  return spot;
}

fn shape_mapping(address: u32, surface: Surface) -> Mapping {
  let shape = load_shape(address);
  if (shape.kind == SHAPE_SPHERE) | (shape.kind == SHAPE_GLOBE) {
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
  if HAS_GLOBES && light.kind == SHAPE_GLOBE {
    sample = sample_globe_lamp(light, origin, u);
  }
  if (light.kind == SHAPE_QUAD) | (light.kind == LIGHT_TRIANGLE) {
    sample = sample_polygon_lamp(light, origin, u);
  }
  if light.kind == SHAPE_DISK {
    sample = sample_disk_lamp(light, origin, u);
  }
  return sample;
}

// The density with which `sample_lamp` picks the place where a ray has hit a lamp.
fn lamp_density(light: Light, origin: vec3f, direction: vec3f, distance: f32) -> f32 {
  if light.kind == SHAPE_SPHERE {
    return 1.0 / (TAU * sphere_cap(light, origin));
  }
  if light.kind == SHAPE_PLANE {
    return 1.0 / TAU;
  }
  if HAS_GLOBES && light.kind == SHAPE_GLOBE {
    return 1.0 / (TAU * globe_cap(globe_of(light), origin));
  }
  if light.kind == SHAPE_DISK {
    return area_density(light, direction, distance);
  }
  return polygon_density(light, origin, direction, distance);
}
