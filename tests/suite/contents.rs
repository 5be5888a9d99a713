//! `compare` judges all that two files hold.

use exr::prelude::{
    AnyChannel, AnyChannels, Encoding, FlatSamples, ImageAttributes, IntegerBounds, Layer, LayerAttributes, Vec2,
    WritableImage,
};
use gpurt::glam::Vec3;
use gpurt::image::{Image, Look};
use libtest_mimic::Trial;
use serde_json::Value;

use crate::folder::Folder;
use crate::verdicts::{edited, grey};

const SIDE: usize = 16;

pub fn tests() -> Vec<Trial> {
    crate::tests! {
        cpu: [
            every_channel_counts, every_part_counts_with_its_overscan, every_frame_counts, negative_values_count,
            a_dim_image_has_its_own_scale, a_line_or_a_patch_fails, a_flag_without_effect_is_an_error,
            a_black_row_is_different, a_bad_pass_is_different, a_moved_ball_in_a_dim_scene_is_different,
        ],
    }
}

pub fn save(folder: &Folder, name: &str, image: &Image) {
    image.write(folder.path(name), &Look::default()).unwrap();
}

/// A folder with copies of these files from one of tests/fixtures.
pub fn with_fixtures(set: &str, names: &[&str]) -> Folder {
    let folder = Folder::new();
    for name in names {
        std::fs::copy(format!("{}/tests/fixtures/{set}/{name}", env!("CARGO_MANIFEST_DIR")), folder.path(name))
            .unwrap();
    }
    folder
}

#[track_caller]
fn assert_fails(folder: &Folder, files: &str, reason: &str) -> Value {
    let found = folder.json(&format!("compare {files}"), 1);
    assert!(found["verdict"] == "different" && found["reasons"].to_string().contains(reason), "{files}: {found}");
    found
}

fn a_black_row_is_different() {
    assert_fails(&with_fixtures("compare", &["a.png", "b.png"]), "a.png b.png", "a line or a patch");
}

fn a_bad_pass_is_different() {
    let folder = with_fixtures("compare", &["p1.exr", "p1bad.exr"]);
    for files in ["p1.exr p1bad.exr --exact", "p1.exr p1bad.exr"] {
        assert_fails(&folder, files, "the candidate has a NaN");
    }
}

fn a_moved_ball_in_a_dim_scene_is_different() {
    let found = assert_fails(&with_fixtures("compare", &["d2.exr", "d3.exr"]), "d2.exr d3.exr", "are off by more");
    assert!(found["psnr"].is_number() && found["flip"] != 0.0, "{found}");
}

fn floats(value: impl Fn(usize) -> f32) -> FlatSamples {
    FlatSamples::F32((0..SIDE * SIDE).map(value).collect())
}

fn colors() -> Vec<(&'static str, FlatSamples)> {
    ["R", "G", "B"].map(|name| (name, floats(|_| 0.5))).into()
}

/// The frame is `side` pixels wide, and shows the top left of the data.
fn save_parts(folder: &Folder, name: &str, side: usize, parts: Vec<(&str, Vec<(&str, FlatSamples)>)>) {
    let layers = parts.into_iter().map(|(part, channels)| {
        let channels = channels.into_iter().map(|(name, samples)| AnyChannel::new(name, samples)).collect();
        Layer::new((SIDE, SIDE), LayerAttributes::named(part), Encoding::FAST_LOSSLESS, AnyChannels::sort(channels))
    });
    let frame = ImageAttributes::new(IntegerBounds::from_dimensions(Vec2(side, side)));
    exr::image::Image::from_layers(frame, Vec::from_iter(layers)).write().to_file(folder.path(name)).unwrap();
}

