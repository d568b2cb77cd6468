//! C modules take the C API from the executable that loads them, so it has to export it.

fn main() {
    for pattern in ["lua_*", "luaL_*", "luaopen_*", "luaJIT_*", "gibbous_*"] {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={pattern}");
    }
    // See `src/repl/keyboard.rs`.
    println!("cargo::rustc-link-arg-bins=-Wl,--wrap=read");
}
