//! Reads serde types from parsed TOML, keeping the place of every mistake.
//!
//! Serde's own tagged and untagged enums copy their input, which loses places. So an enum here is read
//! in one of three ways:
//!
//! - If its variants are named `$number`, `$string`, `$array` or `$table`, the kind of value picks one.
//! - A string picks a variant that has no fields.
//! - A table's `type` picks a variant, the first by default, and its other keys fill it.
//!
//! Keys and variants match in any letter case.

use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, IntoDeserializer, MapAccess, SeqAccess, Unexpected,
    VariantAccess, Visitor,
};
use serde_spanned::de::{SpannedDeserializer, is_spanned};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::mistake::{Mistake, Result};

const TAG: &str = "type";

type Names = &'static [&'static str];

/// A value in the document.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    value: &'a Spanned<DeValue<'a>>,
    /// Its `type` has been read already.
    tagged: bool,
}

impl<'a> Node<'a> {
    pub fn new(value: &'a Spanned<DeValue<'a>>) -> Self {
        Self { value, tagged: false }
    }

    fn place<T>(self, result: Result<T>) -> Result<T> {
        result.map_err(|mistake| mistake.at(self.value.span()))
    }

    /// The kind of value, as a variant's name.
    fn kind(self) -> &'static str {
        match self.value.get_ref() {
            DeValue::Integer(_) | DeValue::Float(_) => "$number",
            DeValue::String(_) => "$string",
            DeValue::Array(_) => "$array",
            DeValue::Table(_) => "$table",
            DeValue::Boolean(_) | DeValue::Datetime(_) => "$other",
        }
    }

    fn mismatch(self, expected: &str) -> Mistake {
        let value = self.value.get_ref();
        let found = match value {
            DeValue::Integer(_) | DeValue::Float(_) => "a number".to_owned(),
            DeValue::Array(items) => format!("an array of {}", items.len()),
            _ => format!("a {}", value.type_str()),
        };
        let mistake = Mistake::new(format_args!("expected {expected}, found {found}")).at(self.value.span());
        match value.as_str() {
            Some(text) if text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok() => {
                mistake.help("remove the quotes")
            }
            _ => mistake,
        }
    }

    fn number(self) -> Result<f64> {
        let number = match self.value.get_ref() {
            DeValue::Integer(digits) => i128::from_str_radix(digits.as_str(), digits.radix()).ok().map(|n| n as f64),
            DeValue::Float(digits) => digits.as_str().parse().ok(),
            _ => return Err(self.mismatch("a number")),
        };
        self.place(number.filter(|number| !number.is_nan()).ok_or_else(|| Mistake::new("this is not a usable number")))
    }

    fn visit_table<'de, V: Visitor<'de>>(self, table: &'a DeTable<'a>, known: Names, visitor: V) -> Result<V::Value> {
        let entries = || table.iter().filter(|(key, _)| !(self.tagged && is_tag(key)));
        let keys = entries().map(|(key, _)| Key { key, known });
        self.place(visitor.visit_map(Entries { keys, values: Items(entries().map(|(_, value)| Node::new(value))) }))
    }

    /// The variant that this string names.
    fn variant(self, what: &str, variants: Names) -> Result<&'static str> {
        let name = self.value.get_ref().as_str().ok_or_else(|| self.mismatch("a name in quotes"))?;
        self.place(respell(name, variants).ok_or_else(|| Mistake::unknown(what, name, variants)))
    }
}

fn is_tag(key: &Spanned<DeString>) -> bool {
    key.get_ref().eq_ignore_ascii_case(TAG)
}

fn respell(name: &str, known: Names) -> Option<&'static str> {
    known.iter().copied().find(|known| known.eq_ignore_ascii_case(name))
}

