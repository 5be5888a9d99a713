mod radiance;

use glam::Vec3;

use super::*;

const ALL_FORMATS: [Format; 7] =
    [Format::Ppm, Format::PlainPpm, Format::Png, Format::Jpeg, Format::Exr, Format::Pfm, Format::Hdr];

/// Smooth, and different in each channel and along each axis.
fn ramp(width: u32, height: u32) -> Image {
    let pixel = |index| [(index % width) as f32 / width as f32, (index / width) as f32 / height as f32, 0.2, 1.0];
    Image { width, height, pixels: (0..width * height).map(pixel).collect() }
}

fn through(format: Format, image: &Image, look: &Look) -> Image {
    Image::decode(&image.encode(format, look).unwrap()).unwrap()
}

fn shown(tonemap: Tonemap, encoding: Encoding, radiance: [f32; 3]) -> [u8; 3] {
    Look { exposure: 0.0, tonemap, encoding }.levels()(radiance.into())
}

#[test]
fn srgb_levels_are_the_nearest_by_the_standard_curve() {
    let levels = Look::default().levels();
    for step in 0..=200_000 {
        let linear = step as f32 / 200_000.0;
        let value = f64::from(linear);
        let exact = 255.0 * if value <= 0.003_130_8 { 12.92 * value } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 };
        assert!((f64::from(levels(Vec3::splat(linear))[0]) - exact).abs() < 0.5001, "{linear}");
    }
}

#[test]
fn values_out_of_range_are_clipped() {
    for encoding in [Encoding::Srgb, Encoding::Linear] {
        assert_eq!(shown(Tonemap::None, encoding, [f32::NAN, -1.0, f32::INFINITY]), [0, 0, 255]);
        for tonemap in [Tonemap::Neutral, Tonemap::Agx] {
            assert_eq!(shown(tonemap, encoding, [f32::NAN, -1.0, 0.0]), [0; 3]);
            assert!(shown(tonemap, encoding, [f32::INFINITY; 3]).iter().all(|&level| level >= 254));
        }
    }
}

#[test]
fn neutral_gives_back_a_base_colour_and_compresses_highlights() {
    // Under white light a dielectric shows its base colour plus 0.04.
    assert_eq!(shown(Tonemap::Neutral, Encoding::Linear, [0.64, 0.44, 0.24]), [153, 102, 51]);
    // 1 - 0.24^2 / (0.96 + 1 - 1.52) = 0.869
    assert_eq!(shown(Tonemap::Neutral, Encoding::Linear, [1.0; 3]), [222; 3]);
}

#[test]
fn agx_puts_middle_grey_at_half_and_fades_bright_colours() {
    assert!(shown(Tonemap::Agx, Encoding::Srgb, [0.18; 3]).iter().all(|level| level.abs_diff(128) <= 1));
    assert!(shown(Tonemap::Agx, Encoding::Srgb, [100.0, 0.0, 0.0])[1] > 200);
}

#[test]
fn ppm_files_have_the_specified_bytes() {
    let image = Image { width: 2, height: 1, pixels: vec![[1.0, 0.0, 0.5, 1.0], [0.1, 0.2, 0.4, 1.0]] };
    let look = Look { encoding: Encoding::Linear, ..Look::default() };
    assert_eq!(image.encode(Format::PlainPpm, &look).unwrap(), b"P3\n2 1\n255\n255 0 128\n26 51 102\n");
    assert_eq!(image.encode(Format::Ppm, &look).unwrap(), b"P6\n2 1\n255\n\xff\x00\x80\x1a\x33\x66");
}

#[test]
fn pfm_starts_at_the_bottom_in_either_byte_order() {
    let image = Image { width: 1, height: 2, pixels: vec![[1.0; 4], [2.0, 2.0, 2.0, 1.0]] };
    assert!(image.encode(Format::Pfm, &Look::default()).unwrap().starts_with(b"PF\n1 2\n-1.0\n\0\0\0\x40"));
    assert_eq!(Image::decode(b"Pf\n1 2\n1.0\n\x40\0\0\0\x3f\x80\0\0").unwrap(), image);
}

#[test]
fn every_format_reads_back_within_its_precision() {
    let look = Look::default();
    for image in [ramp(1, 1), ramp(257, 129)] {
        for format in [Format::Exr, Format::Pfm] {
            assert_eq!(through(format, &image, &look), image);
        }
        for format in [Format::Ppm, Format::PlainPpm, Format::Png] {
            assert_eq!(through(format, &image, &look), through(Format::Ppm, &image, &look));
            assert_eq!(through(format, &image, &look).rgb8(&look), image.rgb8(&look));
        }
        // The step of RGBE below 1 is at most 1/256.
        for (format, tolerance) in [(Format::Hdr, 0.5 / 256.0), (Format::Jpeg, 0.04)] {
            let read = through(format, &image, &look);
            let mut pairs = read.pixels.as_flattened().iter().zip(image.pixels.as_flattened());
            assert!(pairs.all(|(read, written)| (read - written).abs() <= tolerance), "{format:?}");
        }
    }
}

