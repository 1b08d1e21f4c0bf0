use std::fs;
use std::path::Path;

use crate::format::load;

pub(crate) fn files(samples: &[&str], check: impl Fn(&Path)) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("input.jsonl");
    mcpx_fuzz::bytes(samples, |input| {
        fs::write(&path, input).unwrap();
        check(&path);
        fs::remove_file(&path).unwrap();
    });
}

#[test]
fn any_ledger_that_loads_is_written_as_one_that_loads_the_same() {
    let recorded = r#"{"ledger":1,"profile":"default","revision":"r"}
{"record":"entry","id":"op:a","facets":["f"],"sentence":{"text":"t","touches":["op:a"]}}
{"record":"test","id":"t"}
{"record":"shard","partition":"hash:1/2"}
{"record":"share","id":"t"}
{"record":"verdict","of":"t","verdict":"flaky","ms":1}
{"record":"miss","entry":"op:a","by":"t","why":"refused"}
{"record":"claim","entry":"promise:p","site":"s","by":"t"}
{"record":"gap","finding":"g","by":"t"}
{"test":"t","kind":"op","name":"a","facet":"f"}
{"record":"end","lines":9}
"#;
    let bare = "\u{feff}{\"test\":\"t\",\"kind\":\"op\",\"name\":\"a\"}\r\n\n{\"test\":\"u\",\"kind\":\"op\",\"name\":\"a:b\",\"facet\":\"f\"}";
    let written = |path: &Path| {
        let mut bytes = Vec::new();
        load(&[path]).ok()?.evidence.write(&mut bytes).unwrap();
        Some(bytes)
    };
    files(&[recorded, bare], |path| {
        if let Some(bytes) = written(path) {
            fs::remove_file(path).and(fs::write(path, &bytes)).unwrap();
            assert_eq!(written(path), Some(bytes));
        }
    });
}
