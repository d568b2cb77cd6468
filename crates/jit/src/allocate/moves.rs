//! Ordering moves that are meant to happen at once.
//!
//! A move is safe to make when no other still reads its target. If there is no such move, those left form cycles, and one
//! is broken by saving a target elsewhere. So `a, b = b, a` becomes `scratch = a; a = b; b = scratch`.

/// Orders `(target, source)` pairs so that no source is overwritten before it is read. `scratch` breaks cycles.
pub fn sequence<T: Copy + PartialEq>(mut moves: Vec<(T, T)>, scratch: T) -> Vec<(T, T)> {
    moves.retain(|(target, source)| target != source);
    let mut ordered = Vec::with_capacity(moves.len());
    while !moves.is_empty() {
        match moves.iter().position(|(target, _)| moves.iter().all(|(_, source)| source != target)) {
            Some(index) => ordered.push(moves.swap_remove(index)),
            None => {
                let saved = moves[0].0;
                ordered.push((scratch, saved));
                moves.iter_mut().filter(|(_, source)| *source == saved).for_each(|(_, source)| *source = scratch);
            }
        }
    }
    ordered
}
