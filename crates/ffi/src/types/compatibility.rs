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
            || self.qualifiers_of(source) & !self.qualifiers_of(target) == 0
                && (self.is_either_void(source, target) || self.are_alike(source, target))
    }

    /// The same for the address of the object that C data of type `own` holds or points to. Where conversions are
    /// strict they are so only about pointers and arrays: a `const` struct passes for any pointer to that struct.
    #[inline]
    pub fn address_converts(&self, own: Option<TypeId>, source: TypeId, target: TypeId) -> bool {
        let is_exempt = self.facts.has_strict_conversions && own.is_some_and(|own| self[own].kind == Kind::Record);
        self.pointee_converts(if is_exempt { source.unqualified() } else { source }, target)
    }

    fn is_either_void(&self, left: TypeId, right: TypeId) -> bool {
        self[left].kind == Kind::Void || self[right].kind == Kind::Void
    }

    /// Whether pointers to these two may be compared or subtracted.
    pub fn pointees_agree(&self, left: TypeId, right: TypeId) -> bool {
        !self.facts.has_strict_conversions && self.is_either_void(left, right) || self.are_alike(left, right)
    }

    /// Whether an aggregate of type `source` may be copied over one of type `target`.
    pub fn is_copied_to(&self, source: TypeId, target: TypeId) -> bool {
        let may_lose_qualifiers = !self.facts.has_strict_conversions || self[source].kind == Kind::Record;
        self.are_alike(source, target) && (may_lose_qualifiers || self.pointee_converts(source, target))
    }

    /// Whether the two are the same, apart from qualifiers, the signs of integers and the signatures of functions.
    /// Where conversions are strict, what two pointers point to has the same qualifiers, and two functions have as many
    /// parameters.
    pub fn are_alike(&self, left: TypeId, right: TypeId) -> bool {
        let (same_size, is_strict) = (self[left].size == self[right].size, self.facts.has_strict_conversions);
        let arity = |id| self.signature(id).map(|signature| signature.parameters.len());
        match (self[left].kind, self[right].kind) {
            (Kind::Pointer(left), Kind::Pointer(right)) => {
                let is_qualified_alike = !is_strict || self.qualifiers_of(left) == self.qualifiers_of(right);
                same_size && is_qualified_alike && self.pointees_agree(left, right)
            }
            (Kind::Array(left, _), Kind::Array(right, _)) => same_size && self.are_alike(left, right),
            (Kind::Integer { .. } | Kind::Enum { .. }, Kind::Integer { .. } | Kind::Enum { .. }) => same_size,
            (Kind::Function, Kind::Function) => !is_strict || arity(left) == arity(right),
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
            (Kind::Pointer(first), Kind::Pointer(second)) | (Kind::Array(first, _), Kind::Array(second, _))
                if self.facts.has_strict_conversions =>
            {
                self[wanted].size == self[actual].size && self.are_alike(first, second)
            }
            (Kind::Pointer(_), Kind::Pointer(_)) | (Kind::Array(..), Kind::Array(..)) => {
                self.are_strictly_alike(wanted, actual)
            }
            (Kind::Record, Kind::Pointer(actual)) => self[wanted].plain == self[actual].plain,
            _ => self[wanted].plain == self[actual].plain,
        }
    }
}
