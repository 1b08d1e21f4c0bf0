//! The libraries that the ledger hooks, and how each is patched.

use super::patch::Edit::{self, Append, Enter, OneOf, Optional, Replace};

#[derive(Hash)]
pub(super) struct Library {
    /// The package that programs depend on.
    pub(super) facade: &'static str,
    /// The package that is patched.
    pub(super) package: &'static str,
    /// The versions that are patched, as a Cargo requirement.
    pub(super) versions: &'static str,
    /// The versions of the facade that work, as people read them.
    pub(super) supported: &'static str,
    /// The kinds of entry that rest on it.
    pub(super) kinds: &'static [&'static str],
    /// A file or directory of the hooks, and its place under `src`.
    pub(super) module: Option<(&'static str, &'static str)>,
    /// A procedural macro only writes calls of the runtime.
    pub(super) links_runtime: bool,
    pub(super) edits: &'static [Edit],
}

const CLAP: Library = Library {
    facade: "clap",
    package: "clap_builder",
    versions: "4",
    supported: "4",
    kinds: &["arg", "cli", "env", "flag", "value"],
    module: Some(("clap", "ledger")),
    links_runtime: true,
    edits: CLAP_EDITS,
};

pub(super) const LIBRARIES: [Library; 5] = [
    CLAP,
    // Until this version, the parser was part of the facade.
    Library {
        package: "clap",
        versions: ">=4, <4.1.14",
        ..CLAP
    },
    Library {
        package: "clap_derive",
        module: None,
        links_runtime: false,
        edits: CLAP_DERIVE_EDITS,
        ..CLAP
    },
    Library {
        facade: "serde",
        package: "serde_derive",
        versions: "1",
        supported: "1.0.99 to 1.0.171, and from 1.0.184",
        kinds: &["field", "value"],
        module: Some(("serde_derive.rs", "ledger.rs")),
        links_runtime: false,
        edits: SERDE_DERIVE_EDITS,
    },
    Library {
        facade: "axum",
        package: "axum",
        versions: ">=0.7, <0.9",
        supported: "0.7 and 0.8",
        kinds: &["op"],
        module: Some(("axum.rs", "routing/ledger.rs")),
        links_runtime: true,
        edits: AXUM_EDITS,
    },
];

/// Gives a builder a field for where it was made, which its `new` fills.
macro_rules! origin {
    (field, $file:literal, $type:literal) => {
        Replace(
            $file,
            concat!("pub struct ", $type, " {"),
            concat!(
                "pub struct ",
                $type,
                " { pub(crate) origin: crate::ledger::Origin,"
            ),
        )
    };
    (new, $file:literal, $name:literal, $type:literal) => {
        Replace(
            $file,
            concat!("pub fn new(", $name, ": impl Into<", $type, ">) -> Self {"),
            concat!(
                "#[track_caller] pub fn new(it: impl Into<",
                $type,
                ">) -> Self {",
                " Self { origin: crate::ledger::Origin::of_caller(), ..Self::new_unhooked(it) } }",
                " fn new_unhooked(",
                $name,
                ": impl Into<",
                $type,
                ">) -> Self {",
            ),
        )
    };
}

