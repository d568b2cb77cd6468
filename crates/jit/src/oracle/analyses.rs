//! The analyses of one compilation, and that of the last long function. Its loops are compiled one by one, and to
//! analyze it for each would take quadratic time.

use std::rc::Rc;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use gibbous_bytecode as bytecode;
use gibbous_bytecode::operation::{Operation, Pc, Register};
use gibbous_vm::heap::Gc;
use gibbous_vm::object::Prototype;
use gibbous_vm::optimized::LONG_FUNCTION;
use gibbous_vm::value::Tag;

use crate::analysis::Analysis;

#[derive(Default)]
pub struct Analyses {
    current: HashMap<Gc<Prototype>, Rc<Analysis>>,
    kept: Option<Kept>,
}

/// An analysis, with all that it depends on.
struct Kept {
    /// This keeps the address from being used again.
    bytecode: Weak<bytecode::Prototype>,
    closing_loops: Vec<Pc>,
    analysis: Rc<Analysis>,
}

/// The starts of the generic loops that have had a closing value. No other feedback affects an analysis.
fn closing_loops(prototype: &Prototype) -> Vec<Pc> {
    let starts = prototype.bytecode.operations().filter(|(_, own)| matches!(own, Operation::PrepareGenericLoop { .. }));
    starts
        .map(|(pc, _)| pc)
        .filter(|pc| !prototype.sites[pc.0].operand_tags()[0].without(Tag::Nil).is_empty())
        .collect()
}

impl Analyses {
    pub(super) fn of(&mut self, prototype: Gc<Prototype>) -> Rc<Analysis> {
        let analyze = || {
            let closing_loops = closing_loops(&prototype);
            let is_same = |kept: &&Kept| {
                kept.bytecode.as_ptr() == Arc::as_ptr(&prototype.bytecode) && kept.closing_loops == closing_loops
            };
            let is_assigned = |register: Register| prototype.lets_child_assign((true, register.0 as u8));
            match self.kept.as_ref().filter(is_same) {
                Some(kept) => kept.analysis.clone(),
                None => Rc::new(Analysis::new(&prototype.bytecode, &closing_loops, is_assigned)),
            }
        };
        self.current.entry(prototype).or_insert_with(analyze).clone()
    }

    /// Ends the compilation of `root`.
    pub fn finish(&mut self, root: Gc<Prototype>) {
        self.kept.take_if(|kept| kept.bytecode.strong_count() == 0);
        if let Some(analysis) = std::mem::take(&mut self.current).remove(&root)
            && root.sites.len() > LONG_FUNCTION
        {
            let bytecode = Arc::downgrade(&root.bytecode);
            self.kept = Some(Kept { bytecode, closing_loops: closing_loops(&root), analysis });
        }
    }
}
