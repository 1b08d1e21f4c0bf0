//! The files that a script reads, imports and writes. The child opens none itself.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytesize::ByteSize;
use mcpx_wire::{MAX_MESSAGE_BYTES, Object, strip_bom, to_json};
use rustix::fs::{Access, OFlags, access};
use serde_json::json;

use super::entries::{IMPORTS, PRIVATE_FILES, READ, SENT_ONLY, TRANSFER_LIMIT, WRITE};
use super::permissions::Permissions;
use super::plan::Plan;
use super::thrown::{Answer, Thrown, text};

const CODE_EXTENSIONS: [&str; 4] = ["ts", "mts", "js", "mjs"];
/// The directories that show other processes' environments and descriptors.
const SYSTEM_DIRECTORIES: [&str; 3] = ["/proc", "/sys", "/dev"];
/// The names of config files. Any project's may hold secrets, not only this one's.
const CONFIG_FILES: [&str; 4] = [
    ".mcpx.json",
    ".mcp.json",
    ".mcpx/config.json",
    "mcpx/config.json",
];

/// A copy of a plan's rules for files, for a thread that may block.
struct Files {
    permissions: Permissions,
    private: Vec<PathBuf>,
    directory: PathBuf,
    is_snippet: bool,
    is_remote: bool,
}

/// The bytes that a request carries as `text` or as `base64`.
pub(super) fn content(request: &Object) -> Answer<Vec<u8>> {
    match request.text("text") {
        Some(text) => Ok(text.into_bytes()),
        None => BASE64_STANDARD
            .decode(text(request, "base64")?)
            .map_err(|cause| Thrown::type_error(format!("the data is not base64: {cause}"))),
    }
}

pub(super) fn too_large(what: &str) -> Thrown {
    let limit = ByteSize(MAX_MESSAGE_BYTES as u64);
    let cause = format!("{what} is larger than the limit of {limit}");
    Thrown::new("RangeError", cause)
}

async fn with_files<T: Send + 'static>(
    plan: &Plan,
    work: impl FnOnce(Files) -> Answer<T> + Send + 'static,
) -> Answer<T> {
    let files = Files {
        permissions: plan.permissions.clone(),
        private: plan.private.paths.clone(),
        directory: plan.directory.clone(),
        is_snippet: plan.file.is_none(),
        is_remote: plan.sent.is_some(),
    };
    let done = tokio::task::spawn_blocking(|| work(files)).await;
    done.map_err(Thrown::error)?
}

pub(super) async fn read(plan: &Plan, path: &str) -> Answer<Vec<u8>> {
    let path = plan.directory.join(path);
    with_files(plan, move |files| read_whole(&files.readable(&path)?)).await
}

/// The file's real path, and its source.
pub(super) async fn import(plan: &Plan, path: &str) -> Answer<(String, String)> {
    let path = plan.directory.join(path);
    with_files(plan, move |files| files.import(&path)).await
}

pub(super) async fn serve(plan: &Plan, request: &Object) -> Answer {
    let request = request.clone();
    with_files(plan, move |files| {
        let path = files.path_in(&request, "path")?;
        match &*text(&request, "action")? {
            "read" => {
                let bytes = read_whole(&files.readable(&path)?)?;
                Ok(to_json(&BASE64_STANDARD.encode(bytes)))
            }
            "stat" => {
                let found = fs::metadata(files.readable(&path)?).map_err(failed(&path))?;
                Ok(to_json(&json!({
                    "isFile": found.is_file(),
                    "isDirectory": found.is_dir(),
                    "mode": found.mode(),
                    "size": found.len(),
                    "mtimeMs": found.mtime() as f64 * 1e3 + found.mtime_nsec() as f64 / 1e6,
                })))
            }
            "access" => files.access(&path, &request).map(|()| to_json(&())),
            "list" => list(&files.readable(&path)?).map_err(failed(&path)),
            action => files.change(action, &path, &request).map(|()| to_json(&())),
        }
    })
    .await
}

impl Files {
    /// A request's path. An empty one is refused, or `rm` would take it for the working directory.
    fn path_in(&self, request: &Object, key: &str) -> Answer<PathBuf> {
        let path = text(request, key)?;
        if path.is_empty() {
            return Err(Thrown::error("the path is empty").with("code", "ENOENT"));
        }
        Ok(self.directory.join(path))
    }

