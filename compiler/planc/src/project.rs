//! The driver: from source files, through optimised plans, to what is emitted.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use planc_codegen::{Image, Product};
use planc_front::{Language, Schemas};
use planc_optimise::{Settings, Statistics};
use planc_pipelines::Pipelines;
use planc_plan::{Op, Plan, SourceFile, SourceId, Sources};
use planrun::{Locations, TableSchema};
use planrun_abi::TableOptions;
use planrun_tables::Files;
use serde::{Deserialize, Serialize};

use crate::embedded::{Embedded, EmbeddedPlan};
use crate::error::within;
use crate::{Emit, Options, Result, analyze, evaluate, link, with_deep_stack};

/// A longer source file is refused.
const LONGEST_SOURCE: u64 = 64 << 20;

/// A plan, query or schema file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    /// Its path. The extension tells JSON from SQL, and the rest of the file name names a plan.
    pub name: String,
    /// Its text.
    pub text: String,
}

/// Plans that are checked and optimised, ready to become one image.
pub struct Project {
    sources: Sources,
    plans: Vec<(SourceId, Plan)>,
    /// The declarations, those that were taken from data files included.
    schemas: Vec<Source>,
    options: Options,
    /// Keeps what was read from a pipe, for a run that follows.
    _inferred: Vec<Files>,
}

impl Source {
    /// Reads a file: UTF-8, unless it starts with a byte-order mark.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| {
            std::io::Read::read_to_end(&mut std::io::Read::take(file, LONGEST_SOURCE + 1), &mut bytes)
        });
        read.map_err(|error| planrun::Error::io(format_args!("read {name}"), &error))?;
        if bytes.len() as u64 > LONGEST_SOURCE {
            return Err(planrun::Error::plan(format!(
                "{name} is longer than the limit of {} MiB",
                LONGEST_SOURCE >> 20
            ))
            .into());
        }
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            let line = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0) + 1;
            return Err(planrun::Error::plan(format!(
                "{name}, line {line}, is not UTF-8\nhelp: save the file as UTF-8"
            ))
            .into());
        }
        Ok(Self { text: text.into_owned(), name })
    }

    /// The name of the plan in it.
    pub fn plan_name(&self) -> &str {
        let stem = Path::new(&self.name).file_stem().and_then(|stem| stem.to_str()).unwrap_or(&self.name);
        stem.strip_suffix(".plan").unwrap_or(stem)
    }

    fn language(&self) -> Language {
        let extension = Path::new(&self.name).extension().unwrap_or_default().to_ascii_lowercase();
        let is_json = extension != "sql"
            && (extension == "json" || extension == "jsonc" || self.text.trim_start().starts_with('{'));
        if is_json { Language::Json } else { Language::Sql }
    }

    /// The same file under the name that an image keeps, which says nothing of the machine that compiled it.
    fn portable(name: &str, text: &str) -> Self {
        let path = Path::new(name);
        let name = if path.is_absolute() { path.file_name().map_or(path, Path::new) } else { path };
        Self { name: name.display().to_string(), text: text.into() }
    }
}

impl Project {
    /// Reads, checks and optimises the plans in some files.
    pub fn open(paths: &[PathBuf], options: &Options) -> Result<Self> {
        let read = |paths: &[PathBuf]| paths.iter().map(|path| Source::read(path)).collect::<Result<Vec<_>>>();
        Self::new(read(paths)?, read(&options.schemas)?, options)
    }

    /// Checks and optimises plans, with declarations in place of the options' schema files.
    pub fn new(plans: Vec<Source>, schemas: Vec<Source>, options: &Options) -> Result<Self> {
        with_deep_stack(|| {
            let mut project = Self::bind(&plans, schemas, options)?;
            project.optimise()?;
            Ok(project)
        })
    }

    /// The tables that the plans read, each once.
    pub fn tables(&self) -> Vec<TableSchema> {
        let mut tables: Vec<TableSchema> = Vec::new();
        for (_, plan) in &self.plans {
            for root in plan.subplans.iter().map(|subplan| &subplan.root).chain([&plan.root]) {
                root.visit(&mut |node| {
                    if let Op::Scan { table, .. } = *node.op
                        && !tables.contains(&plan.tables[table].schema)
                    {
                        tables.push(plan.tables[table].schema.clone());
                    }
                });
            }
        }
        tables
    }

    /// Compiles the plans.
    pub fn emit(&self, emit: Emit) -> Result<Vec<u8>> {
        with_deep_stack(|| {
            let architecture = self.options.targets.architecture();
            Ok(match emit {
                Emit::Plan => self.only_plan().map(planc_front::print)?.into_bytes(),
                Emit::SharedObject => link::shared(architecture, &self.generate(Product::Object)?)?,
                Emit::Object => link::relocatable(architecture, &self.generate(Product::Object)?)?,
                Emit::LlvmIr => self.generate(Product::Ir)?.concat(),
                Emit::Asm => self.generate(Product::Assembly)?.concat(),
            })
        })
    }

