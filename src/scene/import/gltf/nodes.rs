//! The tree of nodes (glTF 2.0, section 3.5), and the cameras, lights and copies that it places.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4, Vec3, Vec4};

use super::Result;
use super::accessor::Accessor;
use super::document::Document;
use super::json::Json;
use super::material::radiance;
use crate::scene::import::ModelCamera;
use crate::scene::import::limits::{self, MAX_INSTANCES, MAX_NODE_DEPTH};
use crate::scene::import::place::{invertible, moved_camera, moved_light};
use crate::scene::{Camera, Light, LightKind, Projection};

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub json: Json<'a>,
    /// From its space to the model's.
    pub transform: DAffine3,
    /// It belongs to the default scene.
    pub in_scene: bool,
    /// KHR_node_visibility leaves its mesh and light in.
    pub visible: bool,
}

/// Every node, in the file's order. A file without scenes shows them all.
pub fn flatten(root: Json<'_>) -> Result<Vec<Node<'_>>> {
    let scene = root.get("scene").link("scenes")?.map(|(_, scene)| scene).or(root.get("scenes").items().next());
    let unplaced = |json| Node { json, transform: DAffine3::IDENTITY, in_scene: scene.is_none(), visible: true };
    let mut nodes: Vec<_> = root.get("nodes").items().map(unplaced).collect();
    for index in scene.map_or(Ok(Vec::new()), |scene| node_indices(scene.get("nodes")))? {
        nodes[index].in_scene = true;
    }

    let children: Vec<_> = nodes.iter().map(|node| node_indices(node.json.get("children"))).collect::<Result<_>>()?;
    let mut parents = vec![None; nodes.len()];
    for (parent, children) in children.iter().enumerate() {
        for &child in children {
            if parents[child].replace(parent).is_some_and(|other| other != parent) {
                return Err(nodes[child].json.error("it has two parents, so nodes form a cycle or are shared"));
            }
        }
    }

    let mut reached = vec![false; nodes.len()];
    let mut pending: Vec<_> =
        (0..nodes.len()).filter(|&index| parents[index].is_none()).map(|root| (root, 1)).collect();
    while let Some((index, depth)) = pending.pop() {
        if std::mem::replace(&mut reached[index], true) {
            continue;
        }
        let parent = parents[index].map_or(unplaced(root), |parent| nodes[parent]);
        let node = &mut nodes[index];
        limits::check(depth, MAX_NODE_DEPTH, "levels of nodes").map_err(|problem| node.json.error(problem))?;
        node.transform = parent.transform * local_transform(node.json)?;
        node.in_scene |= parent.in_scene;
        node.visible = parent.visible && node.json.extension("KHR_node_visibility").get("visible").or(true)?;
        pending.extend(children[index].iter().map(|&child| (child, depth + 1)));
    }
    match reached.iter().position(|reached| !reached) {
        Some(index) => Err(nodes[index].json.error("its ancestors form a cycle")),
        None => Ok(nodes),
    }
}

fn node_indices(array: Json) -> Result<Vec<usize>> {
    array.items().filter_map(|item| item.link("nodes").transpose()).map(|link| Ok(link?.0)).collect()
}

fn local_transform(node: Json) -> Result<DAffine3> {
    if let Some(matrix) = node.get("matrix").optional()? {
        return Ok(DAffine3::from_mat4(DMat4::from_cols_array(&matrix)));
    }
    Ok(compose(
        node.get("translation").or([0.0; 3])?.into(),
        node.get("rotation").or([0.0, 0.0, 0.0, 1.0])?.into(),
        node.get("scale").or([1.0; 3])?.into(),
    ))
}

fn compose(translation: DVec3, rotation: DVec4, scale: DVec3) -> DAffine3 {
    DAffine3::from_scale_rotation_translation(scale, DQuat::from_vec4(rotation.normalize_or(DVec4::W)), translation)
}

impl Node<'_> {
    /// Where its mesh goes: once, or as often as EXT_mesh_gpu_instancing says.
    pub fn placements(&self, document: &Document) -> Result<Vec<DAffine3>> {
        let attributes = self.json.extension("EXT_mesh_gpu_instancing").get("attributes");
        let open = |name| Accessor::open(document, attributes.get(name));
        let (translations, rotations, scales) = (open("TRANSLATION")?, open("ROTATION")?, open("SCALE")?);
        let first = [&translations, &rotations, &scales].into_iter().flatten().next();
        let count = first.map_or(Ok(1), Accessor::backed_count)?;
        limits::check(count, MAX_INSTANCES, "instances").map_err(|problem| attributes.error(problem))?;
        let translations = translations.map_or(Ok(vec![Vec3::ZERO; count]), |all| all.floats::<3, _>(0..count))?;
        let rotations = rotations.map_or(Ok(vec![Vec4::W; count]), |all| all.floats::<4, _>(0..count))?;
        let scales = scales.map_or(Ok(vec![Vec3::ONE; count]), |all| all.floats::<3, _>(0..count))?;

        let mut placements = Vec::with_capacity(count);
        for copy in 0..count {
            let local = compose(translations[copy].into(), rotations[copy].into(), scales[copy].into());
            let transform = self.transform * local;
            if !transform.is_finite() {
                return Err(self.json.error("its transform is not finite"));
            }
            placements.extend(invertible(transform));
        }
        Ok(placements)
    }

    /// Its camera (section 3.10), with that camera's index in the file.
    pub fn camera(&self) -> Result<Option<(usize, ModelCamera)>> {
        let Some((index, json)) = self.json.get("camera").link("cameras")? else { return Ok(None) };
        let positive = |lens: Json, key| match lens.get(key).optional::<f64>()? {
            Some(value) if value != 0.0 => Ok(value.abs()),
            _ => Err(json.error(format!("`{key}` must be above 0"))),
        };
        let orthographic = json.get("type").text() == Some("orthographic");
        let lens = json.get(if orthographic { "orthographic" } else { "perspective" });
        let (projection, aspect) = if orthographic {
            let half_height = positive(lens, "ymag")?;
            let aspect = positive(lens, "xmag").ok().map(|half_width| half_width / half_height);
            (Projection::Orthographic { height: 2.0 * half_height }, aspect)
        } else {
            let aspect = lens.get("aspectRatio").optional()?.filter(|&aspect| aspect > 0.0);
            (Projection::Perspective { fov: positive(lens, "yfov")?.to_degrees() }, aspect)
        };
        let near = lens.get("znear").or(0.0f64)?.max(0.0);
        let far = lens.get("zfar").optional()?.filter(|&far| far > near).unwrap_or(f64::INFINITY);
        let camera = moved_camera(&Camera { projection, near, far, ..Camera::default() }, self.transform);
        let names = [self.json, json].iter().filter_map(|named| named.get("name").text()).map(str::to_owned).collect();
        Ok(Some((index, ModelCamera { names, camera, aspect })))
    }

    /// Its light, from KHR_lights_punctual. The `range` is a hint for rasterizers, and is not applied.
    pub fn light(&self, root: Json) -> Result<Option<Light>> {
        const EXTENSION: &str = "KHR_lights_punctual";
        let link = self.json.extension(EXTENSION).get("light").index_in(root.extension(EXTENSION).get("lights"))?;
        let Some((_, json)) = link else { return Ok(None) };
        let (position, direction) = (DVec3::ZERO, DVec3::NEG_Z);
        let kind = match json.get("type").text() {
            Some("point") => LightKind::Point { position, radius: 0.0 },
            Some("directional") => LightKind::Sun { direction, angle: 0.0 },
            Some("spot") => {
                let outer = json.get("spot").get("outerConeAngle").or(FRAC_PI_4)?.clamp(0.0, FRAC_PI_2);
                let inner = json.get("spot").get("innerConeAngle").or(0.0f64)?.clamp(0.0, outer);
                let (inner_angle, outer_angle) = (inner.to_degrees(), outer.to_degrees());
                LightKind::Spot { position, radius: 0.0, direction, inner_angle, outer_angle }
            }
            _ => return Err(json.error("`type` must be point, spot or directional")),
        };
        let intensity = radiance(json.get("color"), 1.0, json.get("intensity"))?;
        Ok(Some(moved_light(&Light { kind, intensity }, self.transform)))
    }
}
