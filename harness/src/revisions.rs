//! The macro that repeats a test for each MCP revision.

/// Makes a module of tests, `at_2024_11_05` and so on, that each run the body at one revision.
/// The revisions are `all`, `legacy`, or a list such as `[Jun2025, Nov2025]`.
#[macro_export]
macro_rules! each_revision {
    (@at Nov2024 $body:expr) => { $crate::each_revision!(@test at_2024_11_05 Nov2024 $body); };
    (@at Mar2025 $body:expr) => { $crate::each_revision!(@test at_2025_03_26 Mar2025 $body); };
    (@at Jun2025 $body:expr) => { $crate::each_revision!(@test at_2025_06_18 Jun2025 $body); };
    (@at Nov2025 $body:expr) => { $crate::each_revision!(@test at_2025_11_25 Nov2025 $body); };
    (@at Jul2026 $body:expr) => { $crate::each_revision!(@test at_2026_07_28 Jul2026 $body); };
    (@test $name:ident $revision:ident $body:expr) => {
        #[test]
        fn $name() {
            let body: fn($crate::Revision) = $body;
            body($crate::Revision::$revision);
        }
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
