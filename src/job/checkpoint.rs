//! Where a render's progress is kept, and found again.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::{Event, Listener};
use crate::render_state::{Purpose, RenderState, Stored};
use crate::renderer::Renderer;
use crate::{Error, Result, file};

/// How many renders can have a checkpoint for one output. None takes a name that had a file when it began.
const NAMES: u32 = 9;

#[derive(Default)]
pub struct Checkpoint {
    /// What its names start with, the best place first.
    stems: Vec<PathBuf>,
    /// The files that are this render's.
    held: Vec<PathBuf>,
    /// What earlier runs traced.
    pub resumed_paths: u64,
}

impl Checkpoint {
    /// Looks beside the output and in the spare folder, and gives `state` the most progress that is its own.
    pub fn resume(
        state: &mut RenderState,
        renderer: &Renderer,
        output: Option<&Path>,
        spare_folder: Option<&Path>,
        listener: Listener,
    ) -> Self {
        let output = output.and_then(stem_of);
        let output = output.as_deref();
        let spare = spare_folder.map(|folder| {
            let place = std::path::absolute(output.unwrap_or(".".as_ref())).unwrap_or_default();
            let key = xxh3_64(place.join(state.metadata.text_of("scene")).as_os_str().as_encoded_bytes());
            folder.join(format!("{key:016x}"))
        });
        let (mut checkpoint, mut source) = (Self::default(), None);
        for stem in output.into_iter().chain(spare.as_deref()) {
            for name in names(stem).filter(|name| is_taken(name)) {
                // A large render has no room for a blank film beside the one that is read.
                if source.is_none() {
                    state.film.pixels = Vec::new();
                }
                state.fingerprint.get_or_insert_with(|| renderer.fingerprint());
                match read(&name, state) {
                    Ok(found) => {
                        if found.film.paths() > checkpoint.resumed_paths {
                            checkpoint.resumed_paths = found.film.paths();
                            (state.film, state.spent, source) = (found.film, found.spent, Some(name.clone()));
                        }
                        checkpoint.held.push(name);
                    }
                    Err(why) => _ = listener(Event::Warning(&why)),
                }
            }
            checkpoint.stems.push(stem.into());
        }
        if state.film.pixels.is_empty() {
            state.film = state.film.blank();
            state.film.noise = state.metadata.noise;
        }
        if let Some(source) = source {
            let mean = checkpoint.resumed_paths as f64 / state.film.pixels.len() as f64;
            _ = listener(Event::Note(&format!("going on from {}, at {mean:.1} spp", source.display())));
        }
        checkpoint
    }

    /// A name in each place. It is chosen when it is needed, as another render may have taken one since the start.
    fn choices(&self) -> Vec<PathBuf> {
        let own = |stem| names(stem).find(|name| self.held.contains(name));
        self.stems.iter().filter_map(|stem| own(stem).or_else(|| names(stem).find(|name| !is_taken(name)))).collect()
    }

    /// Saves under the first name that works, and returns it. The render state must have its fingerprint.
    pub fn save(&mut self, state: &RenderState) -> Result<PathBuf> {
        let mut first_error = None;
        for name in self.choices() {
            match file::create_folder_of(&name).and_then(|()| state.write(&name, false)) {
                Ok(()) => {
                    self.held.extend((!self.held.contains(&name)).then(|| name.clone()));
                    return Ok(name);
                }
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        Err(first_error.unwrap_or(Error::Invalid("there is no free name for a checkpoint; delete the old ones".into())))
    }

    /// Saves, and adds to `cause` what became of the work.
    pub fn rescue(&mut self, state: &RenderState, cause: Error) -> Error {
        let saved = self.save(state);
        match (saved, self.held.last()) {
            (Ok(checkpoint), _) => Error::Unfinished { cause: cause.into(), checkpoint },
            (Err(_), Some(earlier)) => {
                Error::Invalid(format!("{cause}; only earlier progress is saved, in {}", earlier.display()))
            }
            (Err(error), None) => Error::Invalid(format!("{cause}; the progress could not be saved: {error}")),
        }
    }

    /// Once the work is safe elsewhere.
    pub fn remove(self) {
        // One that stays is harmless: the next run would go on from it to the same image.
        self.held.iter().for_each(|name| _ = fs::remove_file(name));
        // This clears away the draft of a run that was killed as it saved.
        self.choices().iter().for_each(|name| _ = file::check_writable(name));
    }
}

/// The files that have the name of one of `output`'s checkpoints.
pub fn beside(output: &Path) -> Vec<PathBuf> {
    stem_of(output).iter().flat_map(|stem| names(stem)).filter(|name| file::would_replace(name)).collect()
}

fn stem_of(output: &Path) -> Option<PathBuf> {
    // A link such as /dev/stdout is no place for a checkpoint, and the file that it leads to is.
    let target = output.is_symlink().then(|| output.canonicalize().ok()).flatten();
    (!file::is_stream(output)).then(|| target.unwrap_or_else(|| output.into()))
}

fn names(stem: &Path) -> impl Iterator<Item = PathBuf> {
    (1..=NAMES).map(|number| match number {
        1 => stem.with_added_extension("checkpoint.exr"),
        _ => stem.with_added_extension(format!("checkpoint-{number}.exr")),
    })
}

fn is_taken(name: &Path) -> bool {
    name.symlink_metadata().is_ok()
}

/// The error is a warning, as the render starts afresh.
fn read(path: &Path, wanted: &RenderState) -> Result<RenderState, String> {
    let unused = |why: &dyn Display| format!("{why}; it is not used, and is left as it is");
    let stored = Stored::open(path).map_err(|error| unused(&error))?;
    match stored.identity().difference(wanted.identity(), Purpose::Resume) {
        Some(difference) => {
            let warning = unused(&format_args!("{} {difference}", path.display()));
            Err(format!("{warning}. `gpurt merge --unfinished` gives its picture"))
        }
        None => stored.read().map_err(|error| unused(&error)),
    }
}
