//! What cannot be seen changes nothing.

use super::*;

/// A fold, millimetres wide, in a survey's coordinates.
const FOLD: [&str; 4] = ["500000 0 4e6", "500000.002 0 4e6", "500000 0.002 4e6", "500000 0 4000000.002"];
const STRAYS: [&str; 5] = ["0 0 0", "-1e9 0 0", "1e30 0 0", "inf 0 -inf", "nan nan nan"];

fn file(name: &str, vertices: &[&str], faces: &[[usize; 3]]) -> String {
    let rows = |start: &str| String::from_iter(vertices.iter().map(|vertex| format!("{start}{vertex}\n")));
    let each = |face: &dyn Fn([usize; 3]) -> String| String::from_iter(faces.iter().copied().map(face));
    match name {
        "a.obj" => rows("v ") + "s 1\n" + &each(&|[a, b, c]| format!("f {} {} {}\n", a + 1, b + 1, c + 1)),
        "a.ply" => {
            let header = PLY_VERTICES.replace('4', &vertices.len().to_string())
                + &PLY_FACE.replace('1', &faces.len().to_string());
            String::from_utf8(ascii_ply(&header, &(rows("") + &each(&|[a, b, c]| format!("3 {a} {b} {c}\n"))))).unwrap()
        }
        _ => {
            let facet =
                |face: [usize; 3]| face.map(|corner| format!("vertex {}\n", vertices[corner])).concat() + "endloop\n";
            format!("solid\n{}endsolid", each(&facet))
        }
    }
}

fn normals(model: &Model) -> Vec<Option<&Vec3>> {
    let mesh = &model.meshes[0];
    mesh.triangles.as_flattened().iter().map(|&vertex| mesh.normals.get(vertex as usize)).collect()
}

#[test]
fn stray_vertices_and_faces_without_area_change_nothing() {
    let faces = [[0, 1, 2], [0, 2, 3]];
    for name in ["a.obj", "a.ply", "a.stl"] {
        let clean = load(name, file(name, &FOLD, &faces));
        assert!((triangles(&clean)[0][1].x - 500_000.002).abs() < 1e-9);
        for stray in STRAYS {
            let vertices = [&FOLD[..], &[stray, "499999.3 0.1 3999999.7", "499997.9 0.3 3999999.1"]].concat();
            // STL has no indices to show that two NaNs are one vertex.
            let point = if name == "a.stl" && stray.contains("nan") { [0; 3] } else { [4; 3] };
            for extra in [&[][..], &[point, [0, 0, 4], [4, 1, 1], [0, 5, 6]]] {
                let model = load(name, file(name, &vertices, &[&faces, extra].concat()));
                assert_eq!(
                    (triangles(&model), &model.instances),
                    (triangles(&clean), &clean.instances),
                    "{name}: {stray}"
                );
                assert_eq!(normals(&model), normals(&clean), "{name}: {stray}");
            }
        }
    }
}

#[test]
fn a_face_that_needs_a_bad_position_is_refused_with_its_place() {
    for (name, place) in [("a.obj", "line 3"), ("a.ply", "vertex 2"), ("a.stl", "line 4")] {
        for stray in &STRAYS[2..] {
            let text = file(name, &[FOLD[0], FOLD[2], stray], &[[0, 1, 2]]);
            let message = load_files(&[(name, text.as_bytes())]).unwrap_err().to_string();
            assert!(message.contains(&format!("{place}: the position")), "{message}");
        }
    }
}

#[test]
fn a_transparent_mesh_costs_no_precision() {
    let obj = format!("mtllib a.mtl\n{}{SQUARE}usemtl air\nf -1 -2 -3", file("a.obj", &FOLD, &[[0, 1, 2]]));
    let model = load_files(&[("a.obj", obj.as_bytes()), ("a.mtl", b"newmtl air\nd 0")]).unwrap();
    assert!((triangles(&model)[0][1].x - 500_000.002).abs() < 1e-9);
}
