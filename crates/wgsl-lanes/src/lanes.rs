//! Translates a module to Rust that runs one invocation in each SIMD lane.

use std::path::Path;

use naga::{AddressSpace, ScalarKind, TypeInner};

use crate::function::{self, Sizes};
use crate::layout::{self, Language, bitcast, lane_type, name};
use crate::source::{Shader, Struct};

/// Translates what is declared in the `wanted` files, or names the first construct outside the subset.
pub fn generate(shader: &Shader, wanted: impl Fn(&Path) -> bool) -> Result<String, String> {
    let Shader { source, module, .. } = shader;
    let mut out = String::new();

    let globals = module.global_variables.iter();
    let globals = globals.filter(|(handle, _)| wanted(source.locate(module.global_variables.get_span(*handle)).0));
    let mut uniforms = String::new();
    for (_, global) in globals.filter(|(_, global)| global.space == AddressSpace::Uniform) {
        let words = module.types[global.ty].inner.size(module.to_ctx()) / 4;
        uniforms += &format!("pub {}: [u32; {words}], ", name(&global.name));
    }
    out += &format!("pub struct Globals<'a> {{ {uniforms}pub overrides: host::Overrides, pub memory: Memory<'a> }}\n");

    for record in shader.structs().filter(|record| wanted(record.file)) {
        if !layout::is_plain(module, &module.types[record.handle].inner) {
            return Err(shader.report(&record, &layout::no_such_type()));
        }
        out += &lane_struct(shader, &record);
    }

    // naga orders callees before their callers.
    let mut sizes = Sizes::new();
    for (handle, _) in module.functions.iter() {
        if wanted(source.locate(module.functions.get_span(handle)).0) {
            out += &function::translate(shader, handle, &mut sizes)?;
        }
    }
    Ok(out)
}

fn lane_struct(shader: &Shader, record: &Struct) -> String {
    let (module, struct_name) = (&shader.module, record.name);
    let fields = record.members.iter();
    let fields = fields
        .map(|field| format!("pub {}: {}, ", name(&field.name), lane_type(module, &module.types[field.ty].inner)));
    let mut out =
        format!("#[derive(Clone, Copy)]\npub struct {struct_name}<S: Simd> {{ {}}}\n", fields.collect::<String>());
    if layout::is_storable(module, record.handle) {
        out += &record_impl(shader, record, &module.types[record.handle].inner);
    }
    out
}

fn record_impl(shader: &Shader, record: &Struct, ty: &TypeInner) -> String {
    let (module, name, words) = (&shader.module, record.name, record.bytes / 4);
    let value =
        layout::spell(module, ty, Language::Rust, |leaf| bitcast(leaf.kind, &format!("words.word({})", leaf.word)));
    let stores: String = layout::leaves(module, ty)
        .iter()
        .map(|leaf| {
            format!("words.set_word({}, {});", leaf.word, bitcast(ScalarKind::Uint, &format!("self{}", leaf.path)))
        })
        .collect();
    format!(
        "impl<S: Simd> Record<S> for {name}<S> {{
            const WORDS: usize = {words};
            #[inline(always)] fn read(words: &impl Words<S>) -> Self {{ {value} }}
            #[inline(always)] fn write(&self, words: &mut impl WordsMut<S>) {{ {stores} }}
        }}\n"
    )
}
