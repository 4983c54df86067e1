//! The driver's first half: from source files to optimised plans.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use planc_front::{Language, Schemas};
use planc_optimise::{Observed, Settings, Statistics};
use planc_plan::{Node, Op, Plan, SourceFile, SourceId, Sources};
use planrun::{OperatorProfile, Profile, TableSchema};
use planrun_tables::Files;

use crate::embedded::Estimates;
use crate::error::within;
use crate::inference::Inference;
use crate::request::Request;
use crate::{Options, Result, Source, analyze, evaluate, with_deep_stack};

/// Plans that are checked and optimised, ready to become one image.
pub struct Project {
    pub(crate) sources: Sources,
    /// Each with what would compile it again.
    pub(crate) plans: Vec<(Request, Plan)>,
    pub(crate) options: Options,
    /// The sources, if they came from files.
    paths: Vec<PathBuf>,
    /// The data that gave declarations or statistics. It keeps what was read from a pipe, for a run that follows.
    data: Vec<Files>,
}

impl Project {
    /// Reads, checks and optimises the plans in some files, each a source or an image.
    pub fn open(paths: &[PathBuf], options: &Options) -> Result<Self> {
        Ok(Self { paths: paths.to_vec(), ..Self::prepare(Request::read_all(paths, options)?, options)? })
    }

    /// Checks and optimises plans, with declarations in place of the options' schema files.
    pub fn new(plans: Vec<Source>, schemas: Vec<Source>, options: &Options) -> Result<Self> {
        let schemas: Vec<_> = schemas.into_iter().map(Arc::new).collect();
        Self::prepare(plans.into_iter().map(|plan| Request::new(plan, &schemas, options)).collect(), options)
    }

    /// The tables that the plans read, each once.
    pub fn tables(&self) -> Vec<TableSchema> {
        let mut tables: Vec<TableSchema> = Vec::new();
        for (_, plan) in &self.plans {
            visit(plan, &mut |node| {
                if let Op::Scan { table, .. } = *node.op
                    && !tables.contains(&plan.tables[table].schema.as_stored())
                {
                    tables.push(plan.tables[table].schema.as_stored());
                }
            });
        }
        tables
    }

    /// Every file that was read, and every folder where a new file would change the result.
    pub fn inputs(&self) -> Vec<&Path> {
        let data = self.data.iter().flat_map(|files| files.paths().chain(files.folders()));
        self.paths.iter().map(PathBuf::as_path).chain(self.options.files()).chain(data).collect()
    }

    /// Reads a profile, which must be of one of the plans.
    pub fn read_profile(&self, path: &Path) -> Result<Profile> {
        let Source { name, text } = Source::read(path)?;
        let faulty = |fault: &dyn std::fmt::Display| planrun::Error::plan(format!("cannot use {name}: {fault}"));
        let profile = Profile::from_json(&text).map_err(|error| faulty(&error))?;
        if self.plans.iter().all(|(_, plan)| plan.name != profile.plan) {
            return Err(faulty(&format_args!("it is a profile of another plan, `{}`", profile.plan)).into());
        }
        Ok(profile)
    }

    fn prepare(requests: Vec<Request>, options: &Options) -> Result<Self> {
        with_deep_stack(|| {
            let mut project = Self::bind(requests, options)?;
            project.optimise()?;
            Ok(project)
        })
    }

    fn bind(requests: Vec<Request>, options: &Options) -> Result<Self> {
        let file = |source: &Source| SourceFile::new(&source.name, &source.text);
        let mut sources: Sources = requests.iter().map(|request| file(&request.source)).collect();
        let mut inference = Inference::new(&options.locations);
        let mut plans: Vec<(Request, Plan)> = Vec::new();
        // Neighbours mostly see the same declarations, which are then read once.
        let (mut declared, mut declaring) = (Schemas::default(), Vec::new());
        for (id, mut request) in sources.ids().collect::<Vec<SourceId>>().into_iter().zip(requests) {
            let name = request.source.plan_name();
            if plans.iter().any(|(_, plan)| plan.name.eq_ignore_ascii_case(name)) {
                return Err(
                    planrun::Error::usage(format!("two plans are both named `{name}`\nhelp: rename one")).into()
                );
            }
            if request.schemas != declaring {
                (declared, declaring) = (Schemas::default(), request.schemas.clone());
                for schema in &declaring {
                    let id = sources.push(file(schema));
                    within(&sources, declared.add_file(&sources, id))?;
                }
            }
            let language = request.source.language();
            let plan = if language == Language::Json && planc_substrait::is_substrait(&sources, id) {
                planc_substrait::bind(name, &sources, id, &declared)
            } else {
                planc_front::bind(name, &sources, id, language, &declared, &mut |name| Ok(inference.table(name)))
            };
            request.schemas.extend(inference.finish_plan()?.map(Arc::new));
            plans.push((request, within(&sources, plan)?));
        }
        Ok(Self { sources, plans, options: options.clone(), paths: Vec::new(), data: inference.into_files() })
    }

    fn optimise(&mut self) -> Result<()> {
        let fresh = self.statistics()?;
        let profile = self.options.profile.as_deref().map(|path| self.read_profile(path)).transpose()?;
        let failure = RefCell::new(None);
        let evaluate = |exprs: &[_]| {
            evaluate::evaluate(&self.sources, exprs).unwrap_or_else(|error| {
                failure.replace(Some(error));
                vec![None; exprs.len()]
            })
        };
        for (request, plan) in &mut self.plans {
            let kept = request.estimates.take().filter(|_| fresh.is_none());
            let statistics = fresh.as_ref().or(kept.as_ref().map(|kept| &kept.counts));
            let measured = profile.as_ref().filter(|profile| profile.plan == plan.name).map(observed_rows);
            let observed = measured.as_ref().or(kept.as_ref().map(|kept| &kept.rows));
            let settings = Settings { statistics, observed, any_order: request.any_order, evaluate: &evaluate };
            within(&self.sources, planc_optimise::optimise(plan, &settings))?;
            request.estimates = (statistics.is_some() || observed.is_some()).then(|| Estimates::of(plan, statistics));
        }
        failure.take().map_or(Ok(()), Err)
    }

    fn statistics(&mut self) -> Result<Option<Statistics>> {
        if let Some(path) = &self.options.statistics {
            let Source { name, text } = Source::read(path)?;
            return Ok(Some(
                Statistics::from_json(&text).map_err(|fault| planrun::Error::plan(format!("{name}: {fault}")))?,
            ));
        }
        if !self.options.analyze || !self.options.has_data() {
            return Ok(None);
        }
        let locations = &self.options.locations;
        let with_files = |table| Some((planrun_tables::find(&table, locations).ok()?, table));
        let (files, tables): (Vec<_>, Vec<_>) = self.tables().into_iter().filter_map(with_files).unzip();
        self.data.extend(files);
        (!tables.is_empty()).then(|| analyze(&tables, locations)).transpose()
    }
}

/// The rows that a run saw. Of operators that share a signature, the one nearest the result counts.
fn observed_rows(profile: &Profile) -> Observed {
    let known =
        |operator: &OperatorProfile| Some((u64::from_str_radix(&operator.signature, 16).ok()?, operator.all_rows?));
    profile.operators.iter().rev().filter_map(known).collect()
}

/// Visits every node of a plan, each before its inputs.
pub(crate) fn visit<'a>(plan: &'a Plan, visit: &mut dyn FnMut(&'a Node)) {
    plan.subplans.iter().map(|subplan| &subplan.root).chain([&plan.root]).for_each(|root| root.visit(visit));
}
