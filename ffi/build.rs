//! Gives the shared library its soname, which Rust does not.

fn main() {
    // The `-cdylib` form of this directive would stamp the bindings too.
    if matches!(std::env::var("CARGO_CFG_TARGET_OS").as_deref(), Ok("linux" | "freebsd")) {
        println!("cargo::rustc-link-arg=-Wl,-soname,libanyring.so.0");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
