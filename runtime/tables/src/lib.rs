//! Finds a table's files and reads them as one.
//!
//! [`find`] lists the files, in an order that depends on their names alone, and leaves none of them open.
//! [`Files::open`] then chains their readers, and adds the columns that come from a file's path.

mod check;
mod constant;
mod file;
mod find;
mod format;
mod infer;
mod partition;
mod progress;
mod source;
mod stream;
mod walk;

pub use check::check;
pub use find::{Files, Locations, find, table_names};
pub use format::table_name;
pub use infer::infer;
pub use progress::{FileRows, Progress};

/// Runs `work` once for each core, or for each of `jobs` if they are fewer.
fn on_all_cores(jobs: usize, work: &(dyn Fn() + Sync)) {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(jobs);
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // A thread that the system refuses leaves its share to the others.
            let _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
}
