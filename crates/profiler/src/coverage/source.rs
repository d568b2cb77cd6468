//! A file's lines as Lua numbers them, and the checksums by which a report knows that they have not changed.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use md5::{Digest, Md5};

use crate::source::{lines_of, read_if_regular};

pub struct Source {
    pub text: Vec<u8>,
}

impl Source {
    pub fn read(path: &Path) -> Option<Source> {
        read_if_regular(path).map(|text| Source { text })
    }

    pub fn digest(&self) -> [u8; 16] {
        Md5::digest(&self.text).into()
    }

    /// One for each line, as `genhtml` computes them. That ends a line only at a line feed, so a file with a carriage return by
    /// itself has none.
    pub fn checksums(&self) -> Vec<Option<String>> {
        let ends_alike = self.text.split(|&byte| byte == b'\r').skip(1).all(|after| after.starts_with(b"\n"));
        lines_of(&self.text).map(|line| ends_alike.then(|| BASE64_STANDARD_NO_PAD.encode(Md5::digest(line)))).collect()
    }
}
