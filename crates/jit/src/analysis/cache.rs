//! The analyses of one compilation, and that of the last long function. Its loops are compiled one by one, and to analyze
//! it for each would take quadratic time.

use std::rc::Rc;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use gibbous_bytecode as bytecode;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::Prototype;
use gibbous_vm::optimized::LONG_FUNCTION;

use super::{Analysis, has_had_closing_value};

#[derive(Default)]
pub struct Analyses {
    current: HashMap<Gc<Prototype>, Rc<Analysis>>,
    kept: Option<Kept>,
}

/// An analysis, with all that it depends on.
struct Kept {
    /// This keeps the address from being used again.
    bytecode: Weak<bytecode::Prototype>,
    closing_loops: Vec<usize>,
    analysis: Rc<Analysis>,
}

fn closing_loops(prototype: &Prototype) -> impl Iterator<Item = usize> {
    (0..prototype.bytecode.code.len()).filter(|&pc| has_had_closing_value(prototype, pc))
}

impl Analyses {
    pub fn of(&mut self, prototype: Gc<Prototype>) -> Rc<Analysis> {
        let analyze = || match &self.kept {
            Some(kept)
                if kept.bytecode.as_ptr() == Arc::as_ptr(&prototype.bytecode)
                    && closing_loops(&prototype).eq(kept.closing_loops.iter().copied()) =>
            {
                kept.analysis.clone()
            }
            _ => Rc::new(Analysis::new(&prototype)),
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
            self.kept = Some(Kept { bytecode, closing_loops: closing_loops(&root).collect(), analysis });
        }
    }
}
