//! Which of an EXR's channels hold its picture.

use std::collections::HashSet;

use exr::meta::header::Header;

/// What the first three channels of a picture mean.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Rgb,
    /// Y, (R - Y) / Y and (B - Y) / Y. A grey picture has only the first.
    LuminanceChroma,
}

/// The ways to name a picture's channels, after its layer's name and a dot.
const SPELLINGS: [(Kind, [&str; 4]); 4] = [
    (Kind::Rgb, ["R", "G", "B", "A"]),
    (Kind::Rgb, ["r", "g", "b", "a"]),
    (Kind::Rgb, ["red", "green", "blue", "alpha"]),
    (Kind::LuminanceChroma, ["Y", "RY", "BY", "A"]),
];

/// What renderers call the finished picture among their passes.
const FINISHED: [&str; 5] = ["beauty", "combined", "composite", "rgb", "rgba"];

/// The full names of a picture's channels. Alpha and chroma may be absent from the file.
pub(super) struct Picture {
    pub kind: Kind,
    pub channels: [Vec<u8>; 4],
}

/// The layer without a name, or else the finished picture, or else the first with colours, or else a grey one.
pub(super) fn choose(parts: &[Header]) -> Option<Picture> {
    let rank = |(layer, picture): &(&[u8], Picture)| {
        let is_finished = |word: &[u8]| FINISHED.iter().any(|name| word.eq_ignore_ascii_case(name.as_bytes()));
        (!layer.is_empty(), !layer.split(|&byte| byte == b'.').any(is_finished), picture.kind)
    };
    parts.iter().flat_map(pictures).min_by_key(rank).map(|(_, picture)| picture)
}

/// Each picture in a part, with its layer's name up to the last dot.
fn pictures(part: &Header) -> Vec<(&[u8], Picture)> {
    let names: Vec<_> = part.channels.list.iter().map(|channel| channel.name.as_slice()).collect();
    let present: HashSet<&[u8]> = names.iter().copied().collect();
    let mut found = Vec::new();
    for name in &names {
        let (layer, last) = name.split_at(name.iter().rposition(|&byte| byte == b'.').map_or(0, |dot| dot + 1));
        let Some((kind, spelling)) = SPELLINGS.iter().find(|(_, spelling)| spelling[0].as_bytes() == last) else {
            continue;
        };
        let full = |channel: &str| [layer, channel.as_bytes()].concat();
        let has = |channel| present.contains(&full(channel)[..]);
        let (kind, channels) = match kind {
            Kind::Rgb if has(spelling[1]) && has(spelling[2]) => (Kind::Rgb, *spelling),
            Kind::Rgb if has(spelling[1]) || has(spelling[2]) => continue,
            // The Y of a vector is no luminance.
            Kind::LuminanceChroma if has("X") => continue,
            // Some programs store grey as a lone R.
            _ => (Kind::LuminanceChroma, [spelling[0], "RY", "BY", spelling[3]]),
        };
        found.push((layer, Picture { kind, channels: channels.map(full) }));
    }
    found
}
