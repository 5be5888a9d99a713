//! Translates expressions. It accepts only operations whose result is the same on every machine.

use naga::valid::FunctionInfo;
use naga::{Arena, BinaryOperator, Expression, Function, Handle, Literal, MathFunction};
use naga::{RelationalFunction, ScalarKind, Span, TypeInner, UnaryOperator};

use crate::layout::{self, Language, bitcast, name, scalar_name, splat};
use crate::place::Place;
use crate::source::Shader;

type Expr = Handle<Expression>;
type Code = Result<String, String>;

/// The expressions of one function.
#[derive(Clone, Copy)]
pub struct Expressions<'a> {
    pub shader: &'a Shader,
    pub function: &'a Function,
    pub info: &'a FunctionInfo,
}

impl<'a> Expressions<'a> {
    pub fn ty(self, e: Expr) -> &'a TypeInner {
        self.info[e].ty.inner_with(&self.shader.module.types)
    }

    pub fn refuse(self, span: Span, what: &str) -> String {
        self.shader.source.report(span, &format!("{what} is outside the WGSL that the CPU backend runs"))
    }

    pub fn refuse_at(self, e: Expr, what: &str) -> String {
        self.refuse(self.function.expressions.get_span(e), what)
    }

    /// The scalar operations that an expression costs. Many only move values about.
    pub fn cost(self, e: Expr) -> usize {
        use Expression::{Access, As, Binary, Math, Select, Unary};
        let scalars = |ty| layout::leaves(&self.shader.module, ty).len();
        match self.function.expressions[e] {
            Unary { .. } | Binary { .. } | Select { .. } | Math { .. } | As { .. } => scalars(self.ty(e)),
            Access { base, .. } => scalars(self.pointee(base)),
            _ => 0,
        }
    }

    /// The statement that evaluates an expression. Pointers are resolved where they are used.
    pub fn emit(self, e: Expr) -> Code {
        if self.ty(e).pointer_space().is_some() {
            return Ok(String::new());
        }
        if !layout::is_plain(&self.shader.module, self.ty(e)) {
            return Err(self.refuse_at(e, "this type"));
        }
        Ok(format!("let e{} = {};\n", e.index(), self.evaluate(e)?))
    }

    /// Names an expression that has been evaluated, or spells one that needs no evaluation.
    pub fn value(self, e: Expr) -> Code {
        match self.function.expressions[e] {
            Expression::FunctionArgument(i) if !layout::borrow(self.ty(e)).is_empty() => Ok(format!("(*a{i})")),
            Expression::FunctionArgument(i) => Ok(format!("a{i}")),
            ref expression if expression.needs_pre_emit() => self.constant(e),
            _ => Ok(format!("e{}", e.index())),
        }
    }

    /// `in_place` lends a variable itself, and not the copy that was loaded from it.
    pub fn argument(self, e: Expr, in_place: bool) -> Code {
        if let (true, &Expression::Load { pointer }) = (in_place, &self.function.expressions[e])
            && let Ok(Place::Local(path) | Place::Borrowed(path)) = self.place(pointer)
        {
            return Ok(format!("{}{path}", layout::borrow(self.ty(e))));
        }
        if self.ty(e).pointer_space().is_none() {
            return Ok(format!("{}{}", layout::borrow(self.ty(e)), self.value(e)?));
        }
        match self.place(e)? {
            Place::Local(path) | Place::Borrowed(path) => Ok(format!("&mut {path}")),
            Place::Uniform { .. } => Err(self.refuse_at(e, "a pointer to a buffer")),
        }
    }

    /// For a real call. Lending a struct itself would keep all of it in memory, on every way through the caller.
    pub fn copied_argument(self, e: Expr) -> Code {
        if !layout::is_aggregate(self.ty(e)) {
            return self.argument(e, false);
        }
        let value = self.value(e)?;
        Ok(format!("&{}", self.spell(e, |leaf| format!("{value}{}", leaf.path))))
    }

    pub fn constant(self, e: Expr) -> Code {
        let scalars = self.constant_scalars(&self.function.expressions, e);
        let mut scalars = scalars.ok_or_else(|| self.refuse_at(e, "this constant"))?.into_iter();
        Ok(self.spell(e, |leaf| splat(leaf.kind, &scalars.next().unwrap_or_default())))
    }

    fn constant_scalars(self, arena: &Arena<Expression>, e: Expr) -> Option<Vec<String>> {
        let module = &self.shader.module;
        Some(match &arena[e] {
            Expression::Literal(Literal::F32(value)) => vec![format!("{value:?}f32")],
            Expression::Literal(Literal::U32(value)) => vec![format!("{value}u32")],
            Expression::Literal(Literal::I32(value)) => vec![format!("{value}i32")],
            Expression::Literal(Literal::Bool(value)) => vec![value.to_string()],
            Expression::Override(value) => {
                vec![format!("g.overrides.{}", name(&module.overrides[*value].name).to_lowercase())]
            }
            Expression::Constant(constant) => {
                self.constant_scalars(&module.global_expressions, module.constants[*constant].init)?
            }
            Expression::ZeroValue(ty) => {
                let leaves = layout::leaves(module, &module.types[*ty].inner);
                leaves.iter().map(|leaf| format!("{}::default()", scalar_name(leaf.kind))).collect()
            }
            Expression::Splat { size, value } => vec![self.constant_scalars(arena, *value)?.pop()?; *size as usize],
            Expression::Compose { components, .. } => {
                components.iter().map(|part| self.constant_scalars(arena, *part)).collect::<Option<Vec<_>>>()?.concat()
            }
            _ => return None,
        })
    }

    /// Plain scalar code for a condition or number that is known to be the same in all lanes.
    pub fn shared(self, e: Expr) -> Option<String> {
        let TypeInner::Scalar(scalar) = self.ty(e) else { return None };
        match self.function.expressions[e] {
            Expression::Unary { op: UnaryOperator::LogicalNot, expr } => Some(format!("!{}", self.shared(expr)?)),
            Expression::Binary { op, left, right } => {
                Some(format!("({} {} {})", self.shared(left)?, comparison(op)?.0, self.shared(right)?))
            }
            Expression::Load { pointer } => match self.place(pointer).ok()? {
                Place::Uniform { buffer, word } => Some(uniform(&buffer, word, scalar.kind)),
                _ => None,
            },
            _ => self.constant_scalars(&self.function.expressions, e)?.pop(),
        }
    }

    pub fn spell(self, e: Expr, scalar: impl FnMut(&layout::Leaf) -> String) -> String {
        layout::spell(&self.shader.module, self.ty(e), Language::Rust, scalar)
    }

    /// A vector's components, or a scalar alone.
    fn components(self, e: Expr) -> Result<Vec<String>, String> {
        let value = self.value(e)?;
        Ok(layout::leaves(&self.shader.module, self.ty(e)).iter().map(|leaf| format!("{value}{}", leaf.path)).collect())
    }

    /// Applies an operation to each component, repeating the operands that are scalars.
    fn each<const N: usize>(self, e: Expr, operands: [Expr; N], operation: impl Fn([&str; N]) -> String) -> Code {
        let operands = operands.iter().map(|operand| self.components(*operand)).collect::<Result<Vec<_>, _>>()?;
        Ok(self
            .spell(e, |leaf| operation(std::array::from_fn(|i| &*operands[i][leaf.word as usize % operands[i].len()]))))
    }

    fn evaluate(self, e: Expr) -> Code {
        let kind = self.ty(e).scalar_kind().unwrap_or(ScalarKind::Bool);
        match self.function.expressions[e] {
            Expression::Load { pointer } => self.load(e, pointer),
            Expression::AccessIndex { base, index } => Ok(self.value(base)? + &self.member(base, index).0),
            Expression::Access { base, index } => self.element(e, base, index),
            Expression::Splat { value, .. } => self.each(e, [value], |[x]| x.into()),
            Expression::Swizzle { vector, pattern, .. } => {
                let components = self.components(vector)?;
                Ok(self.spell(e, |leaf| components[pattern[leaf.word as usize] as usize].clone()))
            }
            Expression::Compose { ref components, .. } => {
                let parts = components.iter().map(|part| match layout::is_aggregate(self.ty(e)) {
                    true => Ok(vec![self.value(*part)?]),
                    false => self.components(*part),
                });
                let parts = parts.collect::<Result<Vec<_>, _>>()?.concat();
                Ok(layout::compose(&self.shader.module, self.ty(e), Language::Rust, &parts))
            }
            Expression::Unary { op: UnaryOperator::Negate, expr } => self.each(e, [expr], |[x]| format!("-{x}")),
            Expression::Unary { expr, .. } => self.each(e, [expr], |[x]| format!("!{x}")),
            Expression::Binary { op, left, right } => self.binary(e, op, left, right),
            Expression::Select { condition, accept, reject } => {
                self.each(e, [condition, accept, reject], |[condition, a, b]| format!("{condition}.select({a}, {b})"))
            }
            Expression::Relational { fun: RelationalFunction::All, argument } => {
                Ok(self.components(argument)?.join(" & "))
            }
            Expression::Relational { fun: RelationalFunction::Any, argument } => {
                Ok(self.components(argument)?.join(" | "))
            }
            Expression::Math { fun, arg, arg1, arg2, .. } => self.math(e, fun, arg, arg1.zip(arg2.or(arg1))),
            Expression::Bitcast { expr, .. } => self.each(e, [expr], |[x]| bitcast(kind, x)),
            Expression::As { expr, .. } => self.convert(e, expr, kind),
            _ => Err(self.refuse_at(e, "this expression")),
        }
    }

    fn binary(self, e: Expr, op: BinaryOperator, left: Expr, right: Expr) -> Code {
        use BinaryOperator as Op;
        let kind = self.ty(left).scalar_kind().unwrap_or(ScalarKind::Bool);
        if let Some((_, method)) = comparison(op) {
            return self.each(e, [left, right], |[a, b]| format!("{a}.simd_{method}({b})"));
        }
        let symbol = match op {
            Op::Add => "+",
            Op::Subtract => "-",
            Op::Multiply => "*",
            Op::Divide if kind == ScalarKind::Float => "/",
            Op::And | Op::LogicalAnd => "&",
            Op::InclusiveOr | Op::LogicalOr => "|",
            Op::ExclusiveOr => "^",
            Op::ShiftLeft => "<<",
            Op::ShiftRight => ">>",
            _ => return Err(self.refuse_at(e, "a remainder or an integer division")),
        };
        if !matches!(op, Op::ShiftLeft | Op::ShiftRight) {
            return self.each(e, [left, right], |[a, b]| format!("{a} {symbol} {b}"));
        }
        // WGSL takes a shift modulo 32.
        match self.shared(right) {
            Some(bits) => self.each(e, [left], |[x]| format!("{x} {symbol} ({bits} & 31)")),
            None => self.each(e, [left, right], |[x, bits]| {
                format!("{x} {symbol} {}", bitcast(kind, &format!("({bits} & splat_u32(s, 31))")))
            }),
        }
    }

    fn math(self, e: Expr, function: MathFunction, first: Expr, others: Option<(Expr, Expr)>) -> Code {
        let method = |name: &str| self.each(e, [first], |[x]| format!("{x}.{name}()"));
        match (function, others) {
            (MathFunction::Abs, _) => method("abs"),
            (MathFunction::Floor, _) => method("floor"),
            (MathFunction::Sqrt, _) => method("sqrt"),
            (MathFunction::ReverseBits, _) => method("reverse_bits"),
            (MathFunction::Min, Some((other, _))) => self.each(e, [first, other], |[a, b]| format!("{a}.min({b})")),
            (MathFunction::Max, Some((other, _))) => self.each(e, [first, other], |[a, b]| format!("{a}.max({b})")),
            (MathFunction::Clamp, Some((low, high))) => {
                self.each(e, [first, low, high], |[x, low, high]| format!("{x}.max({low}).min({high})"))
            }
            // Drivers need not fuse this, so only code that is used after a probe may rely on it.
            (MathFunction::Fma, Some((b, c))) => {
                self.each(e, [first, b, c], |[a, b, c]| format!("{a}.mul_add_precise({b}, {c})"))
            }
            _ => Err(self.refuse_at(e, &format!("the built-in function {function:?}"))),
        }
    }

    fn convert(self, e: Expr, value: Expr, to: ScalarKind) -> Code {
        let ty = scalar_name(to);
        match (self.ty(value).scalar_kind(), to) {
            (from, _) if from == Some(to) => self.value(value),
            (_, ScalarKind::Bool) => Err(self.refuse_at(e, "a conversion to bool")),
            (Some(ScalarKind::Bool), _) => self.each(e, [value], |[x]| {
                format!("{x}.select({}, {})", splat(to, &format!("1{ty}")), splat(to, &format!("0{ty}")))
            }),
            (Some(ScalarKind::Float), _) => self.each(e, [value], |[x]| format!("{x}.to_int_precise::<S::{ty}s>()")),
            (_, ScalarKind::Float) => self.each(e, [value], |[x]| format!("{x}.to_float::<S::f32s>()")),
            _ => self.each(e, [value], |[x]| bitcast(to, x)),
        }
    }
}

/// A comparison's symbol, and its name on lanes.
fn comparison(op: BinaryOperator) -> Option<(&'static str, &'static str)> {
    Some(match op {
        BinaryOperator::Equal => ("==", "eq"),
        BinaryOperator::NotEqual => ("!=", "ne"),
        BinaryOperator::Less => ("<", "lt"),
        BinaryOperator::LessEqual => ("<=", "le"),
        BinaryOperator::Greater => (">", "gt"),
        BinaryOperator::GreaterEqual => (">=", "ge"),
        _ => return None,
    })
}

/// Scalar code for one word of a uniform buffer.
pub fn uniform(buffer: &str, word: u32, kind: ScalarKind) -> String {
    format!("bytemuck::cast::<u32, {}>(g.{buffer}[{word}])", scalar_name(kind))
}
