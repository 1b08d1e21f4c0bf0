use serde_json::{Value, json};

use super::*;
use crate::Revision::*;
use crate::{Method, Object, Question, Revision, RpcError, method};

fn object(value: &Value) -> Object {
    serde_json::from_str(&value.to_string()).unwrap()
}

fn value(object: &Object) -> Value {
    serde_json::to_value(object).unwrap()
}

fn translated(revision: Revision, method: &Method, result: &Value) -> Value {
    value(&result_for(revision, method, object(result)))
}

#[test]
fn newer_blocks_become_ones_that_an_older_caller_has() {
    let audio = json!({"type": "audio", "data": "AA==", "mimeType": "audio/wav"});
    let link = json!({"name": "a", "type": "resource_link", "uri": "x://a"});
    let result =
        json!({"content": [audio, link, {"type": "later"}], "structuredContent": {"n": 1}});
    assert_eq!(
        translated(V2025_06_18, &method::TOOLS_CALL, &result),
        result
    );
    assert_eq!(
        translated(V2024_11_05, &method::TOOLS_CALL, &result)["content"],
        json!([
            {"type": "resource", "resource": {"uri": "mcpx:audio", "mimeType": "audio/wav", "blob": "AA=="}},
            {"type": "text", "text": link.to_string()},
            {"type": "later"},
            {"type": "text", "text": "{\"n\":1}"},
        ])
    );
}

#[test]
fn structured_content_is_not_repeated_where_the_text_has_it() {
    let result = json!({"content": [{"type": "text", "text": "{ \"n\": 1 }"}], "structuredContent": {"n": 1}});
    assert_eq!(
        translated(V2025_03_26, &method::TOOLS_CALL, &result),
        result
    );
}

#[test]
fn structure_that_is_no_object_is_wrapped_before_2026() {
    let result = json!({"content": [], "structuredContent": [1]});
    let older = translated(V2025_11_25, &method::TOOLS_CALL, &result);
    assert_eq!(older["structuredContent"], json!({"result": [1]}));
    let tool = json!({"name": "t", "inputSchema": {"properties": {"x": true}}, "outputSchema": {"type": "array"}});
    assert_eq!(
        translated(V2025_11_25, &method::TOOLS_LIST, &json!({"tools": [tool]}))["tools"][0],
        json!({
            "name": "t",
            "inputSchema": {"type": "object", "properties": {"x": {}}},
            "_meta": {"mcpx/outputSchema": {"type": "array"}},
        })
    );
}

#[test]
fn the_modern_envelope_comes_off_as_it_went_on() {
    let plain = json!({"content": [], "_meta": {"own": 1}});
    let wrapped = result_for(V2026_07_28, &method::TOOLS_CALL, object(&plain));
    assert_eq!(value(&wrapped)["resultType"], "complete");
    assert_eq!(value(&result_from(V2026_07_28, wrapped)), plain);

    let capabilities = &Object::new();
    let sender = Sender {
        capabilities,
        log_level: Some(crate::Level::Debug),
    };
    let request = request_for(V2026_07_28, object(&json!({"name": "t"})), &sender);
    assert_eq!(value(&request)["_meta"].as_object().unwrap().len(), 4);
    assert_eq!(value(&request_from(request)), json!({"name": "t"}));
}

#[test]
fn a_cacheable_result_always_has_hints_and_an_unfinished_one_never() {
    let read = |result| translated(V2026_07_28, &method::RESOURCES_READ, &result);
    let hints = |result: Value| json!([result["ttlMs"], result["cacheScope"]]);
    assert_eq!(hints(read(json!({"ttlMs": -1}))), json!([0, "private"]));
    assert_eq!(
        hints(read(json!({"ttlMs": 9, "cacheScope": "public"}))),
        json!([9, "public"])
    );
    assert_eq!(
        hints(read(json!({"resultType": "input_required"}))),
        json!([null, null])
    );
}

#[test]
fn a_missing_resource_has_the_code_of_the_callers_era() {
    let error = RpcError::new(RpcError::INVALID_PARAMS, "gone");
    let error = error_from(V2026_07_28, &method::RESOURCES_READ, error);
    assert_eq!(error_for(V2025_11_25, error.clone()).code(), Some(-32002));
    assert_eq!(error_for(V2026_07_28, error).code(), Some(-32602));
}

#[test]
fn a_newer_form_is_asked_and_answered_in_the_fields_of_2025_06_18() {
    let options = json!([{"const": "a", "title": "A"}, {"const": "b", "title": "B"}]);
    let fields = json!({"one": {"type": "string", "oneOf": options}, "many": {"type": "array", "items": {"anyOf": options}}});
    let params = json!({"mode": "form", "requestedSchema": {"properties": fields}});
    let question = Question::new("elicitation/create", object(&params)).unwrap();
    assert_eq!(
        value(&question_for(V2025_06_18, &question, "").params),
        json!({"requestedSchema": {"properties": {
            "one": {"type": "string", "enum": ["a", "b"], "enumNames": ["A", "B"]},
            "many": {"type": "string", "description": "Any of these, with commas between: a, b"},
        }}})
    );
    let answer = object(&json!({"content": {"one": "a", "many": "a, b"}}));
    let answer = value(&answer_from(V2025_06_18, &question, answer));
    assert_eq!(answer["content"], json!({"one": "a", "many": ["a", "b"]}));
}

#[test]
fn a_choice_that_holds_a_comma_comes_back_whole() {
    let items = json!({"enum": ["Paris", "Paris, Texas", "Rome"]});
    let fields = json!({"cities": {"type": "array", "items": items}});
    let params = json!({"requestedSchema": {"properties": fields}});
    let question = Question::new("elicitation/create", object(&params)).unwrap();
    let answer = object(&json!({"content": {"cities": " Paris, Texas ,Paris,, Oslo,"}}));
    assert_eq!(
        value(&answer_from(V2025_06_18, &question, answer))["content"]["cities"],
        json!(["Paris, Texas", "Paris", "Oslo"])
    );
}

#[test]
fn null_structure_is_left_out_before_2026() {
    let result = json!({"content": [], "structuredContent": null});
    for revision in [V2024_11_05, V2025_11_25] {
        let older = translated(revision, &method::TOOLS_CALL, &result);
        assert_eq!(older, json!({"content": []}));
    }
}

#[test]
fn a_url_elicitation_has_an_id_only_in_2025_11_25() {
    let question = Question::new("elicitation/create", object(&json!({"mode": "url"}))).unwrap();
    let older = question_for(V2025_11_25, &question, "7");
    assert_eq!(value(&older.params)["elicitationId"], "7");
    assert_eq!(
        value(&question_for(V2026_07_28, &older, "8").params),
        json!({"mode": "url"})
    );
}

#[test]
fn sampling_has_one_block_a_message_before_2025_11_25() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let message = json!({"role": "user", "content": [text("a"), text("b")]});
    let params = object(&json!({"messages": [message]}));
    let question = Question::new("sampling/createMessage", params).unwrap();
    assert_eq!(
        value(&question_for(V2025_03_26, &question, "").params)["messages"],
        json!([{"role": "user", "content": text("a")}, {"role": "user", "content": text("b")}])
    );
    let answer = answer_for(V2025_03_26, &question, object(&message));
    assert_eq!(value(&answer)["content"], text("a\nb"));
}
