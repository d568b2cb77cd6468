//! The parts of the locale that Lua follows. Hosts and C modules set it without telling us, so each use asks the C
//! library whether it is the C locale, as it nearly always is.

use gibbous_bytecode::Dialect;
use std::cmp::Ordering;
use std::ffi::{CStr, CString, c_int};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Saves the asking, which adds a fifth to the time of comparing two short strings.
static IS_KNOWN_PLAIN: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    /// Where this thread's table of the classes of bytes is.
    safe fn __ctype_b_loc() -> &'static usize;
}

/// For a process that is ours alone: it starts in the C locale, and stays there until [`expect_changes`].
pub fn assume_plain() {
    IS_KNOWN_PLAIN.store(true, Relaxed);
}

/// Must be called before any code that could set the locale.
pub fn expect_changes() {
    IS_KNOWN_PLAIN.store(false, Relaxed);
}

/// C's `setlocale`. Returns the name of the category's locale, unless `name` is unknown.
pub fn set(category: c_int, name: Option<&CStr>) -> Option<Vec<u8>> {
    expect_changes();
    // SAFETY: the name is a C string or null, and so is the answer, which is copied at once.
    unsafe {
        let answer = libc::setlocale(category, name.map_or(std::ptr::null(), CStr::as_ptr));
        (!answer.is_null()).then(|| CStr::from_ptr(answer).to_bytes().to_vec())
    }
}

/// Whether a category's locale is `C`, or one such as `C.UTF-8`, in which single bytes have the same order and classes.
#[inline(always)]
fn is_plain(category: c_int) -> bool {
    const NAME_ITEM: c_int = 0xffff;
    if IS_KNOWN_PLAIN.load(Relaxed) {
        return true;
    }
    // SAFETY: the answer is a C string, whose second byte is read only if it has a first.
    unsafe {
        let name = libc::nl_langinfo(category << 16 | NAME_ITEM).cast::<u8>();
        *name == b'C' && matches!(*name.add(1), 0 | b'.')
    }
}

/// The order of two strings. The dialect is by reference so that the usual case does not load it.
#[inline(always)]
pub fn compare(left: &[u8], right: &[u8], dialect: &Dialect) -> Ordering {
    if IS_KNOWN_PLAIN.load(Relaxed) {
        crate::string::order_of_bytes(left, right)
    } else {
        compare_after_asking(left, right, dialect)
    }
}

/// A call in the middle of [`compare`] would make each of its callers save registers.
#[inline(never)]
fn compare_after_asking(left: &[u8], right: &[u8], dialect: &Dialect) -> Ordering {
    if !dialect.runtime.follows_locale || is_plain(libc::LC_COLLATE) {
        crate::string::order_of_bytes(left, right)
    } else {
        collate(left, right)
    }
}

/// C collates only up to a zero byte, so strings compare as the lists of their pieces between those.
#[cold]
fn collate(left: &[u8], right: &[u8]) -> Ordering {
    let [left, right] = [left, right].map(|text| text.split(|&byte| byte == 0).flat_map(CString::new));
    // SAFETY: both are C strings.
    let order = |(left, right): (CString, CString)| unsafe { libc::strcoll(left.as_ptr(), right.as_ptr()) }.cmp(&0);
    let first_difference = left.clone().zip(right.clone()).map(order).find(|order| order.is_ne());
    first_difference.unwrap_or_else(|| left.count().cmp(&right.count()))
}

/// Whether the classes and cases of bytes may be other than ASCII's.
#[inline(always)]
pub fn has_classes() -> bool {
    !is_plain(libc::LC_CTYPE)
}

/// A number that changes whenever the classes of bytes do.
#[inline(always)]
pub fn classes_in_force() -> usize {
    *__ctype_b_loc()
}

/// The bytes in the class that patterns name by this small letter, if it is one that the locale defines.
pub fn class(letter: u8) -> Option<impl Iterator<Item = u8>> {
    let contains = match letter {
        b'a' => libc::isalpha,
        b'c' => libc::iscntrl,
        b'g' => libc::isgraph,
        b'l' => libc::islower,
        b'p' => libc::ispunct,
        b's' => libc::isspace,
        b'u' => libc::isupper,
        b'w' => libc::isalnum,
        _ => return None,
    };
    // SAFETY: these functions take any byte.
    Some((0..=u8::MAX).filter(move |&byte| unsafe { contains(byte.into()) } != 0))
}

#[inline]
pub fn make_lowercase(bytes: &mut [u8]) {
    if has_classes() { convert(bytes, libc::tolower) } else { bytes.make_ascii_lowercase() }
}

#[inline]
pub fn make_uppercase(bytes: &mut [u8]) {
    if has_classes() { convert(bytes, libc::toupper) } else { bytes.make_ascii_uppercase() }
}

fn convert(bytes: &mut [u8], change: unsafe extern "C" fn(c_int) -> c_int) {
    // SAFETY: `tolower` and `toupper` take any byte.
    bytes.iter_mut().for_each(|byte| *byte = unsafe { change((*byte).into()) } as u8);
}
