//! Every channel of every part of an OpenEXR file, grouped into layers.

use std::collections::BTreeMap;
use std::io::{self, Cursor};

use exr::meta::{MetaData, magic_number};
use exr::prelude::{AnyChannels, FlatSamples, IntegerBounds, ReadChannels, ReadLayers, Sample, Vec2};

use crate::compare::layer::{Layer, Meaning};
use crate::compare::origin::{Origin, RECORD};
use crate::image::{Image, malformed};
use crate::memory;

type Part = exr::image::Layer<AnyChannels<FlatSamples>>;

pub fn is_exr(bytes: &[u8]) -> bool {
    bytes.starts_with(&magic_number::BYTES)
}

pub fn read(bytes: &[u8]) -> io::Result<(Vec<Layer>, Origin)> {
    let headers = MetaData::read_from_buffered(bytes, false).map_err(malformed)?.headers;
    let sizes =
        headers.iter().map(|it| (it.layer_size.area() as u64).saturating_mul(it.channels.bytes_per_pixel as u64));
    memory::check(sizes.fold(0, u64::saturating_add))?;
    let options = exr::prelude::read().no_deep_data().largest_resolution_level().all_channels().all_layers();
    let file = options.all_attributes().from_buffered(Cursor::new(bytes)).map_err(malformed)?;

    let (display, mut layers) = (file.attributes.display_window, Vec::new());
    for part in &file.layer_data {
        let data = part.absolute_bounds();
        for group in groups(part, file.layer_data.len() > 1) {
            layers.push(group.layer(group.name.clone(), data, display)?);
            if !display.contains(data) {
                layers.push(group.layer(format!("{} with overscan", group.name).trim().into(), data, data)?);
            }
        }
    }
    let record = file.layer_data.iter().find_map(|part| part.attributes.other.get(RECORD.as_bytes())?.to_text().ok());
    Ok((layers, record.map(|text| Origin::parse(text.bytes())).unwrap_or_default()))
}

/// Channels that belong together.
struct Group<'a> {
    name: String,
    meaning: Meaning,
    channels: Vec<&'a FlatSamples>,
}

/// Under each prefix, R, G, B and A are a colour, and X, Y and Z a vector. Any other channel stands alone.
fn groups(part: &Part, is_one_of_several: bool) -> Vec<Group<'_>> {
    let join = |prefix: &str, name: &str| format!("{prefix}.{name}").trim_matches('.').to_owned();
    let part_name = part.attributes.layer_name.as_ref().filter(|_| is_one_of_several);
    let part_name = part_name.map_or(String::new(), ToString::to_string);
    let mut by_prefix = BTreeMap::<String, BTreeMap<String, &FlatSamples>>::new();
    for channel in &part.channel_data.list {
        let name = channel.name.to_string();
        let name = if name.starts_with(&format!("{part_name}.")) { name } else { join(&part_name, &name) };
        let (prefix, last) = name.rsplit_once('.').unwrap_or(("", &name));
        by_prefix.entry(prefix.into()).or_default().insert(last.into(), &channel.sample_data);
    }

    let mut groups = Vec::new();
    for (prefix, mut rest) in by_prefix {
        for (meaning, names) in [(Meaning::Color, &["R", "G", "B", "A"][..]), (Meaning::Vector, &["X", "Y", "Z"])] {
            if names[..3].iter().all(|&name| rest.contains_key(name)) {
                let channels = names.iter().filter_map(|&name| rest.remove(name)).collect();
                groups.push(Group { name: prefix.clone(), meaning, channels });
            }
        }
        groups.extend(rest.into_iter().map(|(last, samples)| {
            let is_label = matches!(samples, FlatSamples::U32(_)) || prefix == crate::Pass::Id.name();
            let meaning = if is_label { Meaning::Label } else { Meaning::Scalar };
            Group { name: join(&prefix, &last), meaning, channels: vec![samples] }
        }));
    }
    groups
}

impl Group<'_> {
    /// What `window` shows of the values in `data`. Beyond them it is empty.
    fn layer(&self, name: String, data: IntegerBounds, window: IntegerBounds) -> io::Result<Layer> {
        let mut image = Image::blank(window.size.0, window.size.1)?;
        let within = |place: usize, from: i32, to: i32, length: usize| {
            usize::try_from(place as i64 + i64::from(from) - i64::from(to)).ok().filter(|&place| place < length)
        };
        let (Vec2(left, top), Vec2(width, height)) = (data.position, data.size);
        for (index, pixel) in image.pixels.iter_mut().enumerate() {
            let x = within(index % window.size.0, window.position.0, left, width);
            if let Some((x, y)) = x.zip(within(index / window.size.0, window.position.1, top, height)) {
                *pixel = self.pixel(y * width + x);
            }
        }
        Ok(Layer { name, meaning: self.meaning, image })
    }

    fn pixel(&self, index: usize) -> [f32; 4] {
        let grey = |value, alpha| [value, value, value, alpha];
        match (self.channels.len(), self.channels[0].value_by_flat_index(index)) {
            // A float holds 24 bits of an integer, so the rest go to alpha.
            (1, Sample::U32(label)) => grey((label & 0xff_ffff) as f32, 1.0 + (label >> 24) as f32),
            (1, value) => grey(value.to_f32(), 1.0),
            _ => [0, 1, 2, 3]
                .map(|lane| self.channels.get(lane).map_or(1.0, |it| it.value_by_flat_index(index).to_f32())),
        }
    }
}
