//! Machine values and control flow over LLVM.
