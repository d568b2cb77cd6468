//! C's buffered files. Everything that Lua reads and writes goes through them, so that it stays in order with what C
//! modules and hosts do.

pub use gibbous_bytecode::until_zero;
use libc::FILE;
use std::ffi::{CStr, CString, c_int};
use std::io::{Error, Result};
use std::marker::PhantomData;

unsafe extern "C" {
    static mut stdin: *mut FILE;
    static mut stdout: *mut FILE;
    static mut stderr: *mut FILE;
}

pub fn c_string(bytes: &[u8]) -> CString {
    CString::new(until_zero(bytes)).unwrap_or_default()
}

/// The outcome of a C function that returns -1 and sets `errno`.
pub fn checked(code: c_int) -> Result<c_int> {
    if code == -1 { Err(Error::last_os_error()) } else { Ok(code) }
}

/// The C library's words for an error.
pub fn describe(error: &Error) -> Vec<u8> {
    match error.raw_os_error() {
        Some(0) => b"(no extra info)".into(),
        // SAFETY: `strerror` gives a C string, which is copied at once.
        Some(code) => unsafe { CStr::from_ptr(libc::strerror(code)) }.to_bytes().into(),
        None => error.to_string().into(),
    }
}

/// Like `print`, these three have no way to report a failure.
pub fn write_output(bytes: &[u8]) {
    Stream::output().write(bytes).ok();
}

pub fn flush_output() {
    Stream::output().flush().ok();
}

pub fn write_error(bytes: &[u8]) {
    Stream::error().write(bytes).and_then(|()| Stream::error().flush()).ok();
}

/// A file that stays open for `'a`. Dropping this does not close it.
#[derive(Clone, Copy)]
pub struct Stream<'a>(*mut FILE, PhantomData<&'a FILE>);

impl Stream<'static> {
    pub fn input() -> Self {
        // SAFETY: the standard files are never closed.
        unsafe { Self::from_raw(stdin) }
    }

    pub fn output() -> Self {
        // SAFETY: as in `input`.
        unsafe { Self::from_raw(stdout) }
    }

    pub fn error() -> Self {
        // SAFETY: as in `input`.
        unsafe { Self::from_raw(stderr) }
    }

    fn opened(file: *mut FILE) -> Result<Self> {
        if file.is_null() { Err(Error::last_os_error()) } else { Ok(Self(file, PhantomData)) }
    }

    pub fn open(name: &[u8], mode: &[u8]) -> Result<Self> {
        // SAFETY: both arguments are C strings.
        Self::opened(unsafe { libc::fopen(c_string(name).as_ptr(), c_string(mode).as_ptr()) })
    }

    /// A pipe to or from a shell command, which must be closed with `pclose`.
    pub fn spawn(command: &[u8], mode: &[u8]) -> Result<Self> {
        // SAFETY: null flushes every file, and both arguments are C strings.
        Self::opened(unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::popen(c_string(command).as_ptr(), c_string(mode).as_ptr())
        })
    }

    pub fn temporary() -> Result<Self> {
        // SAFETY: `tmpfile` has no preconditions.
        Self::opened(unsafe { libc::tmpfile() })
    }
}

impl Stream<'_> {
    /// # Safety
    /// The file must stay open for as long as the stream is used.
    pub unsafe fn from_raw(file: *mut FILE) -> Self {
        Self(file, PhantomData)
    }

    pub fn as_raw(self) -> *mut FILE {
        self.0
    }

    #[inline]
    pub fn write(self, bytes: &[u8]) -> Result<()> {
        if let &[byte] = bytes {
            // SAFETY: the file is open.
            return checked(unsafe { libc::fputc(byte.into(), self.0) }).map(drop);
        }
        // SAFETY: the file is open, and the length is that of `bytes`.
        let written = unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), self.0) };
        if written == bytes.len() { Ok(()) } else { Err(Error::last_os_error()) }
    }

    /// The same, adding to `total` as many of the bytes as were written.
    #[inline]
    pub fn write_counting(self, bytes: &[u8], total: &mut usize) -> Result<()> {
        // SAFETY: the file is open, and the length is that of `bytes`.
        let written = unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), self.0) };
        *total += written;
        if written == bytes.len() { Ok(()) } else { Err(Error::last_os_error()) }
    }

    pub fn flush(self) -> Result<()> {
        // SAFETY: the file is open.
        checked(unsafe { libc::fflush(self.0) }).map(drop)
    }

    /// Fills as much of `bytes` as the file has left.
    pub fn read(self, bytes: &mut [u8]) -> usize {
        // SAFETY: the file is open, and the length is that of `bytes`.
        unsafe { libc::fread(bytes.as_mut_ptr().cast(), 1, bytes.len(), self.0) }
    }

    pub fn read_byte(self) -> Option<u8> {
        // SAFETY: the file is open.
        unsafe { libc::fgetc(self.0) }.try_into().ok()
    }

    pub fn peek(self) -> Option<u8> {
        let byte = self.read_byte()?;
        // SAFETY: the file is open.
        unsafe { libc::ungetc(byte.into(), self.0) };
        Some(byte)
    }

    /// Reads a number as C's `fscanf` does.
    pub fn scan_number(self) -> Option<f64> {
        let mut number = 0f64;
        // SAFETY: the file is open, and the format is for one double.
        (unsafe { libc::fscanf(self.0, c"%lf".as_ptr(), &raw mut number) } == 1).then_some(number)
    }

    /// Gives `take` the next line, with its newline, in pieces.
    #[inline]
    pub fn read_line<E>(self, mut take: impl FnMut(&[u8]) -> std::result::Result<(), E>) -> std::result::Result<(), E> {
        const SIZE: usize = 256;
        loop {
            // `fgets` does not say how much it read, and a line may hold zeros. With newlines as filler, the first one
            // is either the line's own, followed by the terminator, or the byte after the terminator.
            let mut piece = [b'\n'; SIZE];
            // SAFETY: the file is open, and the size is that of `piece`.
            if unsafe { libc::fgets(piece.as_mut_ptr().cast(), SIZE as c_int, self.0) }.is_null() {
                return Ok(());
            }
            match memchr::memchr(b'\n', &piece) {
                Some(end) if piece.get(end + 1) == Some(&0) => return take(&piece[..=end]),
                Some(end) => return take(&piece[..end - 1]),
                None => take(&piece[..SIZE - 1])?,
            }
        }
    }

    /// Forgets an earlier error, or end of file.
    pub fn clear_error(self) {
        // SAFETY: the file is open.
        unsafe { libc::clearerr(self.0) }
    }

    /// Fails if a read has failed since [`Self::clear_error`].
    pub fn error_state(self) -> Result<()> {
        // SAFETY: the file is open.
        if unsafe { libc::ferror(self.0) } == 0 { Ok(()) } else { Err(Error::last_os_error()) }
    }

    /// Moves to `offset` from `origin`, one of C's `SEEK_` constants, and tells the new position.
    pub fn seek(self, origin: c_int, offset: i64) -> Result<i64> {
        // SAFETY: the file is open.
        unsafe { checked(libc::fseeko(self.0, offset, origin)).map(|_| libc::ftello(self.0)) }
    }

    pub fn set_buffering(self, mode: c_int, size: usize) -> Result<()> {
        // SAFETY: the file is open, and the library provides the buffer.
        checked(unsafe { libc::setvbuf(self.0, std::ptr::null_mut(), mode, size) }).map(drop)
    }

    /// Has each line written out as it ends.
    pub fn buffer_lines(self) -> Result<()> {
        self.set_buffering(libc::_IOLBF, libc::BUFSIZ as usize)
    }
}
