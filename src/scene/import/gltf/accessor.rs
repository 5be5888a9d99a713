//! Typed arrays in buffers (glTF 2.0, section 3.6.2): strided, normalized, quantized or sparse.

use std::borrow::Cow;

use super::Result;
use super::document::Document;
use super::json::Json;

/// The most elements that an accessor may claim with no bytes behind them.
const MAX_UNBACKED: usize = 1 << 20;

/// An array of `count` elements, all checked to lie within their buffer.
pub struct Accessor<'a> {
    json: Json<'a>,
    count: usize,
    /// Components in an element.
    width: usize,
    component: Component,
    /// The stored value that stands for 1, if values are normalized.
    unit: Option<f32>,
    /// Without bytes, elements are zero.
    bytes: Option<Cow<'a, [u8]>>,
    stride: usize,
    /// Elements that replace those in `bytes`, sorted by index.
    sparse: Vec<(u32, &'a [u8])>,
}

impl<'a> Accessor<'a> {
    /// Opens the accessor that `index` names, if it is present.
    pub fn open(document: &'a Document, index: Json<'a>) -> Result<Option<Self>> {
        let Some(mut accessor) = Self::declared(index)? else { return Ok(None) };
        let (json, size) = (accessor.json, accessor.element_size());
        if let Some((_, view)) = json.get("bufferView").link("bufferViews")? {
            accessor.stride = view.get("byteStride").whole()?.filter(|&stride| stride > 0).unwrap_or(size);
            if accessor.stride < size {
                return Err(json.error(format!("elements of {size} bytes overlap at a stride of {}", accessor.stride)));
            }
            accessor.bytes = Some(span(document, json, accessor.count, size, accessor.stride)?.into());
        }
        if let Some(sparse) = json.get("sparse").present() {
            accessor.read_sparse(document, sparse)?;
        }
        Ok(Some(accessor))
    }

    /// The accessor that `index` names, without its contents.
    pub fn declared(index: Json<'a>) -> Result<Option<Self>> {
        let Some((_, json)) = index.link("accessors")? else { return Ok(None) };
        let width = match json.get("type").text() {
            Some("SCALAR") => 1,
            Some("VEC2") => 2,
            Some("VEC3") => 3,
            Some("VEC4") => 4,
            Some("MAT4") => 16,
            _ => return Err(json.error("`type` must be SCALAR, VEC2, VEC3, VEC4 or MAT4")),
        };
        let component = Component::of(json)?;
        let unit = component.largest().filter(|_| json.get("normalized").or(false) == Ok(true));
        let count = json.required("count")?;
        Ok(Some(Self { json, count, width, component, unit, bytes: None, stride: 0, sparse: Vec::new() }))
    }

