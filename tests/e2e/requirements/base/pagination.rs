//! Cursors and pages, as a client meets them.

use mcpx_harness::{Value, World, claim, each_revision, json};

use crate::column;

/// Pages of one, no and three tools. `$1` is the revision, and `$2` the cursor of the second page,
/// as JSON. The first process ends when it is asked for the last page.
const PAGER: &str = r#"
while read -r line; do
  printf '%s\n' "$line" >> "$0.log"
  id=${line#*\"id\":}; id=${id%%,*}
  case $1:$line in
    2026*'"server/discover"'*) result='"supportedVersions":["'$1'"],"capabilities":{"tools":{}}' ;;
    *'"initialize"'*) result='"protocolVersion":"'$1'","capabilities":{"tools":{}}' ;;
    *'"server/discover"'*) result= ;;
    *'"cursor":""'*)
      [ -e "$0.ended" ] || { : > "$0.ended"; exit; }
      result='"tools":[{"name":"b"},{"name":"c"},{"name":"d"}]' ;;
    *'"cursor":'*) result='"tools":[],"nextCursor":""' ;;
    *'"tools/list"'*) result='"tools":[{"name":"a"}],"nextCursor":'$2 ;;
    *) continue ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":{%s}}\n' "$id" "$result"
done"#;

/// Neither Base64 nor a number, and cut inside a surrogate pair.
const CURSOR: &str = r#"" 07/+=%41\ud83d""#;

each_revision!(a_list_is_followed_by_its_cursors_alone, all, |revision| {
    let world = World::new();
    let args = json!([world.write("pager", PAGER), revision, CURSOR]);
    world.set("mcpServers.pager", json!({"command": "sh", "args": args}));

    claim("requirement:client.pagination.any-page-size");
    claim("requirement:client.pagination.opaque-cursors");
    claim("requirement:client.pagination.empty-cursor");
    claim("requirement:client.pagination.cursors-end-with-session");
    world.mcpx(["ls", "pager"]).assert().code(1);
    world.mcpx(["restart", "--lazy"]).stdout();
    let listed: Value = world.mcpx(["ls", "pager", "--json"]).json();
    let log = world.read("pager.log");
    let asked = Vec::from_iter(log.lines().filter(|line| line.contains("tools/list")));

    assert_eq!(column(&listed, "name"), json!(["a", "b", "c", "d"]));
    assert!(asked[1].contains(&format!(r#""cursor":{CURSOR}"#)), "{log}");
    assert!(asked[2].contains(r#""cursor":"""#), "{log}");
    assert!(!asked[3].contains("cursor"), "{log}");
});
