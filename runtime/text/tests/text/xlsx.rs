//! Workbooks.

use planrun_abi::SqlType::{Boolean, Date, Double, Integer, Time, Timestamp, Varchar};
use rust_xlsxwriter::{Format, Workbook, XlsxError};

use crate::harness::{MONEY, case};

/// Notes, and then a table with a title that starts at B3.
fn workbook() -> Result<Vec<u8>, XlsxError> {
    let mut book = Workbook::new();
    book.add_worksheet().set_name("Notes")?.write(0, 0, "Read me")?;
    let sheet = book.add_worksheet().set_name("Sales")?;
    let (stamp, clock) = (Format::new().set_num_format("yyyy-mm-dd hh:mm"), Format::new().set_num_format("hh:mm"));
    sheet.write(0, 1, "Sales, March")?.write_row(2, 1, ["Code", "amount", "day", "at", "clock", "paid"])?;
    sheet.write(3, 1, "007 \"x\"")?.write(3, 2, 0.1 + 0.2)?.write(3, 6, true)?;
    sheet.write_with_format(3, 3, 45688, &stamp)?.write_with_format(3, 4, 45688.75, &stamp)?;
    sheet.write_with_format(3, 5, 0.4375, &clock)?;
    sheet.write(5, 1, 42)?.write(5, 2, "1,234.50")?.write(5, 3, "28/02/2025")?;
    book.save_to_buffer()
}

#[test]
fn cells_are_fitted_to_the_declared_types() {
    let columns =
        [("code", Varchar), ("amount", MONEY), ("day", Date), ("at", Timestamp), ("clock", Time), ("paid", Boolean)];
    case("t.xlsx", workbook().unwrap(), &columns).gives(&[
        "007 \"x\"|0.30|2025-01-31|2025-01-31 18:00:00|10:30:00|true",
        "42|1234.50|2025-02-28|NULL|NULL|NULL",
    ]);
    case("t.xlsx", workbook().unwrap(), &[("amount", Double)]).gives(&["0.30000000000000004", "1234.5"]);
}

#[test]
fn the_first_table_is_described() {
    case("t.xlsx", workbook().unwrap(), &[])
        .describes("Code VARCHAR, amount DECIMAL(18,2), day DATE, at TIMESTAMP, clock TIME, paid BOOLEAN");
}

#[test]
fn faults_name_the_sheet_and_the_row() {
    let amounts = |sheet: &str| {
        case("t.xlsx", workbook().unwrap(), &[("amount", Integer)]).with(|options| options.sheet = Some(sheet.into()))
    };
    amounts("sales").fails(&["sheet \"Sales\", row 4", "amount", "0.3"]);
    amounts("Notes").fails(&["column amount is missing"]);
    amounts("Other").fails(&["no worksheet", "Sales"]);
    case("t.xlsx", "a,b\n", &[("a", Integer)]).fails(&["cannot be read as an xlsx workbook"]);
}
