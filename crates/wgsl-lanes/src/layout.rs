//! Takes WGSL types apart into their scalars, and spells values of them in Rust or WGSL.

use naga::{ArraySize, Handle, Module, Scalar, ScalarKind, Type, TypeInner};

/// An index that is not constant costs a blend for each element, so long arrays belong in a buffer.
pub const MAX_ARRAY_LENGTH: u32 = 16;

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

/// Whether a type is made of 32-bit scalars and booleans, in vectors, structs and small arrays.
pub fn is_plain(module: &Module, ty: &TypeInner) -> bool {
    match ty {
        TypeInner::Scalar(scalar) | TypeInner::Vector { scalar, .. } => scalar.width == 4 || *scalar == Scalar::BOOL,
        TypeInner::Struct { members, .. } => {
            members.iter().all(|field| is_plain(module, &module.types[field.ty].inner))
        }
        TypeInner::Array { base, .. } => length(ty).is_some() && is_plain(module, &module.types[*base].inner),
        _ => false,
    }
}

/// Whether a type is a struct or an array.
pub fn is_aggregate(ty: &TypeInner) -> bool {
    matches!(ty, TypeInner::Struct { .. } | TypeInner::Array { .. })
}

/// The components of a vector, or the elements of a small array.
pub fn length(ty: &TypeInner) -> Option<u32> {
    match *ty {
        TypeInner::Vector { size, .. } => Some(size as u32),
        TypeInner::Array { size: ArraySize::Constant(size), .. } if size.get() <= MAX_ARRAY_LENGTH => Some(size.get()),
        _ => None,
    }
}

/// The complaint about a type that is not plain.
pub fn no_such_type() -> String {
    format!(
        "the CPU backend has no such type: it has 32-bit scalars, vectors, structs, and arrays of up to \
         {MAX_ARRAY_LENGTH} elements"
    )
}

/// Whether a type can be in a buffer, which holds no booleans.
pub fn is_storable(module: &Module, ty: Handle<Type>) -> bool {
    let ty = &module.types[ty].inner;
    match ty {
        TypeInner::Atomic(_) => true,
        TypeInner::Struct { members, .. } => members.iter().all(|field| is_storable(module, field.ty)),
        TypeInner::Array { base, .. } => length(ty).is_some() && is_storable(module, *base),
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
        TypeInner::Array { base, stride, .. } => (0..length(ty).unwrap_or(0))
            .map(|i| {
                let (path, word) = (format!("{path}[{i}]"), word + i * stride / 4);
                spell_part(module, &module.types[base].inner, language, path, word, scalar)
            })
            .collect(),
        _ => Vec::new(),
    };
    compose(module, ty, language, &parts)
}

/// A vector, struct or array, from its parts.
pub fn compose(module: &Module, ty: &TypeInner, language: Language, parts: &[String]) -> String {
    match (ty, language) {
        (TypeInner::Struct { members, .. }, Language::Rust) => {
            let fields = members.iter().zip(parts).map(|(field, part)| format!("{}: {part}, ", name(&field.name)));
            format!("{}::<S> {{ {}}}", struct_name(module, ty), fields.collect::<String>())
        }
        (TypeInner::Struct { .. }, Language::Wgsl) => format!("{}({})", struct_name(module, ty), parts.join(", ")),
        (TypeInner::Array { .. }, Language::Wgsl) => format!("array({})", parts.join(", ")),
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
        TypeInner::Array { base, .. } => {
            format!("[{}; {}]", lane_type(module, &module.types[base].inner), length(ty).unwrap_or(0))
        }
        TypeInner::Pointer { base, .. } => format!("&mut {}", lane_type(module, &module.types[base].inner)),
        _ => format!("{}<S>", struct_name(module, ty)),
    }
}

/// Structs and arrays are passed by reference, as they take a vector for each scalar.
pub fn borrow(ty: &TypeInner) -> &'static str {
    if is_aggregate(ty) { "&" } else { "" }
}

/// A scalar in every lane.
pub fn splat(kind: ScalarKind, value: &str) -> String {
    format!("splat_{}(s, {value})", scalar_name(kind))
}

pub fn zero(module: &Module, ty: &TypeInner) -> String {
    spell(module, ty, Language::Rust, |leaf| splat(leaf.kind, "Default::default()"))
}

/// `new` in the lanes of a mask, and `old` in the rest.
pub fn blend(kind: ScalarKind, mask: &str, new: &str, old: &str) -> String {
    match kind {
        ScalarKind::Bool => format!("({mask} & {new}) | (!{mask} & {old})"),
        _ => format!("blend(s, {mask}, {new}, {old})"),
    }
}

/// Lanes of one kind as lanes of another, with the same bits.
pub fn bitcast(kind: ScalarKind, lanes: &str) -> String {
    format!("{lanes}.bitcast::<S::{}s>()", scalar_name(kind))
}
