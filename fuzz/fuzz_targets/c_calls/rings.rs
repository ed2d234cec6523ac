//! Calls that build, change, compare and free rings.

use std::ffi::c_char;

use anyring::*;
use anyring_fuzz::cost;
use anyring_fuzz::inputs::{Draft, Weight};
use arbitrary::Arbitrary;

use crate::arguments::{Bytes, Pick, Pool, Text, handle, json, reported, text};

#[derive(Default)]
pub struct Handles {
    builders: Pool<anyring_builder>,
    pub rings: Pool<anyring_ring>,
}

#[derive(Arbitrary, Debug)]
pub enum Call {
    /// All the calls that describe a ring, then `Build`.
    Describe(Draft),
    NewBuilder(Text),
    AddNode(Pick, Text, Weight),
    SetField(Pick, Text, Text),
    SetOption(Pick, Text, Text),
    Build(Pick),
    Parse(Pick, Bytes),
    FreeBuilder(Pick),
    FromJson(Bytes),
    RoundTrip(Pick),
    WithDown(Pick, Vec<Name>),
    WithRemoved(Pick, Vec<Name>),
    WithAdded(Pick, Pick),
    WithWeight(Pick, Name, Weight),
    Compare(Pick, Pick, Vec<Bytes>),
    FreeRing(Pick),
}

#[derive(Arbitrary, Debug)]
pub enum Name {
    /// NULL, if the index is out of range.
    OfNode(u8),
    Other(Text),
}

impl Name {
    fn pointer(&self, ring: Option<&anyring_ring>) -> *const c_char {
        match self {
            Self::OfNode(index) => anyring_ring_node_name(ring, u32::from(index % 16)),
            Self::Other(text) => text.pointer(),
        }
    }
}

fn is_costly(bytes: &Bytes) -> bool {
    matches!(bytes, Bytes::Valid(bytes) if str::from_utf8(bytes).is_ok_and(cost::is_costly_list))
}

fn lossy(text: &Text) -> String {
    text.0.as_deref().unwrap_or_default().to_string_lossy().into()
}

impl Call {
    pub unsafe fn run(self, Handles { builders, rings }: &mut Handles) {
        let pointers = |names: &[Name], ring| -> Vec<_> {
            names.iter().map(|name| name.pointer(rings.get(ring))).collect()
        };
        let made = unsafe {
            match self {
                Self::Describe(draft) => {
                    let builder = describe(&draft);
                    let ring =
                        handle(|out, error| anyring_builder_build(Some(&builder), out, error));
                    builders.keep(Some(builder));
                    ring
                }
                Self::NewBuilder(scheme) => {
                    let is_large = cost::SMALL_TABLES.iter().any(|small| small.0 == lossy(&scheme));
                    return builders
                        .keep((!is_large).then(|| anyring_builder_new(scheme.pointer())));
                }
                Self::AddNode(builder, name, Weight(weight)) => {
                    return anyring_builder_add_node(
                        builders.get_mut(builder),
                        name.pointer(),
                        weight,
                    );
                }
                Self::SetField(builder, field, value) => {
                    let builder = builders.get_mut(builder);
                    return anyring_builder_set_node_field(
                        builder,
                        field.pointer(),
                        value.pointer(),
                    );
                }
                Self::SetOption(_, name, value)
                    if cost::is_costly_option(&lossy(&name), &lossy(&value)) =>
                {
                    None
                }
                Self::SetOption(builder, name, value) => {
                    let builder = builders.get_mut(builder);
                    return anyring_builder_set_option(builder, name.pointer(), value.pointer());
                }
                Self::Build(builder) => {
                    handle(|out, error| anyring_builder_build(builders.get(builder), out, error))
                }
                Self::Parse(_, text) | Self::FromJson(text) if is_costly(&text) => None,
                Self::Parse(builder, list) => handle(|out, error| {
                    let builder = builders.get(builder);
                    anyring_builder_parse(builder, list.data().cast(), list.len(), out, error)
                }),
                Self::FreeBuilder(builder) => return anyring_builder_free(builders.take(builder)),
                Self::FromJson(text) => handle(|out, error| {
                    anyring_ring_from_json(text.data().cast(), text.len(), out, error)
                }),
                Self::RoundTrip(ring) => round_trip(rings.get(ring)),
                Self::WithDown(ring, names) => handle(|out, error| {
                    let names = pointers(&names, ring);
                    anyring_ring_with_down(rings.get(ring), names.as_ptr(), names.len(), out, error)
                }),
                Self::WithRemoved(ring, names) => handle(|out, error| {
                    let (names, ring) = (pointers(&names, ring), rings.get(ring));
                    anyring_ring_with_removed(ring, names.as_ptr(), names.len(), out, error)
                }),
                Self::WithAdded(ring, builder) => handle(|out, error| {
                    anyring_ring_with_added(rings.get(ring), builders.get(builder), out, error)
                }),
                Self::WithWeight(ring, name, Weight(weight)) => handle(|out, error| {
                    let ring = rings.get(ring);
                    anyring_ring_with_weight(ring, name.pointer(ring), weight, out, error)
                }),
                Self::Compare(old, new, keys) => {
                    return compare(rings.get(old), rings.get(new), &keys);
                }
                Self::FreeRing(ring) => return anyring_ring_free(rings.take(ring)),
            }
        };
        rings.keep(made);
    }
}

