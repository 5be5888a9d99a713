//! What a batch must know of all its scenes before it replaces a file, or takes one for finished.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Loader, Plan, Task};
use crate::file::{self, Inputs};
use crate::job::{Event, Listener};
use crate::{Error, Result, Sources};

#[derive(Default)]
pub struct Survey<'a> {
    /// The scenes, and all that they name.
    pub inputs: Inputs,
    /// The scenes that load, and whose cameras are those on record if the batch keeps one.
    resumable: HashSet<&'a Path>,
}

impl<'a> Survey<'a> {
    /// One scene's image may have the name of another's texture. Only loading them all can show that, so it is done
    /// only if one of the tasks' files is there.
    pub fn take(plan: &Plan<'a>, tasks: &[Task], load: Loader, listener: Listener) -> Result<Self> {
        let (scenes, skips) = (&plan.batch.scenes, plan.batch.skip_existing);
        let mut files = tasks.iter().flat_map(|task| {
            // The parts that share a scene find each other's record of cameras, which is no reason to load them all.
            let shared = plan.cameras_path(task.scene).filter(|_| task.views.len() < plan.view_count as usize);
            plan.files_at_risk(task).into_iter().filter(move |file| Some(file) != shared.as_ref())
        });
        // A lone scene is held against its files when it is loaded to be rendered.
        if scenes.len() == 1 && !skips || !files.any(|file| file::would_replace(&file)) {
            return Ok(Self::default());
        }
        let (resumable, sources) = Sources::record(|| {
            let mut resumable = HashSet::new();
            for path in scenes {
                // A scene that fails is reported in its turn.
                if load(path).is_ok_and(|scene| skips && plan.agrees_with_record(path, &scene)) {
                    resumable.insert(path.as_path());
                }
                listener(Event::Progress(0.0)).continue_value().ok_or(Error::Interrupted)?;
            }
            Ok(resumable)
        });
        let inputs = sources.paths().chain(scenes.iter().map(PathBuf::as_path)).collect();
        Ok(Self { inputs, resumable: resumable? })
    }

    /// Takes the finished views off a task, and returns their number.
    pub fn skip_finished(&self, plan: &Plan, task: &mut Task) -> usize {
        if !self.resumable.contains(task.scene) || self.inputs.check_apart_from(&plan.files_at_risk(task)).is_err() {
            return 0;
        }
        task.views.extract_if(.., |view| plan.is_finished(task.scene, *view)).count()
    }
}
