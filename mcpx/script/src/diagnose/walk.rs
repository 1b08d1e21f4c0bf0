//! Parses a script and walks its tree. Deep nesting overflows the stack here: see `isolate`.

use std::collections::{HashMap, HashSet};

use oxc::allocator::Allocator;
use oxc::ast::ast::{self, BindingPattern, Expression, ObjectPropertyKind, PropertyKind};
use oxc::ast_visit::{Visit, walk};
use oxc::diagnostics::OxcDiagnostic;
use oxc::parser::{ParseOptions, Parser};
use oxc::semantic::{ScopeFlags, Scoping, SemanticBuilder, SymbolFlags, SymbolId};
use oxc::span::{GetSpan, SourceType, Span};
use oxc::syntax::operator::UnaryOperator;
use serde_json::Value;

use super::argument::{Argument, Shape};
use super::outline::{Call, Outline};

/// The depth in an argument below which values are taken as unknown.
const MAX_ARGUMENT_DEPTH: usize = 16;
/// The most walks of the tree. Each follows a `try` one function deeper.
const MAX_PASSES: usize = 8;
/// The members that any object has, which name no tool.
const INHERITED: [&str; 4] = [
    "hasOwnProperty",
    "propertyIsEnumerable",
    "toString",
    "valueOf",
];

pub(super) fn outline(source: &str) -> Outline {
    let allocator = Allocator::default();
    let options = ParseOptions {
        allow_return_outside_function: true,
        ..ParseOptions::default()
    };
    let parser = Parser::new(&allocator, source, SourceType::ts().with_module(true));
    let parsed = parser.with_options(options).parse();
    let builder = SemanticBuilder::new().with_check_syntax_error(true);
    let analysed = builder.build(&parsed.program);
    let errors = parsed.diagnostics.errors();
    let errors = errors.chain(analysed.diagnostics.errors());

    let mut walker = Walker {
        scoping: analysed.semantic.into_scoping(),
        ..Walker::default()
    };
    // What a name is, and how it is used, may show only below the place where that matters.
    let mut known = None;
    for _ in 0..MAX_PASSES {
        (walker.calls, walker.has_probed) = (Vec::new(), false);
        walker.visit_program(&parsed.program);
        let learnt = walker.probes.len() + walker.guarded.len() + walker.catchers.len();
        if known.replace(learnt) == Some(learnt) {
            break;
        }
    }
    walker.calls.sort_by_key(|call| call.offset);
    Outline {
        syntax_errors: errors.map(offset_and_message).collect(),
        calls: walker.calls,
    }
}

fn offset_and_message(error: &OxcDiagnostic) -> (u32, String) {
    let primary = error.labels.iter().find(|label| label.primary());
    let offsets = error.labels.iter().map(|label| label.offset());
    let offset = primary.map(|label| label.offset()).or(offsets.max());
    (offset.unwrap_or_default(), error.message.to_string())
}

/// One of mcpx's globals, or a member of one.
#[derive(Clone)]
enum Global {
    /// `globalThis`.
    Root,
    CallFunction,
    Tools,
    Namespace(String),
    Tool(String, Option<String>),
}

impl Global {
    fn member(self, name: Option<&str>) -> Option<Self> {
        match (self, name) {
            (_, Some(name)) if INHERITED.contains(&name) => None,
            (Self::Root, Some("globalThis")) => Some(Self::Root),
            (Self::Root, Some("call")) => Some(Self::CallFunction),
            (Self::Root, Some("tools")) => Some(Self::Tools),
            (Self::Tools, Some(name)) => Some(Self::Namespace(name.to_owned())),
            (Self::Namespace(namespace), name) => {
                Some(Self::Tool(namespace, name.map(str::to_owned)))
            }
            _ => None,
        }
    }
}

#[derive(Default)]
struct Walker {
    scoping: Scoping,
    aliases: HashMap<SymbolId, Global>,
    constants: HashMap<SymbolId, Shape>,
    calls: Vec<Call>,
    /// How many constructs around this place let a call fail.
    guards: usize,
    /// How often `tools`, or a part of it, has been looked at and not called.
    mentions: usize,
    /// Whether the script assigns to `tools`, which may then hold anything.
    is_patched: bool,
    /// Whether an earlier `if` has looked at the tools, and may have left if one is not there.
    has_probed: bool,
    /// How many `await`s have been passed, and how many places that catch.
    awaits: usize,
    handlers: usize,
    /// The variables that tell what tools there are.
    probes: HashSet<SymbolId>,
    /// The functions and promises that are used where a call may fail.
    guarded: HashSet<SymbolId>,
    /// The functions that catch something, which may be the failure of what they are given.
    catchers: HashSet<SymbolId>,
}

