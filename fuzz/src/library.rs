//! Gives an input to the library functions of `scripts/library.lua`, here and in the dialect's own implementation. Their
//! results and messages must be the same.

use crate::peer::Peer;
use crate::{Input, new_state};
use gibbous::{Function, Lua, LuaString};
use gibbous_bytecode::Dialect;
use std::cell::RefCell;
use std::collections::HashMap;

const SCRIPT: &str = include_str!("../scripts/library.lua");

/// Both sides for one dialect. They last as long as the process, so the script gets hot and caches fill.
struct Sides {
    lua: Lua,
    driver: Function,
    peer: Option<Peer>,
}

thread_local! {
    static SIDES: RefCell<HashMap<Dialect, Sides>> = RefCell::default();
}

/// `kind` names one of the script's functions.
pub fn compare(kind: &str, input: Input) {
    SIDES.with_borrow_mut(|all| {
        all.entry(input.dialect).or_insert_with(|| Sides::new(input.dialect)).compare(kind, input);
    });
}

impl Sides {
    fn new(dialect: Dialect) -> Sides {
        let lua = new_state(dialect, "--sandbox");
        let driver = lua.load(SCRIPT).set_name("script").call(()).expect("the script gives a function");
        Sides { lua, driver, peer: Peer::start(dialect, SCRIPT) }
    }

    fn compare(&mut self, kind: &str, input: Input) {
        let text = self.lua.create_string(input.bytes).expect("the input is short");
        let found = self.driver.call::<LuaString>((kind, text)).and_then(|results| results.to_bytes());
        let found = found.expect("the script catches every error");
        let Some(peer) = &mut self.peer else { return };
        let Some(expected) = peer.call(kind, input.bytes) else {
            // The peer has crashed, so it has no say on this input.
            self.peer = Peer::start(input.dialect, SCRIPT);
            return;
        };
        if found != expected {
            let (expected, found) = lines(&expected).zip(lines(&found)).find(|(left, right)| left != right).unwrap();
            let (text, dialect) = (input.bytes.escape_ascii(), input.dialect);
            panic!("{kind} \"{text}\" in {dialect}\n    expected: {expected}\n    found:    {found}");
        }
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = String> {
    text.split(|&byte| byte == b'\n').map(|line| line.escape_ascii().to_string()).chain(["(the end)".into()])
}
