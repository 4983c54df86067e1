//! Numbers written in PostgreSQL's templates, such as `FM9,999.00`.

use crate::rounding::power_of_ten;
use crate::{Call, Decimal, Result, RoundingMode, Text, quoted};

/// Words of PostgreSQL's templates that would otherwise pass for plain text.
const UNSUPPORTED_WORDS: [&str; 6] = ["EEEE", "RN", "TH", "V", "PL", "L"];

struct Picture {
    marks: Vec<Mark>,
    /// `FM`: no spaces stand in for digits or the sign, and trailing zeros go.
    is_compact: bool,
    whole_places: usize,
    fraction_places: usize,
}

#[derive(PartialEq)]
enum Mark {
    /// `9`
    Digit,
    /// `0`: a digit even where it is a leading or trailing zero.
    Zero,
    /// `.` or `D`
    Point,
    /// `,` or `G`
    Group,
    /// `S`: plus or minus, next to the number.
    Sign,
    /// `MI` or `SG`: minus, or else this text, at this very place.
    Minus(&'static str),
    /// `PR`: angle brackets around a negative number.
    Brackets,
    Text(char),
}

natives!(
    /// A decimal in a template.
    fn _to_char(call: &mut Call, number: Decimal, scale: i64, template: &str) -> Result<Text<'static>> {
        let picture = call.site.cached([template], || Picture::parse(template))?;
        let kept = scale.clamp(0, picture.fraction_places as i64);
        let rounded = power_of_ten(scale - kept).map_or(0, |unit| RoundingMode::HalfAway.divide(number.0, unit));
        let digits = format!("{:01$}", rounded.unsigned_abs(), kept as usize);
        let (whole, fraction) = digits.split_at(digits.len() - kept as usize);
        Ok(picture.write(call.text, rounded < 0, whole, fraction))
    }
    /// A float in a template.
    fn _to_char(call: &mut Call, number: f64, template: &str) -> Result<Text<'static>> {
        let picture = call.site.cached([template], || Picture::parse(template))?;
        let digits = format!("{:.1$}", number.abs(), picture.fraction_places);
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        Ok(picture.write(call.text, number < 0.0 && digits.contains(|digit| !"0.".contains(digit)), whole, fraction))
    }
);

impl Picture {
    fn parse(template: &str) -> Result<Self> {
        let (mut marks, mut rest, mut is_compact) = (Vec::new(), template, false);
        while let Some(first) = rest.chars().next() {
            let starts_with = |word: &str| rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
            if let Some(word) = UNSUPPORTED_WORDS.iter().find(|word| starts_with(word)) {
                let template = quoted(template);
                return Err(format!(
                    "`{word}` in the template {template} is not supported: put plain text in double quotes"
                ));
            }
            let (length, mark) = match first.to_ascii_uppercase() {
                'F' if starts_with("FM") => (2, None),
                'M' if starts_with("MI") => (2, Some(Mark::Minus(" "))),
                'S' if starts_with("SG") => (2, Some(Mark::Minus("+"))),
                'P' if starts_with("PR") => (2, Some(Mark::Brackets)),
                'S' => (1, Some(Mark::Sign)),
                '9' => (1, Some(Mark::Digit)),
                '0' => (1, Some(Mark::Zero)),
                '.' | 'D' => (1, Some(Mark::Point)),
                ',' | 'G' => (1, Some(Mark::Group)),
                '"' => {
                    let text = rest[1..].split('"').next().unwrap_or_default();
                    marks.extend(text.chars().map(Mark::Text));
                    (rest.len().min(text.len() + 2), None)
                }
                _ => (first.len_utf8(), Some(Mark::Text(first))),
            };
            is_compact |= starts_with("FM");
            marks.extend(mark);
            rest = &rest[length..];
        }
        let places =
            marks.split(|mark| *mark == Mark::Point).map(|run| run.iter().filter(|mark| mark.is_digit()).count());
        let (whole_places, fraction_places) = match places.collect::<Vec<_>>()[..] {
            [whole] => (whole, 0),
            [whole, fraction @ ..=1000] => (whole, fraction),
            _ => return Err(format!("the template {} may have one point, and 1000 digits after it", quoted(template))),
        };
        Ok(Self { marks, is_compact, whole_places, fraction_places })
    }

    fn write(&self, out: &mut String, is_negative: bool, whole: &str, fraction: &str) -> Text<'static> {
        let space = if self.is_compact { "" } else { " " };
        let signed = |minus, plus| {
            if is_negative {
                minus
            } else if plus == " " {
                space
            } else {
                plus
            }
        };
        let first_digit = self.marks.iter().position(Mark::is_digit);
        let sign_mark = self.marks.iter().position(|mark| matches!(mark, Mark::Sign | Mark::Minus(_) | Mark::Brackets));
        let mut leading_sign = Some(match sign_mark.map(|position| &self.marks[position]) {
            None => signed("-", " "),
            Some(Mark::Sign) if sign_mark < first_digit => signed("-", "+"),
            Some(Mark::Brackets) => signed("<", " "),
            Some(_) => "",
        });
        let mut digits = self.digits(whole, fraction).into_iter();
        for mark in &self.marks {
            let shown = match mark {
                Mark::Digit | Mark::Zero => digits.next().flatten(),
                Mark::Point => Some('.'),
                Mark::Group => leading_sign.is_none().then_some(','),
                _ => {
                    match mark {
                        Mark::Text(text) => out.push(*text),
                        Mark::Sign if sign_mark > first_digit => out.push_str(signed("-", "+")),
                        Mark::Minus(plus) => out.push_str(signed("-", plus)),
                        Mark::Brackets => out.push_str(signed(">", " ")),
                        _ => {}
                    }
                    continue;
                }
            };
            match shown {
                Some(character) => out.extend(leading_sign.take().unwrap_or("").chars().chain([character])),
                None => out.push_str(space),
            }
        }
        Text::Written
    }

    /// What each place for a digit shows, if anything. A number that does not fit shows `#` in all of them.
    fn digits(&self, whole: &str, fraction: &str) -> Vec<Option<char>> {
        let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
        let (whole_places, fraction_places) = (self.whole_places, self.fraction_places);
        if whole.len() > whole_places || whole.contains(char::is_alphabetic) {
            return vec![Some('#'); whole_places + fraction_places];
        }
        let forced: Vec<_> = self.marks.iter().filter(|mark| mark.is_digit()).map(|mark| *mark == Mark::Zero).collect();
        let forced_end = forced.iter().rposition(|&is_forced| is_forced).map_or(0, |last| last + 1);
        let end = if self.is_compact { forced_end.max(whole_places + fraction.len()) } else { forced.len() };
        // A zero before the point shows only where no digit follows it.
        let significant = whole.len().max(usize::from(end == whole_places));
        let start = whole_places.saturating_sub(significant);
        let start = forced.iter().position(|&is_forced| is_forced).map_or(start, |first| first.min(start));
        let zeros = std::iter::repeat_n('0', whole_places - whole.len());
        let all = zeros.chain(whole.chars()).chain(fraction.chars()).chain(std::iter::repeat('0'));
        (0..forced.len()).zip(all).map(|(place, digit)| (start..end).contains(&place).then_some(digit)).collect()
    }
}

impl Mark {
    fn is_digit(&self) -> bool {
        matches!(self, Self::Digit | Self::Zero)
    }
}
