//! Reads a chunk for Lua 5.1, which may be in our own format or in LuaJIT's.

use super::{Lua51, MAX_NESTING, Read, Reader};
use crate::chunk::luajit::{self, Flags, Translated};
use crate::chunk::verifier::{Pace, verify_at, working_bytes};
use crate::chunk::{INCOMPATIBLE, MALFORMED, SIGNATURE};
use crate::{Prototype, until_zero};

impl Reader<'_> {
    /// As on LuaJIT, the message tells only whether a chunk is of another kind or is damaged.
    pub(super) fn ours_or_luajits(&mut self, chunk_name: &[u8]) -> Result<Prototype, Vec<u8>> {
        let is_nameless = chunk_name.starts_with(&SIGNATURE[..1]);
        let name = match chunk_name {
            [b'@' | b'=', name @ ..] => name,
            _ if is_nameless => b"(binary)",
            name => name,
        };
        let complain = |reason: &str| {
            [until_zero(name), b": ", if reason == INCOMPATIBLE { reason } else { MALFORMED }.as_bytes()].concat()
        };
        // A stripped chunk has the name that it is loaded under.
        self.function.source = (!is_nameless).then(|| until_zero(chunk_name).into());
        match self.version() {
            Ok(luajit::VERSION) => self.luajit_chunk(),
            Ok(version) if version == Lua51.version() => self.chunk(),
            _ => Err(INCOMPATIBLE),
        }
        .map_err(complain)?;
        if self.position < self.input.len() {
            return Err(complain(MALFORMED));
        }
        verify_at(&mut Pace { host: self.host, steps: 0 }, &self.function).map_err(|flaw| complain(flaw.reason))?;
        Ok(std::mem::take(&mut self.function))
    }

    fn luajit_chunk(&mut self) -> Read<()> {
        let flags = self.luajit_count().ok().and_then(Flags::new).ok_or(INCOMPATIBLE)?;
        if !flags.is_stripped() {
            let length = self.luajit_count()? as usize;
            self.wait_for(length)?;
            self.take_memory(length)?;
            self.function.source = Some(self.bytes(length)?.into());
        }
        loop {
            match self.luajit_count()? as usize {
                0 => break,
                length => self.luajit_function(length, flags)?,
            }
        }
        let [main] = <[Translated; 1]>::try_from(std::mem::take(&mut self.translated)).or(Err(MALFORMED))?;
        self.function = main.prototype;
        self.take_memory(self.bytes_to_verify)
    }

    fn luajit_function(&mut self, length: usize, flags: Flags) -> Read<()> {
        self.wait_for(length)?;
        let held = self.bytes_held;
        self.take_memory(length * luajit::WORKING_BYTES)?;
        let bytes = &self.input[self.position..self.position + length];
        let blank = Prototype { dialect: self.dialect, source: self.function.source.clone(), ..Prototype::default() };
        let function = luajit::translate(bytes, flags, blank, &mut self.translated, &mut || self.host.check(0));
        let function = function.filter(|function| function.depth < MAX_NESTING).ok_or(MALFORMED)?;
        self.position += length;
        self.bytes_to_verify = self.bytes_to_verify.max(working_bytes(&function.prototype.code));
        self.bytes_held = held + function.prototype.size_in_bytes();
        self.translated.push(function);
        Ok(())
    }

    fn luajit_count(&mut self) -> Read<u32> {
        let mut value = 0;
        for shift in (0..32).step_by(7) {
            let [byte] = self.array()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte & 0x80 == 0 {
                return value.try_into().or(Err(MALFORMED));
            }
        }
        Err(MALFORMED)
    }
}
