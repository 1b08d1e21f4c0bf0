fn main() {
    // `include_dir!` cannot tell Cargo about a file that is added or removed. The folder is a
    // link, by which `cargo package` takes the files in.
    println!("cargo::rerun-if-changed=plugin");
}
