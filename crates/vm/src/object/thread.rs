//! Threads. A coroutine is no more than a small Lua stack: it has no native stack of its own.

use std::ffi::c_void;

use super::Upvalue;
use crate::cache::SitePtr;
use crate::call::Resumption;
use crate::call::builtin::HIDDEN;
use crate::error::{Result, Throw};
use crate::frame::{Link, LinkKind};
use crate::heap::{Gc, Header, Kind};
use crate::hooks::Hooks;
use crate::slot::{SLOT_SIZE, SlotPtr};
use crate::state::Vm;
use crate::table::Table;
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Running, resuming another thread, not yet started, or finished.
    Normal,
    Yielded,
    /// Stopped by an error. Its frames stay for the debug library until it is closed.
    Failed(Throw),
}

#[repr(C)]
pub struct Thread {
    pub header: Header,
    /// The count of invalidations at which this thread's frames were last reviewed.
    pub(crate) reviewed: u32,
    /// The C API's extra space, which lies just before the `lua_State`, that is, before `vm`.
    pub extra_space: *mut c_void,
    pub vm: *mut Vm,
    /// The first slot after the top frame's function. The interpreter and optimized code keep their own copy, and
    /// store it before they call anything that may look.
    pub base: SlotPtr,
    /// The end of the values in use: always right for a native frame, and set on demand for a Lua frame.
    pub top: SlotPtr,
    /// If the top frame is a Lua function, the instruction that it is executing.
    pub(crate) site: SitePtr,
    pub stack: SlotPtr,
    /// How far frames may reach without growing the stack.
    pub stack_end: SlotPtr,
    /// The spill stack, which holds optimized frames' untagged values. It grows down from its end.
    pub spill: usize,
    pub(crate) spill_start: usize,
    pub(crate) spill_size: u32,
    pub stack_size: u32,
    pub(super) first_open: Option<Gc<Upvalue>>,
    /// The position of the innermost to-be-closed variable, or 0. Each one's slot names the one before.
    pub last_to_close: u32,
    /// How many values the thread is yielding.
    pub(crate) yielded: u32,
    /// How many calls that cannot be yielded across are in progress.
    pub barriers: u16,
    /// While running, the nesting count of its resumer. While suspended, its own frames' share of that count.
    pub(crate) saved_nesting: u16,
    /// While it waits for another thread, the count of nested calls with which it will go on.
    pub(crate) nesting: u16,
    /// A run of the driver began on this thread, so a yield has to go back through that run.
    pub(crate) is_entry: bool,
    /// The abort that is unwinding it comes from its own `coroutine.close`, and goes no further than its resumer.
    pub(crate) is_closing_itself: bool,
    /// The thread that was running when this one was last resumed. It may be dead, so it is only compared.
    pub(crate) resumer: Gc<Thread>,
    /// The address of the C API's record of this thread's innermost call into C, or 0.
    pub landing: usize,
    /// OpenResty gives a thread a second word for its host.
    pub second_extra_space: *mut c_void,
    /// Its environment, in a dialect that has those.
    pub(crate) globals: Option<Gc<Table>>,
    pub status: Status,
    pub resumption: Resumption,
    pub hooks: Hooks,
}

crate::value::object_value!(Thread, Thread, as_thread, thread);

impl Thread {
    /// The thread is on the collector's list of those that may have open upvalues.
    pub(crate) const HAS_CAPTURED: u8 = 4;
    /// The stack has overflowed, and has been given room to handle the error.
    pub(crate) const OVERFLOWED: u8 = 8;
    /// Enough for a small function and a call to `yield`.
    const FIRST_STACK_SIZE: usize = 19;

    /// A slot's position, which stays right when the stack moves.
    #[inline(always)]
    pub fn position(&self, slot: SlotPtr) -> usize {
        slot - self.stack
    }

    /// Pushes a value for which the stack has room.
    #[inline(always)]
    pub fn push(&mut self, value: Value) {
        debug_assert!(self.top < self.stack + self.stack_size as usize);
        self.top.set(value);
        self.top = self.top + 1;
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Value {
        self.top = self.top - 1;
        self.top.get()
    }

    /// The function of the top frame.
    #[inline(always)]
    pub fn top_function(&self) -> Value {
        (self.base - 1).function()
    }

    /// Every activation of optimized code takes some of the spill stack.
    #[inline(always)]
    pub(crate) fn has_optimized_frames(&self) -> bool {
        self.spill != self.spill_start + self.spill_size as usize
    }

    /// Where a thread has its creator's environment it has these words from it too, and not from the main thread.
    pub fn inherit_host_data(&mut self, creator: Gc<Thread>) {
        (self.extra_space, self.second_extra_space) = (creator.extra_space, creator.second_extra_space);
    }

    /// Whether any function has been called and has not returned.
    pub fn has_frames(&self) -> bool {
        self.base != self.stack + 1
    }
}

impl Vm {
    pub fn new_thread(&mut self) -> Result<Gc<Thread>> {
        let size = Thread::FIRST_STACK_SIZE;
        // SAFETY: the buffer is allocated for slots.
        let stack = unsafe { SlotPtr::new(self.heap.allocate(size * SLOT_SIZE)?.as_ptr().cast()) };
        stack.until(stack + size).for_each(|slot| slot.initialize(Value::NIL));
        stack.start_frame(Value::builtin(&HIDDEN), Link::new(LinkKind::Bottom, 0));
        let is_first = self.roots.main == Gc::DANGLING;
        let (vm, reviewed) = (std::ptr::from_mut(self), self.optimized.invalidation_count);
        let extra_space = if is_first { std::ptr::null_mut() } else { self.roots.main.extra_space };
        let globals = if is_first { None } else { self.current.globals };
        let hooks = if is_first { Hooks::default() } else { self.current.hooks.inherited() };
        let mut thread = self.heap.create(Kind::Thread, 0, |header| Thread {
            header,
            reviewed,
            extra_space,
            vm,
            base: stack + 1,
            top: stack + 1,
            site: SitePtr::NULL,
            stack,
            stack_end: stack + (size - crate::frame::SLACK),
            spill: 0,
            spill_start: 0,
            spill_size: 0,
            stack_size: size as u32,
            first_open: None,
            last_to_close: 0,
            yielded: 0,
            barriers: 0,
            saved_nesting: 0,
            nesting: 0,
            is_entry: false,
            is_closing_itself: false,
            resumer: Gc::DANGLING,
            landing: 0,
            second_extra_space: std::ptr::null_mut(),
            globals,
            status: Status::Normal,
            resumption: Resumption::Return,
            hooks,
        })?;
        if globals.is_some() {
            thread.inherit_host_data(self.current);
        }
        self.note_new_thread(thread);
        Ok(thread)
    }
}
