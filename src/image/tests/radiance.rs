//! EXR and HDR files as other programs write them, and skies.

use std::io::Cursor;

use exr::meta::attribute::{Chromaticities, EnvironmentMap};
use exr::prelude::{AnyChannel, AnyChannels, FlatSamples, Vec2, WritableImage};

use super::*;

type ExrFile = exr::image::Image<exr::image::Layer<AnyChannels<FlatSamples>>>;

/// A file of one pixel.
fn exr(channels: &[(&str, f32)], describe: impl FnOnce(&mut ExrFile)) -> Vec<u8> {
    let channels = channels.iter().map(|&(name, value)| AnyChannel::new(name, FlatSamples::F32(vec![value])));
    let mut file = exr::image::Image::from_channels((1, 1), AnyChannels::sort(channels.collect()));
    describe(&mut file);
    let mut bytes = Vec::new();
    file.write().to_buffered(Cursor::new(&mut bytes)).unwrap();
    bytes
}

#[track_caller]
fn assert_color(file: &[u8], expected: [f32; 3]) {
    let color = Vec3::from_slice(&Image::decode(file).unwrap().pixels[0]);
    assert!(color.abs_diff_eq(expected.into(), 1e-3), "{color}");
}

#[test]
fn an_exr_s_picture_is_found_among_its_channels() {
    let file = |channels: &[(&str, f32)]| exr(channels, |_| {});
    let layer = |[red, green, blue]: [&'static str; 3], value| [(red, value), (green, 0.0), (blue, 1.0)];
    let albedo = layer(["View.Albedo.R", "View.Albedo.G", "View.Albedo.B"], 0.1);
    let combined = layer(["View.Combined.R", "View.Combined.G", "View.Combined.B"], 0.2);
    assert_color(&file(&albedo), [0.1, 0.0, 1.0]);
    assert_color(&file(&[albedo, combined].concat()), [0.2, 0.0, 1.0]);
    assert_color(&file(&[combined, layer(["R", "G", "B"], 0.3)].concat()), [0.3, 0.0, 1.0]);
    assert_color(&file(&layer(["sky.red", "sky.green", "sky.blue"], 0.4)), [0.4, 0.0, 1.0]);
    for grey in ["Y", "R", "sky.Y"] {
        assert_color(&file(&[(grey, 0.5), ("Z", 9.0)]), [0.5; 3]);
    }
    // The luminance of (0.6, 0.2, 0.1) in Rec. 709.
    let y = 0.2126 * 0.6 + 0.7152 * 0.2 + 0.0722 * 0.1;
    assert_color(&file(&[("Y", y), ("RY", 0.6 / y - 1.0), ("BY", 0.1 / y - 1.0)]), [0.6, 0.2, 0.1]);
    let message = Image::decode(&file(&layer(["N.X", "N.Y", "N.Z"], 0.0))).unwrap_err().to_string();
    assert!(message.contains(r#"it has ["N.X", "N.Y", "N.Z"]"#), "{message}");
}

#[test]
fn an_exr_s_primaries_become_those_of_rec_709() {
    let file = |[r, g, b]: [f32; 3], points: [(f32, f32); 4]| {
        let [red, green, blue, white] = points.map(Vec2::from);
        exr(&[("R", r), ("G", g), ("B", b)], |file| {
            file.attributes.chromaticities = Some(Chromaticities { red, green, blue, white })
        })
    };
    // The first column of the published matrix from ACEScg, and D65 in XYZ.
    let aces_cg = [(0.713, 0.293), (0.165, 0.83), (0.128, 0.044), (0.32168, 0.33767)];
    assert_color(&file([1.0, 0.0, 0.0], aces_cg), [1.70505, -0.13026, -0.024]);
    assert_color(&file([1.0; 3], aces_cg), [1.0; 3]);
    assert_color(
        &file([0.95046, 1.0, 1.08906], [(1.0, 0.0), (0.0, 1.0), (0.0, 0.0), (1.0 / 3.0, 1.0 / 3.0)]),
        [1.0; 3],
    );
    assert_color(&file([0.6, 0.2, 0.1], [(0.0, 0.0); 4]), [0.6, 0.2, 0.1]);
    assert_eq!(Image::decode(&file([f32::INFINITY; 3], aces_cg)).unwrap().pixels[0][..3], [f32::INFINITY; 3]);
}

#[test]
fn an_hdr_s_header_is_undone() {
    let file = |lines| {
        [format!("#?RADIANCE\n{lines}\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n").as_bytes(), &[128, 0, 0, 129]].concat()
    };
    assert_color(&file("EXPOSURE=2\nEXPOSURE= 4e0"), [0.125, 0.0, 0.0]);
    assert_color(&file("COLORCORR=0.5 1 1"), [2.0, 0.0, 0.0]);
    assert_color(&file("EXPOSURE=0\nPRIMARIES=0 0 0 0 0 0 0 0"), [1.0, 0.0, 0.0]);
    // Rec. 2020, by ITU-R BT.2407.
    assert_color(&file("PRIMARIES=0.708 0.292 0.17 0.797 0.131 0.046 0.3127 0.329"), [1.6605, -0.1246, -0.0182]);
}

#[test]
fn a_cube_map_is_no_sky() {
    let is_refused =
        |file: &[u8]| sky::decode(Cursor::new(file)).is_err_and(|error| error.to_string().contains("cube map"));
    let marked = |kind| exr(&[("Y", 1.0)], |file| file.layer_data.attributes.environment_map = Some(kind));
    assert!(is_refused(&marked(EnvironmentMap::Cube)) && !is_refused(&marked(EnvironmentMap::LatitudeLongitude)));
    for (layout, is_cube) in [
        ("######", true),
        ("#/#/#/#/#/#", true),
        (".#../####/.#..", true),
        ("..#./####/..#.", true),
        (".#./###/.#./.#.", true),
        ("..../####/....", false),
        ("####/####/....", false),
        ("####/####/####", false),
        ("##", false),
    ] {
        let rows = Vec::from_iter(layout.split('/').map(str::as_bytes));
        let mut image = ramp(8 * rows[0].len() as u32, 8 * rows.len() as u32);
        for (index, pixel) in image.pixels.iter_mut().enumerate() {
            if rows[index / (64 * rows[0].len())][index / 8 % rows[0].len()] == b'.' {
                *pixel = [0.0, 0.0, 0.0, 1.0];
            }
        }
        assert_eq!(is_refused(&image.encode(Format::Pfm, &Look::default()).unwrap()), is_cube, "{layout}");
    }
}
