//! A program whose command lines are declared as tools.

use mcpx_wire::named_enum;
use serde_json::Value as Json;

use super::Program;
use crate::timeout::Timeout;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Adapter {
    /// The program, with the arguments that lead every command line.
    pub program: Program,
    pub tools: Vec<AdapterTool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AdapterTool {
    pub name: String,
    pub description: Option<String>,
    pub args: Vec<String>,
    pub params: Vec<AdapterParam>,
    /// The parameter that is the program's input, and no argument.
    pub stdin: Option<String>,
    pub prints_json: bool,
    pub timeout: Timeout,
    /// Whether the program takes `--` to mean that no option follows.
    pub has_end_of_options: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AdapterParam {
    pub name: String,
    pub description: Option<String>,
    /// The type of the value or, if the parameter repeats, of each item.
    pub kind: ParamType,
    pub is_required: bool,
    pub flag: Option<String>,
    pub default: Option<Json>,
    /// The allowed values, or empty if any will do.
    pub choices: Vec<Json>,
    pub repeats: bool,
}

named_enum! {
    ParamType {
        String = "string",
        Integer = "integer",
        Number = "number",
        Boolean = "boolean",
        Object = "object",
    }
}

impl ParamType {
    pub fn fits(self, value: &Json) -> bool {
        match self {
            Self::String => value.is_string(),
            Self::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            Self::Number => value.is_number(),
            Self::Boolean => value.is_boolean(),
            Self::Object => value.is_object(),
        }
    }
}
