//! Call sites' caches: which functions a site calls. A target steps down from one closure to its prototype, and the
//! site from a list of targets to any function.

use super::{SiteKind, SitePtr, Target};
use crate::state::Vm;
use crate::value::{Tag, Value};

impl Vm {
    /// Notes that `site` calls `callee`, which is not the function that it called last.
    #[inline(never)]
    pub(crate) fn record_target(&mut self, mut site: SitePtr, callee: Value) {
        if matches!(site.kind, SiteKind::Call | SiteKind::TailCall) && site.take_untried() {
            return;
        }
        if self.cache_of(&mut site).is_some() {
            site.as_call().set_last_callee(callee);
        }
        let Some(cache) = site.cache.as_deref_mut() else { return };
        if cache.many_targets {
            return;
        }
        let new = match callee.tag {
            Tag::Closure => Target::Closure(callee.closure()),
            Tag::Builtin | Tag::CFunction => Target::Native(callee),
            Tag::NativeClosure => Target::NativeClosure(callee.native_closure().function),
            _ => return,
        };
        for target in &mut cache.targets {
            match (*target, new) {
                (Target::Closure(known), Target::Closure(closure)) if known.prototype == closure.prototype => {
                    if known != closure {
                        *target = Target::Prototype(known.prototype);
                    }
                    return;
                }
                (Target::Prototype(known), Target::Closure(closure)) if known == closure.prototype => return,
                (Target::Native(known), Target::Native(function))
                | (Target::NativeClosure(known), Target::NativeClosure(function))
                    if known.is_identical(function) =>
                {
                    return;
                }
                _ => {}
            }
        }
        if !self.add_case(&mut cache.targets, &mut cache.charge, new) {
            cache.many_targets = true;
            return;
        }
        if let Target::Closure(closure) = new {
            self.heap.mark(closure.object());
        }
    }
}
