//! Reads the statements of an OBJ file into lists.

use std::collections::HashMap;

use glam::{Vec2, Vec3};

use crate::scene::import::limits;
use crate::scene::import::plain::or_zero;
use crate::scene::import::polygon::Faces;
use crate::scene::import::words::{Positions, Words, quoted};

/// Stands for an index that a corner does not give.
pub const ABSENT: u32 = u32::MAX;

/// Statements of the specification that do not change how polygons look.
const IGNORED: &str = "g o l p vp mg lod bevel c_interp d_interp maplib usemap shadow_obj trace_obj cstype deg bmat \
    step curv curv2 parm trim hole scrv sp end con ctech stech";

/// Indices into the file's lists, from 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Corner {
    pub position: u32,
    pub uv: u32,
    pub normal: u32,
}

/// The faces that share a material.
#[derive(Default)]
pub struct Part<'a> {
    /// The material's name, which is empty before the first `usemtl`.
    pub material: &'a [u8],
    pub faces: Faces<Corner>,
    /// Each face's smoothing group; 0 is none.
    pub smoothing: Vec<u32>,
}

#[derive(Default)]
pub struct Statements<'a> {
    pub positions: Positions<'a>,
    /// As far as the last position that has one. A position without is NaN.
    pub colors: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    pub normals: Vec<Vec3>,
    pub parts: Vec<Part<'a>>,
    /// What follows each `mtllib`.
    pub libraries: Vec<&'a [u8]>,
    /// The first statement that was not understood.
    pub skipped: Option<String>,
    /// For positions, texture coordinates and normals: the furthest index that ran ahead of its list, and where.
    ahead: [Option<(i64, Words<'a>)>; 3],
}

const LIST_NAMES: [&str; 3] = ["vertex", "texture coordinate", "normal"];

impl<'a> Statements<'a> {
    pub fn read(text: &'a [u8]) -> Result<Self, String> {
        let mut file = Self { parts: vec![Part::default()], ..Self::default() };
        let mut part_by_material = HashMap::from([(&b""[..], 0)]);
        let (mut part, mut smoothing) = (0, 0);
        let mut words = Words::new(text);
        while words.skip_blank_lines() {
            let before = words;
            match words.word().unwrap_or_default() {
                b"v" | b"V" => file.read_vertex(&mut words)?,
                b"f" | b"F" | b"fo" => file.read_face(&mut words, part, smoothing)?,
                [b'v' | b'V', b'n' | b'N'] => file.normals.push(words.vector()?.to_array().map(or_zero).into()),
                [b'v' | b'V', b't' | b'T'] => {
                    let (u, v) = (words.number()?, if words.line_is_done() { 0.0 } else { words.number()? });
                    file.uvs.push(Vec2::new(or_zero(u), or_zero(v)));
                }
                b"s" | b"S" => {
                    smoothing =
                        words.try_number().map_or_else(|| u32::from(words.keyword() == "on"), |group| group as u32);
                }
                b"" | b"g" | b"o" => {}
                // Skipping a garbled vertex would shift every index after it.
                [b'v' | b'f', rest @ ..] if !rest.iter().all(u8::is_ascii_alphabetic) => {
                    return Err(before.unexpected("a statement, and then a plain space"));
                }
                other if other.eq_ignore_ascii_case(b"mtllib") => file.libraries.push(words.name()),
                other if other.eq_ignore_ascii_case(b"usemtl") => {
                    let material = words.name();
                    part = *part_by_material.entry(material).or_insert_with(|| {
                        file.parts.push(Part { material, ..Part::default() });
                        file.parts.len() - 1
                    });
                }
                other
                    if file.skipped.is_none()
                        && !IGNORED.split(' ').any(|word| other.eq_ignore_ascii_case(word.as_bytes())) =>
                {
                    file.skipped = Some(words.problem(format_args!("the statement {} is skipped", quoted(other))));
                }
                _ => {}
            }
            words.name();
        }
        file.check_indices()?;
        file.parts.retain(|part| !part.smoothing.is_empty());
        Ok(file)
    }

    /// `x y z`, then a weight, which only curves use, or a colour.
    #[inline]
    fn read_vertex(&mut self, words: &mut Words<'a>) -> Result<(), String> {
        self.positions.read(words)?;
        if !words.line_is_done()
            && let Some(red) = words.try_number()
            && let Some(green) = words.try_number()
            && let Some(blue) = words.try_number()
        {
            self.colors.resize(self.positions.list.len() - 1, Vec3::NAN);
            self.colors.push([red, green, blue].map(or_zero).into());
        }
        Ok(())
    }

    #[inline]
    fn read_face(&mut self, words: &mut Words<'a>, part: usize, smoothing: u32) -> Result<(), String> {
        let mut size = 0;
        while !words.line_is_done() {
            let before = *words;
            let position = words.leading_integer();
            // 0 stands for an index that is absent, as some exporters write it.
            let mut after_slash = || if words.take(b'/') { words.leading_integer().unwrap_or(0) } else { 0 };
            let (uv, normal) = (after_slash(), after_slash());
            let Some(position) = position.filter(|_| words.at_word_end()) else {
                return Err(before.unexpected("a corner such as 1, 1/2, 1//3 or 1/2/3"));
            };
            let corner = Corner {
                position: self.resolve(0, position, words)?,
                uv: if uv == 0 { ABSENT } else { self.resolve(1, uv, words)? },
                normal: if normal == 0 { ABSENT } else { self.resolve(2, normal, words)? },
            };
            self.parts[part].faces.corners.push(corner);
            size += 1;
        }
        if size < 3 && words.rest().is_empty() {
            return Err(words.unexpected("three corners"));
        }
        self.parts[part].faces.sizes.push(size);
        self.parts[part].smoothing.push(smoothing);
        Ok(())
    }

    fn list_lengths(&self) -> [usize; 3] {
        [self.positions.list.len(), self.uvs.len(), self.normals.len()]
    }

    /// An index counts from 1, or back from the end of its list so far.
    #[inline]
    fn resolve(&mut self, list: usize, index: i64, words: &Words<'a>) -> Result<u32, String> {
        let length = self.list_lengths()[list] as i64;
        if index > length && self.ahead[list].is_none_or(|(furthest, _)| index > furthest) {
            self.ahead[list] = Some((index, *words));
        }
        match if index < 0 { length + index } else { index - 1 } {
            ..0 => Err(self.no_such(list, index, words)),
            from_zero => Ok(from_zero as u32),
        }
    }

    /// Faces may come before their vertices. They may also cite a list that an exporter left out altogether.
    fn check_indices(&self) -> Result<(), String> {
        for (list, length) in self.list_lengths().into_iter().enumerate() {
            limits::check(length, limits::MAX_VERTICES, "vertices")?;
            if let Some((index, words)) = &self.ahead[list]
                && *index > length as i64
                && (list == 0 || length > 0)
            {
                return Err(self.no_such(list, *index, words));
            }
        }
        Ok(())
    }

    #[cold]
    fn no_such(&self, list: usize, index: i64, words: &Words) -> String {
        let (name, length) = (LIST_NAMES[list], self.list_lengths()[list]);
        words.problem(format_args!("there is no {name} {index} among the {length}, which count from 1"))
    }
}
