//! The keys that have a meaning in a metatable.

use gibbous_bytecode::number::ArithOp;

macro_rules! events {
    ($($name:ident $text:literal)*) => {
        /// A watched metatable remembers which of the first eight it lacks.
        #[repr(u8)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Event { $($name),* }

        pub(crate) const EVENTS: &[(Event, &str)] = &[$((Event::$name, $text)),*];
    };
}

events! {
    Index "__index" NewIndex "__newindex" Gc "__gc" Mode "__mode" Len "__len" Eq "__eq" Pairs "__pairs"
    Metatable "__metatable" Add "__add" Sub "__sub" Mul "__mul" Mod "__mod" Pow "__pow" Div "__div" IDiv "__idiv"
    BAnd "__band" BOr "__bor" BXor "__bxor" Shl "__shl" Shr "__shr" Unm "__unm" BNot "__bnot" Lt "__lt" Le "__le"
    Concat "__concat" Call "__call" Close "__close" Name "__name" ToString "__tostring"
}

impl Event {
    pub fn of(op: ArithOp) -> Event {
        EVENTS[Event::Add as usize + op as usize].0
    }

    pub fn named(name: &[u8]) -> Option<Event> {
        EVENTS.iter().find(|event| event.1.as_bytes() == name).map(|event| event.0)
    }

    pub(crate) fn from_index(index: usize) -> Event {
        EVENTS[index].0
    }

    pub fn arith_op(self) -> Option<ArithOp> {
        ArithOp::ALL.get((self as usize).checked_sub(Event::Add as usize)?).copied()
    }

    /// This event's bit in a metatable's record of what it lacks, or 0.
    #[inline(always)]
    pub fn absence_bit(self) -> u8 {
        1u8.checked_shl(self as u32).unwrap_or(0)
    }
}
