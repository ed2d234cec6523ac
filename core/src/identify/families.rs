//! Telling a ring's keys from those of other programs on the same servers.
//!
//! Keys of one shape, such as `user:*:cart`, are a *family*, and mostly have one owner. A ring
//! that owns a family places nearly all of it. Any other ring places a share of it by chance.

use std::collections::HashMap;

/// These bound the memory. Further shapes at one point are taken together.
const MOST_SHAPES: usize = 20_000;
const MOST_BRANCHES: usize = 200;
const MOST_WORDS: usize = 4;
/// A run of this many letters and digits is an id, such as a session's, whatever it spells.
const SHORTEST_ID: usize = 20;
/// The natural logarithm of the odds that settle who owns a family.
const CONVINCING: f64 = 6.0;

/// Stands for the keys of one shape.
pub type Shape = u16;

/// Whose keys a family seems to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The ring places far more of them than chance would.
    Ring,
    /// Nothing speaks against the ring, but they are too few, or there is only one place for them.
    PresumablyRing,
    /// Many are out of place, and so they are mostly stale, or a related ring's.
    Unsure,
    /// The ring places no more of them than chance would.
    Another,
}

/// Keys that are judged together.
#[derive(Clone, Debug)]
pub struct Family {
    /// What they start with, with `*` for the parts that vary. It shows no id.
    pub pattern: String,
    /// Whose they are.
    pub owner: Owner,
    /// How many were seen.
    pub keys: u64,
    /// How many of those were not where the ring puts them.
    pub strays: u64,
    /// Their shapes.
    pub shapes: Vec<Shape>,
}

/// Counts keys by their shape, in memory that does not grow with their number.
#[derive(Debug)]
pub struct Census {
    /// A tree. A shape comes after its parent, and the first is the root.
    shapes: Vec<Branch>,
}

#[derive(Debug, Default)]
struct Branch {
    parent: usize,
    pattern: String,
    children: HashMap<Box<[u8]>, Shape>,
    /// The word that was looked up last, since the next key mostly has the same.
    last: Option<(Box<[u8]>, Shape)>,
    tally: Tally,
}

#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    keys: f64,
    strays: f64,
    /// How many strays there would be if another program had placed the keys.
    strays_by_chance: f64,
}

impl Default for Census {
    fn default() -> Self {
        Self { shapes: vec![Branch::default()] }
    }
}

impl Census {
    /// Counts a key. `chance` is the share of all keys that the ring would put on its server.
    pub fn count(&mut self, key: &[u8], is_placed: bool, chance: f64) -> Shape {
        let (mut shape, mut rest, mut word) = (0, key, [0; SHORTEST_ID + 2]);
        for _ in 0..MOST_WORDS {
            let Some(length) = take_word(&mut rest, &mut word) else { break };
            shape = self.child(shape, &word[..length]);
        }
        let strays = if is_placed { 0.0 } else { 1.0 };
        let one = Tally { keys: 1.0, strays, strays_by_chance: 1.0 - chance };
        self.shapes[usize::from(shape)].tally.add(one);
        shape
    }

    /// Each shape that has keys is in one family. A shape whose keys settle nothing is judged with
    /// the others that start as it does.
    pub fn families(&self) -> Vec<Family> {
        let own = |(at, branch): (usize, &Branch)| (branch.tally, vec![at as Shape]);
        let mut open: Vec<_> = self.shapes.iter().enumerate().map(own).collect();
        let (mut families, mut unsettled, mut rest) = (Vec::new(), Vec::new(), Tally::default());
        for (at, Branch { parent, pattern, .. }) in self.shapes.iter().enumerate().rev() {
            let (tally, shapes) = std::mem::take(&mut open[at]);
            let (keys, strays) = (tally.keys as u64, tally.strays as u64);
            let family = |owner, shapes| {
                let pattern = pattern.trim_end_matches('*').to_owned() + "*";
                Family { pattern, owner, keys, strays, shapes }
            };
            match tally.owner() {
                _ if keys == 0 => {}
                Some(owner) => families.push(family(owner, shapes)),
                None if *parent == 0 => {
                    let owner =
                        if tally.is_suspect() { Owner::Unsure } else { Owner::PresumablyRing };
                    unsettled.push(family(owner, shapes));
                    rest.add(tally);
                }
                None => {
                    open[*parent].0.add(tally);
                    open[*parent].1.extend(shapes);
                }
            }
        }
        if matches!(rest.owner(), Some(Owner::Another | Owner::Unsure)) {
            unsettled.iter_mut().for_each(|family| family.owner = Owner::Unsure);
        }
        families.append(&mut unsettled);
        families.sort_by(|a, b| b.keys.cmp(&a.keys).then(a.pattern.cmp(&b.pattern)));
        families
    }

