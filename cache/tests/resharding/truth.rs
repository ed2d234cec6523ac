//! The values that one key has had, as if it had always been on one server. Times count events.

struct Version {
    value: Option<u32>,
    /// The write that made it.
    write: u32,
    /// When the write that replaced it was acknowledged.
    until: Option<usize>,
}

pub struct Truth {
    versions: Vec<Version>,
    /// When a copy was deleted because the value had gone to its other place.
    pub moves: Vec<usize>,
}

impl Truth {
    pub fn new(value: Option<u32>) -> Self {
        Self { versions: vec![Version { value, write: 0, until: None }], moves: Vec::new() }
    }

    pub fn value(&self) -> Option<u32> {
        self.versions.last().unwrap().value
    }

    pub fn write(&mut self, write: u32, value: Option<u32>) {
        self.versions.push(Version { value, write, until: None });
    }

    pub fn acknowledge(&mut self, write: u32, time: usize) {
        let made = self.versions.iter().rposition(|version| version.write == write).unwrap_or(0);
        self.versions[..made].iter_mut().for_each(|older| _ = older.until.get_or_insert(time));
    }

    /// Whether a read that began at `start` may give this.
    pub fn allows(&self, value: Option<u32>, start: usize) -> bool {
        self.versions
            .iter()
            .any(|each| each.value == value && each.until.is_none_or(|end| end >= start))
    }
}
