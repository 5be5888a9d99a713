//! Follows pointers and indices. Lanes cannot index their registers, so an index that is not constant becomes a mask
//! for each element that it may pick.

use naga::{AddressSpace, Expression, Handle, ScalarKind, TypeInner};

use crate::expression::{Expressions, uniform};
use crate::layout::{self, Leaf, bitcast, name, splat};

type Expr = Handle<Expression>;

/// What a pointer points to.
#[derive(Clone)]
pub enum Place {
    Local(String),
    /// Part of a caller's local.
    Borrowed(String),
    Uniform {
        buffer: String,
        word: u32,
    },
}

/// A place, for the lanes whose indices pick it.
#[derive(Clone)]
pub struct Candidate {
    pub place: Place,
    /// One for each index that is not constant.
    pub masks: Vec<String>,
}

impl Place {
    /// Code for one of the scalars that are stored here.
    fn scalar(&self, leaf: &Leaf) -> String {
        match self {
            Self::Local(path) | Self::Borrowed(path) => format!("{path}{}", leaf.path),
            Self::Uniform { buffer, word } => splat(leaf.kind, &uniform(buffer, word + leaf.word, leaf.kind)),
        }
    }
}

impl<'a> Expressions<'a> {
    /// The one place that a pointer names in all lanes.
    pub fn place(self, pointer: Expr) -> Result<Place, String> {
        match &self.candidates(pointer)?[..] {
            [only] => Ok(only.place.clone()),
            _ => Err(self.refuse_at(pointer, "passing a pointer with an index that is not constant")),
        }
    }

    /// Every place that a pointer may name. Each lane picks exactly one.
    pub fn candidates(self, pointer: Expr) -> Result<Vec<Candidate>, String> {
        let globals = &self.shader.module.global_variables;
        let place = match self.function.expressions[pointer] {
            Expression::LocalVariable(local) => Place::Local(format!("v{}", local.index())),
            Expression::FunctionArgument(i) => Place::Borrowed(format!("(*a{i})")),
            Expression::GlobalVariable(global) if globals[global].space == AddressSpace::Uniform => {
                Place::Uniform { buffer: name(&globals[global].name).into(), word: 0 }
            }
            Expression::AccessIndex { base, index } => {
                return Ok(self.candidates(base)?.iter().map(|whole| self.part(whole, base, index)).collect());
            }
            Expression::Access { base, index } => return self.elements(&self.candidates(base)?, base, index),
            _ => return Err(self.refuse_at(pointer, "a global that is not uniform")),
        };
        Ok(vec![Candidate { place, masks: Vec::new() }])
    }

    /// The value of `e`, which loads through a pointer.
    pub fn load(self, e: Expr, pointer: Expr) -> Result<String, String> {
        Ok(match &self.candidates(pointer)?[..] {
            [Candidate { place: Place::Local(path) | Place::Borrowed(path), .. }] => path.clone(),
            candidates => self.pick(e, candidates),
        })
    }

    /// The value of `e`, which is `base[index]` for a value and not a pointer.
    pub fn element(self, e: Expr, base: Expr, index: Expr) -> Result<String, String> {
        let whole = Candidate { place: Place::Local("whole".into()), masks: Vec::new() };
        let picked = self.pick(e, &self.elements(&[whole], base, index)?);
        Ok(format!("{{ let whole = &{}; {picked} }}", self.value(base)?))
    }

    /// How to reach a field, component or element, and its offset in words.
    pub fn member(self, base: Expr, index: u32) -> (String, u32) {
        match self.pointee(base) {
            TypeInner::Struct { members, .. } => {
                let member = &members[index as usize];
                (format!(".{}", name(&member.name)), member.offset / 4)
            }
            TypeInner::Array { stride, .. } => (format!("[{index}]"), index * stride / 4),
            _ => (format!("[{index}]"), index),
        }
    }

    /// What a pointer points to, or the type of any other expression.
    pub fn pointee(self, e: Expr) -> &'a TypeInner {
        match self.ty(e) {
            TypeInner::Pointer { base, .. } => &self.shader.module.types[*base].inner,
            ty => ty,
        }
    }

    fn part(self, whole: &Candidate, base: Expr, index: u32) -> Candidate {
        let (step, words) = self.member(base, index);
        let place = match whole.place.clone() {
            Place::Local(path) => Place::Local(path + &step),
            Place::Borrowed(path) => Place::Borrowed(path + &step),
            Place::Uniform { buffer, word } => Place::Uniform { buffer, word: word + words },
        };
        Candidate { place, masks: whole.masks.clone() }
    }

    /// An index out of range picks the last element, as wgpu's bounds checks do.
    fn elements(self, wholes: &[Candidate], base: Expr, index: Expr) -> Result<Vec<Candidate>, String> {
        let length = layout::length(self.pointee(base)).ok_or_else(|| self.refuse_at(base, "indexing this type"))?;
        let index = bitcast(ScalarKind::Uint, &self.value(index)?);
        let element = |whole, i| {
            let mut part = self.part(whole, base, i);
            part.masks.push(format!("{index}.simd_{}({i}u32)", if i + 1 < length { "eq" } else { "ge" }));
            part
        };
        Ok(wholes.iter().flat_map(|whole| (0..length).map(move |i| (whole, i))).map(|(it, i)| element(it, i)).collect())
    }

    /// Gives each lane the value at its own candidate.
    fn pick(self, e: Expr, candidates: &[Candidate]) -> String {
        self.spell(e, |leaf| {
            candidates[1..].iter().fold(candidates[0].place.scalar(leaf), |old, Candidate { place, masks }| {
                layout::blend(leaf.kind, &format!("({})", masks.join(" & ")), &place.scalar(leaf), &format!("({old})"))
            })
        })
    }
}
