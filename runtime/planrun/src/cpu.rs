//! Which CPU levels this machine has.

/// Whether code for a level, named as LLVM names it, runs here.
pub fn supports(level: &str) -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! has {
            ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
        }
        match level {
            "x86-64" => true,
            "x86-64-v2" => has!("cmpxchg16b" "popcnt" "sse3" "ssse3" "sse4.1" "sse4.2"),
            "x86-64-v3" => {
                supports("x86-64-v2") && has!("avx" "avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe" "xsave")
            }
            "x86-64-v4" => supports("x86-64-v3") && has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"),
            _ => false,
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        level == "generic"
    }
}
