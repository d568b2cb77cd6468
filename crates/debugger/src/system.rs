//! The system calls that the standard library lacks.

use gibbous_vm::api::stdio::checked;
use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

/// Takes standard input away from the program and its children, who get an empty one.
pub fn take_standard_input() -> io::Result<OwnedFd> {
    let (taken, empty) = (io::stdin().as_fd().try_clone_to_owned()?, File::open("/dev/null")?);
    // SAFETY: both descriptors are open, and standard input stays so.
    checked(unsafe { libc::dup2(empty.as_raw_fd(), libc::STDIN_FILENO) }).map(|_| taken)
}

/// Signals a process that leads a group, and all that it has started.
pub fn signal_group(leader: u32, signal: c_int) {
    // SAFETY: `killpg` touches no memory.
    unsafe { libc::killpg(leader as libc::pid_t, signal) };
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
