//! The compressed wide trees that shaders/gpu/trace.wgsl walks.

use obvhs::aabb::Aabb;
use obvhs::bvh2::Bvh2;
use obvhs::bvh2::node::Bvh2Node;
use obvhs::cwbvh::CwBvh;
use obvhs::cwbvh::bvh2_to_cwbvh::bvh2_to_cwbvh;
use rayon::prelude::*;

use crate::kernel::host::{NODE_ROWS, TRAVERSAL_STACK, TRIANGLE_ROWS};
use crate::kernel::runtime::Row;
use crate::pack::Packed;
use crate::pack::bvh::{self, Effort, Item, Tree};
use crate::{Error, Result};

/// Rows that follow the scene's heap, starting with the table of roots.
pub fn build(scene: &Packed) -> Result<Vec<Row>> {
    let triangles: Vec<_> = scene.meshes.iter().map(|mesh| mesh.triangles(&scene.heap)).collect();
    let meshes: Vec<_> = triangles.par_iter().map(|mesh| compressed(&mut mesh.items(), 3, scene.effort)).collect();
    let top = compressed(
        &mut (0..).zip(&scene.bounded).map(|(id, item)| Item::new(id, item.bounds, 1)).collect::<Vec<_>>(),
        1,
        Effort::Full,
    );
    // Entering an instance takes two places.
    if depth(&top) + 2 + meshes.iter().map(depth).max().unwrap_or(0) > TRAVERSAL_STACK {
        return Err(Error::Gpu("the scene's tree is too deep for the GPU; use the cpu backend".into()));
    }

    let mut rows = vec![[0; 4]; (1 + meshes.len()).div_ceil(4)];
    let base = scene.heap.rows().len();
    let mut add = |place: usize, tree: &CwBvh, leaf_rows: usize, leaves: &mut dyn FnMut(&[u32], &mut Vec<Row>)| {
        let root = rows.len();
        rows.as_flattened_mut()[place] = (base + root) as u32;
        rows.reserve(tree.nodes.len() * NODE_ROWS as usize + leaf_rows);
        rows.extend(bytemuck::cast_slice::<_, Row>(&tree.nodes));
        for (index, node) in tree.nodes.iter().enumerate() {
            let entries: u32 = (0..8)
                .filter(|child| node.imask >> child & 1 == 0)
                .map(|child| (node.child_meta[child] >> 5).count_ones())
                .sum();
            let links = [(base + root) as u32 + node.child_base_idx * NODE_ROWS, (base + rows.len()) as u32];
            rows[root + index * NODE_ROWS as usize + 1][..2].copy_from_slice(&links);
            leaves(&tree.primitive_indices[node.primitive_base_idx as usize..][..entries as usize], &mut rows);
        }
    };
    add(0, &top, scene.bounded.len(), &mut |items, rows| {
        let object = |item: Option<&u32>| item.map_or(0, |&item| scene.bounded[item as usize].object);
        rows.extend(items.chunks(4).map(|items| std::array::from_fn(|word| object(items.get(word)))));
    });
    for (place, (tree, mesh)) in meshes.iter().zip(&triangles).enumerate() {
        add(1 + place, tree, tree.primitive_indices.len() * TRIANGLE_ROWS as usize, &mut |items, rows| {
            let corners = |index: u32| {
                mesh.get(index).map(|corner| [corner.x.to_bits(), corner.y.to_bits(), corner.z.to_bits(), index])
            };
            rows.extend(items.iter().flat_map(|&index| corners(index)));
        });
    }
    Ok(rows)
}

fn compressed(items: &mut [Item], leaf_size: u32, effort: Effort) -> CwBvh {
    let Some(whole) = items.iter().map(Item::bounds).reduce(|a, b| a.union(&b)) else {
        // The traversal takes a root for granted.
        return CwBvh { nodes: vec![Default::default()], ..Default::default() };
    };
    let mut binary = Bvh2 {
        nodes: vec![Bvh2Node::default()],
        primitive_indices: (0..items.len() as u32).collect(),
        ..Default::default()
    };
    flatten(&mut binary.nodes, 0, whole, &bvh::build(items, 2, effort));
    bvh2_to_cwbvh(&binary, leaf_size, true, false)
}

/// obvhs wants siblings side by side, and one item in each leaf.
fn flatten(nodes: &mut Vec<Bvh2Node>, place: usize, bounds: Aabb, tree: &Tree) {
    let leaf = |item: &Item| Bvh2Node::new(item.bounds(), 1, item.id);
    let first = nodes.len();
    nodes[place] = Bvh2Node::new(bounds, 0, first as u32);
    match tree {
        Tree::Leaf([item]) => nodes[place] = leaf(item),
        Tree::Leaf(pair) => nodes.extend(pair.iter().map(leaf)),
        Tree::Node(pair) => {
            nodes.resize(first + 2, Bvh2Node::default());
            (first..).zip(pair).for_each(|(place, (bounds, child))| flatten(nodes, place, *bounds, child));
        }
    }
}

/// Children come after their parents.
fn depth(tree: &CwBvh) -> u32 {
    let mut depths = vec![1; tree.nodes.len()];
    for (index, node) in tree.nodes.iter().enumerate() {
        let below = depths[index] + 1;
        depths[node.child_base_idx as usize..][..node.imask.count_ones() as usize].fill(below);
    }
    depths.into_iter().max().unwrap_or(0)
}
