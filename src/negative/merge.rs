//! Joins the parts of an image.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;

use super::{Negative, Purpose, Stored};
use crate::denoise::Denoiser;
use crate::film::Part;
use crate::frame::Frame;
use crate::image::Look;
use crate::pass::Pass;
use crate::{Error, Result};

/// The parts of an image, joined. It has the bits of one render.
pub struct Merged(Negative);

impl Merged {
    /// Reads the files of [`crate::job::Job::render_part`], in any order.
    ///
    /// The error has a line for each part that is missing, repeated, unfinished, damaged or of another render.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut problems = Vec::new();
        let parts = sort_out(paths, &mut problems);
        let mut whole = None;
        for stored in parts.values() {
            match stored.read() {
                Ok(part) if problems.is_empty() => {
                    let so_far = whole.take().map_or_else(|| Negative::blank(part.recipe.clone(), Part::WHOLE), Ok)?;
                    whole.insert(so_far).paste(&part);
                }
                Ok(_) => {}
                Err(error) => problems.push(error.to_string()),
            }
        }
        match (whole, &problems[..]) {
            (Some(whole), []) => Ok(Self(whole)),
            (None, []) => Err(Error::Invalid("there are no parts to merge".into())),
            (_, [problem]) => Err(Error::Invalid(problem.clone())),
            _ => Err(Error::Invalid(format!("the parts do not make an image:\n  {}", problems.join("\n  ")))),
        }
    }

    /// The look that the parts were rendered with.
    pub fn look(&self) -> Look {
        self.0.recipe.look
    }

    /// The passes that the parts were asked for.
    pub fn passes(&self) -> Vec<Pass> {
        self.0.recipe.passes.iter().copied().collect()
    }

    /// Whether the parts were asked to be denoised. Any parts can be.
    pub fn wants_denoising(&self) -> bool {
        self.0.recipe.denoise
    }

    /// The image with its passes, which is to be written with `look`.
    pub fn develop(&self, denoiser: Option<&Denoiser>, look: &Look) -> Result<Frame> {
        self.0.recipe.develop(&self.0.film, &self.0.passes, denoiser, look)
    }
}

impl Negative {
    fn paste(&mut self, part: &Self) {
        let film = &mut self.film;
        part.film.places().zip(&part.film.pixels).for_each(|(place, &pixel)| film.pixels[place] = pixel);
        for (&pass, values) in &part.passes {
            let whole = self.passes.entry(pass).or_insert_with(|| vec![[0.0; 4]; film.pixels.len()]);
            part.film.places().zip(values).for_each(|(place, &value)| whole[place] = value);
        }
    }
}

/// The parts, by number, of the render that most of the files belong to.
fn sort_out(paths: &[PathBuf], problems: &mut Vec<String>) -> BTreeMap<u32, Stored> {
    let difference = |one: &Stored, other: &Stored| one.identity().difference(other.identity(), Purpose::Merge);
    let mut renders: Vec<Vec<Stored>> = Vec::new();
    for path in paths {
        match Stored::open(path) {
            Err(error) => problems.push(error.to_string()),
            Ok(file) if !file.is_finished() => {
                problems.push(format!("{} is a checkpoint, and not a finished part", path.display()));
            }
            Ok(file) => match renders.iter_mut().find(|render| difference(&file, &render[0]).is_none()) {
                Some(render) => render.push(file),
                None => renders.push(vec![file]),
            },
        }
    }
    renders.sort_by_key(|render| std::cmp::Reverse(render.len()));
    let (mut renders, mut parts) = (renders.into_iter(), BTreeMap::<u32, Stored>::new());
    let Some(chosen) = renders.next() else { return parts };
    for stray in renders.flatten() {
        let (name, why) = (stray.path.display(), difference(&stray, &chosen[0]).unwrap_or_default());
        problems.push(format!("{name} does not go with {}: it {why}", chosen[0].path.display()));
    }
    let count = chosen[0].part.count();
    for file in chosen {
        match parts.entry(file.part.number()) {
            Entry::Vacant(entry) => _ = entry.insert(file),
            Entry::Occupied(first) => {
                let (first, second) = (first.get().path.display(), file.path.display());
                problems.push(format!("part {} is repeated: {first} and {second}", file.part));
            }
        }
    }
    let missing: Vec<_> = (1..=count).filter(|number| !parts.contains_key(number)).collect();
    problems.extend(missing.chunk_by(|one, next| one + 1 == *next).map(|run| match run {
        [first, .., last] => format!("parts {first}/{count} to {last}/{count} are missing"),
        _ => format!("part {}/{count} is missing", run[0]),
    }));
    parts
}
