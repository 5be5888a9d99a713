//! The list of the files that a scene came from.

use std::fs;

use gpurt::Sources;
use gpurt::scene::Scene;

pub fn tests() -> Vec<libtest_mimic::Trial> {
    crate::tests! { cpu: [a_failed_load_lists_what_it_read_and_missed, a_save_counts_once_it_is_complete] }
}

fn a_failed_load_lists_what_it_read_and_missed() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("room.toml", "model = [{ file = 'table.obj' }]\nsky = { type = 'image', file = 'gone.hdr' }"),
        ("table.obj", "mtllib wood.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl oak\nf 1/1 2/1 3/1"),
        ("wood.mtl", "newmtl oak\nmap_Kd maps/oak.png"),
        ("unused.obj", ""),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let (loaded, sources) = Sources::record(|| Scene::load(folder.path().join("room.toml")));
    assert!(loaded.unwrap_err().to_string().contains("gone.hdr"));
    let expected = ["gone.hdr", "maps/oak.png", "oak.png", "room.toml", "table.obj", "wood.mtl"];
    assert_eq!(Vec::from_iter(sources.paths()), expected.map(|name| folder.path().join(name)));
}

fn a_save_counts_once_it_is_complete() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("room.toml");
    fs::write(&path, "").unwrap();
    let (_, mut sources) = Sources::record(|| Scene::load(&path));
    assert!(!sources.poll());
    fs::remove_file(&path).unwrap();
    assert!(!sources.poll() && !sources.poll());
    for part in ["[sky", "[sky]"] {
        fs::write(&path, part).unwrap();
        assert!(!sources.poll());
    }
    assert!(sources.poll() && !sources.poll());
    fs::remove_file(&path).unwrap();
    assert_eq!(Vec::from_iter((0..20).filter(|_| sources.poll())), [10], "a file that stays away counts, once");
}
