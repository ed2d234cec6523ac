//! No panic may cross into C, so every exported function runs under one of `boundary.rs`'s guards.

use std::fs;
use std::path::Path;

const GUARDS: [&str; 7] = ["guarded", "status", "report", "value_or", "free", "give", "give_text"];

fn calls(body: &str, function: &str) -> bool {
    let is_whole_name = |at: usize| {
        !body[..at].ends_with(|before: char| before.is_alphanumeric() || "_.".contains(before))
    };
    body.match_indices(&format!("{function}(")).any(|(at, _)| is_whole_name(at))
}

/// Whether it is exported, its name and its text, for each function at the top of a file.
fn functions(folder: &Path, found: &mut Vec<(bool, String, String)>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            if !path.ends_with("safe") {
                functions(&path, found);
            }
            continue;
        }
        for item in fs::read_to_string(path).unwrap().split("\n}\n") {
            let is_signature = |line: &&str| !line.starts_with([' ', '/']) && line.contains("fn ");
            let Some(line) = item.lines().find(is_signature) else { continue };
            let name = line.split("fn ").nth(1).unwrap().split(['(', '<']).next().unwrap();
            let body = item.split_once(line).unwrap().1;
            found.push((item.contains("no_mangle"), name.into(), body.into()));
        }
    }
}

#[test]
fn every_exported_function_is_guarded() {
    let mut all = Vec::new();
    functions(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &mut all);
    let is_guarded = |body: &str| GUARDS.iter().any(|guard| calls(body, guard));
    let helpers: Vec<_> = all.iter().filter(|(_, _, body)| is_guarded(body)).collect();
    let bare: Vec<_> = (all.iter())
        .filter(|(is_exported, _, body)| *is_exported && !is_guarded(body))
        .filter(|(_, _, body)| !helpers.iter().any(|(_, helper, _)| calls(body, helper)))
        .map(|(_, name, _)| name)
        .collect();
    // It gives a constant.
    assert_eq!(bare, ["anyring_version"]);
}
