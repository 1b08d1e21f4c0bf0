//! `released.db` was written by the store of commit 7f8944a, in format 6, for the daemon `released`.

use std::path::{Path, PathBuf};

use mcpx_store::Store;
use mcpx_wire::to_json;
use rusqlite::Connection;
use serde_json::{Value, json};

const CREATED: &str = "2026-01-01T00:00:00.000Z";
const EXPIRES: &str = "2200-01-01T00:00:00.000Z";

fn open_released(directory: &Path) -> (Store, PathBuf) {
    let path = directory.join("released.db");
    std::fs::write(&path, include_bytes!("released.db")).unwrap();
    (Store::new(path.clone(), "released".to_owned()), path)
}

/// The value as the API shows it.
macro_rules! shown {
    ($value:expr) => {
        serde_json::from_str::<Value>(to_json(&$value).get()).unwrap()
    };
}

/// The format's number, the vacuum mode, and each table and index without its white space.
fn schema_of(path: &Path) -> Vec<String> {
    let query =
        "SELECT concat(user_version, '/', auto_vacuum) FROM pragma_user_version, pragma_auto_vacuum
                 UNION ALL SELECT concat(name, sql) FROM sqlite_schema ORDER BY 1";
    let connection = Connection::open(path).unwrap();
    let mut select = connection.prepare(query).unwrap();
    let rows = select.query_map([], |row| row.get::<_, String>(0)).unwrap();
    rows.map(|sql| sql.unwrap().replace(char::is_whitespace, ""))
        .collect()
}

#[tokio::test]
async fn the_released_database_gets_the_schema_of_a_new_one() {
    let directory = tempfile::tempdir().unwrap();
    let (released, path) = open_released(directory.path());
    assert_eq!(schema_of(&path)[0], "6/2");
    let new = directory.path().join("new.db");
    for store in [released, Store::new(new.clone(), String::new())] {
        store.names().await.unwrap();
    }
    assert_eq!(schema_of(&path), schema_of(&new));
}

#[tokio::test]
async fn every_row_of_the_released_database_is_read_back() {
    let directory = tempfile::tempdir().unwrap();
    let (store, _) = open_released(directory.path());

    let log = store
        .records(Default::default(), None, None, 10, None)
        .await;
    let mut records = shown!(log.unwrap().records);
    for record in records.as_array_mut().unwrap() {
        let time = record.as_object_mut().unwrap().remove("time").unwrap();
        assert!(time.as_str().unwrap().starts_with("2026-12-31T"), "{time}");
    }
    assert_eq!(
        records,
        json!([
            {"id": 1, "kind": "call", "server": "one", "name": "a", "ok": true, "durationMs": 1.5,
             "message": null, "session": "é", "trace": "t1", "parent": null, "token": "ci"},
            {"id": 2, "kind": "call", "server": "one", "name": "fail", "ok": false, "durationMs": 2.5,
             "message": "no ink", "session": null, "trace": "t2", "parent": "t1"},
            {"id": 3, "kind": "warning", "server": "one", "name": null, "ok": false, "durationMs": null,
             "message": "noise", "session": null, "trace": "t3", "parent": null},
        ])
    );

    assert_eq!(store.tasks(None, 10, None).await.unwrap().len(), 2);
    assert_eq!(
        shown!(store.task("t").await.unwrap()),
        json!({"id": "t", "method": "tools/call", "server": "one", "name": "a", "status": "completed",
               "statusMessage": null, "createdAt": CREATED, "lastUpdatedAt": "2026-01-01T00:00:01.000Z",
               "ttlMs": 60000, "questions": [], "result": {"content": [{"type": "text", "text": "kept"}]}})
    );
    assert_eq!(
        shown!(store.task("u").await.unwrap()),
        json!({"id": "u", "method": "tools/call", "server": "one", "name": "fail", "status": "failed",
               "statusMessage": "no ink", "createdAt": "2026-01-02T00:00:00.000Z",
               "lastUpdatedAt": "2026-01-02T00:00:01.000Z", "ttlMs": null, "questions": [], "token": "ci",
               "failure": {"httpStatus": 502, "error": "no ink", "rpcError": {"code": -32000}}})
    );
    assert_eq!(
        shown!(store.question("q").await.unwrap()),
        json!({"id": "q", "server": "one", "method": "elicitation/create", "params": {"message": "Name?"},
               "status": "answered", "task": "t", "createdAt": CREATED, "expiresAt": EXPIRES, "token": "ci"})
    );

    let names = store.names().await.unwrap();
    let [(held, true)] = &names[..] else {
        panic!("expected one name, of this daemon");
    };
    assert_eq!(
        [&held.list, &held.name, &held.namespace, &held.own],
        ["tools", "one_a", "one", "a"]
    );

    let history = store.history(Some("one".to_owned()), Some("a".to_owned()), None, 10);
    let history = history.await.unwrap();
    let changes: Vec<_> = history.iter().map(|row| &row.change).collect();
    assert_eq!(changes, ["added", "changed"]);
    assert_eq!(
        shown!(history[1].differences),
        json!([{"path": "description", "before": "old", "after": "new"}])
    );

    let (artifact, bytes) = store.artifact("a.bin", None).await.unwrap().unwrap();
    assert_eq!(bytes, [0, 159, 255]);
    assert_eq!(
        shown!(artifact),
        json!({"id": "f", "uri": mcpx_api::artifact_uri("f"), "name": "a.bin", "size": 3, "session": "é",
               "mimeType": "application/octet-stream", "createdAt": CREATED, "expiresAt": EXPIRES, "token": "ci"})
    );
    assert_eq!(store.prune().await.unwrap(), EXPIRES.parse().ok());
}
