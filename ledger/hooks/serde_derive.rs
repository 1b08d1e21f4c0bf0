//! The ledger's hook, which it compiles into serde_derive as the module `ledger`.
//!
//! It must compile in edition 2015 and with every version of syn, so it looks at tokens alone.

use std::cell::RefCell;
use std::collections::hash_map::DefaultHasher;
use std::env;
use std::hash::{Hash, Hasher};

use proc_macro2::{Ident, Literal, TokenStream, TokenTree};
use quote::{quote, quote_spanned, ToTokens};

use crate::internals::ast::{Container, Data, Field, Style, Variant};
use crate::internals::attr;

/// A named field of the type whose body is being generated.
struct Member {
    address: *const syn::Field,
    /// `.key`, or `::Variant.key`.
    name: String,
    is_optional: bool,
}

thread_local! {
    static CURRENT: RefCell<Option<(u64, Vec<Member>)>> = RefCell::new(None);
}

/// The body of `deserialize`, with the hooks around and inside it.
pub fn around<B: ToTokens, F: FnOnce() -> B>(container: &Container, body: F) -> TokenStream {
    // The ledger's wrapper sets this for the workspace's own crates.
    let package = match env::var("COVERAGE_LEDGER_INSTRUMENT") {
        Ok(package) => package,
        Err(_) => return body().into_token_stream(),
    };
    let ident = &container.ident;
    let mut hasher = DefaultHasher::new();
    let source = container.original.into_token_stream().to_string();
    (package, source, format!("{:?}", ident.span())).hash(&mut hasher);
    let key = hasher.finish();

    let attrs = &container.attrs;
    let converted = attrs.type_from().or(attrs.type_try_from());
    let is_plain = match attrs.identifier() {
        attr::Identifier::No => converted.is_none() && !attrs.transparent(),
        _ => false,
    };
    let (mut held, mut members, mut rows) = (Vec::new(), Vec::new(), Vec::new());
    held.extend(converted.map(ToTokens::into_token_stream));
    for (prefix, field) in fields(container)
        .into_iter()
        .filter(|_| converted.is_none())
    {
        held.push(field.ty.into_token_stream());
        let named = field.original.ident.as_ref();
        if let Some(ident) = named.filter(|_| is_plain && !field.attrs.flatten()) {
            let member = Member {
                address: field.original,
                name: format!("{}.{}", prefix, field.attrs.name().deserialize_name()),
                is_optional: is_optional(container, field),
            };
            if member.is_optional {
                rows.push(row(&member.name, ident, &field.original.attrs));
            }
            members.push(member);
        }
    }
    let mut units = unit_variants(container);
    units.retain(|_| is_plain && attrs.remote().is_none());
    for variant in &units {
        let attributes = &variant.original.attrs;
        if !attributes
            .iter()
            .any(|it| inside(it).to_string() == "default")
        {
            let name = format!("={}", variant.attrs.name().deserialize_name());
            rows.push(row(&name, &variant.ident, attributes));
        }
    }

    CURRENT.with(|current| *current.borrow_mut() = Some((key, members)));
    let body = body().into_token_stream();
    CURRENT.with(|current| *current.borrow_mut() = None);
    let body = if units.is_empty() {
        body
    } else {
        choose(key, &units, &body)
    };
    let head = format!("\u{1}ledger-type\u{1f}{}\u{1f}{}", key, ident);
    quote! {
        use coverage_ledger_runtime::hooks::inputs as __ledger;
        use coverage_ledger_runtime::hooks::inputs::{NoList as _, NoUsual as _};
        __ledger::describe::<#key, (Self, #(#held,)*)>(__ledger::concat!(#head, #(#rows,)* "\u{1d}"));
        #body
    }
}

/// Each field that is read, with the start of its name.
fn fields<'a>(container: &'a Container<'a>) -> Vec<(String, &'a Field<'a>)> {
    let mut all = Vec::new();
    match container.data {
        Data::Struct(_, ref fields) => all.extend(fields.iter().map(|it| (String::new(), it))),
        Data::Enum(ref variants) => {
            for variant in variants.iter().filter(|it| !it.attrs.skip_deserializing()) {
                let prefix = format!("::{}", variant.ident);
                all.extend(variant.fields.iter().map(|it| (prefix.clone(), it)));
            }
        }
    }
    all.retain(|it| !it.1.attrs.skip_deserializing());
    all
}

