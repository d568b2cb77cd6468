//! The strings that the VM needs at hand, made with the state so that using one cannot fail.

use crate::error::Result;
use crate::heap::Gc;
use crate::state::Vm;
use crate::string::Str;
use crate::table::{EVENTS, Event};
use crate::value::{TYPE_NAMES, Tag};

/// They are never collected.
#[repr(C)]
pub struct Names {
    /// The name of each tag's type.
    pub types: [Gc<Str>; Tag::ALL.len()],
    /// What `math.type` calls integers and floats.
    pub subtypes: [Gc<Str>; 2],
    events: [Gc<Str>; EVENTS.len()],
    /// The field of a metatype that makes C data.
    pub constructor: Gc<Str>,
    pub empty: Gc<Str>,
    /// `n`, the field of a vararg table that says how long it is.
    pub count: Gc<Str>,
    /// What a shape has for key 0. It is a long string, so no search for a name finds it.
    pub zero: Gc<Str>,
    /// What takes the place of an error that is nil. Empty if nothing does.
    pub(crate) nil_error: Gc<Str>,
    pub(crate) out_of_memory: Gc<Str>,
    pub(crate) error_in_handler: Gc<Str>,
    pub(crate) interrupted: Gc<Str>,
}

impl Names {
    pub(crate) const UNSET: Names = Names {
        types: [Gc::DANGLING; _],
        subtypes: [Gc::DANGLING; _],
        events: [Gc::DANGLING; _],
        constructor: Gc::DANGLING,
        empty: Gc::DANGLING,
        count: Gc::DANGLING,
        zero: Gc::DANGLING,
        nil_error: Gc::DANGLING,
        out_of_memory: Gc::DANGLING,
        error_in_handler: Gc::DANGLING,
        interrupted: Gc::DANGLING,
    };

    pub(crate) fn new(vm: &mut Vm) -> Result<Names> {
        let mut names = Names::UNSET;
        for tag in Tag::ALL {
            names.types[tag as usize] = vm.new_string(TYPE_NAMES[tag.basic_type()].as_bytes())?;
        }
        for &(event, name) in EVENTS {
            names.events[event as usize] = vm.new_string(name.as_bytes())?;
        }
        names.subtypes = [vm.new_string(b"integer")?, vm.new_string(b"float")?];
        names.constructor = vm.new_string(b"__new")?;
        names.empty = vm.new_string(b"")?;
        names.zero = vm.new_string(b"[0], the key that comes before a list's first")?;
        debug_assert!(!names.zero.is_short());
        names.count = vm.new_string(b"n")?;
        names.nil_error = vm.new_string(vm.options.dialect.runtime.nil_error.unwrap_or_default().as_bytes())?;
        names.out_of_memory = vm.new_string(b"not enough memory")?;
        names.error_in_handler = vm.new_string(b"error in error handling")?;
        names.interrupted = vm.new_string(b"interrupted")?;
        Ok(names)
    }

    #[inline(always)]
    pub fn event(&self, event: Event) -> Gc<Str> {
        self.events[event as usize]
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Gc<Str>> + use<> {
        let others = [
            self.constructor,
            self.empty,
            self.count,
            self.zero,
            self.nil_error,
            self.out_of_memory,
            self.error_in_handler,
            self.interrupted,
        ];
        self.types.into_iter().chain(self.subtypes).chain(self.events).chain(others)
    }
}
