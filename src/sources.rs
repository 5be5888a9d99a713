//! Which files a scene came from, and whether they have changed since.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use crate::file::{self, Inputs};
use crate::{Error, Result};

/// A file's time and length, or `None` if there is no regular file.
type Stamp = Option<(SystemTime, u64)>;
type Stamps = BTreeMap<PathBuf, Stamp>;

thread_local! {
    /// Set on the threads of one recording, and on no others.
    static LOG: OnceCell<Arc<Mutex<Stamps>>> = const { OnceCell::new() };
}

/// The files that a load read or looked for: a scene file, models, their buffers and materials, textures and skies.
#[derive(Debug, Default)]
pub struct Sources {
    stamps: Stamps,
    /// How many more polls must find no change before it is time to load again; 0 if none is pending.
    countdown: u32,
}

impl Sources {
    /// Runs `load`, and lists the files that it asks this library for, even if it fails.
    ///
    /// ```
    /// use gpurt::{Sources, scene::Scene};
    ///
    /// let (loaded, sources) = Sources::record(|| Scene::parse("[[model]]\nfile = 'gone.obj'", "room.toml"));
    /// assert!(loaded.is_err() && sources.paths().any(|path| path.ends_with("gone.obj")));
    /// ```
    pub fn record<T: Send>(load: impl FnOnce() -> Result<T> + Send) -> (Result<T>, Self) {
        // Importers read in parallel. With a pool of their own, they need not hand the log from call to call.
        let log = Arc::<Mutex<Stamps>>::default();
        let shared = Arc::clone(&log);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(rayon::current_num_threads())
            .start_handler(move |_| LOG.with(|log| _ = log.set(Arc::clone(&shared))))
            .build()
            .map_err(|error| Error::Unavailable(format!("cannot start threads: {error}")));
        let loaded = pool.and_then(|pool| pool.install(load));
        let stamps = std::mem::take(&mut *log.lock().unwrap_or_else(PoisonError::into_inner));
        (loaded, Self { stamps, countdown: 0 })
    }

    /// Runs `load`, and fails if the scene names one of the files that are about to be written, even a new one.
    pub fn load_apart_from<T: Send>(outputs: &[PathBuf], load: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        if outputs.iter().all(|output| file::is_stream(output)) {
            return load();
        }
        let (loaded, sources) = Self::record(load);
        Inputs::from_iter(sources.paths()).check_apart_from(outputs).and(loaded)
    }

    /// Each file once, in order of name.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.stamps.keys().map(PathBuf::as_path)
    }

    /// Whether it is time to load again: files have been saved, and have held still since the last call.
    ///
    /// A file that goes counts only if it stays away for ten calls, as some editors remove a file to save it.
    pub fn poll(&mut self) -> bool {
        let mut wait = None;
        for (path, known) in &mut self.stamps {
            let current = stamp(path);
            if std::mem::replace(known, current) != current {
                wait = wait.max(Some(if current.is_some() { 1 } else { 10 }));
            }
        }
        let is_due = wait.is_none() && self.countdown == 1;
        self.countdown = wait.unwrap_or(self.countdown.saturating_sub(1));
        is_due
    }
}

/// Readers call this before they open a file, so that a save during the read still counts as a change.
pub(crate) fn note(path: &Path) {
    if let Some(log) = LOG.with(|log| log.get().cloned()) {
        log.lock().unwrap_or_else(PoisonError::into_inner).entry(path.to_owned()).or_insert_with(|| stamp(path));
    }
}

/// Whether [`note`] does anything here, and so whether names are worth looking for.
pub(crate) fn is_recording() -> bool {
    LOG.with(|log| log.get().is_some())
}

fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some((metadata.modified().ok()?, metadata.len()))
}
