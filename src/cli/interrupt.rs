//! Lets a render save its work on Ctrl-C, SIGTERM or a closed terminal.

use std::ops::ControlFlow;
use std::sync::Once;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

/// `timeout` sends each signal twice. A person's second Ctrl-C comes later than this.
const ECHO: Duration = Duration::from_millis(50);

static CAUGHT: AtomicUsize = AtomicUsize::new(0);
static END_AT_ONCE: AtomicBool = AtomicBool::new(false);

/// Whether to stop. Until the first call there is nothing to save, and signals end the process as usual.
pub fn poll() -> ControlFlow<()> {
    static CATCH: Once = Once::new();
    // Where signals cannot be caught, the last checkpoint has to do.
    CATCH.call_once(|| _ = catch());
    if CAUGHT.load(SeqCst) == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

/// Ends the process by the signal that was caught, if any, so that a shell's loop around it ends too.
pub fn pass_on() {
    if let signal @ 1.. = CAUGHT.load(SeqCst) {
        _ = low_level::emulate_default_handler(signal as i32);
    }
}

fn catch() -> std::io::Result<()> {
    flag::register_conditional_default(SIGINT, &END_AT_ONCE)?;
    for signal in [SIGINT, SIGTERM].into_iter().chain(hangup()) {
        flag::register_usize(signal, &CAUGHT, signal as usize)?;
    }
    let watch = || {
        while CAUGHT.load(SeqCst) == 0 {
            thread::sleep(ECHO);
        }
        thread::sleep(ECHO);
        END_AT_ONCE.store(true, SeqCst);
    };
    thread::Builder::new().spawn(watch).map(drop)
}

/// `None` under `nohup`, where a closed terminal is to change nothing.
#[cfg(unix)]
fn hangup() -> Option<i32> {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only writes to it.
    let current = unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut current);
        current
    };
    (current.sa_sigaction != libc::SIG_IGN).then_some(libc::SIGHUP)
}

#[cfg(not(unix))]
fn hangup() -> Option<i32> {
    None
}
