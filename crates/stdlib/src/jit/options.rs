//! `jit.opt.start`, which takes LuaJIT's levels, flags and parameters. `jit.status` lists the flags that are set.

use crate::declare::effectful;
use gibbous_vm::api::Call;
use gibbous_vm::{Builtin, Result};
use std::cell::Cell;

pub static FUNCTIONS: &[Builtin] = &[effectful("start", start)];

/// Each with the lowest level that sets it.
const FLAGS: [(&str, u8); 11] = [
    ("fold", 1),
    ("cse", 1),
    ("dce", 1),
    ("fwd", 3),
    ("dse", 3),
    ("narrow", 2),
    ("loop", 2),
    ("abc", 3),
    ("sink", 3),
    ("fuse", 3),
    ("fma", HIGHEST_LEVEL + 1),
];
const HIGHEST_LEVEL: u8 = 3;

const PARAMETERS: &str = "maxtrace maxrecord maxirconst maxside maxsnap minstitch hotloop hotexit tryside instunroll \
    loopunroll callunroll recunroll sizemcode maxmcode";

struct Flags([Cell<bool>; FLAGS.len()]);

impl Default for Flags {
    fn default() -> Flags {
        Flags(FLAGS.map(|(_, level)| Cell::new(level <= HIGHEST_LEVEL)))
    }
}

impl Flags {
    fn set_level(&self, level: u8) {
        self.0.iter().zip(FLAGS).for_each(|(flag, (_, lowest))| flag.set(lowest <= level.min(HIGHEST_LEVEL)));
    }

    /// Tells whether the option is one.
    fn apply(&self, option: &str) -> bool {
        if let &[digit @ b'0'..=b'9'] = option.as_bytes() {
            self.set_level(digit - b'0');
            return true;
        }
        if let Some((name, digits)) = option.split_once('=') {
            let is_count =
                digits.bytes().all(|byte| byte.is_ascii_digit()) && format!("0{digits}").parse::<i32>().is_ok();
            return is_count && PARAMETERS.split(' ').any(|known| known == name);
        }
        let cleared = ["-", "no-", "no"].into_iter().find_map(|prefix| option.strip_prefix(prefix));
        let name = cleared.or(option.strip_prefix('+')).unwrap_or(option);
        let index = FLAGS.iter().position(|&(known, _)| known == name);
        index.map(|index| self.0[index].set(cleared.is_none())).is_some()
    }
}

pub fn enabled(call: &Call) -> impl Iterator<Item = &'static str> {
    call.extension::<Flags>().0.iter().zip(FLAGS).filter(|(flag, _)| flag.get()).map(|(_, (name, _))| name)
}

fn start(call: &mut Call) -> Result<usize> {
    let flags = call.extension::<Flags>();
    if call.top() == 0 {
        flags.set_level(HIGHEST_LEVEL);
    }
    for position in 1..=call.top() {
        let option = call.check_text(position)?;
        if !str::from_utf8(option).is_ok_and(|option| flags.apply(option)) {
            return Err(call.error_from(&[b"unknown or malformed optimization flag '", option, b"'"]));
        }
    }
    Ok(0)
}
