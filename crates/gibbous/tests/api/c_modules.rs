//! Loading a C module into a Rust host.

use crate::{fails, in_every_mode};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[test]
fn c_modules_load_once_they_are_allowed() {
    let (folder, root) = (env!("CARGO_TARGET_TMPDIR"), env!("CARGO_MANIFEST_DIR"));
    let mut compile = std::process::Command::new(option_env!("GIBBOUS_TEST_CC").unwrap_or("cc"));
    compile.args(["-shared", "-fPIC", "-Wall", "-Werror", "-I../../include", "tests/api/module.c", "-o"]);
    assert!(compile.arg(format!("{folder}/apply.so")).current_dir(root).status().unwrap().success());
    in_every_mode(|lua| {
        lua.load("package.cpath = ... .. '/?.so'").call::<()>(folder).unwrap();
        assert!(!lua.load("pcall(require, 'apply')").eval::<bool>().unwrap());
        // SAFETY: the one module in that folder by this name is sound.
        unsafe { lua.allow_c_modules().unwrap() };
        let half =
            lua.create_function(|_, n: i64| if n < 0 { std::panic::resume_unwind(Box::new(n)) } else { Ok(n / 2) });
        lua.globals().set("half", half.unwrap()).unwrap();
        assert_eq!(lua.load("apply = require 'apply' return apply(half, 8)").eval::<i64>().unwrap(), 4);
        fails(lua, "apply(half, {})", "number expected, got table");
        let panic = catch_unwind(AssertUnwindSafe(|| lua.load("pcall(apply, half, -1)").exec())).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&-1i64));
        fails(lua, "apply(1)", "function expected");
    });
}
