// A material at one point of a surface, with its textures applied.

struct Shading {
  material: Material,
  pbr: PbrParams,
  // Both are on the side that the ray came from.
  normal: vec3f,
  coat_normal: vec3f,
}

fn shading_at(hit: Hit, surface: Surface) -> Shading {
  let address = surface.object.material;
  var shading = Shading(load_material(address), PbrParams(), surface.shading_normal, surface.shading_normal);
  if HAS_SPECULAR | HAS_LAYERS | HAS_MAPS | HAS_SEE_THROUGH {
    if has(shading.material.flags, MATERIAL_PBR) {
      shading.pbr = load_pbr_params(address + MATERIAL_ROWS);
    }
  }
  if HAS_MAPS && has(surface.object.flags, OBJECT_MAPPED) {
    shading = with_maps(shading, hit, surface);
  }
  return shading;
}

fn with_maps(plain: Shading, hit: Hit, surface: Surface) -> Shading {
  let mapping = mapping_at(hit, surface);
  var shading = plain;
  shading.material.color *= mapping.color.xyz;
  shading.material.alpha *= mapping.color.w;
  for (var i = 0u; i < shading.pbr.texture_count; i++) {
    let texture = load_texture(surface.object.material + MATERIAL_ROWS + PBR_PARAMS_ROWS + i * TEXTURE_ROWS);
    apply_texture(&shading, texture, texture_value(texture, mapping.uvs), mapping, surface);
  }
  return shading;
}

// The channels are glTF's.
fn apply_texture(shading: ptr<function, Shading>, texture: Texture, value: vec4f, mapping: Mapping, surface: Surface) {
  let slot = texture.slot;
  if slot == SLOT_COLOR {
    shading.material.color *= value.xyz;
    shading.material.alpha *= value.w;
  }
  if slot == SLOT_METALLIC_ROUGHNESS {
    shading.pbr.roughness *= value.y;
    shading.pbr.metallic *= value.z;
  }
  if slot == SLOT_EMISSION { shading.material.emission *= value.xyz; }
  if slot == SLOT_TRANSMISSION { shading.pbr.transmission *= value.x; }
  if slot == SLOT_SPECULAR { shading.pbr.specular *= value.w; }
  if slot == SLOT_SPECULAR_COLOR { shading.pbr.specular_color *= value.xyz; }
  if slot == SLOT_CLEARCOAT { shading.pbr.clearcoat *= value.x; }
  if slot == SLOT_CLEARCOAT_ROUGHNESS { shading.pbr.clearcoat_roughness *= value.y; }
  if slot == SLOT_SHEEN_COLOR { shading.pbr.sheen_color *= value.xyz; }
  if slot == SLOT_SHEEN_ROUGHNESS { shading.pbr.sheen_roughness *= value.w; }
  if (slot == SLOT_NORMAL) | (slot == SLOT_CLEARCOAT_NORMAL) {
    let local = value.xyz * 2.0 - 1.0;
    let tilt = turned_with(texture, local.xy);
    let slope = (mapping.tangent * tilt.x + mapping.bitangent * tilt.y) * texture.normal_scale;
    let normal = unit_of_any_size(select(-slope, slope, surface.front) + surface.shading_normal * max(local.z, 1e-3));
    shading.normal = select(shading.normal, normal, slot == SLOT_NORMAL);
    shading.coat_normal = select(normal, shading.coat_normal, slot == SLOT_NORMAL);
  }
}

// The chance that a ray meets the surface at all.
fn coverage(shading: Shading) -> f32 {
  let material = shading.material;
  let masked = has(material.flags, MATERIAL_MASKED) & (material.alpha < shading.pbr.alpha_cutoff);
  return select(select(1.0, 0.0, masked), clamp(material.alpha, 0.0, 1.0), has(material.flags, MATERIAL_BLENDED));
}

fn emitted(material: Material, front: bool) -> vec3f {
  let emission = select(vec3f(), material.emission, front | has(material.flags, MATERIAL_EMITS_BOTH_SIDES));
  return select(emission, material.color, has(material.flags, MATERIAL_UNLIT));
}

// Basic radiance over radiance, inside a solid material or with 0 in empty space.
fn basic_share(medium: u32) -> f32 {
  if HAS_SPECULAR && medium != 0u {
    return 1.0 / square(load_pbr_params(medium + MATERIAL_ROWS).ior);
  }
  return 1.0;
}

// The share of light that crosses `distance` of a solid material (Beer's law).
fn survives_medium(material: u32, distance: f32) -> vec3f {
  let halvings = load_pbr_params(material + MATERIAL_ROWS).absorption * distance;
  return vec3f(two_to_the(-halvings.x), two_to_the(-halvings.y), two_to_the(-halvings.z));
}
