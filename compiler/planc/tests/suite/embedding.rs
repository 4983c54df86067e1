//! Running images from Rust and from C.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use planrun::arrow_array::cast::AsArray;
use planrun::arrow_array::types::Float64Type;
use planrun::arrow_array::{ArrayRef, Int64Array, RecordBatch, RecordBatchIterator, StringArray};
use planrun::{Fault, Image, Run, Value};

use crate::commands::compiled;
use crate::support::{Folder, Ran, built, repository};

fn with_ads(run: Run, clicks: i64) -> Run {
    let columns: [(&str, ArrayRef); 3] = [
        ("Clicks", Arc::new(Int64Array::from(vec![clicks]))),
        ("campaign", Arc::new(StringArray::from(vec!["spring"]))),
        ("spend", Arc::new(Int64Array::from(vec![30]))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    run.arrow_table("ads", RecordBatchIterator::new([Ok(batch.clone())], batch.schema())).unwrap()
}

#[test]
fn concurrent_runs_take_and_give_arrow_batches() {
    let image = Image::load(compiled().path("rates.so")).unwrap();
    let run = |clicks| with_ads(image.plan(None).unwrap().run(), clicks).batches();
    std::thread::scope(|scope| {
        for clicks in 1..5 {
            scope.spawn(move || {
                assert_eq!(
                    run(clicks).unwrap()[0].column(1).as_primitive::<Float64Type>().value(0),
                    30.0 / clicks as f64
                );
            });
        }
    });
    let error = run(0).unwrap_err();
    assert!(error.fault == Fault::Data && error.message.contains("the table ads, row 1"), "{error}");
}

#[test]
fn another_thread_cancels_a_run() {
    let folder = Folder::with(&[("long.sql", "SELECT max(n % 7) FROM range(1000000000000000) t(n)")]);
    folder.ok("planc compile long.sql");
    let (image, cancel) = (Image::load(folder.path("long.so")).unwrap(), Arc::new(AtomicBool::new(false)));
    let run = image.plan(None).unwrap().run().cancel_flag(Arc::clone(&cancel));
    let running = std::thread::spawn(move || run.rows());
    cancel.store(true, Ordering::Relaxed);
    assert_eq!(running.join().unwrap().unwrap_err().fault, Fault::Cancelled);
}

#[test]
fn a_recompiled_image_loads_beside_the_old_one() {
    let folder = Folder::with(&[]);
    let load = |number: i128| {
        folder.write("number.sql", format!("SELECT {number} + $more::INTEGER"));
        folder.ok("planc compile number.sql");
        Image::load(folder.path("number.so")).unwrap()
    };
    let answers =
        [load(1), load(2)].map(|image| image.plan(None).unwrap().run().param("more", "10").unwrap().rows().unwrap());
    assert_eq!(answers, [[[Value::Int(11)]], [[Value::Int(12)]]]);
}

/// A folder with `host`, the C program beside this file, linked to two plans and to libplanrun.
fn host(linking: &str) -> Folder {
    let folder = compiled();
    folder.write("host.c", include_str!("host.c"));
    folder.write("total.sql", "CREATE TABLE rates (per_click DOUBLE); SELECT 2 * sum(per_click) AS doubled FROM rates");
    folder.ok("planc compile rates.json --emit obj --header rates.h");
    folder.ok("planc compile total.sql --emit obj --header total.h");
    let mut install = folder.command(repository().join("runtime/capi/install").to_str().unwrap());
    assert!(install.arg(built("libplanrun_c.so").parent().unwrap()).arg(".").status().unwrap().success());
    let flags = folder.ok("pkg-config --cflags --libs --static lib/pkgconfig/planrun.pc").replace("-lplanrun", linking);
    folder.ok(&format!("cc -Wall -Werror host.c rates.o total.o -o host -Wl,-rpath,$ORIGIN/lib {flags}"));
    folder
}

#[test]
fn a_c_program_streams_one_linked_plan_into_another() {
    for linking in ["-lplanrun", "-l:libplanrun.a"] {
        let said = host(linking).ok("./host 1");
        assert!(said.starts_with("3: division by zero") && said.contains("rates.json:8"), "{said}");
        assert!(said.contains("doubled\n5.0\n") && said.contains("130: the run was cancelled"), "{said}");
    }
}

#[test]
fn a_host_loads_runs_fails_and_unloads_ten_thousand_times_without_growing() {
    let ran = Ran::from(host("-lplanrun").command("./host").arg("10000").output().unwrap());
    assert_eq!(ran.status, Some(0), "{ran:?}");
    let growth: i64 = ran.stdout.lines().last().unwrap().strip_prefix("bytes gained: ").unwrap().parse().unwrap();
    // The allocator's own caches count as in use, but a leak of its smallest block each round would pass this.
    assert!(growth < 100_000, "{growth} bytes were never freed");
}
