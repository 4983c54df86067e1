//! Names the shared library as it is installed. Cargo cannot, since the Rust library already has that name.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libplanrun.so");
}
