//! Evaluates nextest filtersets against a build's tests.

use std::collections::BTreeSet;

use guppy::{CargoMetadata, PackageId};
use nextest_filtering::{
    BinaryQuery, CompiledExpr, EvalContext, Filterset, FiltersetKind, KnownGroups, ParseContext,
    TestQuery,
};
use nextest_metadata::BuildPlatform;

use super::Build;
use crate::error::{Error, Result};
use crate::files;
use crate::format::TestId;

/// `what` names the filter in an error. With no filter, no test matches.
pub fn matching_tests(
    build: &Build<'_>,
    what: &str,
    filter: Option<&str>,
) -> Result<BTreeSet<TestId>> {
    let Some(filter) = filter else {
        return Ok(BTreeSet::new());
    };
    let graph = CargoMetadata::parse_json(files::read_text(&build.cargo_metadata)?)
        .and_then(CargoMetadata::build_graph)
        .map_err(|error| Error::Usage(format!("cannot read Cargo's metadata: {error}")))?;
    // Parsed as a test filter, `group()` would panic. This way it is refused.
    let (kind, groups) = (FiltersetKind::OverrideFilter, KnownGroups::Unavailable);
    let filterset = Filterset::parse(filter.to_owned(), &ParseContext::new(&graph), kind, &groups)
        .map_err(|failure| {
            let cause = failure
                .errors
                .first()
                .map(ToString::to_string)
                .unwrap_or_default();
            Error::Usage(format!("{what} `{filter}` does not parse: {cause}"))
        })?;

    let context = EvalContext {
        default_filter: &CompiledExpr::ALL,
    };
    let mut matching = BTreeSet::new();
    for (binary_id, suite) in &build.listing.rust_suites {
        let binary_query = BinaryQuery {
            package_id: &PackageId::new(&*suite.binary.package_id),
            binary_id,
            binary_name: &suite.binary.binary_name,
            kind: &suite.binary.kind,
            platform: match suite.binary.build_platform {
                BuildPlatform::Host => guppy::graph::cargo::BuildPlatform::Host,
                BuildPlatform::Target => guppy::graph::cargo::BuildPlatform::Target,
            },
        };
        for test_name in suite.test_cases.keys() {
            let query = TestQuery {
                binary_query,
                test_name,
            };
            if filterset.matches_test(&query, &context) {
                matching.insert(format!("{binary_id} {test_name}"));
            }
        }
    }
    Ok(matching)
}
