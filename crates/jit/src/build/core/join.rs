//! Splitting a path in two, and joining paths again.
//!
//! The builder works on one path at a time. Any other is an [`Edge`]: a block that has no terminator yet, with the
//! state at its end. [`Builder::split`] ends the current path with a branch and gives two edges, or only one if it can
//! decide the condition. [`Builder::join`] takes any number of edges, and goes on in a block where they meet.
//!
//! ```lua
//! local x, y = 1, p.y
//! if flag then x = 2.5 end
//! ```
//!
//! One path brings `x` as (`Integer`, 1) and the other as (`Float`, 2.5). The new block gets a parameter for the tag,
//! and one for the payload, to which the second path passes the float's bits. Both paths have the same values for `y`,
//! so it needs none. Had both made `x` a float, the tag would have stayed a constant, and the payload in a
//! floating-point register.
//!
//! Before values can be merged like that, the states must have the same form, so a join first appends to each path:
//!
//! 1. Open lists of different lengths are written to the stack, and only their count is merged.
//! 2. A slot that is dead on any path is dead. One that every path has in the stack stays there. Any other is loaded.
//! 3. A virtual object that has no like in the same places on every path is allocated (`escape/pairing.rs`).
//!
//! Of the facts about the heap, only those that all paths have are kept.
//!
//! A block takes its place in the graph's order when the builder first goes on in it, not when it is made. That keeps
//! the arms of a choice in the order in which they are built, and the blocks of a loop together.

use gibbous_vm::deopt::Reason;
use gibbous_vm::value::{Tag, TagSet};

use super::state::{OpenList, Slot, State};
use crate::build::{Builder, Built, Stop, survive};
use crate::ir::{BlockId, Class, Condition, Lua, Op, Operands, Terminator, ValueId};

/// A path that has been set aside. Its block has no terminator yet.
#[derive(Clone)]
pub struct Edge {
    pub block: BlockId,
    pub state: State,
    /// Whether the block has its place in the order.
    pub is_placed: bool,
}

/// The paths that lead to one point.
pub type Join = Vec<Edge>;

