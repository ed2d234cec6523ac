//! Names the shared library with its major version, which Rust does not, and lists the exported
//! functions for the test in `src/guards.rs`.

use std::fs;
use std::path::{Path, PathBuf};

use quote::{ToTokens, quote};

fn main() {
    // The `-cdylib` form of this directive would stamp the bindings too.
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux" | "freebsd") => println!("cargo::rustc-link-arg=-Wl,-soname,libanyring.so.0"),
        Ok("macos") => {
            println!("cargo::rustc-link-arg=-Wl,-install_name,@rpath/libanyring.0.dylib");
        }
        _ => {}
    }
    let mut calls = Vec::new();
    add_calls(Path::new("src"), &mut calls);
    let out = PathBuf::from(std::env::var_os("OUT_DIR").unwrap());
    fs::write(out.join("calls.rs"), quote!([#(#calls),*]).to_string()).unwrap();
    println!("cargo::rerun-if-changed=src");
}

/// For each exported function under this path, its name and a call of it with zeros.
fn add_calls(path: &Path, calls: &mut Vec<proc_macro2::TokenStream>) {
    if let Ok(folder) = fs::read_dir(path) {
        return folder.for_each(|entry| add_calls(&entry.unwrap().path(), calls));
    }
    // The compiler has a better message for a file that cannot be parsed.
    let Ok(Ok(file)) = fs::read_to_string(path).map(|text| syn::parse_file(&text)) else { return };
    let is_export =
        |it: &syn::Attribute| it.meta.to_token_stream().to_string() == "unsafe (no_mangle)";
    for item in file.items {
        if let syn::Item::Fn(function) = item
            && function.attrs.iter().any(is_export)
        {
            let name = function.sig.ident;
            let zeros = function.sig.inputs.iter().map(|_| quote!(std::mem::zeroed()));
            calls.push(quote!((stringify!(#name), || status_in(crate::#name(#(#zeros),*)))));
        }
    }
}
