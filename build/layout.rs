//! Takes WGSL types apart into their scalars, and spells values of them in Rust or WGSL.

use naga::{Handle, Module, Scalar, ScalarKind, Type, TypeInner};

/// One scalar inside a value.
#[derive(Clone)]
pub struct Leaf {
    /// How to reach it from the value, such as `.origin[2]`. It reads the same in both languages.
    pub path: String,
    pub kind: ScalarKind,
    /// Its place in a buffer, in 32-bit words.
    pub word: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Rust,
    Wgsl,
}

pub fn name(name: &Option<String>) -> &str {
    name.as_deref().unwrap_or("_")
}

/// Whether a type is made of 32-bit scalars and booleans, in vectors and structs.
pub fn is_plain(module: &Module, ty: &TypeInner) -> bool {
    match ty {
        TypeInner::Scalar(scalar) | TypeInner::Vector { scalar, .. } => scalar.width == 4 || *scalar == Scalar::BOOL,
        TypeInner::Struct { members, .. } => {
            members.iter().all(|field| is_plain(module, &module.types[field.ty].inner))
        }
        _ => false,
    }
}

/// Whether a type can be in a buffer, which holds no booleans.
pub fn is_storable(module: &Module, ty: Handle<Type>) -> bool {
    let ty = &module.types[ty].inner;
    match ty {
        TypeInner::Atomic(_) => true,
        TypeInner::Struct { members, .. } => members.iter().all(|field| is_storable(module, field.ty)),
        _ => is_plain(module, ty) && ty.scalar_kind() != Some(ScalarKind::Bool),
    }
}

pub fn leaves(module: &Module, ty: &TypeInner) -> Vec<Leaf> {
    let mut all = Vec::new();
    spell(module, ty, Language::Rust, |leaf| {
        all.push(leaf.clone());
        String::new()
    });
    all
}

/// A value of a plain type whose scalars are what `scalar` says.
pub fn spell(module: &Module, ty: &TypeInner, language: Language, mut scalar: impl FnMut(&Leaf) -> String) -> String {
    spell_part(module, ty, language, String::new(), 0, &mut scalar)
}

fn spell_part(
    module: &Module,
    ty: &TypeInner,
    language: Language,
    path: String,
    word: u32,
    scalar: &mut dyn FnMut(&Leaf) -> String,
) -> String {
    let parts: Vec<String> = match *ty {
        TypeInner::Scalar(Scalar { kind, .. }) => return scalar(&Leaf { path, kind, word }),
        TypeInner::Vector { size, scalar: Scalar { kind, .. } } => {
            (0..size as u32).map(|i| scalar(&Leaf { path: format!("{path}[{i}]"), kind, word: word + i })).collect()
        }
        TypeInner::Struct { ref members, .. } => members
            .iter()
            .map(|field| {
                let path = format!("{path}.{}", name(&field.name));
                spell_part(module, &module.types[field.ty].inner, language, path, word + field.offset / 4, scalar)
            })
            .collect(),
        _ => Vec::new(),
    };
    compose(module, ty, language, &parts)
}

/// A vector or struct, from its components or fields.
pub fn compose(module: &Module, ty: &TypeInner, language: Language, parts: &[String]) -> String {
    match (ty, language) {
        (TypeInner::Struct { members, .. }, Language::Rust) => {
            let fields = members.iter().zip(parts).map(|(field, part)| format!("{}: {part}, ", name(&field.name)));
            format!("{}::<S> {{ {}}}", struct_name(module, ty), fields.collect::<String>())
        }
        (TypeInner::Struct { .. }, Language::Wgsl) => format!("{}({})", struct_name(module, ty), parts.join(", ")),
        (_, Language::Rust) => format!("[{}]", parts.join(", ")),
        (_, Language::Wgsl) => format!("vec{}({})", parts.len(), parts.join(", ")),
    }
}

/// Found by address, since two structs may have equal fields.
fn struct_name<'a>(module: &'a Module, ty: &TypeInner) -> &'a str {
    module.types.iter().find(|(_, other)| std::ptr::eq(&other.inner, ty)).map_or("_", |(_, other)| name(&other.name))
}

/// The name that WGSL and Rust share for a scalar.
pub fn scalar_name(kind: ScalarKind) -> &'static str {
    match kind {
        ScalarKind::Float | ScalarKind::AbstractFloat => "f32",
        ScalarKind::Sint | ScalarKind::AbstractInt => "i32",
        ScalarKind::Uint => "u32",
        ScalarKind::Bool => "bool",
    }
}

/// The Rust type that holds a plain type in every lane, or borrows one.
pub fn lane_type(module: &Module, ty: &TypeInner) -> String {
    match *ty {
        TypeInner::Scalar(Scalar::BOOL) => "S::mask32s".into(),
        TypeInner::Scalar(scalar) => format!("S::{}s", scalar_name(scalar.kind)),
        TypeInner::Vector { size, scalar } => {
            format!("[{}; {}]", lane_type(module, &TypeInner::Scalar(scalar)), size as u8)
        }
        TypeInner::Pointer { base, .. } => format!("&mut {}", lane_type(module, &module.types[base].inner)),
        _ => format!("{}<S>", struct_name(module, ty)),
    }
}

/// Structs are passed by reference, as they take a vector for each scalar.
pub fn borrow(ty: &TypeInner) -> &'static str {
    if matches!(ty, TypeInner::Struct { .. }) { "&" } else { "" }
}

/// A scalar in every lane.
pub fn splat(kind: ScalarKind, value: &str) -> String {
    format!("splat_{}(s, {value})", scalar_name(kind))
}

pub fn zero(module: &Module, ty: &TypeInner) -> String {
    spell(module, ty, Language::Rust, |leaf| splat(leaf.kind, "Default::default()"))
}

/// Lanes of one kind as lanes of another, with the same bits.
pub fn bitcast(kind: ScalarKind, lanes: &str) -> String {
    format!("{lanes}.bitcast::<S::{}s>()", scalar_name(kind))
}
