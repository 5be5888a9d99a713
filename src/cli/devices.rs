//! `gpurt devices`

use gpurt::{Backend, Device, DeviceOptions, Result};

use super::{Status, console, diagnosis};

const EXAMPLES: &str = "\
Examples:
  gpurt devices           each GPU with its index for --adapter, or why there is none
  gpurt devices --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Status> {
    let adapters = Device::list();
    let cpu = Device::open(&DeviceOptions { backend: Backend::Cpu, ..DeviceOptions::default() })?;
    let has_gpu = adapters.iter().any(|adapter| !adapter.software);
    let causes = if has_gpu { Vec::new() } else { diagnosis::missing_gpu() };
    let devices = adapters.iter().enumerate().map(|(index, info)| (Some(index), info)).chain([(None, cpu.info())]);

    if args.json {
        let devices = Vec::from_iter(devices.map(|(index, info)| {
            serde_json::json!({
                "index": index,
                "backend": info.backend.name(),
                "name": info.name,
                "driver": info.driver,
                "software": info.software,
            })
        }));
        console::print_json(&serde_json::json!({ "devices": devices, "why_no_gpu": causes }))?;
        return Ok(Status::Done);
    }

    let mut rows = vec![["index", "backend", "kind", "name", "driver"].map(String::from).to_vec()];
    rows.extend(devices.map(|(index, info)| {
        let kind = index.map_or("CPU", |_| if info.software { "software" } else { "GPU" });
        let index = index.map_or("-".into(), |index| index.to_string());
        vec![index, info.backend.to_string(), kind.into(), info.name.clone(), info.driver.clone()]
    }));
    console::print_table(&rows, rows[0].len())?;
    if !has_gpu {
        console::print("\nNo GPU was found, so `--backend auto` renders on the CPU.")?;
        causes.iter().try_for_each(|cause| console::print(format_args!("- {cause}")))?;
    }
    Ok(Status::Done)
}
