//! A function's sites, and how a very long function does without most of them the first time that it runs.
//!
//! A data file is one function of millions of instructions, each of which runs once, and sites take eight times the
//! memory of bytecode. So such a function is cut into *windows* that no jump crosses. Its sites get address space and
//! no pages, and only one window is decoded at a time. The site after that window is [`SiteKind::Undecoded`]; when
//! control reaches it, the window's pages go back to the system and the next one is decoded. A second call decodes them
//! all.

use std::ops::{Deref, DerefMut, Range};
use std::ptr::NonNull;

use gibbous_bytecode::Prototype;
use gibbous_bytecode::operation::{Operation, Pc};
use gibbous_sys::pages::{self, Access};

use super::{Site, SiteKind};
use crate::error::{Result, Throw};

/// A shorter function is decoded whole. This is more than the optimizer accepts, so it never meets a window.
const SHORTEST_WINDOWED: usize = 1 << 16;
/// A window has at least this many instructions.
const WINDOW: usize = 1 << 12;
/// Pages are given back in pieces of this size.
const PIECE: usize = pages::LARGEST_SIZE;

/// One for each instruction. Those that are not decoded are zeros, which make a site with no cache.
pub struct Sites {
    all: NonNull<[Site]>,
    mapping: Option<Box<Windows>>,
}

pub(super) struct Windows {
    decoded: Range<usize>,
    /// Where the later windows end, the last one first.
    ends: Vec<usize>,
    /// Below this address, the pages have been given back.
    released: usize,
}

impl Windows {
    /// The windows of a function, and the length of the longest. None if they would save little.
    pub fn of(function: &Prototype) -> Option<(Windows, usize)> {
        use Operation::*;
        let code = &function.code;
        if code.len() < SHORTEST_WINDOWED {
            return None;
        }
        let (mut ends, mut furthest_target) = (Vec::new(), 0);
        for pc in 0..code.len() - 1 {
            let operation = function.operation(Pc(pc));
            let branches = matches!(
                operation,
                Test { .. }
                    | Jump { .. }
                    | LoadFalseAndSkip { .. }
                    | PrepareNumericLoop { .. }
                    | StepNumericLoop { .. }
                    | PrepareGenericLoop { .. }
                    | StepGenericLoop { .. }
            );
            if branches {
                for Pc(target) in operation.successors(Pc(pc)) {
                    furthest_target = furthest_target.max(target);
                    while ends.pop_if(|end| *end > target).is_some() {}
                }
            }
            // These go on to the next site without looking at it.
            let goes_on = matches!(
                operation,
                Move { .. } | SetField { .. } | SetKeyed { .. } | Nothing | Call { .. } | SetList { .. }
            );
            let belongs_to_last = |next: Operation| matches!(next, Nothing) || next.takes_open_list();
            let stands_alone = goes_on && !belongs_to_last(function.operation(Pc(pc + 1)));
            if stands_alone && furthest_target <= pc + 1 && pc + 1 >= ends.last().unwrap_or(&0) + WINDOW {
                ends.push(pc + 1);
            }
        }
        ends.push(code.len());
        let longest = ends.iter().zip([0].iter().chain(&ends)).map(|(end, start)| end - start).max()?;
        ends.reverse();
        (longest <= code.len() / 2).then_some((Windows { decoded: 0..0, ends, released: 0 }, longest))
    }
}

impl Sites {
    /// Maps address space for `length` sites, if that leaves the process `margin` bytes more. None is decoded yet.
    pub(super) fn windowed(length: usize, windows: Windows, margin: usize) -> Result<Sites> {
        let (size, margin) = (mapped_size(length), margin.next_multiple_of(PIECE));
        let start = pages::reserve(size + margin, Access::ReadWrite).ok_or(Throw::Memory)?;
        let first = NonNull::new(start as *mut Site).ok_or(Throw::Memory)?;
        // SAFETY: this is the end of that mapping.
        unsafe { pages::unmap(start + size..start + size + margin) };
        let mapping = Some(Box::new(Windows { released: start, ..windows }));
        Ok(Sites { all: NonNull::slice_from_raw_parts(first, length), mapping })
    }

    pub(super) fn decoded(&self) -> Range<usize> {
        self.mapping.as_ref().map_or(0..self.len(), |windows| windows.decoded.clone())
    }

    pub(crate) fn is_partial(&self) -> bool {
        self.decoded().len() < self.len()
    }

    /// Those that are decoded.
    pub fn iter(&self) -> std::slice::Iter<'_, Site> {
        self[self.decoded()].iter()
    }

    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, Site> {
        let decoded = self.decoded();
        self[decoded].iter_mut()
    }

    /// Drops the window that control has left, and gives the next, which the caller must decode.
    pub(super) fn next_window(&mut self) -> Range<usize> {
        self.iter_mut().for_each(|site| site.cache = None);
        let first = self.all.addr().get();
        let windows = self.mapping.as_mut().expect("only a window has an end");
        windows.decoded = windows.decoded.end..windows.ends.pop().expect("the last window has no site after it");
        let passed = first + windows.decoded.start * size_of::<Site>() / PIECE * PIECE;
        let start = std::mem::replace(&mut windows.released, passed);
        // SAFETY: these pages are ours, and hold only sites that own nothing and that no frame is at.
        unsafe { pages::discard(start..passed) };
        let next = windows.decoded.clone();
        self.get_mut(next.end).into_iter().for_each(|site| site.kind = SiteKind::Undecoded);
        next
    }

    /// Notes that the sites outside the window have been decoded too.
    pub(super) fn finish_decoding(&mut self) {
        let length = self.len();
        self.mapping.iter_mut().for_each(|windows| windows.decoded = 0..length);
    }
}

fn mapped_size(length: usize) -> usize {
    (length * size_of::<Site>()).next_multiple_of(PIECE)
}

impl From<Box<[Site]>> for Sites {
    fn from(sites: Box<[Site]>) -> Sites {
        Sites { all: Box::leak(sites).into(), mapping: None }
    }
}

impl Default for Sites {
    fn default() -> Sites {
        Box::<[Site]>::default().into()
    }
}

impl Deref for Sites {
    type Target = [Site];

    #[inline(always)]
    fn deref(&self) -> &[Site] {
        // SAFETY: the memory is ours, and zeros are a valid site.
        unsafe { self.all.as_ref() }
    }
}

impl DerefMut for Sites {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Site] {
        // SAFETY: as above.
        unsafe { self.all.as_mut() }
    }
}

impl Drop for Sites {
    fn drop(&mut self) {
        if self.mapping.is_none() {
            // SAFETY: they came from a box.
            return drop(unsafe { Box::from_raw(self.all.as_ptr()) });
        }
        self.iter_mut().for_each(|site| site.cache = None);
        let start = self.all.addr().get();
        // SAFETY: this is what is left of the mapping.
        unsafe { pages::unmap(start..start + mapped_size(self.len())) };
    }
}
