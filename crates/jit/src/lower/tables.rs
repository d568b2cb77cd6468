//! The operations that know how a table is laid out, and that have a loop or a branch which the IR is better without.
//!
//! # Searching a dictionary
//!
//! A table's `slots` points between two arrays. Below it are the buckets, four bytes each, of which there are a power of
//! two. From it on are the entries, in the order of their insertion. A bucket, and an entry's `next`, hold the offset at
//! which an entry *ends*, so that 0 can stand for none.
//!
//! ```text
//!       -4   -3   -2   -1  slots
//!     ┌────┬────┬────┬────┬─────────────┬─────────────┬─────────────┐
//!     │ 0  │ 3E │ 0  │ 2E │ "a"  next 0 │ "b"  next 0 │ "c"  next E │      E is the size of an entry
//!     └────┴────┴────┴────┴─────────────┴─────────────┴─────────────┘
//! ```
//!
//! `hash | -4` keeps the hash's two low bits and sets all others, which is the bucket's negative index in one step. So
//! a hash of 13 gives -3. To find `"a"` from there, the search looks at `"c"`, and then follows its `next`. A key that
//! is absent gives the address of a slot that is always nil, so that the caller loads a value in either case.

use gibbous_vm::semantics::Event;
use gibbous_vm::table::{INTEGER_HASH_MULTIPLIER, INTEGER_HASH_RUN_BITS, Layout, Shape, ShapeId, Table};
use gibbous_vm::value::Tag;

use super::Lowering;
use crate::allocate::Placement;
use crate::ir::Condition::{AboveOrEqual, Below, Disjoint, Equal, NotEqual, Overlapping};
use crate::ir::{ValueId, Width};
use crate::layout::{self, NIL_SLOT, SLOT};
use crate::masm::IntegerOp::{Add, And, Multiply, Or, Xor};
use crate::masm::ShiftWidth::{Bits32, Bits64};
use crate::masm::{Label, MacroAssembler, Memory, Operand, Register, RegisterSet, Shift, UnaryOp, near};
use crate::runtime::Helper;

/// Shifting left by this turns a shape's number into its offset among the VM's shapes.
const SHAPE_SHIFT: u32 = size_of::<Shape>().ilog2();
const _: () = assert!(size_of::<Shape>().is_power_of_two() && ShapeId::WATCHED == 1 << 31);

fn nil_slot() -> usize {
    (&raw const NIL_SLOT).addr()
}

/// Puts in `bucket` the negative index of a hash's bucket. Only the hash's low 32 bits matter.
fn find_bucket<M: MacroAssembler>(masm: &mut M, bucket: Register, table: Register, hash: Register) {
    masm.load(bucket, Memory::at(table, layout::SLOT_CAPACITY), Width::Bits32);
    masm.unary(UnaryOp::Negate, bucket, bucket);
    masm.integer(Or, bucket, bucket, hash);
}

/// Branches to `different` unless an entry has this key.
fn compare_key<M: MacroAssembler>(masm: &mut M, entry: Register, key: Register, tag: u64, different: Label) {
    masm.branch_on_memory(NotEqual, Memory::at(entry, layout::ENTRY_KEY), Width::Bits64, key, near(different));
    masm.branch_on_memory(NotEqual, Memory::at(entry, layout::SLOT_KEY_TAG), Width::Bits8, tag, near(different));
}

