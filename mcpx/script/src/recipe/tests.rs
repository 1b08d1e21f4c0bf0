use proptest::prelude::*;

use super::*;
use crate::holes::without_holes;

fn filled(code: &str, value: &str) -> String {
    let source = format!("// @param n:any\n{code}");
    let values = serde_json::from_str(&format!(r#"{{"n": {value}}}"#)).unwrap();
    let script = Recipe::parse(&source).unwrap().fill(&values).unwrap();
    script.split_once('\n').unwrap().1.to_owned()
}

#[test]
fn only_holes_in_code_are_filled() {
    for (code, expected) in [
        (
            "f(@n, @name, '@n', \"\\\"@n\") // @n",
            "f(1, @name, '@n', \"\\\"@n\") // @n",
        ),
        (
            "/* @n */ `@n ${f({a: @n})} @n`",
            "/* @n */ `@n ${f({a: 1})} @n`",
        ),
        (
            "/[/'@n]/.test(@n); a / f(@n) / 2",
            "/[/'@n]/.test(1); a / f(1) / 2",
        ),
        (
            "if (a) /'/.test(@n); a++ / f(@n)",
            "if (a) /'/.test(1); a++ / f(1)",
        ),
        ("f(@n.toFixed(), a-@n)", "f((1).toFixed(), a-(1))"),
    ] {
        assert_eq!(filled(code, "1"), expected);
    }
    let numbers = r#"[-9007199254740993, 7, 1e30, "9007199254740993", true]"#;
    assert_eq!(
        filled("x = @n", numbers)[4..],
        numbers.replacen("3,", "3n,", 1)
    );
    assert_eq!(filled("f\n  @n.map(g)", "[1]"), "f\n  Object([1]).map(g)");
    assert_eq!(filled("f\n@n + 1", "-1"), "f\nNumber(-1) + 1");
    assert_eq!(
        filled("f(@n)", r#"{"__proto__": "__proto__"}"#),
        r#"f({["__proto__"]: "__proto__"})"#
    );
    assert_eq!(filled("() => @n", "{\n}"), "() => ({ })");
}

#[test]
fn the_header_gives_the_description_and_the_parameters() {
    let source = "\u{feff}#!/usr/bin/env mcpx\r\n/** Lists\r\n * notes. */\r\n\r\n// @param tags:string[] = [\"a b\"] Which\r\n// @param x the width\r\nf() // Not this\r\n";
    let recipe = Recipe::parse(source).unwrap();
    assert_eq!(recipe.description, "Lists notes.");
    assert_eq!(
        serde_json::to_string(&recipe.params).unwrap(),
        r#"[{"name":"tags","type":"string[]","default":["a b"],"description":"Which"}]"#
    );
}

#[test]
fn a_wrong_declaration_is_refused_with_its_line() {
    for (declaration, cause) in [
        ("n:int", "unknown type `int`"),
        ("n:number = ten", "not JSON"),
        ("n:integer = 1.5", "must be of type integer"),
        ("m:string", "declared twice"),
    ] {
        let source = format!("// @param m:any\n// @param {declaration}");
        let error = Recipe::parse(&source).err().unwrap().to_string();
        assert!(
            error.starts_with("line 2: ") && error.contains(cause),
            "{error}"
        );
    }
}

proptest! {
    #![proptest_config(mcpx_fuzz::seeded())]

    #[test]
    fn any_code_keeps_its_lines_and_its_offsets(code in r#"(@n|[/*'"`${}()\[\]\\\n aé!+])*"#) {
        prop_assert_eq!(filled(&code, "[\n1]").matches('\n').count(), code.matches('\n').count());
        let source = format!("// @param n:any\n{code}");
        prop_assert_eq!(without_holes(&source).len(), source.len());
    }

    #[test]
    fn any_text_stays_one_string(text in r#"(@n|[/*'"`${}\\\n\u2028a])*"#) {
        let script = filled("@n", &serde_json::to_string(&text).unwrap());
        prop_assert_eq!(script.find(['\n', '\u{2028}']), None);
        prop_assert_eq!(serde_json::from_str::<String>(&script).unwrap(), text);
    }
}
