//! How types are written in messages and by `tostring`.

use super::{Detail, Kind, Length, PRIMITIVES, TagKind, TypeId, Types};

fn qualifier_words<'a>(id: TypeId) -> impl Iterator<Item = &'a str> {
    let words = [(TypeId::CONST, "const"), (TypeId::VOLATILE, "volatile")];
    words.into_iter().filter(move |(flag, _)| id.qualifiers() & flag != 0).map(|(_, word)| word)
}

fn join(words: impl Iterator<Item = impl Into<String>>) -> String {
    words.map(Into::into).filter(|word: &String| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

impl Types {
    /// The type as C spells it, less the parameters of functions.
    pub fn spell(&self, mut id: TypeId) -> String {
        let mut declarator = String::new();
        let bound = |inner: String| if inner.starts_with(['*', '&']) { format!("({inner})") } else { inner };
        let base = loop {
            (id, declarator) = match (self[id].kind, &self[id].detail) {
                (Kind::Pointer(target), _) => {
                    let width = (self[id].size == Some(4)).then_some("__ptr32");
                    (target, format!("*{}", join(width.into_iter().chain(qualifier_words(id)).chain([&*declarator]))))
                }
                (Kind::Bool, _) => break "bool".into(),
                (Kind::Reference(target), _) => (target, format!("&{declarator}")),
                (Kind::Array(element, Length::Fixed(count)), _) => (element, format!("{}[{count}]", bound(declarator))),
                (Kind::Array(element, Length::Variable), _) => (element, bound(declarator) + "[?]"),
                (Kind::Array(element, Length::Unknown), _) => (element, bound(declarator) + "[]"),
                (_, Detail::Function(signature)) => (signature.result, bound(declarator) + "()"),
                (Kind::Complex(TypeId::DOUBLE), _) => break "complex".into(),
                (Kind::Complex(part), _) => break format!("complex {}", self.spell(part)),
                (Kind::Vector(element), _) => {
                    let size = self[id].size.unwrap_or(0);
                    break format!("{} __attribute__((vector_size({size})))", self.spell(element));
                }
                (_, Detail::Tagged { kind, tag, .. }) => {
                    let keyword = match kind {
                        TagKind::Struct => "struct",
                        TagKind::Union => "union",
                        TagKind::Enum => "enum",
                    };
                    let number = || self[id].plain.index().to_string();
                    break format!(
                        "{keyword} {}",
                        tag.as_ref().map_or_else(number, |tag| String::from_utf8_lossy(tag).into())
                    );
                }
                _ if self[id].plain == TypeId::CHAR => break "char".into(),
                _ => break PRIMITIVES[self[id].plain.index()].2.into(),
            };
        };
        join(qualifier_words(id).chain([&*base, &*declarator]))
    }
}
