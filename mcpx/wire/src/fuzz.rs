use serde_json::Value;

use crate::headers::{self, HeaderParam};
use crate::{Frame, Lines, Message, Object, Question, Revision, content, method, translate};

const MESSAGES: &[&str] = &[
    r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"b":[1.10,"\"\\"]}}}"#,
    r#"{"jsonrpc":"2.0","method":"notifications/progress","params":null}"#,
    r#"{"jsonrpc":"2.0","id":"a","result":{"content":[{"type":"text","text":"}]"}]}}"#,
    r#"[{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"no","data":{}}}]"#,
];

#[test]
fn a_message_reads_back_from_its_one_line() {
    mcpx_fuzz::bytes(MESSAGES, |input| {
        let _ = (Message::split_batch(input), crate::outline_of(input));
        let message = Message::parse(input).unwrap_or_else(|it| Message::refusal(input, it));
        let line = message.to_line();
        assert!(!line.contains(['\n', '\r']));
        assert_eq!(Message::parse(line.as_bytes()).unwrap().to_line(), line);
    });
}

#[test]
fn a_stream_gives_the_same_lines_in_any_pieces() {
    mcpx_fuzz::bytes(&[&MESSAGES.join("\r\n\n"), "a\n \nb"], |input| {
        let read = |size| {
            let mut lines = Lines::default();
            let reads = input.chunks(size).chain([&[][..]]);
            Vec::from_iter(reads.flat_map(|read| lines.push(read)).map(|it| match it {
                Frame::Whole(line) => line,
                Frame::TooLarge(_) => unreachable!(),
            }))
        };
        assert_eq!(read(7), read(usize::MAX));
    });
}

#[test]
fn any_header_value_decodes_to_what_was_encoded() {
    mcpx_fuzz::text(&["plain", "=?base64?w6k=?=", " é\n"], |text| {
        let _ = headers::decode(text.as_bytes());
        let value = headers::encode(text);
        assert_eq!(headers::decode(value.as_bytes()).unwrap(), text);
    });
}

fn objects(samples: &[&str], check: impl Fn(Object)) {
    mcpx_fuzz::bytes(samples, |input| {
        serde_json::from_slice(input).into_iter().for_each(&check);
    });
}

#[test]
fn any_tool_marks_only_valid_headers() {
    let tool = r#"{"inputSchema":{"type":"object","properties":{"a":{"type":["string","null"],"x-mcp-header":"A"},
        "b":{"properties":{"c":{"type":"integer","x-mcp-header":"C"},"d":{"anyOf":[{"const":1}]}}}}},"a":"x","b":{"c":1e2}}"#;
    objects(&[tool], |tool| {
        for marked in HeaderParam::of(&tool).unwrap_or_default() {
            assert!(marked.header.bytes().all(|byte| byte.is_ascii_graphic()));
            let _ = marked.value(&tool);
        }
    });
}

#[test]
fn any_result_translates_to_any_revision() {
    let results = [
        r#"{"resultType":"complete","content":[{"type":"audio","data":"AA==","mimeType":"audio/wav"},
            {"type":"resource_link","uri":"a://b","name":"b"},{"type":"text","text":"t"}],"structuredContent":[1],"isError":true,"_meta":{"a":1}}"#,
        r#"{"tools":[{"name":"a","inputSchema":{"type":"object","properties":{"b":true}},"outputSchema":{"type":"array"},"execution":{}}],"ttlMs":1}"#,
        r#"{"messages":[{"role":"user","content":{"type":"audio"}}]}"#,
    ];
    objects(&results, |result| {
        let _ = content::text_of(&result);
        for revision in Revision::ALL {
            for method in [
                &method::TOOLS_CALL,
                &method::TOOLS_LIST,
                &method::PROMPTS_GET,
            ] {
                let inner = translate::result_from(revision, result.clone());
                translate::result_for(revision, method, inner);
            }
        }
    });
}

#[test]
fn any_question_and_answer_translate_to_any_revision() {
    let questions = [
        r#"{"method":"elicitation/create","params":{"mode":"form","message":"m","requestedSchema":{"type":"object","required":["a"],"properties":{
            "a":{"type":"array","items":{"anyOf":[{"const":"x","title":"X"}]},"default":["x"]},"b":{"type":"string","oneOf":[{"const":"y","title":"Y"}]},
            "c":{"type":"array","items":{"enum":["z"]}}}}},"action":"accept","content":{"a":"x, y","b":"y"}}"#,
        r#"{"method":"elicitation/create","params":{"mode":"url","url":"http://a"},"action":"cancel"}"#,
        r#"{"method":"sampling/createMessage","params":{"tools":[],"messages":[{"role":"user","content":[{"type":"audio"},{"type":"text","text":"t"}]}]},
            "role":"assistant","content":[{"type":"text","text":"t"},{"type":"tool_use"}]}"#,
    ];
    objects(&questions, |both| {
        let Some(question) = Question::from_input_request(&both) else {
            return;
        };
        crate::elicitation_host(&question.params);
        for revision in Revision::ALL {
            let _ = question.require(revision, &both);
            translate::question_for(revision, &question, "id");
            let answer = translate::answer_from(revision, &question, both.clone());
            translate::answer_for(revision, &question, answer);
        }
    });
}

#[test]
fn any_schema_can_be_checked() {
    let samples = [
        r#"{"type":["object","null"],"required":["a"],"properties":{"a":{"items":{"minLength":1,"enum":[1]},"multipleOf":0}},"anyOf":[true],"$defs":{"b":{"not":{}}}}"#,
        r#"{"$schema":"http://json-schema.org/draft-04/schema#","items":[{"exclusiveMinimum":true,"type":"file"}],"additionalItems":false}"#,
    ];
    objects(&samples, |given| drop(crate::schema::check(&given)));
}

#[test]
fn json_that_serde_reads_is_never_too_deep() {
    mcpx_fuzz::bytes(MESSAGES, |input| {
        let is_shallow = crate::check_depth(input).is_ok();
        assert!(is_shallow || serde_json::from_slice::<Value>(input).is_err());
    });
}

/// It would take minutes, if each property copied the names above it.
#[test]
fn a_long_name_may_have_many_properties_below_it() {
    let properties = Value::from_iter((0..100_000).map(|n| (n.to_string(), true)));
    let outer = Object::new().with(
        &"a".repeat(4 << 20),
        &Object::new().with("properties", &properties),
    );
    let schema = Object::new()
        .with("title", "x-mcp-header")
        .with("properties", &outer);
    assert_eq!(
        HeaderParam::of(&Object::new().with("inputSchema", &schema)).unwrap(),
        Vec::new()
    );
}