#[rustfmt::skip]
const CLAP_EDITS: &[Edit] = &[
    Append("lib.rs", "pub mod builder;", "#[doc(hidden)] pub mod ledger;"),
    origin!(field, "builder/arg.rs", "Arg"),
    origin!(new, "builder/arg.rs", "id", "Id"),
    origin!(field, "builder/command.rs", "Command"),
    origin!(new, "builder/command.rs", "name", "Str"),
    origin!(field, "builder/possible_value.rs", "PossibleValue"),
    origin!(new, "builder/possible_value.rs", "name", "Str"),
    Replace("builder/command.rs", "    name: Default::default(),", "origin: Default::default(), name: Default::default(),"),
    Replace("builder/command.rs", "fn _do_parse(", "pub(crate) fn _do_parse_unhooked("),
    Replace("builder/command.rs", "fn get_used_global_args(", "pub(crate) fn get_used_global_args("),
    Replace("builder/arg.rs", "env::var_os(", "coverage_ledger_runtime::hooks::variables::given("),
    Replace("derive.rs", "<Self as CommandFactory>::command()", "crate::ledger::command_of::<Self>()"),
    Enter("error/mod.rs", "pub fn raw(", "crate::ledger::note_raw_error(kind);"),
    Replace("parser/parser.rs", "\n    cmd: &'cmd mut Command,", "\n    pub(crate) cmd: &'cmd mut Command,"),
    Optional(&Replace("parser/parser.rs", "\nenum ParseResult", "\npub(crate) enum ParseResult")),
    Replace("parser/parser.rs", "fn react(", "pub(crate) fn react_unhooked("),
    Replace("parser/parser.rs", "fn resolve_pending(", "pub(crate) fn resolve_pending("),
    Replace("parser/parser.rs", "fn add_defaults(", "pub(crate) fn add_defaults("),
    Enter("parser/parser.rs", "fn get_matches_with(", "crate::ledger::log::enter(self.cmd);"),
    OneOf(&[
        Replace("parser/parser.rs", "value_parser.parse_ref(self.cmd, Some(arg), &raw_val, source)",
            "crate::ledger::log::parse_once(self.cmd, arg, &raw_val, || value_parser.parse_ref(self.cmd, Some(arg), &raw_val, source))"),
        Replace("parser/parser.rs", "value_parser.parse_ref(self.cmd, Some(arg), &raw_val)",
            "crate::ledger::log::parse_once(self.cmd, arg, &raw_val, || value_parser.parse_ref(self.cmd, Some(arg), &raw_val))"),
    ]),
    OneOf(&[
        Append("parser/mod.rs", "AnyValueId", "pub(crate) use self::parser::ParseResult;"),
        Append("parser/mod.rs", "", "pub(crate) use {self::parser::ParseResult, crate::util::{AnyValue, AnyValueId}};"),
    ]),
    OneOf(&[
        Append("parser/validator.rs", "parse_state: ParseState,",
            "impl Validator<'_> { pub(crate) fn validate_again(&mut self, matcher: &mut ArgMatcher) -> ClapResult<()> {
                self.validate(ParseState::ValuesDone, matcher) } }"),
        Append("parser/validator.rs", "fn validate(",
            "impl Validator<'_> { pub(crate) fn validate_again(&mut self, matcher: &mut ArgMatcher) -> ClapResult<()> {
                self.validate(matcher) } }"),
    ]),
];

/// These only move a location from the derive or a doc comment to the name that it is about.
#[rustfmt::skip]
const CLAP_DERIVE_EDITS: &[Edit] = &[
    Optional(&Replace("derives/args.rs", "Some(quote_spanned! { field.span()=>", "Some(quote_spanned! { field.ident.span()=>")),
    Optional(&Replace("derives/subcommand.rs", "clap::Command::new(#name)", "#new_command")),
    Optional(&Replace("derives/subcommand.rs", "let name = item.cased_name();",
        "let name = item.cased_name(); let new_command = quote::quote_spanned!(variant.ident.span()=> clap::Command::new(#name));")),
    Optional(&Replace("derives/value_enum.rs", "quote_spanned! { variant.span()=>", "quote_spanned! { variant.ident.span()=>")),
];

#[rustfmt::skip]
const SERDE_DERIVE_EDITS: &[Edit] = &[
    Append("lib.rs", "mod de;", "mod ledger;"),
    Replace("de.rs", "let body = Stmts(deserialize_body(&cont, &params));",
        "let body = crate::ledger::around(&cont, || Stmts(deserialize_body(&cont, &params)));"),
    OneOf(&[
        Replace("de/struct_.rs", "::Some(#visit);", "::Some(#visit); #field(&mut #name);"),
        Replace("de.rs", "::Some(#visit);", "::Some(#visit); #field(&mut #name);"),
    ]),
];

