//! Rust twins of the shaders' constants, overrides and buffer structs.

use naga::{Expression, Literal, Module, ScalarKind, TypeInner, VectorSize};

use crate::layout::{self, name, scalar_name};
use crate::source::{Shader, Struct};

/// The Rust module `host`.
pub fn generate(shader: &Shader) -> String {
    let module = &shader.module;
    let structs = shader.structs().filter(|record| layout::is_storable(module, record.handle));
    let structs: String = structs.map(|record| buffer_struct(module, &record)).collect();
    format!(
        "#[allow(clippy::approx_constant, clippy::excessive_precision)]\npub mod host {{\n{}{}{structs}}}\n",
        constants(module),
        overrides(module)
    )
}

fn constants(module: &Module) -> String {
    let constants = module.constants.iter().filter_map(|(_, constant)| {
        let (ty, value) = match module.global_expressions[constant.init] {
            Expression::Literal(Literal::U32(value)) => ("u32", value.to_string()),
            Expression::Literal(Literal::F32(value)) => ("f32", format!("{value:?}")),
            _ => return None,
        };
        Some(format!("pub const {}: {ty} = {value};\n", constant.name.as_ref()?))
    });
    constants.collect()
}

fn overrides(module: &Module) -> String {
    let (mut fields, mut pairs) = (String::new(), String::new());
    for (_, value) in module.overrides.iter() {
        let (name, field) = (name(&value.name), name(&value.name).to_lowercase());
        fields += &format!("pub {field}: {}, ", host_type(module, value.ty));
        pairs += &format!("({name:?}, f64::from(self.{field})), ");
    }
    format!(
        "#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct Overrides {{ {fields}}}
        impl Overrides {{ pub fn by_name(&self) -> Vec<(&'static str, f64)> {{ vec![{pairs}] }} }}\n"
    )
}

/// WGSL's padding is spelled out, and `Pod` fails to derive if Rust would add more.
fn buffer_struct(module: &Module, record: &Struct) -> String {
    let ends = record.members.iter().skip(1).map(|field| field.offset).chain([record.bytes]);
    let mut fields = String::new();
    for (field, end) in record.members.iter().zip(ends) {
        fields += &format!("pub {}: {}, ", name(&field.name), host_type(module, field.ty));
        let padding = (end - field.offset - module.types[field.ty].inner.size(module.to_ctx())) / 4;
        if padding > 0 {
            fields += &format!("pub after_{}: [u32; {padding}], ", name(&field.name));
        }
    }
    format!(
        "#[repr(C)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
        pub struct {} {{ {fields}}}\n",
        record.name
    )
}

fn host_type(module: &Module, ty: naga::Handle<naga::Type>) -> String {
    match module.types[ty].inner {
        TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => scalar_name(scalar.kind).into(),
        // glam's Vec4 would demand more alignment than a slice of words has.
        TypeInner::Vector { size, scalar } if scalar.kind == ScalarKind::Float && size != VectorSize::Quad => {
            format!("glam::Vec{}", size as u8)
        }
        TypeInner::Vector { size, scalar } => format!("[{}; {}]", scalar_name(scalar.kind), size as u8),
        ref array @ TypeInner::Array { base, .. } => {
            let element = match module.types[base].inner {
                // WGSL pads each of these to four words.
                TypeInner::Vector { size: VectorSize::Tri, scalar } => format!("[{}; 4]", scalar_name(scalar.kind)),
                _ => host_type(module, base),
            };
            format!("[{element}; {}]", layout::length(array).unwrap_or(0))
        }
        _ => name(&module.types[ty].name).into(),
    }
}
