//! Changes to config files. Each keeps comments and order, and is whole or does not happen.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{io, thread};

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use mcpx_wire::strip_bom;
use serde_json::Value;

use crate::config_file::ConfigFile;
use crate::document::{Document, SERVERS_KEY, SYNTAX};
use crate::environment::Lookup;
use crate::error::{Conflict, Error};
use crate::fault::Fault;
use crate::file::{IoError, write_with};
use crate::kind::Kind;
use crate::launch::check_url;
use crate::layer::{self, Layer};
use crate::server::Server;
use crate::setting::{Definition, SettingError};
use crate::sources::Sources;
use crate::{trust, variables};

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
        None => Ok(Some(STARTER.to_owned())),
        Some(_) => Err(Conflict::ConfigExists(file.path.clone()).into()),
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
        return Err(Fault::Incomplete("a name and a command").into());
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
        return Err(Fault::Incomplete("a name").into());
    }
    // What a variable holds is known only when the config is read.
    if !url.starts_with("${") {
        check_url(url)?;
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
            let (file, name) = (file.path.clone(), name.to_owned());
            return Err(Conflict::ServerExists { file, name }.into());
        }
        servers.append(name, CstInputValue::Object(fields));
        Ok(true)
    };
    edit_if(file, append, |edited| {
        let others = sources.readable().filter(|(other, _)| *other != file);
        let mut servers = edited.servers;
        let Some(added) = servers.iter().find(|server| server.name == name) else {
            return Ok(());
        };
        let namespace = added.namespace.clone();
        servers.extend(others.flat_map(|(_, config)| config.servers));
        servers.retain(|server| server.name != name && !server.disabled);
        let owner = servers.into_iter().find(|it| it.namespace == namespace);
        let taken = owner.map(|owner| Conflict::NamespaceTaken(namespace, owner.name, owner.file));
        taken.map_or(Ok(()), |conflict| Err(conflict.into()))
    })
}

/// Removes the server of this name, or else namespace, from the nearest file that has it, and says
/// which that was.
pub fn remove_server<'a>(sources: &'a Sources, name: &str) -> Result<&'a ConfigFile, Error> {
    match remove_named(sources, name) {
        Err(missing @ Error::NoSuchServer(_)) => {
            let servers = sources.load().unwrap_or_default().servers;
            let mut entries = servers.iter().filter(|server| server.declared.is_none());
            let server = entries.find(|server| server.namespace == name);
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
                entry(root).ok_or_else(missing)?.remove();
                Ok(true)
            })?;
            return Ok(file);
        }
    }
    Err(missing())
}

/// Disables or enables a server, in the file that defines it.
pub fn set_disabled(sources: &Sources, server: &Server, is_disabled: bool) -> Result<(), Error> {
    if server.disabled == is_disabled {
        return Ok(());
    }
    let (name, path) = (server.name.clone(), server.file.clone());
    // Adapters and APIs are in files of their own.
    let Some(file) = sources.files.iter().find(|file| file.path == path) else {
        return Err(Conflict::Declared(name, path).into());
    };
    if file.is_shared_with_hosts() {
        return Err(Conflict::SharedWithHosts(name, path).into());
    }
    edit(file, |root| {
        let servers = root.object_value(SERVERS_KEY);
        let entry = servers.and_then(|servers| servers.object_value(&name));
        let entry = entry.ok_or(Error::NoSuchServer(name))?;
        let switches = ["disabled", "enabled"].map(|key| entry.get(key));
        switches
            .into_iter()
            .flatten()
            .for_each(CstObjectProp::remove);
        if is_disabled {
            entry.append("disabled", CstInputValue::Bool(true));
        }
        Ok(true)
    })
}

/// Writes a setting's value or, given none, removes its key. A value that a daemon could not take
/// up, since another of the files is broken, is not written.
pub fn put_setting(
    sources: &Sources,
    file: &ConfigFile,
    setting: &Definition,
    value: Option<&Value>,
) -> Result<(), Error> {
    let written = |value| -> Result<Value, SettingError> {
        let mut value = setting.accept(value)?;
        if sources.directory() != file.base {
            let anchored = setting.kind.anchor(value, Some(sources.directory()));
            value = anchored.map_err(|cause| setting.invalid(cause))?;
        }
        Ok(match setting.kind {
            Kind::Code => value,
            _ => variables::escape(value),
        })
    };
    let value = value.map(written).transpose().map_err(Fault::Setting)?;
    if value.is_some() {
        for other in sources.files.iter().filter(|other| *other != file) {
            Layer::read(other)?;
        }
    } else if !file.path.exists() {
        return Ok(());
    }
    let (group, name) = setting.group_and_name();
    edit(file, |root| {
        // A file may spell the key both ways.
        let nested = root.object_value(group).and_then(|group| group.get(name));
        let mut forms = nested.into_iter().chain(root.get(setting.key));
        let existing = forms.next();
        forms.for_each(CstObjectProp::remove);
        match (existing, value.as_ref().map(input)) {
            (Some(existing), Some(value)) => existing.set_value(value),
            (Some(existing), None) => existing.remove(),
            (None, Some(value)) => drop(root.object_value_or_set(group).append(name, value)),
            (None, None) => {}
        }
        Ok(true)
    })
}

