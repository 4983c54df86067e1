//! What a plan declares before its relations: its producer, functions and types.

use std::collections::HashMap;

use planc_plan::{Diagnostic, Result};

use crate::message::{Message, unsupported};

/// The things that a plan refers to by anchor.
pub struct Extensions<'d> {
    /// Whether DataFusion wrote the plan. It has function names, type variations and forms of its own.
    pub is_datafusion: bool,
    /// The minor version of the specification that the plan follows, or 0.
    pub minor_version: u32,
    functions: HashMap<u32, Function<'d>>,
    types: HashMap<u32, &'d str>,
}

struct Function<'d> {
    /// Without the signature after the colon, since the arguments tell that.
    name: &'d str,
    /// The URN or URI of its extension, if the plan gives one.
    home: Option<&'d str>,
}

impl<'d> Extensions<'d> {
    /// Reads those of a `Plan` message.
    pub fn read(plan: &Message<'d>) -> Result<Self> {
        let version = plan.message("version", &["majorNumber", "minorNumber", "patchNumber", "gitHash", "producer"])?;
        let urns = homes(plan, "extensionUrns", "extensionUrnAnchor", "urn")?;
        let uris = homes(plan, "extensionUris", "extensionUriAnchor", "uri")?;
        let (mut functions, mut types) = (HashMap::new(), HashMap::new());
        for declaration in plan.list("extensions")? {
            let field = declaration.choice("extension")?;
            let anchor = match &*field.name {
                "extensionFunction" => "functionAnchor",
                "extensionType" => "typeAnchor",
                "extensionTypeVariation" => "typeVariationAnchor",
                _ => return Err(field.unsupported("extension")),
            };
            let declared = field.message(&[anchor, "name", "extensionUrnReference", "extensionUriReference"])?;
            let (number, name) = (declared.number(anchor)?, declared.text("name")?);
            let urn = urns.get(&declared.number("extensionUrnReference")?);
            let home = urn.or(uris.get(&declared.number("extensionUriReference")?)).copied();
            let is_repeated = match anchor {
                "functionAnchor" => {
                    let name = name.split_once(':').map_or(name, |(name, _)| name);
                    functions.insert(number, Function { name, home }).is_some()
                }
                "typeAnchor" => types.insert(number, name).is_some(),
                _ => false,
            };
            if is_repeated {
                return Err(Diagnostic::new(field.span, format!("the anchor {number} is declared twice")));
            }
        }
        let is_datafusion = version.text("producer")? == "datafusion";
        Ok(Self { is_datafusion, minor_version: version.number("minorNumber")?, functions, types })
    }

    /// The name of the function that `call` refers to.
    pub fn function(&self, call: &Message) -> Result<&'d str> {
        let anchor = call.number("functionReference")?;
        let Function { name, home } = self.functions.get(&anchor).ok_or_else(|| {
            Diagnostic::new(call.span, format!("no function has the anchor {anchor}"))
                .with_help("declare it in `extensions`")
        })?;
        match home {
            Some(home) if !is_standard(home) => Err(unsupported("function", name, call.span)
                .with_help(format!("it comes from `{home}`, which is not a standard extension"))),
            _ => Ok(name),
        }
    }

    /// The name of a user-defined type.
    pub fn type_name(&self, anchor: u32) -> Option<&'d str> {
        self.types.get(&anchor).copied()
    }
}

fn homes<'d>(plan: &Message<'d>, list: &str, anchor: &str, location: &str) -> Result<HashMap<u32, &'d str>> {
    let homes = plan.list(list)?.into_iter().map(|field| {
        let home = field.message(&[anchor, location])?;
        Ok((home.number(anchor)?, home.text(location)?))
    });
    homes.collect()
}

/// The standard extensions have one URN each, but any number of URIs.
fn is_standard(home: &str) -> bool {
    match home.strip_prefix("extension:") {
        Some(urn) => urn.starts_with("io.substrait:"),
        None => {
            home.contains("substrait-io/") || home.rsplit('/').next().is_some_and(|it| it.starts_with("functions_"))
        }
    }
}
