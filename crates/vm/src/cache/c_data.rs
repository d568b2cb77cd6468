//! Feedback for the FFI: the tags and C types of the operands of an instruction that has met C data.

use super::{Cache, MOST_CASES, Site, SitePtr};
use crate::call::builtin::Intrinsic;
use crate::call::ffi::BufferMethod;
use crate::error::Result;
use crate::frame::LinkKind;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::{Tag, TagSet, Value};

/// Nothing is recorded of a call's later arguments.
const MOST_OPERANDS: usize = 32;

/// What has been seen in one position. A call's function is its first operand.
#[derive(Clone, Default)]
pub struct COperand {
    pub tags: TagSet,
    /// Type ids. More than [`MOST_CASES`] stand for any.
    pub types: Vec<u32>,
}

impl Vm {
    pub(crate) fn record_c_operands(&mut self, mut site: SitePtr, operands: impl Iterator<Item = Value>) {
        /// With a short list of types.
        const OPERAND_BYTES: usize = size_of::<COperand>() + 32;
        let Some(Cache { c_operands: seen, charge: Some(charge), .. }) = self.cache_of(&mut site) else { return };
        for (position, operand) in operands.take(MOST_OPERANDS).enumerate() {
            if position == seen.len() {
                if charge.grow_by(&self.heap.allocator, OPERAND_BYTES).is_err() {
                    return;
                }
                seen.reserve_exact(1);
                seen.push(COperand::default());
            }
            let seen = &mut seen[position];
            seen.tags.insert(operand.tag);
            if let Some(cdata) = operand.as_cdata()
                && seen.types.len() <= MOST_CASES
                && !seen.types.contains(&cdata.type_id)
            {
                seen.types.push(cdata.type_id);
            }
        }
    }

    /// Records the call of the value in `function`, if it is C data or one of the functions that take it.
    #[inline(always)]
    pub(crate) fn record_c_call(&mut self, site: SitePtr, function: SlotPtr) {
        let takes_c_data = |callee: Value| {
            let intrinsic = callee.as_builtin().and_then(|builtin| builtin.intrinsic);
            callee.tag == Tag::CData
                || matches!(
                    intrinsic,
                    Some(
                        Intrinsic::Ffi(_)
                            | Intrinsic::Bit(_)
                            | Intrinsic::ToNumber
                            | Intrinsic::Buffer(BufferMethod::PutCData | BufferMethod::Set)
                    )
                )
        };
        if self.foreign.ffi.state.is_some() && takes_c_data(function.get()) {
            self.record_c_operands(site, function.until(self.current.top).map(SlotPtr::get));
            self.warm_by_c_operation(site.base_of_caller(function));
        }
    }

    /// Notes that the C function whose frame is on top has called back.
    pub fn record_callback(&mut self) {
        let link = (self.current.base - 1).link();
        if link.kind() == LinkKind::Interpreted {
            link.site().flags |= Site::CALLED_BACK;
        }
    }

    /// Ends a call into C that has called back, though the optimized code at `address` made it in the hope that it
    /// would not. `give` pushes its results.
    pub fn finish_called_back(&mut self, address: usize, give: impl FnOnce(&mut Vm) -> Result<usize>) {
        let (code, exit) = self.optimized.codes.exit_at(address);
        let mut site = code.exits[exit].site;
        site.flags |= Site::CALLED_BACK;
        self.invalidate_code(code);
        self.step.pending = give(self).and_then(|count| self.finish_native(count));
    }
}
