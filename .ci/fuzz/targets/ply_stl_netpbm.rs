#![no_main]

gpurt_fuzz::target!(|data: &[u8]| match data {
    [b'P', b'0'..=b'9' | b'F' | b'f', ..] => gpurt_fuzz::read_image(data),
    [b'p' | b'P' | 0xef | 0xfe | 0xff, ..] => gpurt_fuzz::read_model(data, "input.ply"),
    _ => gpurt_fuzz::read_model(data, "input.stl"),
});
