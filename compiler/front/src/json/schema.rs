//! The JSON Schema of plans.

use serde_json::{Map, Value as Json, json};

use super::format::{ANY_STEP, ANYWHERE, DOCUMENT, Form, Key, OPS, Shape};
use crate::declare::OPTIONS;

/// The JSON Schema of a plan, for editors.
pub fn json_schema() -> String {
    let mut schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": "planc plan"});
    let steps = OPS.iter().map(|op| {
        let mut step = object(op, ANY_STEP);
        step["properties"]["op"] = json!({"const": op.name, "description": op.doc});
        step
    });
    let definitions = json!({"step": {"oneOf": steps.collect::<Vec<_>>()}});
    if let (Json::Object(schema), Json::Object(document)) = (&mut schema, object(&DOCUMENT, &[])) {
        schema.extend(document);
        schema.insert("definitions".into(), definitions);
    }
    schema["properties"]["version"]["const"] = 1.into();
    format!("{schema:#}\n")
}

fn object(form: &Form, shared: &[Key]) -> Json {
    let keys = || shared.iter().chain(form.keys).chain(ANYWHERE);
    let properties: Map<_, _> = keys().map(|key| (key.name.into(), described(shape(key.shape), key.doc))).collect();
    let required: Vec<_> = keys().filter(|key| key.required).map(|key| key.name).collect();
    json!({"description": form.doc, "type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn described(mut schema: Json, doc: &str) -> Json {
    schema["description"] = doc.into();
    schema
}

fn shape(of: Shape) -> Json {
    match of {
        Shape::Text => json!({"type": "string"}),
        Shape::Flag => json!({"type": "boolean"}),
        Shape::Number => json!({"type": "number", "minimum": 0}),
        Shape::Scalar => json!({"type": ["string", "number", "boolean", "null"]}),
        Shape::Word(words) => json!({"enum": words}),
        Shape::Step => json!({"$ref": "#/definitions/step"}),
        Shape::Object(form) => object(form, &[]),
        Shape::List(item) => json!({"type": "array", "items": shape(*item)}),
        Shape::Map(entry) => json!({"type": "object", "additionalProperties": shape(*entry)}),
        Shape::Either(shapes) => json!({"anyOf": shapes.iter().copied().map(shape).collect::<Vec<_>>()}),
        Shape::Options => {
            let options = OPTIONS.iter().map(|option| {
                (option.name.into(), described(json!({"type": option.json_type}), &format!("Takes {}.", option.takes)))
            });
            let remarks = ANYWHERE.iter().map(|key| (key.name.into(), shape(key.shape)));
            json!({"type": "object", "properties": options.chain(remarks).collect::<Map<_, _>>(), "additionalProperties": false})
        }
    }
}
