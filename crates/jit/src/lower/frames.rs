//! Entering and leaving a Lua function's frame.
//!
//! A call is the processor's own, so that its return is predicted. But the return address does not stay on the native
//! stack: the callee's first instruction moves it into the frame's *link*, the second word of the function's slot.
//! Lua's frames are thus all on the Lua stack, and a coroutine needs no native one.
//!
//! Here a function with a variable `a` runs `g(7, 8)`, and `g` has three parameters. A slot is two words.
//!
//! ```text
//!               ┌──────────┬──────┬──────────┬───────┬───────┬───────┐
//!    Lua stack  │ f │ link │  a   │ g │ link │   7   │   8   │       │
//!               └──────────┴──────┴──────────┴───────┴───────┴───────┘
//!                          ▲ BASE in f       ▲ BASE in g
//! ```
//!
//! | Step | Who | What |
//! |---|---|---|
//! | 1 | `f` | Stores `g`, 7 and 8, moves `BASE` up two slots, sets `COUNT` to 2, and calls the entry in `g`'s prototype |
//! | 2 | `g` | Saves the return address in its link. The interpreter and tail calls, which have a link, enter after this |
//! | 3 | `g` | Checks for room on both stacks, and checks the poll word. If any check fails, the VM makes the call |
//! | 4 | `g` | Moves `SPILL` down, and sets the third parameter to nil |
//! | 5 | `g` | Runs, stores its results from its own slot on, sets `COUNT`, moves `SPILL` back, and goes to its link |
//! | 6 | `f` | Moves `BASE` down again |
//!
//! A link's top byte is zero just when it is a plain return address. Otherwise that byte has flags to be stripped, or
//! says that the caller is not optimized code, in which case step 5 departs and the VM follows the link.

use gibbous_vm::frame::{Link, LinkKind};
use gibbous_vm::optimized::Departure;
use gibbous_vm::value::Tag;

use super::Lowering;
use crate::ir::{Condition, Origin, Width};
use crate::layout::{self, SLOT, SLOT_LINK, SLOT_TAG};
use crate::masm::IntegerOp::{Add, Subtract};
use crate::masm::ShiftWidth::Bits64;
use crate::masm::{MacroAssembler, Memory, Operand, Shift, near};

/// Shifting left by this turns slots into bytes.
const SLOT_SHIFT: u32 = SLOT.ilog2();

impl<'a, M: MacroAssembler> Lowering<'a, M> {
    fn link() -> Memory {
        Memory::at(M::BASE, SLOT_LINK - SLOT)
    }

    /// For code that takes over a frame which is already running. Gives the offset at which the interpreter enters.
    pub(super) fn loop_prologue(&mut self) -> usize {
        self.masm.integer(Subtract, M::SPILL, M::SPILL, self.spill_bytes);
        0
    }

    /// The same for code that is called.
    pub(super) fn prologue(&mut self) -> usize {
        self.open_frame(|_| {});
        if self.request.parameter_count > 0 {
            self.pad_arguments();
        }
        if self.request.is_vararg {
            self.enter_vararg_frame();
        }
        M::SAVE_RETURN_ADDRESS_BYTES as usize
    }

    /// The entry of the function's calls to itself, which pass their arguments untagged and in registers. It goes on
    /// into the block that has them as parameters.
    pub(super) fn own_prologue(&mut self) {
        let entry = self.graph.own_entry.as_ref().expect("the graph has one");
        self.masm.bind(self.own_entry);
        self.open_frame(|this| {
            let locations = &this.allocation.blocks[entry.block.index()].parameters;
            for (&(slot, tag), &location) in entry.unboxed.iter().zip(locations) {
                let offset = (slot as i32 - 1) * SLOT;
                this.masm.store(Memory::at(M::BASE, offset), Width::Bits64, this.operand(location));
                this.masm.store(Memory::at(M::BASE, offset + SLOT_TAG), Width::Bits8, tag);
            }
            this.masm.mov(M::COUNT, this.request.parameter_count);
        });
    }

    /// Links the frame and makes room for it. Where there is none or the poll word is set, it leaves the call to the
    /// VM, which deals with that and comes back; `before_leaving` has to put the arguments where the VM expects them.
    fn open_frame(&mut self, before_leaving: impl FnOnce(&mut Self) + 'a) {
        let (extent, opened) = (self.request.frame_slots as i32 * SLOT, self.masm.label());
        let refuse = self.defer(opened, |this| {
            before_leaving(this);
            this.masm.depart(Departure::Call);
        });
        let (masm, end) = (&mut self.masm, M::SCRATCH);
        let start = masm.offset();
        masm.save_return_address(Self::link());
        debug_assert_eq!(masm.offset() - start, M::SAVE_RETURN_ADDRESS_BYTES as usize);
        if self.request.is_vararg {
            // The frame will be moved above its arguments.
            masm.integer(Add, end, M::COUNT, self.request.parameter_count);
            masm.shift(Shift::Left, Bits64, end, end, SLOT_SHIFT);
            masm.load_address(end, Memory::indexed(end, M::BASE, 1, extent));
        } else {
            masm.load_address(end, Memory::at(M::BASE, extent - SLOT));
        }
        masm.branch_on_memory(Condition::Below, Self::vm(layout::VM_STACK_LIMIT), Width::Bits64, end, refuse);
        masm.branch_if_polled(Self::vm(layout::VM_POLL), refuse);
        // The comparison is signed because a thread that has no spill stack yet has 0 as both its pointer and its limit.
        masm.integer(Add, M::SCRATCH, M::SPILL, -self.spill_bytes);
        masm.branch(Condition::Less, M::SCRATCH, Self::vm(layout::VM_SPILL_LIMIT), refuse);
        masm.mov(M::SPILL, M::SCRATCH);
        masm.bind(opened);
    }

