//! A PLY file's header, which declares the tables that follow it.

use crate::scene::import::words::{Words, file_name};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Ascii,
    LittleEndian,
    BigEndian,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

/// A column of a table.
pub struct Property {
    /// In lower case.
    pub name: String,
    pub scalar: Scalar,
    /// For a list, the type of the length that comes before its values.
    pub length: Option<Scalar>,
}

/// A table.
pub struct Element {
    /// In lower case.
    pub name: String,
    pub count: usize,
    pub properties: Vec<Property>,
}

pub struct Header {
    pub format: Format,
    pub elements: Vec<Element>,
}

/// The name in each of MeshLab's `comment TextureFile NAME`, even in a header that is otherwise wrong.
pub fn texture_names(file: &[u8]) -> Vec<&[u8]> {
    let (mut words, mut names) = (Words::new(file), Vec::new());
    while words.next_line() {
        match words.keyword().as_str() {
            "comment" if words.keyword() == "texturefile" => names.push(file_name(words.name())),
            "end_header" => break,
            _ => {}
        }
    }
    names
}

impl Header {
    /// Leaves `words` at the first byte of the tables.
    pub fn read(words: &mut Words) -> Result<Self, String> {
        words.skip_blank_lines();
        if words.keyword() != "ply" {
            return Err("it does not begin with `ply`".to_owned());
        }
        let (mut format, mut elements) = (None, Vec::<Element>::new());
        while words.next_line() {
            let before = *words;
            match words.keyword().as_str() {
                "format" => format = Some(Format::read(words)?),
                "element" => elements.push(Element::read(words)?),
                "property" => {
                    let element = elements.last_mut().ok_or_else(|| words.problem("a property has no element"))?;
                    element.properties.push(Property::read(words)?);
                }
                "end_header" => {
                    words.name();
                    words.take(b'\r');
                    words.take(b'\n');
                    return Ok(Self { format: format.ok_or("its header has no `format` line")?, elements });
                }
                other if other.contains("element") || other.contains("property") => {
                    return Err(before.unexpected("`element` or `property`"));
                }
                // Some exporters leave the word `comment` out.
                _ => {}
            }
        }
        Err(words.unexpected("`end_header`"))
    }
}

impl Format {
    fn read(words: &mut Words) -> Result<Self, String> {
        let before = *words;
        match words.keyword().as_str() {
            "ascii" => Ok(Self::Ascii),
            "binary_little_endian" => Ok(Self::LittleEndian),
            "binary_big_endian" => Ok(Self::BigEndian),
            _ => Err(before.unexpected("`ascii`, `binary_little_endian` or `binary_big_endian`")),
        }
    }
}

impl Element {
    fn read(words: &mut Words) -> Result<Self, String> {
        let name = words.keyword();
        let before = *words;
        let count = words.keyword().parse().map_err(|_| before.unexpected("a count"))?;
        Ok(Self { name, count, properties: Vec::new() })
    }

    /// The fewest bytes that a row can take.
    pub fn least_row_size(&self, format: Format) -> usize {
        let first_values = self.properties.iter().map(|property| property.length.unwrap_or(property.scalar));
        first_values.map(|scalar| if format == Format::Ascii { 1 } else { scalar.size() }).sum()
    }
}

impl Property {
    fn read(words: &mut Words) -> Result<Self, String> {
        let mut ahead = *words;
        let length = if ahead.keyword() == "list" {
            *words = ahead;
            Some(Scalar::read(words)?)
        } else {
            None
        };
        Ok(Self { length, scalar: Scalar::read(words)?, name: words.keyword() })
    }
}

impl Scalar {
    fn read(words: &mut Words) -> Result<Self, String> {
        let before = *words;
        Ok(match words.keyword().as_str() {
            "char" | "int8" => Self::I8,
            "uchar" | "uint8" => Self::U8,
            "short" | "int16" => Self::I16,
            "ushort" | "uint16" => Self::U16,
            "int" | "int32" => Self::I32,
            "uint" | "uint32" => Self::U32,
            "int64" => Self::I64,
            "uint64" => Self::U64,
            "float" | "float32" => Self::F32,
            "double" | "float64" => Self::F64,
            _ => return Err(before.unexpected("a type such as `float` or `uchar`")),
        })
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// The value of a full colour channel, where the type tells it.
    pub fn white(self) -> Option<f32> {
        match self {
            Self::U8 => Some(255.0),
            Self::U16 => Some(65_535.0),
            _ => None,
        }
    }
}