    fn child(&mut self, parent: Shape, word: &[u8]) -> Shape {
        let (count, branch) = (self.shapes.len(), &mut self.shapes[usize::from(parent)]);
        if let Some((_, child)) = branch.last.as_ref().filter(|(last, _)| **last == *word) {
            return *child;
        }
        let is_crowded = branch.children.len() >= MOST_BRANCHES || count >= MOST_SHAPES;
        let word = if is_crowded && !branch.children.contains_key(word) { b"*" } else { word };
        if let Some(&child) = branch.children.get(word) {
            return child;
        }
        if count >= MOST_SHAPES {
            return parent;
        }
        branch.children.insert(word.into(), count as Shape);
        branch.last.get_or_insert((word.into(), count as Shape));
        let shown = word.iter().filter(|byte| !byte.is_ascii_digit()).map(|&byte| char::from(byte));
        let pattern = branch.pattern.clone() + &shown.collect::<String>();
        self.shapes.push(Branch { parent: parent.into(), pattern, ..Branch::default() });
        count as Shape
    }
}

/// Writes the shape of the key's next word, with the mark that ends it, and gives its length.
/// Letters stay, a number after them becomes `*`, and an id becomes `*` and its length.
fn take_word(key: &mut &[u8], shape: &mut [u8; SHORTEST_ID + 2]) -> Option<usize> {
    let run = |is_part: fn(&u8) -> bool| key.iter().take_while(|&byte| is_part(byte)).count();
    let id = run(|byte| byte.is_ascii_alphanumeric() || b",-".contains(byte) || !byte.is_ascii());
    let word =
        if id >= SHORTEST_ID { id } else { run(|it| it.is_ascii_alphanumeric() || !it.is_ascii()) };
    let letters = run(u8::is_ascii_alphabetic);
    let mut length = 0;
    let mut push = |bytes: &[u8]| {
        shape[length..length + bytes.len()].copy_from_slice(bytes);
        length += bytes.len();
    };
    if word >= SHORTEST_ID {
        push(&[b'*', b'0' + (word / 10 % 10) as u8, b'0' + (word % 10) as u8]);
    } else if key[letters..word].iter().all(u8::is_ascii_digit) {
        push(&key[..letters]);
        push(if letters < word { b"*" } else { b"" });
    } else {
        push(b"*");
    }
    let end = key.len().min(word + 1);
    push(&key[word..end]);
    *key = &key[end..];
    (length > 0).then_some(length)
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.keys += other.keys;
        self.strays += other.strays;
        self.strays_by_chance += other.strays_by_chance;
    }

    /// The share of the keys that the ring seems to have placed itself.
    fn owned(&self) -> f64 {
        if self.strays == 0.0 { 1.0 } else { 1.0 - self.strays / self.strays_by_chance }
    }

    fn is_suspect(&self) -> bool {
        self.strays >= 3.0 && self.owned() < 0.5
    }

    /// Weighs "the ring placed most, and the rest are stale" against "it placed none".
    fn owner(&self) -> Option<Owner> {
        const MOST: f64 = 0.6;
        let chance = (1.0 - self.strays_by_chance / self.keys).clamp(1e-6, 1.0);
        let for_placed = ((chance + MOST * (1.0 - chance)) / chance).ln();
        let odds = (self.keys - self.strays) * for_placed + self.strays * (1.0 - MOST).ln();
        let noise = (chance / self.strays_by_chance).sqrt();
        (odds.abs() >= CONVINCING).then(|| match self.owned() {
            0.5.. => Owner::Ring,
            owned if odds < 0.0 && owned <= 0.05 + 3.0 * noise => Owner::Another,
            _ => Owner::Unsure,
        })
    }
}
