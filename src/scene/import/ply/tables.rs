//! The rows of a PLY file, sorted into what a mesh needs.

use glam::{DVec3, Vec2, Vec3};

use super::header::{Element, Header, Property};
use super::values::Values;
use crate::scene::import::limits;
use crate::scene::import::plain::or_zero;
use crate::scene::import::polygon::Faces;

// Where each known column goes in a `Row`.
const POSITION: usize = 0;
const NORMAL: usize = 3;
const UV: usize = 6;
const COLOR: usize = 8;
const TEXTURE: usize = 11;
const UNUSED: usize = 12;

type Row = [f64; UNUSED + 1];

/// What a column is for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// An index into a [`Row`].
    Single(usize),
    Corners,
    CornerUvs,
    Strips,
    UnusedList,
}

impl Role {
    fn of(element: &Element, property: &Property) -> Self {
        let name = property.name.as_str();
        if property.length.is_some() {
            return match (element.name.as_str(), name) {
                ("face", "vertex_indices" | "vertex_index") => Self::Corners,
                ("face", "texcoord") => Self::CornerUvs,
                ("tristrips", "vertex_indices" | "vertex_index") => Self::Strips,
                _ => Self::UnusedList,
            };
        }
        Self::Single(match name {
            "x" => POSITION,
            "y" => POSITION + 1,
            "z" => POSITION + 2,
            "nx" | "normal_x" => NORMAL,
            "ny" | "normal_y" => NORMAL + 1,
            "nz" | "normal_z" => NORMAL + 2,
            "s" | "u" | "texture_s" | "texture_u" => UV,
            "t" | "v" | "texture_t" | "texture_v" => UV + 1,
            "red" | "r" | "diffuse_red" => COLOR,
            "green" | "g" | "diffuse_green" => COLOR + 1,
            "blue" | "b" | "diffuse_blue" => COLOR + 2,
            "texnumber" => TEXTURE,
            _ => UNUSED,
        })
    }
}

/// The colours of vertices or of faces.
#[derive(Default)]
pub struct Colors {
    pub encoded: Vec<Vec3>,
    pub white: Option<f32>,
}

/// The file's tables.
#[derive(Default)]
pub struct Tables {
    /// As the header declares it, since faces may come first.
    vertex_count: usize,
    pub positions: Vec<DVec3>,
    pub normals: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    pub vertex_colors: Colors,
    pub faces: Faces<u32>,
    pub face_colors: Colors,
    /// Which of the header's textures each face shows, if the file says.
    pub face_textures: Vec<Option<u32>>,
    /// As far as the last face that has some.
    pub corner_uvs: Vec<Vec2>,
    /// Those of the row that is being read.
    row_uvs: Vec<f32>,
}

impl Tables {
    pub fn read(header: &Header, mut values: impl Values) -> Result<Self, String> {
        let mut tables = Self::default();
        let mut vertex_elements = header.elements.iter().filter(|element| element.name == "vertex");
        let (Some(vertices), None) = (vertex_elements.next(), vertex_elements.next()) else {
            return Err("its header must have one `element vertex`".to_owned());
        };
        tables.vertex_count = vertices.count;
        limits::check(vertices.count, limits::MAX_VERTICES, "vertices")?;
        for element in &header.elements {
            let (count, name) = (element.count, element.name.escape_debug());
            if count.saturating_mul(element.least_row_size(header.format)) > values.bytes_left() {
                return Err(format!("its header claims {count} `{name}` rows, more than it holds; is it cut short?"));
            }
            tables.read_element(element, &mut values)?;
        }
        Ok(tables)
    }

