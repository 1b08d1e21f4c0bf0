//! Changes to config files. Each keeps comments and order, and is whole or does not happen.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use crate::document::{self, BYTE_ORDER_MARK, Document, SERVERS_KEY, SYNTAX};
use crate::environment::Lookup;
use crate::setting::Kind;
use crate::{Config, ConfigFile, Definition, Error, Sources, trust, variables};

const LOCK_WAIT: Duration = Duration::from_secs(20);
const LOCK_PAUSE: Duration = Duration::from_millis(2);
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
    sources: &Sources,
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
    append_server(sources, file, name, fields)
}

pub fn add_remote_server(
    sources: &Sources,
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
        crate::entry::check_url(url).map_err(Error::Invalid)?;
    }
    let mut fields = vec![("url".to_owned(), url.into())];
    if !headers.is_empty() {
        let headers = headers.clone().into_iter().collect();
        fields.push(("headers".to_owned(), input(&headers)));
    }
    append_server(sources, file, name, fields)
}

fn append_server(
    sources: &Sources,
    file: &ConfigFile,
    name: &str,
    fields: Vec<(String, CstInputValue)>,
) -> Result<(), Error> {
    let append = |root: &CstObject| {
        let servers = root.object_value_or_set(SERVERS_KEY);
        if servers.get(name).is_some() {
            return Err(Error::Conflict(format!(
                "{file} already has a server named `{name}`"
            )));
        }
        servers.append(name, CstInputValue::Object(fields));
        Ok(())
    };
    edit_if(file, append, |edited| {
        let others = sources.readable().filter(|(other, _)| *other != file);
        let mut servers = edited.servers;
        let Some(added) = servers.iter().find(|server| server.name == name) else {
            return Ok(());
        };
        let namespace = added.namespace.clone();
        servers.extend(others.flat_map(|(_, config)| config.servers));
        servers.retain(|it| it.namespace == namespace && it.name != name && !it.disabled);
        servers.first().map_or(Ok(()), |owner| {
            Err(Error::Conflict(format!(
                "the namespace `{namespace}` belongs to `{}` in {}; choose another name",
                owner.name,
                owner.file.display()
            )))
        })
    })
}

/// Removes the server of this name, or else namespace, from the nearest file that has it, and says
/// which that was.
pub fn remove_server<'a>(sources: &'a Sources, name: &str) -> Result<&'a ConfigFile, Error> {
    match remove_named(sources, name) {
        Err(missing @ Error::NoSuchServer(_)) => {
            let servers = sources.load().unwrap_or_default().servers;
            let server = servers
                .iter()
                .find(|it| it.namespace == name && it.declared.is_none());
            remove_named(sources, &server.ok_or(missing)?.name)
        }
        outcome => outcome,
    }
}

fn remove_named<'a>(sources: &'a Sources, name: &str) -> Result<&'a ConfigFile, Error> {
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

/// Writes a setting's value or, given none, removes its key. A value that a daemon could not take
/// up, since another of the files is broken, is not written.
pub fn put_setting(
    sources: &Sources,
    file: &ConfigFile,
    setting: &Definition,
    value: Option<&Value>,
) -> Result<(), Error> {
    let written = |value| {
        let mut value = setting.accept(value)?;
        if sources.directory() != file.base {
            value = setting.kind.anchor(value, Some(sources.directory()))?;
        }
        Ok(match setting.kind {
            Kind::Code => value,
            _ => variables::escape(value),
        })
    };
    let value = value.map(written).transpose().map_err(Error::Invalid)?;
    if value.is_some() {
        for other in sources.files.iter().filter(|other| *other != file) {
            document::parse(other, &other.read()?)?;
        }
    } else if !file.path.exists() {
        return Ok(());
    }
    let (group, name) = setting.group_and_name();
    edit(file, |root| {
        // A file may spell the key both ways.
        let nested = root.object_value(group).and_then(|group| group.get(name));
        let mut spellings = nested.into_iter().chain(root.get(setting.key));
        let held = spellings.next();
        spellings.for_each(CstObjectProp::remove);
        match (held, value.as_ref().map(input)) {
            (Some(held), Some(value)) => held.set_value(value),
            (Some(held), None) => held.remove(),
            (None, Some(value)) => drop(root.object_value_or_set(group).append(name, value)),
            (None, None) => {}
        }
        Ok(())
    })
}

/// Has an array in another program's file hold this text, and keeps the rest as it is written.
pub fn list_once(path: &Path, key: &str, item: &str) -> Result<(), Error> {
    let file = ConfigFile::beside(path.to_owned());
    rewrite(&file, |text| {
        let text = text.unwrap_or_default().trim_start_matches(BYTE_ORDER_MARK);
        let tree = CstRootNode::parse(text, &SYNTAX)
            .map_err(|error| Error::Invalid(format!("{file}: {error}")))?;
        let root = tree.object_value_or_create();
        let list = root.and_then(|root| root.array_value_or_create(key));
        let list = list.ok_or_else(|| Error::Invalid(format!("{file}: `{key}` is no array")))?;
        let mut texts = (list.elements().into_iter())
            .filter_map(|element| element.as_string_lit()?.decoded_value().ok());
        if !texts.any(|text| text == item) {
            list.append(CstInputValue::String(item.to_owned()));
        }
        Ok(tree.to_string())
    })
}

pub(crate) fn input(value: &Value) -> CstInputValue {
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
    Document::new(file, text, &Lookup::default()).check_shape()?;
    let tree = CstRootNode::parse(text.trim_start_matches(BYTE_ORDER_MARK), &SYNTAX)
        .map_err(|error| Error::Invalid(format!("{file}: {error}")))?;
    let root = tree.object_value_or_set();
    Ok((tree, root))
}

pub(crate) fn edit(
    file: &ConfigFile,
    change: impl FnOnce(&CstObject) -> Result<(), Error>,
) -> Result<(), Error> {
    edit_if(file, change, |_| Ok(()))
}

/// `check` sees what the file would say, and may refuse it.
fn edit_if(
    file: &ConfigFile,
    change: impl FnOnce(&CstObject) -> Result<(), Error>,
    check: impl FnOnce(Config) -> Result<(), Error>,
) -> Result<(), Error> {
    rewrite(file, |text| {
        let text = text.unwrap_or_default();
        let (tree, root) = open(file, text)?;
        change(&root)?;
        let mut edited = tree.to_string();
        if text.starts_with(BYTE_ORDER_MARK) {
            edited.insert(0, BYTE_ORDER_MARK);
        }
        // An error that was there before has its place in the file as the user sees it.
        let earlier = |error| document::parse(file, text).err().unwrap_or(error);
        check(document::parse(file, &edited).map_err(earlier)?)?;
        // First, so that a daemon never sees the edit untrusted.
        trust::approve_edit(file, text, &edited)?;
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
    take_lock(&lock).map_err(Error::io(folder))?;
    let text = path.exists().then(|| file.read()).transpose()?;
    replace(&path, folder, &change(text.as_deref())?).map_err(Error::io(&path))
}

/// Another program may lock the same directory for long, as `flock . make` does.
fn take_lock(folder: &File) -> io::Result<()> {
    let began = Instant::now();
    loop {
        match folder.try_lock() {
            Err(TryLockError::WouldBlock) if began.elapsed() < LOCK_WAIT => {
                thread::sleep(LOCK_PAUSE)
            }
            Err(TryLockError::WouldBlock) => {
                let cause = format!("another program has held a lock on it for {LOCK_WAIT:?}");
                return Err(io::Error::new(io::ErrorKind::TimedOut, cause));
            }
            locked => return locked.map_err(io::Error::from),
        }
    }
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