fn every_channel_counts() {
    let folder = Folder::new();
    let save = |file, extra: Vec<_>| save_parts(&folder, file, SIDE, vec![("main", [colors(), extra].concat())]);
    let depth = |value: &dyn Fn(usize) -> f32| vec![("depth.Z", floats(value))];
    let normal = |z: f32| vec![("N.X", floats(|_| 0.0)), ("N.Y", floats(|_| 0.6)), ("N.Z", floats(|_| z))];
    let ids = |id: u32| vec![("object", FlatSamples::U32(vec![id; SIDE * SIDE]))];
    for (old, new, reason) in [
        (depth(&|_| 5.0), depth(&|at| if at == 17 { f32::NAN } else { 5.0 }), "depth.Z: the candidate has a NaN"),
        (depth(&|_| 5000.0), depth(&|_| 5100.0), "depth.Z: in the whole image, the mean is 2.00% higher"),
        (depth(&|_| 5.0), depth(&|_| f32::INFINITY), "infinity"),
        (normal(-0.8), normal(-0.4), "N: in the whole image, Z is 50.00% higher"),
        (vec![("id.X", floats(|_| 1000.0))], vec![("id.X", floats(|_| 1001.0))], "id.X: "),
        (ids(1 << 30), ids((1 << 30) + 1), "object: "),
        (depth(&|_| 5.0), vec![], "only the reference has depth.Z"),
        (vec![], normal(0.8), "only the candidate has N"),
    ] {
        save("old.exr", old);
        save("new.exr", new);
        assert_fails(&folder, "old.exr new.exr", reason);
        folder.run("compare old.exr old.exr --exact", 0);
    }

    save("sky.exr", depth(&|at| if at < 99 { f32::INFINITY } else { 5.0 }));
    save("near.exr", depth(&|at| if at < 99 { f32::INFINITY } else { 5.000001 }));
    assert_eq!(folder.json("compare sky.exr near.exr", 0)["verdict"], "equivalent");
    folder.run("compare sky.exr near.exr --exact", 1);
    self::save(&folder, "plain.pfm", &grey(16, 16, 0.5));
    let found = folder.json("compare sky.exr plain.pfm", 0);
    assert!(found["verdict"] == "equivalent" && found["notes"].to_string().contains("depth.Z"), "{found}");
}

fn every_part_counts_with_its_overscan() {
    let folder = Folder::new();
    save_parts(&folder, "one.exr", SIDE, vec![("main", [colors(), vec![("depth.Z", floats(|_| 1.0))]].concat())]);
    for (name, depth) in [("two.exr", 1.0), ("far.exr", 2.0)] {
        save_parts(&folder, name, SIDE, vec![("rgb", colors()), ("depth", vec![("Z", floats(|_| depth))])]);
    }
    folder.run("compare one.exr two.exr --exact", 0);
    assert_eq!(assert_fails(&folder, "two.exr far.exr", "100.00% higher")["layer"], "depth.Z");

    for (name, below) in [("lit.exr", 1.0), ("dark.exr", 0.0)] {
        save_parts(&folder, name, 8, vec![("main", vec![("Y", floats(|at| if at < 8 * SIDE { 1.0 } else { below }))])]);
    }
    assert_fails(&folder, "lit.exr dark.exr", "overscan");
}

