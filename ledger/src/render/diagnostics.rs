//! Problems as a compiler prints them: with the declaring line and the tests' lines.

use std::{env, io};

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use anstream::{AutoStream, ColorChoice};

use super::escape::terminal;
use crate::checkout::Checkout;
use crate::format::Location;
use crate::guard::Problem;

const MOST_DETAILS: usize = 5;
/// The rest are named without their source.
const MOST_QUOTED_TESTS: usize = 2;

/// Problems that have the same remedy stand together, and it is given once, after the last of them.
pub fn diagnostics<'a>(
    warnings: impl IntoIterator<Item = &'a Problem>,
    errors: impl IntoIterator<Item = &'a Problem>,
    checkout: &Checkout,
) -> String {
    let renderer = if has_colour() {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    let mut out = String::new();
    for (level, mut problems) in [
        (Level::WARNING, Vec::from_iter(warnings)),
        (Level::ERROR, Vec::from_iter(errors)),
    ] {
        // The gravest come last, where the terminal leaves them in view.
        problems.sort_by_key(|it| (it.exit, &it.advice, &it.area));
        for alike in problems.chunk_by(|a, b| a.advice == b.advice) {
            let mut groups =
                Vec::from_iter(alike.iter().map(|it| group(level.clone(), it, checkout)));
            groups.extend(advice(alike));
            for group in groups {
                out += &(renderer.render(&[group]) + "\n\n");
            }
        }
    }
    out
}

/// Cargo's own choice comes first, since this runs as one of its commands.
fn has_colour() -> bool {
    match env::var("CARGO_TERM_COLOR").as_deref() {
        Ok("always") => true,
        Ok("never") => false,
        _ => AutoStream::choice(&io::stdout()) != ColorChoice::Never,
    }
}

fn group(level: Level<'static>, problem: &Problem, checkout: &Checkout) -> Group<'static> {
    let (mut quotes, mut notes) = (Vec::new(), Vec::new());
    let mut add = |kind: AnnotationKind, at: Option<&Location>, label: Option<String>| {
        match at.map(|at| (at, checkout.line(at))) {
            Some((at, Some(line))) => return quotes.push(quote(kind, at, line, label)),
            Some((at, None)) => quotes.push(
                Origin::path(terminal(&at.file))
                    .line(at.line as usize)
                    .into(),
            ),
            None => {}
        }
        notes.extend(label);
    };
    add(
        AnnotationKind::Primary,
        problem.location.as_ref(),
        problem.help.as_deref().map(terminal),
    );
    for (index, detail) in problem.details.iter().enumerate().take(MOST_DETAILS) {
        let at = detail
            .location
            .as_ref()
            .filter(|_| index < MOST_QUOTED_TESTS);
        add(AnnotationKind::Context, at, Some(terminal(&detail.text)));
    }
    if problem.details.len() > MOST_DETAILS {
        notes.push(format!("and {} more", problem.details.len() - MOST_DETAILS));
    }
    Group::with_title(level.primary_title(terminal(&problem.message)))
        .elements(quotes)
        .elements(notes.into_iter().map(|note| Level::NOTE.message(note)))
}

fn quote(
    kind: AnnotationKind,
    at: &Location,
    line: String,
    label: Option<String>,
) -> Element<'static> {
    let line = terminal(&line.replace('\t', "    "));
    let span = line.len() - line.trim_start().len()..line.len();
    let snippet = Snippet::source(line)
        .line_start(at.line as usize)
        .path(terminal(&at.file));
    snippet.annotation(kind.span(span).label(label)).into()
}

fn advice(alike: &[&Problem]) -> Option<Group<'static>> {
    let mut text = terminal(alike[0].advice.as_deref()?);
    if alike.len() > 1 {
        text = format!("For each of the {} above: {text}", alike.len());
    }
    if let Some(command) = &alike[0].command {
        let example = if alike.len() > 1 { ", for example" } else { "" };
        text += &format!("\nThen{example}: {}", terminal(command));
    }
    Some(Group::with_title(Level::HELP.secondary_title(text)))
}
