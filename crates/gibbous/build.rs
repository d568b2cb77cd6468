//! Exports the C API from the tests, as a host that loads C modules has to.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var_os("CARGO_FEATURE_C_MODULES").is_some() {
        for prefix in ["lua_", "luaL_"] {
            println!("cargo::rustc-link-arg-tests=-Wl,--export-dynamic-symbol={prefix}*");
        }
    }
}