    /// Takes its contents from a Draco attribute, whose number of points overrules the declared count.
    pub fn filled_from(self, attribute: &draco_core::PointAttribute, count: usize) -> Self {
        let bytes = attribute.read_f32s(count, self.width).into_iter().flat_map(f32::to_le_bytes).collect();
        let unit = self.unit.filter(|_| attribute.data_type() != draco_core::DataType::Float32);
        Self { count, component: Component::F32, unit, bytes: Some(Cow::Owned(bytes)), stride: 4 * self.width, ..self }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// The count, where it decides how much memory is spent.
    pub fn backed_count(&self) -> Result<usize> {
        if self.bytes.is_none() && self.count > MAX_UNBACKED.max(self.sparse.len()) {
            return Err(self.error(format!("it claims {} elements and has no `bufferView`", self.count)));
        }
        Ok(self.count)
    }

    pub fn error(&self, problem: impl std::fmt::Display) -> String {
        self.json.error(problem)
    }

    /// All the elements, as vertex indices.
    pub fn indices(&self) -> Result<Vec<u32>> {
        if self.width != 1 || !self.component.is_unsigned() {
            return Err(self.error("indices must be single unsigned integers"));
        }
        let read = |index| self.element(index).map_or(0, |bytes| self.component.read(bytes) as u32);
        Ok((0..self.backed_count()?).map(read).collect())
    }

    /// The elements at `indices`. Three components may stand for four, as in a colour: the last is then 1.
    pub fn floats<const N: usize, T: From<[f32; N]>>(&self, indices: impl Iterator<Item = usize>) -> Result<Vec<T>> {
        if self.width != N && (self.width, N) != (3, 4) {
            return Err(self.error(format!("its elements have {} components where {N} are needed", self.width)));
        }
        let mut elements = Vec::with_capacity(indices.size_hint().0);
        for index in indices {
            if index >= self.count {
                return Err(self.error(format!("it has {} elements, which is too few", self.count)));
            }
            let bytes = self.element(index);
            elements.push(T::from(std::array::from_fn(|lane| {
                if lane >= self.width {
                    return 1.0;
                }
                let stored = bytes.map_or(0.0, |bytes| self.component.read(&bytes[lane * self.component.size()..]));
                self.unit.map_or(stored as f32, |unit| (stored as f32 / unit).max(-1.0))
            })));
        }
        Ok(elements)
    }

    fn element_size(&self) -> usize {
        self.width * self.component.size()
    }

    /// The bytes from an element's start, unless it is zero for want of any.
    fn element(&self, index: usize) -> Option<&[u8]> {
        match self.sparse.binary_search_by_key(&index, |&(replaced, _)| replaced as usize) {
            Ok(found) => Some(self.sparse[found].1),
            Err(_) => self.bytes.as_ref().map(|bytes| &bytes[index * self.stride..]),
        }
    }

    fn read_sparse(&mut self, document: &'a Document, sparse: Json<'a>) -> Result<()> {
        let count = sparse.required("count")?;
        let part = |key, size| {
            let part = sparse.get(key).present().ok_or_else(|| sparse.missing(key))?;
            Result::Ok(span(document, part, count, size, size)?.chunks_exact(size))
        };
        let values = part("values", self.element_size())?;
        let component = Component::of(sparse.get("indices").present().ok_or_else(|| sparse.missing("indices"))?)?;
        if !component.is_unsigned() {
            return Err(sparse.error("indices must be unsigned integers"));
        }
        self.sparse =
            part("indices", component.size())?.map(|bytes| component.read(bytes) as u32).zip(values).collect();
        self.sparse.sort_by_key(|&(index, _)| index);
        match self.sparse.last() {
            Some(&(index, _)) if index as usize >= self.count => {
                Err(sparse.error(format!("index {index} is out of range: there are {}", self.count)))
            }
            _ => Ok(()),
        }
    }
}

/// The bytes that `count` elements take up, from the `bufferView` and `byteOffset` of `user`.
fn span<'a>(document: &'a Document, user: Json, count: usize, size: usize, stride: usize) -> Result<&'a [u8]> {
    let view = document.view(user)?;
    let offset = user.get("byteOffset").whole()?.unwrap_or(0);
    let length = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
    view.get(offset..).and_then(|rest| rest.get(..length)).ok_or_else(|| {
        user.error(format!("{count} elements run past the end of a buffer view of {} bytes", view.len()))
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    fn of(json: Json) -> Result<Self> {
        match json.required("componentType")? {
            5120 => Ok(Self::I8),
            5121 => Ok(Self::U8),
            5122 => Ok(Self::I16),
            5123 => Ok(Self::U16),
            5125 => Ok(Self::U32),
            5126 => Ok(Self::F32),
            other => Err(json.error(format!("{other} is not a component type"))),
        }
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32)
    }

    /// The largest value of an integer type.
    fn largest(self) -> Option<f32> {
        match self {
            Self::I8 => Some(i8::MAX.into()),
            Self::U8 => Some(u8::MAX.into()),
            Self::I16 => Some(i16::MAX.into()),
            Self::U16 => Some(u16::MAX.into()),
            Self::U32 => Some(u32::MAX as f32),
            Self::F32 => None,
        }
    }

    /// The component at the start of `bytes`. An `f64` holds each type exactly.
    fn read(self, bytes: &[u8]) -> f64 {
        match self {
            Self::I8 => (bytes[0] as i8).into(),
            Self::U8 => bytes[0].into(),
            Self::I16 => i16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::U32 => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
            Self::F32 => f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
        }
    }
}
