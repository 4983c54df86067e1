//! The state of reading one plan.

use std::collections::HashMap;

use planc_front::Schemas;
use planc_front::building::{self, Binder, Relation, counted};
use planc_plan::{ColumnId, Diagnostic, Node, Param, ParamId, Plan, Result, Span, SubPlan, SubPlanId};
use planrun_abi::{IdVec, Value};

use crate::extensions::Extensions;
use crate::message::Field;
use crate::relation::Tables;

/// Builds one plan. Its methods are spread over `relation`, `expr` and `function`.
pub struct Reader<'d, 'u> {
    pub binder: Binder<'d, 'u>,
    pub extensions: Extensions<'d>,
    pub tables: Tables<'d>,
    pub params: IdVec<ParamId, Param>,
    /// The parameters by their number in the plan.
    pub param_ids: HashMap<u32, ParamId>,
    /// The values that the plan gives its parameters, as literals.
    pub bindings: HashMap<u32, Field<'d>>,
    /// The relations that were read so far, by their position in the plan.
    pub subtrees: HashMap<usize, SubPlanId>,
    /// The row outside each subquery around this point, outermost first.
    pub outer: Vec<Vec<ColumnId>>,
    /// The columns of the relations that have an anchor.
    pub anchors: HashMap<u32, Vec<ColumnId>>,
}

/// Rows, with the column at each position. The node may give more columns, and one may be at several positions.
#[derive(Clone)]
pub struct Rows {
    pub node: Node,
    pub columns: Vec<ColumnId>,
}

/// The plan that a `Plan` message describes.
pub fn read_plan<'d>(name: &str, field: &Field<'d>, binder: Binder<'d, '_>, schemas: &'d Schemas) -> Result<Plan> {
    let plan = field.message(&[
        "version",
        "extensionUrns",
        "extensionUris",
        "extensions",
        "relations",
        "parameterBindings",
        "expectedTypeUrls",
        "advancedExtensions",
    ])?;
    let bindings = plan.list("parameterBindings")?.into_iter().map(|binding| {
        let binding = binding.message(&["parameterAnchor", "value"])?;
        Ok((binding.number("parameterAnchor")?, binding.require("value")?.clone()))
    });
    let mut reader = Reader {
        binder,
        extensions: Extensions::read(&plan)?,
        tables: Tables::new(schemas),
        params: IdVec::default(),
        param_ids: HashMap::new(),
        bindings: bindings.collect::<Result<_>>()?,
        subtrees: HashMap::new(),
        outer: Vec::new(),
        anchors: HashMap::new(),
    };
    let mut root = None;
    for (ordinal, tree) in plan.list("relations")?.iter().enumerate() {
        let tree = tree.choice("`root` or `rel`")?;
        match &*tree.name {
            "rel" => {
                let Rows { node, columns } = reader.relation(&tree)?;
                let subplan = SubPlan { name: format!("relation_{ordinal}"), root: node, output: columns };
                reader.subtrees.insert(ordinal, reader.binder.subplans.push(subplan));
            }
            "root" if root.is_none() => root = Some(tree),
            "root" => return Err(Diagnostic::new(tree.span, "a plan has only one `root`").with_help("split the file")),
            _ => return Err(tree.unsupported("field")),
        }
    }
    let relations = plan.require("relations")?.span;
    let Relation { node, scope } =
        reader.root(&root.ok_or_else(|| Diagnostic::new(relations, "none of the relations is a `root`"))?)?;
    Ok(Plan { tables: reader.tables.list, params: reader.params, ..reader.binder.finish(name, node, scope) })
}

/// The one of `items` at `position`, which is written at `span`.
pub fn at_position<T: Copy>(items: &[T], position: usize, span: Span) -> Result<T> {
    items.get(position).copied().ok_or_else(|| {
        Diagnostic::new(span, format!("there is no field {position} among {}", counted(items.len(), "field")))
            .with_help("fields are counted from 0")
    })
}

impl Reader<'_, '_> {
    /// The same rows, as the binder takes them.
    pub fn named(&self, Rows { node, columns }: Rows) -> Relation {
        let field = |column| building::Field::new(&self.binder.columns[column].name, column);
        Relation { node, scope: columns.into_iter().map(field).collect() }
    }

    /// The value that the plan binds to a parameter of type `ty`, if it binds one.
    pub fn binding(&self, number: u32, ty: planrun_abi::SqlType) -> Result<Option<Value>> {
        let Some(field) = self.bindings.get(&number) else { return Ok(None) };
        let value = planc_catalog::coerce(self.literal(field)?, ty)?.as_literal().cloned();
        value.map(Some).ok_or_else(|| Diagnostic::new(field.span, format!("this is not a value of type {ty}")))
    }

    fn root(&mut self, field: &Field) -> Result<Relation> {
        let root = field.message(&["input", "names"])?;
        let (Rows { node, columns }, names) = (self.relation(root.require("input")?)?, root.list("names")?);
        if names.len() != columns.len() || columns.is_empty() {
            let (names, columns) = (counted(names.len(), "name"), counted(columns.len(), "column"));
            return Err(Diagnostic::new(root.span, format!("the result has {names} and {columns}")));
        }
        let fields = names.iter().zip(columns).map(|(name, column)| Ok(building::Field::new(name.text()?, column)));
        Ok(Relation { node, scope: fields.collect::<Result<_>>()? })
    }
}

impl From<Relation> for Rows {
    fn from(Relation { node, scope }: Relation) -> Self {
        Self { node, columns: scope.columns() }
    }
}

impl From<(Node, Vec<ColumnId>)> for Rows {
    fn from((node, columns): (Node, Vec<ColumnId>)) -> Self {
        Self { node, columns }
    }
}
