//! A folder of pictures and one HTML page that holds them all.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Case, measure};
use crate::image::{Encoding, Format, Image, Look};
use crate::markup::escape;
use crate::{Error, Result, file};

/// A report in the making.
#[derive(Debug)]
pub struct Report {
    folder: PathBuf,
    /// Whether each case passed, and its part of the page.
    sections: Vec<(bool, String)>,
}

impl Report {
    /// Makes the folder, and fails now if the page cannot be written there.
    pub fn new(folder: impl Into<PathBuf>) -> Result<Self> {
        let report = Self { folder: folder.into(), sections: Vec::new() };
        std::fs::create_dir_all(&report.folder).map_err(|cause| Error::Write { path: report.folder.clone(), cause })?;
        file::check_writable(&report.page())?;
        Ok(report)
    }

    fn page(&self) -> PathBuf {
        self.folder.join("index.html")
    }

    /// Adds a case, and writes its reference, its candidate and their heat map, if it has images.
    pub fn add(&mut self, case: &Case, images: Option<(&Image, &Image, &Look)>) -> Result<()> {
        let viewer = match images {
            Some((reference, candidate, look)) => self.viewer(case, reference, candidate, look)?,
            None => String::new(),
        };
        let details: String = case.details().iter().map(|line| format!("<li>{}</li>", escape(line))).collect();
        let [name, reference, candidate] = [&case.name, &case.reference, &case.candidate].map(|text| escape(text));
        let (outcome, status) = (case.outcome(), if case.pass { "pass" } else { "fail" });
        let open = if case.pass { "" } else { " open" };
        let section = format!(
            r#"<details class="{status}"{open}>
<summary><span class="verdict">{outcome}</span> <b>{name}</b> <span>{candidate} against {reference}</span></summary>
<ul>{details}</ul>{viewer}
</details>
"#
        );
        self.sections.push((case.pass, section));
        Ok(())
    }

    /// Writes the page, with failures first, and returns its path.
    pub fn finish(mut self) -> Result<PathBuf> {
        self.sections.sort_by_key(|&(pass, _)| pass);
        let title = match (self.sections.iter().filter(|(pass, _)| !pass).count(), self.sections.len()) {
            (0, all) => format!("{all} of {all} passed"),
            (failed, all) => format!("{failed} of {all} failed"),
        };
        let sections: String = self.sections.iter().map(|(_, section)| section.as_str()).collect();
        let page = include_str!("report.html").replace("{title}", &title).replace("{sections}", &sections);
        file::write(&self.page(), page.as_bytes())?;
        Ok(self.page())
    }

    fn viewer(&self, case: &Case, reference: &Image, candidate: &Image, look: &Look) -> Result<String> {
        let name: String =
            case.name.chars().take(60).map(|it| if it.is_ascii_alphanumeric() { it } else { '-' }).collect();
        let picture = |role: &str, image: &Image, look: &Look| -> Result<String> {
            let png = image.encode(Format::Png, look)?;
            file::write(&self.folder.join(format!("{:02}-{name}-{role}.png", self.sections.len() + 1)), &png)?;
            let data = BASE64_STANDARD.encode(png);
            Ok(format!(r#"<img class="{role}" alt="{role}" draggable="false" src="data:image/png;base64,{data}">"#))
        };
        let (old, new) = (picture("reference", reference, look)?, picture("candidate", candidate, look)?);
        let as_it_is = Look { encoding: Encoding::Linear, ..Look::default() };
        let heat = picture("heat", &heat_map(reference, candidate), &as_it_is)?;
        let largest = case.comparison.as_ref().and_then(|comparison| comparison.largest_error);
        let worst = largest.map_or(String::new(), |pixel| format!(r#" data-x="{}" data-y="{}""#, pixel.x, pixel.y));
        let (width, height) = (reference.width.max(candidate.width), reference.height.max(candidate.height));
        Ok(format!(r#"<div class="viewer" data-width="{width}" data-height="{height}"{worst}>{new}{old}{heat}</div>"#))
    }
}

/// Black where the bits are equal, then Magma over relative errors from 1e-7 to 1, and cyan for a NaN or an infinity.
///
/// Images of two sizes have no pixel in common.
fn heat_map(reference: &Image, candidate: &Image) -> Image {
    const DECADES: f32 = 7.0;
    /// Leaves out the start of Magma, which looks black.
    const FAINTEST: f32 = 48.0;

    let color = |(&old, &new): (&[f32; 4], &[f32; 4])| {
        if !old.iter().chain(&new).all(|value| value.is_finite()) {
            return [0.0, 1.0, 1.0, 1.0];
        }
        if measure::same_bits(old, new) {
            return [0.0, 0.0, 0.0, 1.0];
        }
        let relative = |(old, new): (&f32, f32)| (old - new).abs() / old.abs().max(new.abs());
        let heat = (1.0 + old.iter().zip(new).map(relative).fold(0.0, f32::max).log10() / DECADES).clamp(0.0, 1.0);
        let [red, green, blue] = flip_rs::MAGMA[(FAINTEST + heat * (255.0 - FAINTEST)) as usize];
        [red, green, blue, 1.0]
    };
    let pixels = match (reference.width, reference.height) == (candidate.width, candidate.height) {
        true => reference.pixels.iter().zip(&candidate.pixels).map(color).collect(),
        false => vec![[1.0; 4]; reference.pixels.len()],
    };
    Image { pixels, ..*reference }
}
