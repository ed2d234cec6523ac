//! Numbers as text.

/// The integer that PHP makes of an array's key, if it makes one: "7" and "-7", but not "07".
#[inline]
pub fn canonical_integer(text: &[u8]) -> Option<i64> {
    match text {
        b"0" => Some(0),
        // PHP leaves the least integer as a string.
        [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] if text.len() <= 20 => {
            parse(text).filter(|&integer| integer != i64::MIN)
        }
        _ => None,
    }
}

/// Rust reads every spelling that PHP and its extensions write, such as `.5`, `-INF` and `NaN`.
#[inline]
pub fn parse<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// The same for a float. Most have a few digits and a point, and are then one exact division.
#[inline]
pub fn parse_float(text: &[u8]) -> Option<f64> {
    // Up to fifteen digits make an integer and a power of ten that a float holds exactly.
    if !(1..=15).contains(&text.len()) || !text[0].is_ascii_digit() {
        return parse(text);
    }
    let (mut digits, mut scale) = (0_i64, None);
    for &byte in text {
        match byte {
            b'0'..=b'9' => {
                digits = digits * 10 + i64::from(byte - b'0');
                scale = scale.map(|scale: i64| scale * 10);
            }
            b'.' if scale.is_none() => scale = Some(1),
            _ => return parse(text),
        }
    }
    Some(digits as f64 / scale.unwrap_or(1) as f64)
}

#[inline]
pub fn write_integer(out: &mut Vec<u8>, integer: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes());
}

/// The names of infinity and of not-a-number.
pub type Spelling = [&'static str; 2];
/// As PHP itself has them.
pub const PHP: Spelling = ["INF", "NAN"];
/// The spelling that both memcached extensions read.
pub const EXTENSIONS: Spelling = ["Infinity", "NaN"];

/// The shortest text that reads back as the same float. A whole one has no fraction.
pub fn write_float(out: &mut Vec<u8>, float: f64, [infinity, nan]: Spelling) {
    let mut buffer = ryu::Buffer::new();
    let text = match float {
        _ if float.is_finite() => buffer.format_finite(float),
        f64::INFINITY => infinity,
        f64::NEG_INFINITY => {
            out.push(b'-');
            infinity
        }
        _ => nan,
    };
    out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
}

#[test]
fn the_quick_way_to_a_float_agrees_with_the_standard_one() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200_000 {
        let text = Vec::from_iter(
            (0..random.usize(..18)).map(|_| b"01234567890123456789..-e"[random.usize(..24)]),
        );
        assert_eq!(parse_float(&text).map(f64::to_bits), parse(&text).map(f64::to_bits));
    }
}