impl Walker {
    /// A name's symbol. `None` for a global, even one that the script declares to the compiler.
    fn symbol(&self, name: &ast::IdentifierReference<'_>) -> Option<SymbolId> {
        let reference = self.scoping.get_reference(name.reference_id.get()?);
        let symbol = reference.symbol_id()?;
        let flags = self.scoping.symbol_flags(symbol);
        (!flags.contains(SymbolFlags::Ambient)).then_some(symbol)
    }

    fn resolve(&self, expression: &Expression<'_>) -> Option<Global> {
        // A chain of members is followed no further than the longest that mcpx's globals have.
        let (mut expression, mut names) = (expression.get_inner_expression(), Vec::new());
        while let Some(member) = expression.as_member_expression()
            && names.len() < 3
        {
            names.push(match member {
                ast::MemberExpression::ComputedMemberExpression(it) => self.text(&it.expression),
                _ => member.static_property_name().map(str::to_owned),
            });
            expression = member.object().get_inner_expression();
        }
        let Expression::Identifier(name) = expression else {
            return None;
        };
        let root = match self.symbol(name) {
            Some(symbol) => self.aliases.get(&symbol).cloned(),
            None => Global::Root.member(Some(name.name.as_str())),
        };
        let mut names = names.iter().rev();
        names.try_fold(root?, |global, name| global.member(name.as_deref()))
    }

    fn is_fixed(&self, symbol: SymbolId) -> bool {
        !self.scoping.symbol_is_mutated(symbol)
            && self.scoping.symbol_redeclarations(symbol).is_empty()
    }

    fn bind(&mut self, pattern: &BindingPattern<'_>, global: Global) {
        match pattern {
            BindingPattern::BindingIdentifier(name) => {
                if let Some(symbol) = name.symbol_id.get().filter(|id| self.is_fixed(*id)) {
                    self.aliases.insert(symbol, global);
                }
            }
            BindingPattern::ObjectPattern(object) => {
                for property in &object.properties {
                    let name = property.key.static_name();
                    if let Some(part) = global.clone().member(name.as_deref()) {
                        self.bind(&property.value, part);
                    }
                }
            }
            _ => {}
        }
    }

    fn text(&self, expression: &Expression<'_>) -> Option<String> {
        let value = self.argument(expression, MAX_ARGUMENT_DEPTH);
        Some(value.scalar()?.as_str()?.to_owned())
    }

    fn argument(&self, expression: &Expression<'_>, depth: usize) -> Argument {
        at(expression.span(), self.shape(expression, depth))
    }

    fn shape(&self, expression: &Expression<'_>, depth: usize) -> Shape {
        let number = |value: f64| match value as i64 {
            whole if whole as f64 == value => Shape::Scalar(whole.into()),
            _ if value.is_finite() => Shape::Scalar(value.into()),
            _ => Shape::Unknown,
        };
        match expression.get_inner_expression() {
            Expression::NullLiteral(_) => Shape::Scalar(Value::Null),
            Expression::BooleanLiteral(it) => Shape::Scalar(it.value.into()),
            Expression::NumericLiteral(it) => number(it.value),
            Expression::StringLiteral(it) => Shape::Scalar(it.value.as_str().into()),
            Expression::TemplateLiteral(it) => it
                .single_quasi()
                .map_or(Shape::Text, |text| Shape::Scalar(text.as_str().into())),
            Expression::UnaryExpression(it) => match (it.operator, &it.argument) {
                (UnaryOperator::UnaryNegation, Expression::NumericLiteral(it)) => number(-it.value),
                _ => Shape::Unknown,
            },
            Expression::Identifier(name) => match self.symbol(name) {
                None if name.name.as_str() == "undefined" => Shape::Undefined,
                symbol => match symbol.and_then(|id| self.constants.get(&id)) {
                    Some(Shape::Array(_) | Shape::Object(_)) if depth > 0 => Shape::Unknown,
                    known => known.cloned().unwrap_or(Shape::Unknown),
                },
            },
            _ if depth >= MAX_ARGUMENT_DEPTH => Shape::Unknown,
            Expression::ArrayExpression(array) => {
                let items = array.elements.iter().map(|item| item.as_expression());
                let items = items.map(|item| Some(self.argument(item?, depth + 1)));
                let items: Option<Vec<_>> = items.collect();
                items.map_or(Shape::Unknown, Shape::Array)
            }
            Expression::ObjectExpression(object) => {
                let members = object.properties.iter();
                Shape::Object(members.map(|one| self.property(one, depth + 1)).collect())
            }
            _ => Shape::Unknown,
        }
    }

