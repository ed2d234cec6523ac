//! Schemes, options and nodes that are mostly acceptable, so that the fuzzer gets past the checks.

use std::sync::LazyLock;

use arbitrary::{Arbitrary, Result, Unstructured};
use serde_json::Value as Json;

use crate::cost;

static SCHEMES: LazyLock<Vec<Json>> =
    LazyLock::new(|| serde_json::from_str(&anyring_core::schemes_json()).unwrap());

/// What a builder is given.
#[derive(Debug)]
pub struct Draft {
    pub scheme: &'static str,
    pub options: Vec<(&'static str, String)>,
    pub nodes: Vec<DraftNode>,
    /// For `with_added`.
    pub spare: DraftNode,
}

#[derive(Debug)]
pub struct DraftNode {
    pub name: String,
    pub weight: f64,
    pub fields: Vec<(&'static str, String)>,
}

/// Any weight that is not costly.
#[derive(Clone, Copy, Debug)]
pub struct Weight(pub f64);

impl Arbitrary<'_> for Draft {
    fn arbitrary(input: &mut Unstructured) -> Result<Self> {
        let described = input.choose(&SCHEMES)?;
        let scheme = text(&described["name"]);
        let mut options = Vec::new();
        for option in list(&described["options"]) {
            let name = text(&option["name"]);
            let given = if input.arbitrary()? { Some(value(input, option)?) } else { None };
            let small =
                cost::SMALL_TABLES.iter().find(|small| (small.0, small.1) == (scheme, name));
            let given = given.filter(|value| !cost::is_costly_option(name, value));
            options.extend(given.or(small.map(|small| small.2.into())).map(|value| (name, value)));
        }
        // An input that has run out gives the least of each range: let that be three nodes, not none.
        let count = input.int_in_range(3..=15)? % 13;
        let nodes = (0..count).map(|at| node(input, described, at)).collect::<Result<_>>()?;
        Ok(Self { scheme, options, nodes, spare: node(input, described, count)? })
    }
}

impl Arbitrary<'_> for Weight {
    fn arbitrary(input: &mut Unstructured) -> Result<Self> {
        const EDGES: [f64; 10] =
            [0.0, -0.0, 0.5, 5e-324, 1e-300, 1e9, 2147483647.0, 4294967295.0, 1e300, f64::MAX];
        let weight = match input.int_in_range(0..=7)? {
            0..=3 => 1.0,
            4 | 5 => input.int_in_range(1..=16_u8)?.into(),
            6 => *input.choose(&EDGES)?,
            _ => input.arbitrary()?,
        };
        Ok(Self(if cost::is_costly_weight(weight) { weight.log10() } else { weight }))
    }
}

fn text(json: &'static Json) -> &'static str {
    json.as_str().unwrap()
}

fn list(json: &'static Json) -> &'static [Json] {
    json.as_array().unwrap()
}

fn value(input: &mut Unstructured, option: &'static Json) -> Result<String> {
    let words = text(&option["allowed"]).strip_prefix("one of ");
    Ok(match (&option["default"], words) {
        _ if input.int_in_range(0..=15)? == 15 => input.arbitrary()?,
        (_, Some(words)) => input.choose_iter(words.split(", ").collect::<Vec<_>>())?.into(),
        (Json::Bool(_), _) => bool::arbitrary(input)?.to_string(),
        (Json::Number(_), _) => integer(input)?.to_string(),
        _ => input.arbitrary()?,
    })
}

fn integer(input: &mut Unstructured) -> Result<i128> {
    const EDGES: [i128; 7] =
        [-1, 16383, 1 << 31, 1 << 32, i64::MIN as _, i64::MAX as _, u64::MAX as _];
    Ok(match input.int_in_range(0..=3)? {
        0 | 1 => u8::arbitrary(input)?.into(),
        2 => *input.choose(&EDGES)?,
        _ => i64::arbitrary(input)?.into(),
    })
}

fn name(input: &mut Unstructured, place: u8) -> Result<String> {
    Ok(match input.int_in_range(0..=7)? {
        0..=4 => format!("127.0.0.{place}:11211"),
        5 => place.to_string(),
        6 => format!("n{}:6379", input.int_in_range(0..=3)?),
        _ => input.arbitrary()?,
    })
}

fn node(input: &mut Unstructured, scheme: &'static Json, place: u8) -> Result<DraftNode> {
    let mut fields = Vec::new();
    for field in list(&scheme["fields"]).iter().map(text) {
        let value = match (input.int_in_range(0..=7)?, field) {
            (0..=2, _) => continue,
            (3, _) => input.arbitrary()?,
            (_, "tokens") => format!("{},{}", integer(input)?, integer(input)?),
            (_, "slots") => format!("{}-{}", integer(input)?, integer(input)?),
            _ => name(input, place)?,
        };
        fields.push((field, value));
    }
    Ok(DraftNode { name: name(input, place)?, weight: Weight::arbitrary(input)?.0, fields })
}
