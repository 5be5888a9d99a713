//! Colours that a file gives in primaries other than those of Rec. 709.

use glam::{DMat3, DVec2, DVec3, Vec3, dvec2};
use rayon::prelude::*;

use super::Image;

/// The CIE xy chromaticities of red, green, blue and white.
pub(super) type Chromaticities = [DVec2; 4];

pub(super) const REC_709: Chromaticities =
    [dvec2(0.64, 0.33), dvec2(0.3, 0.6), dvec2(0.15, 0.06), dvec2(0.3127, 0.329)];

/// The primaries by which OpenEXR says that R, G and B hold X, Y and Z.
const XYZ: [DVec2; 3] = [DVec2::X, DVec2::Y, DVec2::ZERO];

/// From XYZ to the cone responses of the Bradford transform (Lam 1985; ICC.1:2010, annex E).
const BRADFORD: DMat3 =
    DMat3::from_cols_array(&[0.8951, -0.7502, 0.0389, 0.2664, 1.7135, -0.0685, -0.1614, 0.0367, 1.0296]);

/// Converts to Rec. 709, so that the file's white stays white. Some writers fill in zeros, which change nothing.
pub(super) fn convert(image: &mut Image, from: Chromaticities) {
    let Some(source) = to_xyz(from) else { return };
    if from.iter().zip(REC_709).all(|(given, standard)| given.abs_diff_eq(standard, 1e-4)) {
        return;
    }
    let gains = (BRADFORD * white(REC_709)) / (BRADFORD * white(from));
    let adapted =
        if from[..3] == XYZ { source } else { BRADFORD.inverse() * DMat3::from_diagonal(gains) * BRADFORD * source };
    let Some(matrix) = to_xyz(REC_709).map(|target| (target.inverse() * adapted).as_mat3()) else { return };
    image.pixels.par_iter_mut().for_each(|pixel| {
        // An infinite sun would become NaN, and go out.
        let color = matrix * Vec3::from_slice(pixel);
        if color.is_finite() {
            color.write_to_slice(pixel);
        }
    });
}

/// The matrix from RGB to XYZ (SMPTE RP 177), if the chromaticities make one.
pub(super) fn to_xyz(chromaticities: Chromaticities) -> Option<DMat3> {
    let [red, green, blue, _] = chromaticities.map(xyz);
    let primaries = DMat3::from_cols(red, green, blue);
    let shares = primaries.try_inverse()? * white(chromaticities);
    Some(primaries * DMat3::from_diagonal(shares)).filter(DMat3::is_finite)
}

/// With a luminance of 1.
fn white([.., white]: Chromaticities) -> DVec3 {
    xyz(white) / white.y
}

fn xyz(chromaticity: DVec2) -> DVec3 {
    chromaticity.extend(1.0 - chromaticity.element_sum())
}
