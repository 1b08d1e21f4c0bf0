//! Checks an argument against a schema, and corrects it. What is not known is taken to fit.

use std::collections::HashSet;
use std::mem;

use mcpx_api::DiagnosticKind as Kind;
use mcpx_wire::value::{items, one_or_more};
use serde_json::{Map, Value};

use super::argument::{Argument, Members, Shape};
use crate::names::closest_name;
use crate::reference::Resolver;

/// The limits of one check, since references may form a cycle, and unions multiply.
const MAX_DEPTH: usize = 48;
const MAX_STEPS: usize = 5_000;
const MAX_LISTED: usize = 12;
const MAX_BLANK_DEPTH: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: Kind,
    /// The path of the value, such as `filter.tags[0]`. Empty for the whole argument.
    pub path: String,
    pub message: String,
    /// Whether the schema forbids it.
    pub is_certain: bool,
}

/// The faults of a call's argument, and the argument as it should be.
pub fn check(argument: &Argument, schema: &Value) -> (Vec<Fault>, Argument) {
    let mut checker = Checker {
        resolver: Resolver::new(schema),
        faults: Vec::new(),
        steps: 0,
    };
    let mut corrected = match argument.shape {
        Shape::Undefined | Shape::Scalar(Value::Null) => Argument::of(Shape::Object(Vec::new())),
        _ => argument.clone(),
    };
    checker.value(&mut corrected, schema, Place::default());
    (checker.faults, corrected)
}

#[derive(Clone, Copy, Default)]
struct Place<'a> {
    path: &'a str,
    depth: usize,
    /// Whether other schemas describe the same value, and may declare more of its members.
    is_shared: bool,
}

impl Place<'_> {
    fn subject(self) -> String {
        match self.path {
            "" => "the argument".to_owned(),
            path => format!("`{path}`"),
        }
    }

    fn of_member(self, name: &str) -> String {
        match self.path {
            "" => name.to_owned(),
            path => format!("{path}.{name}"),
        }
    }

    fn inside(self, path: &str) -> Place<'_> {
        Place {
            path,
            depth: self.depth + 1,
            is_shared: false,
        }
    }
}

struct Checker<'a> {
    resolver: Resolver<'a, Value>,
    faults: Vec<Fault>,
    steps: usize,
}

impl<'a> Checker<'a> {
    fn report(&mut self, kind: Kind, path: &str, message: String, is_certain: bool) {
        let path = path.to_owned();
        self.faults.push(Fault {
            kind,
            path,
            message,
            is_certain,
        });
    }

