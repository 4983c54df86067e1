//! Numbers as people and spreadsheets write them: `1.234,50`, `(1,234.50)`, `$12`, `17-`.

use planrun_abi::TableOptions;

use super::spelling::Reading;

const CURRENCIES: [char; 6] = ['$', '€', '£', '¥', '₹', '₩'];
const SPACES: [char; 4] = [' ', '\u{a0}', '\u{202f}', '\u{2009}'];
const APOSTROPHES: [char; 2] = ['\'', '\u{2019}'];
const MINUS_SIGNS: [char; 2] = ['-', '\u{2212}'];

/// The marks inside a number.
#[derive(Clone, Copy)]
pub struct Marks {
    pub decimal: char,
    /// Without one, any usual mark but the decimal one may stand between thousands.
    thousands: Option<char>,
}

/// What a number was written with.
#[derive(Clone, Copy, Default)]
pub struct Written {
    pub currency: Option<char>,
    pub thousands: Option<char>,
}

impl Marks {
    pub fn of(reading: Reading) -> Self {
        Self { decimal: if reading == Reading::First { '.' } else { ',' }, thousands: None }
    }

    /// The marks that the options fix, if they name either.
    pub fn from_options(options: &TableOptions) -> Option<Self> {
        let implied = options.thousands.map(|mark| if mark == '.' { ',' } else { '.' });
        Some(Self { decimal: options.decimal.or(implied)?, thousands: options.thousands })
    }

    fn is_thousands(self, mark: char) -> bool {
        match self.thousands {
            Some(thousands) => mark == thousands || SPACES.contains(&thousands) && SPACES.contains(&mark),
            None => matches!(mark, '.' | ',') || SPACES.contains(&mark) || APOSTROPHES.contains(&mark),
        }
    }
}

/// Whether `text` is a plain number whose point could also stand between thousands, as in `12.345`.
#[inline]
pub fn could_be_thousands(text: &[u8]) -> bool {
    let [whole @ .., b'.', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] = text else { return false };
    let whole = whole.strip_prefix(b"-").or(whole.strip_prefix(b"+")).unwrap_or(whole);
    matches!(whole, [b'1'..=b'9', ..]) && whole.len() <= 3 && whole.iter().all(u8::is_ascii_digit)
}

/// Sets `out` to the plain spelling of `text`, if that is a number with these marks.
pub fn respell(text: &[u8], marks: Marks, out: &mut Vec<u8>) -> Option<Written> {
    let mut written = Written::default();
    let (negative, text) = strip_signs(std::str::from_utf8(text).ok()?, &mut written.currency)?;
    let (text, exponent) = text.split_at(text.bytes().position(|byte| byte | 0x20 == b'e').unwrap_or(text.len()));
    let (whole, fraction) = text.split_once(marks.decimal).map_or((text, None), |(whole, rest)| (whole, Some(rest)));
    written.thousands = whole.chars().find(|mark| !mark.is_ascii_digit());
    let power = exponent.get(1..).map(|power| power.strip_prefix(['+', '-']).unwrap_or(power));
    let valid = whole.len() + fraction.map_or(0, str::len) > 0
        && fraction.is_none_or(is_digits)
        && power.is_none_or(|power| !power.is_empty() && is_digits(power))
        && written.thousands.is_none_or(|mark| marks.is_thousands(mark) && is_grouped(whole, mark));
    if !valid {
        return None;
    }
    out.clear();
    out.extend(negative.then_some(b'-'));
    out.extend(whole.bytes().filter(u8::is_ascii_digit));
    if let Some(fraction) = fraction {
        out.push(b'.');
        out.extend_from_slice(fraction.as_bytes());
    }
    out.extend_from_slice(exponent.as_bytes());
    Some(written)
}

/// Takes at most one sign and one currency symbol from around a number, and tells whether it is negative.
fn strip_signs<'a>(mut text: &'a str, currency: &mut Option<char>) -> Option<(bool, &'a str)> {
    let mut negative = None;
    while !(text.starts_with(|first: char| first.is_ascii_digit())
        && text.ends_with(|last: char| last.is_ascii_digit()))
    {
        text = text.trim_matches(SPACES);
        let bracketed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
        let minus = bracketed.or(text.strip_prefix(MINUS_SIGNS)).or(text.strip_suffix(MINUS_SIGNS));
        let repeated = if let Some(rest) = text.strip_prefix(CURRENCIES).or(text.strip_suffix(CURRENCIES)) {
            let symbol = text.chars().find(|symbol| CURRENCIES.contains(symbol))?;
            text = rest;
            currency.replace(symbol).is_some()
        } else if let Some(rest) = minus.or(text.strip_prefix('+')) {
            text = rest;
            negative.replace(minus.is_some()).is_some()
        } else {
            break;
        };
        if repeated {
            return None;
        }
    }
    Some((negative == Some(true), text))
}

/// Whether `mark` cuts digits into threes, or in the Indian way into twos before the last three.
fn is_grouped(whole: &str, mark: char) -> bool {
    let mut groups = whole.split(mark);
    let (first, last) = (groups.next().unwrap_or_default(), groups.next_back().unwrap_or_default());
    let is_group = |group: &str, len: usize| group.len() == len && is_digits(group);
    let fits = |len| (1..=len).contains(&first.len()) && groups.clone().all(|group| is_group(group, len));
    is_digits(first) && !first.starts_with('0') && is_group(last, 3) && (fits(3) || mark == ',' && fits(2))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
