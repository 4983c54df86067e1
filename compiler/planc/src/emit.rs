//! The driver's second half: from optimised plans to what is written.

use planc_codegen::{Image, Product};
use planc_plan::{Plan, SourceFile, Sources};
use planrun::{Error, Profile};

use crate::embedded::{Embedded, EmbeddedPlan};
use crate::error::within;
use crate::picture::{self, Picture};
use crate::request::Request;
use crate::{Emit, Project, Result, Source, c_header, executable, link, strip, with_deep_stack};

impl Project {
    /// Compiles the plans.
    pub fn emit(&self, emit: Emit) -> Result<Vec<u8>> {
        with_deep_stack(|| {
            let architecture = self.options.targets.architecture();
            let stripped =
                |bytes: Vec<u8>| if self.options.strip { strip::strip(architecture, &bytes) } else { Ok(bytes) };
            let shared = || Result::Ok(stripped(link::shared(architecture, &self.generate(Product::Object)?)?)?);
            Ok(match emit {
                Emit::Plan => self.only_plan().map(planc_front::print)?.into_bytes(),
                Emit::SharedObject => shared()?,
                Emit::Object => stripped(link::relocatable(architecture, &self.generate(Product::Object)?)?)?,
                Emit::Executable => {
                    let runtime = executable::Runtime::read(&self.options.runtime_path()?, architecture)?;
                    runtime.attach(&shared()?)?
                }
                Emit::LlvmIr => self.generate(Product::Ir)?.concat(),
                Emit::Asm => self.generate(Product::Assembly)?.concat(),
            })
        })
    }

    /// The C header for the object of these plans.
    pub fn c_header(&self) -> Result<String> {
        self.with_image(|image| c_header::print(&image.header_symbol(), &image.interfaces()))
    }

    /// Each plan's operators and pipelines as text, with what a profile measured.
    pub fn explain(&self, profile: Option<&Profile>) -> Result<String> {
        self.with_image(|image| {
            image.plans.iter().map(|plan| Picture::new(plan, profile).text()).collect::<Vec<_>>().join("\n")
        })
    }

    /// The same as a page of HTML.
    pub fn explain_as_html(&self, profile: Option<&Profile>) -> Result<String> {
        self.with_image(|image| {
            picture::page(&image.plans.iter().map(|plan| Picture::new(plan, profile)).collect::<Vec<_>>())
        })
    }

    fn only_plan(&self) -> Result<&Plan> {
        match &self.plans[..] {
            [(_, plan)] => Ok(plan),
            _ => Err(Error::usage("a plan file holds one plan\nhelp: give `--emit plan` one source").into()),
        }
    }

    fn generate(&self, product: Product) -> Result<Vec<Vec<u8>>> {
        self.with_image(|image| Image { embedded: &self.embedded().encode(), ..image }.compile(product))
    }

    /// Lowers the plans, for `work` on an image that has nothing embedded.
    pub(crate) fn with_image<T: Send>(&self, work: impl FnOnce(Image<'_>) -> T + Send) -> Result<T> {
        with_deep_stack(|| {
            let portable = self.sources.iter().map(|file| Source::portable(&file.name, &file.text));
            let sources: Sources = portable.map(|source| SourceFile::new(source.name, source.text)).collect();
            let plans = self.plans.iter().map(|(_, plan)| {
                let signature = Box::new(|node: &_| planc_optimise::signature(plan, node));
                within(&self.sources, planc_pipelines::lower(plan, &sources, signature))
            });
            Ok(work(Image {
                name: self.plans.first().map_or("empty", |(_, plan)| &plan.name),
                plans: &plans.collect::<Result<Vec<_>>>()?,
                sources: &sources,
                embedded: &[],
                levels: self.options.targets.levels(),
                optimisation: self.options.optimisation,
            }))
        })
    }

    fn embedded(&self) -> Embedded {
        let portable = |source: &Source| Source::portable(&source.name, &source.text);
        let mut schemas = Vec::new();
        let mut position = |schema: Source| {
            schemas.iter().position(|known| *known == schema).unwrap_or_else(|| {
                schemas.push(schema);
                schemas.len() - 1
            })
        };
        let embed = |(request, plan): &(Request, Plan)| EmbeddedPlan {
            source: portable(&request.source),
            schemas: request.schemas.iter().map(|schema| position(portable(schema))).collect(),
            any_order: request.any_order,
            estimates: request.estimates.clone(),
            optimised: planc_front::print(plan),
        };
        let plans = self.plans.iter().map(embed).collect();
        Embedded { version: Embedded::VERSION, schemas, plans }
    }
}
