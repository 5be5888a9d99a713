//! Results go to standard output, and everything else to standard error. Neither panics on a closed pipe.

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use gpurt::{DeviceInfo, Error, Film, Progress, Renderer, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use unicode_width::UnicodeWidthStr;

static HAS_WARNED: AtomicBool = AtomicBool::new(false);

pub fn write(bytes: &[u8]) -> Result<()> {
    let mut output = io::stdout().lock();
    let written = output.write_all(bytes).and_then(|()| output.flush());
    written.map_err(|cause| Error::Write { path: "standard output".into(), cause })
}

pub fn print(line: impl Display) -> Result<()> {
    write(format!("{line}\n").as_bytes())
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    print(format_args!("{value:#}"))
}

/// Prints `object` with the fields of its first result at the top too, where a script finds them easily.
pub fn print_json_results(mut object: serde_json::Value) -> Result<()> {
    let first = object["results"][0].as_object().cloned().unwrap_or_default();
    if let Some(fields) = object.as_object_mut() {
        first.into_iter().for_each(|(key, value)| _ = fields.entry(key).or_insert(value));
    }
    print_json(&object)
}

/// Aligns the first `text_columns` to the left and the rest to the right.
pub fn print_table(rows: &[Vec<String>], text_columns: usize) -> Result<()> {
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    rows.iter().try_for_each(|row| {
        let cells = row.iter().enumerate().map(|(column, cell)| {
            let padding = " ".repeat(width(column) - cell.width());
            if column < text_columns { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
        });
        print(Vec::from_iter(cells).join("  ").trim_end())
    })
}

pub fn note(line: impl Display) {
    // There is nowhere left to report a failure.
    _ = writeln!(io::stderr(), "{line}");
}

pub fn warning(message: impl Display) {
    HAS_WARNED.store(true, Ordering::Relaxed);
    note(format_args!("warning: {message}"));
}

pub fn has_warned() -> bool {
    HAS_WARNED.load(Ordering::Relaxed)
}

pub fn error(error: impl Display) {
    note(format_args!("error: {error}"));
}

/// A bar that shows the share of the work done and the time left, on a terminal only. It goes when it is dropped.
pub fn progress_bar(label: impl Display) -> impl FnMut(f64) {
    let bar = Bar::new(label);
    move |done| bar.show(done)
}

/// A [`progress_bar`] that threads can share, and print past.
pub struct Bar(ProgressBar);

impl Bar {
    const STEPS: u64 = 100_000;

    pub fn new(label: impl Display) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar:.cyan/dim} {percent:>3}%  {eta:>3} left");
        let style = style.expect("the template is valid").progress_chars("━╸─");
        let bar = ProgressBar::new(Self::STEPS).with_style(style).with_message(label.to_string());
        Self(bar.with_finish(ProgressFinish::AndClear))
    }

    /// Leaves the time so far out of the estimate.
    pub fn restart(&self) {
        self.0.reset_eta();
    }

    pub fn show(&self, done: f64) {
        self.0.set_position((done * Self::STEPS as f64) as u64);
    }

    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }
}

/// [`Renderer::advance`] behind a progress bar.
pub fn advance(renderer: &mut Renderer, film: &mut Film, samples: u32, label: impl Display) -> Result<()> {
    let mut bar = progress_bar(label);
    renderer.advance(film, samples, |Progress { done, total }| {
        bar(done as f64 / total as f64);
        ControlFlow::Continue(())
    })
}

/// A device in a few words.
pub fn describe(device: &DeviceInfo) -> String {
    format!("{} [{}{}]", device.backend, device.name, if device.software { ", a software driver" } else { "" })
}
