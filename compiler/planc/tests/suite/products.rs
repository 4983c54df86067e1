//! What `planc compile` can make beside a plain image, and what it can make from one.

use object::{Object, ObjectSection};
use planrun_abi::{CHECKSUM_SECTION, MANIFEST_SECTION};
use serde_json::{Value as Json, json};

use crate::commands::{ADS, compiled};
use crate::support::{Folder, built};

const ANSWER: &str = "campaign,per_click\nautumn,2.5\n";
/// An architecture other than this machine's.
const FOREIGN: &str =
    if cfg!(target_arch = "aarch64") { "x86_64-unknown-linux-gnu" } else { "aarch64-unknown-linux-gnu" };

fn inspect(folder: &Folder, name: &str) -> Json {
    serde_json::from_str(&folder.ok(&format!("planc inspect {name} --json"))).unwrap()
}

/// Copies `rates.so` with a changed manifest, as another compiler might have made it.
fn alter_manifest(folder: &Folder, name: &str, change: impl FnOnce(&mut [u8])) {
    let mut bytes = folder.read("rates.so");
    let file = object::File::parse(&*bytes).unwrap();
    let [manifest, checksum] = [MANIFEST_SECTION, CHECKSUM_SECTION].map(|name| {
        let (start, size) = file.section_by_name(name).unwrap().file_range().unwrap();
        start as usize..(start + size) as usize
    });
    change(&mut bytes[manifest]);
    bytes[checksum].fill(0);
    folder.write(name, bytes);
}

#[test]
fn a_composite_image_lists_and_describes_its_plans() {
    let folder = compiled();
    // The image's plan has its own declaration of `ads`, and this one must not reach it.
    folder.write("schema.sql", "CREATE TABLE ads (clicks BIGINT NOT NULL);");
    folder.write("clicks.sql", "SELECT sum(clicks) AS clicks FROM ads");
    folder.ok("planc compile rates.so clicks.sql --schema schema.sql -o both.so");
    assert_eq!(folder.ok("planrun both.so --list"), "rates\nclicks\n");
    assert_eq!(folder.ok("planrun both.so --data . --plan clicks"), "clicks\n20\n");
    assert_eq!(folder.ok("planrun both.so --data . --plan rates --param least=20"), ANSWER);
    folder.fails("planrun both.so --data .", 2, &["--plan", "rates, clicks"]);
    folder.fails("planc compile both.so rates.json -o twice.so", 2, &["both named `rates`"]);
    folder.fails("planc compile both.so --schema schema.sql", 2, &["its own declarations"]);

    let described = "
plan rates
  table ads
    campaign VARCHAR NOT NULL
    spend DECIMAL(9,2)
    clicks INTEGER
  parameters
    least DECIMAL(9,2), by default 0.00
  output
    campaign VARCHAR NOT NULL
    per_click DOUBLE
";
    assert_eq!(folder.ok("planrun both.so --plan rates --help"), folder.ok("planrun --help") + described);
    assert!(folder.ok("planrun both.so -h").contains("\nplan clicks\n"));
}

#[test]
fn an_image_compiles_again_without_its_sources() {
    let folder = compiled();
    let original = folder.read("rates.so");
    folder.ok(&format!("planc compile rates.json --target {FOREIGN} -o foreign.so"));
    alter_manifest(&folder, "later.so", |manifest| manifest[8..].fill(0x7f));
    std::fs::remove_file(folder.path("rates.json")).unwrap();
    for (image, fault) in [("foreign.so", "this machine is"), ("later.so", "upgrade planrun")] {
        folder.fails(&format!("planrun {image} --data ."), 1, &[fault, "planc compile"]);
        assert_eq!(inspect(&folder, image)["plans"][0]["name"], "rates");
        folder.ok(&format!("planc compile {image}"));
        assert!(folder.read(image) == original, "{image}");
    }
    folder.write("short.so", &original[..original.len() / 2]);
    folder.fails("planc compile short.so", 1, &["cannot recompile short.so"]);
    folder.fails("planc inspect short.so", 1, &["cannot inspect short.so"]);
    folder.fails("planc inspect ads.csv", 1, &["not a compiled image"]);
}

