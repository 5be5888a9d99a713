//! Cameras on a circle, and the `transforms.json` that records them.

use std::f64::consts::TAU;
use std::path::Path;

use glam::{DMat4, DVec3};
use serde_json::json;

use super::Plan;
use crate::film::Region;
use crate::frame::Frame;
use crate::scene::turn::rotation;
use crate::scene::{Camera, Projection, Settings};

impl Plan<'_> {
    /// The camera moves to its right, about the point that it looks at. View 0 is the scene's own.
    pub fn camera(&self, first: &Camera, view: u32) -> Camera {
        // A model's own camera has an `up` that leans with it, and says nothing of the vertical.
        let is_axis = first.up.cmpne(DVec3::ZERO).bitmask().count_ones() == 1;
        let axis = if is_axis { first.up.normalize_or(DVec3::Y) } else { DVec3::Y };
        let turn = rotation(axis, TAU * f64::from(view) / f64::from(self.view_count));
        let arm = first.position - first.look_at;
        Camera { position: first.position + (turn * arm - arm), up: turn * first.up, ..first.clone() }
    }

    /// The text of `path`, with the keys of NeRF's Blender data and of Instant NGP and nerfstudio.
    pub fn cameras_text(&self, path: &Path, scene: &Path, first: &Camera, settings: &Settings) -> String {
        let folder = path.parent().unwrap_or(path);
        let relative = |file: &Path| {
            let names = file.strip_prefix(folder).unwrap_or(file).iter().map(|name| name.to_string_lossy());
            Vec::from_iter(names).join("/")
        };
        let frame = |view| {
            let (camera, image) = (self.camera(first, view), self.template.path(scene, view));
            let [right, up, forward] = camera.axes();
            let to_world = DMat4::from_cols(
                right.extend(0.0),
                up.extend(0.0),
                (-forward).extend(0.0),
                camera.position.extend(1.0),
            );
            let rows = to_world.transpose().to_cols_array_2d();
            let mut frame = json!({ "file_path": relative(&image), "transform_matrix": rows });
            for &pass in &self.batch.job.passes {
                if let Some(file) = Frame::path_of_pass(&image, self.batch.format, pass) {
                    frame[format!("{}_path", pass.name())] = relative(&file).into();
                }
            }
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
}
