//! The picture as one page that needs no other file.

use planrun_write::escape_html;

use super::{Picture, Step};

const STYLE: &str = "
:root { color-scheme: light dark; font: 14px system-ui, sans-serif; }
body { margin: 2em; }
ul { display: flex; justify-content: center; margin: 0; padding: 0; width: max-content; list-style: none; }
li { position: relative; display: flex; flex-direction: column; align-items: center; padding: 0 .5em; }
ul ul { position: relative; padding-top: 12px; }
ul ul li { padding-top: 12px; }
ul ul::before, ul ul li::before { content: ''; position: absolute; top: 0; left: 50%; height: 12px; border-left: 1px solid gray; }
ul ul li::after { content: ''; position: absolute; top: 0; left: 0; right: 0; border-top: 1px solid gray; }
ul ul li:first-child::after { left: 50%; }
ul ul li:last-child::after { right: 50%; }
div { max-width: 18em; padding: .5em .8em; border: 1px solid gray; border-radius: 6px; overflow-wrap: anywhere; }
code, small { display: block; margin-top: .2em; }
small { opacity: .75; }
details { margin-top: 2em; }
";

/// A page with a tree for each plan. The more of the time an operator took, the redder it is.
pub fn page(pictures: &[Picture<'_>]) -> String {
    let title = pictures.first().map(|picture| escape_html(&picture.title())).unwrap_or_default();
    let mut html = format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>{title}</title>\n<style>{STYLE}</style>\n"
    );
    for picture in pictures {
        let total =
            picture.profile.iter().flat_map(|profile| &profile.operators).map(|measured| measured.milliseconds).sum();
        html += &format!("<h1>{}</h1>\n<ul>", escape_html(&picture.title()));
        item(&picture.root(), total, &mut html);
        html += &format!(
            "</ul>\n<details><summary>Pipelines</summary><pre>{}</pre></details>\n",
            escape_html(&picture.pipelines())
        );
    }
    html + "</html>\n"
}

fn item(step: &Step<'_>, total: f64, html: &mut String) {
    let share = step.measured.filter(|_| total > 0.0).map_or(0.0, |measured| measured.milliseconds / total);
    let [name, detail, place] =
        [&step.operator.name, &step.operator.detail, &step.operator.place].map(|text| escape_html(text));
    *html += &format!(
        "<li><div style=\"background: rgb(230 70 40 / {:.2})\"><b>{name}</b><code>{detail}</code><small>{}</small><small>{place}</small></div>\n",
        0.8 * share,
        step.figures().join(" · ")
    );
    if !step.inputs.is_empty() {
        *html += "<ul>";
        step.inputs.iter().for_each(|input| item(input, total, html));
        *html += "</ul>";
    }
    *html += "</li>";
}
