//! Mistakes in a plan, and how they are shown.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::{Sources, Span};

/// The result of anything in the compiler that can find a mistake.
pub type Result<T> = std::result::Result<T, Diagnostic>;

/// What is wrong with a plan, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// What is wrong: lower case, without a full stop.
    pub message: String,
    /// The text to underline.
    pub span: Span,
    /// What to do.
    pub help: Option<String>,
}

impl Diagnostic {
    /// A mistake at `span`.
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, help: None }
    }

    /// Adds what to do.
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Adds a "did you mean", if one of `known` is close to `written`.
    pub fn suggesting<'a>(self, written: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(written, known) {
            Some(name) => self.with_help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// The diagnostic in the manner of rustc, with ANSI colours if `styled`.
    pub fn render(&self, sources: &Sources, styled: bool) -> String {
        let file = &sources[self.span.source];
        let underline = AnnotationKind::Primary.span(self.span.range());
        let snippet = Snippet::source(&file.text).path(&file.name).annotation(underline);
        let help = self.help.iter().map(|help| Level::HELP.message(help));
        let report = Level::ERROR.primary_title(&self.message).element(snippet).elements(help);
        if styled { Renderer::styled() } else { Renderer::plain() }.render(&[report])
    }
}

/// The one of `known` that `written` is most likely a slip for, if any is close.
pub fn closest<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written = written.to_lowercase();
    let slips = written.chars().count().div_ceil(3);
    let distance = |name: &str| strsim::damerau_levenshtein(&written, &name.to_lowercase());
    let scored = known.into_iter().map(|name| (distance(name), name));
    scored.filter(|&(distance, _)| distance <= slips).min().map(|(_, name)| name)
}
