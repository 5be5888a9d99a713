//! Keeps `transforms.json` true: each image on disk that it lists was taken by the camera that it gives.
//!
//! A record is written before the first of its images. Where old images are in the way, their record goes when the
//! first is replaced, and the new one comes after the last. However a batch ends, no record vouches for a mixture.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Plan, Task};
use crate::scene::Scene;
use crate::{Error, Result, file};

/// A `transforms.json` that is to be written.
pub struct Record {
    pub path: PathBuf,
    text: String,
}

impl Record {
    pub fn write(&self) -> Result<()> {
        file::write(&self.path, self.text.as_bytes())
    }
}

/// Removes the record of images that are about to be replaced, if it is still there.
pub fn withdraw(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(Error::Write { path: path.into(), cause }),
        _ => Ok(()),
    }
}

impl Plan<'_> {
    fn record(&self, name: &Path, scene: &Scene) -> Option<Record> {
        let path = self.cameras_path(name)?;
        Some(Record { text: self.cameras_text(&path, name, &scene.camera, &scene.settings), path })
    }

    /// Whether the scene's cameras are the recorded ones, or the batch records none.
    pub fn agrees_with_record(&self, name: &Path, scene: &Scene) -> bool {
        self.record(name, scene).is_none_or(|new| fs::read(&new.path).is_ok_and(|old| old == new.text.as_bytes()))
    }

    /// Records a task's cameras now, or returns the record if it must wait for the task's last image.
    pub fn record_cameras(&self, task: &Task, scene: &Scene) -> Result<Option<Record>> {
        let Some(new) = self.record(task.scene, scene) else { return Ok(None) };
        // The images are looked for first, so that any which another part has just written come with their record.
        let has_files = |&view: &u32| self.files(task.scene, view).iter().any(|file| file::has_contents(file));
        let old_views = Vec::from_iter((0..self.view_count).filter(has_files));
        let old = match fs::read(&new.path) {
            Ok(old) if old == new.text.as_bytes() => return Ok(None),
            Ok(old) => Some(old),
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            Err(cause) => return Err(Error::reading(&new.path, cause)),
        };
        let refuse = |problem: &str| Err(Error::Invalid(format!("{} {problem}", new.path.display())));
        match old {
            Some(old) if !self.lists_only_views(&old, &new.path, task.scene) => {
                refuse("holds the cameras of other images; choose another folder, or put {name} in the output")
            }
            _ if old_views.is_empty() => new.write().map(|()| None),
            Some(_) if self.batch.skip_existing => refuse(
                "has other cameras or passes, so its images cannot be kept; remove them, or render them all again",
            ),
            _ if old_views.iter().any(|view| task.views.binary_search(view).is_err()) => refuse(
                "cannot take these cameras while older images remain, and this part replaces only some; \
                 remove them, or choose another folder",
            ),
            _ => Ok(Some(new)),
        }
    }
}
