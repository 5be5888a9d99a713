//! PLY, in ASCII and in both byte orders (Turk, "The PLY Polygon File Format", 1994).

mod header;
mod values;

use std::path::Path;
use std::sync::Arc;

use glam::{DVec3, Vec2, Vec3};

use header::{Element, Format, Header, Property};
use values::{Binary, Values};

use super::bitmap::Bitmaps;
use super::plain::{self, or_zero};
use super::polygon::Faces;
use super::words::{self, Words};
use super::{Model, files, limits};
use crate::scene::{ImageTexture, Mesh, Slot, Texture};
use crate::{Error, Result};

// Where each known column goes in a `Row`.
const POSITION: usize = 0;
const NORMAL: usize = 3;
const UV: usize = 6;
const COLOR: usize = 8;
const UNUSED: usize = 11;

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
            _ => UNUSED,
        })
    }
}

/// The colours of vertices or of faces.
#[derive(Default)]
struct Colors {
    encoded: Vec<Vec3>,
    white: Option<f32>,
}

/// The file's tables.
#[derive(Default)]
struct Tables {
    /// As the header declares it, since faces may come first.
    vertex_count: usize,
    positions: Vec<DVec3>,
    normals: Vec<Vec3>,
    uvs: Vec<Vec2>,
    vertex_colors: Colors,
    faces: Faces<u32>,
    face_colors: Colors,
    corner_uvs: Vec<f32>,
}

pub(super) fn load(path: &Path) -> Result<Model> {
    read(words::unmarked(files::read(path)?), path)
        .map_err(|problem| Error::Malformed { path: path.to_owned(), problem })
}

fn read(bytes: Vec<u8>, path: &Path) -> Result<Model, String> {
    let mut words = Words::new(&bytes);
    let header = Header::read(&mut words)?;
    let tables = match header.format {
        Format::LittleEndian => Tables::read(&header, Binary::<false>(words.rest())),
        Format::BigEndian => Tables::read(&header, Binary::<true>(words.rest())),
        Format::Ascii => {
            words.skip_blank_lines();
            Tables::read(&header, words)
        }
    };
    drop(bytes);
    let (mut mesh, origin) = tables?.into_mesh()?;

    let mut warnings = Vec::new();
    let picture = match &header.textures[..] {
        [] => None,
        [name] => {
            files::optional(files::resolve(path, name).and_then(|file| Bitmaps::default().load(&file)), &mut warnings)?
        }
        _ => {
            warnings.push("its textures are left out, as a PLY file may have only one".to_owned());
            None
        }
    };
    let picture = picture.filter(|_| !mesh.uvs[0].is_empty());
    let mut material = plain::default_material(picture.is_some() || !mesh.colors.is_empty());
    if let Some(picture) = picture {
        // Scanners store the colours both ways, and their product would be too dark.
        mesh.colors = Vec::new();
        material.textures.insert(Slot::Color, Texture::Image(ImageTexture::new(Arc::new(picture))));
    }
    plain::assemble(vec![(mesh, material)], origin, path, &warnings)
}

impl Tables {
    fn read(header: &Header, mut values: impl Values) -> Result<Self, String> {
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
        let mut colors = Colors { white: column(COLOR).and_then(|(_, red)| red.scalar.white()), ..Colors::default() };
        let room = |wanted| if wanted { rows } else { 0 };
        self.positions.reserve(room(is_vertex));
        self.normals.reserve(room(has_normals));
        self.faces.sizes.reserve(room(is_face));
        self.faces.corners.reserve(3 * room(is_face));

        let mut row = Row::default();
        for number in 0..rows {
            let place = |problem| format!("{} {number}: {problem}", element.name.escape_debug());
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
                self.positions.push(words::check_position(DVec3::from_slice(&row[POSITION..])).map_err(place)?);
            }
            if has_normals {
                self.normals.push(triple(NORMAL));
            }
            if has_uvs {
                self.uvs.push(triple(UV).truncate());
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
            Role::CornerUvs => items.try_for_each(|value| value.map(|value| self.corner_uvs.push(or_zero(value)))),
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

    /// The mesh, and the point that its positions are measured from.
    fn into_mesh(self) -> Result<(Mesh, DVec3), String> {
        let Self { positions, normals, uvs, vertex_colors, mut faces, face_colors, corner_uvs, .. } = self;
        let (positions, origin) = plain::narrow(positions);
        let linear = |colors: Colors| plain::linear_colors(&colors.encoded, colors.white);
        let colors = linear(vertex_colors);
        let mut mesh = Mesh { positions, normals, uvs: [uvs, Vec::new()], colors, ..Mesh::default() };

        let has_corner_uvs = corner_uvs.len() == 2 * faces.corners.len();
        let has_face_colors = mesh.colors.is_empty() && face_colors.encoded.len() == faces.sizes.len();
        if has_corner_uvs || has_face_colors {
            limits::check(faces.corners.len(), limits::MAX_VERTICES, "vertices")?;
            mesh = Mesh {
                positions: per_corner(&mesh.positions, &faces),
                normals: per_corner(&mesh.normals, &faces),
                uvs: [per_corner(&mesh.uvs[0], &faces), Vec::new()],
                colors: per_corner(&mesh.colors, &faces),
                ..Mesh::default()
            };
            faces.corners = (0..faces.corners.len() as u32).collect();
        }
        if has_corner_uvs {
            mesh.uvs[0] = corner_uvs.chunks_exact(2).map(Vec2::from_slice).collect();
        }
        if has_face_colors {
            let colors = linear(face_colors).into_iter().zip(&faces.sizes);
            mesh.colors = colors.flat_map(|(color, &size)| std::iter::repeat_n(color, size as usize)).collect();
        }
        mesh.triangles = faces.triangulate(&mesh.positions)?;
        Ok((mesh, origin))
    }
}

#[inline]
fn whole(number: f64) -> Option<u32> {
    Some(number as u32).filter(|&whole| f64::from(whole) == number)
}

/// A vertex attribute, which may be empty, copied to each corner.
fn per_corner<T: Copy>(attribute: &[T], faces: &Faces<u32>) -> Vec<T> {
    faces.corners.iter().map_while(|&vertex| attribute.get(vertex as usize).copied()).collect()
}