/// The code that all of a state's `FindField`s share. It gives in `SCRATCH` the slot that the table in `SCRATCH` has for
/// the short string in `COUNT`, or a nil slot, and changes no other register.
pub fn find_field_stub<M: MacroAssembler>() -> Vec<u8> {
    let mut masm = M::with_reach(0);
    let (table, key, result) = (M::SCRATCH, M::COUNT, M::SCRATCH);
    // The allocator uses these last, so saving and restoring them is least likely to delay a loop's own values.
    let &[.., layout, number, hash, shape] = M::WORDS else { unreachable!("a target has four registers") };
    let (saved, also_saved) = (RegisterSet::of(&[shape, hash]), RegisterSet::of(&[number, layout]));
    let [shaped, next_entry, next_position, not_in_shape, absent] = [(); 5].map(|()| masm.label());
    let leave = |masm: &mut M| {
        masm.pop(saved);
        masm.return_from_stub();
    };
    masm.push(saved);
    masm.load(shape, Memory::at(table, layout::SHAPE), Width::Bits32);
    masm.load(hash, Memory::at(key, layout::STRING_HASH), Width::Bits32);
    masm.integer(And, shape, shape, !ShapeId::WATCHED);
    masm.branch(NotEqual, shape, 0, shaped);

    // Shape 0 is that of every dictionary.
    let (entries, link, entry) = (table, shape, hash);
    find_bucket(&mut masm, link, table, hash);
    masm.mov(entries, Memory::at(table, layout::SLOTS));
    masm.load(link, Memory::indexed(entries, link, 4, 0), Width::Bits32);
    masm.bind(next_entry);
    masm.branch(Equal, link, 0, absent);
    masm.load_address(entry, Memory::indexed(entries, link, 1, -layout::ENTRY));
    masm.load(link, Memory::at(entry, layout::SLOT_NEXT), Width::Bits32);
    compare_key(&mut masm, entry, key, Tag::String as u64, next_entry);
    masm.mov(result, entry);
    leave(&mut masm);

    // A layout has an open-addressed index of slot numbers, which count from 1. Shapes that extend each other share a
    // layout, so a number past this shape's count ends the search, as an empty position does.
    let (position, keys) = (hash, layout);
    masm.bind(shaped);
    masm.push(also_saved);
    masm.shift(Shift::Left, Bits64, shape, shape, SHAPE_SHIFT);
    masm.integer(Add, shape, shape, Memory::at(M::VM, layout::VM_SHAPES));
    masm.bind(next_position);
    masm.mov(layout, Memory::at(shape, layout::SHAPE_LAYOUT));
    masm.integer(And, position, position, Layout::INDEX_SIZE - 1);
    masm.load(number, Memory::indexed(layout, position, 1, layout::LAYOUT_INDEX), Width::Bits8);
    masm.branch(Equal, number, 0, near(not_in_shape));
    masm.branch_on_memory(Below, Memory::at(shape, layout::SHAPE_COUNT), Width::Bits8, number, near(not_in_shape));
    masm.mov(keys, Memory::at(layout, layout::LAYOUT_KEYS));
    masm.integer(Add, position, position, 1);
    masm.branch_on_memory(NotEqual, Memory::indexed(keys, number, 8, -8), Width::Bits64, key, near(next_position));
    masm.mov(result, Memory::at(table, layout::SLOTS));
    masm.shift(Shift::Left, Bits64, number, number, SLOT.ilog2());
    masm.load_address(result, Memory::indexed(result, number, 1, -SLOT));
    masm.pop(also_saved);
    leave(&mut masm);

    masm.bind(not_in_shape);
    masm.pop(also_saved);
    masm.bind(absent);
    masm.mov(result, nil_slot());
    leave(&mut masm);
    masm.finish().expect("the stub is short").bytes
}

impl<'a, M: MacroAssembler> Lowering<'a, M> {
    pub(super) fn find_field(&mut self, result: Register, table: Operand, key: Operand) {
        self.masm.mov(M::SCRATCH, table);
        self.masm.mov(M::COUNT, key);
        self.masm.call_stub(self.request.find_field.expect("the stub is installed for a graph that needs it"));
        self.check_for_samples();
        self.masm.mov(result, M::SCRATCH);
    }

