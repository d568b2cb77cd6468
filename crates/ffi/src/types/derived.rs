//! Types that are made of other types, each of them once.

use super::{Detail, Kind, LARGEST_SIZE, Length, MOST_NESTING, Refusal, Signature, Type, TypeId, Types};
use gibbous_abi::DATA_MODEL;
use std::cell::OnceCell;
use std::rc::Rc;

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Key {
    Derived(Kind, Option<usize>),
    Aligned(TypeId, usize),
    Function(TypeId, Vec<TypeId>, bool),
}

impl Types {
    fn derive(&mut self, kind: Kind, from: TypeId, size: Option<usize>, alignment: usize) -> TypeId {
        if let Some(&known) = self.interned.get(&Key::Derived(kind, size)) {
            return known;
        }
        // Nothing that follows a pointer goes on into a struct's fields.
        let is_opaque = self[from].kind == Kind::Record && matches!(kind, Kind::Pointer(_) | Kind::Reference(_));
        let id = self.add(kind, size, alignment, if is_opaque { 1 } else { self[from].depth + 1 }, Detail::None);
        self.interned.insert(Key::Derived(kind, size), id);
        id
    }

    /// Refuses a type that a declaration has nested too deeply.
    pub(crate) fn check_depth(&self, id: TypeId) -> Result<TypeId, Refusal> {
        if self[id].depth <= MOST_NESTING { Ok(id) } else { Err("declaration is nested too deeply") }
    }

    pub fn pointer_to(&mut self, target: TypeId) -> TypeId {
        self.derive(Kind::Pointer(target), target, Some(8), 8)
    }

    /// What `ffi.string` converts its first argument to.
    pub fn text_pointer(&mut self, has_length: bool) -> TypeId {
        let takes_any = has_length || !self.facts.has_strict_conversions;
        if takes_any { TypeId::CONST_VOID_POINTER } else { self.pointer_to(TypeId::CONST_CHAR) }
    }

    /// A pointer declared with `__ptr32`.
    pub(crate) fn short_pointer_to(&mut self, target: TypeId) -> TypeId {
        self.derive(Kind::Pointer(target), target, Some(4), 4)
    }

    /// `_Bool int`.
    pub(crate) fn wide_bool(&mut self) -> TypeId {
        self.derive(Kind::Bool, TypeId::BOOL, Some(4), 4)
    }

    pub fn reference_to(&mut self, target: TypeId) -> TypeId {
        self.derive(Kind::Reference(target), target, Some(8), 8)
    }

    pub(crate) fn complex_of(&mut self, part: TypeId) -> TypeId {
        self.derive(Kind::Complex(part), part, self[part].size.map(|size| 2 * size), self[part].alignment)
    }

    pub(crate) fn vector_of(&mut self, element: TypeId, size: usize) -> Result<TypeId, Refusal> {
        let is_number = matches!(self[element].kind, Kind::Integer { .. } | Kind::Float);
        if !is_number || !size.is_power_of_two() || Some(size) < self[element].size || size > LARGEST_SIZE {
            return Err("invalid vector type");
        }
        let alignment = size.min(if self.facts.declares_as_gcc { DATA_MODEL.most_vector_alignment } else { 16 });
        let vector = self.derive(Kind::Vector(self[element].plain), element, Some(size), alignment);
        Ok(self.qualified(vector, element.qualifiers()))
    }

    pub(crate) fn array_of(&mut self, element: TypeId, length: Length) -> Result<TypeId, Refusal> {
        let stride = self[element].size.ok_or("size of array element is unknown")?;
        let size = match length {
            _ if matches!(self[element].kind, Kind::Reference(_)) => return Err("invalid C type"),
            Length::Fixed(count) if count.saturating_mul(stride) > LARGEST_SIZE => return Err("C type is too large"),
            Length::Fixed(count) => Some(count * stride),
            Length::Variable | Length::Unknown => None,
        };
        Ok(self.derive(Kind::Array(element, length), element, size, self[element].alignment))
    }

    pub(crate) fn function(&mut self, result: TypeId, parameters: Vec<TypeId>, is_variadic: bool) -> TypeId {
        let key = Key::Function(result, parameters.clone(), is_variadic);
        if let Some(&known) = self.interned.get(&key) {
            return known;
        }
        self.bytes += size_of::<Signature>() + 32 * parameters.len();
        let signature =
            Rc::new(Signature { result, parameters, is_variadic, plan: OnceCell::new(), lanes: OnceCell::new() });
        let id = self.add(Kind::Function, None, 1, self[result].depth + 1, Detail::Function(signature));
        self.interned.insert(key, id);
        id
    }

    /// The type with another alignment. One that is incomplete keeps its own, unless it may yet be defined.
    pub(crate) fn aligned(&mut self, id: TypeId, alignment: usize) -> TypeId {
        let (model, key) = (self[id].clone(), Key::Aligned(self[id].plain, alignment));
        if model.alignment == alignment || !self.is_defined(id) && model.kind != Kind::Record {
            return id;
        }
        self.has_aligned_undefined |= !self.is_defined(id);
        let aligned = self.interned.get(&key).copied().unwrap_or_else(|| {
            let aligned = self.add(model.kind, None, 1, 0, Detail::None);
            self.all[aligned.index()] = Type { alignment, ..model };
            self.interned.insert(key, aligned);
            aligned
        });
        TypeId(aligned.0 | id.qualifiers())
    }

    /// Completes the types that were made by aligning a struct before it was defined. Those can only raise its alignment.
    pub(super) fn complete_aligned(&mut self, id: TypeId) {
        if !self.has_aligned_undefined {
            return;
        }
        let model = self[id].clone();
        for asked in (0..u32::BITS).map(|power| 1 << power) {
            let key = Key::Aligned(id, asked);
            let Some(&aligned) = self.interned.get(&key) else { continue };
            self.all[aligned.index()] = Type { alignment: model.alignment.max(asked), ..model.clone() };
            if asked < model.alignment {
                self.interned.remove(&key);
            }
        }
    }

    /// Adds qualifiers. An array's go to its elements.
    #[inline]
    pub fn qualified(&mut self, id: TypeId, qualifiers: u32) -> TypeId {
        match self[id].kind {
            _ if qualifiers == 0 => id,
            Kind::Array(element, length) => {
                let element = self.qualified(element, qualifiers);
                let array = self.derive(Kind::Array(element, length), element, self[id].size, self[element].alignment);
                self.aligned(array, self[id].alignment)
            }
            Kind::Function | Kind::Reference(_) => id,
            _ => TypeId(id.0 | qualifiers),
        }
    }
}
