//! What a run tells a person on standard error.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use planrun_tables::Progress;

/// A run that ends sooner shows no bar.
const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// Runs `work`, with a progress bar if that is `wanted`, there is a terminal for it and the work is long.
pub fn while_showing<T>(wanted: bool, progress: &Progress, work: impl FnOnce() -> T) -> T {
    if !wanted || !std::io::stderr().is_terminal() {
        return work();
    }
    let (running, ended) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let is_running = |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            if is_running(PATIENCE) {
                let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes} read, {elapsed}");
                let bar = ProgressBar::no_length().with_style(style.expect("the template is well formed"));
                while is_running(TICK) {
                    bar.set_length(progress.planned());
                    bar.set_position(progress.done());
                }
                bar.finish_and_clear();
            }
        });
        let _running = running;
        work()
    })
}

/// Lists the rows that were read from each file.
pub fn list_files(progress: &Progress) {
    let mut out = std::io::stderr().lock();
    for file in progress.files() {
        // The result is whole by now, so a failure to write this is no failure of the run.
        let _ = writeln!(out, "{}: {} rows read from {}", file.table, file.rows, file.file);
    }
}
