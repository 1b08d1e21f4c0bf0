//! `KEY=@FILE`, `KEY:=JSON` and dotted keys.

use mcpx_harness::{Fake, Item, World, contains, json};

use super::{run, tracker};

#[test]
fn a_file_gives_text_or_the_type_that_the_schema_wants() {
    let world = World::with_server(tracker());
    world.write("five", "5\n");
    world.write("steps.json", "[\n{\"n\": 1}\n]\n");
    assert_eq!(
        run(&world, "call fake.file title=@five steps=@steps.json").json(),
        json!({"title": "5\n", "steps": [{"n": 1}]})
    );
    let call = run(&world, "call fake.any a=@five b:=@five c=@-").stdin("@five");
    assert_eq!(call.json(), json!({"a": "5\n", "b": 5, "c": "@five"}));
}

#[test]
fn an_at_sign_and_a_dot_can_be_meant_as_they_are() {
    let world = World::with_server(tracker());
    assert_eq!(
        run(&world, r"call fake.any a=@@ada b=@ c=a@b d\.e=1 .f=2").json(),
        json!({"a": "@ada", "b": "@", "c": "a@b", "d.e": 1, ".f": 2})
    );
    assert_eq!(
        run(&world, "call fake.file api.version=2 labels.k8s.io/app=7").json(),
        json!({"api.version": "2", "labels": {"k8s.io/app": "7"}})
    );
}

#[test]
fn json_is_sent_whatever_the_schema_says() {
    let world = World::with_server(tracker());
    assert_eq!(
        run(
            &world,
            r#"call fake.file title:=5 urgent:="no" owner.zip:=null"#
        )
        .json(),
        json!({"title": 5, "urgent": "no", "owner": {"zip": null}})
    );
}

#[test]
fn dotted_keys_nest_and_are_typed_at_each_level() {
    let world = World::with_server(tracker());
    assert_eq!(
        run(
            &world,
            "call fake.file owner.zip=12 title=t owner.home.floor=3"
        )
        .json(),
        json!({"owner": {"zip": "12", "home": {"floor": 3}}, "title": "t"})
    );
}

#[test]
fn a_prompts_argument_may_be_a_file_and_keeps_its_dots() {
    let world = World::with_server(Fake::new().with(Item::prompt("review")));
    world.write("code", "1");
    run(&world, "prompts fake.review a.b=@code").stdout();
    let asked = world.fake().received("prompts/get");
    assert_eq!(asked[0].params()["arguments"], json!({"a.b": "1"}));
}

#[test]
fn a_bad_pair_names_its_cause_and_calls_nothing() {
    let world = World::with_server(tracker());
    world.write("bytes", [0xff]);
    world.write("words", "hush");
    let deep = format!("{}a=1", "a.".repeat(32));
    for (words, cause) in [
        ("title=@ada", "write @@ada"),
        ("title=@bytes", "bytes is not UTF-8"),
        ("urgent=@words", "the file's content is not of type boolean"),
        ("title:=five", "`title`: what follows := is not JSON"),
        ("steps.0.n=1", "as steps:=JSON"),
        ("owner:={} owner.zip=1", "more than once"),
        ("title=@- state=@-", "only one argument can read stdin"),
        (&deep, "more than 32 parts"),
    ] {
        let call = run(&world, &format!("call fake.file {words}"));
        call.assert().code(2).stderr(contains(cause));
    }
    assert!(world.fake().received("tools/call").is_empty());
}
