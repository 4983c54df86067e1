//! Arrow batches and IPC files in and out.
