//! Translates a function's statements. Control flow becomes the lane mask `m`: a store blends under it,
//! an `if` splits it, and `break`, `continue` and `return` take lanes out of it.

use std::collections::HashMap;

use naga::{
    BinaryOperator, Block, Expression, Function, Handle, Literal, Module, ScalarKind, Span, Statement, Type, TypeInner,
};

use crate::expression::{Expressions, Place};
use crate::layout::{self, Leaf, lane_type, name};
use crate::source::Shader;

/// The work in each inlined function so far, in scalar operations, with what it inlines.
pub type Sizes = HashMap<Handle<Function>, usize>;

/// Smaller functions are always inlined. Forcing larger ones multiplies the build time and gains nothing.
const INLINE_SIZE: usize = 400;
/// The same for a function with one caller, which is not copied, unless it has a loop to pay for the call.
const INLINE_ONCE_SIZE: usize = 3000;
/// A call that would move this many vectors through memory is inlined at any size, as shading is bound by stores.
const INLINE_TRAFFIC: usize = 32;
/// Smaller blocks run even with no lanes, which costs less than a mispredicted branch.
const BRANCH_SIZE: usize = 24;

struct Translator<'a> {
    expressions: Expressions<'a>,
    sizes: &'a Sizes,
    /// How many loops and lane-dependent branches are around the statement at hand.
    divergence: usize,
    /// Whether some lanes may have stored their result already.
    has_returned: bool,
    labels: usize,
}

pub fn translate(shader: &Shader, handle: Handle<Function>, sizes: &mut Sizes) -> Result<String, String> {
    let module = &shader.module;
    let function = &module.functions[handle];
    let expressions = Expressions { shader, function, info: &shader.info[handle] };
    let mut translator = Translator { expressions, sizes, divergence: 0, has_returned: false, labels: 0 };
    let plain = |ty: &TypeInner, span: Span| match *ty {
        TypeInner::Pointer { base, .. } if layout::is_plain(module, &module.types[base].inner) => {
            Ok(lane_type(module, ty))
        }
        _ if layout::is_plain(module, ty) => Ok(lane_type(module, ty)),
        _ => Err(shader.source.report(span, "the CPU backend has no such type")),
    };

    let span = module.functions.get_span(handle);
    let mut arguments = String::new();
    for (i, argument) in function.arguments.iter().enumerate() {
        let ty = &module.types[argument.ty].inner;
        arguments += &format!(", a{i}: {}{}", layout::borrow(ty), plain(ty, span)?);
    }
    let (result_type, result) = match function.result.as_ref().map(|result| &module.types[result.ty].inner) {
        Some(ty) => (plain(ty, span)?, layout::zero(module, ty)),
        None => ("()".into(), "()".into()),
    };
    let mut locals = String::new();
    for (local, variable) in function.local_variables.iter() {
        let ty = &module.types[variable.ty].inner;
        let lanes = plain(ty, function.local_variables.get_span(local))?;
        let start = variable.init.map_or(Ok(layout::zero(module, ty)), |init| translator.expressions.constant(init))?;
        locals += &format!("let mut v{}: {lanes} = {start};\n", local.index());
    }
    let body = translator.skippable(&function.body)?;

    let size = translator.size(&function.body);
    let inline = is_worth_inlining(module, handle, size);
    let (attribute, prologue) = if inline { ("inline(always)", "") } else { ("simd", "align_stack();") };
    sizes.extend(inline.then_some((handle, size)));
    Ok(format!(
        "#[{attribute}]\npub fn {}<S: Simd>(s: S, g: &Globals, m: S::mask32s{arguments}) -> {result_type} {{\n\
         {prologue}let mut m = m; let none = splat_bool(s, false); let mut result: {result_type} = {result};\n\
         {locals}{body}\nresult\n}}\n",
        name(&function.name)
    ))
}

fn is_worth_inlining(module: &Module, handle: Handle<Function>, size: usize) -> bool {
    let function = &module.functions[handle];
    let calls: usize = module.functions.iter().map(|(_, caller)| calls_to(handle, &caller.body)).sum();
    let has_loop = function.body.iter().any(|statement| matches!(statement, Statement::Loop { .. }));
    let vectors = |ty: Handle<Type>| match module.types[ty].inner {
        TypeInner::Pointer { base, .. } => layout::leaves(module, &module.types[base].inner).len(),
        ref plain => layout::leaves(module, plain).len(),
    };
    let types = function.arguments.iter().map(|it| it.ty).chain(function.result.as_ref().map(|it| it.ty));
    let traffic: usize = types.map(vectors).sum();
    size < INLINE_SIZE || !has_loop && (traffic >= INLINE_TRAFFIC || calls == 1 && size < INLINE_ONCE_SIZE)
}

