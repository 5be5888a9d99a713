//! Holds frame times against a baseline.

use std::path::Path;

use serde::Serialize;

use super::measure::quantile;
use super::{Machine, Measurement, Record};
use crate::{Error, Result, file};

/// Decides whether a measurement is slower than a stored one.
#[derive(Clone, Debug)]
pub struct Gate {
    /// The stored run.
    pub baseline: Record,
    /// The share by which frames may be slower, as in 0.1 for 10%.
    pub max_slowdown: f64,
}

/// What a [`Gate`] made of a measurement.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Judgement {
    /// Whether the frames are fast enough.
    pub pass: bool,
    /// The share by which they are slower than the baseline's; below 0 if they are faster.
    pub slowdown: f64,
    /// How the baseline's scene or machine differs, which may explain the result.
    pub mismatches: Vec<String>,
}

/// Other work on a machine only ever adds time, so the fast end of a run varies far less than its median.
const UNDISTURBED: f64 = 0.1;
/// A frame's rays may differ by this share, which explains no slowdown, and by this many standard deviations more.
const RAY_TOLERANCE: f64 = 0.01;
const RAY_DEVIATIONS: f64 = 5.0;

impl Gate {
    /// Judges a measurement that was taken on `machine`. It is an error if the baseline has no such scene and backend.
    pub fn judge(&self, now: &Measurement, machine: &Machine) -> Result<Judgement> {
        let candidates = self.baseline.results.iter().filter(|old| old.backend == now.backend);
        let ranked = candidates.filter_map(|old| Some((self.rank(old, now)?, old)));
        let Some((_, old)) = ranked.min_by_key(|&(rank, old)| (rank, mismatches(old, now).len())) else {
            let held = Vec::from_iter(self.baseline.results.iter().map(Measurement::label)).join("; ");
            let wanted = now.label();
            return Err(Error::Invalid(format!(
                "the baseline is from another scene or backend: it has {held}, not {wanted}"
            )));
        };
        let slowdown = quantile(&now.frame_ms, UNDISTURBED) / quantile(&old.frame_ms, UNDISTURBED) - 1.0;
        let mut mismatches = mismatches(old, now);
        mismatches.extend(mismatch("machine", &self.baseline.machine, machine));
        Ok(Judgement { pass: slowdown <= self.max_slowdown, slowdown, mismatches })
    }

    /// How surely two measurements are of one scene, where 0 is the surest. `None` if they are not.
    ///
    /// The stored path is out of date once a project has moved. Then the name must do, as it was typed or as a path
    /// from here, from the baseline's folder or from one above that.
    fn rank(&self, old: &Measurement, now: &Measurement) -> Option<usize> {
        let is_its_file = |path: &Path| file::is_same(path, now.file.as_ref().unwrap_or(&now.scene).as_ref());
        let signs = [
            old.file.as_ref().is_some_and(|path| is_its_file(path.as_ref())),
            steps(&old.scene).eq(steps(&now.scene)) || is_its_file(old.scene.as_ref()),
            self.baseline.folder.ancestors().any(|folder| is_its_file(&folder.join(&old.scene))),
        ];
        signs.into_iter().position(|holds| holds)
    }
}

/// A path's names, however it is spelled.
fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|&step| step != ".")
}

fn mismatches(old: &Measurement, now: &Measurement) -> Vec<String> {
    let size = |it: &Measurement| format!("{}x{}", it.width, it.height);
    let settings = |it: &Measurement| format!("{} samples and {} bounces", it.samples, it.max_bounces);
    let driver = |it: &Measurement| format!("{}, {}", it.adapter, it.driver);
    let rays = |it: &Measurement| format!("{} rays a frame", it.rays_per_frame);
    let found = [
        mismatch("size", size(old), size(now)),
        mismatch("setting", settings(old), settings(now)),
        mismatch("integrator", &old.integrator, &now.integrator),
        mismatch("device", driver(old), driver(now)),
        mismatch("tuning", &old.tuning, &now.tuning),
        // The count shows an edit to a scene that kept its name.
        mismatch("scene, or traced it another way", rays(old), rays(now)).filter(|_| !has_like_rays(old, now)),
    ];
    found.into_iter().flatten().collect()
}

/// Other samples move the count by about the same share as one path's rays vary, over the root of the number of paths.
fn has_like_rays(old: &Measurement, now: &Measurement) -> bool {
    let paths = f64::from(now.width) * f64::from(now.height) * f64::from(now.samples);
    let (old, now) = (old.rays_per_frame, now.rays_per_frame);
    old.abs_diff(now) as f64 <= (RAY_TOLERANCE + RAY_DEVIATIONS / paths.sqrt()) * old.min(now) as f64
}

fn mismatch<T: PartialEq + std::fmt::Display>(what: &str, old: T, now: T) -> Option<String> {
    (old != now).then(|| format!("the baseline is from another {what}: {old} then, {now} now"))
}
