//! `gpurt view`
//!
//! The main thread renders, and another serves the page. Edits travel one way through a channel, and snapshots of the
//! view come back through a slot that holds only the latest. A slow page thus skips frames, and delays nothing.

mod camera;
mod controls;
mod export;
mod inbox;
mod refiner;
mod reload;
mod server;
mod session;
mod snapshot;

use std::path::PathBuf;
use std::sync::mpsc;

use gpurt::scene::Scene;
use gpurt::{Backend, Result};
use tokio::sync::watch;

use self::inbox::Inbox;
use self::server::Listener;
use self::session::Session;
use super::device_args::{BACKENDS, DeviceArgs};
use super::scene_args::SceneArgs;
use super::{Status, console, one_of};

const EXAMPLES: &str = "\
Examples:
  gpurt view                                    the built-in `spheres`; open the address that it prints
  gpurt view room.toml --samples 1024           each save of the scene or its models reloads it
  gpurt view car.glb --sky meadow.hdr --ground
  ssh -t -L 9000:127.0.0.1:9000 HOST gpurt view room.toml --port 9000";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A scene file, a model file, or a built-in scene: spheres, cornell, whitted
    #[arg(default_value = Scene::DEFAULT_NAME)]
    scene: PathBuf,
    /// The port to listen on, at 127.0.0.1; 0 is any free one [default: 7878 if it is free, else any]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Where to render at first; `auto` takes a real GPU, else the CPU
    #[arg(long, value_name = "NAME", default_value = "auto", ignore_case = true, value_parser = one_of(BACKENDS))]
    #[arg(help_heading = "Device")]
    backend: Backend,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    overrides: SceneArgs,
}

pub fn run(args: &Args) -> Result<Status> {
    args.device.limit_threads()?;
    let listener = Listener::bind(args.port)?;
    let (messages, received) = mpsc::channel();
    let snapshots = watch::Sender::default();
    let session = Session::open(args, Inbox::new(received, snapshots.clone()))?;

    let port = listener.port();
    console::print(listener.serve(messages, snapshots)?)?;
    console::note(format_args!(
        "Open that address; Ctrl-C ends the view. From another machine, first: ssh -L {port}:127.0.0.1:{port} HOST"
    ));
    Err(session.run())
}
