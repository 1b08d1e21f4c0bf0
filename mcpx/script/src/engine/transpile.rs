//! TypeScript to a JavaScript module. Code that exports nothing becomes the body of a function.

use std::fmt::Write;
use std::path::Path;

use oxc::allocator::{Allocator, Vec as ArenaVec};
use oxc::ast::ast::{
    ExportAllDeclaration, ExportFromDeclaration, Expression, ImportDeclaration, ImportExpression,
    Program, Statement, StringLiteral,
};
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

use super::landmarks::Landmarks;
use crate::protocol::{Position, Role, Unit};
use crate::run::Place;

#[derive(Default)]
pub(super) struct Generated {
    pub(super) code: String,
    pub(super) positions: Vec<Position>,
}

#[derive(Debug, Serialize)]
pub(super) struct Fault {
    pub(super) name: &'static str,
    pub(super) message: String,
    pub(super) place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Import {
    Static,
    Dynamic,
}

/// Gives what to import in place of a specifier, or nothing to leave it as it is.
pub(super) type Link<'a> = dyn FnMut(&str, Import) -> Result<Option<String>, String> + 'a;

impl Fault {
    fn at(unit: &Unit, offset: u32, name: &'static str, message: String) -> Self {
        let before = unit.source.get(..offset as usize).unwrap_or_default();
        let on_its_line = before.rsplit('\n').next().unwrap_or_default();
        Self {
            name,
            message,
            place: Place {
                file: unit.label.clone(),
                line: before.matches('\n').count() as u32 + 1,
                column: on_its_line.chars().count() as u32 + 1,
            },
        }
    }
}

fn check(unit: &Unit, diagnostics: &Diagnostics) -> Result<(), Fault> {
    let Some(error) = diagnostics.errors().next() else {
        return Ok(());
    };
    // An earlier label points at what the error clashes with, or at a bracket that is still open.
    let offset = error.labels.iter().map(|label| label.offset()).max();
    let message = error.message.to_string();
    Err(Fault::at(unit, offset.unwrap_or(0), "SyntaxError", message))
}

pub(super) fn transpile(unit: &Unit, link: &mut Link<'_>) -> Result<Generated, Fault> {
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
    if let Some(source) = with_last_object(&program).filter(|_| unit.role != Role::Imported) {
        return transpile(
            &Unit {
                source,
                ..unit.clone()
            },
            link,
        );
    }
    program.hashbang = None;

    let analyser = SemanticBuilder::new_compiler().with_enum_eval(true);
    let analysed = analyser.with_check_syntax_error(true).build(&program);
    check(unit, &analysed.diagnostics)?;
    let scoping = analysed.semantic.into_scoping();
    let mut options = TransformOptions::default();
    // What such a phase imports and does not use, the script may.
    options.typescript.only_remove_type_imports = shares_names(unit.role);
    let transformer = Transformer::new(&allocator, Path::new("script.ts"), &options);
    let transformed = transformer.build_with_scoping(scoping, &mut program);
    check(unit, &transformed.diagnostics)?;

    let mut linker = Linker {
        allocator: &allocator,
        link,
        failure: None,
    };
    linker.visit_program(&mut program);
    if let Some((offset, message)) = linker.failure {
        return Err(Fault::at(unit, offset, "ImportError", message));
    }

    Landmarks::new(&allocator).visit_program(&mut program);

    let mut generated = Generated::default();
    if unit.source.contains("import.meta") {
        generated.code += &import_meta(unit);
    }
    if shares_names(unit.role) && program.body.iter().any(exports_a_value) {
        generated.code += &sharing(&program);
    }
    if unit.role == Role::Imported || program.body.iter().any(exports_a_value) {
        generated.append(&program);
    } else {
        generated.append_as_function(program, unit.role, &allocator);
    }
    Ok(generated)
}

/// The source with its last statement in parentheses, if that is a block which reads as an object.
/// As a block, `{ a, b }` would give only `b`.
fn with_last_object(program: &Program<'_>) -> Option<String> {
    let (start, end) = last_object(&program.body, program)?;
    let source = program.source_text;
    Some(format!(
        "{};({}){}",
        &source[..start],
        &source[start..end],
        &source[end..]
    ))
}

/// Where the parentheses go. It also looks in the branches that `return_value_of` does.
fn last_object(body: &[Statement<'_>], program: &Program<'_>) -> Option<(usize, usize)> {
    let index = (body.iter()).rposition(|it| !matches!(it, Statement::EmptyStatement(_)))?;
    let in_branch = |branch: &Statement<'_>| match branch {
        Statement::BlockStatement(block) => last_object(&block.body, program),
        other => last_object(std::slice::from_ref(other), program),
    };
    match &body[index] {
        Statement::BlockStatement(last) => {
            let (allocator, text) = (
                Allocator::default(),
                last.span.source_text(program.source_text),
            );
            if Parser::new(&allocator, text, program.source_type)
                .parse_expression()
                .is_err()
            {
                return last_object(&last.body, program);
            }
            // On the line before, where there is one, so that errors keep their columns.
            let start = body[..index]
                .last()
                .map_or(last.span.start, |it| it.span().end);
            Some((start as usize, last.span.end as usize))
        }
        Statement::IfStatement(it) => {
            in_branch(&it.consequent).or_else(|| in_branch(it.alternate.as_ref()?))
        }
        Statement::TryStatement(it) => last_object(&it.block.body, program)
            .or_else(|| last_object(&it.handler.as_ref()?.body.body, program)),
        _ => None,
    }
}

fn shares_names(role: Role) -> bool {
    matches!(role, Role::Before | Role::Prefix)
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
fn sharing(program: &Program<'_>) -> String {
    let scoping = SemanticBuilder::new()
        .build(program)
        .semantic
        .into_scoping();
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

    fn append_as_function<'a>(
        &mut self,
        mut program: Program<'a>,
        role: Role,
        arena: &'a Allocator,
    ) {
        let builder = AstBuilder::new(arena);
        let shared = shares_names(role).then(|| sharing(&program));
        // A lone string parses as a directive.
        let directive = program.directives.pop().and_then(|it| it.expression.raw);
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

        let in_reach = match role {
            Role::OnSuccess | Role::OnError | Role::Suffix => "result, error",
            _ => "",
        };
        let _ = writeln!(
            self.code,
            "export const $body = ({in_reach}) => async () => {{"
        );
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
    let lasts = match statement {
        Statement::ExpressionStatement(last) => {
            let (span, null) = (last.span, Expression::new_null_literal(last.span, builder));
            let value = std::mem::replace(&mut last.expression, null);
            *statement = Statement::new_return_statement(span, Some(value), builder);
            return;
        }
        Statement::BlockStatement(block) => [last_of(&mut block.body), None],
        Statement::IfStatement(it) => {
            let it = &mut **it;
            [Some(&mut it.consequent), it.alternate.as_mut()]
        }
        Statement::TryStatement(it) => {
            let it = &mut **it;
            let handler = it.handler.as_mut();
            [
                last_of(&mut it.block.body),
                handler.and_then(|it| last_of(&mut it.body.body)),
            ]
        }
        _ => return,
    };
    for last in lasts.into_iter().flatten() {
        return_value_of(last, builder);
    }
}

fn last_of<'s, 'a>(body: &'s mut [Statement<'a>]) -> Option<&'s mut Statement<'a>> {
    (body.iter_mut()).rfind(|it| !matches!(it, Statement::EmptyStatement(_)))
}

struct Linker<'a, 'l, 'f> {
    allocator: &'a Allocator,
    link: &'l mut Link<'f>,
    failure: Option<(u32, String)>,
}

