//! Traps. Setting one replaces a site's kind and nothing else, so the site keeps its feedback, and the bytecode still
//! says what it was.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use gibbous_bytecode::Prototype;
use gibbous_bytecode::operation::{Operation, Pc};

use super::Debuggee;
use crate::cache::SiteKind;
use crate::error::Result;

/// An instruction of a function. Two loads of one text are different functions.
#[derive(Clone)]
pub struct Location {
    pub function: Arc<Prototype>,
    pub pc: usize,
}

/// Whether an instruction is run for itself, and not as a part of the one before.
pub fn can_trap(function: &Prototype, pc: usize) -> bool {
    let is_part = matches!(function.operation(Pc(pc)), Operation::Nothing | Operation::Fallback { .. });
    crate::hooks::is_traced(function, pc) && !is_part
}

impl Debuggee<'_> {
    /// The bytecode of every function that has been loaded and not yet collected.
    pub fn functions(self) -> Vec<Arc<Prototype>> {
        self.0.vm().collector.prototypes.iter().map(|prototype| prototype.bytecode.clone()).collect()
    }

    /// Replaces all traps. Code is invalidated only if it has a function whose traps change.
    pub fn set_traps<'a>(self, locations: impl IntoIterator<Item = &'a Location>) -> Result<()> {
        let vm = self.0.vm();
        let mut wanted: HashMap<*const Prototype, HashSet<usize>> = HashMap::default();
        for location in locations.into_iter().filter(|location| can_trap(&location.function, location.pc)) {
            wanted.entry(Arc::as_ptr(&location.function)).or_default().insert(location.pc);
        }
        let (before, mut changed) = (std::mem::take(&mut vm.debugging.trapped), HashSet::default());
        let mut outcome = Ok(());
        for mut prototype in vm.collector.prototypes.clone() {
            let traps = wanted.get(&Arc::as_ptr(&prototype.bytecode));
            if traps.is_some() {
                outcome = outcome.and(vm.prepare_sites(prototype));
                vm.debugging.trapped.insert(prototype.address());
            } else if !before.contains(&prototype.address()) {
                continue;
            }
            for pc in 0..prototype.sites.len() {
                let is_trapped = traps.is_some_and(|traps| traps.contains(&pc));
                let kind = if is_trapped { SiteKind::Trap } else { prototype.kind_at(Pc(pc)) };
                if std::mem::replace(&mut prototype.sites[pc].kind, kind) != kind {
                    changed.insert(prototype);
                }
            }
        }
        if !changed.is_empty() {
            vm.invalidate_without_blame(|function| changed.contains(&function));
        }
        outcome
    }
}
