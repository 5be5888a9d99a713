//! The pictures of one case, as elements of the page.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::heat::HeatMap;
use crate::Result;
use crate::compare::measure::peak;
use crate::compare::{Case, Verdict, scale};
use crate::image::{Format, Image, Look};

/// Each exposure is another pair of pictures in the page, so a wide range gets longer steps.
const MOST_STEPS: u32 = 4;
const SHORTEST_STEP: u32 = 2;

/// The pictures that are also saved as files.
pub const ROLES: [&str; 3] = ["reference", "candidate", "heat"];

/// How the page holds a PNG.
pub fn source(png: &[u8]) -> String {
    format!(r#"src="data:image/png;base64,{}""#, BASE64_STANDARD.encode(png))
}

/// `save` gets the role and the PNG of each picture that shows at first.
pub fn viewer(
    case: &Case,
    images: [&Image; 2],
    look: &Look,
    mut save: impl FnMut(&str, &[u8]) -> Result<()>,
) -> Result<String> {
    let (Some(comparison), [reference, candidate]) = (&case.comparison, images) else { return Ok(String::new()) };
    let mut pictures = String::new();
    let mut add = |role: &str, image: &Image, look: Look, data: String, is_first: bool| -> Result<()> {
        let png = image.encode(Format::Png, &look)?;
        let hidden = if is_first { "" } else { " hidden" };
        pictures += &format!(r#"<img class="{role}" alt="{role}" {data}{hidden} draggable="false" {}>"#, source(&png));
        if is_first { save(role, &png) } else { Ok(()) }
    };

    let mut shown = images.map(Image::clone);
    comparison.meaning.paint(&mut shown);
    let (first, all) = exposures(&shown, look);
    for stops in all.into_iter().filter(|&stops| stops == first || comparison.verdict != Verdict::Identical) {
        for (role, image) in ROLES.into_iter().zip(&shown) {
            let look = Look { exposure: look.exposure + stops as f32, ..*look };
            add(role, image, look, format!(r#"data-stops="{stops}""#), stops == first)?;
        }
    }
    if (reference.width, reference.height) == (candidate.width, candidate.height) {
        // An equivalent case fails only if no difference is allowed.
        let all_fail = !case.pass && comparison.verdict == Verdict::Equivalent;
        let map = HeatMap::new(reference, candidate, |index| all_fail || comparison.blamed.get(index) == Some(&true));
        for (halvings, image) in map.pyramid().enumerate() {
            add(ROLES[2], &image, Look::default(), format!(r#"data-shrunk="{}""#, 1 << halvings), halvings == 0)?;
        }
    }
    let worst = comparison.largest_error.map(|pixel| format!(r#" data-x="{}" data-y="{}""#, pixel.x, pixel.y));
    let (width, height) = (reference.width.max(candidate.width), reference.height.max(candidate.height));
    let worst = worst.unwrap_or_default();
    Ok(format!(r#"<div class="viewer" data-width="{width}" data-height="{height}"{worst}>{pictures}</div>"#))
}

/// In stops: the exposure that suits most of the images, and all from the one that shows their highlights up to that.
fn exposures(images: &[Image; 2], look: &Look) -> (i32, Vec<i32>) {
    let first = scale::lift(images.each_ref(), look);
    let peaks = images.iter().flat_map(|image| &image.pixels).map(|&pixel| peak(pixel.into()));
    let darkest = scale::stops_to_white(peaks.filter(|peak| peak.is_finite()).fold(0.0, f32::max), look).min(first);
    let range = first.abs_diff(darkest);
    let step = range.div_ceil(MOST_STEPS).max(SHORTEST_STEP);
    (first, (0..=range.div_ceil(step)).rev().map(|steps| first - (steps * step) as i32).collect())
}
