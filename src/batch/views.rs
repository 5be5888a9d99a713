//! Cameras on a circle, and the `transforms.json` that records them.

use std::f64::consts::TAU;
use std::path::Path;

use glam::{DMat4, DVec3};
use serde_json::{Map, Value, json};

use super::Plan;
use crate::film::Region;
use crate::frame::Frame;
use crate::scene::turn::rotation;
use crate::scene::{Camera, Projection, Settings};

const IMAGE: &str = "file_path";

type Keys = Map<String, Value>;

impl Plan<'_> {
    /// The camera moves to its right, about the point that it looks at. View 0 is the scene's own.
    pub fn camera(&self, first: &Camera, view: u32) -> Camera {
        // A model's own camera has an `up` that leans with it, and says nothing of the vertical.
        let is_axis = first.up.cmpne(DVec3::ZERO).bitmask().count_ones() == 1;
        let axis = if is_axis { first.up.normalize_or(DVec3::Y) } else { DVec3::Y };
        let turn = rotation(axis, TAU * f64::from(view) / f64::from(self.view_count));
        let arm = first.position - first.look_at;
        // A camera on the axis stays where it is, and only its image turns.
        let up = if arm.cross(first.up) == DVec3::ZERO { first.axes()[1] } else { first.up };
        Camera { position: first.position + (turn * arm - arm), up: turn * up, ..first.clone() }
    }

    /// The text of `path`, with the keys of NeRF's Blender data and of Instant NGP and nerfstudio.
    pub fn cameras_text(&self, path: &Path, scene: &Path, first: &Camera, settings: &Settings) -> String {
        let frame = |view| {
            let camera = self.camera(first, view);
            let [right, up, forward] = camera.axes();
            let to_world = DMat4::from_cols(
                right.extend(0.0),
                up.extend(0.0),
                (-forward).extend(0.0),
                camera.position.extend(1.0),
            );
            let mut frame = self.frame_files(path, scene, view);
            frame.insert("transform_matrix".into(), json!(to_world.transpose().to_cols_array_2d()));
            frame
        };
        let (window, middle) = (self.batch.job.region.unwrap_or(Region::whole(settings)), |side| 0.5 * f64::from(side));
        let mut file = json!({
            "w": window.width,
            "h": window.height,
            "cx": middle(settings.width) - f64::from(window.x),
            "cy": middle(settings.height) - f64::from(window.y),
            "frames": Vec::from_iter((0..self.view_count).map(frame)),
        });
        match first.projection {
            Projection::Perspective { fov } => {
                let focal_length = middle(settings.height) / libm::tan(0.5 * fov.to_radians());
                for (axis, side) in [("x", window.width), ("y", window.height)] {
                    file[format!("fl_{axis}")] = focal_length.into();
                    file[format!("camera_angle_{axis}")] = (2.0 * libm::atan(middle(side) / focal_length)).into();
                }
            }
            Projection::Orthographic { height } => file["pixel_size"] = (height / f64::from(settings.height)).into(),
        }
        format!("{file:#}\n")
    }

    /// Whether `record`, the contents of `path`, lists only views of the same names, in any number and format.
    pub fn lists_only_views(&self, record: &[u8], path: &Path, scene: &Path) -> bool {
        let stem = |files: &Keys| Some(Path::new(files.get(IMAGE)?.as_str()?).with_extension(""));
        let is_ours = |(files, view)| stem(&files) == stem(&self.frame_files(path, scene, view));
        listed_frames(record).is_some_and(|listed| listed.into_iter().zip(0..).all(is_ours))
    }

    /// The keys that name a view's image and passes, relative to `path`.
    fn frame_files(&self, path: &Path, scene: &Path, view: u32) -> Keys {
        let (folder, image) = (path.parent().unwrap_or(path), self.template.path(scene, view));
        let relative = |file: &Path| {
            let names = file.strip_prefix(folder).unwrap_or(file).iter().map(|name| name.to_string_lossy());
            Value::from(Vec::from_iter(names).join("/"))
        };
        let passes = self.batch.job.passes.iter().filter_map(|&pass| {
            Some((format!("{}_path", pass.name()), relative(&Frame::path_of_pass(&image, self.batch.format, pass)?)))
        });
        passes.chain([(IMAGE.into(), relative(&image))]).collect()
    }
}

fn listed_frames(record: &[u8]) -> Option<Vec<Keys>> {
    #[derive(serde::Deserialize)]
    struct Record {
        frames: Vec<Keys>,
    }
    serde_json::from_slice(record).ok().map(|Record { frames }| frames)
}
