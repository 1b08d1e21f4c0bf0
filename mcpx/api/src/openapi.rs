//! Generates the OpenAPI document from the op table.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use crate::{Document, ErrorBody, JSON, Op, Route, VERSION, ops};

pub fn document() -> Document {
    let mut settings = SchemaSettings::draft2020_12();
    settings.definitions_path = "/components/schemas".into();
    let mut schemas = settings.into_generator();
    let mut paths = json!({});
    macro_rules! describe {
        ($($op:ident, $name:ident: $method:ident $path:literal ($request:ty) -> $response:ty, $access:ident, $summary:literal;)*) => {
            $(paths[$path][stringify!($method).to_lowercase()] = operation(
                &ops::$op::ROUTE,
                Shape::of::<<ops::$op as Op>::Request>(),
                Shape::of::<<ops::$op as Op>::Response>(),
                &mut schemas,
            );)*
        };
    }
    crate::with_ops!(describe);
    let components = json!({
        "schemas": schemas.take_definitions(true),
        "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
    });
    let members = [
        ("openapi", json!("3.1.0")),
        ("info", json!({ "title": "mcpx", "version": VERSION })),
        ("paths", paths),
        ("components", components),
        ("security", json!([{ "token": [] }, {}])),
    ];
    Document::from_iter(members.map(|(key, value)| (key.to_owned(), value)))
}

/// The schema functions of one type. With them, the code that describes an op need not be generic.
#[derive(Clone, Copy)]
struct Shape {
    whole: fn(&mut SchemaGenerator) -> Schema,
    reference: fn(&mut SchemaGenerator) -> Schema,
}

impl Shape {
    fn of<T: JsonSchema>() -> Self {
        Self {
            whole: T::json_schema,
            reference: SchemaGenerator::subschema_for::<T>,
        }
    }

    fn media_types(self) -> Vec<String> {
        let schema = (self.whole)(&mut SchemaGenerator::default()).to_value();
        serde_json::from_value(schema["x-media-types"].clone())
            .unwrap_or_else(|_| vec![JSON.to_owned()])
    }

    fn content(self, schemas: &mut SchemaGenerator) -> Value {
        let described = json!({ "schema": (self.reference)(schemas) });
        let media = self.media_types().into_iter();
        media.map(|name| (name, described.clone())).collect()
    }
}

/// The media types of `T`, the default first: JSON, unless its schema has `x-media-types`.
pub fn media_types<T: JsonSchema>() -> Vec<String> {
    Shape::of::<T>().media_types()
}

fn operation(
    route: &Route,
    request: Shape,
    response: Shape,
    schemas: &mut SchemaGenerator,
) -> Value {
    let mut operation = json!({
        "operationId": route.name,
        "summary": route.summary,
        "responses": {
            "200": { "description": "Success", "content": response.content(schemas) },
            "default": {
                "description": "4xx for the caller's fault, 502 or 504 for a server's",
                "content": Shape::of::<ErrorBody>().content(schemas),
            },
        },
    });
    let text = json!({ "type": "string" });
    let in_path =
        |(_, name)| json!({ "name": name, "in": "path", "required": true, "schema": text });
    let mut parameters: Vec<_> = route.parameters().map(in_path).collect();
    if route.has_body() {
        operation["requestBody"] = json!({ "content": request.content(schemas) });
    } else {
        let query = (request.whole)(schemas).to_value();
        let required = query["required"].as_array();
        for (name, schema) in query["properties"].as_object().into_iter().flatten() {
            let required = required.is_some_and(|names| names.contains(&json!(name)));
            let parameter =
                json!({ "name": name, "in": "query", "required": required, "schema": schema });
            parameters.push(parameter);
        }
    }
    operation["parameters"] = parameters.into();
    operation
}