    /// The real path, if the script may read it.
    fn readable(&self, path: &Path) -> Answer<PathBuf> {
        let real = nearest_real(path);
        if READ.refuses(!self.permissions.reads(&real)) {
            let action = format!("reading {}", path.display());
            return Err(self.permissions.deny(&action, "read"));
        }
        self.unless_private(path, &real)
    }

    fn unless_private(&self, path: &Path, real: &Path) -> Answer<PathBuf> {
        if PRIVATE_FILES.refuses(!self.permissions.is_all() && self.is_private(path, real)) {
            let action = format!("reading {}, which is private", path.display());
            return Err(self.permissions.deny(&action, "all"));
        }
        // What was judged is what gets opened, so the path must not have changed since.
        match fs::canonicalize(path).map_err(failed(path))? {
            now if now == real => Ok(now),
            _ => Err(failed(path)(ErrorKind::NotFound.into())),
        }
    }

    /// Whether a file is closed to scripts. It goes by identity, which a hard link, a bind mount
    /// or another letter case does not change.
    fn is_private(&self, path: &Path, real: &Path) -> bool {
        let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        let private = self.private.iter();
        let private: Vec<_> = private.filter_map(|path| identity(path)).collect();
        let is_config = |path: &Path| {
            let folded = PathBuf::from(path.to_string_lossy().to_lowercase());
            CONFIG_FILES.iter().any(|name| folded.ends_with(name))
        };
        let mut above = real.ancestors().filter_map(identity);
        SYSTEM_DIRECTORIES.iter().any(|root| real.starts_with(root))
            || is_config(path)
            || is_config(real)
            || above.any(|id| private.contains(&id))
    }

    fn import(&self, path: &Path) -> Answer<(String, String)> {
        let existing = candidates(path).find(|file| file.is_file());
        let path = existing.unwrap_or_else(|| path.to_owned());
        let real = nearest_real(&path);
        let extension = |path: &Path| path.extension().unwrap_or_default().to_owned();
        let named = if real.is_file() { &real } else { &path };
        let is_code =
            CODE_EXTENSIONS.iter().any(|code| extension(named) == *code) || !path.exists();
        // The daemon's caller chooses the directory and the file's name, so neither proves anything.
        if SENT_ONLY.refuses(self.is_remote && !self.permissions.reads(&real)) {
            let action = "importing a file that was not sent with the script";
            return Err(self.permissions.deny(action, "read"));
        }
        let is_near = !self.is_snippet || real.starts_with(nearest_real(&self.directory));
        if IMPORTS.refuses(!(is_code && is_near || self.permissions.reads(&real))) {
            let action = match is_near {
                true => "importing anything but code",
                false => "a snippet to import from outside its directory",
            };
            return Err(self.permissions.deny(action, "read"));
        }
        let real = self.unless_private(&path, &real)?;
        let not_text = |_| Thrown::error(format!("{} is not UTF-8", real.display()));
        let text = String::from_utf8(read_whole(&real)?).map_err(not_text)?;
        let source = match strip_bom(&text) {
            json if extension(&real) == "json" => {
                format!("export default JSON.parse({});", json!(json))
            }
            code => code.to_owned(),
        };
        Ok((real.to_string_lossy().into_owned(), source))
    }

    /// Checks the bits of `access(2)`. A script that may change nothing can write nothing.
    fn access(&self, path: &Path, request: &Object) -> Answer<()> {
        let real = self.readable(path)?;
        let wanted = Access::from_bits_retain(request.get::<u8>("mode").unwrap_or(0).into());
        let found = match wanted.contains(Access::WRITE_OK) && !self.permissions.is_all() {
            true => Err(ErrorKind::PermissionDenied.into()),
            false => access(real, wanted).map_err(io::Error::from),
        };
        found.map_err(failed(path))
    }

    fn change(&self, action: &str, path: &Path, request: &Object) -> Answer<()> {
        if WRITE.refuses(!self.permissions.is_all()) {
            let action = format!("changing {}", path.display());
            return Err(self.permissions.deny(&action, "all"));
        }
        let is_recursive = request.get("recursive") == Some(true);
        let is_directory = fs::symlink_metadata(path).is_ok_and(|file| file.is_dir());
        let done = match action {
            "write" | "append" | "create" => write(path, action, request, &content(request)?),
            "mkdir" => {
                let mut builder = DirBuilder::new();
                builder.mode(request.get("mode").unwrap_or(0o777));
                builder.recursive(is_recursive).create(path)
            }
            "unlink" => fs::remove_file(path),
            "remove" if is_directory && is_recursive => fs::remove_dir_all(path),
            "remove" if is_directory => fs::remove_dir(path),
            "remove" => fs::remove_file(path),
            "rename" => fs::rename(path, self.path_in(request, "to")?),
            _ => return Err(Thrown::type_error(format!("there is no action `{action}`"))),
        };
        done.map_err(failed(path))
    }
}

