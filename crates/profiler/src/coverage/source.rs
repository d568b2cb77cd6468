//! A file's lines as Lua numbers them, and the checksums by which a report knows that they have not changed.

use std::path::Path;
use std::rc::Rc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use md5::{Digest, Md5};

use crate::source::{lines_of, read_if_regular};

#[derive(Clone, PartialEq)]
pub struct Source {
    pub text: Rc<[u8]>,
}

/// Those of a file's lines, as `genhtml` computes them. Only about half of the lines are ever asked for.
pub struct Checksums<'a> {
    lines: Vec<&'a [u8]>,
    /// `genhtml` ends a line only at a line feed, so a file with a carriage return by itself has no checksums.
    ends_alike: bool,
}

impl Source {
    pub fn read(path: &Path) -> Option<Source> {
        read_if_regular(path).map(|text| Source { text: text.into() })
    }

    pub fn checksums(&self) -> Checksums<'_> {
        let ends_alike = self.text.split(|&byte| byte == b'\r').skip(1).all(|after| after.starts_with(b"\n"));
        Checksums { lines: lines_of(&self.text).collect(), ends_alike }
    }
}

impl Checksums<'_> {
    pub fn has_line(&self, line: u32) -> bool {
        (1..=self.lines.len()).contains(&(line as usize))
    }

    pub fn of(&self, line: u32) -> Option<String> {
        let text = self.lines.get((line as usize).wrapping_sub(1)).filter(|_| self.ends_alike)?;
        Some(BASE64_STANDARD_NO_PAD.encode(Md5::digest(text)))
    }
}
