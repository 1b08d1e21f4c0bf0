//! Enums whose variants are written as words.

/// Declares an enum with `ALL`, `NAMES`, `name` and `named`, so that each word is written once.
#[macro_export]
macro_rules! named_enum {
    ($(#[$outer:meta])* $type:ident { $($(#[$inner:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$outer])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $type { $($(#[$inner])* $variant,)* }

        impl $type {
            pub const ALL: [Self; Self::NAMES.len()] = [$(Self::$variant),*];
            pub const NAMES: &[&str] = &[$($name),*];

            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }

            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.into_iter().find(|variant| variant.name() == name)
            }
        }
    };
}