impl Builder<'_> {
    /// Sets the current path aside.
    pub fn suspend(&mut self) -> Edge {
        Edge { block: self.block, state: std::mem::take(&mut self.state), is_placed: true }
    }

    /// Goes on with a path.
    pub fn resume(&mut self, edge: Edge) {
        (self.block, self.state) = (edge.block, edge.state);
        if !edge.is_placed {
            self.graph.order.push(edge.block);
        } else if self.graph.order.last() != Some(&edge.block) {
            self.start_new_block();
        }
    }

    pub fn start_new_block(&mut self) {
        let (previous, next) = (self.block, self.new_block(&[self.block], self.graph[self.block].is_cold));
        self.graph[previous].terminator = Terminator::Jump(next, Vec::new());
        self.graph.order.push(next);
        self.block = next;
    }

    /// Appends to a path that has been set aside.
    pub fn within<T>(&mut self, edge: &mut Edge, action: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.block, &mut edge.block);
        std::mem::swap(&mut self.state, &mut edge.state);
        let result = action(self);
        std::mem::swap(&mut self.block, &mut edge.block);
        std::mem::swap(&mut self.state, &mut edge.state);
        result
    }

    /// Ends the current path with the paths on which the condition holds and does not, if they can be taken.
    pub fn split(&mut self, condition: Condition, left: ValueId, right: ValueId) -> [Option<Edge>; 2] {
        let (condition, left, right) = self.orient(condition, left, right);
        let decided = self.decide(condition, left, right);
        let current = self.suspend();
        match decided {
            Some(true) => [Some(current), None],
            Some(false) => [None, Some(current)],
            None => {
                let blocks = [(); 2].map(|()| self.new_block(&[current.block], self.graph[current.block].is_cold));
                self.terminate(Terminator::Branch(condition, [left, right], blocks));
                if self.settings.threading && condition.class() == Class::Word {
                    self.branched.insert((condition, [left, right]), blocks[0]);
                    self.branched.insert((condition.negated(), [left, right]), blocks[1]);
                }
                let yes = Edge { block: blocks[0], state: self.copy_state(&current.state), is_placed: false };
                [Some(yes), Some(Edge { block: blocks[1], state: current.state, is_placed: false })]
            }
        }
    }

    /// Ends the current path with that of one case of a dispatch, and that of the later cases. The last case has a
    /// `miss`, for which any other value exits.
    pub fn split_case(&mut self, actual: ValueId, expected: ValueId, miss: Option<Reason>) -> Built<[Option<Edge>; 2]> {
        let Some(reason) = miss else { return Ok(self.split(Condition::Equal, actual, expected)) };
        Ok([survive(self.guard(Condition::Equal, actual, expected, reason))?.map(|()| self.suspend()), None])
    }

    /// A copy that reuses the memory of a state that is no longer needed.
    fn copy_state(&mut self, state: &State) -> State {
        let State { mut slots, mut facts, .. } = self.spare_states.pop().unwrap_or_default();
        slots.clone_from(&state.slots);
        facts.copy_from(&state.facts);
        let (objects, captured, allocated) = (state.objects.clone(), state.captured.clone(), state.allocated.clone());
        State { slots, facts, objects, captured, allocated, ..*state }
    }

    /// Marks one side of a branch as seldom taken.
    pub fn cold(&mut self, edge: Option<Edge>) -> Option<Edge> {
        edge.inspect(|edge| self.graph[edge.block].is_cold |= !edge.is_placed)
    }

    /// Builds one arm of a choice, and adds its end to `join`.
    pub fn arm(&mut self, edge: Option<Edge>, join: &mut Join, build: impl FnOnce(&mut Self) -> Built) -> Built {
        let Some(edge) = edge else { return Ok(()) };
        self.resume(edge);
        if survive(build(self))?.is_some() {
            join.push(self.suspend());
        }
        Ok(())
    }

    /// Builds an arm that gives a value.
    pub fn value_arm(
        &mut self,
        edge: Option<Edge>,
        join: &mut Join,
        build: impl FnOnce(&mut Self) -> Built<Lua>,
    ) -> Built {
        self.arm(edge, join, |builder| {
            let value = build(builder)?;
            builder.state.carried = Some(builder.resolve(value));
            Ok(())
        })
    }

    /// Builds both sides of a split, and joins them.
    pub fn either(
        &mut self,
        [yes, no]: [Option<Edge>; 2],
        first: impl FnOnce(&mut Self) -> Built,
        second: impl FnOnce(&mut Self) -> Built,
    ) -> Built {
        let mut join = Join::new();
        self.arm(yes, &mut join, first)?;
        self.arm(no, &mut join, second)?;
        self.join(join)
    }

    /// Builds both sides of a split, and joins the values that they give.
    pub fn choose(
        &mut self,
        [yes, no]: [Option<Edge>; 2],
        first: impl FnOnce(&mut Self) -> Built<Lua>,
        second: impl FnOnce(&mut Self) -> Built<Lua>,
    ) -> Built<Lua> {
        let mut join = Join::new();
        self.value_arm(yes, &mut join, first)?;
        self.value_arm(no, &mut join, second)?;
        self.join_values(join)
    }

    /// Runs `build` out of line if the condition holds.
    pub fn rarely(
        &mut self,
        condition: Condition,
        left: ValueId,
        right: ValueId,
        build: impl FnOnce(&mut Self) -> Built,
    ) -> Built {
        let [rare, common] = self.split(condition, left, right);
        let rare = self.cold(rare);
        self.either([rare, common], build, |_| Ok(()))
    }

    pub fn join_values(&mut self, join: Join) -> Built<Lua> {
        self.join(join)?;
        Ok(self.state.carried.take().expect("every arm gives a value"))
    }

    /// Goes on where all the paths meet.
    pub fn join(&mut self, mut edges: Join) -> Built {
        if edges.len() < 2 {
            return edges.pop().map(|edge| self.resume(edge)).ok_or(Stop::PathEnded);
        }
        self.reconcile_open_lists(&mut edges);
        let slots = self.reconcile_slots(&mut edges);
        self.reconcile_objects(&mut edges);
        let blocks: Vec<_> = edges.iter().map(|edge| edge.block).collect();
        let block = self.new_block(&blocks, blocks.iter().all(|&block| self.graph[block].is_cold));
        for edge in &edges {
            self.graph[edge.block].terminator = Terminator::Jump(block, Vec::new());
            self.graph.order.extend((!edge.is_placed).then_some(edge.block));
        }
        self.graph.order.push(block);

        let mut state = State { slots, ..self.copy_state(&edges[0].state) };
        self.merge_values(block, &mut edges, &mut state);
        state.tally = self.merge_tallies(block, &mut edges);
        for edge in &edges[1..] {
            state.facts.intersect(&edge.state.facts);
            edge.state.captured.iter().for_each(|&slot| state.note_captured(slot));
            if state.snapshot != edge.state.snapshot {
                state.snapshot = None;
            }
        }
        self.merge_addresses(block, &mut edges, &mut state.allocated);
        (self.block, self.state) = (block, state);
        self.spare_states.extend(edges.into_iter().map(|edge| edge.state));
        Ok(())
    }

    /// Merges each value that `state` holds. It is a copy of the first path's.
    fn merge_values(&mut self, block: BlockId, edges: &mut Join, state: &mut State) {
        for (index, slot) in state.slots.iter_mut().enumerate().filter(|(_, slot)| !slot.is_stored && !slot.is_dead()) {
            self.unify_forms(edges, Some(index), |state| &mut state.slots[index].value);
            slot.value = self.merge(block, edges, |state| state.slots[index].value);
        }
        for object in &mut state.objects {
            let name = object.value();
            for (index, value) in object.contents.iter_mut().enumerate() {
                let own =
                    |state: &State| state.virtual_object(name).expect("every path has the object").contents[index];
                *value = self.merge(block, edges, own);
            }
        }
        if state.carried.is_some() {
            self.unify_forms(edges, None, |state| state.carried.as_mut().expect("every arm gives a value"));
            state.carried = Some(self.merge(block, edges, |state| state.carried.expect("every arm gives a value")));
        }
        if let Some(OpenList { more: Some(more), .. }) = &mut state.open {
            let count = |state: &State| {
                Lua::new(Tag::Integer, state.open.and_then(|open| open.more).expect("every path has a count"))
            };
            *more = self.merge(block, edges, count).payload;
        }
    }

    /// Merges the addresses of the objects that every path has allocated. The instruction being built may still hold the
    /// identity of one, and `resolve` then needs its address.
    fn merge_addresses(&mut self, block: BlockId, edges: &mut Join, allocated: &mut Vec<(ValueId, ValueId)>) {
        allocated.retain(|own| edges.iter().all(|edge| edge.state.allocated.iter().any(|other| other.0 == own.0)));
        for (identity, address) in allocated {
            let own = |state: &State| {
                state.allocated.iter().find(|own| own.0 == *identity).map_or(ValueId::NONE, |own| own.1)
            };
            *address = self.merge(block, edges, |state| Lua::new(Tag::Table, own(state))).payload;
        }
    }

    /// Where the paths have open lists of different lengths, puts them all in the stack.
    fn reconcile_open_lists(&mut self, edges: &mut Join) {
        let form = |edge: &Edge| edge.state.open.map(|open| (open.end, open.more.is_some()));
        if edges.iter().all(|edge| form(edge) == form(&edges[0])) {
            return;
        }
        let start = edges.iter().filter_map(|edge| edge.state.open).map(|open| open.end).min().unwrap_or(0);
        for edge in edges {
            self.within(edge, |builder| {
                let more = Some(builder.store_list(start, builder.state.open.unwrap_or(OpenList::ending_at(start))));
                builder.state.slots.truncate(start);
                builder.state.open = Some(OpenList { end: start, more });
            });
        }
    }

    /// Decides which slots are dead or in the stack after the join. The others are loaded on every path.
    fn reconcile_slots(&mut self, edges: &mut Join) -> Vec<Slot> {
        let length = edges.iter().map(|edge| edge.state.slots.len()).min().unwrap_or(0);
        edges.iter_mut().for_each(|edge| edge.state.slots.truncate(length));
        let reconcile = |index: usize| {
            let mut merged = edges[0].state.slots[index];
            let own = || edges.iter().map(|edge| edge.state.slots[index]);
            if own().all(|slot| slot == merged) {
                return merged;
            }
            if own().any(Slot::is_dead) {
                edges.iter_mut().for_each(|edge| edge.state.slots[index] = Slot::DEAD);
                return Slot::DEAD;
            }
            if own().all(|slot| slot.is_stored) {
                let is_same = own().all(|slot| slot.value == merged.value);
                let has_same_tag =
                    merged.value.known_tag().is_some() && own().all(|slot| slot.value.tag == merged.value.tag);
                merged.is_volatile = own().any(|slot| slot.is_volatile);
                if !is_same {
                    merged.value = Lua {
                        tag: if has_same_tag { merged.value.tag } else { ValueId::NONE },
                        payload: ValueId::NONE,
                    };
                }
                return merged;
            }
            edges.iter_mut().for_each(|edge| _ = self.within(edge, |builder| builder.read(index)));
            Slot::holding(Lua::NIL)
        };
        (0..length).map(reconcile).collect()
    }

    pub fn new_parameter(&mut self, block: BlockId, class: Class) -> ValueId {
        let parameter = self.new_value(Op::Phi, Operands::new(), Some(class), block);
        self.graph[block].parameters.push(parameter);
        parameter
    }

    /// Notes which payload a tag describes, if the tag is a parameter of `block`. `passes/invariance.rs` needs to know.
    pub fn describe_by_tag(&mut self, block: BlockId, value: Lua) {
        let tag = &mut self.graph[value.tag];
        if tag.op == Op::Phi && tag.block == block {
            tag.operands.push(value.payload);
        }
    }

    pub fn pass(&mut self, from: BlockId, value: ValueId) {
        if let Terminator::Jump(_, arguments) = &mut self.graph[from].terminator {
            arguments.push(value);
        }
    }

    /// With only doubles: where a value is a number on every path, but not in the same form, makes it a float on all.
    fn unify_forms(&mut self, edges: &mut Join, slot: Option<usize>, own: impl Fn(&mut State) -> &mut Lua) {
        if !self.has_only_doubles() {
            return;
        }
        let tags = edges.iter_mut().fold(TagSet::EMPTY, |tags, edge| {
            own(&mut edge.state).known_tag().map_or(TagSet::ANY, |tag| tags.with(tag))
        });
        if tags == TagSet::NUMBERS && slot.is_none_or(|slot| self.may_widen(slot)) {
            for edge in edges {
                let value = *own(&mut edge.state);
                *own(&mut edge.state) = self.within(edge, |builder| builder.widen(value));
            }
        }
    }

    /// The value that is, on each path, what `own` picks from its state.
    fn merge(&mut self, block: BlockId, edges: &mut Join, own: impl Fn(&State) -> Lua) -> Lua {
        let mut merged = own(&edges[0].state);
        if edges.iter().all(|edge| own(&edge.state) == merged) {
            return merged;
        }
        if edges.iter().any(|edge| own(&edge.state).tag != merged.tag) {
            merged.tag = self.new_parameter(block, Class::Word);
            self.graph[merged.tag].tags =
                edges.iter().fold(TagSet::EMPTY, |tags, edge| tags.union(self.tags_of(own(&edge.state))));
            edges.iter().for_each(|edge| self.pass(edge.block, own(&edge.state).tag));
        }
        let is_float = merged.is(Tag::Float);
        let payload = |edge: &mut Edge| {
            let value = own(&edge.state);
            if is_float { value.payload } else { self.within(edge, |builder| builder.payload_bits(value)) }
        };
        let payloads: Operands = edges.iter_mut().map(payload).collect();
        merged.payload = payloads[0];
        if payloads.iter().any(|&payload| payload != payloads[0]) {
            merged.payload = self.new_parameter(block, if is_float { Class::Float } else { Class::Word });
            edges.iter().zip(payloads).for_each(|(edge, payload)| self.pass(edge.block, payload));
        }
        self.describe_by_tag(block, merged);
        merged
    }

    /// Joins paths, and sets the result aside.
    pub fn joined(&mut self, mut edges: Join) -> Built<Option<Edge>> {
        if edges.len() < 2 {
            return Ok(edges.pop());
        }
        self.join(edges)?;
        Ok(Some(self.suspend()))
    }
}