    /// For a string, the table is known to be a dictionary. Any other key but 0 is absent from a table that is not one.
    pub(super) fn find_entry(&mut self, result: Register, table: Register, key: Register, tag: u64) {
        let (masm, hash, link) = (&mut self.masm, M::COUNT, M::SCRATCH);
        let [shaped, absent, next, test, done] = [(); 5].map(|()| masm.label());
        if tag == Tag::String as u64 {
            masm.load(hash, Memory::at(key, layout::STRING_HASH), Width::Bits32);
        } else {
            let shape = Memory::at(table, layout::SHAPE);
            masm.branch_on_memory(Overlapping, shape, Width::Bits32, !ShapeId::WATCHED, near(shaped));
            // The dictionary's own hash: the key's high bits are mixed, and then the key is added, so that a run of
            // consecutive keys gets consecutive buckets.
            masm.shift(Shift::Right, Bits64, M::SCRATCH, key, INTEGER_HASH_RUN_BITS);
            masm.shift(Shift::Right, Bits64, hash, M::SCRATCH, 32);
            masm.integer(Xor, hash, hash, M::SCRATCH);
            masm.mov(M::SCRATCH, INTEGER_HASH_MULTIPLIER);
            masm.integer(Multiply, hash, hash, M::SCRATCH);
            masm.shift(Shift::Right, Bits64, hash, hash, 32);
            masm.integer(Add, hash, hash, key);
        }
        find_bucket(masm, link, table, hash);
        let entries = hash;
        masm.mov(entries, Memory::at(table, layout::SLOTS));
        masm.load(link, Memory::indexed(entries, link, 4, 0), Width::Bits32);
        masm.jump(near(test));

        masm.bind(shaped);
        if tag == Tag::Integer as u64 {
            masm.branch(NotEqual, key, 0, near(absent));
            masm.mov(result, Memory::at(table, layout::SLOTS));
            masm.branch_on_memory(
                Overlapping,
                Memory::at(table, layout::FLAGS),
                Width::Bits8,
                Table::ZERO_SLOT,
                near(done),
            );
        }
        masm.bind(absent);
        masm.mov(result, nil_slot());
        masm.jump(near(done));

        masm.bind(next);
        masm.load(link, Memory::at(result, layout::SLOT_NEXT), Width::Bits32);
        masm.bind(test);
        masm.branch(Equal, link, 0, near(absent));
        masm.load_address(result, Memory::indexed(entries, link, 1, -layout::ENTRY));
        compare_key(masm, result, key, tag, next);
        masm.bind(done);
    }

    /// Exits if there is a metatable, and it has a handler for the event. A metatable remembers which handlers it was
    /// found to lack, and so does its shape; only if neither knows is the handler looked up.
    pub(super) fn guard_lacks(&mut self, value: ValueId, placement: &'a Placement, metatable: Register, event: Event) {
        let (exit, done, bit) = (self.exit_label(value, placement), self.masm.label(), event.absence_bit());
        let look = self.defer(done, move |this| {
            let (masm, shape) = (&mut this.masm, M::COUNT);
            masm.load(shape, Memory::at(metatable, layout::SHAPE), Width::Bits32);
            // A shift of 32 bits also drops the flag that says whether the table is watched.
            masm.shift(Shift::Left, Bits32, shape, shape, SHAPE_SHIFT);
            masm.integer(Add, shape, shape, Self::vm(layout::VM_SHAPES));
            masm.branch_on_memory(Overlapping, Memory::at(shape, layout::SHAPE_ABSENT_EVENTS), Width::Bits8, bit, done);
            this.call_helper(Helper::HasHandler, &[metatable.into(), (event as u8).into()], placement.live);
            this.masm.branch(NotEqual, M::SCRATCH, 0, exit);
        });
        self.masm.branch(Equal, metatable, 0, near(done));
        self.masm.branch_on_memory(Disjoint, Memory::at(metatable, layout::ABSENT_EVENTS), Width::Bits8, bit, look);
        self.masm.bind(done);
    }

    /// `if nominal_size / 2 < length then reach = length end`. The VM's `table/nominal/` explains both fields.
    pub(super) fn measure(&mut self, table: Register, array: Register, length: Operand) {
        let (masm, half) = (&mut self.masm, M::SCRATCH);
        let (length, done) = (masm.in_register(length, M::COUNT), masm.label());
        masm.load(half, Memory::at(array, layout::ARRAY_NOMINAL_SIZE), Width::Bits32);
        masm.shift(Shift::Right, Bits32, half, half, 1);
        masm.branch(AboveOrEqual, half, length, near(done));
        masm.store(Memory::at(table, layout::REACH), Width::Bits32, length);
        masm.bind(done);
    }

    /// `if reach < key and key <= nominal_size then reach = key end`.
    pub(super) fn reach(&mut self, table: Register, array: Register, key: Operand) {
        let (masm, size, reach) = (&mut self.masm, M::SCRATCH, Memory::at(table, layout::REACH));
        let (key, done) = (masm.in_register(key, M::COUNT), masm.label());
        masm.load(size, Memory::at(array, layout::ARRAY_NOMINAL_SIZE), Width::Bits32);
        masm.branch(Below, size, key, near(done));
        masm.branch_on_memory(AboveOrEqual, reach, Width::Bits32, key, near(done));
        masm.store(reach, Width::Bits32, key);
        masm.bind(done);
    }
}
