//! One field of `format` or `printf`.

use std::fmt::Write;

use crate::text::{characters, offset};
use crate::{Call, Decimal, Result, Text, quoted};

/// The greatest width or precision of a field.
const MAX_WIDTH: usize = 10_000;

/// `[[fill]align][sign][#][0][width][grouping][.precision][type]`
struct Field {
    fill: char,
    align: Option<char>,
    /// What stands before a number that is not negative.
    plus: &'static str,
    has_base_prefix: bool,
    has_leading_zeros: bool,
    width: usize,
    grouping: Option<char>,
    precision: Option<usize>,
    kind: Option<char>,
}

natives!(
    /// An integer as a field.
    fn _field(call: &mut Call, number: Decimal, spec: &str) -> Result<Text<'static>> {
        call.site
            .cached([spec], || Field::parse(spec, "dxXobceEfFgG", "an integer"))?
            .write_integer(call.text, number.0)
    }
    /// A float as a field.
    fn _field(call: &mut Call, number: f64, spec: &str) -> Result<Text<'static>> {
        Ok(call.site.cached([spec], || Field::parse(spec, "eEfFgG", "a fraction"))?.write_float(call.text, number))
    }
    /// Text as a field.
    fn _field(call: &mut Call, text: &str, spec: &str) -> Result<Text<'static>> {
        let field = call.site.cached([spec], || Field::parse(spec, "s", "text"))?;
        call.text.push_str(field.precision.map_or(text, |most| &text[..offset(text, most as i64)]));
        Ok(field.pad(call.text, '<'))
    }
    /// A number of bytes in KiB, MiB and so on.
    #[alias(formatreadablesize, pg_size_pretty)]
    fn format_bytes(call: &mut Call, bytes: i64) -> Text<'static> {
        write_size(call.text, bytes, 1024, ["KiB", "MiB", "GiB", "TiB", "PiB"])
    }
    /// A number of bytes in kB, MB and so on.
    fn formatreadabledecimalsize(call: &mut Call, bytes: i64) -> Text<'static> {
        write_size(call.text, bytes, 1000, ["kB", "MB", "GB", "TB", "PB"])
    }
    /// A bar that fills as much of the width as `x` is of the way from `low` to `high`.
    fn _bar(call: &mut Call, x: f64, low: f64, high: f64, width: f64) -> Result<Text<'static>> {
        if !(1.0..=1000.0).contains(&width) {
            return Err(format!("the width of a bar must lie between 1 and 1000, not {width}"));
        }
        let filled = if x <= low {
            0.0
        } else if x >= high {
            width
        } else {
            width * (x - low) / (high - low)
        };
        let eighths = (filled * 8.0) as usize;
        call.text.extend(std::iter::repeat_n('█', eighths / 8));
        call.text.extend((eighths % 8).checked_sub(1).and_then(|part| "▏▎▍▌▋▊▉".chars().nth(part)));
        call.text.extend(std::iter::repeat_n(' ', (width as usize).saturating_sub(eighths.div_ceil(8))));
        Ok(Text::Written)
    }
);

impl Field {
    fn parse(spec: &str, kinds: &str, what: &str) -> Result<Self> {
        let rest = &mut &*spec;
        let has_fill = spec.chars().nth(1).is_some_and(|second| "<>^".contains(second));
        let field = Self {
            fill: take(rest, |_| has_fill).unwrap_or(' '),
            align: take(rest, |next| "<>^".contains(next)),
            plus: match take(rest, |next| "+- ".contains(next)) {
                Some('+') => "+",
                Some(' ') => " ",
                _ => "",
            },
            has_base_prefix: take(rest, |next| next == '#').is_some(),
            has_leading_zeros: take(rest, |next| next == '0').is_some(),
            width: take_number(rest),
            grouping: match take(rest, |next| ",_'t".contains(next)) {
                Some('t') => take(rest, |_| true),
                mark => mark,
            },
            precision: take(rest, |next| next == '.').map(|_| take_number(rest)),
            kind: take(rest, |next| kinds.contains(next)),
        };
        if !rest.is_empty() {
            return Err(format!("the field {} cannot format {what}, whose types are `{kinds}`", quoted(spec)));
        }
        if field.width.max(field.precision.unwrap_or(0)) > MAX_WIDTH {
            return Err(format!("the field {} is wider than the limit of {MAX_WIDTH}", quoted(spec)));
        }
        Ok(field)
    }