impl<'a> Linker<'a, '_, '_> {
    /// Whether it now names a generated module, which takes no attributes.
    fn relink(&mut self, specifier: &mut StringLiteral<'a>, import: Import) -> bool {
        match (self.link)(specifier.value.as_str(), import) {
            Ok(Some(name)) => {
                specifier.value = self.allocator.alloc_str(&name).into();
                specifier.raw = None;
                return true;
            }
            Ok(None) => {}
            Err(cause) => _ = self.failure.get_or_insert((specifier.span.start, cause)),
        }
        false
    }
}

impl<'a> VisitMut<'a> for Linker<'a, '_, '_> {
    fn visit_import_declaration(&mut self, it: &mut ImportDeclaration<'a>) {
        if self.relink(&mut it.source, Import::Static) {
            it.with_clause = None;
        }
    }

    fn visit_export_from_declaration(&mut self, it: &mut ExportFromDeclaration<'a>) {
        if self.relink(&mut it.source, Import::Static) {
            it.with_clause = None;
        }
    }

    fn visit_export_all_declaration(&mut self, it: &mut ExportAllDeclaration<'a>) {
        if self.relink(&mut it.source, Import::Static) {
            it.with_clause = None;
        }
    }

    fn visit_import_expression(&mut self, it: &mut ImportExpression<'a>) {
        if let Expression::StringLiteral(specifier) = &mut it.source
            && self.relink(specifier, Import::Dynamic)
        {
            it.options = None;
        }
        walk_mut::walk_import_expression(self, it);
    }
}
