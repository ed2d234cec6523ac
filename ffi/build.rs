//! Names the shared library with its major version, which Rust does not.

fn main() {
    // The `-cdylib` form of this directive would stamp the bindings too.
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux" | "freebsd") => println!("cargo::rustc-link-arg=-Wl,-soname,libanyring.so.0"),
        Ok("macos") => {
            println!("cargo::rustc-link-arg=-Wl,-install_name,@rpath/libanyring.0.dylib");
        }
        _ => {}
    }
    println!("cargo::rerun-if-changed=build.rs");
}
