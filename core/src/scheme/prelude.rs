//! What every scheme's file starts with.

pub(super) use std::sync::Arc;

pub(super) use super::{Conventions, Order, Scheme};
pub(super) use crate::error::{Result, ensure, invalid};
pub(super) use crate::hash::{BATCH, Char, Hash32};
pub(super) use crate::key::{KeyRule, Space};
pub(super) use crate::members::{Down, NodeIndex, UNASSIGNED};
pub(super) use crate::node::{Field, Node};
pub(super) use crate::options::{Choice, Flag, Number, Options, Text};
pub(super) use crate::placement::{Built, Failover, Locator, Parts, ReplicaRule, Route};
pub(super) use crate::setup::{Member, Setup};
pub(super) use crate::table::circle::{
    Circle, CirclePlan, Computed, Labels, Md5Words, Search, Source, Span, Ties,
};
pub(super) use crate::table::{Modulo, Table, Walk};
pub(super) use crate::weights::Weights;
