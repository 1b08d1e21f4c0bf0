//! Turns TypeScript into a JavaScript module. Code that exports nothing becomes a function's body.

use std::fmt::Write;
use std::path::Path;

use oxc::allocator::{Allocator, Vec as ArenaVec};
use oxc::ast::ast::{self, Expression, Program, Statement, StringLiteral};
use oxc::ast::builder::AstBuilder;
use oxc::ast_visit::{VisitMut, walk_mut};
use oxc::codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc::diagnostics::Diagnostics;
use oxc::parser::{ParseOptions, Parser};
use oxc::semantic::SemanticBuilder;
use oxc::span::{GetSpan, SourceType};
use oxc::transformer::{TransformOptions, Transformer};
use serde::Serialize;
use serde_json::json;

use super::position_hints::PositionHints;
use crate::protocol::{Place, Position, Role, Unit, position};

#[derive(Default)]
pub(super) struct Generated {
    pub(super) code: String,
    pub(super) positions: Vec<Position>,
}

/// An error in a source, in the form that the parent reports.
#[derive(Debug, Serialize, thiserror::Error)]
#[error("{name}: {message} ({place})")]
pub(super) struct SourceError {
    name: &'static str,
    message: String,
    place: Place,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ImportError {
    /// The parent did not give the file.
    #[error("cannot import `{specifier}`: {cause}")]
    Refused { specifier: String, cause: String },
    #[error(
        "cannot import `{0}`: the sandbox has only relative files, node:fs, node:path and node:process"
    )]
    Unknown(String),
    #[error(transparent)]
    Source(#[from] SourceError),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Import {
    Static,
    Dynamic,
}

/// A function that gives the replacement of a specifier, or nothing to leave it as it is.
pub(super) type Link<'a> = dyn FnMut(&str, Import) -> Result<Option<String>, ImportError> + 'a;

impl SourceError {
    fn at(unit: &Unit, offset: u32, name: &'static str, cause: impl ToString) -> Self {
        let (line, column) = position(&unit.source, offset);
        let (file, line, column) = (unit.label.clone(), line as u32, column as u32);
        let place = Place { file, line, column };
        Self {
            name,
            message: cause.to_string(),
            place,
        }
    }
}

fn check(unit: &Unit, diagnostics: &Diagnostics) -> Result<(), SourceError> {
    let Some(error) = diagnostics.errors().next() else {
        return Ok(());
    };
    // An earlier label points at what the error clashes with, or at a bracket that is still open.
    let offset = error.labels.iter().map(|label| label.offset()).max();
    let offset = offset.unwrap_or(0);
    Err(SourceError::at(unit, offset, "SyntaxError", &error.message))
}

pub(super) fn transpile(unit: &Unit, link: &mut Link<'_>) -> Result<Generated, SourceError> {
    let allocator = Allocator::default();
    let source_type = if unit.label.ends_with(".js") || unit.label.ends_with(".mjs") {
        SourceType::mjs()
    } else {
        SourceType::ts().with_module(true)
    };
    let options = ParseOptions {
        allow_return_outside_function: unit.role != Role::Imported,
        ..ParseOptions::default()
    };
    let parser = Parser::new(&allocator, &unit.source, source_type);
    let parsed = parser.with_options(options).parse();
    check(unit, &parsed.diagnostics)?;
    let mut program = parsed.program;
    if unit.role != Role::Imported
        && let Some((start, end)) = last_object(&program.body, &program)
    {
        let mut unit = unit.clone();
        unit.source.insert(end, ')');
        unit.source.insert_str(start, ";(");
        return transpile(&unit, link);
    }
    program.hashbang = None;

    let analyser = SemanticBuilder::new_compiler().with_enum_eval(true);
    let analysed = analyser.with_check_syntax_error(true).build(&program);
    check(unit, &analysed.diagnostics)?;
    let scoping = analysed.semantic.into_scoping();
    let mut options = TransformOptions::default();
    // What such a phase imports and does not use, the script may.
    options.typescript.only_remove_type_imports = unit.role.shares_names();
    let transformer = Transformer::new(&allocator, Path::new("script.ts"), &options);
    let transformed = transformer.build_with_scoping(scoping, &mut program);
    check(unit, &transformed.diagnostics)?;

    let mut linker = Linker {
        allocator: &allocator,
        link,
        failure: None,
    };
    linker.visit_program(&mut program);
    if let Some((offset, cause)) = linker.failure {
        return Err(SourceError::at(unit, offset, "ImportError", cause));
    }

    PositionHints(AstBuilder::new(&allocator)).visit_program(&mut program);

    let mut generated = Generated::default();
    if unit.source.contains("import.meta") {
        generated.code += &import_meta(unit);
    }
    if unit.role.shares_names() && program.body.iter().any(exports_a_value) {
        generated.code += &share_names(&program);
    }
    if unit.role == Role::Imported || program.body.iter().any(exports_a_value) {
        generated.append(&program);
    } else {
        generated.append_function(program, unit.role, &allocator);
    }
    Ok(generated)
}

