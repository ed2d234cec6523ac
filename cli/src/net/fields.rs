//! The names and values of Redis's `INFO` and memcached's `stats`.

use std::collections::HashMap;

#[derive(Default)]
pub struct Fields(HashMap<String, String>);

impl Fields {
    /// Takes a line that has a name, the separator and a value. Any other is passed over.
    pub fn read(&mut self, line: &[u8], separator: char) {
        if let Some((name, value)) = String::from_utf8_lossy(line).split_once(separator) {
            self.set(name, value);
        }
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.0.insert(name.into(), value.into());
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Empty if there is no such field.
    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// 0 if there is no such field.
    pub fn number(&self, name: &str) -> u64 {
        self.text(name).parse().unwrap_or(0)
    }

    /// The numbers at the start of a version, such as `1.6.18`.
    pub fn release(&self, name: &str) -> Vec<u64> {
        self.text(name)
            .split(|c: char| !c.is_ascii_digit())
            .map_while(|it| it.parse().ok())
            .collect()
    }
}
