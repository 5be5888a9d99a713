// The geometry at a hit, and how rays leave it.

struct Surface {
  position: vec3f,
  // A ray that starts this far along the normal is clear of the surface.
  clearance: f32,
  // Both normals are on the side that the ray came from.
  normal: vec3f,
  shading_normal: vec3f,
  // How far along `normal` a smooth mesh would lie, if its triangles were curved.
  bulge: f32,
  // The ray came from the front.
  front: bool,
  // Barycentric, on a mesh.
  weights: vec3f,
  object: Object,
}

// What textures need, which most hits do without.
struct Mapping {
  // Two pairs of texture coordinates.
  uvs: vec4f,
  // The directions of u and v.
  tangent: vec3f,
  bitangent: vec3f,
  color: vec4f,
}

fn surface_at(ray: Ray, hit: Hit) -> Surface {
  var surface = Surface();
  surface.object = load_object(hit.object);
  if HAS_MESHES && has(surface.object.flags, OBJECT_MESH) {
    mesh_surface(hit.object + OBJECT_ROWS, ray, hit.triangle, &surface);
  } else {
    let on_shape = shape_point(hit.object + OBJECT_ROWS, ray, hit.distance);
    surface.position = on_shape.position;
    surface.clearance = on_shape.clearance;
    surface.normal = on_shape.normal;
    surface.shading_normal = on_shape.normal;
  }
  surface.front = dot3(surface.normal, ray.direction) <= 0.0;
  let side = select(-1.0, 1.0, surface.front);
  surface.normal *= side;
  surface.shading_normal *= side;
  surface.bulge *= side;
  return surface;
}

fn mapping_at(hit: Hit, surface: Surface) -> Mapping {
  if HAS_MESHES && has(surface.object.flags, OBJECT_MESH) {
    return mesh_mapping(hit.object + OBJECT_ROWS, hit.triangle, surface);
  }
  return shape_mapping(hit.object + OBJECT_ROWS, surface);
}

// Just off the surface, on the side that the ray came from.
fn viewpoint(surface: Surface) -> vec3f {
  return surface.position + surface.normal * surface.clearance;
}

// Where a ray starts. One that skims a smooth mesh starts from the bulge, or the flat triangles would
// shadow it. A reflection that points further into the surface meets it again, so no light leaks or is lost.
fn offset_ray_origin(surface: Surface, direction: vec3f, transmitted: bool) -> vec3f {
  var height = surface.clearance;
  if HAS_MESHES {
    let cosine = dot3(surface.normal, direction);
    height += max(surface.bulge, 0.0) * select(0.0, clamp(1.0 - 8.0 * cosine, 0.0, 1.0), cosine > -0.2);
  }
  return surface.position + surface.normal * select(height, -surface.clearance, transmitted);
}

// Tilts a shading normal until the mirror image of `toward_eye` clears the true surface, which would
// otherwise show as a black fringe (Keller et al. 2017, "The Iray Light Transport Simulation and
// Rendering System", appendix A.3). The result faces the eye, which every lobe relies on.
fn visible_normal(shading_normal: vec3f, normal: vec3f, toward_eye: vec3f) -> vec3f {
  // A normal map on a smooth mesh can tip a normal below the surface. It would mirror as its opposite does, and pass.
  let rise = dot3(normal, shading_normal);
  var above = shading_normal;
  if rise < 1e-3 {
    above = unit(shading_normal + normal * (1e-3 - rise));
  }
  let reflected = mirror(toward_eye, above);
  let shortfall = min(0.9 * dot3(normal, toward_eye), 0.01) - dot3(normal, reflected);
  if shortfall > 0.0 {
    // At a grazing angle the first two terms all but cancel.
    return unit(toward_eye + unit(reflected + normal * shortfall) + normal * 1e-4);
  }
  return above;
}