/// The offsets for parentheses around the last statement, if that is a block which reads as an
/// object. As a block, `{ a, b }` would give only `b`. It looks where `return_value_of` does.
fn last_object(body: &[Statement<'_>], program: &Program<'_>) -> Option<(usize, usize)> {
    let index = body.iter().rposition(is_not_empty)?;
    let in_branch = |branch: &Statement<'_>| match branch {
        Statement::BlockStatement(block) => last_object(&block.body, program),
        other => last_object(std::slice::from_ref(other), program),
    };
    match &body[index] {
        Statement::BlockStatement(last) => {
            let allocator = Allocator::default();
            let text = last.span.source_text(program.source_text);
            let parser = Parser::new(&allocator, text, program.source_type);
            if parser.parse_expression().is_err() {
                return last_object(&last.body, program);
            }
            // On the line before, where there is one, so that errors keep their columns.
            let previous = body[..index].last();
            let start = previous.map_or(last.span.start, |before| before.span().end);
            Some((start as usize, last.span.end as usize))
        }
        Statement::IfStatement(node) => {
            in_branch(&node.consequent).or_else(|| in_branch(node.alternate.as_ref()?))
        }
        Statement::TryStatement(node) => last_object(&node.block.body, program)
            .or_else(|| last_object(&node.handler.as_ref()?.body.body, program)),
        _ => None,
    }
}

fn exports_a_value(statement: &Statement<'_>) -> bool {
    match statement {
        Statement::ImportDeclaration(_) => false,
        Statement::ExportNamedDeclaration(export) => !export.specifiers.is_empty(),
        other => other.is_module_declaration(),
    }
}

fn import_meta(unit: &Unit) -> String {
    let file = unit.directory.join(&unit.label);
    let url = url::Url::from_file_path(&file).map(String::from);
    let values = json!({
        "url": { "value": url.unwrap_or_default() },
        "filename": { "value": file.to_string_lossy() },
        "dirname": { "value": unit.directory.to_string_lossy() },
        "main": { "value": unit.role == Role::Script },
    });
    format!(
        "Object.entries({values}).forEach((it) => Reflect.defineProperty(import.meta, ...it));\n"
    )
}

/// Code that makes each name of the top level a global.
fn share_names(program: &Program<'_>) -> String {
    let analysed = SemanticBuilder::new().build(program);
    let scoping = analysed.semantic.scoping();
    let mut code = String::new();
    for symbol in scoping.iter_bindings_in(scoping.root_scope_id()) {
        let name = scoping.symbol_name(symbol);
        let _ = write!(
            code,
            "Object.defineProperty(globalThis, \"{name}\", {{ configurable: true, \
             get: () => {name}, set: ($mcpx) => {{ {name} = $mcpx; }} }}); "
        );
    }
    code + "\n"
}

impl Generated {
    fn append(&mut self, program: &Program<'_>) {
        let options = CodegenOptions {
            source_map_path: Some("script.ts".into()),
            comments: CommentOptions::disabled(),
            ..CodegenOptions::default()
        };
        let printed = Codegen::new().with_options(options).build(program);
        let first_line = self.code.matches('\n').count() as u32;
        for token in printed.map.iter().flat_map(|map| map.get_tokens()) {
            self.positions.push([
                first_line + token.get_dst_line(),
                token.get_dst_col(),
                token.get_src_line(),
                token.get_src_col(),
            ]);
        }
        self.code += &printed.code;
    }

