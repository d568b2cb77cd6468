//! Comparing and copying a few bytes. For so few, calling the C library takes longer than the work.
//!
//! Any length from `N` to `2 * N` is covered by the first `N` bytes and the last `N`, which may overlap.

#[inline(always)]
fn ends<const N: usize>(bytes: &[u8]) -> Option<([u8; N], [u8; N])> {
    Some((*bytes.first_chunk()?, *bytes.last_chunk()?))
}

/// `left == right`, sooner if they are short.
#[inline(always)]
pub fn same_bytes(left: &[u8], right: &[u8]) -> bool {
    left.len() == right.len()
        && match left.len() {
            2..4 => ends::<2>(left) == ends(right),
            4..8 => ends::<4>(left) == ends(right),
            8..=16 => ends::<8>(left) == ends(right),
            _ => left == right,
        }
}

/// `left.cmp(right)`, sooner if they differ early.
#[inline(always)]
pub fn order_of_bytes(left: &[u8], right: &[u8]) -> std::cmp::Ordering {
    match left.first_chunk().zip(right.first_chunk()) {
        Some((ours, theirs)) if ours != theirs => u64::from_be_bytes(*ours).cmp(&u64::from_be_bytes(*theirs)),
        Some(_) => left.cmp(right),
        None => left.iter().cmp(right),
    }
}

/// Copies a few bytes without a call, as most pieces of text are short.
///
/// # Safety
/// `target` has room for the bytes, and lies apart from them.
#[inline(always)]
pub unsafe fn copy_text(target: *mut u8, bytes: &[u8]) {
    /// Copies the first and the last `N` bytes, which together are all of them.
    #[inline(always)]
    unsafe fn ends<const N: usize>(target: *mut u8, bytes: &[u8]) {
        // SAFETY: there are at least `N`.
        [0, bytes.len() - N]
            .into_iter()
            .for_each(|at| unsafe { target.add(at).copy_from_nonoverlapping(bytes.as_ptr().add(at), N) });
    }
    // SAFETY: the caller vouches for the room.
    unsafe {
        match bytes.len() {
            0 => {}
            1 => target.write(bytes[0]),
            2..4 => ends::<2>(target, bytes),
            4..8 => ends::<4>(target, bytes),
            8..=16 => ends::<8>(target, bytes),
            length => target.copy_from_nonoverlapping(bytes.as_ptr(), length),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_compared() {
        for length in 0..40 {
            let bytes: Vec<u8> = (0..length).collect();
            assert!(same_bytes(&bytes, &bytes.clone()));
            for index in 0..bytes.len() {
                let mut other = bytes.clone();
                other[index] ^= 1;
                assert!(!same_bytes(&bytes, &other) && !same_bytes(&bytes, &bytes[..index]));
                assert_eq!(order_of_bytes(&bytes, &other), bytes.cmp(&other));
                assert!(order_of_bytes(&bytes[..index], &bytes).is_lt());
            }
        }
    }
}
