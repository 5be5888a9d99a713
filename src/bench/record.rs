//! A run's results, as a baseline file and as CSV.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Machine, Measurement};
use crate::{Error, Result, file, input};

/// Everything that one run measured.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// The version of the file's layout.
    pub format: u32,
    /// The version of gpurt.
    pub version: String,
    /// The host.
    pub machine: Machine,
    /// One for each scene, size and device.
    pub results: Vec<Measurement>,
    /// The folder that it was loaded from.
    #[serde(skip)]
    pub(super) folder: PathBuf,
}

impl Record {
    /// The layout that this version reads and writes.
    const FORMAT: u32 = 1;
    const MAX_BYTES: u64 = 256 << 20;

    /// Results from this machine and this version.
    pub fn new(results: Vec<Measurement>) -> Self {
        let (version, machine) = (env!("CARGO_PKG_VERSION").into(), Machine::this());
        Self { format: Self::FORMAT, version, machine, results, folder: PathBuf::new() }
    }

    /// Writes JSON, whole or not at all.
    pub fn save(&self, path: &Path) -> Result<()> {
        file::write(path, format!("{:#}\n", serde_json::json!(self)).as_bytes())
    }

    /// Reads what [`Record::save`] wrote.
    pub fn load(path: &Path) -> Result<Self> {
        let malformed = |problem: String| Error::Malformed { path: path.into(), problem };
        let not_ours = |cause: serde_json::Error| malformed(format!("this is not a saved benchmark: {cause}"));
        let text = input::read_text(path, Self::MAX_BYTES).map_err(|cause| Error::reading(path, cause))?;
        let json: Value = serde_json::from_str(&text).map_err(not_ours)?;
        if let Some(format) = json.get("format").filter(|&format| format != Self::FORMAT) {
            return Err(malformed(format!(
                "its format is {format}, and this gpurt reads {}: save it again",
                Self::FORMAT
            )));
        }
        let record: Self = serde_json::from_value(json).map_err(not_ours)?;
        match record.results.iter().find(|it| it.frame_ms.is_empty() || it.frame_ms.iter().any(|&ms| ms <= 0.0)) {
            Some(broken) => Err(malformed(format!("{} needs frame times above 0", broken.label()))),
            None => Ok(Self { folder: path.canonicalize().unwrap_or_default().with_file_name(""), ..record }),
        }
    }
}

/// A header and a line for each measurement, with the names of the JSON fields. Lists and `file` are left out.
pub fn csv(record: &Record) -> Vec<u8> {
    let fields = |measurement| {
        let host = serde_json::json!({ "cpu": record.machine.cpu, "version": record.version });
        let objects = [serde_json::json!(measurement), host];
        let all = objects.iter().filter_map(Value::as_object).flatten();
        let columns = all.filter(|&(name, value)| !value.is_array() && name != "file");
        Vec::from_iter(columns.map(|(name, value)| (name.clone(), cell(value))))
    };
    let rows = Vec::from_iter(record.results.iter().map(fields));
    let header = rows.first().map(|row| Vec::from_iter(row.iter().map(|(name, _)| name)));
    let lines = rows.iter().map(|row| Vec::from_iter(row.iter().map(|(_, cell)| cell)));

    let mut writer = csv::Writer::from_writer(Vec::new());
    header.into_iter().chain(lines).try_for_each(|line| writer.write_record(line)).expect("lines are equally long");
    writer.into_inner().expect("memory takes every write")
}

/// An apostrophe keeps a spreadsheet from running text as a formula (OWASP, "CSV Injection").
fn cell(value: &Value) -> String {
    match value {
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{text}"),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
