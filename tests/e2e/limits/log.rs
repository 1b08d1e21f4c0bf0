//! The log, its queries, events and history.

use mcpx_harness::{World, json};

use super::{KIB, count, padded};

#[test]
fn a_text_in_a_record_is_cut_at_4_kib() {
    let world = World::new();
    for bytes in [4 * KIB, 4 * KIB + 1] {
        let record = json!({"name": "x".repeat(bytes)});
        let kept = world.http().post("/v1/log", record).ok();
        assert_eq!(kept["name"], "x".repeat(4 * KIB));
    }
}

#[test]
fn an_outside_record_may_have_lasted_a_year() {
    const YEAR_MS: u64 = 365 * 86_400_000;
    let world = World::new();
    let record = |ms| (world.http()).post("/v1/log", json!({"name": "a", "durationMs": ms}));
    assert!(
        record(YEAR_MS + 1)
            .assert_status(400)
            .text()
            .contains("a year")
    );
    assert_eq!(record(YEAR_MS).ok()["durationMs"], YEAR_MS as f64);
}

#[test]
fn a_query_and_a_value_may_be_256_kib_and_a_row_100_columns() {
    let world = World::new();
    let sql = |query: String| world.http().post("/v1/log/sql", json!({"query": query}));
    let refusal = |query| sql(query).assert_status(400).text();

    let long = |bytes: usize| padded("SELECT", bytes - 1) + "7";
    assert!(refusal(long(256 * KIB + 1)).contains("limit is 256 KiB"));
    assert_eq!(sql(long(256 * KIB)).ok()["rows"], json!([[7]]));

    let value = |bytes| format!("SELECT length(zeroblob({bytes}))");
    assert!(refusal(value(256 * KIB + 1)).contains("limit is 256 KiB"));
    assert_eq!(sql(value(256 * KIB)).ok()["rows"], json!([[256 * KIB]]));

    let wide = |columns| format!("SELECT {}", vec!["7"; columns].join(","));
    assert!(refusal(wide(101)).contains("limit is 100"));
    assert_eq!(count(&sql(wide(100)).ok()["rows"][0]), 100);
}

#[test]
fn no_row_is_added_to_a_result_of_8_mib() {
    let world = World::new();
    for rows in [64, 65] {
        let query = format!(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n LIMIT {rows})
             SELECT hex(zeroblob(65536)) FROM n"
        );
        let found = world
            .http()
            .post("/v1/log/sql", json!({"query": query}))
            .ok();
        assert_eq!(count(&found["rows"]), 64);
        assert_eq!(found["truncated"] == true, rows > 64);
    }
}

#[test]
fn the_history_keeps_50_changes_of_a_tool() {
    // Each listing is a change.
    let script = r#"
        while read -r line; do
          id=${line#*\"id\":}; id=${id%%,*}
          case $line in
            *'"initialize"'*) result='"protocolVersion":"2025-11-25","capabilities":{"tools":{}}' ;;
            *'"tools/list"'*) result='"tools":[{"name":"t","description":"'$id'"}]' ;;
            *) continue ;;
          esac
          echo '{"jsonrpc":"2.0","id":'$id',"result":{'$result'}}'
        done"#;
    let world = World::new();
    let entry =
        json!({"command": "sh", "args": [world.write("server", script)], "protocol": "legacy"});
    let http = world.set("mcpServers.s", entry).http();
    for (listings, oldest) in [(50, "added"), (1, "changed")] {
        (0..listings).for_each(|_| drop(http.post("/v1/refresh", "{}").ok()));
        let changes = http.get("/v1/catalog/history").ok()["changes"].take();
        assert_eq!(
            (count(&changes), &changes[0]["change"]),
            (50, &json!(oldest))
        );
    }
}
