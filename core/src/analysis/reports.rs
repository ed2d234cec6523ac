//! Diffs as JSON, which is how they reach other languages.

use serde::ser::SerializeSeq;
use serde::{Serialize, Serializer};

use super::{Diff, MovedRanges};
use crate::json;

impl Diff<'_> {
    /// These fields as a JSON object.
    pub fn to_json(&self) -> String {
        json::text(self)
    }
}

impl MovedRanges<'_> {
    /// `{"modulus", "ranges": [[first, last, from, to], ...]}`, with positions as decimal strings
    /// in the program's own numbering.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Document<'a> {
            modulus: Option<u128>,
            #[serde(serialize_with = "rows")]
            ranges: &'a MovedRanges<'a>,
        }

        fn rows<S: Serializer>(moved: &&MovedRanges, serializer: S) -> Result<S::Ok, S::Error> {
            let text = |position: u128| match moved.origin {
                0 => position.to_string(),
                origin => (position as i128 + i128::from(origin)).to_string(),
            };
            let mut rows = serializer.serialize_seq(None)?;
            for range in &moved.ranges {
                rows.serialize_element(&(
                    text(range.first),
                    text(range.last),
                    range.from,
                    range.to,
                ))?;
            }
            rows.end()
        }

        json::text(&Document { modulus: self.modulus, ranges: self })
    }
}
