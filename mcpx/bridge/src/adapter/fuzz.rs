//! Command lines are made here, and never run.

use mcpx_config::{AdapterParam, AdapterTool, ParamType, Timeout};

use super::Invocation;

#[test]
fn no_arguments_put_an_option_of_their_own_on_a_command_line() {
    let param = |name: &str, kind, flag: Option<&str>| AdapterParam {
        name: name.to_owned(),
        description: None,
        kind,
        is_required: false,
        flag: flag.map(str::to_owned),
        default: None,
        choices: Vec::new(),
        repeats: name == "files",
    };
    let tool = AdapterTool {
        name: "t".to_owned(),
        description: None,
        args: Vec::new(),
        params: vec![
            param("files", ParamType::String, None),
            param("count", ParamType::Integer, None),
            param("all", ParamType::Boolean, Some("--own")),
            param("shape", ParamType::Object, Some("--own=")),
            param("input", ParamType::String, None),
        ],
        stdin: Some("input".to_owned()),
        prints_json: false,
        timeout: Timeout::default(),
        has_end_of_options: false,
    };
    let sample = r#"{"files":["a b","-"],"count":1e2,"all":true,"shape":{"a":-1},"input":"-i"}"#;
    mcpx_fuzz::text(&[sample], |text| {
        if let Ok(given) = serde_json::from_str(text)
            && let Ok(invocation) = Invocation::of(&tool, &given)
        {
            for word in invocation.args {
                let is_option = word.starts_with('-') && word != "-";
                assert!(!word.contains('\0') && (!is_option || word.starts_with("--own")));
            }
        }
    });
}
