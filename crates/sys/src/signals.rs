//! Handling and sending signals. The profiler's is in [`timer`](crate::timer).

use std::ffi::c_int;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// Ctrl-C.
    Interrupt,
    /// A write to a pipe that nothing reads.
    BrokenPipe,
    Terminate,
    Kill,
}

impl Signal {
    fn number(self) -> c_int {
        match self {
            Signal::Interrupt => libc::SIGINT,
            Signal::BrokenPipe => libc::SIGPIPE,
            Signal::Terminate => libc::SIGTERM,
            Signal::Kill => libc::SIGKILL,
        }
    }

    /// Returns the previous handler. A read that is blocked when the signal is handled fails, and does not start again.
    pub fn set_handler(self, handler: Handler) -> Handler {
        // SAFETY: zeros are valid for both structures, and whoever made the handler has vouched for it.
        unsafe {
            let action = libc::sigaction { sa_sigaction: handler.0, ..std::mem::zeroed() };
            let mut previous: libc::sigaction = std::mem::zeroed();
            libc::sigaction(self.number(), &action, &mut previous);
            Handler(previous.sa_sigaction)
        }
    }

    /// Signals a process that leads a group, and all that it has started.
    pub fn send_to_group(self, leader: u32) {
        // SAFETY: `killpg` touches no memory.
        unsafe { libc::killpg(leader as libc::pid_t, self.number()) };
    }
}

/// What a signal does.
#[derive(Clone, Copy)]
pub struct Handler(libc::sighandler_t);

impl Handler {
    pub const DEFAULT: Handler = Handler(libc::SIG_DFL);
    pub const IGNORE: Handler = Handler(libc::SIG_IGN);

    /// # Safety
    /// The function may interrupt any other, so it must neither lock nor allocate.
    pub unsafe fn calling(function: extern "C" fn(c_int)) -> Handler {
        Handler(function as usize)
    }
}