    fn write_integer(&self, out: &mut String, number: i128) -> Result<Text<'static>> {
        let (magnitude, fewest) = (number.unsigned_abs(), self.precision.unwrap_or(0));
        let (prefix, digits) = match self.kind {
            Some('x') => ("0x", format!("{magnitude:0fewest$x}")),
            Some('X') => ("0X", format!("{magnitude:0fewest$X}")),
            Some('o') => ("0", format!("{magnitude:0fewest$o}")),
            Some('b') => ("0b", format!("{magnitude:0fewest$b}")),
            Some('d') | None => ("", format!("{magnitude:0fewest$}")),
            Some('c') => {
                let character = u32::try_from(number).ok().and_then(char::from_u32);
                out.push(character.ok_or_else(|| format!("no character has the code point {number}"))?);
                return Ok(self.pad(out, '<'));
            }
            Some(_) => return Ok(self.write_float(out, number as f64)),
        };
        Ok(self.write_number(out, number < 0, if self.has_base_prefix { prefix } else { "" }, &digits))
    }

    fn write_float(&self, out: &mut String, number: f64) -> Text<'static> {
        let (magnitude, precision) = (number.abs(), self.precision.unwrap_or(6));
        let mut digits = match self.kind.map(|kind| kind.to_ascii_lowercase()) {
            _ if !number.is_finite() => magnitude.to_string().to_lowercase(),
            Some('f') => format!("{magnitude:.precision$}"),
            Some('e') => {
                let (mantissa, exponent) = scientific(magnitude, precision);
                format!("{mantissa}e{exponent:+03}")
            }
            None if self.precision.is_none() => {
                let mut shortest = Vec::new();
                planrun_value::write_double(&mut shortest, magnitude);
                shortest.into_iter().map(char::from).collect()
            }
            _ => significant(magnitude, precision.max(1)),
        };
        if self.kind.is_some_and(char::is_uppercase) {
            digits.make_ascii_uppercase();
        }
        self.write_number(out, number.is_sign_negative() && !number.is_nan(), "", &digits)
    }

    fn write_number(&self, out: &mut String, is_negative: bool, prefix: &str, digits: &str) -> Text<'static> {
        out.extend([if is_negative { "-" } else { self.plus }, prefix]);
        let start = out.len();
        let (whole, rest) = digits.split_at(digits.find(|next: char| !next.is_ascii_digit()).unwrap_or(digits.len()));
        for (position, digit) in whole.char_indices() {
            out.extend(self.grouping.filter(|_| position > 0 && (whole.len() - position) % 3 == 0));
            out.push(digit);
        }
        // Where points group the digits, a comma starts the fraction.
        out.extend(rest.chars().map(|next| if next == '.' && self.grouping == Some('.') { ',' } else { next }));
        if self.has_leading_zeros && self.align.is_none_or(|align| align == '>') && !whole.is_empty() {
            out.insert_str(start, &"0".repeat(self.missing(out)));
        }
        self.pad(out, '>')
    }

    fn pad(&self, out: &mut String, default_align: char) -> Text<'static> {
        let missing = self.missing(out);
        let before = match self.align.unwrap_or(default_align) {
            '<' => 0,
            '^' => missing / 2,
            _ => missing,
        };
        out.insert_str(0, &std::iter::repeat_n(self.fill, before).collect::<String>());
        out.extend(std::iter::repeat_n(self.fill, missing - before));
        Text::Written
    }

    fn missing(&self, written: &str) -> usize {
        self.width.saturating_sub(characters(written) as usize)
    }
}

fn take(rest: &mut &str, wanted: impl Fn(char) -> bool) -> Option<char> {
    let first = rest.chars().next().filter(|&first| wanted(first))?;
    *rest = &rest[first.len_utf8()..];
    Some(first)
}

fn take_number(rest: &mut &str) -> usize {
    let digits = std::iter::from_fn(|| take(rest, |next| next.is_ascii_digit())?.to_digit(10));
    digits.fold(0, |number: usize, digit| number.saturating_mul(10).saturating_add(digit as usize))
}

fn scientific(magnitude: f64, precision: usize) -> (String, i64) {
    let spelled = format!("{magnitude:.precision$e}");
    let (mantissa, exponent) = spelled.split_once('e').expect("a finite number has an exponent");
    (mantissa.to_owned(), exponent.parse().expect("an exponent is an integer"))
}

/// So many significant digits without trailing zeros, as C's `%g` writes them.
fn significant(magnitude: f64, digits: usize) -> String {
    let trimmed = |text: String| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
    };
    match scientific(magnitude, digits - 1) {
        (_, exponent) if (-4..digits as i64).contains(&exponent) => {
            trimmed(format!("{magnitude:.*}", (digits as i64 - 1 - exponent) as usize))
        }
        (mantissa, exponent) => format!("{}e{exponent:+03}", trimmed(mantissa)),
    }
}

fn write_size(out: &mut String, bytes: i64, step: u64, units: [&str; 5]) -> Text<'static> {
    let (sign, size) = (if bytes < 0 { "-" } else { "" }, bytes.unsigned_abs());
    let written = match size.checked_ilog(step).unwrap_or(0).min(units.len() as u32) {
        0 => write!(out, "{bytes} byte{}", if size == 1 { "" } else { "s" }),
        power => {
            let tenths = size / step.pow(power - 1) * 10 / step;
            write!(out, "{sign}{}.{} {}", tenths / 10, tenths % 10, units[power as usize - 1])
        }
    };
    written.expect("a string takes any text");
    Text::Written
}
