//! Frame times as an SVG picture.

use super::{Measurement, Record};
use crate::markup::escape;

const WIDTH: f64 = 1080.0;
const MARGIN: f64 = 20.0;
const LINE: f64 = 18.0;
/// The letters that fit in a line. In a monospaced font of 14 pixels, each is about 8.4 wide.
const COLUMNS: usize = 120;
/// The height of both charts with their labels, and within that, their top and bottom.
const CHARTS: f64 = 190.0;
const TOP: f64 = 16.0;
const BOTTOM: f64 = 156.0;
/// The left and right of the chart of frames, and of the histogram that shares its vertical axis.
const FRAMES: (f64, f64) = (90.0, 840.0);
const HISTOGRAM: (f64, f64) = (865.0, 1060.0);
const BINS: usize = 20;
/// More dots than this would hide the line.
const MOST_DOTS: usize = 100;

/// An SVG document with a row for each measurement: its frame times in order, and their distribution.
pub fn plot(record: &Record) -> String {
    let mut sheet = Sheet { body: String::new(), height: 6.0 };
    sheet.write("caption", &format!("gpurt {} on {}", record.version, record.machine));
    sheet.height += LINE / 2.0;
    for measurement in &record.results {
        sheet.write("title", &measurement.label());
        sheet.write("device", &Measurement { software: false, ..measurement.clone() }.device_label());
        if measurement.software {
            sheet.write("warning", "This is a software driver, not a GPU, so its times say nothing about one.");
        }
        let (figures, charts) = charts(measurement);
        sheet.write("figures", &figures);
        sheet.body += &format!("<g transform=\"translate(0 {})\">\n{charts}</g>\n", sheet.height);
        sheet.height += CHARTS;
    }
    let Sheet { body, height } = sheet;
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">
<style>
  text {{ font: 12px monospace; fill: #555 }}
  .title {{ font-size: 14px; font-weight: bold; fill: #111 }}
  .warning {{ font-weight: bold; fill: #b3261e }}
  .end {{ text-anchor: end }}
  line {{ stroke: #e2e2e2 }}
  .median {{ stroke: #d9730d; stroke-dasharray: 5 3 }}
  polyline {{ fill: none; stroke: #2563b8; stroke-width: 1.5; stroke-linejoin: round; stroke-linecap: round }}
  circle {{ fill: #2563b8 }}
  .bar {{ fill: #7ba3dc }}
</style>
<rect width="100%" height="100%" fill="white"/>
{body}</svg>
"#
    )
}

/// A document that grows downwards.
struct Sheet {
    body: String,
    height: f64,
}

impl Sheet {
    /// Adds text, in as many lines as it needs. SVG breaks none itself.
    fn write(&mut self, class: &str, mut text: &str) {
        while !text.is_empty() {
            let (line, rest) = text.split_at(line_length(text));
            self.height += LINE;
            self.body +=
                &format!("<text class=\"{class}\" x=\"{MARGIN}\" y=\"{}\">{}</text>\n", self.height, escape(line));
            text = rest;
        }
    }
}

/// In bytes: up to the last space that fits, or else to the last letter. One beyond ASCII may be twice as wide.
fn line_length(text: &str) -> usize {
    let mut columns = 0;
    let overflow = text.char_indices().find(|(_, letter)| {
        columns += if letter.is_ascii_graphic() || *letter == ' ' { 1 } else { 2 };
        columns > COLUMNS
    });
    overflow.map_or(text.len(), |(end, _)| text[..end].rfind(' ').map_or(end, |space| space + 1))
}

/// The main figures in words, and the charts.
fn charts(measurement: &Measurement) -> (String, String) {
    let Measurement { frame_ms, min_ms, median_ms, p95_ms, max_ms, .. } = measurement;
    // The margin keeps a steady run from looking wild.
    let margin = 0.05 * (max_ms - min_ms) + 0.02 * median_ms;
    let (low, high) = ((min_ms - margin).max(0.0), max_ms + margin);
    let rise = |ms: f64| (ms - low) / (high - low);
    let y = |ms: f64| BOTTOM - rise(ms) * (BOTTOM - TOP);
    let ((left, right), (bars_left, bars_right)) = (FRAMES, HISTOGRAM);
    let decimals = (2.0 - (high - low).log10().floor()).clamp(0.0, 4.0) as usize;
    let rule = |class: &str, ms: f64| {
        format!(r#"<line class="{class}" x1="{left}" x2="{bars_right}" y1="{0:.1}" y2="{0:.1}"/>"#, y(ms))
    };

    let figures = format!("median {median_ms:.decimals$} ms (dashed), p95 {p95_ms:.decimals$} ms");
    let mut parts = vec![format!(r#"<text x="{left}" y="{}">frame 1</text>"#, BOTTOM + LINE)];
    if frame_ms.len() > 1 {
        parts.push(format!(r#"<text class="end" x="{right}" y="{}">frame {}</text>"#, BOTTOM + LINE, frame_ms.len()));
    }
    for ms in (0..=4).map(|tick| low + (high - low) * f64::from(tick) / 4.0) {
        parts.push(rule("grid", ms));
        parts.push(format!(r#"<text class="end" x="{}" y="{:.1}">{ms:.decimals$} ms</text>"#, left - 8.0, y(ms) + 4.0));
    }

    let mut counts = [0; BINS];
    frame_ms.iter().for_each(|&ms| counts[((rise(ms) * BINS as f64) as usize).min(BINS - 1)] += 1);
    let (most, pitch) = (counts.into_iter().max().unwrap_or(1), (BOTTOM - TOP) / BINS as f64);
    for (bin, count) in counts.into_iter().enumerate() {
        let (top, width) =
            (BOTTOM - (bin + 1) as f64 * pitch, (bars_right - bars_left) * f64::from(count) / f64::from(most));
        parts.push(format!(
            r#"<rect class="bar" x="{bars_left}" y="{top}" width="{width:.1}" height="{}"/>"#,
            pitch - 1.0
        ));
    }
    parts.push(format!(r#"<text x="{bars_left}" y="{}">frames: 0 to {most}</text>"#, BOTTOM + LINE));

    let x = |frame: usize| left + (right - left) * frame as f64 / (frame_ms.len().max(2) - 1) as f64;
    let points =
        Vec::from_iter(frame_ms.iter().enumerate().map(|(frame, &ms)| format!("{:.1},{:.1}", x(frame), y(ms))));
    parts.push(format!(r#"<polyline points="{}"/>"#, points.join(" ")));
    parts.push(rule("median", *median_ms));
    let dots = frame_ms.iter().enumerate().filter(|_| frame_ms.len() <= MOST_DOTS);
    parts.extend(dots.map(|(frame, &ms)| format!(r#"<circle cx="{:.1}" cy="{:.1}" r="3"/>"#, x(frame), y(ms))));
    (figures, parts.join("\n") + "\n")
}
