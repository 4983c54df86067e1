//! An image as other tools see it: its sections, its lines, its unwind tables.

use gimli::{BaseAddresses, CieOrFde, EhFrame, EndianSlice, LittleEndian, UnwindSection};
use object::{Object, ObjectSection, ObjectSymbol};

use crate::commands::compiled;
use crate::support::{Ran, built};

fn section<'a>(file: &object::File<'a>, name: &str) -> &'a [u8] {
    file.section_by_name(name).map_or(&[], |section| section.data().unwrap())
}

#[test]
fn an_image_exports_its_header_alone_and_embeds_its_plan() {
    let bytes = compiled().read("rates.so");
    let file = object::File::parse(&*bytes).unwrap();
    let exported: Vec<_> =
        file.dynamic_symbols().filter(|symbol| symbol.is_definition()).map(|symbol| symbol.name().unwrap()).collect();
    assert_eq!(exported, ["planc_image_rates"]);
    let manifest = planrun_abi::Manifest::decode(section(&file, planrun_abi::MANIFEST_SECTION)).unwrap();
    assert_eq!(manifest.levels, ["x86-64", "x86-64-v3"]);
    assert!(
        std::str::from_utf8(section(&file, planrun_abi::SOURCES_SECTION))
            .unwrap()
            .contains("spend / clicks AS per_click")
    );
}

#[test]
fn dwarf_points_into_the_plan_file() {
    let bytes = compiled().read("rates.so");
    let file = object::File::parse(&*bytes).unwrap();
    let dwarf =
        gimli::Dwarf::load(|id| Ok::<_, ()>(EndianSlice::new(section(&file, id.name()), LittleEndian))).unwrap();
    let (mut lines, mut variables, mut headers) = (Vec::new(), Vec::new(), dwarf.units());
    while let Some(header) = headers.next().unwrap() {
        let unit = dwarf.unit(header).unwrap();
        let text = |value| dwarf.attr_string(&unit, value).unwrap().to_string().unwrap();
        let mut rows = unit.line_program.clone().unwrap().rows();
        while let Some((header, row)) = rows.next_row().unwrap() {
            lines.extend(row.line().map(|line| (text(row.file(header).unwrap().path_name()), line.get())));
        }
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs().unwrap() {
            variables.extend(
                entry.attr_value(gimli::DW_AT_name).filter(|_| entry.tag() == gimli::DW_TAG_variable).map(text),
            );
        }
    }
    assert!(lines.contains(&("rates.json", 7)) && lines.contains(&("rates.json", 8)), "{lines:?}");
    assert!(variables.contains(&"spend") && variables.contains(&"clicks"), "{variables:?}");
}

#[test]
fn every_kernel_can_be_unwound_and_a_failing_one_has_an_exception_table() {
    let bytes = compiled().read("rates.so");
    let file = object::File::parse(&*bytes).unwrap();
    let bases = BaseAddresses::default().set_eh_frame(file.section_by_name(".eh_frame").unwrap().address());
    let frames = EhFrame::new(section(&file, ".eh_frame"), LittleEndian);
    let (mut entries, mut starts, mut tables) = (frames.entries(&bases), Vec::new(), Vec::new());
    while let Some(entry) = entries.next().unwrap() {
        if let CieOrFde::Fde(partial) = entry {
            let description = partial.parse(EhFrame::cie_from_offset).unwrap();
            starts.push(description.initial_address());
            tables.extend(description.lsda().map(gimli::Pointer::pointer));
        }
    }
    let kernels: Vec<_> = file.symbols().filter(|symbol| symbol.name().unwrap().starts_with("plan_rates_")).collect();
    assert!(kernels.len() >= 4 && kernels.iter().all(|kernel| starts.contains(&kernel.address())));
    let table = file.section_by_name(".gcc_except_table").unwrap();
    assert!(
        !tables.is_empty()
            && tables.iter().all(|address| (table.address()..table.address() + table.size()).contains(address))
    );
}

#[test]
fn gdb_breaks_on_a_plan_line_and_prints_a_column() {
    let folder = compiled();
    folder.ok("planc compile rates.json -O0");
    let steps = ["set breakpoint pending on", "break rates.json:8", "run", "backtrace", "info locals"];
    let mut gdb = folder.command("gdb");
    gdb.args(["-batch", "-nx"]).args(steps.iter().flat_map(|step| ["-ex", step])).arg("--args").arg(built("planrun"));
    let said = Ran::from(gdb.args(["rates.so", "--data", ".", "--param", "least=20"]).output().unwrap()).stdout;
    for word in ["Breakpoint 1", "rates.json:8", "spend / clicks", "planrun_engine", "clicks = "] {
        assert!(said.contains(word), "no `{word}` in:\n{said}");
    }
}

#[test]
fn an_error_unwinds_through_an_object_that_cc_linked() {
    let folder = compiled();
    folder.ok("planc compile rates.json --emit obj");
    folder.ok("cc -shared -o linked.so rates.o");
    assert_eq!(folder.ok("planrun linked.so --data . --param least=20"), "campaign,per_click\nautumn,2.5\n");
    folder.fails("planrun linked.so --data .", 3, &["division by zero", "rates.json:8", "line 3"]);
}

#[test]
fn a_truncated_altered_or_foreign_image_is_refused() {
    let folder = compiled();
    let bytes = folder.read("rates.so");
    for len in [3, 40, 1000, bytes.len() / 2, bytes.len() - 1] {
        folder.write("short.so", &bytes[..len]);
        folder.fails("planrun short.so --data .", 1, &["short.so"]);
    }
    let mut altered = bytes.clone();
    altered
        [object::File::parse(&*bytes).unwrap().section_by_name(".text").unwrap().file_range().unwrap().0 as usize] ^= 1;
    folder.write("altered.so", altered);
    folder.fails("planrun altered.so --data .", 1, &["checksum"]);
    folder.write("other.c", "int other;\n");
    folder.ok("cc -shared -o other.so other.c");
    folder.fails("planrun other.so", 1, &["planc did not make it"]);
}

#[test]
fn an_image_is_the_same_in_any_folder() {
    assert!(compiled().read("rates.so") == compiled().read("rates.so"));
}