fn save_animation(folder: &Folder, name: &str, frame_rate: u16, colors: &[[u8; 3]]) {
    let file = std::fs::File::create(folder.path(name)).unwrap();
    let mut encoder = png::Encoder::new(file, SIDE as u32, SIDE as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_animated(colors.len() as u32, 0).unwrap();
    encoder.set_frame_delay(1, frame_rate).unwrap();
    let mut writer = encoder.write_header().unwrap();
    colors.iter().for_each(|color| writer.write_image_data(&color.repeat(SIDE * SIDE)).unwrap());
}

fn every_frame_counts() {
    let (folder, white) = (Folder::new(), [255; 3]);
    save_animation(&folder, "magenta.png", 10, &[white, white, [255, 0, 255]]);
    save_animation(&folder, "black.png", 10, &[white, white, [0; 3]]);
    save_animation(&folder, "fast.png", 20, &[white, white, [0; 3]]);
    save_animation(&folder, "short.png", 10, &[white, white]);
    save(&folder, "still.png", &grey(16, 16, 1.0));
    folder.run("compare black.png black.png --exact", 0);
    assert_eq!(assert_fails(&folder, "magenta.png black.png", "frame 3: ")["layer"], "frame 3");
    assert_fails(&folder, "black.png fast.png", "lasts 50.0ms, not 100.0ms");
    assert_fails(&folder, "black.png short.png", "has 3, and the candidate 2");
    assert_fails(&folder, "still.png short.png", "has 1, and the candidate 2");

    let whole = folder.bytes("black.png");
    std::fs::write(folder.path("cut.png"), &whole[..whole.len() - 30]).unwrap();
    assert!(folder.complaint("compare black.png cut.png", 2).contains("cut.png"));
}

/// Two images with one mean, in which a square has moved.
fn moved_square(background: f32, square: f32) -> [Image; 2] {
    let field = grey(32, 32, background);
    [1, 2].map(|column| {
        edited(&field, |x, y, color| if (x / 8, y / 8) == (column, 1) { Vec3::splat(square) } else { color })
    })
}

fn negative_values_count() {
    let folder = Folder::new();
    for (background, square) in [(-0.5, -0.1), (0.0, -0.3), (-900.0, -700.0)] {
        let [old, new] = moved_square(background, square);
        save(&folder, "old.exr", &old);
        save(&folder, "new.pfm", &new);
        assert_fails(&folder, "old.exr new.pfm", "are off by more");
        save(&folder, "close.pfm", &edited(&old, |_, _, color| color * 1.0001));
        folder.run("compare old.exr close.pfm", 0);
    }
}

fn a_dim_image_has_its_own_scale() {
    let folder = Folder::new();
    for (scale, lamp) in [(1e-4, 1e-4), (1e-20, 1e-20), (1e-4, 10.0)] {
        let lit = |image: &Image| edited(image, |x, y, color| if y == 0 && x < 20 { Vec3::splat(lamp) } else { color });
        let [old, new] = moved_square(scale, 0.7 * scale).each_ref().map(lit);
        save(&folder, "old.exr", &old);
        save(&folder, "new.exr", &new);
        assert_fails(&folder, "old.exr new.exr", "are off by more");
        save(&folder, "close.exr", &edited(&old, |_, _, color| color * 1.0001));
        folder.run("compare old.exr close.exr", 0);
    }
    // In 8 bits, one level is rounding however dark the picture is.
    for (name, image) in ["old.png", "new.png"].into_iter().zip(moved_square(0.0009, 0.0006)) {
        save(&folder, name, &image);
    }
    assert_eq!(folder.json("compare old.png new.png", 0)["verdict"], "equivalent");
}

fn a_line_or_a_patch_fails() {
    let (folder, field) = (Folder::new(), grey(400, 400, 0.5));
    save(&folder, "old.png", &field);
    let blacken = |is_black: fn(u32, u32) -> bool| {
        save(&folder, "new.png", &edited(&field, |x, y, color| if is_black(x, y) { Vec3::ZERO } else { color }));
    };
    for shape in [|_, y| y == 7, |x, _| x == 399, |x, y| x == y, |x, y| (7..9).contains(&x) && (3..5).contains(&y)] {
        blacken(shape);
        assert_fails(&folder, "old.png new.png", "tile");
        folder.run("compare old.png new.png --max-tile-outliers 100", 0);
    }
    for dots in [|x, y| y == 7 && x % 2 == 0, |x, y| x == 0 && y % 3 == 0, |x, y| y == x * 3 / 7 && x % 3 == 0] {
        blacken(dots);
        assert_fails(&folder, "old.png new.png", "dotted line");
        folder.run("compare old.png new.png --max-tile-outliers 100", 0);
    }
    // As where a few paths take another turn.
    blacken(|x, y| x % 40 < 2 && y % 40 == 0);
    folder.run("compare old.png new.png", 0);
}

fn a_flag_without_effect_is_an_error() {
    let folder = Folder::new();
    save(&folder, "a.png", &grey(8, 8, 0.5));
    save(&folder, "a.exr", &grey(8, 8, 0.25));
    for (line, flag) in [
        ("a.png a.png", "--samples 4"),
        ("a.png a.png", "--ground"),
        ("a.png a.png", "--backend cpu"),
        ("a.png a.png", "--queue-depth 2"),
        ("a.png a.png", "--exposure 1"),
        ("a.exr a.exr", "--tonemap agx"),
        ("a.png a.png --exact", "--tolerance 1"),
        ("cornell", "--max-bias 2"),
        ("--suite", "--max-outliers 2"),
        ("cornell b.png --update", "--max-tile-outliers 50"),
        ("cornell b.png --update", "--exact"),
    ] {
        let complaint = folder.complaint(&format!("compare {line} {flag}"), 2);
        assert!(complaint.contains(&format!("{} has no effect", flag.split(' ').next().unwrap())), "{complaint}");
    }
    folder.run("compare a.exr a.png --exposure 1 --threads 1 --tolerance 0", 0);
}
