//! A cursor over glTF's JSON, whose errors name the place, such as `meshes[2].primitives[0].mode`.

use serde::de::{Deserialize, DeserializeOwned};
use serde_json::Value;

use super::Result;

/// A value in a document, which may be absent. A `null` counts as absent, since exporters write it for infinity.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    root: &'a Value,
    value: &'a Value,
}

impl<'a> Json<'a> {
    pub fn new(root: &'a Value) -> Self {
        Self { root, value: root }
    }

    pub fn present(self) -> Option<Self> {
        (!self.value.is_null()).then_some(self)
    }

    pub fn get(self, key: &str) -> Self {
        Self { value: &self.value[key], ..self }
    }

    pub fn extension(self, name: &str) -> Self {
        self.get("extensions").get(name)
    }

    /// The elements of an array; none if this is anything else.
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> {
        self.value.as_array().map_or(&[][..], Vec::as_slice).iter().map(move |value| Self { value, ..self })
    }

    pub fn text(self) -> Option<&'a str> {
        self.value.as_str()
    }

    pub fn optional<T: DeserializeOwned>(self) -> Result<Option<T>> {
        Option::deserialize(self.value).map_err(|error| self.error(error))
    }

    pub fn or<T: DeserializeOwned>(self, default: T) -> Result<T> {
        Ok(self.optional()?.unwrap_or(default))
    }

    /// A whole number, which glTF allows to be written as `1.0` or `1e2`.
    pub fn whole(self) -> Result<Option<usize>> {
        match self.optional::<f64>()? {
            Some(number) if number < 0.0 || number.fract() != 0.0 => {
                Err(self.error(format!("{number} is not a whole number of 0 or more")))
            }
            number => Ok(number.map(|number| number as usize)),
        }
    }

    /// The whole number at `key`, which must be there.
    pub fn required(self, key: &str) -> Result<usize> {
        self.get(key).whole()?.ok_or_else(|| self.missing(key))
    }

    /// Takes this as an index into `array`.
    pub fn index_in(self, array: Self) -> Result<Option<(usize, Self)>> {
        let Some(index) = self.whole()? else { return Ok(None) };
        let out_of_range = || self.error(format!("index {index} is out of range: there are {}", array.items().len()));
        Ok(Some((index, Self { value: array.value.get(index).ok_or_else(out_of_range)?, ..self })))
    }

    /// Takes this as an index into the document's array of that name, such as "nodes".
    pub fn link(self, array: &str) -> Result<Option<(usize, Self)>> {
        self.index_in(Self::new(self.root).get(array))
    }

    /// Follows the index at `key`, which must be there.
    pub fn required_link(self, key: &str, array: &str) -> Result<(usize, Self)> {
        self.get(key).link(array)?.ok_or_else(|| self.missing(key))
    }

    pub fn missing(self, key: &str) -> String {
        self.error(format!("`{key}` is missing"))
    }

    /// Puts this value's place before `problem`. Searching for it here spares every read from tracking it.
    pub fn error(self, problem: impl std::fmt::Display) -> String {
        match place(self.root, self.value) {
            Some(place) if !place.is_empty() => format!("{}: {problem}", place.trim_start_matches('.')),
            _ => problem.to_string(),
        }
    }
}

/// The path from `parent` to `target`. The parser limits nesting, and so this recursion.
fn place(parent: &Value, target: &Value) -> Option<String> {
    match parent {
        _ if std::ptr::eq(parent, target) => Some(String::new()),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(index, item)| Some(format!("[{index}]{}", place(item, target)?)))
        }
        Value::Object(members) => {
            members.iter().find_map(|(key, item)| Some(format!(".{key}{}", place(item, target)?)))
        }
        _ => None,
    }
}