    fn property(&self, it: &ObjectPropertyKind<'_>, depth: usize) -> (Option<String>, Argument) {
        let plain = it.as_property();
        let plain = plain.filter(|field| field.kind == PropertyKind::Init && !field.method);
        match plain.and_then(|field| Some((field.key.static_name()?, &field.value))) {
            Some((name, value)) => (Some(name.into_owned()), self.argument(value, depth)),
            None => (None, at(it.span(), Shape::Unknown)),
        }
    }

    fn tool_call(&self, call: &ast::CallExpression<'_>, callee: Global) -> Option<Call> {
        let text = |place: usize| self.text(call.arguments.get(place)?.as_expression()?);
        let (namespace, tool, place) = match callee {
            Global::Tool(namespace, tool) => (namespace, tool, 0),
            Global::CallFunction => {
                let first = text(0)?;
                match (first.split_once('.'), text(1)) {
                    (Some((namespace, tool)), None) => (namespace.into(), Some(tool.into()), 1),
                    (_, tool) => (first.clone(), tool, 2),
                }
            }
            _ => return None,
        };
        let read = |given: &ast::Argument<'_>| match given.as_expression() {
            Some(expression) => self.argument(expression, 0),
            None => at(given.span(), Shape::Unknown),
        };
        let is_optional = call.optional || is_optional(&call.callee);
        Some(Call {
            offset: call.span.start,
            namespace,
            tool,
            argument: call.arguments.get(place).map(read).unwrap_or_default(),
            is_guarded: self.guards > 0 || self.is_patched || self.has_probed || is_optional,
        })
    }

    fn guarded_if(&mut self, is_guarded: bool, visit: impl FnOnce(&mut Self)) {
        self.guards += usize::from(is_guarded);
        visit(self);
        self.guards -= usize::from(is_guarded);
    }

    fn expression(&mut self, is_guarded: bool, it: &Expression<'_>) {
        self.guarded_if(is_guarded, |walker| walker.visit_expression(it));
    }

    /// Visits a function, which is as guarded as any use of its name.
    fn function(&mut self, name: Option<SymbolId>, visit: impl FnOnce(&mut Self)) {
        let before = self.handlers;
        self.guarded_if(name.is_some_and(|id| self.guarded.contains(&id)), visit);
        self.catchers
            .extend(name.filter(|_| self.handlers > before));
    }

    /// Whether a callee may catch the failure of its arguments. Any imported function may.
    fn may_catch(&self, callee: &Expression<'_>) -> bool {
        let name = callee.get_identifier_reference();
        name.and_then(|name| self.symbol(name)).is_some_and(|id| {
            let is_imported = self.scoping.symbol_flags(id).contains(SymbolFlags::Import);
            is_imported || self.catchers.contains(&id)
        })
    }

    /// The value of a condition that is a boolean constant, or the negation of one.
    fn truth(&self, condition: &Expression<'_>) -> Option<bool> {
        match condition.get_inner_expression() {
            Expression::UnaryExpression(it) if it.operator == UnaryOperator::LogicalNot => {
                self.truth(&it.argument).map(|truth| !truth)
            }
            other => self.argument(other, MAX_ARGUMENT_DEPTH).scalar()?.as_bool(),
        }
    }

    /// Visits a condition, and says whether it looks at what tools there are.
    fn probes(&mut self, condition: &Expression<'_>) -> bool {
        let before = self.mentions;
        self.visit_expression(condition);
        self.mentions > before
    }
}

fn at(span: Span, shape: Shape) -> Argument {
    let span = Some((span.start, span.end));
    Argument { shape, span }
}

fn is_optional(callee: &Expression<'_>) -> bool {
    let member = callee.get_inner_expression().as_member_expression();
    member.is_some_and(|node| node.optional() || is_optional(node.object()))
}

/// Whether the call handles the failure of the promise that it is a method of, and of those that
/// it is given.
fn catches(call: &ast::CallExpression<'_>) -> Option<(bool, bool)> {
    match call.callee.as_member_expression()?.static_property_name()? {
        "catch" => Some((true, false)),
        "then" => Some((call.arguments.len() > 1, false)),
        "allSettled" | "any" => Some((false, true)),
        _ => None,
    }
}

