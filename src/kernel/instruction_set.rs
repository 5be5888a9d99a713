use fearless_simd::Level;

/// The SIMD instructions that the CPU backend runs on. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    /// What every processor of this kind has: SSE2 on x86-64, NEON on AArch64, or no SIMD at all.
    Baseline,
    /// Eight lanes on x86-64.
    Avx2,
    /// Sixteen lanes on x86-64.
    Avx512,
}

impl InstructionSet {
    /// Those that this processor has, the fastest first.
    pub fn available() -> Vec<Self> {
        [Self::Avx512, Self::Avx2, Self::Baseline].into_iter().filter(|set| set.level().is_some()).collect()
    }

    /// The fastest that this processor has.
    pub fn best() -> Self {
        Self::available().first().copied().unwrap_or(Self::Baseline)
    }

    /// Its usual name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline if cfg!(target_arch = "x86_64") => "SSE2",
            Self::Baseline if cfg!(target_arch = "aarch64") => "NEON",
            Self::Baseline => "baseline",
            Self::Avx2 => "AVX2",
            Self::Avx512 => "AVX-512",
        }
    }

    /// Proof that the processor has it.
    #[doc(hidden)]
    pub fn level(self) -> Option<Level> {
        match self {
            Self::Baseline => Some(Level::baseline()),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => Level::new().as_avx2().map(Level::Avx2),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => Level::new().as_avx512().map(Level::Avx512),
            #[cfg(not(target_arch = "x86_64"))]
            _ => None,
        }
    }
}

/// Evaluates an expression with the SIMD token of a [`Level`].
///
/// Unlike `fearless_simd::dispatch!` it leaves out SSE4.2, which would add a third to the kernel's build time.
#[doc(hidden)]
#[macro_export]
macro_rules! with_simd {
    ($level:expr, $s:ident => $body:expr) => {{
        let level: fearless_simd::Level = $level;
        #[cfg(target_arch = "x86_64")]
        let result = if let Some($s) = level.as_avx512() {
            $body
        } else if let Some($s) = level.as_avx2() {
            $body
        } else {
            let $s = level.as_sse2().expect("SSE2 is part of x86-64");
            $body
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(level, $s => $body);
        result
    }};
}
