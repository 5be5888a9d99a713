use glam::DVec3;

/// A point of view.
#[derive(Clone, Debug, PartialEq)]
pub struct Camera {
    /// The centre of the lens.
    pub position: DVec3,
    /// A point that lands in the middle of the image.
    pub look_at: DVec3,
    /// The direction that points up in the image.
    pub up: DVec3,
    /// How directions map to the image.
    pub projection: Projection,
    /// The radius of the lens; 0 keeps everything sharp.
    pub aperture_radius: f64,
    /// The depth that is sharp, along the view axis; that of `look_at` if `None`.
    pub focus_distance: Option<f64>,
    /// The camera sees nothing before this depth, along the view axis.
    pub near: f64,
    /// The camera sees nothing beyond this depth. It may be infinite.
    pub far: f64,
}

/// How directions map to the image. The width follows from the image's shape.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projection {
    /// Rays fan out from the lens.
    Perspective {
        /// The vertical field of view.
        fov: f64,
    },
    /// Rays are parallel.
    Orthographic {
        /// How much of the scene the image spans from bottom to top.
        height: f64,
    },
}

impl Default for Camera {
    fn default() -> Self {
        Self {
            position: DVec3::ZERO,
            look_at: DVec3::NEG_Z,
            up: DVec3::Y,
            projection: Projection::Perspective { fov: 40.0 },
            aperture_radius: 0.0,
            focus_distance: None,
            near: 0.0,
            far: f64::INFINITY,
        }
    }
}

impl Camera {
    /// The unit directions right, up and forward in the image.
    ///
    /// A camera that looks along its `up` keeps +x to the right, as a map does.
    pub fn axes(&self) -> [DVec3; 3] {
        let forward = (self.look_at - self.position).normalize_or(DVec3::NEG_Z);
        let across = forward.cross(self.up.normalize_or(DVec3::Y));
        let right = if across.length() > 1e-9 {
            across.normalize()
        } else {
            DVec3::X.reject_from_normalized(forward).try_normalize().unwrap_or(DVec3::Z)
        };
        [right, right.cross(forward), forward]
    }
}
