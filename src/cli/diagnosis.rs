//! Why no GPU was found.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// What decides whether Vulkan finds a GPU on Linux.
struct Host<'a> {
    /// `/`, except in tests.
    root: &'a Path,
    variable: &'a dyn Fn(&str) -> Option<OsString>,
    has_loader: bool,
}

/// The likely causes, each with its remedy.
pub fn missing_gpu() -> Vec<String> {
    if !cfg!(target_os = "linux") {
        return vec!["No driver offers a GPU. Install the current one from its maker.".into()];
    }
    // SAFETY: this runs the Vulkan loader's initialisers, as wgpu has just done, and calls nothing in it.
    let has_loader = unsafe { libloading::Library::new("libvulkan.so.1") }.is_ok();
    Host { root: Path::new("/"), variable: &|name| env::var_os(name), has_loader }.causes()
}

impl Host<'_> {
    fn causes(&self) -> Vec<String> {
        let no_loader = "The Vulkan loader, libvulkan.so.1, is missing. Install libvulkan1 (Debian, Ubuntu) or \
                         vulkan-loader (Fedora).";
        let loader = (!self.has_loader).then(|| no_loader.into());
        let causes = Vec::from_iter([loader, self.driver_files(), self.hardware()].into_iter().flatten());
        if causes.is_empty() {
            return vec!["No Vulkan driver took the GPU. Run with VK_LOADER_DEBUG=error,warn to see why.".into()];
        }
        causes
    }

    /// Follows "Driver Discovery" in the Vulkan loader's LoaderDriverInterface.md.
    fn driver_files(&self) -> Option<String> {
        let set = |name| Some((name, (self.variable)(name).filter(|value| !value.is_empty())?));
        if let Some((name, list)) = set("VK_DRIVER_FILES").or_else(|| set("VK_ICD_FILENAMES")) {
            return Some(match env::split_paths(&list).find(|path| !path.exists()) {
                Some(path) => format!("{name} names the driver file {}, which is not there.", path.display()),
                None => format!("{name} hides every driver but {}. Unset it to use the others.", list.display()),
            });
        }
        let added = ["VK_ADD_DRIVER_FILES", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "XDG_DATA_HOME", "XDG_DATA_DIRS"];
        let mut folders = Vec::from_iter(added.into_iter().filter_map(set).flat_map(|(_, list)| paths(&list)));
        folders.extend(["etc/xdg", "etc", "usr/local/share", "usr/share"].map(|folder| self.root.join(folder)));
        folders.extend(
            set("HOME").iter().flat_map(|(_, home)| [".config", ".local/share"].map(|it| Path::new(home).join(it))),
        );
        let found = folders.iter().any(|path| path.is_file() || entries(&path.join("vulkan/icd.d")).next().is_some());
        (!found).then(|| {
            "There is no Vulkan driver file in /usr/share/vulkan/icd.d or /etc/vulkan/icd.d. Install your GPU's driver, \
             or mesa-vulkan-drivers for AMD, Intel and the lavapipe software driver."
                .into()
        })
    }

    fn hardware(&self) -> Option<String> {
        let exists = |path: &str| self.root.join(path).exists();
        let in_container =
            exists(".dockerenv") || exists("run/.containerenv") || (self.variable)("KUBERNETES_SERVICE_HOST").is_some();
        let capabilities = (self.variable)("NVIDIA_DRIVER_CAPABILITIES").unwrap_or_default();
        let has_graphics = capabilities.to_string_lossy().split(',').any(|it| ["graphics", "all"].contains(&it.trim()));
        let has_nvidia = exists("dev/nvidiactl");
        let nodes = Vec::from_iter(
            entries(&self.root.join("dev/dri")).filter(|node| node.to_string_lossy().contains("renderD")),
        );
        let is_forbidden =
            |node| fs::File::open(node).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied);

        let cause = if has_nvidia && in_container && !has_graphics {
            "This container has an NVIDIA GPU without the graphics capability, which Vulkan needs. Start it with \
             -e NVIDIA_DRIVER_CAPABILITIES=graphics,utility."
        } else if has_nvidia {
            return None;
        } else if nodes.is_empty() && in_container {
            "This container was given no GPU. Start it with --device /dev/dri, or for NVIDIA with --gpus all \
             -e NVIDIA_DRIVER_CAPABILITIES=graphics,utility."
        } else if nodes.is_empty() {
            "The kernel shows no GPU: there is no /dev/dri/renderD* and no /dev/nvidiactl."
        } else if nodes.iter().all(is_forbidden) {
            "You may not open /dev/dri/renderD*. Join the `render` group and log in again."
        } else {
            return None;
        };
        Some(cause.into())
    }
}

fn paths(list: &OsString) -> Vec<PathBuf> {
    env::split_paths(list).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    const DRIVER: &str = "usr/share/vulkan/icd.d/driver.json";

    fn causes(files: &[&str], variables: &[(&str, &str)], has_loader: bool) -> String {
        let root = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| root.path().join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        let variable = |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.into());
        let causes = Host { root: root.path(), variable: &variable, has_loader }.causes();
        assert_eq!(causes.len(), 1, "{causes:?}");
        causes.concat()
    }

    #[test]
    fn each_cause_is_named_alone() {
        let (gpu, nvidia) = ("dev/dri/renderD128", [DRIVER, "dev/nvidiactl", ".dockerenv"]);
        assert!(causes(&[DRIVER, gpu], &[], false).contains("libvulkan1"));
        assert!(causes(&[gpu], &[], true).contains("no Vulkan driver file"));
        assert!(causes(&[DRIVER, gpu], &[("VK_ICD_FILENAMES", "gone.json")], true).contains("gone.json, which is not"));
        assert!(causes(&[DRIVER], &[], true).contains("kernel shows no GPU"));
        assert!(causes(&[DRIVER, ".dockerenv"], &[], true).contains("given no GPU"));
        assert!(causes(&nvidia, &[("NVIDIA_DRIVER_CAPABILITIES", "compute")], true).contains("without the graphics"));
        assert!(
            causes(&nvidia, &[("NVIDIA_DRIVER_CAPABILITIES", "compute,graphics")], true).contains("VK_LOADER_DEBUG")
        );
    }
}
