//! Recipes, and scripts that mcpx chooses or drafts.

use mcpx_wire::Json;
use serde_json::Value;

shapes! {
    pub struct RecipeParam {
        pub name: String,
        /// `string`, `number`, `integer`, `boolean`, `array`, `object` or `any`, or one with `[]`.
        #[serde(rename = "type")]
        pub kind: String,
        /// Absent if a value must be given.
        #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
        #[schemars(with = "Option<Value>")]
        pub default: Option<Json>,
        pub description: String,
    }
}

/// Keeps a `null` apart from no value.
fn present<'de, D: serde::Deserializer<'de>>(json: D) -> Result<Option<Json>, D::Error> {
    serde::Deserialize::deserialize(json).map(Some)
}
