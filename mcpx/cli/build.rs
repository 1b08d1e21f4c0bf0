fn main() {
    // `include_dir!` cannot tell Cargo about a file that is added or removed.
    println!("cargo::rerun-if-changed=../plugin/src");
}
