//! A cursor over the text of a value.

/// The text that is still to be read.
#[derive(Clone, Copy)]
pub struct Scanner<'a>(pub &'a [u8]);

impl<'a> Scanner<'a> {
    /// A cursor over `text` without the spaces around it.
    #[inline]
    pub fn trimmed(text: &'a [u8]) -> Self {
        Self(text.trim_ascii())
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes the next byte if it is one of `choices`.
    #[inline]
    pub fn one_of(&mut self, choices: &[u8]) -> Option<u8> {
        let (&first, rest) = self.0.split_first().filter(|(first, _)| choices.iter().any(|choice| choice == *first))?;
        self.0 = rest;
        Some(first)
    }

    /// Takes `word` if it comes next, in any letter case.
    #[inline]
    pub fn eat(&mut self, word: &[u8]) -> bool {
        let found = self.0.get(..word.len()).is_some_and(|next| next.eq_ignore_ascii_case(word));
        if found {
            self.0 = &self.0[word.len()..];
        }
        found
    }

    /// Takes a sign if there is one, and tells whether it is a minus.
    #[inline]
    pub fn is_negative(&mut self) -> bool {
        self.one_of(b"+-") == Some(b'-')
    }

    #[inline]
    pub fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(self.0.iter().take_while(|byte| wanted(byte)).count());
        self.0 = rest;
        taken
    }

    #[inline]
    pub fn skip_spaces(&mut self) {
        self.0 = self.0.trim_ascii_start();
    }

    #[inline]
    pub fn digits(&mut self) -> &'a [u8] {
        self.take_while(u8::is_ascii_digit)
    }

    /// Takes a run of `fewest` to `most` digits, where `most` is at most 18.
    #[inline]
    pub fn number(&mut self, fewest: usize, most: usize) -> Option<i64> {
        let digits = self.digits();
        (fewest..=most).contains(&digits.len()).then(|| value_of(digits))
    }

    /// Takes a point and its digits, if they come next, as a count of units of the last of `places`.
    #[inline]
    pub fn fraction(&mut self, places: usize) -> i64 {
        let digits = if self.eat(b".") { self.digits() } else { &[] };
        let kept = &digits[..digits.len().min(places)];
        value_of(kept) * 10i64.pow((places - kept.len()) as u32)
    }
}

/// The number that up to 18 digits spell.
#[inline]
pub fn value_of(digits: &[u8]) -> i64 {
    digits.iter().fold(0, |value, digit| value * 10 + i64::from(digit - b'0'))
}
