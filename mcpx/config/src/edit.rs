//! Changes to config files. Each keeps comments and order, and is whole or does not happen.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use crate::document::{self, BYTE_ORDER_MARK, Document, SERVERS_KEY, SYNTAX};
use crate::{ConfigFile, Error, Setting, Sources};

const STARTER: &str = r#"{
  // Add a server with `mcpx servers add NAME -- COMMAND...`, or write one here:
  //   "notes": { "command": "notes-mcp", "args": ["--db", "notes.db"] }
  "mcpServers": {}
}
"#;

/// Writes a config with no servers, where there is none.
pub fn create(file: &ConfigFile) -> Result<(), Error> {
    rewrite(file, |text| match text {
        None => Ok(STARTER.to_owned()),
        Some(_) => Err(Error::Conflict(format!("{file} already exists"))),
    })
}

pub fn add_server(
    file: &ConfigFile,
    name: &str,
    (command, args): (&str, &[String]),
    env: &BTreeMap<String, String>,
    cwd: Option<&str>,
) -> Result<(), Error> {
    if name.trim().is_empty() || command.is_empty() {
        return Err(Error::Invalid(
            "a server needs a name and a command".to_owned(),
        ));
    }
    let mut fields = vec![("command".to_owned(), command.into())];
    if !args.is_empty() {
        fields.push(("args".to_owned(), input(&args.into())));
    }
    if !env.is_empty() {
        fields.push(("env".to_owned(), input(&env.clone().into_iter().collect())));
    }
    fields.extend(cwd.map(|cwd| ("cwd".to_owned(), cwd.into())));
    append_server(file, name, fields)
}

pub fn add_remote_server(
    file: &ConfigFile,
    name: &str,
    url: &str,
    headers: &BTreeMap<String, String>,
) -> Result<(), Error> {
    if name.trim().is_empty() {
        return Err(Error::Invalid("a server needs a name".to_owned()));
    }
    // What a variable holds is known only when the config is read.
    if !url.starts_with("${") {
        crate::server::check_url(url).map_err(Error::Invalid)?;
    }
    let mut fields = vec![("url".to_owned(), url.into())];
    if !headers.is_empty() {
        let headers = headers.clone().into_iter().collect();
        fields.push(("headers".to_owned(), input(&headers)));
    }
    append_server(file, name, fields)
}

fn append_server(
    file: &ConfigFile,
    name: &str,
    fields: Vec<(String, CstInputValue)>,
) -> Result<(), Error> {
    edit(file, |root| {
        let servers = root.object_value_or_set(SERVERS_KEY);
        if servers.get(name).is_some() {
            return Err(Error::Conflict(format!(
                "{file} already has a server named `{name}`"
            )));
        }
        servers.append(name, CstInputValue::Object(fields));
        Ok(())
    })
}

/// Removes the server from the nearest file that has it, and says which that was.
pub fn remove_server<'a>(sources: &'a Sources, name: &str) -> Result<&'a ConfigFile, Error> {
    let missing = || Error::NoSuchServer(name.to_owned());
    let entry = |root: &CstObject| root.object_value(SERVERS_KEY)?.get(name);
    for file in &sources.files {
        if entry(&open(file, &file.read()?)?.1).is_some() {
            edit(file, |root| {
                entry(root).map(CstObjectProp::remove).ok_or_else(missing)
            })?;
            return Ok(file);
        }
    }
    Err(missing())
}

/// Writes a setting's value or, given none, removes its key.
pub fn put_setting(
    file: &ConfigFile,
    setting: &Setting,
    value: Option<&Value>,
) -> Result<(), Error> {
    let value = value
        .map(|value| setting.accept(value))
        .transpose()
        .map_err(Error::Invalid)?;
    if value.is_none() && !file.path.exists() {
        return Ok(());
    }
    let (group, name) = setting
        .key
        .split_once('.')
        .expect("every key is in a group");
    edit(file, |root| {
        let held = root
            .get(setting.key)
            .or_else(|| root.object_value(group)?.get(name));
        match (held, value.as_ref().map(input)) {
            (Some(held), Some(value)) => held.set_value(value),
            (Some(held), None) => held.remove(),
            (None, Some(value)) => drop(root.object_value_or_set(group).append(name, value)),
            (None, None) => {}
        }
        Ok(())
    })
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            let members = members
                .iter()
                .map(|(key, value)| (key.clone(), input(value)));
            CstInputValue::Object(members.collect())
        }
    }
}

/// The syntax tree and its top object. Only values may be wrong in it, which an edit can mend.
fn open(file: &ConfigFile, text: &str) -> Result<(CstRootNode, CstObject), Error> {
    Document::new(file, text).check_shape()?;
    let tree = CstRootNode::parse(text.trim_start_matches(BYTE_ORDER_MARK), &SYNTAX)
        .map_err(|error| Error::Invalid(format!("{file}: {error}")))?;
    let root = tree.object_value_or_set();
    Ok((tree, root))
}

fn edit(
    file: &ConfigFile,
    change: impl FnOnce(&CstObject) -> Result<(), Error>,
) -> Result<(), Error> {
    rewrite(file, |text| {
        let text = text.unwrap_or_default();
        let (tree, root) = open(file, text)?;
        change(&root)?;
        let mut edited = tree.to_string();
        if text.starts_with(BYTE_ORDER_MARK) {
            edited.insert(0, BYTE_ORDER_MARK);
        }
        if let Err(error) = document::parse(file, &edited) {
            // An error that was there before has its place in the file as the user sees it.
            return Err(document::parse(file, text).err().unwrap_or(error));
        }
        Ok(edited)
    })
}

fn rewrite(
    file: &ConfigFile,
    change: impl FnOnce(Option<&str>) -> Result<String, Error>,
) -> Result<(), Error> {
    // A link into a repository of dotfiles stays a link.
    let path = fs::canonicalize(&file.path).unwrap_or_else(|_| file.path.clone());
    let folder = path.parent().unwrap_or(&path);
    // The file itself is replaced, so a lock on it would not hold.
    let lock = fs::create_dir_all(folder).and_then(|()| File::open(folder));
    let lock = lock.map_err(Error::io(folder))?;
    lock.lock().map_err(Error::io(folder))?;
    let text = path.exists().then(|| file.read()).transpose()?;
    replace(&path, folder, &change(text.as_deref())?).map_err(Error::io(&path))
}

fn replace(path: &Path, folder: &Path, text: &str) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    if let Ok(old) = fs::metadata(path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