impl<'a> Visit<'a> for Walker {
    fn visit_expression(&mut self, it: &Expression<'a>) {
        if let Expression::Identifier(name) = it {
            let symbol = self.symbol(name);
            let is_probe = symbol.is_some_and(|id| self.probes.contains(&id));
            self.mentions += usize::from(is_probe || self.resolve(it).is_some());
            self.guarded.extend(symbol.filter(|_| self.guards > 0));
        }
        self.awaits += usize::from(matches!(it, Expression::AwaitExpression(_)));
        walk::walk_expression(self, it);
    }

    fn visit_function(&mut self, it: &ast::Function<'a>, flags: ScopeFlags) {
        let name = it.id.as_ref().and_then(|name| name.symbol_id.get());
        self.function(name, |walker| walk::walk_function(walker, it, flags));
    }

    fn visit_call_expression(&mut self, it: &ast::CallExpression<'a>) {
        let global = self.resolve(&it.callee);
        let is_global = global.is_some();
        let (catches_own, catches_given) = catches(it).filter(|_| !is_global).unwrap_or_default();
        let call = global.and_then(|callee| self.tool_call(it, callee));
        self.calls.extend(call);
        self.handlers += usize::from(catches_own || catches_given);
        let catches_given = catches_given || self.may_catch(&it.callee);
        let mentions = self.mentions;
        self.expression(catches_own, &it.callee);
        if is_global {
            self.mentions = mentions;
        }
        self.guarded_if(catches_given, |this| this.visit_arguments(&it.arguments));
    }

    fn visit_variable_declarator(&mut self, it: &ast::VariableDeclarator<'a>) {
        let name = it.id.get_binding_identifier();
        let symbol = name.and_then(|name| name.symbol_id.get());
        let (first, awaits, mentions) = (self.calls.len(), self.awaits, self.mentions);
        let is_function = it.init.as_ref().is_some_and(Expression::is_function);
        self.function(symbol.filter(|_| is_function), |walker| {
            walk::walk_variable_declarator(walker, it);
        });
        // A promise fails where it is awaited.
        if self.awaits == awaits && symbol.is_some_and(|id| self.guarded.contains(&id)) {
            for call in &mut self.calls[first..] {
                call.is_guarded = true;
            }
        }
        let Some(value) = &it.init else { return };
        if self.mentions > mentions && self.resolve(value).is_none() {
            self.probes.extend(symbol);
        }
        if let Some(global) = self.resolve(value) {
            self.bind(&it.id, global);
        } else if let Some(symbol) = symbol.filter(|id| self.is_fixed(*id)) {
            let shape = self.shape(value, 0);
            // Any second use of an object or an array might change it.
            let is_used_once = self.scoping.get_resolved_reference_ids(symbol).len() == 1;
            if is_used_once || matches!(shape, Shape::Scalar(_) | Shape::Text) {
                self.constants.insert(symbol, shape);
            }
        }
    }

    fn visit_assignment_expression(&mut self, it: &ast::AssignmentExpression<'a>) {
        if let Some(member) = it.left.as_member_expression() {
            let owner = self.resolve(member.object());
            let target = owner.and_then(|global| global.member(member.static_property_name()));
            self.is_patched |= target.is_some();
        }
        walk::walk_assignment_expression(self, it);
    }

    fn visit_try_statement(&mut self, it: &ast::TryStatement<'a>) {
        let has_handler = it.handler.is_some();
        self.handlers += usize::from(has_handler);
        self.guarded_if(has_handler, |this| this.visit_block_statement(&it.block));
        if let Some(handler) = &it.handler {
            self.visit_catch_clause(handler);
        }
        if let Some(finalizer) = &it.finalizer {
            self.visit_block_statement(finalizer);
        }
    }

    fn visit_if_statement(&mut self, it: &ast::IfStatement<'a>) {
        self.has_probed |= self.probes(&it.test);
        let truth = self.truth(&it.test);
        let branches = [Some(&it.consequent), it.alternate.as_ref()];
        for (branch, taken_if) in branches.into_iter().flatten().zip([true, false]) {
            let is_dead = truth == Some(!taken_if);
            self.guarded_if(is_dead, |walker| walker.visit_statement(branch));
        }
    }

    fn visit_conditional_expression(&mut self, it: &ast::ConditionalExpression<'a>) {
        let (probes, truth) = (self.probes(&it.test), self.truth(&it.test));
        for (branch, taken_if) in [(&it.consequent, true), (&it.alternate, false)] {
            self.expression(probes || truth == Some(!taken_if), branch);
        }
    }

    fn visit_logical_expression(&mut self, it: &ast::LogicalExpression<'a>) {
        let probes = self.probes(&it.left);
        let is_dead =
            !it.operator.is_coalesce() && self.truth(&it.left) == Some(it.operator.is_or());
        self.expression(probes || is_dead, &it.right);
    }
}