    /// The pipelines of each plan, as text.
    pub fn explain(&self) -> Result<String> {
        with_deep_stack(|| {
            let sources = self.portable_sources();
            let print = |pipelines: &Pipelines<'_>| {
                format!("plan {}\n{}", pipelines.plan.name, pipelines.print(planc_front::print_expr))
            };
            Ok(self.lower(&sources)?.iter().map(print).collect::<Vec<_>>().join("\n"))
        })
    }

    fn bind(plans: &[Source], mut schemas: Vec<Source>, options: &Options) -> Result<Self> {
        let sources: Sources =
            plans.iter().chain(&schemas).map(|source| SourceFile::new(&source.name, &source.text)).collect();
        let mut declared = Schemas::default();
        sources.ids().skip(plans.len()).try_for_each(|file| within(&sources, declared.add_file(&sources, file)))?;

        let mut inference = Inference { locations: &options.locations, tables: Vec::new(), failure: None };
        let mut bound: Vec<(SourceId, Plan)> = Vec::new();
        for (file, source) in sources.ids().zip(plans) {
            let name = source.plan_name();
            if bound.iter().any(|(_, plan)| plan.name.eq_ignore_ascii_case(name)) {
                return Err(
                    planrun::Error::usage(format!("two sources are both named `{name}`\nhelp: rename one")).into()
                );
            }
            let plan = planc_front::bind(name, &sources, file, source.language(), &declared, &mut |table| {
                Ok(inference.table(table))
            });
            inference.failure.take().map_or(Ok(()), Err)?;
            bound.push((file, within(&sources, plan)?));
        }
        if !inference.tables.is_empty() {
            let text = inference.tables.iter().map(|(table, _)| planc_front::print_table(table) + "\n").collect();
            schemas.push(Source { name: "inferred.sql".into(), text });
        }
        let files = inference.tables.into_iter().map(|(_, files)| files).collect();
        Ok(Self { sources, plans: bound, schemas, options: options.clone(), _inferred: files })
    }

    fn optimise(&mut self) -> Result<()> {
        let statistics = self.statistics()?;
        let failure = RefCell::new(None);
        let evaluate = |exprs: &[_]| {
            evaluate::evaluate(&self.sources, exprs).unwrap_or_else(|error| {
                failure.replace(Some(error));
                vec![None; exprs.len()]
            })
        };
        let settings = Settings {
            statistics: statistics.as_ref(),
            observed: None,
            any_order: self.options.any_order,
            evaluate: &evaluate,
        };
        self.plans
            .iter_mut()
            .try_for_each(|(_, plan)| within(&self.sources, planc_optimise::optimise(plan, &settings)))?;
        failure.take().map_or(Ok(()), Err)
    }

    fn statistics(&self) -> Result<Option<Statistics>> {
        if let Some(path) = &self.options.statistics {
            let Source { name, text } = Source::read(path)?;
            return Ok(Some(
                Statistics::from_json(&text).map_err(|fault| planrun::Error::plan(format!("{name}: {fault}")))?,
            ));
        }
        let locations = &self.options.locations;
        let found: Vec<_> = self
            .tables()
            .into_iter()
            .filter(|table| self.options.analyze && planrun_tables::find(table, locations).is_ok())
            .collect();
        (!found.is_empty()).then(|| analyze(&found, locations)).transpose()
    }

    fn only_plan(&self) -> Result<&Plan> {
        match &self.plans[..] {
            [(_, plan)] => Ok(plan),
            _ => Err(planrun::Error::usage("a plan file holds one plan\nhelp: give `--emit plan` one source").into()),
        }
    }

    fn portable_sources(&self) -> Sources {
        self.sources
            .iter()
            .map(|file| Source::portable(&file.name, &file.text))
            .map(|source| SourceFile::new(source.name, source.text))
            .collect()
    }

    fn lower<'a>(&'a self, sources: &'a Sources) -> Result<Vec<Pipelines<'a>>> {
        self.plans.iter().map(|(_, plan)| within(&self.sources, planc_pipelines::lower(plan, sources))).collect()
    }

    fn generate(&self, product: Product) -> Result<Vec<Vec<u8>>> {
        let sources = self.portable_sources();
        let plan = |(file, plan): &(SourceId, Plan)| EmbeddedPlan {
            source: Source::portable(&sources[*file].name, &sources[*file].text),
            optimised: planc_front::print(plan),
        };
        let embedded = Embedded {
            version: Embedded::VERSION,
            schemas: self.schemas.iter().map(|source| Source::portable(&source.name, &source.text)).collect(),
            plans: self.plans.iter().map(plan).collect(),
            any_order: self.options.any_order,
        };
        let image = Image {
            name: self.plans.first().map_or("empty", |(_, plan)| &plan.name),
            plans: &self.lower(&sources)?,
            sources: &sources,
            embedded: &embedded.encode(),
            levels: self.options.targets.levels(),
            optimisation: self.options.optimisation,
        };
        Ok(image.compile(product))
    }
}

/// Takes the tables that nothing declares from their files.
struct Inference<'a> {
    locations: &'a Locations,
    tables: Vec<(TableSchema, Files)>,
    /// A fault in the data, which is reported as that and not as a mistake in the plan.
    failure: Option<planrun::Error>,
}

impl Inference<'_> {
    fn table(&mut self, name: &str) -> Option<TableSchema> {
        let is_it = |other: &str| other.to_lowercase() == name.to_lowercase();
        if let Some((table, _)) = self.tables.iter().find(|(table, _)| is_it(&table.name)) {
            return Some(table.clone());
        }
        if self.locations.data.is_none() && !self.locations.tables.iter().any(|(given, _)| is_it(given)) {
            return None;
        }
        let unknown = TableSchema { name: name.into(), columns: Vec::new(), options: TableOptions::default() };
        let found = planrun_tables::find(&unknown, self.locations)
            .and_then(|files| Ok((planrun_tables::infer(name, &files)?, files)));
        self.tables.push(found.map_err(|error| self.failure = Some(error)).ok()?);
        self.tables.last().map(|(table, _)| table.clone())
    }
}
