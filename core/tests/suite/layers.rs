//! Imports point down: a module uses only those that its parent lists before it, and nothing that
//! the parent itself holds. So there can be no circle.

use std::fs;
use std::path::{Path, PathBuf};

/// The files, from the workspace's root, whose `mod` lines are in the order of their layers.
const PARENTS: &[&str] = &[
    "bindings-python/src/columns/mod.rs",
    "bindings-python/src/engine/mod.rs",
    "bindings-python/src/lib.rs",
    "bindings-python/src/values/mod.rs",
    "cache/src/router/mod.rs",
    "cache/src/sessions/mod.rs",
    "core/src/lib.rs",
];

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(folder) => folder.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// The code with no comments, and with `parent::` for each run of `super::` that leads to the
/// module `depth` levels above the file.
fn code(source: &str, depth: usize) -> String {
    let (mut code, mut is_in_inline_module) = (String::new(), false);
    for line in source.lines().filter(|line| !line.trim_start().starts_with("//")) {
        is_in_inline_module |= declared(line, " {").is_some();
        is_in_inline_module &= line != "}";
        let way_up = "super::".repeat(depth + usize::from(is_in_inline_module));
        code += &line.replace(&way_up, "parent::");
    }
    code
}

/// The name in a line such as `pub mod name;`.
fn declared<'a>(line: &'a str, end: &str) -> Option<&'a str> {
    let line = line.trim_start_matches("pub(crate) ").trim_start_matches("pub ");
    line.strip_prefix("mod ")?.strip_suffix(end)
}

fn first_name(path: &str) -> &str {
    let path = path.trim_start();
    &path[..path.find(|c: char| !c.is_alphanumeric() && !"_*".contains(c)).unwrap_or(path.len())]
}

/// What follows each `start` in the code. Where that is a list in braces, each of its members.
fn paths_after<'a>(code: &'a str, start: &str) -> Vec<&'a str> {
    let rests = code.match_indices(start).map(|(at, _)| &code[at + start.len()..]);
    rests.flat_map(members).collect()
}

fn members(path: &str) -> Vec<&str> {
    if !path.starts_with('{') {
        return vec![path];
    }
    let (mut members, mut open) = (Vec::new(), 0);
    for (at, mark) in path.match_indices(['{', '}', ',']) {
        open += i32::from(mark == "{") - i32::from(mark == "}");
        match open {
            0 => break,
            1 if mark != "}" => members.push(path[at + 1..].trim_start()),
            _ => {}
        }
    }
    members.retain(|member| !member.starts_with('}'));
    members
}

/// The names that the code takes from its parent: the crate's root, or else the module `folder`
/// just below that, which offers the names in `exports`.
fn imports<'a>(code: &'a str, folder: Option<&str>, exports: &[&str]) -> Vec<&'a str> {
    let mut paths = paths_after(code, "parent::");
    for path in paths_after(code, "crate::") {
        match folder.map(|folder| path.strip_prefix(&format!("{folder}::"))) {
            Some(Some(inside)) => paths.extend(members(inside)),
            Some(None) if !exports.contains(&first_name(path)) => {}
            _ => paths.push(path),
        }
    }
    paths.into_iter().map(first_name).collect()
}

fn imports_that_point_up(parent: &Path) -> Vec<String> {
    let (folder, source) = (parent.parent().unwrap(), fs::read_to_string(parent).unwrap());
    let name = folder.file_name().unwrap().to_str().filter(|_| parent.ends_with("mod.rs"));
    let modules: Vec<_> = source.lines().filter_map(|line| declared(line, ";")).collect();
    // The crate's root may offer these again, which would hide that they come from here.
    let exports = source
        .split("\npub use ")
        .skip(1)
        .flat_map(|rest| rest[..rest.find(';').unwrap()].split([',', '{', '}']).map(str::trim));
    let exports: Vec<_> = exports.filter_map(|path| path.rsplit("::").next()).collect();

    let (mut faults, mut checked) = (Vec::new(), 0);
    for (level, module) in modules.iter().enumerate() {
        for file in files(&folder.join(module)) {
            let depth = file.strip_prefix(folder).unwrap().iter().count()
                - usize::from(file.ends_with("mod.rs"));
            let code = code(&fs::read_to_string(&file).unwrap(), depth);
            let mut used = imports(&code, name, &exports);
            used.retain(|name| !modules[..=level].contains(name));
            faults.extend(used.iter().map(|name| format!("{} uses {name}", file.display())));
            checked += 1;
        }
    }
    assert_eq!(checked + 1, files(folder).len(), "a file beside {parent:?} is in no listed module");
    faults
}

#[test]
fn imports_point_down() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let faults = PARENTS.iter().flat_map(|parent| imports_that_point_up(&workspace.join(parent)));
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "each of these is no module below its user: {faults:#?}");
}

#[test]
fn every_way_to_write_an_import_is_seen() {
    let source = "use crate::{a, b::{C, D}, e,};\nuse super::super::f;\nuse super::g;\n// crate::h\n\
        mod tests {\n    use super::super::*;\n}\nuse super::super::*;\ncrate::I::j(crate::b::k);";
    let code = code(source, 2);
    assert_eq!(imports(&code, None, &[]), ["f", "*", "a", "b", "e", "I", "b"]);
    assert_eq!(imports(&code, Some("b"), &["I"]), ["f", "*", "C", "D", "I", "k"]);
}
