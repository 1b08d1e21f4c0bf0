//! Adds statements that make QuickJS note a position. Without them, some errors would name no
//! line or the wrong one.

use std::mem;

use oxc::allocator::Vec as ArenaVec;
use oxc::ast::ast::{Argument, Expression, Statement, ThrowStatement};
use oxc::ast::builder::AstBuilder;
use oxc::ast_visit::{VisitMut, walk_mut};
use oxc::span::GetSpan;

/// The prelude's function that notes where a value is thrown, and gives it back.
const NOTE_THROW: &str = "$mcpxThrows";

pub(super) struct PositionHints<'a>(pub(super) AstBuilder<'a>);

impl<'a> VisitMut<'a> for PositionHints<'a> {
    /// Puts `null;`, for which QuickJS notes a position, before the statements for which it does
    /// not. A destructuring or an iteration that fails would take that of the statement before.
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

    /// Passes a thrown value through the prelude, since only an `Error` has a stack.
    fn visit_throw_statement(&mut self, throw: &mut ThrowStatement<'a>) {
        walk_mut::walk_throw_statement(self, throw);
        if !matches!(throw.argument, Expression::NewExpression(_)) {
            let (span, builder) = (throw.span, &self.0);
            let null = Expression::new_null_literal(span, builder);
            let thrown = mem::replace(&mut throw.argument, null);
            let mut arguments = ArenaVec::new_in(builder);
            arguments.push(Argument::from(thrown));
            let note = Expression::new_identifier(span, NOTE_THROW, builder);
            throw.argument =
                Expression::new_call_expression(span, note, None, arguments, false, builder);
        }
    }
}
