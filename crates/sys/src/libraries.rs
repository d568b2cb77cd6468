//! The dynamic linker: opening shared libraries, and going from names to addresses and back.

use std::ffi::{CStr, CString, c_void};

use crate::errno;

/// The handle of an open library.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Library(pub *mut c_void);

/// When the functions that a library calls are looked up.
#[derive(Clone, Copy)]
pub enum Binding {
    /// As it is opened, which fails if any is missing.
    Now,
    /// As each is first called.
    Lazy,
    /// As `Now`, but its own definitions and those of the libraries that it needs come before the program's.
    OwnFirst,
}

impl Library {
    /// Stands for the program and every library that is global.
    pub const GLOBAL: Library = Library(libc::RTLD_DEFAULT);

    /// If `is_global`, libraries that are opened later can use its symbols. [`last_error`] explains a failure.
    ///
    /// # Safety
    /// This runs the library's initializers, which the caller trusts.
    pub unsafe fn open(path: &CStr, binding: Binding, is_global: bool) -> Option<Library> {
        let binding = match binding {
            Binding::Now => libc::RTLD_NOW,
            Binding::Lazy => libc::RTLD_LAZY,
            Binding::OwnFirst => libc::RTLD_NOW | libc::RTLD_DEEPBIND,
        };
        let scope = if is_global { libc::RTLD_GLOBAL } else { libc::RTLD_LOCAL };
        // SAFETY: see above.
        let handle = unsafe { libc::dlopen(path.as_ptr(), binding | scope) };
        (!handle.is_null()).then_some(Library(handle))
    }

    /// Keeps a library that is loaded already from being unloaded. It leaves `errno` alone.
    pub fn pin(path: &CStr) -> Option<Library> {
        let error = errno::get();
        // SAFETY: nothing is loaded, so no library's code runs.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        errno::set(error);
        (!handle.is_null()).then_some(Library(handle))
    }

    /// Undoes one [`Library::open`].
    ///
    /// # Safety
    /// The handle is open. If this closes it for the last time, nothing uses the library any more.
    pub unsafe fn close(self) {
        // SAFETY: see above.
        unsafe { libc::dlclose(self.0) };
    }

    /// The address of a symbol, or null, which [`last_error`] explains.
    ///
    /// # Safety
    /// The handle is open, or is [`Library::GLOBAL`].
    pub unsafe fn symbol(self, name: &CStr) -> *mut c_void {
        // SAFETY: see above.
        unsafe { libc::dlsym(self.0, name.as_ptr()) }
    }

    /// Whether it has a C++ runtime, or needs one, so that its functions may throw.
    ///
    /// # Safety
    /// As for [`Library::symbol`].
    pub unsafe fn uses_cxx(self) -> bool {
        // SAFETY: see above.
        !unsafe { self.symbol(c"__cxa_throw") }.is_null()
    }

    /// The bytes of a symbol, of the size that its table gives.
    ///
    /// # Safety
    /// As for [`Library::symbol`]. The library stays open, and the bytes unchanged, for as long as they are used.
    pub unsafe fn data<'a>(self, name: &CStr) -> Option<&'a [u8]> {
        /// Asks `dladdr1` for the entry in the table of symbols.
        const SYMBOL_ENTRY: libc::c_int = 1;
        // SAFETY: see above. Zeros are a valid `Dl_info`, and the entry is null or in the library's own table.
        unsafe {
            let address = std::ptr::NonNull::new(self.symbol(name))?.as_ptr();
            let mut entry = std::ptr::null_mut();
            libc::dladdr1(address, &mut std::mem::zeroed(), &mut entry, SYMBOL_ENTRY);
            let size = entry.cast::<libc::Elf64_Sym>().as_ref()?.st_size;
            Some(std::slice::from_raw_parts(address.cast(), size as usize))
        }
    }
}

/// The address of a symbol of the program or of a global library, or null.
pub fn global_symbol(name: &CStr) -> *mut c_void {
    // SAFETY: this handle needs no opening.
    unsafe { Library::GLOBAL.symbol(name) }
}

/// The dynamic linker's words for this thread's last failure.
pub fn last_error() -> Vec<u8> {
    // SAFETY: `dlerror` gives null or a C string, which is copied at once.
    unsafe { libc::dlerror().as_ref().map_or(Vec::new(), |text| CStr::from_ptr(text).to_bytes().into()) }
}

/// The executable or library that holds an address.
#[derive(Default)]
pub struct Module {
    pub path: CString,
    /// Where it starts.
    pub base: usize,
    /// The exported symbol that is at exactly that address, if there is one.
    pub symbol: Option<CString>,
}

fn look_up(address: usize) -> Option<libc::Dl_info> {
    // SAFETY: zeros are a valid `Dl_info`, which `dladdr` leaves alone or fills.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address as *const c_void, &mut found) != 0).then_some(found)
    }
}

pub fn module_at(address: usize) -> Option<Module> {
    let found = look_up(address)?;
    // SAFETY: `dladdr` has left nulls and C strings, which are copied at once.
    let copy = |text: *const _| (!std::ptr::eq(text, std::ptr::null())).then(|| unsafe { CStr::from_ptr(text) }.into());
    let symbol = if found.dli_saddr as usize == address { copy(found.dli_sname) } else { None };
    Some(Module { path: copy(found.dli_fname).unwrap_or_default(), base: found.dli_fbase as usize, symbol })
}

/// Just the base of [`module_at`], or 0. It allocates nothing.
pub fn module_base(address: usize) -> usize {
    look_up(address).map_or(0, |found| found.dli_fbase as usize)
}

/// The start of the function that holds an address, from the unwind tables, which stripping leaves.
pub fn function_at(address: usize) -> Option<usize> {
    unsafe extern "C" {
        fn _Unwind_FindEnclosingFunction(return_address: *const c_void) -> *const c_void;
    }
    // SAFETY: it only reads tables.
    let start = unsafe { _Unwind_FindEnclosingFunction((address + 1) as *const c_void) };
    (!start.is_null()).then_some(start as usize)
}

/// The contents of the file that is mapped at `base`. The path by which it was opened may be relative, and may have
/// lost its meaning since then.
pub fn read_module(base: usize) -> Option<Vec<u8>> {
    use std::os::unix::ffi::OsStrExt;
    let (maps, start) = (std::fs::read("/proc/self/maps").ok()?, format!("{base:08x}-"));
    let line = maps.split(|&byte| byte == b'\n').find(|line| line.starts_with(start.as_bytes()))?;
    std::fs::read(std::ffi::OsStr::from_bytes(&line[line.iter().position(|&byte| byte == b'/')?..])).ok()
}