#[test]
fn a_recompiled_image_keeps_its_join_order_and_holds_no_data() {
    let numbers =
        |rows: u32| (0..rows).fold(String::from("k\n"), |text, row| text + &format!("{}\n", 987_650_000 + row));
    let query = "SELECT count(*) AS n FROM few JOIN many USING (k) JOIN some_more USING (k)";
    let folder = Folder::with(&[
        ("few.csv", &numbers(3)),
        ("many.csv", &numbers(9000)),
        ("some_more.csv", &numbers(200)),
        ("count.sql", query),
    ]);
    folder.write("schema.sql", folder.ok("planc schema few.csv many.csv some_more.csv"));
    folder.ok("planc compile count.sql --data . -o tuned.so");
    folder.ok("planc compile tuned.so -o again.so");
    let scans = |arguments: &str| -> Vec<String> {
        let plan = folder.ok(&format!("planc compile {arguments} --emit plan -o -"));
        plan.split("\"table\": \"").skip(1).map(|rest| rest.split('"').next().unwrap().to_owned()).collect()
    };
    let tuned = scans("count.sql --data .");
    assert_eq!(tuned[0], "many");
    assert_eq!(scans("again.so"), tuned);
    assert_ne!(scans("count.sql --schema schema.sql"), tuned);
    assert_eq!(folder.ok("planrun again.so --data ."), "n\n3\n");
    assert!(!String::from_utf8_lossy(&folder.read("tuned.so")).contains("98765"));

    // Fresh statistics take the place of what the image remembers.
    folder.write("few.csv", numbers(90_000));
    assert_eq!(scans("again.so --data .")[0], "few");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_cpu_level_that_the_machine_lacks_is_refused_with_the_remedy() {
    let folder = compiled();
    folder.fails("planc compile rates.json --cpu pentium", 2, &["pentium", "x86-64-v3"]);
    folder.fails(&format!("planc compile rates.json --cpu v3 --target {FOREIGN}"), 2, &["generic"]);
    folder.fails("planc compile rates.json --target wasm32", 2, &["wasm32", FOREIGN]);
    folder.ok("planc compile rates.json --cpu v4");
    assert_eq!(inspect(&folder, "rates.so")["header"]["cpu_levels"], json!(["x86-64-v4"]));
    alter_manifest(&folder, "future.so", |manifest| {
        manifest[manifest.windows(3).position(|bytes| bytes == b"-v4").unwrap() + 2] = b'9';
    });
    folder.fails("planrun future.so --data .", 1, &["x86-64-v9", "without --cpu"]);
    folder.ok("planc compile future.so");
    assert_eq!(folder.ok("planrun future.so --data . --param least=20"), ANSWER);
}

#[test]
fn an_executable_stands_alone_and_takes_parameters_as_flags() {
    let query =
        "SELECT campaign, spend / clicks AS per_click FROM ads WHERE spend + $top_up >= CAST($format AS INTEGER)";
    let folder = Folder::with(&[("report.sql", query), ("ads.csv", ADS)]);
    folder.ok("planc compile report.sql --data . --emit exe");
    folder.ok("strip report");
    let report = folder.path("report").display().to_string();
    assert_eq!(folder.ok(&format!("{report} --data . --top-up -10 --param format=10 --format csv")), ANSWER);
    folder.fails(&format!("{report} --data . --top_up 0 --param format=0"), 3, &["division by zero", "report.sql:1"]);
    folder.fails(&format!("{report} --data . --param format=0"), 2, &["top_up", "no value"]);
    let help = folder.ok(&format!("{report} --help"));
    assert!(["Usage: report", "--top-up <VALUE>", "table ads"].iter().all(|word| help.contains(word)), "{help}");
    let needed = folder.ok("readelf --dynamic report");
    let mut libraries = needed.lines().filter(|line| line.contains("(NEEDED)"));
    assert!(libraries.all(|line| ["libc.", "libm.", "libgcc_s.", "ld-linux"].iter().any(|name| line.contains(name))));

    assert_eq!(inspect(&folder, "report")["header"]["kind"], "executable");
    assert_eq!(folder.ok("planrun report --list"), "report\n");
    folder.ok("planc compile report -o report.so");
    let planc = built("planc").display().to_string();
    for (flags, status, fault) in [
        ("--runtime report", 2, "has an image already"),
        ("--runtime none", 4, "--runtime"),
        (&format!("--runtime {planc}"), 2, "not planrun"),
        (&format!("--target {FOREIGN}"), 2, "another architecture"),
    ] {
        folder.fails(&format!("planc compile report.so --emit exe -o other {flags}"), status, &[fault]);
    }
}

#[test]
fn objects_link_side_by_side_under_their_headers() {
    let folder = compiled();
    folder.write("odd-one.sql", "SELECT 1 AS \"*/ #error\n/* ??/\"");
    folder.ok("planc compile rates.json --emit obj --header rates.h");
    folder.ok("planc compile odd-one.sql --emit obj --header odd.h --strip");
    let program = "#include <stdio.h>\n#include \"rates.h\"\n#include \"odd.h\"\n#include \"rates.h\"
        int main(void) { return printf(\"%.8s %.8s\", planc_image_rates, planc_image_odd_one) < 0; }\n";
    folder.write("main.c", program);
    folder.ok("cc -std=c99 -Wall -Wextra -pedantic -Werror main.c rates.o odd-one.o -o main");
    assert_eq!(folder.ok(&folder.path("main").display().to_string()), "PLANCIMG PLANCIMG");
    assert!(
        String::from_utf8(folder.read("rates.h")).unwrap().contains(" *     least DECIMAL(9,2), by default 0.00\n")
    );
    folder.fails("planc compile rates.json --header rates.h", 2, &["--header", "--emit obj"]);

    folder.ok("cc -shared rates.o odd-one.o -o both.so");
    folder.ok("planc compile both.so");
    assert_eq!(folder.ok("planrun both.so --list"), "rates\nodd-one\n");
}

#[test]
fn inspect_reads_images_and_objects_of_either_architecture() {
    let folder = compiled();
    let foreign = format!("--target {FOREIGN}");
    for (flags, kind) in
        [("", "image"), ("--emit obj", "object"), (&foreign, "image"), (&format!("{foreign} --emit obj"), "object")]
    {
        folder.ok(&format!("planc compile rates.json {flags} -o made"));
        let found = inspect(&folder, "made");
        let (header, plan) = (&found["header"], &found["plans"][0]);
        assert_eq!((&header["kind"], &header["symbols"]), (&json!(kind), &json!(["planc_image_rates"])));
        assert_eq!(header["target"] == FOREIGN, flags.contains(FOREIGN));
        assert_eq!(plan["params"], json!([{"name": "least", "type": "DECIMAL(9,2)", "default": "0.00"}]));
        assert_eq!(plan["optimised"], folder.ok("planc compile rates.json --emit plan -o -"));

        // The division on line 8 is all that can fail.
        let functions = found["functions"].as_array().unwrap();
        let fails = |function: &&Json| !function["unwind"]["call_sites"].as_array().unwrap().is_empty();
        let is_on_line_8 = |function: &&Json| function["lines"][0]["line"] == 8;
        let failing: Vec<_> = functions.iter().filter(fails).collect();
        assert!(!failing.is_empty() && failing.iter().all(is_on_line_8), "{flags}: {failing:?}");
        for function in failing {
            let [start, size, pad] =
                [&function["address"], &function["size"], &function["unwind"]["call_sites"][0]["landing_pad"]]
                    .map(|number| number.as_u64().unwrap());
            assert!((start..start + size).contains(&pad), "{flags}: {function}");
        }
    }
    let text = folder.ok("planc inspect rates.so");
    for word in ["checksum     matches", "plan rates", "\"op\": \"filter\"", ".eh_frame", "rates.json:8", "lands at"] {
        assert!(text.contains(word), "no `{word}` in:\n{text}");
    }
}

#[test]
fn a_stripped_image_still_runs_explains_its_errors_and_recompiles() {
    let folder = compiled();
    folder.ok("planc compile rates.json --strip -o small.so");
    let sections = inspect(&folder, "small.so")["sections"].to_string();
    assert!(!sections.contains(".debug_") && !sections.contains(".symtab"), "{sections}");
    assert_eq!(folder.ok("planrun small.so --data . --param least=20"), ANSWER);
    folder.fails("planrun small.so --data .", 3, &["rates.json:8:48", "line 3"]);
    folder.ok("planc compile small.so");
    assert!(folder.read("small.so") == folder.read("rates.so"));
    folder.fails("planc compile rates.json --emit asm --strip", 2, &["--strip"]);
}
