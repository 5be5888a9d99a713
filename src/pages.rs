//! Huge pages. Rays land all over a scene's data, and with small pages most of those reads would miss the TLB as well
//! as the cache. They also spare a large film most of its page faults.

/// An empty vector that asks for huge pages, where it is large and the system has them.
pub fn vec_on_huge_pages<T>(capacity: usize) -> Vec<T> {
    #[cfg_attr(not(target_os = "linux"), expect(unused_mut))]
    let mut vec = Vec::<T>::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = vec.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(HUGE_PAGE);
        let length = (capacity * size_of::<T>()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range is empty or lies inside the vector, and this advice changes no contents.
        unsafe { libc::madvise(start.wrapping_add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
    }
    vec
}
