//! One test for each revision.

/// Makes a module of tests, `at_2024_11_05` and so on, that each run the body at one revision.
/// The revisions are `all`, `legacy`, or a list such as `[Jun2025, Nov2025]`.
#[macro_export]
macro_rules! each_revision {
    (@at Nov2024 $body:expr) => {
        #[test]
        fn at_2024_11_05() {
            $crate::each_revision!(@run Nov2024 $body);
        }
    };
    (@at Mar2025 $body:expr) => {
        #[test]
        fn at_2025_03_26() {
            $crate::each_revision!(@run Mar2025 $body);
        }
    };
    (@at Jun2025 $body:expr) => {
        #[test]
        fn at_2025_06_18() {
            $crate::each_revision!(@run Jun2025 $body);
        }
    };
    (@at Nov2025 $body:expr) => {
        #[test]
        fn at_2025_11_25() {
            $crate::each_revision!(@run Nov2025 $body);
        }
    };
    (@at Jul2026 $body:expr) => {
        #[test]
        fn at_2026_07_28() {
            $crate::each_revision!(@run Jul2026 $body);
        }
    };
    (@run $revision:ident $body:expr) => {
        let body: fn($crate::Revision) = $body;
        body($crate::Revision::$revision);
    };
    ($name:ident, all, $body:expr $(,)?) => {
        $crate::each_revision!($name, [Nov2024, Mar2025, Jun2025, Nov2025, Jul2026], $body);
    };
    ($name:ident, legacy, $body:expr $(,)?) => {
        $crate::each_revision!($name, [Nov2024, Mar2025, Jun2025, Nov2025], $body);
    };
    ($name:ident, [$($revision:ident),+ $(,)?], $body:expr $(,)?) => {
        mod $name {
            use super::*;

            $($crate::each_revision!(@at $revision $body);)+
        }
    };
}
