//! Compiles query plans to native images.
