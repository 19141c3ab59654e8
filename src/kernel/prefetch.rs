//! Asks for cache lines before they are needed. `docs/performance.md` says what that gains.

const LINE_BYTES: usize = 64;

/// Starts loading `values[index]` into the L2 cache. An index out of bounds is harmless.
#[inline(always)]
pub fn prefetch<T>(values: &[T], index: usize) {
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

/// Starts loading every line of the `len` words from `start` on.
#[inline(always)]
pub(super) fn prefetch_words(words: &[u64], start: usize, len: usize) {
    prefetch(words, start);
    // Rows of one or two words never straddle a line.
    if len > 2 {
        for line in 1..len.div_ceil(LINE_BYTES / 8) {
            prefetch(words, start + line * LINE_BYTES / 8);
        }
        prefetch(words, start + len - 1);
    }
}

/// Starts loading as much again of what follows `batch` in memory: usually the next batch. The
/// hardware does not, as it gives up on a stream while the loops in between run.
#[inline(always)]
pub fn prefetch_next<T>(batch: &[T]) {
    for index in (batch.len()..2 * batch.len()).step_by(LINE_BYTES / size_of::<T>()) {
        prefetch(batch, index);
    }
}
