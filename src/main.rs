//! The `gpurt` command.

mod cli;

fn main() -> std::process::ExitCode {
    // Drivers look for a Wayland display. Without this variable, as in containers and CI, that prints a false error.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started yet.
        unsafe { std::env::set_var("XDG_RUNTIME_DIR", "/nonexistent") };
    }
    cli::main()
}
