//! Dropping what caches, code and shapes know of dead objects, and freeing dead prototypes.
//!
//! They make old whatever they refer to, so only full collections come here. Until this is over, caches may name
//! objects that are condemned. The interpreter only compares with those, but the optimizer would put them in code.

use super::Phase;
use crate::heap::Gc;
use crate::object::{Prototype, SharedUpvalue};
use crate::state::Vm;

const SITE_WORK: usize = 16;
const CACHE_WORK: usize = 256;
const PROTOTYPE_WORK: usize = 256;

/// How far this phase has got.
#[derive(Clone, Copy)]
pub(super) enum Progress {
    /// The index of the next prototype whose caches are to be swept.
    Caches(usize),
    /// The address from which code is still to be swept.
    Code(usize),
    /// How many prototypes are still to be freed if they are dead.
    Prototypes(usize),
}

impl Default for Progress {
    fn default() -> Progress {
        Progress::Caches(0)
    }
}

impl Vm {
    /// Whether the optimizer may read caches now. If not, this brings that nearer.
    pub(crate) fn prepare_caches_for_optimizer(&mut self) -> bool {
        if self.collector.has_ended_marking() {
            self.timed(|vm| vm.advance_to(Phase::Sweeping, vm.collector.step_work()));
        }
        !self.collector.has_ended_marking()
    }

    pub(super) fn forget_some(&mut self) -> bool {
        let count = self.collector.prototypes.len();
        let is_done = self.sweep_metadata();
        // glibc puts off merging small freed blocks until a large one is asked for, and then merges them all. Asking
        // now keeps that work in this step.
        if self.collector.prototypes.len() < count {
            let mut block = Vec::<u8>::new();
            block.try_reserve_exact(4096).ok();
            std::hint::black_box(&block);
        }
        is_done
    }

    fn sweep_metadata(&mut self) -> bool {
        while self.collector.work.is_left() {
            self.collector.metadata = match self.collector.metadata {
                Progress::Caches(index) if index == self.collector.prototypes.len() => Progress::Code(0),
                Progress::Caches(index) => {
                    self.sweep_caches(self.collector.prototypes[index]);
                    Progress::Caches(index + 1)
                }
                Progress::Code(address) => match self.sweep_code_from(address) {
                    Some((next, work)) => {
                        self.collector.work.spend(work);
                        Progress::Code(next)
                    }
                    None => {
                        self.sweep_jobs();
                        self.sweep_watchpoints();
                        self.inherited_names.clear();
                        self.shapes.sweep(&mut self.heap);
                        Progress::Prototypes(self.collector.prototypes.len())
                    }
                },
                Progress::Prototypes(0) => {
                    self.collector.metadata = Progress::Caches(0);
                    return true;
                }
                Progress::Prototypes(count) => {
                    self.sweep_prototype(count - 1);
                    Progress::Prototypes(count - 1)
                }
            };
        }
        false
    }

    fn sweep_caches(&mut self, mut prototype: Gc<Prototype>) {
        self.collector.work.spend(PROTOTYPE_WORK + prototype.sites.len() * SITE_WORK);
        for cache in prototype.sites.iter_mut().filter_map(|site| site.cache.as_deref_mut()) {
            cache.mark_shapes(&mut self.shapes, &mut self.heap);
            cache.sweep(&self.heap);
            self.collector.work.spend(CACHE_WORK);
        }
    }

    /// Frees a prototype if it is dead, and otherwise has it forget its dead upvalues.
    fn sweep_prototype(&mut self, index: usize) {
        let mut prototype = self.collector.prototypes[index];
        self.collector.work.spend(PROTOTYPE_WORK / 4);
        if !self.heap.is_marked(prototype.object()) {
            self.collector.work.spend(4 * PROTOTYPE_WORK + prototype.sites.len() * 4 * SITE_WORK);
            self.collector.prototypes.swap_remove(index);
            return self.destroy_prototype(prototype);
        }
        // A new closure may start to share another upvalue as soon as the dead one is forgotten, and fires no watchpoint.
        // So this comes after the code that has the dead one as a constant has gone.
        for shared in &mut prototype.shared_upvalues {
            if shared.get().is_some_and(|upvalue| !self.heap.is_marked(upvalue.object())) {
                *shared = SharedUpvalue::UNSET;
            }
        }
    }
}
