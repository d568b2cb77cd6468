//! A file handle: a userdata laid out as C's `luaL_Stream`, since C modules make and take them. A handle is open
//! exactly while it has a closing function.

#![allow(unsafe_code)]

use gibbous_vm::Result;
use gibbous_vm::api::stdio::Stream;
use gibbous_vm::api::{Call, UserdataRef, Val};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::io;

/// The name of the handles' metatable in the registry.
pub const TYPE_NAME: &str = "FILE*";

/// A `lua_CFunction`.
type CloseFunction = unsafe extern "C" fn(*mut c_void) -> c_int;

/// Calls a C module's closing function on the handle at position 1.
type ForeignCloser = fn(&mut Call, CloseFunction) -> Result<usize>;

#[repr(C)]
struct Layout {
    file: Cell<*mut libc::FILE>,
    /// Zero, an [`Origin`], or the address of a [`CloseFunction`].
    close: Cell<usize>,
}

/// Where a file came from, which says how to close it. In a state without the C API this number stands for the
/// closing function: no function has one of these addresses.
#[derive(Clone, Copy)]
pub enum Origin {
    File = 1,
    Process,
    Standard,
}

pub enum Closed {
    File(io::Result<()>),
    Process(io::Result<c_int>),
    Refused,
    /// The handle is marked closed, and this function has yet to close its file.
    Foreign(CloseFunction),
}

#[derive(Clone, Copy)]
pub struct Handle<'a>(UserdataRef<'a>);

impl<'a> Handle<'a> {
    /// A closed handle.
    pub fn new(call: &'a Call) -> Result<Self> {
        let userdata = call.new_userdata(size_of::<Layout>(), 0)?;
        call.set_metatable(userdata.into(), call.raw_get_field(call.registry(), TYPE_NAME).as_table());
        Ok(Self(userdata))
    }

    /// The handle that the running function has just pushed.
    pub fn last(call: &'a Call) -> Self {
        let userdata = call.last().as_userdata().filter(|userdata| userdata.size() >= size_of::<Layout>());
        Self(userdata.expect("a handle has been pushed"))
    }

    #[inline]
    pub fn of(call: &'a Call, value: Val<'a>) -> Option<Self> {
        call.test_userdata(value, TYPE_NAME).filter(|userdata| userdata.size() >= size_of::<Layout>()).map(Self)
    }

    pub fn value(self) -> Val<'a> {
        self.0.into()
    }

    fn layout(self) -> &'a Layout {
        // SAFETY: a userdata is aligned for a pointer, starts zeroed, and this one is large enough.
        unsafe { &*self.0.pointer().cast() }
    }

    pub fn attach(self, call: &Call, stream: Stream<'static>, origin: Origin) {
        self.layout().file.set(stream.as_raw());
        let closers =
            if call.dialect().library.handles_have_closers { call.extension::<Foreign>().0.get() } else { None };
        let function = closers.map(|(_, own)| own[origin as usize - 1] as usize);
        self.layout().close.set(function.unwrap_or(origin as usize));
    }

    /// The file, unless it is closed. It must not be used after [`Self::close`].
    pub fn stream(self) -> Option<Stream<'a>> {
        let Layout { file, close } = self.layout();
        // SAFETY: the file of an open handle is open.
        (close.get() != 0 && !file.get().is_null()).then(|| unsafe { Stream::from_raw(file.get()) })
    }

    /// Closes a handle that is open. It is left with no file, by which modules for Lua 5.1 know that it is closed.
    pub fn close(self) -> Closed {
        let Layout { file, close } = self.layout();
        if close.get() == Origin::Standard as usize {
            return Closed::Refused;
        }
        let status = |code| if code == -1 { Err(io::Error::last_os_error()) } else { Ok(code) };
        // SAFETY: the file is open, is closed in the way that suits its origin, and the handle forgets it first.
        unsafe {
            match close.replace(0) {
                0 => Closed::File(Err(io::Error::from_raw_os_error(libc::EBADF))),
                origin if origin == Origin::File as usize => Closed::File(status(libc::fclose(file.take())).map(drop)),
                origin if origin == Origin::Process as usize => Closed::Process(status(libc::pclose(file.take()))),
                address => Closed::Foreign(std::mem::transmute::<usize, CloseFunction>(address)),
            }
        }
    }
}

#[derive(Default)]
struct Foreign(Cell<Option<(ForeignCloser, [CloseFunction; 3])>>);

/// Tells the `io` library how to call a handle's closing function, and gives it those for its own files, pipes and
/// standard files, which C code may call.
pub fn set_foreign_closer(call: &Call, closer: ForeignCloser, own: [CloseFunction; 3]) {
    call.extension::<Foreign>().0.set(Some((closer, own)));
}

pub fn run_foreign_closer(call: &mut Call, function: CloseFunction) -> Result<usize> {
    match call.extension::<Foreign>().0.get() {
        Some((closer, _)) => closer(call, function),
        None => Err(call.error("cannot close a file that C code opened")),
    }
}
