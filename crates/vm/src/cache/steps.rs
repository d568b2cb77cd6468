//! What each case of a cache does, declared once for both tiers.
//!
//! A case is written here as a sequence of *steps*, which are the methods of a trait. The interpreter's implementation
//! of a step does it there and then, and the optimizer's appends the IR that will. For `point.x`, where tables of the
//! shape that was seen keep `x` in slot 2, both run [`FieldPlace::locate`], which calls [`Locate::slot_at`] with 2. One
//! tier gets the address of the slot, and the other a value that will be that address.
//!
//! So a new case is a variant and an arm here, and a new step does not compile until both tiers have it.

use crate::heap::Gc;
use crate::table::{ShapeId, Table};
use crate::value::Value;

/// Where tables of some shape keep a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldPlace {
    Slot(u8),
    Absent,
    /// The key is absent, and a store adds it.
    Add(Addition),
    Dictionary,
}

/// The steps that find a table's own slot for a key.
pub trait Locate {
    type Slot;

    fn slot_at(&mut self, index: u8) -> Self::Slot;

    /// Searches the dictionary. Where that lacks the key, it gives None or a slot that holds nil.
    fn search_dictionary(&mut self) -> Option<Self::Slot>;
}

impl FieldPlace {
    #[inline(always)]
    pub fn locate<T: Locate>(self, tier: &mut T) -> Option<T::Slot> {
        match self {
            FieldPlace::Slot(index) => Some(tier.slot_at(index)),
            FieldPlace::Dictionary => tier.search_dictionary(),
            FieldPlace::Absent | FieldPlace::Add(_) => None,
        }
    }
}

/// A store gives the table this shape, with the new key in this slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addition {
    pub shape: ShapeId,
    pub slot: u8,
}

/// The steps that add a field to a table, once it is known that nothing else handles the store.
pub trait AddField {
    type Failure;

    /// Makes sure that the table has memory for the slot.
    fn make_room(&mut self, slot: u8) -> Result<(), Self::Failure>;

    fn set_shape(&mut self, shape: ShapeId);

    /// Stores the value in a slot that has held nothing.
    fn initialize(&mut self, slot: u8);

    fn barrier(&mut self);
}

impl Addition {
    /// Only the first step can fail, so a failure leaves the table as it was.
    #[inline(always)]
    pub fn perform<T: AddField>(self, tier: &mut T) -> Result<(), T::Failure> {
        tier.make_room(self.slot)?;
        tier.set_shape(self.shape);
        tier.initialize(self.slot);
        tier.barrier();
        Ok(())
    }
}

/// What an access does when the receiver has no value of its own for the key. Each tier has its own way to refer to a
/// value and to a table.
#[derive(Clone, Copy, Debug)]
pub enum Inheritance<V = Value, T = Gc<Table>> {
    /// A load gives this value, which is not nil.
    Constant(V),
    /// There is nothing to inherit.
    Missing,
    /// A store goes to the receiver.
    Store,
    /// A metamethod is called, on the receiver or on a table that it inherits from.
    Call { function: V, inherited: Option<T> },
    /// Nothing can be assumed: the metatables are followed each time.
    Walk,
}

/// The steps that end a load of a key which the receiver lacks.
pub trait Inherit<V, T> {
    type Outcome;

    fn receiver_is_table(&self) -> bool;

    /// Gives a constant, or nil.
    fn give(self, value: Option<V>) -> Self::Outcome;

    /// Calls an `__index` function with the key, and with `inherited` or else the receiver.
    fn call(self, function: V, inherited: Option<T>) -> Self::Outcome;

    /// Follows the metatables as they are at the time.
    fn walk(self) -> Self::Outcome;
}

impl<V, T> Inheritance<V, T> {
    #[inline(always)]
    pub fn load<I: Inherit<V, T>>(self, tier: I) -> I::Outcome {
        match self {
            Inheritance::Constant(value) => tier.give(Some(value)),
            // For anything but a table, a missing `__index` is an error.
            Inheritance::Missing if tier.receiver_is_table() => tier.give(None),
            Inheritance::Call { function, inherited } => tier.call(function, inherited),
            Inheritance::Missing | Inheritance::Store | Inheritance::Walk => tier.walk(),
        }
    }

    /// The same case, with its objects referred to in another way.
    pub fn map<W, U>(self, value: impl Fn(V) -> W, table: impl Fn(T) -> U) -> Inheritance<W, U> {
        match self {
            Inheritance::Constant(constant) => Inheritance::Constant(value(constant)),
            Inheritance::Missing => Inheritance::Missing,
            Inheritance::Store => Inheritance::Store,
            Inheritance::Call { function, inherited } => {
                Inheritance::Call { function: value(function), inherited: inherited.map(table) }
            }
            Inheritance::Walk => Inheritance::Walk,
        }
    }
}