    /// Sets to nil each parameter that has no argument, and counts it as one.
    fn pad_arguments(&mut self) {
        const _: () = assert!(SLOT == 2 * 8);
        let (parameters, padded) = (self.request.parameter_count, self.masm.label());
        let pad = self.defer(padded, move |Self { masm, .. }| {
            let again = masm.label();
            masm.bind(again);
            masm.integer(Add, M::SCRATCH, M::COUNT, M::COUNT);
            masm.store(Memory::indexed(M::BASE, M::SCRATCH, 8, SLOT_TAG), Width::Bits8, Tag::Nil);
            masm.integer(Add, M::COUNT, M::COUNT, 1);
            masm.branch(Condition::Below, M::COUNT, parameters, near(again));
        });
        self.masm.branch(Condition::Below, M::COUNT, parameters, pad);
        self.masm.bind(padded);
    }

    /// Moves the function and its parameters above the arguments, so that `...` lies just below the frame. The new
    /// link says how many slots it has moved, and the old slot keeps the real one.
    fn enter_vararg_frame(&mut self) {
        let (masm, function) = (&mut self.masm, M::DATA);
        masm.integer(Add, function, M::COUNT, M::COUNT);
        masm.load_address(function, Memory::indexed(M::BASE, function, 8, 0));
        masm.mov(M::SCRATCH, Memory::at(M::BASE, -SLOT));
        masm.store(Memory::at(function, 0), Width::Bits64, M::SCRATCH);
        masm.integer(Add, M::SCRATCH, Link::new(LinkKind::Vararg, 1).0, M::COUNT);
        masm.store(Memory::at(function, SLOT_LINK), Width::Bits64, M::SCRATCH);
        for offset in (0..i32::from(self.request.parameter_count)).map(|index| index * SLOT) {
            for (part, width) in [(offset, Width::Bits64), (offset + SLOT_TAG, Width::Bits8)] {
                masm.load(M::SCRATCH, Memory::at(M::BASE, part), width);
                masm.store(Memory::at(function, SLOT + part), width, M::SCRATCH);
            }
            masm.store(Memory::at(M::BASE, offset + SLOT_TAG), Width::Bits8, Tag::Nil);
        }
        masm.integer(Add, M::BASE, function, SLOT);
    }

    /// Moves the base back by the distance in the link.
    pub(super) fn leave_vararg_frame(&mut self) {
        self.masm.load(M::SCRATCH, Self::link(), Width::Bits32);
        self.masm.shift(Shift::Left, Bits64, M::SCRATCH, M::SCRATCH, SLOT_SHIFT);
        self.masm.integer(Subtract, M::BASE, M::BASE, M::SCRATCH);
    }

    pub(super) fn return_to_caller(&mut self, origin: Origin, [link, count]: [Operand; 2]) {
        self.attribute_to(origin);
        self.check_for_samples();
        let masm = &mut self.masm;
        let (not_plain, not_optimized) = (masm.label(), masm.label());
        masm.mov(M::COUNT, count);
        masm.mov(M::DATA, link);
        masm.integer(Add, M::SPILL, M::SPILL, self.spill_bytes);
        masm.shift(Shift::Right, Bits64, M::SCRATCH, M::DATA, Link::TOP_BYTE_SHIFT);
        masm.branch(Condition::NotEqual, M::SCRATCH, 0, near(not_plain));
        masm.return_to(M::DATA);

        masm.bind(not_plain);
        masm.branch(Condition::Overlapping, M::SCRATCH, Link::KIND >> Link::TOP_BYTE_SHIFT, near(not_optimized));
        // It is a return address after all, with a flag from a tail call or from the collector.
        masm.shift(Shift::Left, Bits64, M::DATA, M::DATA, Link::DATA.leading_zeros());
        masm.shift(Shift::Right, Bits64, M::DATA, M::DATA, Link::DATA.leading_zeros());
        masm.return_to(M::DATA);

        masm.bind(not_optimized);
        masm.depart(Departure::Return);
    }

    /// The frame has been rewritten for the callee, which keeps its link.
    pub(super) fn tail_call(&mut self, origin: Origin, [prototype, count]: [Operand; 2]) {
        self.attribute_to(origin);
        self.check_for_samples();
        self.count_call();
        let (masm, entry) = (&mut self.masm, M::SCRATCH);
        masm.mov(M::COUNT, count);
        let prototype = masm.in_register(prototype, M::SCRATCH);
        masm.integer(Add, M::SPILL, M::SPILL, self.spill_bytes);
        masm.mov(entry, Memory::at(prototype, layout::PROTOTYPE_ENTRY));
        masm.integer(Add, entry, entry, M::SAVE_RETURN_ADDRESS_BYTES);
        masm.jump_to(entry);
    }
}
