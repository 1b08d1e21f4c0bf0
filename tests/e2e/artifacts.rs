use std::fs;

use mcpx_harness::{World, contains, json, wait_until};

use crate::column;

const BINARY: [u8; 5] = [0, 255, 13, 10, 200];

fn put(world: &World, name: &str, bytes: impl Into<Vec<u8>>) -> String {
    let stored = world
        .mcpx(["artifact", "put", "-", "--name", name])
        .stdin(bytes);
    stored.stdout().trim().to_owned()
}

fn names(world: &World) -> serde_json::Value {
    column(&world.mcpx(["artifact", "list", "--json"]).json(), "name")
}

#[test]
fn an_artifact_comes_back_byte_for_byte_from_a_later_daemon() {
    let world = World::new();
    world.write("shot.png", BINARY);
    let stored = world.mcpx(["artifact", "put", "shot.png", "--json"]).json();
    assert_eq!(
        (&stored["mimeType"], &stored["size"]),
        (&json!("image/png"), &json!(5))
    );
    world.mcpx(["stop"]).stdout();

    for key in ["id", "uri", "name"] {
        let get = world.mcpx(["artifact", "get", stored[key].as_str().unwrap()]);
        get.assert().success().stdout(BINARY.to_vec());
    }
    world
        .mcpx(["artifact", "get", "shot.png", "-o", "copy"])
        .assert()
        .success()
        .stdout("");
    assert_eq!(fs::read(world.work_dir().join("copy")).unwrap(), BINARY);
}

#[test]
fn artifacts_are_listed_newest_first_until_deleted() {
    let world = World::new();
    let (first, _) = (put(&world, "a.txt", "1"), put(&world, "b.txt", "2"));
    assert_eq!(names(&world), json!(["b.txt", "a.txt"]));
    let by_name = world.mcpx(["artifact", "delete", "a.txt"]).assert();
    by_name.code(1).stderr(contains("takes an id"));
    world.mcpx(["artifact", "delete", &first]).stdout();
    assert_eq!(names(&world), json!(["b.txt"]));
    let gone = world.mcpx(["artifact", "get", &first]).assert();
    gone.code(1).stderr(contains("unknown artifact"));
}

#[test]
fn the_quota_refuses_a_newcomer_and_keeps_what_is_there() {
    let world = World::new();
    world.set("artifacts.quota", "10kB");
    let kept = put(&world, "kept", [b'x'; 6000]);
    let more = || {
        world
            .mcpx(["artifact", "put", "-"])
            .stdin([b'y'; 6000])
            .assert()
    };
    more()
        .code(1)
        .stderr(contains("artifacts.quota leaves 3744"));
    assert_eq!(names(&world), json!(["kept"]));
    world.mcpx(["artifact", "rm", &kept]).stdout();
    more().success();
}

#[test]
fn an_artifact_expires_and_leaves_the_disk() {
    let world = World::new();
    put(&world, "lasting", "1");
    let brief = world.mcpx(["artifact", "put", "-", "--json", "--artifacts-ttl", "1ms"]);
    let brief = brief.stdin("2").json();
    let day = |key: &str| brief[key].as_str().unwrap()[..10].to_owned();
    assert_eq!(day("expiresAt"), day("createdAt"));

    let database = rusqlite::Connection::open(world.state_dir().join("mcpx.db")).unwrap();
    let count = "SELECT count(*) FROM artifacts";
    wait_until("it is deleted", || {
        database.query_row(count, [], |row| row.get(0)) == Ok(1)
    });
    assert_eq!(names(&world), json!(["lasting"]));
}

#[test]
fn an_artifact_is_served_as_a_download_and_bad_ones_are_refused() {
    let world = World::new();
    let http = world.http();
    let page = json!({"name": "a \"b\".html", "text": "<script>"});
    let id = http.post("/v1/artifacts", page).ok()["id"].clone();
    let served = http.get(&format!("/v1/artifacts/{}", id.as_str().unwrap()));
    assert_eq!(served.header("content-type"), Some("text/html"));
    assert_eq!(
        served.header("content-disposition"),
        Some("attachment; filename*=UTF-8''a%20%22b%22%2Ehtml")
    );
    assert_eq!(served.text(), "<script>");

    for bad in [
        json!({"name": "empty"}),
        json!({"name": "../up", "text": ""}),
        json!({"name": "a", "base64": "*"}),
        json!({"name": "a", "text": "", "mimeType": "text/plain\r\nx: y"}),
    ] {
        http.post("/v1/artifacts", bad).assert_status(400);
    }
}

#[test]
fn a_host_reads_an_artifact_as_a_resource() {
    let world = World::new();
    let (text, blob) = (put(&world, "a.md", "é"), put(&world, "b", BINARY));
    let mut mcp = world.mcp();
    let mut read = |id: &str| {
        mcp.request(
            "resources/read",
            json!({"uri": format!("mcpx-artifact://{id}")}),
        )
    };
    assert_eq!(read(&text).result()["contents"][0]["text"], "é");
    assert_eq!(read(&blob).result()["contents"][0]["blob"], "AP8NCsg=");
    assert_eq!(read("none").error()["code"], -32002);
}
