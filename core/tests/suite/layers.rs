//! Imports point down: a module of the core uses only those that `lib.rs` lists before it.

use std::fs;
use std::path::{Path, PathBuf};

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(folder) => folder.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// The first name of each path from the crate's root, in a file that lies `depth` modules below it.
fn imports(source: &str, depth: usize) -> Vec<String> {
    let lines = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    let code = lines.collect::<String>().replace("use super::*", "");
    let code = code.replace(&"super::".repeat(depth), "crate::");
    let name =
        |path: &str| path.trim().chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
    let names = code.split("crate::").skip(1).flat_map(|path| match path.strip_prefix('{') {
        Some(list) => list[..list.find('}').unwrap()].split_terminator(',').map(name).collect(),
        None => vec![name(path)],
    });
    names.collect()
}

#[test]
fn imports_point_down() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = fs::read_to_string(source.join("lib.rs")).unwrap();
    let declared = root
        .lines()
        .filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
    let modules: Vec<&str> = declared.collect();
    let mut checked = 0;
    for (level, module) in modules.iter().enumerate() {
        for file in files(&source.join(module)) {
            let depth = file.strip_prefix(&source).unwrap().iter().count()
                - usize::from(file.ends_with("mod.rs"));
            for name in imports(&fs::read_to_string(&file).unwrap(), depth) {
                assert!(
                    modules[..=level].contains(&name.as_str()),
                    "{file:?} uses crate::{name}, which is no module below it"
                );
            }
            checked += 1;
        }
    }
    assert_eq!(checked + 1, files(&source).len(), "a file belongs to no listed module");
}

#[test]
fn every_way_to_write_an_import_is_seen() {
    let source =
        "use crate::{a, b::C};\nuse super::super::d;\nuse super::e;\n// crate::f\ncrate::G::h();";
    assert_eq!(imports(source, 2), ["a", "b", "d", "G"]);
}