const EXTRACTS: &str = "coverage_ledger_runtime::hooks::inputs::extracts::<Self>();";
const SERVES: &str = "crate::routing::ledger::serves(&self.make_service);";

#[rustfmt::skip]
const AXUM_EDITS: &[Edit] = &[
    Append("routing/mod.rs", "", "pub(crate) mod ledger;"),
    OneOf(&[
        Append("routing/mod.rs", "struct RouterInner<",
            "impl Router { fn path_router(&self) -> &PathRouter<(), false> { &self.inner.path_router } }"),
        Append("routing/mod.rs", "", "impl Router { fn path_router(&self) -> &PathRouter<(), false> { &self.path_router } }"),
    ]),
    Enter("routing/mod.rs", "pub fn route(", "ledger::CALLER.set(Some(std::panic::Location::caller()));"),
    Enter("routing/mod.rs", "pub fn into_make_service", "ledger::serves(&self);"),
    OneOf(&[Enter("serve/mod.rs", "fn into_future(self)", SERVES), Enter("serve.rs", "fn into_future(self)", SERVES)]),
    Replace("routing/path_router.rs", "    routes: HashMap<", "    pub(super) routes: HashMap<"),
    Replace("routing/path_router.rs", "    node: Arc<Node>,", "    pub(super) node: Arc<Node>,"),
    Replace("routing/path_router.rs", "    route_id_to_path: HashMap<", "    pub(super) route_id_to_path: HashMap<"),
    Replace("routing/path_router.rs", "struct Node {", "pub(super) struct Node { pub(super) origins: super::ledger::Origins,"),
    Enter("routing/path_router.rs", "fn route(", "self.note_route(path, &method_router);"),
    Enter("routing/path_router.rs", "fn merge(", "self.adopt_origins(\"\", &other);"),
    Enter("routing/path_router.rs", "fn nest(", "self.adopt_origins(path_to_nest_at, &router);"),
    Enter("routing/path_router.rs", "fn call_with_state(", "let mut req = self.note_request(req);"),
    Replace("routing/path_router.rs", "    inner: matchit::Router<", "    pub(super) inner: matchit::Router<"),
    Append("routing/method_routing.rs", "AllowHeader::Skip",
        "impl<S: Clone> MethodRouter<S> { pub(super) fn routed(&self) -> [(&'static str, bool); 9] { [
            (\"GET\", self.get.is_some()), (\"GET\", self.head.is_some()), (\"DELETE\", self.delete.is_some()),
            (\"OPTIONS\", self.options.is_some()), (\"PATCH\", self.patch.is_some()), (\"POST\", self.post.is_some()),
            (\"PUT\", self.put.is_some()), (\"TRACE\", self.trace.is_some()),
            (super::ledger::ANY, matches!(self.allow_header, AllowHeader::Skip)),
        ] } }"),
    Replace("routing/method_routing.rs", "MethodEndpoint::Route(Route::new(svc))", "MethodEndpoint::Route(Route::new(super::ledger::Guarded(svc)))"),
    Replace("routing/method_routing.rs", "Fallback::Service(Route::new(svc))", "Fallback::Service(Route::new(super::ledger::Guarded(svc)))"),
    Replace("boxed.rs", "Route::new(Handler::with_state(handler, state))",
        "Route::new(crate::routing::ledger::Guarded(Handler::with_state(handler, state)))"),
    Enter("json.rs", "fn from_request(", EXTRACTS),
    Enter("form.rs", "fn from_request(", EXTRACTS),
    Enter("extract/query.rs", "fn from_request_parts(", EXTRACTS),
    Enter("extract/path/mod.rs", "fn from_request_parts(", EXTRACTS),
];
