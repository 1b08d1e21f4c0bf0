//! Which answers a form takes.

use mcpx_harness::{Fake, World, claim, contains, json};

use super::{ask_form, stop_at_question, text};

#[test]
fn an_answer_that_breaks_the_schema_is_refused_and_the_question_stays_open() {
    let titled = json!([{"const": "a", "title": "A"}, {"const": "b", "title": "B"}]);
    let fields = json!({
        "age": {"type": "integer", "minimum": 1, "maximum": 9},
        "rate": {"type": "number", "exclusiveMinimum": 0},
        "sure": {"type": "boolean"},
        "code": {"type": "string", "minLength": 2, "maxLength": 3, "pattern": "^[a-zé]+$"},
        "size": {"type": "string", "enum": ["s", "l"]},
        "pick": {"type": "string", "oneOf": titled},
        "tags": {"type": "array", "minItems": 1, "maxItems": 2, "items": {"anyOf": titled}},
        "mail": {"type": "string", "format": "email"},
        "site": {"type": "string", "format": "uri"},
        "day": {"type": "string", "format": "date"},
        "time": {"type": "string", "format": "date-time"},
    });
    let world = World::with_server(Fake::tool("ask", [ask_form(fields, &["age"])]));
    let (question, task) = stop_at_question(&world, "fake.ask");
    let (http, route) = (world.http(), format!("/v1/elicit/{question}/accept"));

    claim("promise:questions.answers-validated");
    world
        .mcpx(["elicit", "answer", &question])
        .assert()
        .code(1)
        .stderr(contains("`age` is required"));
    let wrong = json!({
        "age": [0, 10, 1.5, "3", null], "rate": [0], "sure": ["yes"], "code": ["a", "abcd", "A1"],
        "size": ["m"], "pick": ["A"], "tags": [[], ["c"], ["a", "b", "a"], "a"], "mail": ["ada", "a b@c"],
        "site": ["here", "1:2"], "day": ["2030-02-30"], "time": ["2030-01-31"],
    });
    for (name, values) in wrong.as_object().unwrap() {
        for value in values.as_array().unwrap() {
            let mut content = json!({"age": 3});
            content[name] = value.clone();
            let refusal = http
                .post(&route, json!({"content": content}))
                .assert_status(422)
                .json();
            assert!(
                text(&refusal["error"]).contains(&format!("`{name}` must")),
                "{refusal}"
            );
        }
    }

    let content = json!({
        "age": 9, "rate": 0.5, "sure": false, "code": "ééé", "size": "l", "pick": "b", "tags": ["a", "b"],
        "mail": "ada@example.org", "site": "urn:x", "day": "2030-01-31", "time": "2030-01-31T12:00:00+01:00",
    });
    http.post(&route, json!({"content": content})).ok();
    assert_eq!(
        world.mcpx(["task", "result", &task]).json()["content"],
        content
    );
}

#[test]
fn pairs_are_typed_by_the_form_and_defaults_fill_the_rest() {
    let fields = json!({
        "age": {"type": "integer"},
        "zip": {"type": "string"},
        "sure": {"type": "boolean", "default": true},
        "tags": {"type": "array", "items": {"type": "string"}},
    });
    let world = World::with_server(Fake::tool("ask", [ask_form(fields, &["age"])]));
    let (question, task) = stop_at_question(&world, "fake.ask");

    claim("promise:questions.typed-answers");
    world
        .mcpx([
            "elicit", "answer", &question, "age=3", "zip=7", "tags=a", "tags=b",
        ])
        .stdout();
    let sent = json!({"age": 3, "zip": "7", "sure": true, "tags": ["a", "b"]});
    assert_eq!(
        world.mcpx(["task", "result", &task]).json()["content"],
        sent
    );
}

#[test]
fn a_default_that_does_not_fit_its_own_field_is_left_out() {
    let fields =
        json!({"mail": {"type": "string", "format": "email", "default": ""}, "n": {"default": 1}});
    let world = World::with_server(Fake::tool("ask", [ask_form(fields, &[])]));
    let (question, task) = stop_at_question(&world, "fake.ask");
    world.mcpx(["elicit", "answer", &question]).stdout();
    assert_eq!(
        world.mcpx(["task", "result", &task]).json()["content"],
        json!({"n": 1})
    );
}

#[test]
fn the_advice_names_the_required_fields_and_a_misspelt_one_is_refused() {
    let fields = json!({"age": {"type": "integer"}, "city": {"type": "string", "default": "Oslo"}});
    let world = World::with_server(Fake::tool("ask", [ask_form(fields, &["age"])]));
    let (question, task) = stop_at_question(&world, "fake.ask");
    let shown = world.mcpx(["elicit", "show", &question]).stdout();
    assert!(
        shown.contains(&format!("{question} age=VALUE\n")),
        "{shown}"
    );

    let answer = |city| world.mcpx(["elicit", "answer", &question, "age=3", city]);
    answer("ctiy=Rome")
        .assert()
        .code(2)
        .stderr(contains("no field `ctiy`"));
    answer("city=Rome").stdout();
    assert_eq!(
        world.mcpx(["task", "result", &task]).json()["content"]["city"],
        "Rome"
    );
}

#[test]
fn a_pattern_with_look_around_is_checked() {
    let fields = json!({"code": {"type": "string", "pattern": "^(?=.*[0-9])[a-z0-9]+$"}});
    let world = World::with_server(Fake::tool("ask", [ask_form(fields, &["code"])]));
    let (question, task) = stop_at_question(&world, "fake.ask");
    let answer = |pair| world.mcpx(["elicit", "answer", &question, pair]).assert();

    answer("code=abc")
        .code(1)
        .stderr(contains("`code` must match"));
    answer("code=ab1").success();
    assert_eq!(
        world.mcpx(["task", "result", &task]).json()["content"],
        json!({"code": "ab1"})
    );
}
