//! Loading images.

use std::ffi::{c_char, c_void};

use planrun::Image;

use crate::failure::{Failure, guarded, required};

/// Compiled plans. Any number of threads may use one at once.
pub struct LoadedImage(pub(crate) Image);

/// Checks and loads an image. A file that has been replaced since it was last loaded loads afresh.
///
/// # Safety
/// `path` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planrun_image_load(
    path: *const c_char,
    error: Option<&mut *mut Failure>,
) -> Option<Box<LoadedImage>> {
    // SAFETY: the caller vouches for the string.
    guarded(error, || Image::load(unsafe { required(path) }?)).ok().map(LoadedImage).map(Box::new)
}

/// The image that is linked into this program, as an object from `planc compile --emit obj`.
///
/// # Safety
/// `header` is the address of the symbol that the object exports.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn planrun_image_from_header(
    header: *const c_void,
    error: Option<&mut *mut Failure>,
) -> Option<Box<LoadedImage>> {
    // SAFETY: the caller vouches for the header.
    guarded(error, || unsafe { Image::from_header(header.cast()) }).ok().map(LoadedImage).map(Box::new)
}

/// Frees an image, or does nothing with NULL. Its code is unloaded once its runs are freed too.
#[unsafe(no_mangle)]
pub extern "C" fn planrun_image_free(image: Option<Box<LoadedImage>>) {
    drop(image);
}
