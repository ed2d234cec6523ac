//! An nginx configuration, or one `upstream` block of it.

mod consistent_hash;
mod syntax;
mod upstream;

use anyring_core::{Result, excerpt};

use crate::error::{Place, at, bail, invalid};
use crate::includes::Follower;
use crate::pool::{Pool, choose};
use syntax::{Item, Scanner};
use upstream::Upstream;

pub fn recognizes(text: &str) -> bool {
    if !text.contains('{') {
        return false;
    }
    let code = text.lines().map(|line| line.split('#').next().unwrap_or_default());
    let pieces = code.flat_map(|line| line.split_inclusive(['{', '}', ';']));
    let mut last = ["", ""];
    for piece in pieces {
        let words = piece.trim_end_matches(['{', '}', ';']).split_whitespace();
        words.for_each(|word| last = [last[1], word]);
        let opens_block =
            matches!(last, ["upstream", _] | ["", "http" | "stream" | "events" | "server"]);
        if piece.ends_with('{') && opens_block {
            return true;
        }
        if piece.ends_with(['{', '}', ';']) {
            last = ["", ""];
        }
    }
    false
}

pub fn read(text: &str, wanted: Option<&str>, mut follower: Follower) -> Result<Pool> {
    let mut upstreams = Vec::new();
    // `nginx -T` prints every included file after the main one.
    if text.lines().take(3).any(|line| line.starts_with("# configuration file ")) {
        find_upstreams(&mut Follower::new(None), text, &mut upstreams)?;
    } else {
        find_upstreams(&mut follower, text, &mut upstreams)?;
    }
    let Block { place, directives } = choose(upstreams, wanted, "upstream")?;
    let mut upstream = Upstream::default();
    apply(&mut follower, directives, &mut upstream)?;
    upstream.finish(&place)
}

struct Directive {
    place: Place,
    words: Vec<String>,
}

struct Block {
    place: Place,
    directives: Vec<Directive>,
}

fn next(scanner: &mut Scanner, follower: &Follower) -> Result<Option<(Place, Item)>> {
    let item = scanner.next();
    let place = follower.place(scanner.item_line);
    Ok(at(place.clone(), || item)?.map(|item| (place, item)))
}

fn find_upstreams(
    follower: &mut Follower,
    text: &str,
    found: &mut Vec<(String, Block)>,
) -> Result<()> {
    let mut scanner = Scanner::new(text);
    while let Some((place, item)) = next(&mut scanner, follower)? {
        match item {
            Item::Open(words) if words[0] == "upstream" => {
                let directives = directives(&mut scanner, follower)?;
                found.push((words[1..].join(" "), Block { place, directives }));
            }
            Item::Open(words) if !matches!(&*words[0], "http" | "stream") => {
                skip_block(&mut scanner, follower)?;
            }
            // A copy of nginx.conf often comes without these, which cannot alter an upstream in it.
            Item::Directive(words) if words[0] == "include" => {
                let read =
                    |follower: &mut Follower, text: &str| find_upstreams(follower, text, found);
                follower.follow(&place, &words[1..].join(" "), read)?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn skip_block(scanner: &mut Scanner, follower: &Follower) -> Result<()> {
    let mut depth = 1_usize;
    while depth > 0 {
        match next(scanner, follower)? {
            Some((_, Item::Open(_))) => depth += 1,
            Some((_, Item::Directive(_))) => {}
            Some((_, Item::Close)) | None => depth -= 1,
        }
    }
    Ok(())
}

/// Those up to the end of the block or file. One that opens a block comes without it.
fn directives(scanner: &mut Scanner, follower: &Follower) -> Result<Vec<Directive>> {
    let mut directives = Vec::new();
    loop {
        match next(scanner, follower)? {
            Some((place, Item::Directive(words))) => directives.push(Directive { place, words }),
            Some((place, Item::Open(mut words))) => {
                skip_block(scanner, follower)?;
                words.push("{".into());
                directives.push(Directive { place, words });
            }
            Some((_, Item::Close)) | None => return Ok(directives),
        }
    }
}

fn apply(follower: &mut Follower, block: Vec<Directive>, upstream: &mut Upstream) -> Result<()> {
    for Directive { place, words } in block {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let ["include", pattern] = words[..] else {
            at(place.clone(), || upstream.directive(&place, &words))?;
            continue;
        };
        let read = |follower: &mut Follower, text: &str| {
            let included = directives(&mut Scanner::new(text), follower)?;
            apply(follower, included, upstream)
        };
        // Even a pattern must match here: the missing files would have held servers.
        if follower.follow(&place, pattern, read)? == 0 {
            let pattern = excerpt(pattern);
            return at(place, || match follower.has_source() {
                true => bail!("the include {pattern:?} names no file"),
                false => Err(invalid!(
                    "the upstream includes {pattern:?}, and only the command opens files: put the file's text in its place"
                )),
            });
        }
    }
    Ok(())
}
