//! Reads the answers recorded from the real programs.

use anyring_core::{Node, Ring};
use serde_json::Value;

pub struct Case {
    pub title: String,
    pub ring: Ring,
    /// As text, which is a decimal integer if `integer_keys` is set.
    pub keys: Vec<String>,
    pub integer_keys: bool,
    pub replicas: Option<usize>,
    /// For each key, the names that the program chose, without nulls and repeats.
    pub expected: Vec<Vec<String>>,
}

impl Case {
    pub fn key_bytes(&self, ring: &Ring) -> Vec<Vec<u8>> {
        let bytes = |key: &String| match self.integer_keys {
            true => ring.unsigned_key(key.parse().unwrap()).as_ref().to_vec(),
            false => key.clone().into_bytes(),
        };
        self.keys.iter().map(bytes).collect()
    }
}

fn texts(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().map(|item| item.as_str().unwrap().into()).collect()
}

fn case(file: &Value, case: &Value) -> Case {
    let scheme = file["scheme"].as_str().unwrap();
    let title = format!("{scheme}: {}", case["name"]);
    let nodes: Vec<Node> = serde_json::from_value(case["nodes"].clone()).unwrap();
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let options: Vec<_> = case["options"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| (name, text(value)))
        .collect();
    let ring = Ring::with_options(nodes.clone(), scheme, &options)
        .and_then(|ring| ring.with_down(texts(&case["down"])));
    let names = |answer: &Value| {
        let mut names = Vec::new();
        for index in answer
            .as_array()
            .map_or(std::slice::from_ref(answer), Vec::as_slice)
            .iter()
            .filter_map(Value::as_u64)
        {
            let name = &nodes[index as usize].name;
            names.extend((!names.contains(name)).then(|| name.clone()));
        }
        names
    };
    Case {
        ring: ring.unwrap_or_else(|error| panic!("{title}: {error}")),
        title,
        keys: texts(case.get("keys").unwrap_or(&file["keys"])),
        integer_keys: file["key_type"] == "u64",
        replicas: case["replicas"].as_u64().map(|count| count as usize),
        expected: case["expect"].as_array().unwrap().iter().map(names).collect(),
    }
}

/// Every case of every file in `tests/vectors`.
pub fn all() -> Vec<Case> {
    let folder =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/vectors")).unwrap();
    let mut paths: Vec<_> = folder
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "json"))
        .collect();
    paths.sort();
    let files = paths
        .into_iter()
        .map(|path| serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap());
    files
        .flat_map(|file| {
            file["cases"]
                .as_array()
                .unwrap()
                .iter()
                .map(|each| case(&file, each))
                .collect::<Vec<_>>()
        })
        .collect()
}
