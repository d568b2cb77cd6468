//! How LuaJIT shows values that have only an identity. It numbers most of its library functions, so that `tostring(print)`
//! is `function: builtin#29`, and programs tell those from other functions by that.

use super::{Call, LOADED_TABLE, Val};
use crate::call::control::{IPAIRS_STEP, WRAPPED};
use foldhash::HashMap;
use std::ffi::c_void;
use std::sync::LazyLock;

/// The functions that have numbers, in order, by where they live.
const NUMBERED: &[(&str, &str)] = &[
    (
        "",
        "assert type next pairs ipairs_aux ipairs getmetatable setmetatable getfenv setfenv rawget rawset \
        rawequal unpack select tonumber tostring error pcall xpcall loadfile load loadstring dofile \
        gcinfo collectgarbage newproxy print",
    ),
    ("coroutine", "status running isyieldable create yield resume wrap_aux wrap"),
    ("thread", "exdata exdata2"),
    (
        "math",
        "abs floor ceil sqrt log10 exp sin cos tan asin acos atan sinh cosh tanh frexp modf log atan2 pow \
        fmod ldexp min max random randomseed",
    ),
    ("bit", "tobit bnot bswap lshift rshift arshift rol ror band bor bxor tohex"),
    ("string", "byte char sub rep reverse lower upper dump find match gmatch_aux gmatch gsub format"),
    ("table", "maxn insert concat clone isarray nkeys isempty sort new clear"),
    ("io.method", "close read write flush seek setvbuf lines __gc __tostring"),
    ("io", "open popen tmpfile close read write flush input output lines type"),
    ("os", "execute remove rename tmpname getenv exit clock date time difftime setlocale"),
    (
        "debug",
        "getregistry getmetatable setmetatable getfenv setfenv getinfo getlocal setlocal getupvalue \
        setupvalue upvalueid upvaluejoin sethook gethook debug traceback",
    ),
    ("jit", "on off flush status security attach prngstate"),
    (
        "jit.util",
        "funcinfo funcbc funck funcuvname traceinfo traceir tracek tracesnap tracemc traceexitstub \
        ircalladdr",
    ),
    ("jit.opt", "start"),
    ("jit.profile", "start stop dumpstack"),
    (
        "ffi.meta",
        "__index __newindex __eq __len __lt __le __concat __call __add __sub __mul __div __mod __pow \
        __unm __tostring __pairs __ipairs",
    ),
    ("ffi.clib", "__index __newindex __gc"),
    ("ffi.callback", "free set"),
    (
        "ffi",
        "cdef new cast typeof typeinfo istype sizeof alignof offsetof errno string copy fill abi metatype \
        gc load",
    ),
    (
        "buffer.method",
        "free reset skip set put putf get putcdata reserve commit ref encode decode __gc __tostring __len",
    ),
    ("buffer", "new encode decode"),
];

/// The number, the place and the name of each. Numbers 0 and 1 stand for any other Lua or C function.
pub fn numbered_builtins() -> impl Iterator<Item = (usize, &'static str, &'static str)> {
    let names = NUMBERED.iter().flat_map(|&(place, names)| names.split(' ').map(move |name| (place, name)));
    (2..).zip(names).map(|(number, (place, name))| (number, place, name))
}

/// The numbers and places of the functions that have each name.
static BY_NAME: LazyLock<HashMap<&str, Vec<(usize, &str)>>> = LazyLock::new(|| {
    let mut namesakes = HashMap::<_, Vec<_>>::default();
    numbered_builtins().for_each(|(number, place, name)| namesakes.entry(name).or_default().push((number, place)));
    namesakes
});

/// An address in whole bytes, and at least four of them.
pub fn pointer_text(pointer: *const c_void) -> String {
    let Some(highest_bit) = pointer.addr().checked_ilog2() else { return "NULL".into() };
    format!("0x{:01$x}", pointer.addr(), 2 * (highest_bit as usize / 8 + 1).max(4))
}

impl Call {
    /// LuaJIT's number for a library function.
    pub fn builtin_number(&self, function: Val) -> Option<usize> {
        let builtin = function.0.without_upvalues().as_builtin()?;
        let own_name = match builtin {
            _ if std::ptr::eq(builtin, &IPAIRS_STEP) => "ipairs_aux",
            _ if std::ptr::eq(builtin, &WRAPPED) => "wrap_aux",
            _ => builtin.name,
        };
        let namesakes = BY_NAME.get(own_name)?;
        let loaded = self.raw_get_field(self.registry(), LOADED_TABLE).as_table()?;
        let is_in = |place: &str| {
            let library = self.raw_get_field(loaded, if place.is_empty() { "_G" } else { place }).as_table();
            library.is_some_and(|library| self.raw_get_field(library, own_name).raw_equals(function))
        };
        // Several have the same name. One that no library holds is a method, or has been replaced there.
        let held = namesakes.iter().find(|(_, place)| is_in(place));
        held.or_else(|| namesakes.first().filter(|_| !is_in("table"))).map(|&(number, _)| number)
    }
}
