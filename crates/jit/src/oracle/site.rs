//! What the interpreter has seen at one instruction.

use gibbous_vm::cache::{self, COperand, Cache, SiteKind, SitePtr};
use gibbous_vm::frame::Link;
use gibbous_vm::table::{Nominal, ShapeId};
use gibbous_vm::value::{Tag, TagSet};

use super::{Constant, Metatable, Oracle, Prototype, Table};
use crate::ir::Origin;

/// Something that a site has called.
#[derive(Clone, Copy)]
pub enum Target {
    /// With the closure, if there has been only one of this prototype.
    Lua(Prototype, Option<Constant>),
    /// A builtin or a C function.
    Native(Constant),
    /// Any closure of a builtin or a C function.
    NativeClosure(Constant),
}

impl Target {
    pub fn tag(self) -> Tag {
        match self {
            Target::Lua(..) => Tag::Closure,
            Target::Native(function) => function.tag(),
            Target::NativeClosure(_) => Tag::NativeClosure,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Site {
    pub(super) pointer: SitePtr,
    pub origin: Origin,
}

/// Tags and counts. `cache/feedback.rs` in the VM says what each set is for each kind of instruction.
impl Site {
    pub(super) fn new(pointer: SitePtr, origin: Origin) -> Site {
        Site { pointer, origin }
    }

    /// Whether a debugger wants to be called here.
    pub fn is_trap(self) -> bool {
        self.pointer.kind == SiteKind::Trap
    }

    /// The link that the interpreter gives a function that is called here.
    pub fn link(self) -> Link {
        Link::interpreted(self.pointer)
    }

    pub fn amount_seen(self) -> u8 {
        self.pointer.amount_seen()
    }

    pub fn result_tags(self) -> TagSet {
        self.pointer.result_tags()
    }

    pub fn second_result_tags(self) -> TagSet {
        self.pointer.second_result_tags()
    }

    pub fn subject_tags(self) -> TagSet {
        self.pointer.subject_tags()
    }

    pub fn operand_tags(self) -> [TagSet; 2] {
        self.pointer.operand_tags()
    }

    pub fn left_tags(self) -> TagSet {
        self.operand_tags()[0]
    }

    pub fn right_tags(self) -> TagSet {
        self.operand_tags()[1]
    }

    pub fn has_counts(self) -> bool {
        self.pointer.has_counts()
    }

    /// The length of the open lists seen, if they have all had the same.
    pub fn only_count(self) -> Option<usize> {
        self.pointer.only_count()
    }

    pub fn calls(self) -> u32 {
        self.pointer.as_call().calls()
    }

    /// How often a test has skipped its jump, and how often taken it.
    pub fn outcomes(self) -> [u16; 2] {
        self.pointer.outcomes()
    }
}

/// What has happened here at least once.
impl Site {
    /// A key was looked for outside the array part or, for a name, in a dictionary.
    pub fn has_hashed(self) -> bool {
        self.pointer.has(cache::Site::HASHED)
    }

    /// An integer key was 0, and the table had a slot for that or was given one.
    pub fn has_met_zero_slot(self) -> bool {
        self.pointer.has_met_zero_slot()
    }

    /// A computed key was a float that equals no integer.
    pub fn has_met_fraction(self) -> bool {
        matches!(self.pointer.kind, SiteKind::GetKeyed | SiteKind::SetKeyed) && self.pointer.has_met_fraction()
    }

    /// A key was absent, or its value nil.
    pub fn has_missed(self) -> bool {
        self.pointer.has(cache::Site::MISSED)
    }

    /// A store had to make room.
    pub fn has_grown(self) -> bool {
        self.pointer.has(cache::Site::GREW)
    }

    /// Arithmetic on doubles, or the start of their loop, found the integer form too narrow.
    pub fn is_widened(self) -> bool {
        self.pointer.has(cache::Site::WIDENED)
    }

    pub fn has_met_metatable(self) -> bool {
        self.pointer.has(cache::Site::INHERITED)
    }

    pub fn has_called_metamethod(self) -> bool {
        self.pointer.has(cache::Site::HANDLED)
    }

    /// The object of a computed key was not a table.
    pub fn has_met_non_table(self) -> bool {
        self.pointer.has(cache::Site::NOT_TABLE)
    }

    /// For a call to `pcall`.
    pub fn has_caught_error(self) -> bool {
        self.pointer.has(cache::Site::CAUGHT)
    }

    /// For a call to a C function.
    pub fn has_been_called_back(self) -> bool {
        self.pointer.has(cache::Site::CALLED_BACK)
    }

    /// A store by name added a field to a table that had had elements.
    pub fn has_added_field_to_list(self) -> bool {
        self.pointer.has(cache::Site::LISTED)
    }

    /// For a store with an integer key.
    pub fn has_stored_nil(self) -> bool {
        self.pointer.has(cache::Site::CLEARED)
    }
}

/// The cases of its cache. A list is None where it is empty, or where there have been too many cases to keep.
impl Site {
    fn cache(&self) -> Option<&Cache> {
        self.pointer.cache.as_deref()
    }

    pub fn has_cache(self) -> bool {
        self.cache().is_some()
    }

    pub fn shapes(self) -> Option<Vec<ShapeId>> {
        let cache = self.cache().filter(|cache| !cache.many_shapes && !cache.shapes.is_empty())?;
        Some(cache.shapes.iter().map(|case| case.shape).collect())
    }

    pub fn metatables(self) -> Option<Vec<Metatable>> {
        let cache = self.cache().filter(|cache| !cache.many_metatables && !cache.metatables.is_empty())?;
        Some(cache.metatables.iter().map(|case| case.metatable.map(Table)).collect())
    }

    /// Where objects have metatables of their own: the tables that those have had for `__index`, and the shape of the
    /// metatables if they have all had the same.
    pub fn parents(self) -> Option<(Vec<Metatable>, Option<ShapeId>)> {
        let cache = self.cache().filter(|cache| cache.dispatches_on_parents())?;
        let parents = cache.parents.iter().map(|case| case.metatable.map(Table)).collect();
        Some((parents, cache.metatable_shape.filter(|&shape| shape != ShapeId::NONE)))
    }

    pub fn targets(self) -> Option<Vec<Target>> {
        let cache = self.cache().filter(|cache| !cache.many_targets && !cache.targets.is_empty())?;
        let handle = |target: &cache::Target| match *target {
            cache::Target::Closure(closure) => {
                Target::Lua(Prototype(closure.prototype), Some(Constant(closure.into())))
            }
            cache::Target::Prototype(prototype) => Target::Lua(Prototype(prototype), None),
            cache::Target::Native(function) => Target::Native(Constant(function)),
            cache::Target::NativeClosure(function) => Target::NativeClosure(Constant(function)),
        };
        Some(cache.targets.iter().map(handle).collect())
    }

    /// As opposed to objects with `__call`.
    pub fn has_called_function(self) -> bool {
        self.cache().is_some_and(|cache| cache.many_targets || !cache.targets.is_empty())
    }

    pub fn has_met_c_data(self) -> bool {
        self.cache().is_some_and(|cache| !cache.c_operands.is_empty())
    }

    pub fn c_operand(self, position: usize) -> COperand {
        self.cache().and_then(|cache| cache.c_operands.get(position)).cloned().unwrap_or_default()
    }
}

impl Oracle<'_> {
    /// How many elements and fields a constructor has learned to give its tables room for, and the sizes that it
    /// declares.
    pub fn constructor_sizes(&self, site: Site) -> (usize, usize, Nominal) {
        let site = site.pointer.as_constructor();
        self.vm.learn_table_size(site);
        let (elements, fields) = site.room();
        (elements, fields, site.declared_sizes())
    }
}
