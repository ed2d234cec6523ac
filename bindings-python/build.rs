//! Keeps the module's calls to `anyring_*` inside it, even if another libanyring is loaded first.

fn main() {
    if matches!(std::env::var("CARGO_CFG_TARGET_OS").as_deref(), Ok("linux" | "freebsd")) {
        println!("cargo::rustc-link-arg=-Wl,-Bsymbolic-functions");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
