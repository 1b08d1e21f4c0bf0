//! `servers add` and `servers remove`. A running daemon notices the edit by itself.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use mcpx_api::Edited;
use mcpx_config::{ConfigFile, Owner, edit};

use super::App;
use crate::arguments;
use crate::error::{Error, Result};
use crate::tree::NewServer;

impl App {
    pub(super) fn add_server(&self, server: &NewServer) -> Result {
        let sources = &self.context.sources;
        let file = sources.target(server.persist.map(Into::into))?;
        let added = format!("added `{}` to", server.name);
        if let Some(url) = &server.url {
            edit::add_remote_server(sources, &file, &server.name, url, &pairs(&server.header)?)?;
            return self.show_edit(&added, &file);
        }
        let Some((program, args)) = server.command.split_first() else {
            return Err(Error::usage("give a command after `--`, or `--url`"));
        };
        // A relative path means something else beside the config file. In the user's file, `.` is
        // the project of each caller.
        let is_local_path = |word: &String| {
            let is_project = file.owner == Owner::User && Path::new(word) == Path::new(".");
            Path::new(word).is_relative() && Path::new(word).exists() && !is_project
        };
        let cwd = env::current_dir().ok().filter(|cwd| *cwd != file.base);
        let cwd = cwd.filter(|_| server.command.iter().any(is_local_path));
        let (env, cwd) = (pairs(&server.env)?, cwd.as_deref().and_then(Path::to_str));
        edit::add_server(sources, &file, &server.name, (program, args), &env, cwd)?;
        self.show_edit(&added, &file)
    }

    pub(super) fn remove_server(&self, name: &str) -> Result {
        let file = edit::remove_server(&self.context.sources, name)?;
        self.show_edit(&format!("removed `{name}` from"), file)
    }

    fn show_edit(&self, done: &str, file: &ConfigFile) -> Result {
        let file = file.to_string();
        let text = format!("{done} {file}");
        self.show(&Edited { file }, |_| text)
    }
}

fn pairs(words: &[String]) -> Result<BTreeMap<String, String>> {
    let pair = |word: &String| {
        arguments::split_pair(word).map(|(name, value)| (name.to_owned(), value.to_owned()))
    };
    words.iter().map(pair).collect()
}
