//! Returning from any frame, and going on with whatever called it.

use super::{Reentry, Step};
use crate::cache::SitePtr;
use crate::error::Result;
use crate::frame::{Link, LinkKind};
use crate::heap::Gc;
use crate::object::Thread;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::Value;

/// Adjusts the `count` values in `results` to what the call at `site` wants.
#[inline(always)]
pub(crate) fn receive_results(mut thread: Gc<Thread>, mut site: SitePtr, results: SlotPtr, count: usize) {
    if count == 0 {
        results.set_nil();
    }
    site.record_result(results.tag);
    match site.as_call().wanted() {
        Some(0 | 1) => {}
        None => {
            site.record_count(count);
            thread.top = results + count;
        }
        Some(wanted) => {
            (results + count).until(results + wanted).for_each(|slot| std::hint::black_box(slot).set_nil());
            site.record_second_result((results + 1).tag);
        }
    }
}

impl Vm {
    /// Returns from the native frame on top with the `count` values below the thread's top. This is a safepoint.
    #[inline(always)]
    pub(crate) fn finish_native(&mut self, count: usize) -> Result<Step> {
        let thread = self.current;
        if self.heap.poll.pending() | u64::from(thread.hooks.mask()) != 0 {
            self.attend_before_return(count)?;
        }
        let (results, link) = (thread.base - 1, (thread.base - 1).link());
        (thread.top - count).copy_down(results, count);
        Ok(self.step_to_return(results, link, count))
    }

    #[cold]
    pub(crate) fn attend_before_return(&mut self, count: usize) -> Result<()> {
        self.safepoint()?;
        if self.current.hooks.mask() != 0 {
            self.hook_return(count)?;
            self.safepoint()?;
        }
        Ok(())
    }

    /// Gives the `count` values in `results` to the caller that `link` names.
    #[inline]
    pub(crate) fn resume_caller(&mut self, results: SlotPtr, link: Link, count: usize) -> Result<Step> {
        let mut thread = self.current;
        if link.kind() == LinkKind::Optimized {
            if count == 0 {
                results.set_nil();
            }
            thread.base = results + 1;
            return Ok(self.step_to_code(self.optimized.stubs.resume_call, count, link.data()));
        }
        (thread.base, thread.top) = (link.caller(results) + 1, results + count);
        self.nesting -= u32::from(link.is_counted());
        match link.kind() {
            LinkKind::Interpreted => {
                receive_results(thread, link.site(), results, count);
                thread.site = link.site().next();
                Ok(Step::Interpret)
            }
            LinkKind::Metamethod => {
                let (site, remaining) = (results - 1).continuation();
                self.finish_instruction(site, remaining, if count == 0 { Value::NIL } else { results.get() })
            }
            LinkKind::Protected | LinkKind::Handled => {
                // The slot before the results is free: `pcall` keeps one, and `xpcall` has done with its handler.
                (results - 1).set(Value::boolean(true));
                self.finish_native(count + 1)
            }
            LinkKind::Recovering => self.continue_recovery(results - 1),
            LinkKind::Forwarded => self.finish_forwarded(results, count),
            LinkKind::Continued | LinkKind::Guarded => {
                self.reenter(Reentry::Returned { callee: thread.position(results) })
            }
            LinkKind::Diverted => self.finish_native(count),
            LinkKind::Start => self.finish_coroutine(count),
            LinkKind::Optimized | LinkKind::Vararg | LinkKind::Aside | LinkKind::Boundary | LinkKind::Bottom => {
                unreachable!("nothing returns through a link of kind {:?} here", link.kind())
            }
        }
    }
}
