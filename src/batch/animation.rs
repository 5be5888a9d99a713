//! A turntable as an animated PNG. Its frames wait on disk, so they take no memory and outlive the process.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::Result;
use crate::file::Draft;
use crate::image::{Encoding, png_encoder};
use crate::scene::Settings;

pub struct Animation {
    pub path: PathBuf,
    frames: Vec<PathBuf>,
    frame_rate: u16,
    has_alpha: bool,
    encoding: Encoding,
}

impl Animation {
    pub fn new(path: PathBuf, frame_rate: u16, settings: &Settings) -> Self {
        Self { path, frames: Vec::new(), frame_rate, has_alpha: settings.transparent, encoding: settings.look.encoding }
    }

    /// Where the next frame goes. `key` stands for all that decides it, so a file of that name is that frame.
    pub fn add_frame(&mut self, key: &str) -> PathBuf {
        let frame = self.folder().join(format!("{:03}-{key}.png", self.frames.len()));
        self.frames.push(frame.clone());
        frame
    }

    pub fn folder(&self) -> PathBuf {
        self.path.with_added_extension("frames")
    }

    /// Joins the frames and removes them. Returns false if the folder stays, for what another render left in it.
    pub fn write(&self) -> Result<bool> {
        Draft::new(&self.path, |file| self.encode(file))?.publish()?;
        self.frames.iter().for_each(|frame| _ = fs::remove_file(frame));
        Ok(fs::remove_dir(self.folder()).is_ok())
    }

    fn encode(&self, file: &mut File) -> io::Result<()> {
        let Some(first) = self.frames.first() else { return Err(io::Error::other("there are no frames")) };
        let (mut file, first) = (BufWriter::new(file), read(first)?);
        let mut encoder = png_encoder(&mut file, (first.width(), first.height()), self.has_alpha, self.encoding);
        encoder.set_animated(self.frames.len() as u32, 0)?;
        encoder.set_frame_delay(1, self.frame_rate)?;
        let mut writer = encoder.write_header()?;
        for path in &self.frames {
            let frame = read(path)?;
            let levels = if self.has_alpha { frame.into_rgba8().into_raw() } else { frame.into_rgb8().into_raw() };
            writer.write_image_data(&levels)?;
        }
        writer.finish()?;
        file.flush()
    }
}

/// `None` unless it is an animated PNG.
pub fn frame_count(path: &Path) -> Option<u32> {
    let reader = png::Decoder::new(BufReader::new(File::open(path).ok()?)).read_info().ok()?;
    Some(reader.info().animation_control?.num_frames)
}

fn read(path: &Path) -> io::Result<::image::DynamicImage> {
    ::image::open(path).map_err(|error| io::Error::other(format!("its frame {}: {error}", path.display())))
}
