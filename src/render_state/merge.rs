//! Joins the parts of an image.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;

use super::{Purpose, RenderState, Stored};
use crate::denoise::Denoiser;
use crate::film::Part;
use crate::frame::Frame;
use crate::image::Look;
use crate::pass::Pass;
use crate::{Error, Result};

/// The parts of an image, joined. With all of them, it has the bits of one render.
pub struct Merged {
    state: RenderState,
    warnings: Vec<String>,
}

impl Merged {
    /// Reads the files of [`crate::job::Job::render_part`], in any order.
    ///
    /// The error has a line for each part that is missing, repeated, unfinished, damaged or of another render.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut problems = Vec::new();
        let mut parts = BTreeMap::<u32, Stored>::new();
        for file in of_one_render(paths, &mut problems) {
            let name = file.path.display();
            match parts.entry(file.part.number()) {
                _ if !file.is_finished() => problems.push(format!(
                    "{name} is a checkpoint, and not a finished part; --unfinished gives the picture so far"
                )),
                Entry::Vacant(entry) => _ = entry.insert(file),
                Entry::Occupied(first) => {
                    problems.push(format!("part {} is repeated: {} and {name}", file.part, first.get().path.display()));
                }
            }
        }
        problems.extend(missing(&parts));
        Ok(Self { state: RenderState::join(&parts, problems)?, warnings: Vec::new() })
    }

    /// The picture so far, from checkpoints and any of the parts. A pixel that has no samples yet is black.
    ///
    /// Of several files for one part, the furthest counts. A checkpoint holds no passes, so with one among them the
    /// picture has none, and cannot be denoised.
    pub fn read_unfinished(paths: &[PathBuf]) -> Result<Self> {
        let mut problems = Vec::new();
        let mut files = of_one_render(paths, &mut problems);
        files.sort_by_key(|file| (file.is_finished(), file.rays()));
        let parts = BTreeMap::from_iter(files.into_iter().map(|file| (file.part.number(), file)));
        let (mut state, mut warnings) = (RenderState::join(&parts, problems)?, missing(&parts));

        let RenderState { film, metadata, passes, .. } = &mut state;
        let (blank, all) = (film.pixels.iter().filter(|pixel| pixel.count == 0).count(), film.pixels.len());
        warnings.extend((blank > 0).then(|| format!("{blank} of {all} pixels have no samples yet, and are black")));
        if let Some(checkpoint) = parts.values().find(|file| !file.is_finished()) {
            if metadata.denoise || !metadata.passes.is_empty() {
                let name = checkpoint.path.display();
                warnings.push(format!("{name} is a checkpoint, so the picture has no passes and is not denoised"));
            }
            (*passes, metadata.passes, metadata.denoise) = Default::default();
        }
        Ok(Self { state, warnings })
    }

    /// What an unfinished picture lacks. Each is a complete message.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The samples that a pixel has on average.
    pub fn mean_samples(&self) -> f64 {
        self.state.film.paths() as f64 / self.state.film.pixels.len() as f64
    }

    /// The look that the parts were rendered with.
    pub fn look(&self) -> Look {
        self.state.metadata.look
    }

    /// The passes that the parts were asked for.
    pub fn passes(&self) -> Vec<Pass> {
        self.state.metadata.passes.iter().copied().collect()
    }

    /// Whether the parts were asked to be denoised. Any finished parts can be.
    pub fn wants_denoising(&self) -> bool {
        self.state.metadata.denoise
    }

    /// Whether a file with this look would be all black. One of 8 bits loses the faintest light.
    pub fn is_black(&self, look: &Look, has_8_bits: bool) -> bool {
        self.state.film.is_black(look, has_8_bits)
    }

    /// The image with its passes, which is to be written with `look`.
    pub fn develop(&self, denoiser: Option<&Denoiser>, look: &Look) -> Result<Frame> {
        let RenderState { metadata, film, passes, fingerprint, .. } = &self.state;
        if denoiser.is_some() && passes.is_empty() {
            return Err(Error::Invalid("a checkpoint lacks the denoiser's guides, so it cannot be denoised".into()));
        }
        metadata.develop(film, passes, denoiser, look, fingerprint.as_ref().map(|it| it.kernel.clone()))
    }
}

impl RenderState {
    /// Fails with all the `problems`, and those that it finds.
    fn join(parts: &BTreeMap<u32, Stored>, mut problems: Vec<String>) -> Result<Self> {
        let mut whole = None;
        for stored in parts.values() {
            match stored.read() {
                Ok(part) if problems.is_empty() => {
                    let so_far = whole.take().map_or_else(|| Self::blank(part.metadata.clone(), Part::WHOLE), Ok)?;
                    whole.insert(so_far).paste(&part);
                }
                Ok(_) => {}
                Err(error) => problems.push(error.to_string()),
            }
        }
        match (whole, &problems[..]) {
            (Some(whole), []) => Ok(whole),
            (None, []) => Err(Error::Invalid("there are no parts to merge".into())),
            (_, [problem]) => Err(Error::Invalid(problem.clone())),
            _ => Err(Error::Invalid(format!("the parts do not make an image:\n  {}", problems.join("\n  ")))),
        }
    }

    fn paste(&mut self, part: &Self) {
        self.fingerprint.clone_from(&part.fingerprint);
        let film = &mut self.film;
        part.film.places().zip(&part.film.pixels).for_each(|(place, &pixel)| film.pixels[place] = pixel);
        for (&layer, values) in &part.passes {
            let whole = self.passes.entry(layer).or_insert_with(|| vec![[0.0; 4]; film.pixels.len()]);
            part.film.places().zip(values).for_each(|(place, &value)| whole[place] = value);
        }
    }
}

/// The files of the render that most of them belong to.
fn of_one_render(paths: &[PathBuf], problems: &mut Vec<String>) -> Vec<Stored> {
    let difference = |one: &Stored, other: &Stored| one.identity().difference(other.identity(), Purpose::Merge);
    let mut renders: Vec<Vec<Stored>> = Vec::new();
    for path in paths {
        match Stored::open(path) {
            Err(error) => problems.push(error.to_string()),
            Ok(file) => match renders.iter_mut().find(|render| difference(&file, &render[0]).is_none()) {
                Some(render) => render.push(file),
                None => renders.push(vec![file]),
            },
        }
    }
    renders.sort_by_key(|render| std::cmp::Reverse(render.len()));
    let mut renders = renders.into_iter();
    let chosen = renders.next().unwrap_or_default();
    for stray in renders.flatten() {
        let (name, why) = (stray.path.display(), difference(&stray, &chosen[0]).unwrap_or_default());
        problems.push(format!("{name} does not go with {}: it {why}", chosen[0].path.display()));
    }
    chosen
}

/// A line for each run of parts that is missing.
fn missing(parts: &BTreeMap<u32, Stored>) -> Vec<String> {
    let count = parts.values().next().map_or(0, |file| file.part.count());
    let missing = Vec::from_iter((1..=count).filter(|number| !parts.contains_key(number)));
    let lines = missing.chunk_by(|one, next| one + 1 == *next).map(|run| match run {
        [first, .., last] => format!("parts {first}/{count} to {last}/{count} are missing"),
        _ => format!("part {}/{count} is missing", run[0]),
    });
    lines.collect()
}
