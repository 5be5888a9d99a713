//! The flags that say where an image goes.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use gpurt::image::{Format, Look};
use gpurt::{Frame, Pass, Result, file};

use super::{console, refuse};

#[derive(clap::Args)]
pub struct OutputArgs {
    /// The image: .ppm, .png, .jpg, .exr, .pfm or .hdr; `-` is standard output
    #[arg(short, long, value_name = "FILE", default_value = "output.ppm")]
    pub output: PathBuf,
    /// The format by its extension, for an output that has none [default: ppm]
    #[arg(long, value_name = "EXT", value_parser = extension)]
    format: Option<Format>,
    /// Write a PPM as text (P3)
    #[arg(long)]
    plain: bool,
}

impl OutputArgs {
    /// `None` for standard output.
    pub fn path(&self) -> Option<&Path> {
        Some(self.output.as_path()).filter(|&path| path != Path::new("-"))
    }

    /// Whether it is a pipe or a device.
    pub fn is_stream(&self) -> bool {
        self.path().is_none_or(file::is_stream)
    }

    pub fn format(&self) -> Result<Format> {
        let format = match (self.format, Format::from_path(&self.output)) {
            (Some(asked), Ok(named)) if asked != named => {
                return refuse(&format!("--format contradicts the extension of {}", self.output.display()));
            }
            (Some(format), _) | (None, Ok(format)) => format,
            (None, Err(_)) if self.is_stream() => Format::Ppm,
            (None, Err(error)) => return Err(error),
        };
        match (self.plain, format) {
            (true, Format::Ppm) => Ok(Format::PlainPpm),
            (true, _) => refuse("--plain is for PPM files"),
            _ => Ok(format),
        }
    }

    /// Fails now if a finished image and its passes would have nowhere to go. Returns their files.
    pub fn check(&self, passes: &[Pass]) -> Result<Vec<PathBuf>> {
        self.path().map_or(Ok(()), file::check_writable)?;
        let format = self.format()?;
        let mut files = Vec::from_iter(passes.iter().filter_map(|&it| Frame::path_of_pass(&self.output, format, it)));
        if self.is_stream() && !files.is_empty() {
            return refuse("a pipe or a device can take passes only as layers: add --format exr");
        }
        if self.path().is_none() && !self.plain && std::io::stdout().is_terminal() {
            return refuse("-o - would write binary data to the terminal: redirect it, or add --plain");
        }
        files.extend(self.path().map(PathBuf::from));
        file::check_outputs(&files)?;
        Ok(files)
    }

    pub fn write(&self, frame: &Frame, look: &Look) -> Result<()> {
        match self.path() {
            Some(path) => frame.write(path, self.format()?, look),
            None => console::write(&frame.encode(self.format()?, look)?),
        }
    }
}

fn extension(text: &str) -> Result<Format, &'static str> {
    Format::from_extension(text.trim_start_matches('.')).ok_or("expected ppm, png, jpg, exr, pfm or hdr")
}
