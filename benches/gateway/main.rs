//! The gateway's speed, as ratios within one run. See docs/performance.md.

mod connection;
mod listings;
mod neighbours;
mod peers;
mod scripts;
mod timing;

use std::env;

const MEASURES: [(&str, fn()); 4] = [
    ("peers", peers::measure),
    ("listings", listings::measure),
    ("neighbours", neighbours::measure),
    ("scripts", scripts::measure),
];

fn main() {
    let wanted = Vec::from_iter(env::args().skip(1).filter(|word| word != "--bench"));
    for name in &wanted {
        let names = MEASURES.map(|(name, _)| name);
        assert!(names.contains(&&**name), "`{name}` is none of {names:?}");
    }
    for (name, measure) in MEASURES {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            measure();
        }
    }
}
