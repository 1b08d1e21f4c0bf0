//! No input here may name a file to read, but for those of the test's own directory.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::layer::Layer;
use crate::{
    Config, ConfigFile, Endpoint, Owner, Sources, Timeout, edit, import, setting, variables, yaml,
};

const CONFIGS: &[&str] = &[
    r#"{"exec":{"timeout":"30s"},"pool.max":2,"script":{"prefix":["a","b"],"profiles":{"p":["tools"]}},"other":1,"mcpServers":{
        "a":{"command":"x","args":["--token=t;key=u","--key","${UNSET:-v}","pg://u:p@h/d?k=v"],"env":{"K":"$${v}"},"cwd":"d"},
        "b":{"aliasOf":"a","mcpx":{"tools":["get_*"],"profiles":["p"],"default":false}}}}"#,
    r#"{"mcpServers":{"c":{"type":"http","url":"http://h/mcp","headers":{"A":"Bearer t"},"protocol":"follow","disabled":false,
        "auth":{"type":"oauth","clientId":"i","scopes":["s"],"redirectPort":1}},
        "e":{"url":"http://h","auth":{"type":"oauth","redirectUri":"http://localhost:1/a","resource":false,"params":{"a":1}}},"d":{"aliasOf":"d"},
        "e-e":{"url":"http://h","auth":{"type":"basic","username":"u","password":"p"},
        "mcpx":{"namespace":"n","scope":"session","sharing":"exclusive","max":2,"min":1,"callTimeout":"1m"}}}}"#,
    "\u{feff}// é\r\n{ /* a */ \"mcpServers\": {\n  \"a\": { \"command\": \"x\", }, // b\n},\n}\n",
];

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, text: &str) -> ConfigFile {
        let path = self.0.path().join(name);
        // Some file systems flush a file that is emptied and written again.
        let _ = fs::remove_file(&path);
        fs::write(&path, text).unwrap();
        ConfigFile {
            owner: Owner::User,
            ..ConfigFile::beside(path)
        }
    }

    fn sources(&self) -> Sources {
        Sources::at(self.0.path().to_owned()).only(self.write("config.json", ""))
    }
}

fn names_a_file(text: &str) -> bool {
    ["paths", "file:", "envFile"]
        .iter()
        .any(|it| text.contains(it))
}

#[test]
fn any_config_is_read_and_shown_or_is_refused() {
    let folder = Folder::new();
    let sources = folder.sources();
    mcpx_fuzz::text(CONFIGS, |text| {
        if !names_a_file(text) {
            folder.write("config.json", text);
            let _ = sources.masked();
        }
    });
}

#[test]
fn an_edit_of_any_config_adds_its_server_and_keeps_the_others() {
    let folder = Folder::new();
    let sources = folder.sources();
    let names = |file: &ConfigFile| {
        let config = Layer::parse(file, &file.read().unwrap()).ok()?;
        Some(Vec::from_iter(config.servers.into_iter().map(|it| it.name)))
    };
    mcpx_fuzz::text(CONFIGS, |text| {
        let file = folder.write("config.json", text);
        let Some(before) = names(&file) else { return };
        edit::add_server(&sources, &file, "Added", ("x", &[]), &BTreeMap::new(), None).unwrap();
        assert_eq!(
            names(&file).unwrap(),
            [before, vec!["Added".into()]].concat()
        );
    });
}

#[test]
fn any_text_is_expanded_or_refused_and_survives_escaping() {
    mcpx_fuzz::text(&["a ${env:UNSET:-b} $${c} ${UNSET}"], |text| {
        let _ = (variables::expand(text), variables::used_by(text, |_| None));
        let escaped = variables::escape(text.into());
        assert_eq!(variables::expand(escaped.as_str().unwrap()).unwrap(), text);
    });
}

#[test]
fn a_duration_or_an_endpoint_reads_back_as_it_is_printed() {
    let samples = ["1d2h 30m1.5s10ms", "0", "http://[::1]:7/", "unix:///run/a"];
    mcpx_fuzz::text(&samples, |text| {
        if let Ok(limit) = text.parse::<Timeout>() {
            assert_eq!(limit.to_string().parse(), Ok(limit));
        }
        if let Ok(endpoint) = text.parse::<Endpoint>() {
            assert_eq!(endpoint.to_string().parse(), Ok(endpoint));
        }
    });
}

