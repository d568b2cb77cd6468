//! Warnings, and the handler that a state has until its host gives it another.

use super::{Call, stdio};
use crate::error::Result;
use crate::state::WarningHandler;

/// Writes to standard error, and obeys the messages `@on` and `@off`.
#[doc(hidden)]
pub fn standard_warnings(mut enabled: bool) -> WarningHandler {
    let mut mid_message = false;
    Box::new(move |piece, continues| {
        let is_first = !std::mem::replace(&mut mid_message, continues);
        match stdio::until_zero(piece) {
            [b'@', control @ ..] if is_first && !continues => {
                enabled = control == b"on" || enabled && control != b"off"
            }
            piece if enabled => {
                let (before, after) = (if is_first { "Lua warning: " } else { "" }, if continues { "" } else { "\n" });
                [before.as_bytes(), piece, after.as_bytes()].into_iter().for_each(stdio::write_error);
            }
            _ => {}
        }
    })
}

impl Call {
    pub fn warn(&mut self, piece: &[u8], continues: bool) -> Result<()> {
        self.vm().warn(piece, continues)
    }
}
