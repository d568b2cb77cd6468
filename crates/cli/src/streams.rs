//! Standard streams that the parent process has closed.
//!
//! Rust's runtime would open `/dev/null` in their place, and output would then be lost without an error. Left closed,
//! their numbers would go to the next files that the script opens, and `print` would write into those. So each is opened
//! first, in the direction in which it is of no use: reading or writing it fails as it does on a closed descriptor.

/// Runs before Rust's runtime starts.
#[used]
#[unsafe(link_section = ".init_array")]
static HOLD_CLOSED_STREAMS: extern "C" fn() = hold_closed_streams;

extern "C" fn hold_closed_streams() {
    gibbous_sys::descriptors::hold_closed_streams();
}