#[test]
fn the_value_of_any_setting_reads_back_as_it_is_written() {
    let samples = [
        "1h",
        "64MiB",
        "7",
        "on",
        "::1",
        "a, b",
        "/a:b",
        r#"["a b"]"#,
        r#"{"a":[1]}"#,
    ];
    let mut kinds = Vec::from_iter(setting::ALL.iter().map(|it| it.kind));
    let mut seen = std::collections::HashSet::new();
    kinds.retain(|kind| seen.insert(std::mem::discriminant(kind)));
    mcpx_fuzz::text(&samples, |text| {
        for kind in &kinds {
            if let Ok(value) = kind.parse(text) {
                let again = kind.parse(&kind.write(&value));
                assert!(again.is_ok(), "{kind:?}: {again:?}");
            }
        }
    });
}

#[test]
fn any_file_of_adapters_or_apis_gives_servers_or_errors() {
    let samples = [
        r#"{"version":1,"adapters":[{"name":"a","command":"sh","args":["${UNSET:-x}"],"env":{"K":"v"},"timeout":"5s","mcpx":{"max":1},
            "tools":[{"name":"t","stdin":"i","json":true,"params":[{"name":"i","required":true},
            {"name":"n","type":"integer","flag":"-n","default":[1],"enum":[1,2],"repeat":true}]}]},{"name":"b"}]}"#,
        r#"{"apis":[{"name":"a","spec":"http://u:p@h/s?k=v","baseUrl":"http://h","methods":["get","*"],"include":["a*"],"exclude":[],
            "headers":{"A":"b"},"auth":{"s":{"type":"oauth","token":"t"},"t":{"type":"header","name":"n","value":"v"}}}]}"#,
    ];
    let folder = Folder::new();
    let (config, list) = (folder.write("config.json", ""), ["declared.json"]);
    let paths = json!({"paths": {"adapters": list, "apis": list}}).to_string();
    mcpx_fuzz::text(&samples, |text| {
        let spec_is_remote =
            text.matches("\"spec\"").count() == text.matches("\"spec\":\"http://").count();
        if spec_is_remote && !text.contains("cwd") {
            folder.write(list[0], text);
            Config::of_trusted(std::slice::from_ref(&config), std::slice::from_ref(&paths))
                .unwrap();
        }
    });
}

#[test]
fn any_hosts_file_gives_candidates_or_an_error() {
    let samples = [
        r#"{"inputs":[{"id":"k","default":"d"}],"servers":{"a":{"type":"stdio","command":"npx 'a b'","args":["${input:k}","${workspaceFolder}/${env:A:-b}",1.10],
            "env":{"A":"${config:x}$"},"cwd":"~/d"}},"mcpServers":{"b":{"url":"http://h","headers":{"A":"${B}"},"oauth":{"clientId":"i","scopes":["s"]},"mcpx":{"max":1}}},
            "projects":{"/":{"mcpServers":{"c":{"command":"x","description":"\ud83d\ude00"}},"disabledMcpServers":["c"]}}}"#,
        r#"{"mcp":{"a":{"type":"local","command":["x","{env:A}"],"environment":{"B":"{b}"},"timeout":{"startup":5},"enabled":false}},"tools":{"a_b*":false}}"#,
        "[mcp_servers.a]\nurl = \"http://h\"\nbearer_token_env_var = \"T\"\nenv_http_headers = { A = \"B\" }\nstartup_timeout_sec = 1.5\n\
         enabled_tools = []\n[mcp_servers.b]\ncommand = 'x'\nenv_vars = [{ name = \"A\", source = \"remote\" }]\n",
    ];
    let folder = Folder::new();
    let target = folder.write("config.json", "");
    mcpx_fuzz::text(&samples, |text| {
        if !names_a_file(text) {
            let _ = import::read(&folder.write("host", text).path, &target);
        }
    });
}