fn write(path: &Path, action: &str, request: &Object, bytes: &[u8]) -> io::Result<()> {
    let mode = request.get::<u32>("mode");
    let mut file = File::options()
        .write(true)
        .create(request.get("create") != Some(false))
        .create_new(action == "create")
        .append(action == "append")
        .truncate(action != "append")
        .mode(mode.unwrap_or(0o666))
        .custom_flags(OFlags::NONBLOCK.bits() as i32)
        .open(path)?;
    // Node's mode is for a new file, and Deno's for any.
    if let Some(mode) = mode.filter(|_| request.get("changesMode") == Some(true)) {
        file.set_permissions(fs::Permissions::from_mode(mode))?;
    }
    file.write_all(bytes)
}

/// The files that an import may mean, as TypeScript's resolvers have it.
pub(super) fn candidates(path: &Path) -> impl Iterator<Item = PathBuf> {
    let as_source = match path.extension().and_then(OsStr::to_str) {
        Some("js") => Some(path.with_extension("ts")),
        Some("mjs") => Some(path.with_extension("mts")),
        _ => None,
    };
    let extended = CODE_EXTENSIONS.map(|extension| path.with_added_extension(extension));
    let indexes = ["index.ts", "index.js"].map(|name| path.join(name));
    let exact = [path.to_owned()].into_iter();
    exact.chain(as_source).chain(extended).chain(indexes)
}

/// The real path of a file, or of the nearest directory above it that exists. Judging that tells a
/// script nothing about what is where it may not look.
fn nearest_real(path: &Path) -> PathBuf {
    let real = path.ancestors().find_map(|above| above.canonicalize().ok());
    real.unwrap_or_else(|| "/".into())
}

fn read_whole(real: &Path) -> Answer<Vec<u8>> {
    // Opening a pipe would block for ever.
    let flags = (OFlags::NONBLOCK | OFlags::NOFOLLOW).bits() as i32;
    let opened = File::options().read(true).custom_flags(flags).open(real);
    let file = opened.map_err(failed(real))?;
    let found = file.metadata().map_err(failed(real))?;
    if found.is_dir() {
        return Err(failed(real)(ErrorKind::IsADirectory.into()));
    } else if !found.is_file() {
        let cause = format!("{} is not a regular file", real.display());
        return Err(Thrown::error(cause));
    } else if TRANSFER_LIMIT.refuses(found.len() > MAX_MESSAGE_BYTES as u64) {
        return Err(too_large(&real.to_string_lossy()));
    }
    let mut bytes = Vec::new();
    let read = file.take(MAX_MESSAGE_BYTES as u64).read_to_end(&mut bytes);
    read.map(|_| bytes).map_err(failed(real))
}

fn list(real: &Path) -> io::Result<mcpx_wire::Json> {
    let mut entries = fs::read_dir(real)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let rows = entries.iter().map(|entry| {
        let kind = entry.file_type()?;
        Ok(json!({
            "name": entry.file_name().to_string_lossy(),
            "isFile": kind.is_file(),
            "isDirectory": kind.is_dir(),
            "isSymlink": kind.is_symlink(),
        }))
    });
    Ok(to_json(&rows.collect::<io::Result<Vec<_>>>()?))
}

/// A function for `map_err`, which gives an error the `code` that Node would give it.
fn failed(path: &Path) -> impl Fn(io::Error) -> Thrown {
    move |cause| {
        let code = match cause.kind() {
            ErrorKind::NotFound => "ENOENT",
            ErrorKind::PermissionDenied => "EACCES",
            ErrorKind::AlreadyExists => "EEXIST",
            ErrorKind::IsADirectory => "EISDIR",
            ErrorKind::NotADirectory => "ENOTDIR",
            ErrorKind::DirectoryNotEmpty => "ENOTEMPTY",
            _ => "EIO",
        };
        Thrown::error(format!("{}: {cause}", path.display())).with("code", code)
    }
}
