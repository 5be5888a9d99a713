//! Frame times as an SVG picture.

use super::{Measurement, Record};
use crate::markup::escape;

const WIDTH: f64 = 1080.0;
const HEADER: f64 = 36.0;
const ROW: f64 = 230.0;
/// Within a row, the top and bottom of both charts.
const TOP: f64 = 50.0;
const BOTTOM: f64 = 190.0;
/// The left and right of the chart of frames, and of the histogram that shares its vertical axis.
const FRAMES: (f64, f64) = (90.0, 840.0);
const HISTOGRAM: (f64, f64) = (865.0, 1060.0);
const BINS: usize = 20;

/// An SVG document with a row for each measurement: its frame times in order, and their distribution.
pub fn plot(record: &Record) -> String {
    let height = HEADER + ROW * record.results.len() as f64;
    let caption = escape(&format!("gpurt {} on {}", record.version, record.machine));
    let placed = |(index, measurement)| {
        format!("<g transform=\"translate(0 {})\">\n{}</g>\n", HEADER + ROW * index as f64, row(measurement))
    };
    let rows: String = record.results.iter().enumerate().map(placed).collect();
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">
<style>
  text {{ font: 12px sans-serif; fill: #555 }}
  .title {{ font-size: 14px; font-weight: bold; fill: #111 }}
  .end {{ text-anchor: end }}
  line {{ stroke: #e2e2e2 }}
  .median {{ stroke: #d9730d; stroke-dasharray: 5 3 }}
  polyline {{ fill: none; stroke: #2563b8; stroke-width: 1.5; stroke-linejoin: round; stroke-linecap: round }}
  .bar {{ fill: #7ba3dc }}
</style>
<rect width="100%" height="100%" fill="white"/>
<text x="20" y="24">{caption}</text>
{rows}</svg>
"#
    )
}

fn row(measurement: &Measurement) -> String {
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
    let mut parts = vec![
        format!(r#"<text class="title" x="20" y="20">{}</text>"#, escape(&measurement.label())),
        format!(r#"<text x="20" y="37">{}</text>"#, escape(&measurement.device_label())),
        format!(r#"<text class="end" x="{bars_right}" y="20">{figures}</text>"#),
        format!(r#"<text x="{left}" y="{}">frame 1</text>"#, BOTTOM + 18.0),
        format!(r#"<text class="end" x="{right}" y="{}">frame {}</text>"#, BOTTOM + 18.0, frame_ms.len()),
    ];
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
    parts.push(format!(r#"<text x="{bars_left}" y="{}">frames at each time: 0 to {most}</text>"#, BOTTOM + 18.0));

    let x = |frame: usize| left + (right - left) * frame as f64 / (frame_ms.len().max(2) - 1) as f64;
    let points =
        Vec::from_iter(frame_ms.iter().enumerate().map(|(frame, &ms)| format!("{:.1},{:.1}", x(frame), y(ms))));
    parts.push(format!(r#"<polyline points="{}"/>"#, points.join(" ")));
    parts.push(rule("median", *median_ms));
    parts.join("\n") + "\n"
}
