//! Asks for cache lines before they are needed. `docs/performance.md` says what that gains.
//!
//! A CPU drops the prefetches that it has no room for, so they are spread through other work.

/// How many rows ahead to prefetch: enough to cover a miss to memory.
pub(super) const LOOKAHEAD: usize = 96;
/// Up to this size a buffer is in the L2 cache, where prefetching costs more than it saves.
const CACHED_BYTES: usize = 1 << 20;
pub(super) const LINE_WORDS: usize = 8;

/// Starts loading `values[index]` into the L2 cache. An index out of bounds is harmless.
#[inline(always)]
pub(super) fn prefetch<T>(values: &[T], index: usize) {
    let address = values.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that never faults, and every x86-64 CPU has the instruction.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch is a hint that never faults and writes no register, flag or memory.
    unsafe {
        std::arch::asm!(
            "prfm pldl2keep, [{}]",
            in(reg) address,
            options(nostack, readonly, preserves_flags),
        );
    }
    let _ = address;
}

/// Starts loading row `row` of rows that are `width` words wide, or its ends if it is very wide.
#[inline(always)]
pub(super) fn prefetch_row(words: &[u64], width: usize, row: u32) {
    let start = row as usize * width;
    prefetch(words, start);
    if !LINE_WORDS.is_multiple_of(width) {
        prefetch(words, start + width - 1);
    }
}

/// Starts loading the start of what follows `batch` in memory, which is usually the next batch.
/// The hardware takes it from there.
#[inline(always)]
pub(super) fn prefetch_next<T>(batch: &[T]) {
    const LINES: usize = 48;
    for line in 0..LINES {
        prefetch(batch, batch.len() + line * LINE_WORDS * 8 / size_of::<T>());
    }
}

/// Calls `visit` with each of `places` in `buffer`, and well before that `fetch`.
#[inline(always)]
pub(super) fn visit_ahead<T, State>(
    buffer: &[T],
    places: &[u32],
    mut states: impl Iterator<Item = State>,
    fetch: impl Fn(u32),
    mut visit: impl FnMut(u32, State),
) {
    if size_of_val(buffer) <= CACHED_BYTES {
        return places.iter().zip(states).for_each(|(&place, state)| visit(place, state));
    }
    let (first, later) = places.split_at(LOOKAHEAD.min(places.len()));
    first.iter().for_each(|&place| fetch(place));
    for ((&ahead, &place), state) in later.iter().zip(places).zip(&mut states) {
        fetch(ahead);
        visit(place, state);
    }
    places[later.len()..].iter().zip(states).for_each(|(&place, state)| visit(place, state));
}
