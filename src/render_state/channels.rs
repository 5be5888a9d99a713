//! A render state's values as named channels of 32 bits, whatever their layout in memory.

use super::{Layer, RenderMetadata, RenderState};
use crate::film::mean;

#[derive(Clone, Copy, PartialEq)]
pub enum Channel {
    /// For people to look at. Nothing reads it back.
    Mean(usize),
    Sum(usize),
    Excess(usize),
    Halfway(usize),
    Count,
    Goal,
    Layer(Layer, usize),
}

impl Channel {
    /// The channels of a file, in the order of their names, as EXR requires.
    pub fn list(metadata: &RenderMetadata, layers: &[Layer]) -> Vec<(String, Self)> {
        let mut list = vec![("state.count".into(), Self::Count), ("state.goal".into(), Self::Goal)];
        for (index, letter) in ["R", "G", "B", "A"].into_iter().enumerate() {
            list.push((letter.into(), Self::Mean(index)));
            list.push((format!("state.sum{index}"), Self::Sum(index)));
            list.extend((index < 3).then(|| (format!("state.excess{index}"), Self::Excess(index))));
            list.extend(metadata.noise.map(|_| (format!("state.halfway{index}"), Self::Halfway(index))));
        }
        for &layer in layers {
            list.extend(names(layer).zip(0..).map(|(name, index)| (name, Self::Layer(layer, index))));
        }
        list.sort_by(|(one, _), (other, _)| one.cmp(other));
        list
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::Count | Self::Goal)
    }

    /// Copies out its bits, for the pixels from `start` on.
    pub fn get(self, state: &RenderState, start: usize, words: &mut [u32]) {
        fn copy<T>(words: &mut [u32], values: &[T], word: impl Fn(&T) -> u32) {
            words.iter_mut().zip(values).for_each(|(slot, value)| *slot = word(value));
        }
        let (pixels, halfway) = (&state.film.pixels[start..], state.film.halfway.get(start..));
        match self {
            Self::Mean(index) => copy(words, pixels, |pixel| mean(pixel)[index].to_bits()),
            Self::Sum(index) => copy(words, pixels, |pixel| pixel.sum[index].to_bits()),
            Self::Excess(index) => copy(words, pixels, |pixel| pixel.excess[index].to_bits()),
            Self::Halfway(index) => copy(words, halfway.unwrap_or_default(), |value| value[index].to_bits()),
            Self::Count => copy(words, pixels, |pixel| pixel.count),
            Self::Goal => copy(words, pixels, |pixel| pixel.goal),
            Self::Layer(layer, index) => copy(words, &state.passes[&layer][start..], |value| value[index].to_bits()),
        }
    }

    /// Undoes [`Channel::get`].
    pub fn set(self, state: &mut RenderState, start: usize, words: &[u32]) {
        fn copy<T>(values: &mut [T], words: &[u32], set: impl Fn(&mut T, u32)) {
            values.iter_mut().zip(words).for_each(|(value, &word)| set(value, word));
        }
        let (film, float) = (&mut state.film, f32::from_bits);
        let (count, pixels) = (film.pixels.len(), &mut film.pixels[start..]);
        match self {
            Self::Mean(_) => {}
            Self::Sum(index) => copy(pixels, words, |pixel, word| pixel.sum[index] = float(word)),
            Self::Excess(index) => copy(pixels, words, |pixel, word| pixel.excess[index] = float(word)),
            Self::Count => copy(pixels, words, |pixel, word| pixel.count = word),
            Self::Goal => copy(pixels, words, |pixel, word| pixel.goal = word),
            Self::Halfway(index) => {
                film.halfway.resize(count, [0.0; 4]);
                copy(&mut film.halfway[start..], words, |value, word| value[index] = float(word));
            }
            Self::Layer(layer, index) => {
                let values = state.passes.entry(layer).or_insert_with(|| vec![[1.0; 4]; count]);
                // A pass of one channel is grey.
                let targets = if names(layer).len() == 1 { 0..3 } else { index..index + 1 };
                copy(&mut values[start..], words, |value, word| value[targets.clone()].fill(float(word)));
            }
        }
    }
}

fn names(layer: Layer) -> impl ExactSizeIterator<Item = String> {
    let (prefix, pass) = match layer {
        Layer::Pass(pass) => ("", pass),
        Layer::Guide(pass) => ("guide.", pass),
    };
    pass.channels().iter().map(move |name| format!("{prefix}{name}"))
}
