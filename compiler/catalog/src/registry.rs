//! Every declared function, and the choice among overloads.

use std::sync::LazyLock;

use planc_plan::{Diagnostic, Expr, Result, Span};

use crate::signature::Signature;
use crate::{Arg, aggregate, scalar, table, window};

/// The declarations of all four kinds of function.
pub(crate) struct Catalog {
    pub scalars: Overloads<scalar::Expansion>,
    pub aggregates: Overloads<aggregate::Expansion>,
    pub windows: Overloads<window::Expansion>,
    pub tables: Overloads<table::Expansion>,
}

pub(crate) static CATALOG: LazyLock<Catalog> = LazyLock::new(|| Catalog {
    scalars: scalar::declarations(),
    aggregates: aggregate::declarations(),
    windows: window::declarations(),
    tables: table::declarations(),
});

/// Functions of other engines that cannot exist here, and what to do instead.
const REFUSED: [(&str, &str); 3] = [
    (
        "random setseed uuid uuidv4 uuidv7 gen_random_uuid clock_timestamp",
        "the same inputs always give the same result: to sample or shuffle rows, use the `hash` of a key",
    ),
    (
        "list array_agg list_value histogram approx_top_k json_keys json_agg json_group_array struct_pack row map",
        "there are no list, struct or map values: use `string_agg`, or return one row for each element",
    ),
    ("to_json json_object json_array json_build_object", "`planrun --format json` writes rows as JSON"),
];

/// The functions of one kind. Of overloads that fit equally well, the first is chosen.
pub(crate) struct Overloads<E> {
    pub entries: Vec<Entry<E>>,
    /// The heading of the reference page under which the next declarations go.
    pub section: &'static str,
}

pub(crate) struct Entry<E> {
    pub section: &'static str,
    pub signature: Signature,
    pub expansion: E,
}

impl<E> Overloads<E> {
    pub fn new(section: &'static str) -> Self {
        Self { entries: Vec::new(), section }
    }

    pub fn push(&mut self, signature: Signature, expansion: E) {
        self.entries.push(Entry { section: self.section, signature, expansion });
    }

    pub fn has(&self, name: &str) -> bool {
        self.named(name).next().is_some()
    }

    /// The overload of `name` that fits `args` best, and the arguments converted for it.
    pub fn resolve(&self, name: &str, args: Vec<Arg>, span: Span) -> Result<(&E, Vec<Expr>)> {
        let fitting = self.named(name).filter_map(|entry| Some((entry.signature.cost(&args)?, entry)));
        match fitting.min_by_key(|(cost, _)| *cost) {
            Some((_, entry)) => Ok((&entry.expansion, entry.signature.bind(args, span)?)),
            None if self.has(name) => Err(self.mismatch(name, &args, span)),
            None => Err(unknown(name, span)),
        }
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Entry<E>> {
        let is_named = move |known: &&str| known.eq_ignore_ascii_case(name);
        self.entries.iter().filter(move |entry| entry.signature.names.iter().any(is_named))
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.entries.iter().flat_map(|entry| entry.signature.names.iter().copied())
    }

    fn mismatch(&self, name: &str, args: &[Arg], span: Span) -> Diagnostic {
        let types: Vec<_> = args.iter().map(|arg| arg.expr.ty.to_string()).collect();
        let given = if types.is_empty() { "no arguments".to_owned() } else { format!("({})", types.join(", ")) };
        let usages: Vec<_> = self.named(name).map(|entry| entry.signature.usage(name)).collect();
        Diagnostic::new(span, format!("`{name}` cannot be applied to {given}"))
            .with_help(format!("it takes these types, to which CAST can convert:\n{}", usages.join("\n")))
    }
}

/// The arguments of an overload with `N` parameters.
pub(crate) fn fixed<const N: usize>(args: Vec<Expr>) -> [Expr; N] {
    args.try_into().expect("an expansion takes as many arguments as its declaration")
}

fn unknown(name: &str, span: Span) -> Diagnostic {
    let Catalog { scalars, aggregates, windows, tables } = &*CATALOG;
    let message = if aggregates.has(name) {
        format!("the aggregate function `{name}` is not allowed here")
    } else if windows.has(name) {
        format!("the window function `{name}` needs an OVER clause")
    } else if tables.has(name) {
        format!("`{name}` returns rows, so it belongs in FROM or `unnest`")
    } else if scalars.has(name) {
        format!("`{name}` is not an aggregate function")
    } else if let Some((_, help)) = REFUSED.iter().find(|(names, _)| names.split(' ').any(|known| known == name)) {
        return Diagnostic::new(span, format!("`{name}` is not supported")).with_help(*help);
    } else {
        let names = scalars.names().chain(aggregates.names()).chain(windows.names()).chain(tables.names());
        let words = names.filter(|known| known.starts_with(char::is_alphabetic));
        return Diagnostic::new(span, format!("unknown function `{name}`"))
            .with_help("docs/functions.md lists the supported functions")
            .suggesting(name, words);
    };
    Diagnostic::new(span, message)
}