    fn append_function<'a>(&mut self, mut program: Program<'a>, role: Role, arena: &'a Allocator) {
        let builder = AstBuilder::new(arena);
        let shared = role.shares_names().then(|| share_names(&program));
        // A lone string parses as a directive.
        let last_directive = program.directives.pop();
        let directive = last_directive.and_then(|last| last.expression.raw);
        program.directives.clear();

        let mut body = ArenaVec::new_in(&builder);
        for statement in std::mem::replace(&mut program.body, ArenaVec::new_in(&builder)) {
            match statement {
                Statement::ImportDeclaration(_) => program.body.push(statement),
                Statement::ExportNamedDeclaration(_) | Statement::EmptyStatement(_) => {}
                _ => body.push(statement),
            }
        }
        self.append(&program);

        let parameters = match role {
            Role::OnSuccess | Role::OnError | Role::Suffix => "result, error",
            _ => "",
        };
        self.code += &format!("export const $body = ({parameters}) => async () => {{\n");
        self.code += &shared.unwrap_or_default();
        match (body.last_mut(), directive) {
            (Some(last), _) => return_value_of(last, &builder),
            (None, Some(text)) => self.code += &format!("return {text};\n"),
            (None, None) => {}
        }
        program.body = body;
        self.append(&program);
        self.code += "};\n";
    }
}

/// Makes a last statement return its last expression, also from a branch of `if` or `try`.
fn return_value_of<'a>(statement: &mut Statement<'a>, builder: &AstBuilder<'a>) {
    let branches = match statement {
        Statement::ExpressionStatement(last) => {
            let null = Expression::new_null_literal(last.span, builder);
            let value = std::mem::replace(&mut last.expression, null);
            *statement = Statement::new_return_statement(last.span, Some(value), builder);
            return;
        }
        Statement::BlockStatement(block) => [last_of(&mut block.body), None],
        Statement::IfStatement(node) => {
            let node = &mut **node;
            [Some(&mut node.consequent), node.alternate.as_mut()]
        }
        Statement::TryStatement(node) => {
            let node = &mut **node;
            let handler = node.handler.as_mut();
            let caught = handler.and_then(|catch| last_of(&mut catch.body.body));
            [last_of(&mut node.block.body), caught]
        }
        _ => return,
    };
    for last in branches.into_iter().flatten() {
        return_value_of(last, builder);
    }
}

fn last_of<'s, 'a>(body: &'s mut [Statement<'a>]) -> Option<&'s mut Statement<'a>> {
    body.iter_mut().rfind(|statement| is_not_empty(statement))
}

fn is_not_empty(statement: &Statement<'_>) -> bool {
    !matches!(statement, Statement::EmptyStatement(_))
}

struct Linker<'a, 'l, 'f> {
    allocator: &'a Allocator,
    link: &'l mut Link<'f>,
    failure: Option<(u32, ImportError)>,
}

impl<'a> Linker<'a, '_, '_> {
    /// Rewrites a specifier. If it now names a generated module, its attributes are dropped.
    fn relink<T>(&mut self, name: &mut StringLiteral<'a>, attributes: &mut Option<T>, how: Import) {
        match (self.link)(name.value.as_str(), how) {
            Ok(Some(generated)) => {
                name.value = self.allocator.alloc_str(&generated).into();
                name.raw = None;
                *attributes = None;
            }
            Ok(None) => {}
            Err(cause) => _ = self.failure.get_or_insert((name.span.start, cause)),
        }
    }
}

impl<'a> VisitMut<'a> for Linker<'a, '_, '_> {
    fn visit_import_declaration(&mut self, node: &mut ast::ImportDeclaration<'a>) {
        self.relink(&mut node.source, &mut node.with_clause, Import::Static);
    }

    fn visit_export_from_declaration(&mut self, node: &mut ast::ExportFromDeclaration<'a>) {
        self.relink(&mut node.source, &mut node.with_clause, Import::Static);
    }

    fn visit_export_all_declaration(&mut self, node: &mut ast::ExportAllDeclaration<'a>) {
        self.relink(&mut node.source, &mut node.with_clause, Import::Static);
    }

    fn visit_import_expression(&mut self, node: &mut ast::ImportExpression<'a>) {
        if let Expression::StringLiteral(specifier) = &mut node.source {
            self.relink(specifier, &mut node.options, Import::Dynamic);
        }
        walk_mut::walk_import_expression(self, node);
    }
}
