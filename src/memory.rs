//! Refuses a large job that would not fit. Linux grants memory that it does not have, and kills the process later.

use std::io::{self, ErrorKind};

/// Less is not worth asking the system about.
const SMALL: u64 = 16 << 20;

/// Fails if this many more bytes are sure not to fit.
pub fn check(bytes: u64) -> io::Result<()> {
    match (bytes > SMALL).then(at_hand).flatten() {
        Some(free) if bytes > free => {
            let problem = format!("it needs {} MiB of memory, and only {} MiB are at hand", bytes >> 20, free >> 20);
            Err(io::Error::new(ErrorKind::OutOfMemory, problem))
        }
        _ => Ok(()),
    }
}

/// The least of what the machine, the container and `ulimit -v` allow.
#[cfg(target_os = "linux")]
fn at_hand() -> Option<u64> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    if system.total_memory() == 0 {
        return None;
    }
    let in_container = system.cgroup_limits().map_or(u64::MAX, |group| group.total_memory.saturating_sub(group.rss));
    let mut addresses = libc::rlimit64 { rlim_cur: u64::MAX, rlim_max: u64::MAX };
    // SAFETY: it writes to `addresses` alone.
    unsafe { libc::getrlimit64(libc::RLIMIT_AS, &mut addresses) };
    Some((system.available_memory().min(in_container) + system.free_swap()).min(addresses.rlim_cur))
}

/// Other systems refuse an allocation themselves, or grow their swap.
#[cfg(not(target_os = "linux"))]
fn at_hand() -> Option<u64> {
    None
}
