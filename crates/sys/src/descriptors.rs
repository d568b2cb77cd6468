//! What Rust's standard library cannot do with file descriptors.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

pub const STANDARD_INPUT: c_int = libc::STDIN_FILENO;

/// Whether an error says that the process or the system has no descriptor left.
pub fn are_exhausted(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}

/// Opens each standard stream that is closed, in the direction in which it is of no use. Reading or writing it still
/// fails, but its number cannot go to another file.
pub fn hold_closed_streams() {
    for (descriptor, direction) in [(0, libc::O_WRONLY), (1, libc::O_RDONLY), (2, libc::O_RDONLY)] {
        // SAFETY: the path is a C string. `open` takes the lowest free number, which is this one.
        unsafe {
            if libc::fcntl(descriptor, libc::F_GETFD) == -1 {
                libc::open(c"/dev/null".as_ptr(), direction | libc::O_CLOEXEC);
            }
        }
    }
}

/// Takes standard input away from the program and its children, who get an empty one.
pub fn take_standard_input() -> io::Result<OwnedFd> {
    let (taken, empty) = (io::stdin().as_fd().try_clone_to_owned()?, File::open("/dev/null")?);
    // SAFETY: both descriptors are open, and standard input stays so.
    crate::errno::checked(unsafe { libc::dup2(empty.as_raw_fd(), STANDARD_INPUT) }).map(|()| taken)
}

/// A file with no name, which lies only in memory and which no child keeps across `exec`.
pub fn file_in_memory(contents: &[u8]) -> io::Result<File> {
    // SAFETY: the name is a C string, and the new descriptor is no one else's.
    let mut file = unsafe {
        let descriptor = libc::memfd_create(c"gibbous".as_ptr(), libc::MFD_CLOEXEC);
        crate::errno::checked(descriptor)?;
        File::from_raw_fd(descriptor)
    };
    file.write_all(contents).map(|()| file)
}

/// Shuts a listening socket, which wakes a thread that is accepting.
pub fn stop_listening(socket: BorrowedFd) {
    // SAFETY: the descriptor is open, and stays so.
    unsafe { libc::shutdown(socket.as_raw_fd(), libc::SHUT_RDWR) };
}

/// Tells whether reading would not block. If `waits`, it returns only then, or after a signal.
pub fn is_readable(file: BorrowedFd, waits: bool) -> bool {
    let mut watched = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the list is that one entry.
    unsafe { libc::poll(&mut watched, 1, if waits { -1 } else { 0 }) > 0 }
}
