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

    /// One for each line, as `genhtml` computes them.
    pub fn checksums(&self) -> Vec<String> {
        lines_of(&self.text).map(|line| BASE64_STANDARD_NO_PAD.encode(Md5::digest(line))).collect()
    }
}
