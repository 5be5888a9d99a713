//! Comparisons with image files.

use std::path::Path;
use std::time::Instant;

use gpurt::compare::{self, Comparison, Verdict};
use gpurt::image::{Format, Image, Look};
use gpurt::{Backend, Error, Result, file};

use super::ledger::{Entry, Evidence, Ledger};
use super::{Args, render};
use crate::cli::console;

pub fn two_files(args: &Args, reference: &Path, candidate: &Path, ledger: &mut Ledger) -> Result<()> {
    let start = Instant::now();
    let mut images = [Image::read(reference)?, Image::read(candidate)?];
    let formats = [Format::from_path(reference)?, Format::from_path(candidate)?];
    let look = args.overrides.look(Look::default());
    let comparison = Comparison::of_files(&mut images, formats, &look, &args.thresholds())?;
    let sources = [reference, candidate].map(|path| path.display().to_string());
    let evidence = Ok(Evidence { comparison, images, look: Look::default() });
    ledger.add(Entry { name: sources[1].clone(), sources, time: start.elapsed(), evidence })
}

/// With `--update`, the first backend's image becomes the reference, unless it has a NaN.
pub fn scene_against_file(args: &Args, name: &Path, path: &Path, ledger: &mut Ledger) -> Result<()> {
    let mut stored = match args.update {
        true => file::check_writable(path).map(|()| None)?,
        false if path.exists() => Some(Image::read(path)?),
        false => return Err(Error::Invalid(format!("there is no reference {}: --update writes it", path.display()))),
    };
    let outputs = Vec::from_iter(args.update.then(|| path.to_owned()));
    let (scene, format) = (args.overrides.load_apart_from(&outputs, name)?, Format::from_path(path)?);
    // Exposure is in the stored values already, and so is tone mapping in those of 8 bits.
    let look = if format.holds_radiance() { Look { exposure: 0.0, ..scene.settings.look } } else { Look::default() };

    for backend in args.backends(if args.update { Backend::Cpu } else { Backend::Auto }) {
        let start = Instant::now();
        let device = args.device.open(backend)?;
        let (_, image) = render(&device, &scene, name, true)?;
        let candidate = compare::as_stored(&image, format, &scene.settings.look)?;
        let is_new = stored.is_none();
        let reference = stored.get_or_insert_with(|| candidate.clone()).clone();
        let comparison = Comparison::of_images(&reference, &candidate, &look, &args.thresholds());
        if is_new && comparison.verdict == Verdict::Identical {
            image.write(path, &scene.settings.look)?;
            console::note(format_args!("wrote {}", path.display()));
        }
        let sources = [path.display().to_string(), console::describe(device.info())];
        let evidence = Ok(Evidence { comparison, images: [reference, candidate], look });
        ledger.add(Entry { name: name.display().to_string(), sources, time: start.elapsed(), evidence })?;
    }
    Ok(())
}
