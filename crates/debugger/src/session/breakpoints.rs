//! The client's breakpoints, by source and line. One is placed as soon as it is set, by compiling its file, and again
//! whenever that file is loaded.

use super::rules::Rules;
use super::sources::Origin;
use crate::lines::add_lines_with_code;
use crate::protocol::{SourceBreakpoint, without_nulls};
use gibbous_bytecode::Prototype;
use serde_json::{Value as Json, json};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The part of a breakpoint that the agent uses while it runs Lua code, and so without the session's lock.
pub struct Trigger {
    pub id: u32,
    pub rules: Rules,
    hits: AtomicU64,
}

impl Trigger {
    /// Counts a hit whose condition has held. Tells whether the breakpoint is to act.
    pub fn count_hit(&self) -> bool {
        let hits = self.hits.fetch_add(1, Ordering::Relaxed) + 1;
        self.rules.hits.as_ref().is_none_or(|rule| rule.holds(hits))
    }
}

#[derive(Clone, PartialEq)]
pub enum Placement {
    Line(u32),
    /// The source cannot be seen yet, for this reason.
    Pending(String),
    NoCode,
    /// The rules are wrong.
    Refused(String),
}

pub struct Breakpoint {
    request: SourceBreakpoint,
    pub trigger: Arc<Trigger>,
    pub placement: Placement,
    /// The placement that the client was last told of in an event.
    pub announced: Option<Placement>,
}

impl Breakpoint {
    fn new(id: u32, request: SourceBreakpoint) -> Breakpoint {
        let (rules, placement) = match Rules::new(&request) {
            Ok(rules) => (rules, Placement::Pending(String::new())),
            Err(reason) => (Rules::default(), Placement::Refused(reason)),
        };
        Breakpoint { request, trigger: Arc::new(Trigger { id, rules, hits: 0.into() }), placement, announced: None }
    }

    /// The protocol's `Breakpoint`. The client calls the first line `first_line`.
    pub fn describe(&self, source: &Json, first_line: u32) -> Json {
        let (line, reason, message) = match &self.placement {
            Placement::Line(line) => (*line, None, None),
            Placement::Pending(why) => (self.request.line, Some("pending"), Some(&why[..])),
            Placement::NoCode => (self.request.line, Some("failed"), Some("there is no code on or after this line")),
            Placement::Refused(why) => (self.request.line, Some("failed"), Some(&why[..])),
        };
        without_nulls(json!({
            "id": self.trigger.id,
            "verified": reason.is_none(),
            "source": source,
            "line": line.saturating_sub(1 - first_line),
            "reason": reason,
            "message": message,
        }))
    }
}

/// Moves each breakpoint to the first line with code, from its own on.
pub fn place<'a, 'b>(
    breakpoints: impl Iterator<Item = &'a mut Breakpoint>,
    functions: impl IntoIterator<Item = &'b Prototype>,
) {
    let mut lines = BTreeSet::new();
    functions.into_iter().for_each(|function| add_lines_with_code(function, &mut lines));
    for breakpoint in breakpoints.filter(|breakpoint| !matches!(breakpoint.placement, Placement::Refused(_))) {
        let line = lines.range(breakpoint.request.line..).next();
        breakpoint.placement = line.map_or(Placement::NoCode, |&line| Placement::Line(line));
    }
}

#[derive(Default)]
pub struct Breakpoints {
    pub by_origin: HashMap<Origin, Vec<Breakpoint>>,
    /// The agent has yet to bind them as they are now.
    pub have_changed: bool,
    made: u32,
}

impl Breakpoints {
    /// Replaces the breakpoints of one source. Those that are asked for again keep their numbers and their counts.
    pub fn set(
        &mut self,
        dialect: gibbous_bytecode::Dialect,
        origin: Origin,
        requests: Vec<SourceBreakpoint>,
    ) -> &[Breakpoint] {
        self.have_changed = true;
        let old = self.by_origin.remove(&origin).unwrap_or_default();
        if requests.is_empty() {
            return &[];
        }
        // A client that has been told of a move may ask for the new line from then on.
        let placed = |old: &Breakpoint| match old.placement {
            Placement::Line(line) => SourceBreakpoint { line, ..old.request.clone() },
            _ => old.request.clone(),
        };
        let keys = old.iter().enumerate().flat_map(|(index, old)| [(placed(old), index), (old.request.clone(), index)]);
        let (indices, mut old): (HashMap<_, _>, Vec<_>) = (keys.collect(), old.into_iter().map(Some).collect());
        let mut new: Vec<_> = (requests.into_iter())
            .map(|request| match indices.get(&request).and_then(|&index| old[index].take()) {
                Some(kept) => Breakpoint { request, ..kept },
                None => {
                    self.made += 1;
                    Breakpoint::new(self.made, request)
                }
            })
            .collect();
        let unplaced = new.iter_mut().filter(|breakpoint| matches!(breakpoint.placement, Placement::Pending(_)));
        match origin.preview(dialect) {
            Ok(main) => place(unplaced, [&main]),
            Err(reason) => unplaced.for_each(|breakpoint| breakpoint.placement = Placement::Pending(reason.clone())),
        }
        self.by_origin.entry(origin).or_insert(new)
    }
}
