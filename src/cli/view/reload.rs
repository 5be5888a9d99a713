//! What outlives a reload: each of the user's choices, unless the save changed that very value.
//!
//! `old` and `new` are what the files gave before and after the save, and `chosen` is what the page shows.

use gpurt::scene::{Camera, Settings};

pub fn settings(old: &Settings, new: &Settings, chosen: &Settings) -> Settings {
    let mut settings = new.clone();
    settings.integrator = merge(old.integrator, new.integrator, chosen.integrator);
    settings.look.exposure = merge(old.look.exposure, new.look.exposure, chosen.look.exposure);
    settings.look.tonemap = merge(old.look.tonemap, new.look.tonemap, chosen.look.tonemap);
    settings
}

pub fn camera(old: &Camera, new: &Camera, chosen: &Camera, is_model: bool) -> Camera {
    // A bare model is framed anew whenever its shape changes, which is no wish to move the camera.
    let new = match is_model && chosen != old {
        true => &Camera { position: old.position, look_at: old.look_at, up: old.up, ..*new },
        false => new,
    };
    let look_at = merge(old.look_at, new.look_at, chosen.look_at);
    // The user's aim and focus make sense only from the user's position.
    let placed = match new.position == old.position && look_at != chosen.position {
        true => Camera {
            look_at,
            up: merge(old.up, new.up, chosen.up),
            focus_distance: merge(old.focus_distance, new.focus_distance, chosen.focus_distance),
            ..*chosen
        },
        false => new.clone(),
    };
    Camera {
        projection: merge(old.projection, new.projection, chosen.projection),
        aperture_radius: merge(old.aperture_radius, new.aperture_radius, chosen.aperture_radius),
        near: new.near,
        far: new.far,
        ..placed
    }
}

fn merge<T: PartialEq>(old: T, new: T, chosen: T) -> T {
    if new == old { chosen } else { new }
}

#[cfg(test)]
mod tests {
    use gpurt::glam::DVec3;
    use gpurt::scene::Projection;

    use super::*;

    fn moved() -> Camera {
        Camera { position: DVec3::ONE, look_at: DVec3::X, focus_distance: Some(9.0), ..Camera::default() }
    }

    #[test]
    fn a_save_changes_only_its_own_key() {
        let saves: [fn(&mut Camera); 7] = [
            |camera| camera.projection = Projection::Perspective { fov: 20.0 },
            |camera| camera.aperture_radius = 0.1,
            |camera| camera.focus_distance = Some(2.0),
            |camera| camera.look_at = DVec3::Y,
            |camera| camera.up = DVec3::Z,
            |camera| camera.near = 0.5,
            |camera| camera.far = 50.0,
        ];
        for save in saves {
            let (mut new, mut expected) = (Camera::default(), moved());
            save(&mut new);
            save(&mut expected);
            assert_eq!(camera(&Camera::default(), &new, &moved(), false), expected);
        }
    }

    #[test]
    fn a_new_position_brings_its_aim_unless_it_only_frames_a_model() {
        let (old, new) = (Camera::default(), Camera { position: DVec3::Z, ..Camera::default() });
        assert_eq!(camera(&old, &new, &moved(), false), new);
        assert_eq!(camera(&old, &new, &moved(), true), moved());
        assert_eq!(camera(&old, &new, &old, true), new);
    }
}