#[test]
fn exposure_reaches_every_format_and_tone_mapping_only_those_of_8_bits() {
    let image = Image { width: 1, height: 1, pixels: vec![[0.125, 0.125, 0.125, 1.0]] };
    let look = Look { exposure: 2.0, tonemap: Tonemap::Neutral, ..Look::default() };
    for format in ALL_FORMATS {
        let expected = if format.holds_radiance() { 0.5 } else { 0.46 };
        assert!((through(format, &image, &look).pixel(0, 0)[1] - expected).abs() < 0.005, "{format:?}");
    }
}

#[test]
fn alpha_is_straight_in_png_and_premultiplied_in_exr() {
    let image = Image { width: 2, height: 1, pixels: vec![[0.2, 0.0, 0.0, 0.2], [0.0; 4]] };
    let png = |image: &Image| ::image::load_from_memory(&image.encode(Format::Png, &Look::default()).unwrap()).unwrap();
    assert_eq!(png(&image).as_bytes(), [255, 0, 0, 51, 0, 0, 0, 0]);
    assert!(!png(&ramp(2, 2)).color().has_alpha());
    for format in [Format::Png, Format::Exr] {
        assert_eq!(through(format, &image, &Look::default()), image);
    }
}

#[test]
fn every_spelling_of_a_ppm_gives_the_same_image() {
    let clean = Image::decode(b"P3 2 1 255 255 0 51 0 255 0").unwrap();
    assert_eq!(clean.rgb8(&Look::default()), [[255, 0, 51], [0, 255, 0]]);
    let spellings: [&[u8]; 7] = [
        b"P3 # text\n# size\n2\t1#\n255\n# pixels\n255 0 51 # pink\n000 255 0",
        b"\xef\xbb\xbfP3\r\n2 1\r\n255\r\n255 0 51\r\n\r\n0 255 0\r\n",
        b"P3 2 1 5 5 0 1 0 5 0",
        b"P6 2 1 255\n\xff\0\x33\0\xff\0P6 1 1 255\n\0\0\0",
        b"P6\r\n2 1\r\n255\r\n\xff\0\x33\0\xff\0",
        b"P6#a\r2 1 255#b\n\xff\0\x33\0\xff\0",
        b"P6 2 1 1000\n\x03\xe8\0\0\0\xc8\0\0\x03\xe8\0\0",
    ];
    for spelling in spellings {
        assert_eq!(Image::decode(spelling).unwrap(), clean, "{}", spelling.escape_ascii());
    }
    assert_eq!(Image::decode(b"P6 1 1 255\n\n #").unwrap().rgb8(&Look::default()), [*b"\n #"]);
}

#[test]
fn a_bad_file_gets_its_cause() {
    let cases: [(&[u8], &str); 9] = [
        (b"", "empty"),
        (b"hello", "not a PPM"),
        (b"\xff\xfeP\x003\0", "UTF-16"),
        (b"P3\n1 1\n255\n1 -2 3", "line 4: expected a level, found `-2`"),
        (b"P3 1 1 255 1 256 3", "level of 256"),
        (b"P3 1 1 0 0 0 0", "from 1 to 65535"),
        (b"P6 2 2 255\nabc", "3 of 12 bytes"),
        (b"P6 0 2 255\n", "0x2"),
        (b"#?RGBE\n\n-Y 100000 +X 100000\n", "100000x100000"),
    ];
    for (bytes, cause) in cases {
        let message = Image::decode(bytes).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_file_cut_short_is_refused() {
    for format in ALL_FORMATS {
        let bytes = ramp(40, 40).encode(format, &Look::default()).unwrap();
        assert!(Image::decode(&bytes[..bytes.len() * 9 / 10]).is_err(), "{format:?}");
    }
}

#[test]
fn a_png_says_how_it_is_encoded() {
    let tags = |encoding| {
        let file = ramp(2, 2).encode(Format::Png, &Look { encoding, ..Look::default() }).unwrap();
        let reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
        (reader.info().srgb.is_some(), reader.info().gama_chunk.map(png::ScaledFloat::into_value))
    };
    assert_eq!([Encoding::Srgb, Encoding::Linear].map(tags), [(true, None), (false, Some(1.0))]);
}

#[test]
fn an_exposure_that_overflows_saturates() {
    let image = Image { width: 1, height: 1, pixels: vec![[1e18, -1e18, 1.0, 1.0]] };
    let look = Look { exposure: 70.0, ..Look::default() };
    for format in [Format::Exr, Format::Pfm] {
        assert_eq!(through(format, &image, &look).pixels, [[f32::MAX, f32::MIN, 2f32.powi(70), 1.0]]);
    }
    assert!((0.99e38..f32::MAX).contains(&through(Format::Hdr, &image, &look).pixels[0][0]));
}
