//! What the FFI asks, in the interpreter and as the optimizer builds its operations.

/// How the FFI behaves. Beside a Lua that has no FFI of its own it may be kinder than LuaJIT's is.
#[derive(Clone, Copy)]
pub struct ForeignInterface {
    /// Whether a 64-bit integer from C stays C data, since a Lua number could not hold it. Every Lua number then goes
    /// to `...` as a `double`, and a float wraps around only on its way to a `uint64_t`.
    pub boxes_wide_integers: bool,
    /// Whether declarations mean what they do to GCC. Otherwise constants and enums have 32 bits, a type alone cannot
    /// declare a tag, and a text that fails declares nothing.
    pub declares_as_gcc: bool,
    /// Whether sizes and counts have 64 bits. Otherwise they are cut to 32, and no object is larger than 2 GB.
    pub has_wide_sizes: bool,
    /// Whether conversions refuse what C would take with a warning, or has no word for: `int **` to `void **`, or a
    /// boolean to a complex number.
    pub has_strict_conversions: bool,
    /// Whether `ffi.cast` gives back the very object, not a copy, if that has the type already.
    pub casts_keep_identity: bool,
    /// Whether `{ 1 }` initializes both parts of a complex number, as it does all the elements of an array.
    pub repeats_lone_complex_part: bool,
    /// Whether `ffi.sizeof` of a variable-length type, and `bit.tohex`, refuse nil as a count.
    pub refuses_nil_counts: bool,
    /// Whether a struct with a `const` member cannot be assigned as a whole, and a `const` object never asks `__newindex`.
    pub guards_constant_objects: bool,
    /// Whether an array or a struct within a `const` struct is `const` too, once it has been read.
    pub qualifies_nested_members: bool,
    /// Whether a function that is stored in C data gets the same callback each time, as one that is passed does.
    pub shares_stored_callbacks: bool,
    /// Whether C data compares as tables do: `x == nil` calls no `__eq`, and `__lt` can stand in for `__le`.
    pub compares_as_tables: bool,
    /// Whether a ctype object is also the number of its type, which `ffi.typeinfo` takes.
    pub numbers_types: bool,
    /// Whether messages name the C function that was called, and the token and line of every fault in a declaration.
    pub has_detailed_errors: bool,
}