    fn target(&self, schema: &Value) -> Option<&'a Value> {
        let pointer = self.resolver.pointer(schema["$ref"].as_str()?)?;
        self.resolver.root.pointer(&pointer)
    }

    fn value(&mut self, value: &mut Argument, schema: &'a Value, place: Place<'_>) {
        self.steps += 1;
        let is_spent = place.depth > MAX_DEPTH || self.steps > MAX_STEPS;
        let Some(kind) = value.kind().filter(|_| !is_spent) else {
            return;
        };
        if kind == "null" && schema["nullable"] == true {
            return;
        }
        let types = types(schema);
        if !types.is_empty() && !types.iter().any(|name| has_type(value, name)) {
            return self.mistyped(value, schema, &types, place);
        }
        self.choice(value, schema, place);
        self.bounds(value, schema, place);

        let target = self.target(schema).into_iter();
        let all: Vec<_> = target.chain(items(&schema["allOf"])).collect();
        let unions = ["anyOf", "oneOf"].map(|key| items(&schema[key]).as_slice());
        let unions: Vec<_> = unions.into_iter().filter(|all| !all.is_empty()).collect();
        let parts = all.len() + unions.len() + usize::from(schema["properties"].is_object());
        let place = Place {
            depth: place.depth + 1,
            is_shared: place.is_shared || parts > 1 || schema["if"].is_object(),
            ..place
        };
        match &mut value.shape {
            Shape::Object(members) => self.object(members, schema, place),
            Shape::Array(items) => self.array(items, schema, place),
            _ => {}
        }
        for part in all {
            self.value(value, part, place);
        }
        for choices in unions {
            self.union(value, choices, place);
        }
    }

    fn mistyped(&mut self, value: &mut Argument, schema: &'a Value, types: &[&str], at: Place<'_>) {
        let wanted = listed(types.iter().map(|name| with_article(name)), " or ");
        let given = match value.scalar() {
            Some(number @ Value::Number(_)) if types.contains(&"integer") => number.to_string(),
            _ => with_article(value.kind().unwrap_or_default()),
        };
        let message = format!("{} must be {wanted}, not {given}", at.subject());
        self.report(Kind::WrongType, at.path, message, true);
        let converted = value.scalar().map(|scalar| match scalar {
            Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
            Value::Null => Value::Null,
            other => other.to_string().into(),
        });
        let converted = converted.filter(|v| v.is_number() || v.is_boolean() || v.is_string());
        let converted = converted.map(|scalar| Argument::of(Shape::Scalar(scalar)));
        let wrapped = Argument::of(Shape::Array(vec![value.clone()]));
        let mut candidates = converted.into_iter().chain([wrapped]);
        let fitting = candidates.find(|fix| types.iter().any(|name| has_type(fix, name)));
        *value = fitting.unwrap_or_else(|| self.blank(schema, 0));
        self.unreported(|checker| checker.value(value, schema, at.inside(at.path)));
    }

    /// The faults that `check` finds, which are not reported.
    fn unreported(&mut self, check: impl FnOnce(&mut Self)) -> Vec<Fault> {
        let reported = mem::take(&mut self.faults);
        check(self);
        mem::replace(&mut self.faults, reported)
    }

    fn choice(&mut self, value: &mut Argument, schema: &Value, place: Place<'_>) {
        let (Some(given), choices @ [first, ..]) = (value.scalar(), choices(schema)) else {
            return;
        };
        let is_same = |v: &Value| v == given || v.is_number() && v.as_f64() == given.as_f64();
        if choices.iter().any(is_same) {
            return;
        }
        let listed = listed(choices.iter().map(Value::to_string), " or ");
        let message = format!("{} must be {listed}, not {given}", place.subject());
        self.report(Kind::WrongValue, place.path, message, true);
        let texts = choices.iter().filter_map(Value::as_str);
        let near = given.as_str().and_then(|text| closest_name(text, texts));
        let chosen = near.map_or_else(|| first.clone(), Value::from);
        *value = Argument::of(Shape::Blank(chosen.to_string()));
    }

    fn bounds(&mut self, value: &mut Argument, schema: &Value, place: Place<'_>) {
        let (size, keys, unit) = match &value.shape {
            Shape::Scalar(Value::Number(number)) => (number.as_f64(), ["minimum", "maximum"], ""),
            Shape::Scalar(Value::String(text)) => {
                let length = text.chars().count() as f64;
                (Some(length), ["minLength", "maxLength"], " characters long")
            }
            Shape::Array(items) => {
                let length = items.len() as f64;
                (Some(length), ["minItems", "maxItems"], " items long")
            }
            _ => return,
        };
        let [least, most] = keys.map(|key| &schema[key]);
        let (relation, bound) = match (size, least.as_f64(), most.as_f64()) {
            (Some(size), Some(bound), _) if size < bound => ("least", least),
            (Some(size), _, Some(bound)) if size > bound => ("most", most),
            _ => return,
        };
        let message = format!("{} must be at {relation} {bound}{unit}", place.subject());
        self.report(Kind::WrongValue, place.path, message, true);
        let code = unit.is_empty().then(|| bound.to_string());
        *value = Argument::of(Shape::Blank(code.unwrap_or("…".to_owned())));
    }

    fn array(&mut self, given: &mut [Argument], schema: &'a Value, place: Place<'_>) {
        let leading = items(schema.get("prefixItems").unwrap_or(&schema["items"])).as_slice();
        for (index, item) in given.iter_mut().enumerate() {
            let path = format!("{}[{index}]", place.path);
            let schema = leading.get(index).unwrap_or(&schema["items"]);
            self.value(item, schema, place.inside(&path));
        }
    }

    fn object(&mut self, members: &mut Members, schema: &'a Value, place: Place<'_>) {
        let (properties, others) = (&schema["properties"], &schema["additionalProperties"]);
        let declared = properties.as_object().into_iter().flat_map(Map::keys);
        let declared: Vec<_> = declared.map(String::as_str).collect();
        members.retain(|(_, value)| value.is_given());
        let given: HashSet<String> = members.iter().filter_map(|pair| pair.0.clone()).collect();
        // A spread may give any member, and replace those before it.
        let last_spread = members.iter().rposition(|(name, _)| name.is_none());
        let required = items(&schema["required"]).filter_map(Value::as_str);
        let is_missing = |name: &&str| {
            let has_default = properties[*name].get("default").is_some();
            last_spread.is_none() && !has_default && !given.contains(*name)
        };
        let mut missing: Vec<_> = required.filter(is_missing).collect();
        for name in &missing {
            let path = place.of_member(name);
            let message = format!("the required argument `{path}` is missing");
            self.report(Kind::MissingArgument, &path, message, true);
        }

        let is_closed = *others == false;
        let lists_all = is_closed || others.is_null() && !declared.is_empty() && !place.is_shared;
        let mut unused = declared.clone();
        unused.retain(|name| !given.contains(*name));
        for (index, (name, value)) in members.iter_mut().enumerate() {
            let Some(name) = name.as_mut().filter(|_| self.steps <= MAX_STEPS) else {
                continue;
            };
            let path = place.of_member(name);
            let own = properties.get(&*name);
            let is_required = items(&schema["required"]).any(|key| key == &**name);
            if own.is_none() && (is_required || schema.get("patternProperties").is_some()) {
                continue;
            }
            if own.is_some() || !lists_all {
                if last_spread.is_none_or(|spread| index > spread) {
                    self.value(value, own.unwrap_or(others), place.inside(&path));
                }
                continue;
            }
            self.steps += 1;
            let near = closest_name(name, unused.iter().copied());
            let hint = match (near, declared.is_empty()) {
                (Some(near), _) => format!("did you mean `{near}`?"),
                (None, true) => "it takes none".to_owned(),
                (None, false) => format!("known: {}", listed(declared.iter().copied(), ", ")),
            };
            let message = format!("unknown argument `{path}`; {hint}");
            self.report(Kind::UnknownArgument, &path, message, is_closed);
            match near.or(missing.first().copied().filter(|_| missing.len() == 1)) {
                Some(other) => {
                    unused.retain(|key| *key != other);
                    missing.retain(|key| *key != other);
                    other.clone_into(name);
                    let inside = place.inside(&path);
                    self.unreported(|this| this.value(value, &properties[other], inside));
                }
                None => *value = Argument::default(),
            }
        }
        members.retain(|(_, value)| value.is_given());
        let blank = |name: &str| (Some(name.to_owned()), self.blank(&properties[name], 0));
        members.extend(missing.into_iter().map(blank));
    }

    /// Checks a value against the choice of a union that fits it best.
    fn union(&mut self, value: &mut Argument, choices: &'a [Value], place: Place<'_>) {
        let mut tried = Vec::new();
        for choice in choices {
            if self.steps > MAX_STEPS {
                return;
            }
            let mut corrected = value.clone();
            let faults = self.unreported(|checker| checker.value(&mut corrected, choice, place));
            if faults.is_empty() {
                return;
            }
            tried.push((faults, corrected));
        }
        let is_mistyped = |fault: &Fault| fault.kind == Kind::WrongType && fault.path == place.path;
        if value.scalar().is_some() && choices.iter().all(|one| self::choices(one).len() == 1) {
            let constants: Vec<_> = choices.iter().flat_map(self::choices).collect();
            return self.choice(value, &serde_json::json!({ "enum": constants }), place);
        }
        let best = tried.into_iter().min_by_key(|(faults, _)| {
            let certain = faults.iter().filter(|fault| fault.is_certain).count();
            // A wrong constant is the tag of another choice.
            let is_other = faults.iter().any(|fault| fault.kind == Kind::WrongValue);
            let has_other_type = faults.iter().any(is_mistyped);
            (has_other_type, is_other, certain, faults.len())
        });
        let Some((faults, corrected)) = best else {
            return;
        };
        if faults.iter().any(is_mistyped) {
            let resolved = choices.iter().map(|one| self.target(one).unwrap_or(one));
            let mut all: Vec<_> = resolved.flat_map(types).collect();
            all.dedup();
            if all.len() > 1 {
                return self.mistyped(value, &choices[0], &all, place);
            }
        }
        self.faults.extend(faults);
        *value = corrected;
    }

    /// A placeholder for a value that is missing.
    fn blank(&self, schema: &Value, depth: usize) -> Argument {
        let code = |code: &str| Argument::of(Shape::Blank(code.to_owned()));
        let parts = ["anyOf", "oneOf", "allOf"].map(|key| items(&schema[key]).next());
        let part = self.target(schema).or(parts.into_iter().flatten().next());
        let known = choices(schema).first().or(schema.get("default"));
        match (known, types(schema).first().copied(), part) {
            (Some(known), ..) => code(&known.to_string()),
            (_, Some("string"), _) => code("\"…\""),
            (_, Some("number" | "integer"), _) => {
                code(&schema.get("minimum").unwrap_or(&0.into()).to_string())
            }
            (_, Some("boolean"), _) => code("false"),
            (_, Some("array"), _) => code("[]"),
            _ if depth >= MAX_BLANK_DEPTH => code("…"),
            (_, Some("object"), _) => {
                let required = items(&schema["required"]).filter_map(Value::as_str);
                let members = required.take(MAX_LISTED).map(|name| {
                    let blank = self.blank(&schema["properties"][name], depth + 1);
                    (Some(name.to_owned()), blank)
                });
                Argument::of(Shape::Object(members.collect()))
            }
            (.., Some(part)) => self.blank(part, depth + 1),
            _ => code("…"),
        }
    }
}

fn choices(schema: &Value) -> &[Value] {
    let constant = schema.get("const");
    constant.map_or(items(&schema["enum"]).as_slice(), std::slice::from_ref)
}

fn types(schema: &Value) -> Vec<&str> {
    let names = one_or_more(&schema["type"]).iter();
    names.filter_map(Value::as_str).collect()
}

fn has_type(value: &Argument, name: &str) -> bool {
    match name {
        "integer" => value.scalar().and_then(Value::as_f64).map(f64::fract) == Some(0.0),
        "null" | "boolean" | "number" | "string" | "array" | "object" => value.kind() == Some(name),
        _ => true,
    }
}

fn with_article(kind: &str) -> String {
    match kind {
        "null" => kind.to_owned(),
        "integer" | "array" | "object" => format!("an {kind}"),
        _ => format!("a {kind}"),
    }
}

fn listed(items: impl ExactSizeIterator<Item = impl Into<String>>, separator: &str) -> String {
    let more = (items.len() > MAX_LISTED).then(|| "…".to_owned());
    let shown = items.take(MAX_LISTED).map(Into::into).chain(more);
    shown.collect::<Vec<String>>().join(separator)
}
