//! A JSON Schema of the scene file. The tables derive it, and their doc comments are what editors show.
//!
//! [`super::de`] picks an enum's variant by itself, so each enum tells schemars how: `tag = "type"` or `untagged`.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::SceneFile;
use super::spanned::Spanned;
use crate::scene::Scene;

impl Scene {
    /// The text of a JSON Schema for scene files. It is of draft 7, which TOML editors read.
    pub fn schema() -> String {
        let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(fit_to_toml));
        format!("{:#}", settings.into_generator().into_root_schema_for::<SceneFile>().as_value())
    }
}

/// Lets the first variant of a tagged enum go without its `type`.
pub fn first_is_default(schema: &mut Schema) {
    if let Some(Value::Array(keys)) = schema.pointer_mut("/oneOf/0/required") {
        keys.retain(|key| key != "type");
    }
}

/// TOML has no null for editors to offer, and Rust's names for numbers are no standard formats.
fn fit_to_toml(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, value| keyword != "format" && !value.is_null());
    let nulls = [Value::Null, json!("null"), json!({ "type": "null" })];
    for keyword in ["type", "enum", "anyOf"] {
        if let Some(Value::Array(choices)) = keywords.get_mut(keyword) {
            choices.retain(|choice| !nulls.contains(choice));
        }
    }
    // A validator says only that an `anyOf` failed, and passes on why an `allOf` did.
    if let Some(only) = keywords.get("anyOf").filter(|choices| choices.get(1).is_none()).cloned() {
        keywords.remove("anyOf");
        keywords.insert("allOf".into(), only);
    }
}

impl<T: JsonSchema> JsonSchema for Spanned<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn schema_id() -> Cow<'static, str> {
        format!("Spanned<{}>", T::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}
