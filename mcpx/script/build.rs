//! Compiles the engine's own JavaScript, whose parsing would be a quarter of a short run.

use std::path::PathBuf;
use std::{env, fs};

use rquickjs::{CatchResultExt, Context, Module, Runtime, WriteOptions};

const LIBRARIES: [&str; 11] = [
    "builtin", "console", "fetch", "files", "http", "locale", "members", "node", "prelude", "url",
    "web",
];

fn main() {
    println!("cargo::rerun-if-changed=js");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let runtime = Runtime::new().expect("QuickJS starts");
    let context = Context::full(&runtime).expect("QuickJS starts");
    let rows = LIBRARIES.map(|name| {
        let source = fs::read(format!("js/{name}.js")).expect("the file is in the package");
        let bytecode = context.with(|ctx| {
            let options = WriteOptions {
                strip_source: true,
                ..WriteOptions::default()
            };
            let module = Module::declare(ctx.clone(), format!("mcpx:{name}"), source);
            let written = module.and_then(|module| module.write(options)).catch(&ctx);
            written.unwrap_or_else(|cause| panic!("js/{name}.js: {cause}"))
        });
        fs::write(out.join(name), bytecode).expect("OUT_DIR is writable");
        format!("({name:?}, include_bytes!({name:?}))")
    });
    let table = format!("&[{}]", rows.join(", "));
    fs::write(out.join("libraries.rs"), table).expect("OUT_DIR is writable");
}
