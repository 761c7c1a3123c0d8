//! The engine's few operations on raw memory.

#![allow(unsafe_code, reason = "the safe forms repeat tests on every access to a model's state")]

use bytemuck::Pod;

/// The number of words that hold a `T`.
pub const fn words_of<T>() -> usize {
    const { assert!(align_of::<T>() <= align_of::<u64>() && size_of::<T>() > 0) };
    size_of::<T>().div_ceil(size_of::<u64>())
}

/// The `T` at word `start`.
#[inline(always)]
pub fn view<T: Pod>(words: &[u64], start: u32) -> &T {
    let words = &words[start as usize..start as usize + words_of::<T>()];
    // SAFETY: the slice is large enough and, by `words_of`, aligned for a `T`; any bits are a valid `Pod`.
    unsafe { &*words.as_ptr().cast() }
}

/// The `T` at word `start`, for writing.
#[inline(always)]
pub fn view_mut<T: Pod>(words: &mut [u64], start: u32) -> &mut T {
    let words = &mut words[start as usize..start as usize + words_of::<T>()];
    // SAFETY: as in `view`; and a `Pod` has no padding, so the words stay initialised.
    unsafe { &mut *words.as_mut_ptr().cast() }
}

/// Appends `words` and then `last` if the list has room, and says whether it had. For a known length it compiles to a few moves.
#[inline(always)]
pub fn try_append(list: &mut Vec<u64>, words: &[u64], last: u64) -> bool {
    if list.capacity() - list.len() <= words.len() {
        return false;
    }
    // SAFETY: there is room for that many words after the end, and all are written before they are counted.
    unsafe {
        let (len, end) = (list.len(), list.as_mut_ptr().add(list.len()));
        end.copy_from_nonoverlapping(words.as_ptr(), words.len());
        end.add(words.len()).write(last);
        list.set_len(len + words.len() + 1);
    }
    true
}

/// Asks for the cache lines of a `T`. The address need not be valid.
#[inline(always)]
pub fn prefetch<T>(item: *const T) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of::<T>()).step_by(64).chain((size_of::<T>() > 16).then(|| size_of::<T>() - 1)) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch reads nothing and cannot fault, whatever the address. Every x86-64 has SSE.
        unsafe { _mm_prefetch(item.cast::<i8>().wrapping_add(offset), _MM_HINT_T0) };
    }
    let _ = item;
}

/// Room for an `A` or a `B`. It is only ever made from bytes and read as bytes.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub union Overlay<A: Copy, B: Copy> {
    _first: A,
    _second: B,
}

// SAFETY: any bits are a valid `A` and a valid `B`.
unsafe impl<A: Pod, B: Pod> bytemuck::Zeroable for Overlay<A, B> {}
// SAFETY: a packed union is exactly as large as its larger field, which has no padding. No value is made from the
// smaller field alone, so every byte is initialised.
unsafe impl<A: Pod, B: Pod> Pod for Overlay<A, B> {}
