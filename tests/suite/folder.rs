//! A temporary folder in which to run the `gpurt` binary.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use gpurt::image::Image;
use serde_json::Value;
use tempfile::TempDir;

/// Where a test's commands run.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gpurt"));
        command.args(line.split(' ')).current_dir(&self.0);
        command
    }

    pub fn run(&self, line: &str, status: i32) -> Output {
        let output = self.command(line).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {output:?}");
        output
    }

    pub fn json(&self, line: &str, status: i32) -> Value {
        serde_json::from_slice(&self.run(&format!("{line} --json"), status).stdout).unwrap()
    }

    pub fn complaint(&self, line: &str, status: i32) -> String {
        String::from_utf8(self.run(line, status).stderr).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn image(&self, name: &str) -> Image {
        Image::read(self.0.path().join(name)).unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// What is in one of its folders, sorted.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }

    #[track_caller]
    pub fn assert_same(&self, one: &str, other: &str) {
        assert!(self.bytes(one) == self.bytes(other), "{one} and {other} differ");
    }
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}
