//! The Rust API, as a host uses it.

mod asynchronous;
#[cfg(feature = "c-modules")]
mod c_modules;
mod dialects;
mod ffi;
mod functions;
mod limits;
mod released;
mod sandbox;
mod tools;
mod values;

use gibbous::Lua;

/// Runs `test` on a state in each execution mode.
fn in_every_mode(test: impl Fn(&Lua)) {
    in_every_mode_with("", test);
}

fn in_every_mode_with(common: &str, test: impl Fn(&Lua)) {
    for options in ["--jit=off", "--jit=on", "--jit=eager", "--jit=eager --stress=deopt"] {
        println!("with {options}");
        test(&Lua::with_options(&format!("{common} {options}")).unwrap());
    }
}

#[track_caller]
fn fails(lua: &Lua, source: &str, message: &str) {
    let error = lua.load(source).exec().unwrap_err().to_string();
    assert!(error.contains(message), "{source}: {error}");
}
