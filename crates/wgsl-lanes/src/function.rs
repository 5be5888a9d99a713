//! Translates a function's statements. Control flow becomes the lane mask `m`: a store blends under it,
//! an `if` or a `switch` splits it, and `break`, `continue` and `return` take lanes out of it.

use std::collections::HashMap;

use naga::{BinaryOperator, Block, Expression, Function, Handle, Literal, Module, Span, Statement};
use naga::{SwitchCase, SwitchValue, Type, TypeInner};

use crate::expression::Expressions;
use crate::layout::{self, Leaf, lane_type, name};
use crate::place::{Candidate, Place};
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
        _ => Err(shader.source.report(span, &layout::no_such_type())),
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

    /// A block that may start with no lanes.
    fn guarded(&mut self, block: &Block) -> Result<String, String> {
        let guard = if self.size(block) < BRANCH_SIZE { "" } else { "if m.any_true()" };
        Ok(format!("{guard} {{ {} }}", self.skippable(block)?))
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
            Statement::Switch { selector, cases } => self.switch(*selector, cases)?,
            Statement::Loop { body, continuing, break_if } => self.repeat(body, continuing, *break_if)?,
            Statement::Break => "broken |= m; m = none;".into(),
            Statement::Continue => "continued |= m; m = none;".into(),
            Statement::Return { value: None } => "m = none;".into(),
            Statement::Return { value: Some(value) } => {
                let store = self.store("result", *value, self.has_returned)?;
                self.has_returned = true;
                store + " m = none;"
            }
            Statement::Store { pointer, value } => {
                let candidates = expressions.candidates(*pointer)?;
                candidates.iter().map(|candidate| self.store_at(candidate, *value, span)).collect::<Result<_, _>>()?
            }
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

    fn store_at(
        &self,
        Candidate { place, masks }: &Candidate,
        value: Handle<Expression>,
        span: Span,
    ) -> Result<String, String> {
        let store = match place {
            // Outside all branches, the lanes that are off will never read a local again.
            Place::Local(path) => self.store(path, value, self.divergence > 0 || !masks.is_empty())?,
            Place::Borrowed(path) => self.store(path, value, true)?,
            Place::Uniform { .. } => return Err(self.expressions.refuse(span, "this store")),
        };
        Ok(if masks.is_empty() { store } else { format!("{{ let m = m & {}; {store} }}", masks.join(" & ")) })
    }

    fn store(&self, place: &str, value: Handle<Expression>, blend: bool) -> Result<String, String> {
        let (ty, value) = (self.expressions.ty(value), self.expressions.value(value)?);
        if !blend {
            return Ok(format!("{place} = {value};"));
        }
        let leaves = layout::leaves(&self.expressions.shader.module, ty);
        let blends = leaves.iter().map(|Leaf { path, kind, .. }| {
            let old = format!("{place}{path}");
            format!("{old} = {}; ", layout::blend(*kind, "m", &format!("new{path}"), &old))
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
        let (mut first, second) = (self.guarded(accept)?, self.guarded(reject)?);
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

    /// Runs each case in turn, for its own lanes and those that fall through to it. A `break` in a case ends the
    /// `switch`, so this `broken` hides that of a loop around it.
    fn switch(&mut self, selector: Handle<Expression>, cases: &[SwitchCase]) -> Result<String, String> {
        let matching = |case: &SwitchCase| match case.value {
            SwitchValue::I32(value) => Some(format!("selector.simd_eq({value}i32)")),
            SwitchValue::U32(value) => Some(format!("selector.simd_eq({value}u32)")),
            SwitchValue::Default => None,
        };
        let listed = cases.iter().filter_map(matching).fold("none".to_string(), |all, one| format!("{all} | {one}"));
        let mut out = String::new();
        self.divergence += 1;
        for case in cases {
            let chosen = matching(case).unwrap_or_else(|| format!("!({listed})"));
            let end = if case.fall_through { "" } else { "broken |= m; m = none;" };
            out += &format!("m |= before & {chosen}; {} {end}\n", self.guarded(&case.body)?);
        }
        self.divergence -= 1;
        Ok(format!(
            "{{ let (before, selector) = (m, {}); let mut broken = none; m = none;\n{out}m = broken; }}",
            self.expressions.value(selector)?
        ))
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
            Statement::Emit(range) => range.clone().map(|e| self.expressions.cost(e)).sum(),
            Statement::Block(block) => self.size(block),
            Statement::If { accept, reject, .. } => self.size(accept) + self.size(reject),
            Statement::Switch { cases, .. } => cases.iter().map(|case| self.size(&case.body)).sum(),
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
        Statement::Switch { cases, .. } => cases.iter().map(|case| calls_to(callee, &case.body)).sum(),
        Statement::If { accept: first, reject: second, .. }
        | Statement::Loop { body: first, continuing: second, .. } => calls_to(callee, first) + calls_to(callee, second),
        _ => 0,
    };
    block.iter().map(calls).sum()
}

/// Whether some lanes that start a statement may not reach the next one.
fn drops_lanes(statement: &Statement) -> bool {
    /// `break` and `continue` count unless they end a statement within the outermost one.
    fn leaves(statement: &Statement, break_counts: bool, continue_counts: bool) -> bool {
        let any = |block: &Block, breaks, continues| block.iter().any(|inner| leaves(inner, breaks, continues));
        match statement {
            Statement::Return { .. } => true,
            Statement::Break => break_counts,
            Statement::Continue => continue_counts,
            Statement::Block(block) => any(block, break_counts, continue_counts),
            Statement::If { accept, reject, .. } => {
                [accept, reject].iter().any(|it| any(it, break_counts, continue_counts))
            }
            Statement::Switch { cases, .. } => cases.iter().any(|case| any(&case.body, false, continue_counts)),
            Statement::Loop { body, .. } => any(body, false, false),
            _ => false,
        }
    }
    leaves(statement, true, true)
}
