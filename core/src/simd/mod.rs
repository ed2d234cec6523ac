//! The instruction sets that kernels can use, chosen at run time.
//!
//! A kernel is safe code, written once. Either it is generic over [`Vector`] and started by
//! [`with_vector`], or it is a plain loop that the compiler vectorises inside [`Backend::run`].
//! Both enable an instruction set only for what is inlined, so every function and closure on
//! the way must be `#[inline(always)]`.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "x86_64")]
pub(crate) mod carryless;
mod group;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod neon;
mod one;
#[cfg(target_arch = "x86_64")]
mod sse;
#[cfg(test)]
mod tests;
mod vector;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) use group::Group;
pub(crate) use one::{One, count_below};
pub(crate) use vector::{BLOCK, MOST_LANES, Register, Vector};

/// An instruction set that this CPU is known to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backend(Isa);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Isa {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Sse41,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
    Neon,
}

const WIDEST_FIRST: &[Isa] = &[
    #[cfg(target_arch = "x86_64")]
    Isa::Avx512,
    #[cfg(target_arch = "x86_64")]
    Isa::Avx2,
    #[cfg(target_arch = "x86_64")]
    Isa::Sse41,
    #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
    Isa::Neon,
    Isa::Portable,
];

/// The place in [`WIDEST_FIRST`] of the backend in use, once one has been detected.
static IN_USE: AtomicUsize = AtomicUsize::new(usize::MAX);

impl Isa {
    fn is_detected(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        macro_rules! has {
            ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Sse41 => has!("sse4.1"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => has!("avx2", "bmi1", "bmi2", "popcnt"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => {
                Self::Avx2.is_detected() && has!("avx512f", "avx512bw", "avx512dq", "avx512vl")
            }
            _ => true,
        }
    }
}

impl Backend {
    /// Plain integers, which every CPU has.
    pub const PORTABLE: Self = Self(Isa::Portable);

    /// Every backend that this CPU can run, the widest first.
    pub fn available() -> impl Iterator<Item = Self> {
        WIDEST_FIRST.iter().copied().filter(|isa| isa.is_detected()).map(Self)
    }

    /// The backend that rings use: the widest, unless another was [selected](Self::select).
    #[inline]
    pub fn current() -> Self {
        WIDEST_FIRST.get(IN_USE.load(Relaxed)).map_or_else(Self::detect, |&isa| Self(isa))
    }

    #[cold]
    fn detect() -> Self {
        let widest = Self::available().next().unwrap_or(Self::PORTABLE);
        widest.select();
        widest
    }

    /// Makes the whole process use this backend, so that it can be tested or timed.
    pub fn select(self) {
        IN_USE.store(WIDEST_FIRST.iter().take_while(|&&isa| isa != self.0).count(), Relaxed);
    }

    /// Runs `work` with this instruction set enabled for all that is inlined into it.
    #[inline(always)]
    pub(crate) fn run<T>(self, work: impl FnOnce() -> T) -> T {
        match self.enabled() {
            Enabled::Portable(one) => one.enable(work),
            #[cfg(target_arch = "x86_64")]
            Enabled::Sse41(register) => register.enable(work),
            #[cfg(target_arch = "x86_64")]
            Enabled::Avx2(register) => register.enable(work),
            #[cfg(target_arch = "x86_64")]
            Enabled::Avx512(register) => register.enable(work),
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            Enabled::Neon(register) => register.enable(work),
        }
    }

    #[inline(always)]
    pub(crate) fn enabled(self) -> Enabled {
        match self.0 {
            Isa::Portable => Enabled::Portable(Proof(Default::default())),
            #[cfg(target_arch = "x86_64")]
            Isa::Sse41 => Enabled::Sse41(Proof(Default::default())),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => Enabled::Avx2(Proof(Default::default())),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => Enabled::Avx512(Proof(Default::default())),
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            Isa::Neon => Enabled::Neon(Proof(Default::default())),
        }
    }
}

/// The usual names of the vector instructions that rings use in this process.
pub fn instructions() -> &'static str {
    match Backend::current().0 {
        Isa::Portable => "plain integers",
        #[cfg(target_arch = "x86_64")]
        Isa::Sse41 => "SSE4.1",
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 if carryless::has_wide_products() => "AVX2 and VPCLMULQDQ",
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 => "AVX2",
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 if carryless::has_wide_products() => "AVX-512 and VPCLMULQDQ",
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 => "AVX-512",
        #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
        Isa::Neon => "NEON",
    }
}

/// Whether this is an x86 CPU with instructions for SHA-256.
#[inline]
pub(crate) fn has_sha_instructions() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("sha");
    #[cfg(not(target_arch = "x86_64"))]
    return false;
}

/// A backend, with its type of register.
pub(crate) enum Enabled {
    Portable(Proof<One>),
    #[cfg(target_arch = "x86_64")]
    Sse41(Proof<sse::Sse41>),
    #[cfg(target_arch = "x86_64")]
    Avx2(Proof<avx2::Avx2>),
    #[cfg(target_arch = "x86_64")]
    Avx512(Proof<avx512::Avx512>),
    #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
    Neon(Proof<neon::Neon>),
}

/// Shows that the CPU has the instructions of `R`. It is the only way to a first value of `R`.
#[derive(Clone, Copy)]
pub(crate) struct Proof<R>(std::marker::PhantomData<R>);

impl<R: Register> Proof<R> {
    #[inline(always)]
    pub fn zero(self) -> R {
        // SAFETY: a `Proof` is made only from a `Backend`, whose instruction set was detected.
        unsafe { R::zero() }
    }

    #[inline(always)]
    pub fn enable<T>(self, work: impl FnOnce() -> T) -> T {
        // SAFETY: as above.
        unsafe { R::enable(work) }
    }
}

/// Evaluates the expression with `$zero` bound to a zeroed [`Register`] of the backend.
macro_rules! with_vector {
    ($backend:expr, |$zero:ident| $work:expr) => {
        match $backend.enabled() {
            $crate::simd::Enabled::Portable(proof) => with_vector!(@arm proof, $zero, $work),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Enabled::Sse41(proof) => with_vector!(@arm proof, $zero, $work),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Enabled::Avx2(proof) => with_vector!(@arm proof, $zero, $work),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Enabled::Avx512(proof) => with_vector!(@arm proof, $zero, $work),
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            $crate::simd::Enabled::Neon(proof) => with_vector!(@arm proof, $zero, $work),
        }
    };
    (@arm $proof:ident, $zero:ident, $work:expr) => {
        $proof.enable(
            #[inline(always)]
            || {
                let $zero = $proof.zero();
                $work
            },
        )
    };
}
pub(crate) use with_vector;
