//! What a native may use besides its arguments.

use std::any::Any;
use std::collections::HashMap;

use planrun_batch::Arena;

use crate::{Result, Scratch, Text};

/// How many compiled patterns one call site keeps.
const MAX_CACHED: usize = 256;

/// One call's view of its worker's [`Scratch`].
pub struct Call<'a> {
    /// Empty at first. A function that answers [`Text::Written`] leaves its text here.
    pub text: &'a mut String,
    /// Empty at first. A function that answers [`Bytes`](crate::Bytes) leaves them here.
    pub bytes: &'a mut Vec<u8>,
    /// What this call site keeps between rows.
    pub site: Site<'a>,
    /// The instant that `now()` gives, in microseconds.
    pub now: i64,
    strings: &'a mut Arena,
}

/// What one call site keeps between rows.
pub struct Site<'a> {
    sites: &'a mut Vec<Option<Box<dyn Any + Send>>>,
    index: usize,
}

impl<'a> Call<'a> {
    /// Starts a call at `site`.
    #[inline]
    pub fn new(scratch: &'a mut Scratch, site: u32) -> Self {
        let Scratch { text, bytes, sites, now, strings, .. } = scratch;
        text.clear();
        bytes.clear();
        Self { text, bytes, site: Site { sites, index: site as usize }, now: *now, strings }
    }

    /// Tells batches apart. Within one, a string that is not inline stays where it is, unchanged.
    pub fn batch(&mut self) -> u64 {
        self.strings.generation()
    }

    /// Appends the UTF-8 that `write` makes to `text`. It suits the `write_*` functions of `planrun_value`.
    #[inline]
    pub fn spell(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Text<'static> {
        self.bytes.clear();
        write(self.bytes);
        self.text.push_str(str::from_utf8(self.bytes).expect("values are spelled in UTF-8"));
        Text::Written
    }
}

impl Site<'_> {
    /// The site's own value, which starts as the default.
    #[inline]
    pub fn state<T: Any + Send + Default>(&mut self) -> &mut T {
        if self.sites.len() <= self.index {
            self.sites.resize_with(self.index + 1, || None);
        }
        let slot = &mut self.sites[self.index];
        if !slot.as_deref().is_some_and(|state| state.is::<T>()) {
            *slot = Some(Box::<T>::default());
        }
        slot.as_deref_mut().and_then(|state| state.downcast_mut()).expect("the slot was just filled")
    }

    /// What `compile` makes of the arguments in `key`. It runs only for a key that this site has not seen lately.
    #[inline]
    pub fn cached<T: Any + Send, const N: usize>(
        &mut self,
        key: [&str; N],
        compile: impl FnOnce() -> Result<T>,
    ) -> Result<&mut T> {
        let cache = self.state::<Cache<T, N>>();
        if cache.entries.get(cache.latest).is_none_or(|(latest, _)| *latest != key) {
            cache.select(key.map(str::to_owned), compile)?;
        }
        Ok(&mut cache.entries[cache.latest].1)
    }
}

struct Cache<T, const N: usize> {
    entries: Vec<([String; N], T)>,
    positions: HashMap<[String; N], usize>,
    latest: usize,
}

impl<T, const N: usize> Default for Cache<T, N> {
    fn default() -> Self {
        Self { entries: Vec::new(), positions: HashMap::new(), latest: 0 }
    }
}

impl<T, const N: usize> Cache<T, N> {
    #[cold]
    fn select(&mut self, key: [String; N], compile: impl FnOnce() -> Result<T>) -> Result<()> {
        if let Some(&position) = self.positions.get(&key) {
            self.latest = position;
            return Ok(());
        }
        let compiled = compile()?;
        if self.entries.len() == MAX_CACHED {
            *self = Self::default();
        }
        self.latest = self.entries.len();
        self.positions.insert(key.clone(), self.latest);
        self.entries.push((key, compiled));
        Ok(())
    }
}
