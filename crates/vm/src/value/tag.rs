//! Tags, which say what a payload holds, and sets of them.

macro_rules! tags {
    ($($(#[$meta:meta])* $name:ident: $basic_type:literal,)*) => {
        /// The order matters: false values come first and collectable ones last.
        #[repr(u8)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Tag { $($(#[$meta])* $name),* }

        impl Tag {
            pub const ALL: [Tag; [$(Tag::$name),*].len()] = [$(Tag::$name),*];

            /// The number that the C API gives this type.
            #[inline]
            pub fn basic_type(self) -> usize {
                // An array that is not a constant is built on the stack at each call.
                const TYPES: &[u8] = &[$($basic_type),*];
                TYPES[self as usize].into()
            }
        }
    };
}

// Each with its basic type.
tags! {
    Nil: 0,
    False: 1,
    True: 1,
    Integer: 3,
    Float: 3,
    LightUserdata: 2,
    /// A `&'static Builtin`.
    Builtin: 6,
    /// A `lua_CFunction` without upvalues.
    CFunction: 6,
    String: 4,
    Table: 5,
    Closure: 6,
    NativeClosure: 6,
    Userdata: 7,
    Thread: 8,
    CData: 9,
}

impl Tag {
    #[inline(always)]
    pub fn is_collectable(self) -> bool {
        self >= Tag::String
    }

    #[inline(always)]
    pub fn has_payload(self) -> bool {
        self > Tag::True
    }

    #[inline(always)]
    pub fn is_function(self) -> bool {
        TagSet::FUNCTIONS.contains(self)
    }

    pub fn type_name(self) -> &'static str {
        TYPE_NAMES[self.basic_type()]
    }
}

/// The names of the types, by [`Tag::basic_type`].
pub(crate) const TYPE_NAMES: [&str; 10] =
    ["nil", "boolean", "userdata", "number", "string", "table", "function", "userdata", "thread", "cdata"];
/// A set of tags: what a site has seen.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TagSet(pub u16);

impl TagSet {
    pub const EMPTY: TagSet = TagSet(0);
    pub const ANY: TagSet = TagSet((1 << Tag::ALL.len()) - 1);
    pub const BOOLEANS: TagSet = TagSet::of(Tag::False).with(Tag::True);
    pub const NUMBERS: TagSet = TagSet::of(Tag::Integer).with(Tag::Float);
    pub const FUNCTIONS: TagSet =
        TagSet::of(Tag::Builtin).with(Tag::CFunction).with(Tag::Closure).with(Tag::NativeClosure);

    #[inline(always)]
    pub const fn of(tag: Tag) -> TagSet {
        TagSet(1 << tag as u16)
    }

    #[inline(always)]
    pub const fn with(self, tag: Tag) -> TagSet {
        TagSet(self.0 | 1 << tag as u16)
    }

    #[inline(always)]
    pub(crate) fn insert(&mut self, tag: Tag) {
        *self = self.with(tag);
    }

    #[inline(always)]
    pub const fn contains(self, tag: Tag) -> bool {
        self.0 & (1 << tag as u16) != 0
    }

    pub const fn union(self, other: TagSet) -> TagSet {
        TagSet(self.0 | other.0)
    }

    pub const fn intersection(self, other: TagSet) -> TagSet {
        TagSet(self.0 & other.0)
    }

    pub const fn without(self, tag: Tag) -> TagSet {
        TagSet(self.0 & !(1 << tag as u16))
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub const fn is_within(self, other: TagSet) -> bool {
        self.0 & !other.0 == 0
    }

    /// The only member, if there is exactly one.
    pub fn single(self) -> Option<Tag> {
        self.0.is_power_of_two().then(|| Tag::ALL[self.0.trailing_zeros() as usize])
    }

    pub fn iter(self) -> impl Iterator<Item = Tag> {
        Tag::ALL.into_iter().filter(move |&tag| self.contains(tag))
    }
}