#[test]
fn any_file_of_gemini_zed_or_goose_gives_candidates_or_an_error() {
    let settings = r#"{"mcpServers":{"a":{"httpUrl":"http://h/$A","url":"","headers":{"B":"$b ${C:-$}"},"timeout":5},
        "b":{"transport":{"type":"stdio","command":"x"}}},"context_servers":{"c":{"command":{"path":"x","args":["$é"]}},"d":{"settings":{}}}}"#;
    let goose = "extensions:\n  a:\n    type: streamable_http\n    uri: http://h/$A\n    envs: {A: b}\n    env_keys: [C]\n    headers: {D: '${C}'}\n";
    let folder = Folder::new();
    let target = folder.write("config.json", "");
    mcpx_fuzz::text(&[settings, goose], |text| {
        for name in ["settings.json", "config.yaml"]
            .into_iter()
            .filter(|_| !names_a_file(text))
        {
            let _ = import::read(&folder.write(name, text).path, &target);
        }
    });
}

#[test]
fn any_yaml_is_read_or_refused() {
    let sample = "a: &a {x: 1, y: [2.5, ~]}\n200:\n  <<: [*a]\n  y: 100000000000000000000\nb:\n  - |\n    text\n  - !!str 1\n";
    mcpx_fuzz::text(&[sample], |text| drop(yaml::parse(text)));
}

#[test]
fn any_env_file_is_taken_or_noted() {
    let folder = Folder::new();
    let (target, env) = (folder.write("config.json", ""), folder.write("env", ""));
    let servers = json!({"servers": {"a": {"command": "x", "envFile": env.path}}});
    let host = folder.write("host", &servers.to_string());
    let sample = "# c\r\nexport A = \"a\\n\\\"\nb\" # c\nB='${b}'\n\nC=c # d\n";
    mcpx_fuzz::text(&[sample], |text| {
        folder.write("env", text);
        assert_eq!(import::read(&host.path, &target).unwrap().len(), 1);
    });
}

#[test]
fn any_entry_of_a_registry_gives_candidates() {
    let sample = r#"{"name":"io.example/mcp","description":"${d}","packages":[{"registryType":"oci","identifier":"a/b","version":"1","runtimeHint":"podman",
        "registryBaseUrl":"http://h","transport":{"type":"stdio"},"runtimeArguments":[{"type":"named","name":"-v","value":"{p}:/d","variables":{"p":{"isRequired":true}}}],
        "packageArguments":[{"type":"positional","valueHint":"h","default":"-x","choices":["a"],"format":"boolean"}],"environmentVariables":[{"name":"K","isRequired":true}]},
        {"registryType":"npm","identifier":"@a/b"}],"remotes":[{"type":"sse","url":"http://{t}.h/s","variables":{"t":{"default":"x"}},"headers":[{"name":"A","value":"Bearer {k}"}]}]}"#;
    let target = ConfigFile::beside("/p/.mcpx.json".into());
    mcpx_fuzz::json(&[sample], |server: &Value| {
        import::registry::ways(server, import::registry::local_name(server), &target);
    });
}

// Each of these would take minutes, if its work grew faster than its file.

#[test]
fn many_adapters_of_one_name_are_numbered_in_order() {
    let folder = Folder::new();
    folder.write(
        "a.json",
        &json!({"adapters": vec![json!({"name": "a"}); 5000]}).to_string(),
    );
    let paths = json!({"paths": {"adapters": ["a.json"]}}).to_string();
    let config = Config::of_trusted(&[folder.write("config.json", "")], &[paths]).unwrap();
    assert_eq!(config.servers[4999].name, "a (5000)");
}

#[test]
fn each_of_many_unknown_settings_has_its_place() {
    let lines = String::from_iter((0..30_000).map(|n| format!("\n \"é{n:05}\": 1, \"a{n}\": 1,")));
    let config = Layer::parse(&ConfigFile::beside("/a".into()), &format!("{{{lines}}}"));
    let last = config.unwrap().warnings.pop().unwrap();
    assert!(last.starts_with("/a:30001:15: "), "{last}");
}
