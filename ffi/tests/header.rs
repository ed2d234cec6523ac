//! The committed header is the one that cbindgen generates. `make header` rewrites it.

use std::path::Path;

#[test]
fn the_header_has_not_drifted() {
    let ffi = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(ffi.join("cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new()
        .with_config(config)
        .with_src(ffi.join("src/lib.rs"))
        .generate()
        .unwrap();
    let mut generated = Vec::new();
    bindings.write(&mut generated);

    let header = ffi.join("../include/anyring.h");
    if std::env::var_os("ANYRING_WRITE_HEADER").is_some() {
        std::fs::write(&header, &generated).unwrap();
    }
    assert!(
        std::fs::read(header).unwrap() == generated,
        "include/anyring.h is stale: run `make header`"
    );
}

#[test]
fn the_version_macros_match_the_crate() {
    use anyring::{
        ANYRING_VERSION_MAJOR as MAJOR, ANYRING_VERSION_MINOR as MINOR,
        ANYRING_VERSION_PATCH as PATCH,
    };
    assert_eq!(format!("{MAJOR}.{MINOR}.{PATCH}"), env!("CARGO_PKG_VERSION"));
}
