//! On whose behalf the process runs, and when it ends.

use std::fs::File;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

/// Whether the process has rights that the user who started it lacks, and so must not trust its environment.
pub fn is_privileged() -> bool {
    // SAFETY: `getauxval` has no preconditions.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// Has `action` called when the process ends by `exit`, or this library is unloaded.
pub fn at_exit(action: extern "C" fn()) {
    // SAFETY: the function takes nothing, and lasts as long as its registration does.
    unsafe { libc::atexit(action) };
}

/// Opens or creates a file for appending, in a folder where anyone can guess the name and put something there first.
/// Only a plain file of this user's, with no other name, will do. Opening does not wait, as it would for a named pipe.
pub fn open_own_file(path: &str) -> Option<File> {
    let mut options = File::options();
    options.create(true).append(true).mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let file = options.open(path).ok()?;
    // SAFETY: `geteuid` has no preconditions.
    let (found, user) = (file.metadata().ok()?, unsafe { libc::geteuid() });
    (found.is_file() && found.nlink() == 1 && found.uid() == user).then_some(file)
}
