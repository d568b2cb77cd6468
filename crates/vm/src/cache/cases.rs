//! What a cache holds: bounded lists of cases, each a guard and what to do where it passes.

use super::{COperand, FieldPlace, Inheritance};
use crate::heap::{Charge, Gc, Heap};
use crate::object::{Closure, Prototype};
use crate::table::{ShapeId, Shapes, Table};
use crate::value::Value;

/// Past this many cases in one list, a site is megamorphic.
pub const MOST_CASES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CacheState {
    Unlinked,
    Monomorphic,
    Polymorphic,
    Megamorphic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShapeCase {
    pub shape: ShapeId,
    pub(crate) place: FieldPlace,
}

#[derive(Clone, Copy, Debug)]
pub struct MetatableCase {
    pub metatable: Option<Gc<Table>>,
    /// Good only while `epoch` is the VM's count of fired watchpoints.
    pub(super) inheritance: Inheritance,
    pub(super) epoch: u32,
}

/// A rung of the call ladder.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    Closure(Gc<Closure>),
    /// Any closure of a prototype.
    Prototype(Gc<Prototype>),
    /// A builtin or a C function.
    Native(Value),
    /// Any closure of a builtin or a C function.
    NativeClosure(Value),
}

#[derive(Default)]
pub struct Cache {
    pub shapes: Vec<ShapeCase>,
    pub metatables: Vec<MetatableCase>,
    /// Once the metatables are too many, cases on the table that their `__index` names. Programs that give each object
    /// a metatable of its own have few of those.
    pub parents: Vec<MetatableCase>,
    /// The one shape that those metatables have had, or `ShapeId::NONE` if they have had several.
    pub metatable_shape: Option<ShapeId>,
    pub(crate) many_parents: bool,
    pub targets: Vec<Target>,
    pub c_operands: Vec<COperand>,
    pub many_shapes: bool,
    pub many_metatables: bool,
    pub many_targets: bool,
    pub(super) charge: Option<Charge>,
}

impl Cache {
    pub fn dispatches_on_parents(&self) -> bool {
        !self.parents.is_empty() && !self.many_parents
    }

    pub(crate) fn state(&self) -> CacheState {
        let inherited = if self.many_metatables { &self.parents } else { &self.metatables };
        match self.shapes.len().max(inherited.len()).max(self.targets.len()) {
            _ if self.many_shapes || self.many_metatables && !self.dispatches_on_parents() || self.many_targets => {
                CacheState::Megamorphic
            }
            0 => CacheState::Unlinked,
            1 => CacheState::Monomorphic,
            _ => CacheState::Polymorphic,
        }
    }

    pub(crate) fn mark_shapes(&self, shapes: &mut Shapes, heap: &mut Heap) {
        self.metatable_shape
            .into_iter()
            .filter(|&shape| shape != ShapeId::NONE)
            .for_each(|shape| shapes.mark(shape, heap));
        for case in &self.shapes {
            shapes.mark(if let FieldPlace::Add(added) = case.place { added.shape } else { case.shape }, heap);
        }
    }

    /// Drops the cases that name dead objects.
    pub(crate) fn sweep(&mut self, heap: &Heap) {
        for cases in [&mut self.metatables, &mut self.parents] {
            cases.retain(|case| case.metatable.is_none_or(|metatable| heap.is_marked(metatable.object())));
        }
        self.targets.retain_mut(|target| {
            if let Target::Closure(closure) = *target
                && !heap.is_marked(closure.object())
            {
                *target = Target::Prototype(closure.prototype);
            }
            !matches!(*target, Target::Prototype(prototype) if !heap.is_marked(prototype.object()))
        });
    }
}
