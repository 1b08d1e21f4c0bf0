//! The tokens that the owner has made: a private file for each, named by the hash of its secret.
//!
//! A daemon looks at the file for each request, so all daemons see a change at once.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use mcpx_api::{format_time, hex};
use mcpx_config::{StateDir, Timeout};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::refusal::Refusal as Error;

/// Raise it with each new kind of limit, which an older mcpx must not pass over.
const FORMAT: u64 = 1;
/// Lets a person, or a scanner of secrets, tell what a secret is for.
const PREFIX: &str = "mcpx_";
const MAX_NAME_BYTES: usize = 64;

/// Each allows all that those before it do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Read,
    Call,
    Exec,
    Admin,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Read, Self::Call, Self::Exec, Self::Admin];

    pub fn name(self) -> &'static str {
        ["read", "call", "exec", "admin"][self as usize]
    }
}

/// All that is known of a token, which is not its secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    /// Marks what it has made. A later token of the same name has another.
    pub id: String,
    pub name: String,
    pub level: Level,
    /// Globs over `NS.TOOL`, unless it has all tools.
    pub tools: Option<Vec<String>>,
    pub created_at: String,
    pub expires_at: Option<String>,
}

impl Token {
    /// A time that cannot be read has passed.
    pub fn has_expired(&self) -> bool {
        let has_passed = |time: &str| time.parse().unwrap_or(Timestamp::MIN) <= Timestamp::now();
        self.expires_at.as_deref().is_some_and(has_passed)
    }
}

pub struct Tokens(PathBuf);

impl Tokens {
    pub fn of(state: &StateDir) -> Self {
        Self(state.tokens())
    }

    /// Gives the secret too, which is kept nowhere.
    pub fn create(
        &self,
        name: &str,
        level: Level,
        tools: Option<Vec<String>>,
        life: Timeout,
    ) -> Result<(Token, String), Error> {
        check(name, level, tools.as_deref()).map_err(Error::Invalid)?;
        let failed = Error::io(&self.0);
        let private = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.0);
        let turn = private
            .and_then(|()| File::open(&self.0))
            .map_err(&failed)?;
        turn.lock().map_err(&failed)?;
        if self.list()?.iter().flatten().any(|it| it.name == name) {
            let cause = format!("there is a token `{name}`; revoke it, or pick another name");
            return Err(Error::Conflict(cause));
        }
        let (secret, now) = (PREFIX.to_owned() + &crate::random_token(), Timestamp::now());
        let token = Token {
            id: format!("{name}.{:.8}", crate::random_token()),
            name: name.to_owned(),
            level,
            tools,
            created_at: format_time(now),
            expires_at: life.duration().map(|life| format_time(now + life)),
        };
        let mut draft = tempfile::NamedTempFile::new_in(&self.0).map_err(&failed)?;
        let text = format!("{:#}\n", json!({ "version": FORMAT, "token": token }));
        draft.write_all(text.as_bytes()).map_err(&failed)?;
        draft.as_file().sync_all().map_err(&failed)?;
        (draft.persist(self.file_of(&secret))).map_err(|it| failed(it.error))?;
        Ok((token, secret))
    }

    /// By name, and then why each other file cannot be read.
    pub fn list(&self) -> Result<Vec<Result<Token, Error>>, Error> {
        let files = self.files()?;
        let mut all = Vec::from_iter(files.iter().map(|it| read(it).map_err(Error::io(it))));
        all.sort_by_key(|it| it.as_ref().map(|it| it.name.clone()).map_err(drop));
        Ok(all)
    }

    /// `key` is a name, an id or a secret, so no message repeats it.
    pub fn revoke(&self, key: &str) -> Result<Token, Error> {
        let by_secret = self.file_of(key);
        for file in self.files()? {
            if let Ok(token) = read(&file)
                && (token.name == key || token.id == key || file == by_secret)
            {
                fs::remove_file(&file).map_err(Error::io(&file))?;
                // A power cut must not bring it back.
                (File::open(&self.0).and_then(|it| it.sync_all())).map_err(Error::io(&self.0))?;
                return Ok(token);
            }
        }
        let cause = "there is no such token; `mcpx auth token list` shows them";
        Err(Error::Conflict(cause.to_owned()))
    }

    /// A secret has 256 random bits, so its hash needs no salt and need not be slow.
    pub(super) fn file_of(&self, secret: &str) -> PathBuf {
        self.0.join(hex(&Sha256::digest(secret)) + ".json")
    }

    fn files(&self) -> Result<Vec<PathBuf>, Error> {
        let entries = match fs::read_dir(&self.0) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(Error::io(&self.0))?,
        };
        let paths = entries.flatten().map(|entry| entry.path());
        Ok(Vec::from_iter(paths.filter(|path| {
            path.extension().is_some_and(|it| it == "json")
        })))
    }
}

pub(super) fn read(file: &Path) -> io::Result<Token> {
    let text = fs::read_to_string(file)?;
    let mut stored: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
    if stored["version"] != FORMAT {
        return Err(io::Error::other(format!(
            "it is not in format {FORMAT}, the only one that this mcpx reads"
        )));
    }
    Ok(serde_json::from_value(stored["token"].take())?)
}

/// A glob's part for the namespace, and that for the tool.
pub(super) fn split_glob(glob: &str) -> Option<(&str, &str)> {
    let parts = glob.split_once('.').or((glob == "*").then_some(("*", "*")));
    parts.filter(|(namespace, tool)| !namespace.is_empty() && !tool.is_empty())
}

fn check(name: &str, level: Level, tools: Option<&[String]>) -> Result<(), String> {
    let is_plain = (name.chars()).all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
    if !is_plain || !(1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Err(format!(
            "a token's name is up to {MAX_NAME_BYTES} letters, digits, `-` and `_`"
        ));
    }
    if level == Level::Admin && tools.is_some() {
        return Err("an admin token can add servers, so --tools would not limit it".to_owned());
    }
    (tools.unwrap_or_default().iter()).try_for_each(|glob| check_glob(glob))
}

fn check_glob(glob: &str) -> Result<(), String> {
    let (namespace, _) = split_glob(glob).ok_or_else(|| {
        format!("`{glob}` is not a glob over NS.TOOL, such as `notes.*` or `*.get_*`")
    })?;
    let is_odd = |it: char| !it.is_ascii_alphanumeric() && !"_*?".contains(it);
    if namespace.contains(is_odd) || namespace.starts_with(|it: char| it.is_ascii_digit()) {
        return Err(format!(
            "`{glob}` would match nothing, since `{namespace}` is not a namespace; `mcpx ls` shows them"
        ));
    }
    Ok(())
}
