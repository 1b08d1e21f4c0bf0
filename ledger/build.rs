fn main() {
    // The program embeds these files, and `include_dir!` does not tell Cargo so.
    println!("cargo::rerun-if-changed=hooks");
}
