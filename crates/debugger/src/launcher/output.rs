//! Turning what a launched program writes into events.

use crate::session::Session;
use gibbous_sys::descriptors;
use serde_json::json;
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

/// As much as a pipe holds, so that one read takes all that has been written.
const PIPE_SIZE: usize = 64 << 10;

pub struct Output {
    category: &'static str,
    /// None once it has ended.
    pub pipe: Option<Arc<File>>,
    /// The start of a character whose end has not come yet.
    held: Vec<u8>,
}

/// How many of the bytes can be shown without cutting a character in two.
fn whole_characters(bytes: &[u8]) -> usize {
    let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let may_go_on = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
    bytes.len() - if may_go_on { tail.len() } else { 0 }
}

impl Output {
    pub fn new(category: &'static str, pipe: Option<impl Into<OwnedFd>>) -> Output {
        Output { category, pipe: pipe.map(|pipe| Arc::new(pipe.into().into())), held: Vec::new() }
    }

    /// Sends what is waiting in the pipe. Tells whether anything was.
    pub fn forward(&mut self, session: &mut Session) -> bool {
        let Some(mut pipe) = self.pipe.as_deref().filter(|pipe| descriptors::is_readable(pipe.as_fd(), false)) else {
            return false;
        };
        let mut buffer = [0; PIPE_SIZE];
        let count = pipe.read(&mut buffer).unwrap_or(0);
        self.held.extend(&buffer[..count]);
        if count == 0 {
            self.pipe = None;
        }
        let end = if count == 0 { self.held.len() } else { whole_characters(&self.held) };
        if end > 0 {
            let text = String::from_utf8_lossy(&self.held[..end]);
            session.event("output", json!({ "category": self.category, "output": text }));
        }
        self.held.drain(..end);
        count > 0
    }
}

#[cfg(test)]
mod tests {
    use super::whole_characters;

    #[test]
    fn only_the_start_of_a_character_is_held_back() {
        let lengths = [&b"a\xe2\x82"[..], b"a\xe2\x82\xac", b"a\xff", b"\xe2a", b""].map(whole_characters);
        assert_eq!(lengths, [1, 4, 2, 2, 0]);
    }
}
