//! Links the addon as Node needs, with its calls to `anyring_*` kept inside it.

fn main() {
    napi_build::setup();
    if matches!(std::env::var("CARGO_CFG_TARGET_OS").as_deref(), Ok("linux" | "freebsd")) {
        println!("cargo::rustc-link-arg=-Wl,-Bsymbolic-functions");
    }
}
