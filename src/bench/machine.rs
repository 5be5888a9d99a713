//! What a benchmark ran on.

use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

/// The host of a benchmark.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Machine {
    /// The processor's name.
    pub cpu: String,
    /// How many threads this process may run at once.
    pub cores: usize,
    /// The operating system and the processor's architecture.
    pub platform: String,
}

impl Machine {
    /// The one that this process runs on.
    pub fn this() -> Self {
        let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        Self {
            cpu: system.cpus().first().map_or("unknown", |cpu| cpu.brand().trim()).into(),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            platform: format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH),
        }
    }
}

impl std::fmt::Display for Machine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} ({} cores, {})", self.cpu, self.cores, self.platform)
    }
}
