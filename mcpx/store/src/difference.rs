//! The comparison of two definitions of a tool.

use mcpx_api::Difference;
use mcpx_wire::Object;
use serde_json::Value;
use serde_json::value::RawValue;

/// Objects nested deeper than this are compared whole.
const MAX_DEPTH: usize = 32;

/// The members that differ. Their order and the space between them do not count.
pub(crate) fn between(before: &Object, after: &Object) -> Vec<Difference> {
    let mut found = Vec::new();
    compare(before, after, &mut Vec::new(), &mut found);
    found
}

fn compare(before: &Object, after: &Object, path: &mut Vec<String>, found: &mut Vec<Difference>) {
    let new_keys = after.keys().filter(|key| before.raw(key).is_none());
    for key in before.keys().chain(new_keys) {
        let (old, new) = (before.raw(key), after.raw(key));
        path.push(key.clone());
        match (old.and_then(Object::open), new.and_then(Object::open)) {
            (Some(old), Some(new)) if path.len() < MAX_DEPTH => compare(&old, &new, path, found),
            _ if old.zip(new).is_some_and(is_same) => {}
            _ => found.push(Difference {
                path: path.join("."),
                before: old.map(ToOwned::to_owned),
                after: new.map(ToOwned::to_owned),
            }),
        }
        path.pop();
    }
}

fn is_same((old, new): (&RawValue, &RawValue)) -> bool {
    let parse = |json: &RawValue| serde_json::from_str::<Value>(json.get()).ok();
    old.get() == new.get() || parse(old).is_some_and(|old| Some(old) == parse(new))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn any_object() -> impl Strategy<Value = Value> {
        let object =
            |member| prop::collection::btree_map("[ab]", member, 0..3).prop_map(Value::from_iter);
        let leaf = prop::collection::vec(0..2, 0..2)
            .prop_map(Value::from)
            .boxed();
        object(leaf.prop_recursive(2, 8, 2, object).boxed())
    }

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn the_differences_turn_one_definition_into_the_other(old in any_object(), new in any_object()) {
            let open = |text: String| serde_json::from_str::<Object>(&text).unwrap();
            let found = between(&open(format!("{old}")), &open(format!("{new:#}")));
            prop_assert_eq!(found.is_empty(), old == new);
            let mut patched = old;
            for Difference { path, after, .. } in found {
                let mut keys = Vec::from_iter(path.split('.'));
                let last = keys.pop().unwrap();
                let holder = keys.into_iter().fold(&mut patched, |holder, key| &mut holder[key]);
                match after {
                    Some(after) => holder[last] = serde_json::from_str(after.get()).unwrap(),
                    None => drop(holder.as_object_mut().unwrap().remove(last)),
                }
            }
            prop_assert_eq!(patched, new);
        }
    }
}
