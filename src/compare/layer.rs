//! A few channels that are judged together.

use glam::{Vec3, Vec4};

use crate::Pass;
use crate::image::Image;

/// A picture, a pass or a frame. A single channel is grey.
#[derive(Clone, Debug)]
pub(super) struct Layer {
    /// Empty for a file's plain R, G and B.
    pub name: String,
    pub meaning: Meaning,
    pub image: Image,
}

/// What a layer's values stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Meaning {
    Color,
    Vector,
    Scalar,
    /// A number that names something, so that no other is close to it.
    Label,
}

impl Layer {
    pub fn color(name: &str, image: Image) -> Self {
        Self { name: name.into(), meaning: Meaning::Color, image }
    }

    /// Takes out the colour that has no name, or else the first colour, or else the first layer.
    pub fn take_picture(layers: &mut Vec<Self>) -> Option<Self> {
        let rank = |&index: &usize| (layers[index].meaning != Meaning::Color, !layers[index].name.is_empty());
        (0..layers.len()).min_by_key(rank).map(|index| layers.remove(index))
    }

    /// The pass that gpurt writes under its name.
    pub fn pass(&self) -> Option<Pass> {
        Pass::ALL.into_iter().find(|pass| match pass.channels() {
            [only] => self.name == *only,
            _ => self.name == pass.name(),
        })
    }
}

impl Meaning {
    /// What messages call each channel. Those that only repeat the first have no name.
    pub fn channels(self) -> &'static [&'static str] {
        match self {
            Self::Color => &["red", "green", "blue", "alpha"],
            Self::Vector => &["X", "Y", "Z"],
            Self::Scalar | Self::Label => &["the mean"],
        }
    }

    /// Turns two layers into colours, on one scale.
    pub fn paint(self, images: &mut [Image; 2]) {
        if self == Self::Color {
            return;
        }
        let values = images.iter().flat_map(|image| &image.pixels).flat_map(|pixel| &pixel[..3]);
        let largest = values.filter(|value| value.is_finite()).fold(f32::MIN_POSITIVE, |most, it| most.max(it.abs()));
        for pixel in images.iter_mut().flat_map(|image| &mut image.pixels) {
            let value = Vec4::from(*pixel).truncate() / largest;
            let color = if self == Self::Vector { 0.5 * value + Vec3::splat(0.5) } else { value.abs() };
            *pixel = color.extend(1.0).to_array();
        }
    }
}
