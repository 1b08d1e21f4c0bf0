//! `sql`: a ledger as an in-memory SQLite database.

use std::path::PathBuf;

use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, params};
use serde::Serialize;
use serde_json::Value;

use super::options::ManifestArgs;
use super::source::Source;
use crate::error::{Error, Exit, Result};
use crate::files;
use crate::format::{Ledger, kind_of};
use crate::guard::{Assessment, Part};
use crate::render::escape::terminal;

const SCHEMA: &str = "\
CREATE TABLE entries (id, kind, name, area, state, reason, why, help, file, line);
CREATE TABLE facets (entry, facet, state, reason, why);
CREATE TABLE tests (id, verdict, ms, file, line);
CREATE TABLE evidence (test, entry, kind, name, facet);
CREATE TABLE misses (test, entry, facet, why);
CREATE TABLE proofs (test, entry, facet, outcome, how, why, file, line, message);
CREATE TABLE claims (test, entry, site);
CREATE TABLE sentences (id, text, link, holds, inapplicable);
CREATE TABLE touches (sentence, entry);
CREATE TABLE claim_proofs (sentence, facet, test, entry, entry_facet, why, file, line, message);";

#[derive(clap::Args)]
#[command(after_help = SCHEMA)]
pub(super) struct Args {
    /// One statement, in SQLite's dialect
    query: String,
    /// The ledger to read [default: the last run]
    file: Option<PathBuf>,
    /// Print a JSON array of objects, in place of tab-separated rows
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    manifest: ManifestArgs,
}

pub(super) fn sql(args: &Args) -> Result<Exit> {
    let source = Source::open(&args.manifest, &args.file, None)?;
    let failed = |error: rusqlite::Error| Error::Usage(format!("the query failed: {error}"));
    let database = fill(&source.assess_with_warnings()?, source.ledger()?).map_err(failed)?;
    let mut statement = database.prepare(&args.query).map_err(failed)?;
    if !statement.readonly() || statement.column_count() == 0 {
        return Err(Error::Usage(
            "the ledger is read-only: give one SELECT".into(),
        ));
    }
    let columns: Vec<String> = statement
        .column_names()
        .into_iter()
        .map(Into::into)
        .collect();
    let rows = statement.query_map([], |row| {
        (0..columns.len())
            .map(|index| row.get_ref(index).map(to_json))
            .collect()
    });
    let rows: Vec<Vec<Value>> = rows.and_then(Iterator::collect).map_err(failed)?;
    files::print(&if args.json {
        let object = |row| Value::from_iter(columns.iter().cloned().zip(row));
        format!("{:#}\n", Value::from_iter(rows.into_iter().map(object)))
    } else {
        let heading = columns.into_iter().map(Value::from).collect();
        [heading]
            .iter()
            .chain(&rows)
            .map(|row| tab_separated(row))
            .collect()
    })?;
    Ok(Exit::Pass)
}

fn fill(assessment: &Assessment<'_>, ledger: &Ledger) -> rusqlite::Result<Connection> {
    let database = Connection::open_in_memory()?;
    database.execute_batch(SCHEMA)?;
    let insert = |table: &str, values: &[&dyn rusqlite::ToSql]| {
        let holes = vec!["?"; values.len()].join(",");
        let sql = format!("INSERT INTO {table} VALUES ({holes})");
        database.prepare_cached(&sql)?.execute(values)
    };
    let name_of = |id: &str| id.split_once(':').unwrap_or_default().1.to_owned();
    let why = |part: &Part<'_>| part.weakness().map(|weakness| weakness.to_string());
    for entry in &assessment.entries {
        let (id, worst) = (entry.id, entry.worst());
        let location = entry.declared.location.as_ref();
        let (state, reason) = (worst.state.to_string(), worst.explanation());
        insert(
            "entries",
            params![
                id,
                kind_of(id),
                name_of(id),
                entry.area,
                state,
                reason,
                why(worst),
                entry.declared.description(),
                location.map(|it| &it.file),
                location.map(|it| it.line)
            ],
        )?;
        if let Some(sentence) = &entry.declared.sentence {
            let holds = sentence.holds.map(|holds| holds.to_string());
            insert(
                "sentences",
                params![
                    id,
                    sentence.text,
                    sentence.link,
                    holds,
                    sentence.inapplicable
                ],
            )?;
            for touched in &sentence.touches {
                insert("touches", params![id, touched])?;
            }
            for part in &entry.parts {
                let Some(trial) = part.support.proof() else {
                    continue;
                };
                let (hollowed, failure) =
                    (trial.hollowed, trial.failure().cloned().unwrap_or_default());
                insert(
                    "claim_proofs",
                    params![
                        id,
                        part.target.facet,
                        trial.test,
                        hollowed.entry,
                        hollowed.facet,
                        why(part),
                        failure.file,
                        failure.line,
                        failure.message
                    ],
                )?;
            }
        }
        for part in entry
            .parts
            .iter()
            .filter(|part| part.target.facet.is_some())
        {
            let (facet, state) = (&part.target.facet, part.state.to_string());
            insert(
                "facets",
                params![id, facet, state, part.explanation(), why(part)],
            )?;
        }
    }
    for (test, result) in &ledger.results {
        let (ms, at) = (i64::try_from(result.millis).ok(), ledger.location_of(test));
        insert(
            "tests",
            params![
                test,
                as_in_file(result.verdict).as_str(),
                ms,
                at.map(|it| &it.file),
                at.map(|it| it.line)
            ],
        )?;
        for target in &result.evidence {
            let id = &target.entry;
            insert(
                "evidence",
                params![test, id, kind_of(id), name_of(id), target.facet],
            )?;
        }
        for (target, why) in &result.misses {
            insert(
                "misses",
                params![test, target.entry, target.facet, as_in_file(why).as_str()],
            )?;
        }
        for (target, proof) in &result.proofs {
            let fields = as_in_file(proof);
            let [outcome, how, why] = ["outcome", "how", "why"].map(|key| fields[key].as_str());
            let failure = &fields["failure"];
            let [file, message] = ["file", "message"].map(|key| failure[key].as_str());
            let (entry, facet, line) = (&target.entry, &target.facet, failure["line"].as_i64());
            insert(
                "proofs",
                params![test, entry, facet, outcome, how, why, file, line, message],
            )?;
        }
        for claim in &result.claims {
            insert("claims", params![test, claim.entry, claim.site])?;
        }
    }
    // ATTACH counts as read-only, and would create a file.
    database.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    database.pragma_update(None, "query_only", true)?;
    Ok(database)
}

fn as_in_file(value: impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

fn to_json(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    }
}

fn tab_separated(row: &[Value]) -> String {
    let cell = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => terminal(text),
        other => other.to_string(),
    };
    row.iter().map(cell).collect::<Vec<String>>().join("\t") + "\n"
}