/// The variants that a word selects.
fn unit_variants<'a>(container: &'a Container<'a>) -> Vec<&'a Variant<'a>> {
    let variants = match (&container.data, container.attrs.tag()) {
        (&Data::Struct(..), _) | (_, &attr::TagType::None) => return Vec::new(),
        (&Data::Enum(ref variants), _) => variants,
    };
    let is_word = |variant: &&Variant| {
        let is_untagged = |it: &syn::Attribute| {
            let text = inside(it).to_string();
            text.starts_with("serde") && text.contains("untagged")
        };
        matches!(variant.style, Style::Unit)
            && !variant.attrs.skip_deserializing()
            && !variant.attrs.other()
            && !variant.original.attrs.iter().any(is_untagged)
    };
    variants.iter().filter(is_word).collect()
}

/// With `deserialize_with`, serde requires even an `Option`.
fn is_optional(container: &Container, field: &Field) -> bool {
    let has_default = |default: &attr::Default| !matches!(*default, attr::Default::None);
    let written = field.ty.into_token_stream().to_string();
    let outer = written
        .split('<')
        .next()
        .and_then(|path| path.rsplit(':').next());
    let is_option = outer.map(str::trim) == Some("Option");
    has_default(field.attrs.default())
        || has_default(container.attrs.default())
        || (is_option && field.attrs.deserialize_with().is_none())
}

/// One member's part of a description, as arguments of `concat!`.
fn row(name: &str, ident: &Ident, attributes: &[syn::Attribute]) -> TokenStream {
    let (file, line) = (
        quote_spanned!(ident.span()=> __ledger::file!()),
        quote_spanned!(ident.span()=> __ledger::line!()),
    );
    let docs = attributes.iter().filter_map(doc_line);
    let head = format!("\u{1e}{}\u{1f}{}\u{1f}", name, ident);
    quote!(#head, #file, "\u{1f}", #line, "\u{1f}" #(, #docs, "\n")*)
}

/// What stands between an attribute's brackets.
fn inside(attribute: &syn::Attribute) -> TokenStream {
    match attribute.into_token_stream().into_iter().last() {
        Some(TokenTree::Group(group)) => group.stream(),
        _ => TokenStream::new(),
    }
}

fn doc_line(attribute: &syn::Attribute) -> Option<Literal> {
    let mut tokens = inside(attribute).into_iter();
    match (tokens.next()?, tokens.last()?) {
        (TokenTree::Ident(ref name), TokenTree::Literal(ref text)) if name == "doc" => {
            Some(text.clone())
        }
        _ => None,
    }
}

fn choose(key: u64, units: &[&Variant], body: &TokenStream) -> TokenStream {
    let idents: Vec<&Ident> = units.iter().map(|it| &it.ident).collect();
    let words = units
        .iter()
        .map(|it| it.attrs.name().deserialize_name().to_string());
    let others = idents.iter().take(2);
    quote! {
        let __read: __ledger::Result<Self, __D::Error> = (move || { #body })();
        __read.map(|__value| {
            let __word = match __value { #(Self::#idents => #words,)* _ => "" };
            let __usual = __ledger::Usual::<Self>::value;
            __ledger::choose(#key, __word, __value, __usual, &[#(|| Self::#others),*])
        })
    }
}

/// A function that takes the field's variable, just after a value was read into it.
impl<'a> ToTokens for Field<'a> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let hook = CURRENT.with(|current| {
            let current = current.borrow();
            let &(key, ref members) = current.as_ref()?;
            let member = members
                .iter()
                .find(|it| std::ptr::eq(it.address, self.original))?;
            let (held, name, is_optional) = (self.ty, &member.name, member.is_optional);
            Some(quote! {
                (|__given: &mut __ledger::Option<#held>| {
                    __ledger::Given(&mut *__given).drop_hollow_items();
                    __ledger::field(#key, #name, #is_optional, __given)
                })
            })
        });
        tokens.extend(hook.unwrap_or_else(|| quote!((|_| ()))));
    }
}
