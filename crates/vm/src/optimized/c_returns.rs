//! The code that C is going to return to, though no frame shows it.
//!
//! A direct call of C is the one call whose return address stays on the native stack while Lua runs. If a callback has the
//! caller's frames written out, the collector no longer sees that code in use, and would free it. So it is listed here for as
//! long as the frame of the C call lasts, however that ends.

use super::Code;
use crate::call::builtin::Intrinsic;
use crate::heap::{Gc, Heap};
use crate::object::Thread;
use crate::semantics::Event;
use crate::slot::SlotPtr;

struct CReturn {
    code: Gc<Code>,
    thread: Gc<Thread>,
    /// Where the frame of the call is in that thread's stack, and the payload of its function.
    position: usize,
    function: u64,
}

#[derive(Default)]
pub(crate) struct CReturns(Vec<CReturn>);

impl CReturns {
    /// Call when the frames of some code have been written out, with the frame that it was calling.
    pub fn note(&mut self, code: Gc<Code>, thread: Gc<Thread>, callee: SlotPtr, heap: &mut Heap) {
        let intrinsic = callee.function().as_builtin().and_then(|builtin| builtin.intrinsic);
        if intrinsic == Some(Intrinsic::CData(Event::Call)) {
            let position = thread.position(callee);
            self.0.retain(|own| (own.thread, own.position) != (thread, position));
            self.0.push(CReturn { code, thread, position, function: callee.payload });
            // Only a full collection looks at the list.
            heap.mark(thread.object());
        }
    }

    /// After a full marking: whether C may yet return to some code.
    pub fn awaits(&mut self, code: Gc<Code>, heap: &Heap) -> bool {
        self.0.retain(|&CReturn { thread, position, function, .. }| {
            heap.is_marked(thread.object())
                && position < thread.position(thread.base)
                && (thread.stack + position).payload == function
        });
        self.0.iter().any(|own| own.code == code)
    }
}
