//! The fields and unit variants of types that derive `Deserialize`.
//!
//! Each such type leaves its description in the binary, with the names of the types that it holds.
//! The ledger reads them there, and gives the input types their names in its plan.

use std::any::type_name;
use std::cell::RefCell;
use std::hint::black_box;
use std::marker::PhantomData;
use std::mem::discriminant;
pub use std::option::Option;
pub use std::result::Result;
pub use std::{concat, file, line};

use super::{entry, subject, used_stand_in};
use crate::plan::PLAN;
use crate::{switch, uses};

/// `T` is a tuple: the type whose description has this key, then those of its fields.
struct Holds<const KEY: u64, T>(PhantomData<T>);

/// `T` is an extractor of axum, or a type that the program names as an input.
struct Reads<T>(PhantomData<T>);

pub fn describe<const KEY: u64, T>(description: &'static str) {
    black_box((description, type_name::<Holds<KEY, T>>()));
}

pub fn extracts<T>() {
    black_box(type_name::<Reads<T>>());
}

fn input_name(key: u64) -> Option<&'static str> {
    subject().and(PLAN.inputs.get(&key).copied())
}

/// A value of an input enum. Its field is read next, and may know a better way to hollow it.
struct Choice {
    enum_name: &'static str,
    /// The entry's name, if it is hollowed here.
    hollow: Option<String>,
    /// Whether another variant took its place, for want of a default.
    is_made_up: bool,
}

thread_local! {
    /// The choices that were read since the last field was.
    static CHOICES: RefCell<Vec<Choice>> = const { RefCell::new(Vec::new()) };
}

/// Gives `T`'s default, if it has one: the trait's function is taken only where this one cannot be.
pub struct Usual<T>(PhantomData<T>);

impl<T: Default> Usual<T> {
    pub fn value() -> Option<T> {
        Some(T::default())
    }
}

pub trait NoUsual<T> {
    fn value() -> Option<T> {
        None
    }
}

impl<T> NoUsual<T> for Usual<T> {}

/// Passes on a value of an enum. `variant` is empty unless it is a unit variant. Hollowed, it
/// becomes the default, or else one of `others`.
pub fn choose<T>(
    key: u64,
    variant: &str,
    value: T,
    usual: fn() -> Option<T>,
    others: &[fn() -> T],
) -> T {
    let Some(input) = input_name(key) else {
        return value;
    };
    let name = format!("{input}={variant}");
    let entry = entry("value", &name);
    let is_hollow = !variant.is_empty() && uses::note_use(entry);
    if !variant.is_empty() && !is_hollow {
        entry.exercised();
    }
    let differs = |other: &T| discriminant(other) != discriminant(&value);
    let usual = is_hollow.then(usual).flatten().filter(differs);
    let is_made_up = usual.is_none();
    let mut others = others.iter().filter(|_| is_hollow).map(|other| other());
    let replacement = usual.or_else(|| others.find(differs));
    if replacement.is_some() {
        switch::fire(entry);
    }
    if switch::is_replay() {
        CHOICES.with_borrow_mut(|choices| {
            choices.push(Choice {
                enum_name: type_name::<T>(),
                hollow: is_hollow.then_some(name),
                is_made_up,
            });
        });
    }
    replacement.unwrap_or(value)
}

/// A field that was just read. Its own methods are taken for a list, and the trait's for the rest.
pub struct Given<'a, T>(pub &'a mut Option<T>);

impl<T> Given<'_, Vec<T>> {
    pub fn drop_hollow_items(self) {
        self.0.iter_mut().for_each(drop_hollow_items);
    }
}

impl<T> Given<'_, Option<Vec<T>>> {
    pub fn drop_hollow_items(self) {
        self.0.iter_mut().flatten().for_each(drop_hollow_items);
    }
}

pub trait NoList: Sized {
    fn drop_hollow_items(self) {}
}

impl<T> NoList for Given<'_, T> {}

fn drop_hollow_items<T>(list: &mut Vec<T>) {
    CHOICES.with_borrow_mut(|choices| {
        choices.retain(|choice| choice.enum_name == type_name::<T>() || choice.hollow.is_some());
        let Some(first) = choices.len().checked_sub(list.len()) else {
            return;
        };
        if choices[first..]
            .iter()
            .all(|it| it.enum_name == type_name::<T>())
        {
            let mut items = choices.drain(first..);
            list.retain(|_| {
                let hollow = items.next().and_then(|choice| choice.hollow);
                !hollow.is_some_and(|name| switch::fire(entry("value", &name)))
            });
        }
    });
}

/// Notes a field that was just read, and forgets it if it is hollow or holds a hollow choice.
pub fn field<T>(key: u64, member: &str, is_optional: bool, given: &mut Option<T>) {
    if is_dropped(key, member, is_optional, type_name::<T>()) {
        *given = None;
    }
}

fn is_dropped(key: u64, member: &str, is_optional: bool, held: &str) -> bool {
    let Some(input) = input_name(key) else {
        return false;
    };
    let inner = held.strip_prefix("core::option::Option<");
    let held = inner.and_then(|it| it.strip_suffix('>')).unwrap_or(held);
    let mut is_dropped = false;
    for choice in CHOICES.take() {
        let Some(name) = &choice.hollow else { continue };
        let (entry, is_whole_field) = (entry("value", name), choice.enum_name == held);
        if is_whole_field && is_optional {
            is_dropped |= switch::fire(entry);
        } else if choice.is_made_up && !is_whole_field {
            used_stand_in(entry);
        }
    }
    is_optional && (entry("field", &format!("{input}{member}")).is_dropped() || is_dropped)
}