unsafe fn describe(draft: &Draft) -> Box<anyring_builder> {
    unsafe {
        let mut builder = anyring_builder_new(Text::of(draft.scheme).pointer());
        for (name, value) in &draft.options {
            let [name, value] = [name, value.as_str()].map(Text::of);
            anyring_builder_set_option(Some(&mut builder), name.pointer(), value.pointer());
        }
        for node in &draft.nodes {
            anyring_builder_add_node(
                Some(&mut builder),
                Text::of(&node.name).pointer(),
                node.weight,
            );
            for (field, value) in &node.fields {
                let [field, value] = [field, value.as_str()].map(Text::of);
                anyring_builder_set_node_field(
                    Some(&mut builder),
                    field.pointer(),
                    value.pointer(),
                );
            }
        }
        builder
    }
}

unsafe fn round_trip(ring: Option<&anyring_ring>) -> Option<Box<anyring_ring>> {
    unsafe {
        let json = text(|out, error| anyring_ring_to_json(ring, out, error))?;
        let copy = handle(|out, error| {
            anyring_ring_from_json(json.as_ptr().cast(), json.len(), out, error)
        });
        let fingerprint = |ring| text(|out, error| anyring_ring_fingerprint(ring, out, error));
        assert!(anyring_ring_equal(ring, copy.as_deref()), "{json}");
        assert_eq!(fingerprint(ring), fingerprint(copy.as_deref()));
        copy
    }
}

unsafe fn compare(old: Option<&anyring_ring>, new: Option<&anyring_ring>, keys: &[Bytes]) {
    let list: Vec<_> = keys.iter().map(Bytes::key).collect();
    let (mut moves, mut moved) = (vec![anyring_move { key: 0, from: 0, to: 0 }; keys.len()], 0);
    unsafe {
        let (count, out) = (list.len(), moves.as_mut_ptr());
        if reported(|error| {
            anyring_ring_moves(old, new, list.as_ptr(), count, out, &mut moved, error)
        }) {
            assert!(moved == 0 || !anyring_ring_equal(old, new), "keys move between equal rings");
            for found in &moves[..moved] {
                let anyring_key { data, len } = list[found.key];
                let places = [old, new].map(|ring| anyring_ring_get(ring, data, len));
                assert_eq!([found.from, found.to], places);
            }
        }

        // Without ranges, a diff and the shares each take a million samples.
        let ranges = json(|out, error| anyring_ring_moved_ranges_json(old, new, out, error));
        let has_ranges = ranges.as_ref().is_some_and(|ranges| ranges["ranges"][0].is_array());
        if has_ranges || old.is_none() {
            let diff = json(|out, error| anyring_ring_diff_json(old, new, out, error));
            assert_eq!(diff.is_some(), ranges.is_some());
            let mut shares = vec![0.0; keys.len()];
            let ok = reported(|error| anyring_ring_shares(old, shares.as_mut_ptr(), count, error));
            assert_eq!(ok, old.is_some() && count == anyring_ring_node_count(old));
        }
    }
}