/// Has an array in another program's file hold this text, and keeps the rest as it is written.
pub fn list_once(path: &Path, key: &str, item: &str) -> Result<(), Error> {
    let file = ConfigFile::beside(path.to_owned());
    rewrite(&file, |text| {
        let tree = syntax_tree(&file, text.unwrap_or_default())?;
        let root = tree.object_value_or_create();
        let list = root.and_then(|root| root.array_value_or_create(key));
        let list =
            list.ok_or_else(|| Fault::rejected(format!("{file}: `{key}`"), "is no array"))?;
        let elements = list.elements().into_iter();
        let mut texts = elements.filter_map(|one| one.as_string_lit()?.decoded_value().ok());
        if !texts.any(|text| text == item) {
            list.append(CstInputValue::String(item.to_owned()));
        }
        Ok(Some(tree.to_string()))
    })
}

pub(crate) fn input(value: &Value) -> CstInputValue {
    let member = |(key, value): (&String, _)| (key.clone(), input(value));
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => CstInputValue::Object(members.iter().map(member).collect()),
    }
}

/// The syntax tree and its top object. Only values may be wrong in it, which an edit can mend.
fn open(file: &ConfigFile, text: &str) -> Result<(CstRootNode, CstObject), Fault> {
    let lookup = Lookup::default();
    let document = Document::new(file, text, &lookup);
    if let Some(root) = document.root()? {
        for member in document.members(&root, "the config")? {
            let key = member.name.as_str();
            if key == SERVERS_KEY || layer::is_group(key) {
                document.members(&member.value, key)?;
            }
        }
    }
    let tree = syntax_tree(file, text)?;
    let root = tree.object_value_or_set();
    Ok((tree, root))
}

fn syntax_tree(file: &ConfigFile, text: &str) -> Result<CstRootNode, Fault> {
    CstRootNode::parse(strip_bom(text), &SYNTAX)
        .map_err(|error| Fault::within(file, Fault::syntax(error)))
}

/// Changes a file, unless `change` answers `false`.
pub(crate) fn edit(
    file: &ConfigFile,
    change: impl FnOnce(&CstObject) -> Result<bool, Error>,
) -> Result<(), Error> {
    edit_if(file, change, |_| Ok(()))
}

/// Changes a file, unless `check` refuses what the file would then say.
fn edit_if(
    file: &ConfigFile,
    change: impl FnOnce(&CstObject) -> Result<bool, Error>,
    check: impl FnOnce(Layer) -> Result<(), Error>,
) -> Result<(), Error> {
    rewrite(file, |text| {
        let text = text.unwrap_or_default();
        let (tree, root) = open(file, text)?;
        if !change(&root)? {
            return Ok(None);
        }
        let mark = &text[..text.len() - strip_bom(text).len()];
        let edited = format!("{mark}{tree}");
        // An error that was there before has its place in the file as the user sees it.
        let earlier = |error| Layer::parse(file, text).err().unwrap_or(error);
        check(Layer::parse(file, &edited).map_err(earlier)?)?;
        // First, so that a daemon never sees the edit untrusted.
        trust::approve_edit(file, text, &edited)?;
        Ok(Some(edited))
    })
}

/// Replaces a file with what `change` makes of its text, if anything, under a lock.
fn rewrite(
    file: &ConfigFile,
    change: impl FnOnce(Option<&str>) -> Result<Option<String>, Error>,
) -> Result<(), Error> {
    rewrite_with(&file.path, |_| file.read(), change)
}

/// As `rewrite`, for a file that is read in another way than a config.
pub(crate) fn rewrite_with(
    file: &Path,
    read: impl FnOnce(&Path) -> Result<String, IoError>,
    change: impl FnOnce(Option<&str>) -> Result<Option<String>, Error>,
) -> Result<(), Error> {
    // A link into a repository of dotfiles stays a link.
    let path = fs::canonicalize(file).unwrap_or_else(|_| file.to_owned());
    let folder = path.parent().unwrap_or(&path);
    // The file itself is replaced, so a lock on it would not hold.
    let lock = fs::create_dir_all(folder).and_then(|()| File::open(folder));
    let lock = lock.map_err(Error::io(folder))?;
    take_lock(&lock).map_err(Error::io(folder))?;
    let text = path.exists().then(|| read(file)).transpose()?;
    let Some(changed) = change(text.as_deref())? else {
        return Ok(());
    };
    let mode = fs::metadata(&path).ok().map(|old| old.permissions());
    write_with(&path, changed.as_bytes(), mode).map_err(Error::io(&path))
}

/// Locks a directory, but gives up in time, since `flock . make` may hold it for long.
fn take_lock(folder: &File) -> io::Result<()> {
    let began = Instant::now();
    loop {
        match folder.try_lock() {
            Err(TryLockError::WouldBlock) if began.elapsed() >= LOCK_WAIT => {
                let cause = format!("another program has held a lock on it for {LOCK_WAIT:?}");
                return Err(io::Error::new(io::ErrorKind::TimedOut, cause));
            }
            Err(TryLockError::WouldBlock) => thread::sleep(LOCK_PAUSE),
            locked => return locked.map_err(io::Error::from),
        }
    }
}