    fn read_element(&mut self, element: &Element, values: &mut impl Values) -> Result<(), String> {
        let columns: Vec<_> =
            element.properties.iter().map(|property| (Role::of(element, property), property)).collect();
        let column = |place| columns.iter().find(|(role, _)| *role == Role::Single(place));
        let has = |first, count| (first..first + count).all(|place| column(place).is_some());
        let (is_vertex, is_face) = (element.name == "vertex", element.name == "face");
        if is_vertex && !has(POSITION, 3) {
            return Err("its vertices need the properties x, y and z".to_owned());
        }
        let rows = if columns.is_empty() { 0 } else { element.count };
        let (has_normals, has_uvs, has_colors) = (is_vertex && has(NORMAL, 3), is_vertex && has(UV, 2), has(COLOR, 3));
        let has_textures = is_face && has(TEXTURE, 1);
        let mut colors = Colors { white: column(COLOR).and_then(|(_, red)| red.scalar.white()), ..Colors::default() };
        let room = |wanted| if wanted { rows } else { 0 };
        self.positions.reserve(room(is_vertex));
        self.normals.reserve(room(has_normals));
        self.faces.sizes.reserve(room(is_face));
        self.faces.corners.reserve(3 * room(is_face));

        let mut row = Row::default();
        for number in 0..rows {
            let place = |problem| format!("{} {number}: {problem}", element.name.escape_debug());
            let first_corner = self.faces.corners.len();
            for &(role, property) in &columns {
                match role {
                    Role::Single(index) => row[index] = values.next(property.scalar).map_err(place)?,
                    _ => self.read_list(role, property, values).map_err(place)?,
                }
            }
            values.end_row();
            let triple =
                |first: usize| Vec3::new(or_zero(row[first]), or_zero(row[first + 1]), or_zero(row[first + 2]));
            if is_vertex {
                self.positions.push(DVec3::from_slice(&row[POSITION..]));
            }
            if has_normals {
                self.normals.push(triple(NORMAL));
            }
            if has_uvs {
                self.uvs.push(triple(UV).truncate());
            }
            if has_textures {
                self.face_textures.push(whole(row[TEXTURE]));
            }
            if !self.row_uvs.is_empty() {
                self.corner_uvs.resize(first_corner, Vec2::ZERO);
                self.corner_uvs.extend(self.row_uvs.chunks_exact(2).map(Vec2::from_slice));
                self.row_uvs.clear();
            }
            if has_colors {
                colors.encoded.push(triple(COLOR));
            }
        }
        if is_vertex {
            self.vertex_colors = colors;
        } else if is_face {
            self.face_colors = colors;
        }
        Ok(())
    }

    #[inline]
    fn read_list(&mut self, role: Role, property: &Property, values: &mut impl Values) -> Result<(), String> {
        let length = values.next(property.length.unwrap_or(property.scalar))?;
        let size = whole(length).ok_or_else(|| format!("a list cannot have {length} values"))?;
        let vertex_count = self.vertex_count;
        let vertex = |index| {
            let known = whole(index).filter(|&index| (index as usize) < vertex_count);
            known.ok_or_else(|| format!("there is no vertex {index} among the {vertex_count}, which count from 0"))
        };
        let mut items = (0..size).map(|_| values.next(property.scalar));
        match role {
            Role::Corners => {
                self.faces.sizes.push(size);
                items.try_for_each(|index| vertex(index?).map(|corner| self.faces.corners.push(corner)))
            }
            Role::CornerUvs => items.try_for_each(|value| value.map(|value| self.row_uvs.push(or_zero(value)))),
            Role::Strips => {
                let indices = items.collect::<Result<Vec<_>, _>>()?;
                for strip in indices.split(|&index| index == -1.0) {
                    for (step, corners) in strip.windows(3).enumerate() {
                        self.faces.sizes.push(3);
                        for corner in if step % 2 == 0 { [0, 1, 2] } else { [1, 0, 2] } {
                            self.faces.corners.push(vertex(corners[corner])?);
                        }
                    }
                }
                Ok(())
            }
            Role::Single(_) | Role::UnusedList => items.try_for_each(|value| value.map(drop)),
        }
    }
}

#[inline]
fn whole(number: f64) -> Option<u32> {
    Some(number as u32).filter(|&whole| f64::from(whole) == number)
}
