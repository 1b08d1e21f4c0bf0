//! Prepares what the daemon embeds: its skills, and a table of media types.

use std::path::Path;
use std::{env, fs};

fn main() {
    // `include_dir!` cannot tell Cargo about a file that is added or removed. The folder is a
    // link, by which `cargo package` takes the files in.
    println!("cargo::rerun-if-changed=skills");
    write_media_types();
}

/// Writes the media type of each file extension as one text. The library's own table holds
/// thousands of pointers, which every command would have to relocate.
#[expect(clippy::disallowed_methods, reason = "it serves no caller")]
fn write_media_types() {
    let extensions = mime_guess::get_extensions("*", "*").expect("it knows some");
    let row = |extension: &&str| {
        let media = mime_guess::from_ext(extension).first_raw()?;
        Some(format!("{extension} {media}\n"))
    };
    let table: String = extensions.iter().filter_map(row).collect();
    let folder = env::var("OUT_DIR").expect("Cargo sets it");
    fs::write(Path::new(&folder).join("media_types.txt"), table).expect("Cargo has made it");
}
