//! Passing over frames without describing them, on the way to one that lies deep in the stack.
//!
//! Nearly every link is an ordinary call from a Lua function, and then the link alone says how far down the caller is
//! and how many inlined frames lie between. In a recursion it is the same link again and again, so the processor need
//! not even wait for one to be loaded before it goes on to the next.

use super::walk::Frames;
use super::{Link, LinkKind};
use crate::cache::SitePtr;
use crate::slot::SLOT_SIZE;
use crate::slot::SlotPtr;
use crate::state::Vm;

/// The way from a called function to the next frame that has its link in the stack.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hop {
    pub slots: u16,
    /// The frames passed, with the one arrived at. None is hidden.
    pub frames: u16,
    pub spill_bytes: u32,
}

impl Vm {
    #[inline(always)]
    fn hop(&self, link: Link) -> Option<Hop> {
        match link.kind() {
            LinkKind::Interpreted => {
                Some(Hop { slots: link.site().a / SLOT_SIZE as u16 + 1, frames: 1, spill_bytes: 0 })
            }
            LinkKind::Optimized => Some(self.optimized.codes.hop_at(link.data())),
            _ => None,
        }
    }

    /// Goes down from the function in `slot` by at most `left` frames. Gives its three arguments as they are there.
    #[inline(never)]
    fn follow_links(
        &self,
        mut slot: SlotPtr,
        mut spill: usize,
        mut left: usize,
        may_pass: impl Fn(SlotPtr) -> bool,
    ) -> (SlotPtr, usize, usize) {
        while let Some(hop) = self.hop(slot.origin().link()) {
            let mut origin = slot.origin();
            let link = origin.link();
            loop {
                let caller = origin - usize::from(hop.slots);
                if usize::from(hop.frames) > left || !may_pass(caller) {
                    return (slot, spill, left);
                }
                (slot, left, spill) = (caller, left - usize::from(hop.frames), spill + hop.spill_bytes as usize);
                if slot.link() != link {
                    break;
                }
                origin = slot;
            }
        }
        (slot, spill, left)
    }
}

impl Frames {
    /// Passes over as many visible frames as is quick, but at most `most`. Returns how many.
    #[inline(always)]
    pub fn skip_quickly(&mut self, most: usize) -> usize {
        self.skip_while_quick(most, |_| true)
    }

    /// The same for the frames that were called above `floor`.
    pub fn skip_quickly_above(&mut self, floor: SlotPtr) -> usize {
        self.skip_while_quick(usize::MAX, |slot| slot.origin() > floor)
    }

    #[inline(always)]
    fn skip_while_quick(&mut self, most: usize, may_pass: impl Fn(SlotPtr) -> bool) -> usize {
        let Some(last) = self.last.as_ref().filter(|last| most > 1 && (last.activation.is_none() || last.is_root()))
        else {
            return 0;
        };
        // Links do not show which frames have to seem gone.
        if self.hides_replaced() {
            return 0;
        }
        let spill = last.spill_of_caller();
        let (slot, spill, left) = self.vm.follow_links(last.slot, spill, most, may_pass);
        if left < most {
            // Only the way to its caller is right in this one, and nothing else of it is used.
            self.last = Some(self.vm.frame_at(slot, SitePtr::NULL, slot, spill, None));
        }
        most - left
    }
}
