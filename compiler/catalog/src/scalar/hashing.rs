//! x

pub(super) fn declare(_: &mut super::Scalars) {}
