//! Morph targets and skins in their default pose (glTF 2.0, sections 3.7.2.2 and 3.7.3).

use glam::{DAffine3, DMat3, DMat4, DVec3, Vec2, Vec3, Vec4};

use super::Result;
use super::accessor::Accessor;
use super::document::Document;
use super::json::Json;
use super::nodes::Node;
use super::primitive::Vertices;
use crate::scene::Mesh;
use crate::scene::import::cofactors;

/// Adds the primitive's morph targets to its mesh.
pub fn morph<'a>(mesh: &mut Mesh, vertices: &Vertices<'a>, primitive: Json<'a>, weights: &[f32]) -> Result<()> {
    for (target, weight) in weighted_targets(primitive, weights) {
        let shifts = |name| vertices.displacement::<3, Vec3>(target, name);
        add(&mut mesh.positions, shifts("POSITION")?, |shift| weight * shift);
        add(&mut mesh.normals, shifts("NORMAL")?, |shift| weight * shift);
        add(&mut mesh.tangents, shifts("TANGENT")?, |shift| weight * shift.extend(0.0));
        let has_alpha = Accessor::declared(target.get("COLOR_0"))?.is_some_and(|colors| colors.width() == 4);
        let weights = Vec4::splat(weight).with_w(if has_alpha { weight } else { 0.0 });
        add(&mut mesh.colors, vertices.displacement::<4, Vec4>(target, "COLOR_0")?, |shift| weights * shift);
    }
    Ok(())
}

/// The coordinates `TEXCOORD_set`, with their morph targets added.
pub fn morphed_uvs<'a>(vertices: &Vertices<'a>, primitive: Json<'a>, weights: &[f32], set: usize) -> Result<Vec<Vec2>> {
    let name = format!("TEXCOORD_{set}");
    let mut uvs = vertices.attribute::<2, Vec2>(&name)?;
    for (target, weight) in weighted_targets(primitive, weights) {
        add(&mut uvs, vertices.displacement::<2, Vec2>(target, &name)?, |shift| weight * shift);
    }
    Ok(uvs)
}

fn weighted_targets<'a>(primitive: Json<'a>, weights: &[f32]) -> impl Iterator<Item = (Json<'a>, f32)> {
    primitive.get("targets").items().zip(weights.iter().copied()).filter(|&(_, weight)| weight != 0.0)
}

fn add<T: std::ops::AddAssign, S>(values: &mut [T], shifts: Vec<S>, weigh: impl Fn(S) -> T) {
    values.iter_mut().zip(shifts).for_each(|(value, shift)| *value += weigh(shift));
}

/// For each of a skin's joints, the map from the mesh's space to the model's.
pub fn joint_matrices(document: &Document, skin: Json, nodes: &[Node]) -> Result<Vec<DMat4>> {
    let joints = skin.get("joints").items();
    let inverse_binds = match Accessor::open(document, skin.get("inverseBindMatrices"))? {
        Some(accessor) => accessor.floats::<16, [f32; 16]>(0..joints.len())?,
        None => vec![glam::Mat4::IDENTITY.to_cols_array(); joints.len()],
    };
    let matrix = |(joint, inverse_bind): (Json, [f32; 16])| {
        let (node, _) = joint.link("nodes")?.ok_or_else(|| joint.error("a joint must be a node"))?;
        Ok(DMat4::from(nodes[node].transform) * DMat4::from_cols_array(&inverse_bind.map(f64::from)))
    };
    joints.zip(inverse_binds).map(matrix).collect()
}

/// Moves each vertex by the weighted mean of its joints' matrices. One without weights follows `unskinned`.
pub fn skin(
    mesh: &mut Mesh,
    vertices: &Vertices,
    primitive: Json,
    joints: &[DMat4],
    unskinned: DAffine3,
) -> Result<()> {
    let mut sums = vec![DMat4::ZERO; mesh.positions.len()];
    for set in 0.. {
        let indices = vertices.attribute::<4, [f32; 4]>(&format!("JOINTS_{set}"))?;
        let weights = vertices.attribute::<4, [f32; 4]>(&format!("WEIGHTS_{set}"))?;
        if indices.is_empty() {
            break;
        }
        for (sum, (indices, weights)) in sums.iter_mut().zip(indices.into_iter().zip(weights)) {
            for (index, weight) in indices.into_iter().zip(weights).filter(|&(_, weight)| weight > 0.0) {
                let out_of_range =
                    || primitive.error(format!("joint {index} is out of range: there are {}", joints.len()));
                *sum += *joints.get(index as usize).ok_or_else(out_of_range)? * f64::from(weight);
            }
        }
    }
    let mut mirrored = 0;
    for (vertex, sum) in sums.into_iter().enumerate() {
        // The last row adds up the weights, which quantization leaves a little off 1.
        let transform = if sum.w_axis.w > 0.0 { DAffine3::from_mat4(sum / sum.w_axis.w) } else { unskinned };
        mirrored += usize::from(transform.matrix3.determinant() < 0.0);
        move_vertex(mesh, vertex, transform);
    }
    if 2 * mirrored > mesh.positions.len() {
        mesh.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
    }
    Ok(())
}

fn move_vertex(mesh: &mut Mesh, vertex: usize, transform: DAffine3) {
    let handedness = transform.matrix3.determinant().signum();
    let turn = |matrix: DMat3, direction: Vec3| (matrix * DVec3::from(direction)).normalize_or_zero().as_vec3();
    mesh.positions[vertex] = transform.transform_point3(mesh.positions[vertex].into()).as_vec3();
    if let Some(normal) = mesh.normals.get_mut(vertex) {
        *normal = turn(cofactors(transform.matrix3) * handedness, *normal);
    }
    if let Some(tangent) = mesh.tangents.get_mut(vertex) {
        *tangent = turn(transform.matrix3, tangent.truncate()).extend(tangent.w * handedness as f32);
    }
}
