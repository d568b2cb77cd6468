//! The parts of the process's locale that Lua follows. In the C locale, which is nearly always the one in force, they
//! cost a look at a flag.

use std::cmp::Ordering;
use std::ffi::{CStr, CString, c_int};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static HAS_COLLATION: AtomicBool = AtomicBool::new(false);
static HAS_CLASSES: AtomicBool = AtomicBool::new(false);

/// C's `setlocale`. Returns the name of the category's locale, unless `name` is unknown.
pub fn set(category: c_int, name: Option<&CStr>) -> Option<Vec<u8>> {
    let call = |category, name: Option<&CStr>| {
        // SAFETY: the name is a C string or null, and so is the answer, which is copied at once.
        unsafe {
            let answer = libc::setlocale(category, name.map_or(std::ptr::null(), CStr::as_ptr));
            (!answer.is_null()).then(|| CStr::from_ptr(answer).to_bytes().to_vec())
        }
    };
    let answer = call(category, name);
    for (flag, category) in [(&HAS_COLLATION, libc::LC_COLLATE), (&HAS_CLASSES, libc::LC_CTYPE)] {
        flag.store(call(category, None).is_some_and(|name| name != b"C"), Relaxed);
    }
    answer
}

/// The order of two strings.
#[inline(always)]
pub fn compare(left: &[u8], right: &[u8]) -> Ordering {
    if HAS_COLLATION.load(Relaxed) { collate(left, right) } else { left.cmp(right) }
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
    HAS_CLASSES.load(Relaxed)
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
