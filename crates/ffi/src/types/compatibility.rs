//! Which types may stand for one another.

use super::{Kind, TypeId, Types};

impl Types {
    /// The qualifiers of a type, or of an array's elements.
    pub fn qualifiers_of(&self, id: TypeId) -> u32 {
        if let Kind::Array(element, _) = self[id].kind { self.qualifiers_of(element) } else { id.qualifiers() }
    }

    /// Whether a pointer to `source` converts to a pointer to `target` without a cast.
    #[inline]
    pub fn pointee_converts(&self, source: TypeId, target: TypeId) -> bool {
        source == target
            || self.qualifiers_of(source) & !self.qualifiers_of(target) == 0 && self.pointees_agree(source, target)
    }

    /// Whether pointers to these two may be compared or subtracted.
    pub fn pointees_agree(&self, left: TypeId, right: TypeId) -> bool {
        self[left].kind == Kind::Void || self[right].kind == Kind::Void || self.are_alike(left, right)
    }

    /// Whether the two are the same, apart from qualifiers, the signs of integers and the signatures of functions.
    pub fn are_alike(&self, left: TypeId, right: TypeId) -> bool {
        let same_size = self[left].size == self[right].size;
        match (self[left].kind, self[right].kind) {
            (Kind::Pointer(left), Kind::Pointer(right)) => self.pointees_agree(left, right),
            (Kind::Array(left, _), Kind::Array(right, _)) => same_size && self.are_alike(left, right),
            (Kind::Integer { .. } | Kind::Enum { .. }, Kind::Integer { .. } | Kind::Enum { .. }) => same_size,
            (Kind::Function, Kind::Function) => true,
            _ => self[left].plain == self[right].plain,
        }
    }

    /// Like [`Types::are_alike`], except that `void` stands only for itself, and signatures count.
    fn are_strictly_alike(&self, left: TypeId, right: TypeId) -> bool {
        match (self[left].kind, self[right].kind) {
            (Kind::Pointer(left), Kind::Pointer(right)) => self.are_strictly_alike(left, right),
            (Kind::Array(first, _), Kind::Array(second, _)) => {
                self[left].size == self[right].size && self.are_strictly_alike(first, second)
            }
            (Kind::Function, Kind::Function) => self[left].plain == self[right].plain,
            _ => self.are_alike(left, right),
        }
    }

    /// `ffi.istype`: whether C data of type `actual` is a `wanted`. Qualifiers do not count, and a pointer to a struct
    /// passes for the struct.
    pub fn is_type(&self, wanted: TypeId, actual: TypeId) -> bool {
        let (wanted, actual) = (self.referent(wanted), self.referent(actual));
        match (self[wanted].kind, self[actual].kind) {
            (Kind::Pointer(_), Kind::Pointer(_)) | (Kind::Array(..), Kind::Array(..)) => {
                self.are_strictly_alike(wanted, actual)
            }
            (Kind::Record, Kind::Pointer(actual)) => self[wanted].plain == self[actual].plain,
            _ => self[wanted].plain == self[actual].plain,
        }
    }
}