impl Translator<'_> {
    /// A block that ends early once it has no lanes left.
    fn skippable(&mut self, block: &Block) -> Result<String, String> {
        let label = self.new_label();
        Ok(format!("{label}: {{\n{}}}", self.statements(block, &format!("if !m.any_true() {{ break {label}; }}\n"))?))
    }

    fn new_label(&mut self) -> String {
        self.labels += 1;
        format!("'label{}", self.labels)
    }

    fn statements(&mut self, block: &Block, after_exit: &str) -> Result<String, String> {
        let mut out = String::new();
        for (i, (statement, span)) in block.span_iter().enumerate() {
            out += &self.statement(statement, *span, &block[..i])?;
            out += "\n";
            if drops_lanes(statement) && self.size(&block[i + 1..]) >= BRANCH_SIZE {
                out += after_exit;
            }
        }
        Ok(out)
    }

    fn statement(&mut self, statement: &Statement, span: Span, earlier: &[Statement]) -> Result<String, String> {
        let expressions = self.expressions;
        Ok(match statement {
            Statement::Emit(range) => range.clone().map(|e| expressions.emit(e)).collect::<Result<_, _>>()?,
            Statement::Block(block) => self.skippable(block)?,
            Statement::If { condition, accept, reject } => self.branch(*condition, accept, reject, earlier)?,
            Statement::Loop { body, continuing, break_if } => self.repeat(body, continuing, *break_if)?,
            Statement::Break => "broken |= m; m = none;".into(),
            Statement::Continue => "continued |= m; m = none;".into(),
            Statement::Return { value: None } => "m = none;".into(),
            Statement::Return { value: Some(value) } => {
                let store = self.store("result", *value, self.has_returned)?;
                self.has_returned = true;
                store + " m = none;"
            }
            Statement::Store { pointer, value } => match expressions.place(*pointer)? {
                // Outside all branches, the lanes that are off will never read a local again.
                Place::Local(path) => self.store(&path, *value, self.divergence > 0)?,
                Place::Borrowed(path) => self.store(&path, *value, true)?,
                Place::Uniform { .. } => return Err(expressions.refuse(span, "this store")),
            },
            Statement::Call { function, arguments, result } => {
                // A struct that was loaded just now needs no copy, unless the callee can change it.
                let writes = arguments.iter().any(|argument| expressions.ty(*argument).pointer_space().is_some());
                let is_fresh = |argument| {
                    !writes
                        && matches!(earlier.last(), Some(Statement::Emit(range)) if range.clone().any(|e| e == argument))
                };
                let argument = |it| match self.sizes.contains_key(function) {
                    true => expressions.argument(it, is_fresh(it)),
                    false => expressions.copied_argument(it),
                };
                let arguments = arguments.iter().map(|&it| Ok(format!(", {}", argument(it)?)));
                let arguments: String = arguments.collect::<Result<_, String>>()?;
                let result = result.map_or(String::new(), |result| format!("let e{} = ", result.index()));
                format!("{result}{}(s, g, m{arguments});", name(&expressions.shader.module.functions[*function].name))
            }
            _ => return Err(expressions.refuse(span, "this statement")),
        })
    }

    fn store(&self, place: &str, value: Handle<Expression>, blend: bool) -> Result<String, String> {
        let (ty, value) = (self.expressions.ty(value), self.expressions.value(value)?);
        if !blend {
            return Ok(format!("{place} = {value};"));
        }
        let leaves = layout::leaves(&self.expressions.shader.module, ty);
        let blends = leaves.iter().map(|Leaf { path, kind, .. }| match kind {
            ScalarKind::Bool => format!("{place}{path} = (m & new{path}) | (!m & {place}{path}); "),
            _ => format!("{place}{path} = blend(s, m, new{path}, {place}{path}); "),
        });
        Ok(format!("{{ let new = {value}; {}}}", blends.collect::<String>()))
    }

    fn branch(
        &mut self,
        condition: Handle<Expression>,
        accept: &Block,
        reject: &Block,
        earlier: &[Statement],
    ) -> Result<String, String> {
        if let Some(condition) = self.expressions.shared(condition) {
            return Ok(format!(
                "if {condition} {{ {} }} else {{ {} }}",
                self.skippable(accept)?,
                self.skippable(reject)?
            ));
        }
        self.divergence += 1;
        let mut side = |block: &Block| {
            let guard = if self.size(block) < BRANCH_SIZE { "" } else { "if m.any_true()" };
            Ok::<_, String>(format!("{guard} {{ {} }}", self.skippable(block)?))
        };
        let (mut first, second) = (side(accept)?, side(reject)?);
        if let Some(precondition) = self.precondition(condition, earlier) {
            first = format!("if {precondition} {{ {first} }}");
        }
        self.divergence -= 1;
        let after = if accept.iter().chain(reject).any(drops_lanes) { "m | accepted" } else { "before" };
        Ok(format!(
            "{{ let (before, condition) = (m, {}); m &= condition; {first}\n\
             let accepted = m; m = before & !condition; {second} m = {after}; }}",
            self.expressions.value(condition)?
        ))
    }

    /// What all lanes share of a condition such as `HAS_MAPS && ...`. Where that is false, even a small block is skipped.
    fn precondition(&self, condition: Handle<Expression>, earlier: &[Statement]) -> Option<String> {
        let all = &self.expressions.function.expressions;
        let of = |part| self.expressions.shared(part).or_else(|| self.precondition(part, earlier));
        match all[condition] {
            Expression::Binary { op: BinaryOperator::And | BinaryOperator::LogicalAnd, left, right } => {
                of(left).or_else(|| of(right))
            }
            // naga writes `a && b` as `if a { local = b; } else { local = false; }`.
            Expression::Load { pointer: local } => {
                let place = earlier.iter().rposition(|statement| !matches!(statement, Statement::Emit(_)))?;
                let Statement::If { condition, reject, .. } = &earlier[place] else { return None };
                let [Statement::Store { pointer, value }] = reject[..] else { return None };
                let is_and = pointer == local && all[value] == Expression::Literal(Literal::Bool(false));
                is_and.then(|| {
                    self.expressions.shared(*condition).or_else(|| self.precondition(*condition, &earlier[..place]))
                })?
            }
            _ => None,
        }
    }

    fn repeat(
        &mut self,
        body: &Block,
        continuing: &Block,
        until: Option<Handle<Expression>>,
    ) -> Result<String, String> {
        self.divergence += 1;
        // A later turn must not overwrite the result of an earlier one.
        self.has_returned = true;
        let label = self.new_label();
        let body = self.statements(body, &format!("if !(m | continued).any_true() {{ break {label}; }}\n"))?;
        let mut continuing = self.statements(continuing, "")?;
        if let Some(condition) = until {
            continuing += &format!("broken |= m & {0}; m &= !{0};", self.expressions.value(condition)?);
        }
        self.divergence -= 1;
        Ok(format!(
            "{{ let mut broken = none; {label}: while m.any_true() {{ let mut continued = none;\n\
             {body}m |= continued;\n{continuing}}} m = broken; }}"
        ))
    }

    fn size(&self, block: &[Statement]) -> usize {
        let scalars = |e| layout::leaves(&self.expressions.shader.module, self.expressions.ty(e)).len();
        let size = |statement: &Statement| match statement {
            Statement::Emit(range) => range.clone().filter(|e| self.expressions.computes(*e)).map(scalars).sum(),
            Statement::Block(block) => self.size(block),
            Statement::If { accept, reject, .. } => self.size(accept) + self.size(reject),
            Statement::Loop { body, continuing, .. } => BRANCH_SIZE + self.size(body) + self.size(continuing),
            Statement::Store { value, .. } | Statement::Return { value: Some(value) } => scalars(*value),
            Statement::Call { function, .. } => self.sizes.get(function).copied().unwrap_or(BRANCH_SIZE),
            _ => 0,
        };
        block.iter().map(size).sum()
    }
}

fn calls_to(callee: Handle<Function>, block: &Block) -> usize {
    let calls = |statement: &Statement| match statement {
        Statement::Call { function, .. } => usize::from(*function == callee),
        Statement::Block(block) => calls_to(callee, block),
        Statement::If { accept: first, reject: second, .. }
        | Statement::Loop { body: first, continuing: second, .. } => calls_to(callee, first) + calls_to(callee, second),
        _ => 0,
    };
    block.iter().map(calls).sum()
}

/// Whether some lanes that start a statement may not reach the next one.
fn drops_lanes(statement: &Statement) -> bool {
    fn leaves(statement: &Statement, in_loop: bool) -> bool {
        match statement {
            Statement::Return { .. } => true,
            Statement::Break | Statement::Continue => !in_loop,
            Statement::Block(block) => block.iter().any(|inner| leaves(inner, in_loop)),
            Statement::If { accept, reject, .. } => accept.iter().chain(reject).any(|inner| leaves(inner, in_loop)),
            Statement::Loop { body, .. } => body.iter().any(|inner| leaves(inner, true)),
            _ => false,
        }
    }
    leaves(statement, false)
}
