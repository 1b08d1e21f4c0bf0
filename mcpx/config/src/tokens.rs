//! The tokens that the owner has made: a private file for each, named by the hash of its secret.
//!
//! A daemon looks at the file for each request, so all daemons see a change at once.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use mcpx_api::{Level, format_time, hex};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::digest::sha256;
use crate::file::{IoError, create_private, write_private};
use crate::state::StateDir;
use crate::timeout::Timeout;
use crate::variables::is_made_of;

/// The version of a token's file. Raise it with each new limit, which an older mcpx would ignore.
const FORMAT: u64 = 1;
/// The start of each secret, by which a person or a secret scanner can recognize it.
const PREFIX: &str = "mcpx_";
const MAX_NAME_BYTES: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("a token's name is up to {MAX_NAME_BYTES} letters, digits, `-` and `_`")]
    BadName,
    #[error("an admin token can add servers, so --tools would not limit it")]
    LimitedAdmin,
    #[error("`{0}` is not a glob over NS.TOOL, such as `notes.*` or `*.get_*`")]
    BadGlob(String),
    #[error(
        "`{glob}` would match nothing, since `{namespace}` is not a namespace; `mcpx ls` shows them"
    )]
    BadNamespace { glob: String, namespace: String },
    #[error("there is a token `{0}`; revoke it, or pick another name")]
    Exists(String),
    #[error("there is no such token; `mcpx auth token list` shows them")]
    NotFound,
    #[error(transparent)]
    Io(#[from] IoError),
}

/// A token's record, which does not hold its secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    /// The mark on what the token has made. A later token of the same name has another id.
    pub id: String,
    pub name: String,
    pub level: Level,
    /// Globs over `NS.TOOL`, unless it has all tools.
    pub tools: Option<Vec<String>>,
    pub created_at: String,
    pub expires_at: Option<String>,
}

impl Token {
    /// Whether it has expired. A time that cannot be parsed counts as past.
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

    /// Makes a token, and returns it with its secret, which is stored nowhere.
    pub fn create(
        &self,
        name: &str,
        level: Level,
        tools: Option<Vec<String>>,
        life: Timeout,
    ) -> Result<(Token, String), TokenError> {
        check(name, level, tools.as_deref())?;
        let failed = IoError::at(&self.0);
        create_private(&self.0)?;
        let directory = File::open(&self.0).map_err(&failed)?;
        directory.lock().map_err(&failed)?;
        if self.list()?.iter().flatten().any(|old| old.name == name) {
            return Err(TokenError::Exists(name.to_owned()));
        }
        let (secret, now) = (PREFIX.to_owned() + &random_token(), Timestamp::now());
        let token = Token {
            id: format!("{name}.{:.8}", random_token()),
            name: name.to_owned(),
            level,
            tools,
            created_at: format_time(now),
            expires_at: life.duration().map(|life| format_time(now + life)),
        };
        let text = format!("{:#}\n", json!({ "version": FORMAT, "token": token }));
        write_private(&self.file_of(&secret), &text).map_err(&failed)?;
        Ok((token, secret))
    }

    /// The tokens by name, and then the error of each file that cannot be read.
    pub fn list(&self) -> Result<Vec<Result<Token, IoError>>, TokenError> {
        let read = |file: &PathBuf| read(file).map_err(IoError::at(file));
        let mut all: Vec<_> = self.files()?.iter().map(read).collect();
        all.sort_by_key(|read| read.as_ref().map(|token| token.name.clone()).map_err(drop));
        Ok(all)
    }

    /// Deletes a token. `key` is its name, id or secret, so no message repeats it.
    pub fn revoke(&self, key: &str) -> Result<Token, TokenError> {
        let by_secret = self.file_of(key);
        for file in self.files()? {
            if let Ok(token) = read(&file)
                && (token.name == key || token.id == key || file == by_secret)
            {
                fs::remove_file(&file).map_err(IoError::at(&file))?;
                // A power cut must not bring it back.
                (File::open(&self.0).and_then(|it| it.sync_all())).map_err(IoError::at(&self.0))?;
                return Ok(token);
            }
        }
        Err(TokenError::NotFound)
    }

    /// The file of a secret's token. It has 256 random bits, so its hash needs no salt and need not be slow.
    pub fn file_of(&self, secret: &str) -> PathBuf {
        self.0.join(sha256(secret.as_bytes()) + ".json")
    }

    fn files(&self) -> Result<Vec<PathBuf>, IoError> {
        let entries = match fs::read_dir(&self.0) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(IoError::at(&self.0))?,
        };
        let paths = entries.flatten().map(|entry| entry.path());
        let is_json = |path: &PathBuf| path.extension().is_some_and(|it| it == "json");
        Ok(paths.filter(is_json).collect())
    }
}

pub fn read(file: &Path) -> io::Result<Token> {
    let text = fs::read_to_string(file)?;
    let mut stored: Value = serde_json::from_str(mcpx_wire::strip_bom(&text))?;
    if stored["version"] != FORMAT {
        let cause = format!("it is not in format {FORMAT}, the only one that this mcpx reads");
        return Err(io::Error::other(cause));
    }
    Ok(serde_json::from_value(stored["token"].take())?)
}

/// A glob's part for the namespace, and that for the tool.
pub fn split_glob(glob: &str) -> Option<(&str, &str)> {
    let parts = glob.split_once('.').or((glob == "*").then_some(("*", "*")));
    parts.filter(|(namespace, tool)| !namespace.is_empty() && !tool.is_empty())
}

fn check(name: &str, level: Level, tools: Option<&[String]>) -> Result<(), TokenError> {
    if !is_made_of(name, "-_") || !(1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Err(TokenError::BadName);
    }
    if level == Level::Admin && tools.is_some() {
        return Err(TokenError::LimitedAdmin);
    }
    let mut globs = tools.unwrap_or_default().iter();
    globs.try_for_each(|glob| check_glob(glob))
}

fn check_glob(glob: &str) -> Result<(), TokenError> {
    let (namespace, _) = split_glob(glob).ok_or_else(|| TokenError::BadGlob(glob.to_owned()))?;
    if !is_made_of(namespace, "_*?") || namespace.starts_with(|it: char| it.is_ascii_digit()) {
        let (glob, namespace) = (glob.to_owned(), namespace.to_owned());
        return Err(TokenError::BadNamespace { glob, namespace });
    }
    Ok(())
}

/// 256 random bits in hexadecimal.
pub fn random_token() -> String {
    let mut bytes = [0_u8; 32];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    hex(&bytes)
}
