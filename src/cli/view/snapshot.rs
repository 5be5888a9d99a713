//! The view at one moment, as a page gets it.

use std::sync::Arc;
use std::time::Duration;

use gpurt::image::{Format, Image, Look};
use gpurt::{Error, Pass, Result};
use serde_json::{Value, json};
use tokio::sync::watch;

/// Holds the latest snapshot.
pub type Snapshots = watch::Sender<Snapshot>;

#[derive(Clone, Default)]
pub struct Snapshot {
    /// Counts from 1. A page asks for one other than the last that it got.
    pub number: u64,
    /// What the panel shows.
    pub status: Value,
    pub picture: Option<Arc<Picture>>,
    pub look: Look,
}

/// An image that is not yet encoded. Only those that a page asks for ever are.
pub struct Picture {
    /// Radiance, or the values of `pass`.
    pub image: Image,
    pub pass: Option<Pass>,
    pub phase: Phase,
    /// `None` for a pass, which picks its own number.
    pub samples: Option<u32>,
    /// For one sample in each pixel.
    pub frame_time: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// As small as it must be to follow the pointer.
    Preview,
    Refining,
    Converged,
}

impl Snapshot {
    /// A line of JSON, then the picture's file. It is a JPEG, for slow links, until it is worth its exact values.
    pub fn frame(&self) -> Result<Vec<u8>> {
        let Some(picture) = &self.picture else { return Ok(self.heading(Value::Null)) };
        let Picture { image, phase, samples, frame_time, .. } = &**picture;
        let seconds = frame_time.as_secs_f64();
        let mut frame = self.heading(json!({
            "phase": phase,
            "samples": samples,
            "frame_seconds": seconds,
            "paths_per_second": image.pixels.len() as f64 / seconds,
        }));
        let exact = *phase == Phase::Converged || !image.is_opaque();
        frame.extend(self.file(if exact { Format::Png } else { Format::Jpeg })?);
        Ok(frame)
    }

    /// The picture as `render` would write it. An EXR holds a pass's values, and not their colours.
    pub fn file(&self, format: Format) -> Result<Vec<u8>> {
        let picture = self.picture.as_ref().ok_or_else(|| Error::Unavailable("there is no image yet".into()))?;
        match picture.pass {
            None => picture.image.encode(format, &self.look),
            Some(_) if format == Format::Exr => picture.image.encode(format, &Look::default()),
            Some(pass) => {
                let (colors, look) = pass.picture(&picture.image);
                colors.encode(format, &look)
            }
        }
    }

    fn heading(&self, picture: Value) -> Vec<u8> {
        format!("{}\n", json!({ "number": self.number, "view": self.status, "picture": picture })).into()
    }
}
