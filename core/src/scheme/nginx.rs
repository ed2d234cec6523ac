//! nginx's `hash KEY consistent`.
//!
//! nginx falls back on round robin for the empty key and after 21 points of down nodes. We keep
//! to the ring there: the empty key hashes to 0, and the walk goes on to the first live point.

use super::prelude::*;

pub const SCHEME: Scheme = Scheme {
    repeats: true,
    ..Scheme::new(
        "nginx",
        "nginx upstreams with hash KEY consistent; Perl's Cache::Memcached::Fast",
        build,
    )
};

fn host_and_port(name: &str) -> (&str, &str) {
    if let Some((_, path)) =
        name.split_at_checked(5).filter(|(start, _)| start.eq_ignore_ascii_case("unix:"))
    {
        return (path, "");
    }
    name.rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .unwrap_or((name, ""))
}

fn build(pool: &Pool) -> Built {
    let count = |member: &Member| 160 * member.weight as u64;
    let mut points =
        Vec::with_capacity(crate::limits::check_points(pool.members.iter().map(count))?);
    for member in &pool.members {
        let (host, port) = host_and_port(&member.name);
        let mut base = crc32fast::Hasher::new();
        base.update(format!("{host}\0{port}").as_bytes());
        let mut point = 0_u32;
        for _ in 0..count(member) {
            let mut crc = base.clone();
            crc.update(&point.to_le_bytes());
            point = crc.finalize();
            points.push((point, member.owner));
        }
    }
    let lookup =
        Points::sort(points).first_hides_equals().live(pool).or_any_live(pool).at_or_above();
    Ok(Box::new(Route { hash: Hash32::Crc32, lookup }))
}
