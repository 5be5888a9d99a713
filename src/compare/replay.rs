//! Finds the sample at which two renderers part.

use std::ops::ControlFlow;

use super::measure::same_bits;
use crate::{Film, Region, Renderer, Result};

/// Renders one pixel again on both, and returns the index of the sample after which its bits differ.
///
/// `None` means that the pixel came out equal when rendered alone, so the fault is not in its paths.
pub fn first_differing_sample(mut renderers: [&mut Renderer; 2], x: u32, y: u32, samples: u32) -> Result<Option<u32>> {
    let mut first_difference = |counts: &mut dyn Iterator<Item = u32>| -> Result<Option<u32>> {
        let mut films = [(); 2].map(|()| Film::new(Region { x, y, width: 1, height: 1 }));
        for count in counts {
            for (renderer, film) in renderers.iter_mut().zip(&mut films) {
                renderer.advance(film, count, |_| ControlFlow::Continue(()))?;
            }
            if !same_bits(films[0].image().pixel(0, 0), films[1].image().pixel(0, 0)) {
                return Ok(Some(count));
            }
        }
        Ok(None)
    };
    // Each look is a round trip to the GPU, so a long render is searched in strides first.
    let stride = if samples <= 1024 { 1 } else { samples.isqrt() };
    let mut strides = (stride..samples).step_by(stride as usize).chain([samples]);
    let Some(end) = first_difference(&mut strides)? else { return Ok(None) };
    Ok(first_difference(&mut (end - stride + 1..=end))?.map(|count| count - 1))
}