impl<'de> Deserializer<'de> for Node<'_> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.place(match self.value.get_ref() {
            DeValue::String(text) => visitor.visit_str(text),
            DeValue::Integer(_) | DeValue::Float(_) => visitor.visit_f64(self.number()?),
            DeValue::Boolean(flag) => visitor.visit_bool(*flag),
            DeValue::Array(items) => visitor.visit_seq(Items(items.iter().map(Node::new))),
            DeValue::Table(table) => self.visit_table(table, &[], visitor),
            DeValue::Datetime(_) => Err(Mistake::invalid_type(Unexpected::Other("a date"), &visitor)),
        })
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_f64(self.number()?)
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let number = self.number()?;
        if f64::from(number as u32) != number {
            return self.place(Err(Mistake::new(format_args!("expected a whole number from 0 to {}", u32::MAX))));
        }
        visitor.visit_u32(number as u32)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bool(self.value.get_ref().as_bool().ok_or_else(|| self.mismatch("true or false"))?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value.get_ref() {
            DeValue::Array(_) => self.deserialize_any(visitor),
            _ => Err(self.mismatch("a list of tables").help("start each with double brackets, as in `[[sphere]]`")),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        match self.value.get_ref() {
            DeValue::Array(items) if items.len() == length => self.deserialize_any(visitor),
            _ => Err(self.mismatch(&format!("an array of {length}"))),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, name: &'static str, fields: Names, visitor: V) -> Result<V::Value> {
        match self.value.get_ref() {
            _ if is_spanned(name) => self.place(visitor.visit_map(SpannedDeserializer::new(self, self.value.span()))),
            DeValue::Table(table) => self.visit_table(table, fields, visitor),
            DeValue::Array(items) if items.iter().any(|item| item.get_ref().is_table()) => {
                Err(self.mismatch("one table").help("start it with single brackets, as in `[camera]`"))
            }
            _ => Err(self.mismatch("a table")),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &'static str, variants: Names, visitor: V) -> Result<V::Value> {
        let choice = if variants[0].starts_with('$') {
            let expected = || self.mismatch(&(&visitor as &dyn serde::de::Expected).to_string());
            Choice { name: respell(self.kind(), variants).ok_or_else(expected)?, content: self }
        } else if let DeValue::Table(table) = self.value.get_ref() {
            let content = Self { tagged: true, ..self };
            let Some((_, tag)) = table.iter().find(|(key, _)| is_tag(key)) else {
                let default = visitor.visit_enum(Choice { name: variants[0], content });
                return self.place(default.map_err(|mistake| explain_default(mistake, table, variants)));
            };
            Choice { name: Node::new(tag).variant(TAG, variants)?, content }
        } else {
            Choice { name: self.variant("name", variants)?, content: self }
        };
        self.place(visitor.visit_enum(choice))
    }

    serde::forward_to_deserialize_any! {
        u8 u16 u64 i8 i16 i32 i64 char str string bytes byte_buf unit unit_struct newtype_struct tuple_struct
        identifier ignored_any
    }
}

/// An unknown key in a table without a `type` may well belong to another type.
fn explain_default(mistake: Mistake, table: &DeTable, variants: Names) -> Mistake {
    if !table.keys().any(|key| mistake.is_at(key.span())) {
        return mistake;
    }
    let (default, others) = (variants[0], variants[1..].join("`, `"));
    mistake.help(format_args!("without a `{TAG}` this is `{default}`; the other types are `{others}`"))
}

impl IntoDeserializer<'_, Mistake> for Node<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// A table's key, with the keys that the table may have.
struct Key<'a> {
    key: &'a Spanned<DeString<'a>>,
    known: Names,
}

impl<'de> Deserializer<'de> for Key<'_> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let name = self.key.get_ref();
        let result: Result<_> = visitor.visit_str(respell(name, self.known).unwrap_or(name));
        result.map_err(|mistake| mistake.at(self.key.span()))
    }

    fn deserialize_enum<V: Visitor<'de>>(self, name: &'static str, variants: Names, visitor: V) -> Result<V::Value> {
        let as_value = Spanned::new(self.key.span(), DeValue::String(self.key.get_ref().clone()));
        Node::new(&as_value).deserialize_enum(name, variants, visitor)
    }

    serde::forward_to_deserialize_any! {
        bool u8 u16 u32 u64 i8 i16 i32 i64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

/// An array's items. A mistake that a type finds after reading an item, in `try_from`, is placed here.
struct Items<I>(I);

impl<'de, 'a, I: Iterator<Item = Node<'a>>> SeqAccess<'de> for Items<I> {
    type Error = Mistake;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.0.next().map(|item| item.place(seed.deserialize(item))).transpose()
    }
}

/// A table's keys and values, in step.
struct Entries<K, I> {
    keys: K,
    values: Items<I>,
}

impl<'de, 'a, K: Iterator<Item = Key<'a>>, I: Iterator<Item = Node<'a>>> MapAccess<'de> for Entries<K, I> {
    type Error = Mistake;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.keys.next().map(|key| seed.deserialize(key)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.values.next_element_seed(seed)?.ok_or_else(|| Mistake::new("a key has no value"))
    }
}

/// The variant that was picked, and the value that fills it.
struct Choice<'a> {
    name: &'static str,
    content: Node<'a>,
}

impl<'de, 'a> EnumAccess<'de> for Choice<'a> {
    type Error = Mistake;
    type Variant = Node<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Node<'a>)> {
        Ok((seed.deserialize(IntoDeserializer::<Mistake>::into_deserializer(self.name))?, self.content))
    }
}

impl<'de> VariantAccess<'de> for Node<'_> {
    type Error = Mistake;

    fn unit_variant(self) -> Result<()> {
        if self.tagged { Err(self.mismatch("a name in quotes")) } else { Ok(()) }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Result<V::Value> {
        self.deserialize_struct("", fields, visitor)
    }
}
