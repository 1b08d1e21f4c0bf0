//! Small additions to a program, without which some errors would name no line or the wrong one.

use std::mem;

use oxc::allocator::{Allocator, Vec as ArenaVec};
use oxc::ast::ast::{Argument, Expression, Statement, ThrowStatement};
use oxc::ast::builder::AstBuilder;
use oxc::ast_visit::{VisitMut, walk_mut};
use oxc::span::GetSpan;

/// The prelude's function that notes where a value is thrown, and gives it back.
const NOTE_THROW: &str = "$mcpxThrows";

pub(super) struct Landmarks<'a>(AstBuilder<'a>);

impl<'a> Landmarks<'a> {
    pub(super) fn new(allocator: &'a Allocator) -> Self {
        Self(AstBuilder::new(allocator))
    }
}

impl<'a> VisitMut<'a> for Landmarks<'a> {
    /// QuickJS notes no position for these statements, so a destructuring or an iteration that
    /// fails would take that of the statement before. It does note one for `null;`.
    fn visit_statements(&mut self, statements: &mut ArenaVec<'a, Statement<'a>>) {
        walk_mut::walk_statements(self, statements);
        for statement in mem::replace(statements, ArenaVec::new_in(&self.0)) {
            if matches!(
                statement,
                Statement::VariableDeclaration(_)
                    | Statement::ForOfStatement(_)
                    | Statement::ReturnStatement(_)
            ) {
                let span = statement.span();
                let null = Expression::new_null_literal(span, &self.0);
                statements.push(Statement::new_expression_statement(span, null, &self.0));
            }
            statements.push(statement);
        }
    }

    /// Only an `Error` has a stack.
    fn visit_throw_statement(&mut self, throw: &mut ThrowStatement<'a>) {
        walk_mut::walk_throw_statement(self, throw);
        if !matches!(throw.argument, Expression::NewExpression(_)) {
            let (span, builder) = (throw.span, &self.0);
            let thrown = mem::replace(
                &mut throw.argument,
                Expression::new_null_literal(span, builder),
            );
            let mut arguments = ArenaVec::new_in(builder);
            arguments.push(Argument::from(thrown));
            let note = Expression::new_identifier(span, NOTE_THROW, builder);
            throw.argument =
                Expression::new_call_expression(span, note, None, arguments, false, builder);
        }
    }
}
