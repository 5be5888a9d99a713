//! Compiled kernels on disk. Whatever goes wrong with a file, its kernel is simply compiled again.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use crate::Result;

const MOST_BYTES: u64 = 64 << 20;
const MOST_FILES: usize = 256;
/// Other files in the folder are left alone.
const SUFFIX: &str = ".gpurt-kernel";

/// A pipeline cache can only grow, so each kernel has its own, and those unused for longest are deleted.
pub struct KernelCache {
    folder: PathBuf,
}

impl KernelCache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Runs `create` with what the driver kept of the kernel that `name` stands for, and saves what it keeps now.
    pub fn compile(
        &self,
        device: &wgpu::Device,
        name: &str,
        create: &dyn Fn(Option<&wgpu::PipelineCache>) -> Result<wgpu::ComputePipeline>,
    ) -> Result<wgpu::ComputePipeline> {
        let key = xxh3_128(format!("{:?} {name}", device.adapter_info()).as_bytes());
        let old = self.load(key);
        let descriptor = wgpu::PipelineCacheDescriptor { label: None, data: old.as_deref(), fallback: true };
        // SAFETY: the checksum shows that `get_data` gave these bytes, for this adapter and driver.
        let cache = unsafe { device.create_pipeline_cache(&descriptor) };
        let pipeline = create(Some(&cache))?;
        if let Some(new) = cache.get_data().filter(|new| Some(new) != old.as_ref()) {
            self.store(key, &new).ok();
        }
        Ok(pipeline)
    }

    fn path(&self, key: u128) -> PathBuf {
        self.folder.join(format!("{key:032x}{SUFFIX}"))
    }

    fn load(&self, key: u128) -> Option<Vec<u8>> {
        let path = self.path(key);
        fs::metadata(&path).ok().filter(|found| found.is_file() && found.len() <= MOST_BYTES)?;
        let contents = fs::read(&path).ok()?;
        let (_, data) = contents.split_first_chunk().filter(|(sum, data)| **sum == checksum(key, data))?;
        mark_used(&path).ok();
        Some(data.into())
    }

    fn store(&self, key: u128, data: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        // With the suffix, the draft of a process that was killed is deleted in its turn.
        let mut draft = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&self.folder)?;
        draft.write_all(&[&checksum(key, data), data].concat())?;
        draft.persist(self.path(key))?;
        self.trim()
    }

    fn trim(&self) -> io::Result<()> {
        let ours =
            fs::read_dir(&self.folder)?.flatten().filter(|it| it.file_name().to_string_lossy().ends_with(SUFFIX));
        let mut files: Vec<_> = ours.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
        files.sort_by_key(|(found, _)| Reverse(found.modified().ok()));
        let mut bytes = 0;
        for (place, (found, path)) in files.iter().enumerate() {
            bytes += found.len();
            if bytes > MOST_BYTES || place >= MOST_FILES {
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

/// wgpu checks only its own header, and a driver may crash on damaged data.
fn checksum(key: u128, data: &[u8]) -> [u8; 16] {
    xxh3_128_with_seed(data, key as u64).to_le_bytes()
}

fn mark_used(path: &Path) -> io::Result<()> {
    File::options().write(true).open(path)?.set_modified(SystemTime::now())
}
