//! Evaluates nextest filtersets against a build's tests.

use std::collections::BTreeSet;

use guppy::graph::PackageGraph;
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

impl Build<'_> {
    /// The tests that match `filter`. `what` names the filter in an error.
    pub fn matching_tests(&self, what: &str, filter: &str) -> Result<BTreeSet<TestId>> {
        // Parsed as a test filter, `group()` would panic. This way it is refused.
        let (kind, groups) = (FiltersetKind::OverrideFilter, KnownGroups::Unavailable);
        let filterset = Filterset::parse(
            filter.to_owned(),
            &ParseContext::new(self.graph()?),
            kind,
            &groups,
        )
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
        for (binary_id, suite) in &self.listing.rust_suites {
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

    fn graph(&self) -> Result<&PackageGraph> {
        if let Some(graph) = self.graph.get() {
            return Ok(graph);
        }
        let graph = CargoMetadata::parse_json(files::read_text(&self.cargo_metadata)?)
            .and_then(CargoMetadata::build_graph)
            .map_err(|error| Error::Usage(format!("cannot read Cargo's metadata: {error}")))?;
        Ok(self.graph.get_or_init(|| graph))
    }
}
