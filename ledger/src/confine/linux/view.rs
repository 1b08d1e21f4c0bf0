//! A throwaway view of the machine's files: overlays whose writes go to one tmpfs.
//!
//! An overlay has inodes of its own, so a socket or FIFO of the machine leads nowhere in the view.

use std::collections::BTreeSet;
use std::ffi::{CString, OsString};
use std::fs::{self, File, Metadata};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::{env, io, mem};

use rustix::fs::{Mode, OFlags};
use rustix::mount::{
    MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_bind, mount_bind_recursive,
    mount_change, unmount,
};

use crate::confine::spec::Spec;
use crate::error::{AtPath, Result};

/// Where the records go in the view: out of the way of a program that clears the workspace.
pub const RECORDS: &str = "/dev/ledger";
/// Made anew, and not overlaid.
const OWN: [&str; 3] = ["/dev", "/proc", "/sys"];
const DEVICES: [&str; 6] = ["full", "null", "random", "tty", "urandom", "zero"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("ptmx", "pts/ptmx"),
    ("stderr", "/proc/self/fd/2"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
];
/// The parts of `/proc` through which root could change the machine.
const READ_ONLY: [&str; 5] = ["bus", "fs", "irq", "sys", "sysrq-trigger"];
/// Variables that name a directory in which programs write.
const PLACES: [&str; 8] = [
    "CARGO_HOME",
    "HOME",
    "TMPDIR",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "XDG_STATE_HOME",
];
/// A file that no overlay covers is copied up to this size, and is read-only above it.
const MAX_COPIED_BYTES: u64 = 1 << 20;

pub(super) struct View {
    /// The tmpfs that holds the root and each overlay's upper layer.
    stage: PathBuf,
    root: PathBuf,
    /// The machine's mount points, and those of them that are mounted on first use.
    mounts: BTreeSet<PathBuf>,
    automounts: BTreeSet<PathBuf>,
    /// Directories that must be writable, whoever owns those above them.
    places: Vec<PathBuf>,
    is_privileged: bool,
    layers: usize,
}

impl View {
    /// Mounts the view below the run's directory. The process must be in a mount namespace of its own.
    pub(super) fn build(spec: &Spec, is_privileged: bool) -> Result<Self> {
        let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
        mount_change("/", private).at("making the mounts private")?;
        let (mounts, automounts) = read_mounts().at("/proc/self/mountinfo")?;
        let stage = spec.directory.join("stage");
        // Twice the cap, so that the watch sees the cap passed before a write fails.
        let size = format!("size={},mode=755", spec.max_memory.saturating_mul(2));
        mount_new("tmpfs", &stage, MountFlags::NODEV, &size).at("mounting a tmpfs")?;

        let named = PLACES.iter().filter_map(env::var_os).map(PathBuf::from);
        let places = named.chain(["/tmp".into(), "/var/tmp".into()]);
        let places = places.chain(spec.project.iter().cloned());
        let mut view = Self {
            root: stage.join("root"),
            stage,
            mounts,
            automounts,
            places: places.filter_map(|path| path.canonicalize().ok()).collect(),
            is_privileged,
            layers: 0,
        };
        fs::create_dir(&view.root).at(&view.root)?;
        mount_bind(&view.root, &view.root).at(&view.root)?;
        view.cover(Path::new("/")).at("mounting an overlay")?;
        view.add_devices(spec).at("making /dev")?;
        let (proc, sys) = (view.path("/proc".as_ref()), view.path("/sys".as_ref()));
        let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
        mount_new("proc", &proc, flags, "").at("mounting /proc")?;
        let bound = fs::create_dir_all(&sys).and_then(|()| bind_read_only("/sys".as_ref(), &sys));
        bound.at("mounting /sys")?;
        for path in &spec.write {
            let inside = view.path(path);
            make_mount_point(path, &inside).at(path)?;
            mount_bind_recursive(path, inside).at(path)?;
        }
        Ok(view)
    }

    /// Where a path of the view is, until the view is entered.
    pub(super) fn path(&self, path: &Path) -> PathBuf {
        self.root.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// Makes the view the root, and lets go of the machine's own mounts.
    pub(super) fn enter(self) -> Result<()> {
        for name in READ_ONLY {
            let path = self.path("/proc".as_ref()).join(name);
            if path.exists() {
                bind_read_only(&path, &path).at(&path)?;
            }
        }
        env::set_current_dir(&self.root).at(&self.root)?;
        rustix::process::pivot_root(".", ".").at("pivot_root")?;
        unmount(".", UnmountFlags::DETACH).at("unmounting the old root")
    }

    /// Shows the machine's `path` in the view, with all that is mounted below it.
    fn cover(&mut self, path: &Path) -> io::Result<()> {
        if OWN.iter().any(|own| path.starts_with(own)) || self.automounts.contains(path) {
            return Ok(());
        }
        let (metadata, inside) = (path.symlink_metadata()?, self.path(path));
        if metadata.is_symlink() {
            return symlink(path.read_link()?, inside);
        }
        if metadata.is_file() {
            return cover_file(path, &metadata, &inside);
        }
        if !metadata.is_dir() {
            return Ok(());
        }
        fs::create_dir_all(&inside)?;
        let below = self.mounts_below(path);
        let parts = match self.overlay(path, &inside) {
            Ok(()) => below,
            Err(error) if below.is_empty() => return Err(error),
            // In a user namespace, no overlay may show what a mount hides. So each child gets its own.
            Err(_) => {
                fs::set_permissions(&inside, metadata.permissions())?;
                let children = fs::read_dir(path)?.flatten();
                children.map(|child| child.path()).collect()
            }
        };
        for part in parts {
            // What cannot be covered, such as another user's mount, stays out of the view.
            let covered = self.cover(&part);
            if self.places.iter().any(|place| place.starts_with(&part)) {
                covered?;
            }
        }
        Ok(())
    }

    /// The mount points below `path` that have no other between them and it.
    fn mounts_below(&self, path: &Path) -> Vec<PathBuf> {
        let mut found: Vec<PathBuf> = Vec::new();
        for mount in &self.mounts {
            let is_nested = found.last().is_some_and(|last| mount.starts_with(last));
            if mount != path && mount.starts_with(path) && !is_nested {
                found.push(mount.clone());
            }
        }
        found
    }

    fn overlay(&mut self, path: &Path, inside: &Path) -> io::Result<()> {
        self.layers += 1;
        let [upper, work] =
            ["upper", "work"].map(|name| self.stage.join(format!("{name}{}", self.layers)));
        fs::create_dir(&work)?;
        // An overlay cannot copy up a directory whose owner the user namespace lacks, as it must
        // for any write below it. So the way to each place is in the upper layer from the start.
        let places = self.places.iter().filter(|_| !self.is_privileged);
        let below = places.filter_map(|place| place.strip_prefix(path).ok());
        let ways = below.flat_map(Path::ancestors).chain([Path::new("")]);
        let ways: BTreeSet<&Path> = ways.collect();
        for way in &ways {
            fs::create_dir(upper.join(way))?;
        }
        for way in ways.iter().rev() {
            copy_attributes(&path.join(way).metadata()?, &upper.join(way))?;
        }

        // Descriptors stand for the paths, which may hold a comma or a colon.
        let open =
            |path: &Path| rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
        let layers = [open(path)?, open(&upper)?, open(&work)?];
        let [lower, upper, work] = layers
            .each_ref()
            .map(|layer| format!("/proc/self/fd/{}", layer.as_raw_fd()));
        let options = format!("lowerdir={lower},upperdir={upper},workdir={work}");
        let mount = |more: &str| {
            mount_new(
                "overlay",
                inside,
                MountFlags::NODEV,
                &(options.clone() + more),
            )
        };
        if self.is_privileged && mount(",redirect_dir=on").is_ok() {
            return Ok(());
        }
        mount(",userxattr")
    }

    fn add_devices(&mut self, spec: &Spec) -> io::Result<()> {
        let dev = self.path("/dev".as_ref());
        let own = self.stage.join("dev");
        fs::create_dir_all(own.join("shm"))?;
        rustix::fs::chmod(own.join("shm"), Mode::from_raw_mode(0o1777))?;
        fs::create_dir_all(&dev)?;
        mount_bind(&own, &dev)?;
        let shared_memory = Path::new("/dev/shm");
        if self.places.iter().any(|it| it.starts_with(shared_memory)) {
            self.overlay(shared_memory, &dev.join("shm"))?;
        }
        let real = DEVICES.map(|name| (Path::new("/dev").join(name), dev.join(name)));
        for (device, inside) in real.iter().filter(|(device, _)| device.exists()) {
            File::create(inside)?;
            // A device still takes writes there, but its mode and owner cannot change.
            bind_read_only(device, inside)?;
        }
        for (name, target) in DEVICE_LINKS {
            symlink(target, dev.join(name))?;
        }
        let options = "newinstance,ptmxmode=0666,mode=0620";
        mount_new("devpts", &dev.join("pts"), MountFlags::NOSUID, options)?;
        let records = self.path(RECORDS.as_ref());
        fs::create_dir(&records)?;
        Ok(mount_bind(spec.records(), records)?)
    }
}

/// How much has been written in the view, from inside it.
pub(super) fn written_bytes() -> u64 {
    rustix::fs::statvfs("/dev").map_or(0, |tmpfs| (tmpfs.f_blocks - tmpfs.f_bfree) * tmpfs.f_frsize)
}

fn cover_file(path: &Path, metadata: &Metadata, inside: &Path) -> io::Result<()> {
    if metadata.len() > MAX_COPIED_BYTES {
        File::create(inside)?;
        return bind_read_only(path, inside);
    }
    fs::copy(path, inside)?;
    copy_attributes(metadata, inside)
}

/// Cargo builds again when a time differs, so the copy keeps the original's.
fn copy_attributes(original: &Metadata, copy: &Path) -> io::Result<()> {
    File::open(copy)?.set_modified(original.modified()?)?;
    // In a user namespace it stays ours.
    let _ = lchown(copy, Some(original.uid()), Some(original.gid()));
    fs::set_permissions(copy, original.permissions())
}

fn make_mount_point(original: &Path, inside: &Path) -> io::Result<()> {
    if inside.exists() {
        return Ok(());
    }
    if original.is_dir() {
        return fs::create_dir_all(inside);
    }
    fs::create_dir_all(inside.parent().unwrap_or(inside))?;
    File::create(inside).map(drop)
}

fn mount_new(kind: &str, at: &Path, flags: MountFlags, options: &str) -> io::Result<()> {
    fs::create_dir_all(at)?;
    Ok(mount(kind, at, kind, flags, &*CString::new(options)?)?)
}

#[allow(unsafe_code, reason = "rustix lacks mount_setattr")]
fn bind_read_only(source: &Path, target: &Path) -> io::Result<()> {
    mount_bind_recursive(source, target)?;
    let target = CString::new(target.as_os_str().as_bytes())?;
    // SAFETY: all zeroes are a valid `mount_attr`, and the call only reads its arguments.
    let result = unsafe {
        let mut attributes: libc::mount_attr = mem::zeroed();
        attributes.attr_set = libc::MOUNT_ATTR_RDONLY;
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            target.as_ptr(),
            libc::AT_RECURSIVE,
            &raw const attributes,
            size_of::<libc::mount_attr>(),
        )
    };
    match result {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// All mount points, and those at which only an automounter waits.
fn read_mounts() -> io::Result<(BTreeSet<PathBuf>, BTreeSet<PathBuf>)> {
    let (mut all, mut automounts) = (BTreeSet::new(), BTreeSet::new());
    for line in fs::read("/proc/self/mountinfo")?.split(|byte| *byte == b'\n') {
        let mut fields = line.split(|byte| *byte == b' ');
        let Some(point) = fields.nth(4).map(unescape) else {
            continue;
        };
        if fields.skip_while(|field| *field != b"-").nth(1) == Some(b"autofs") {
            automounts.insert(point.clone());
        } else {
            automounts.remove(&point);
        }
        all.insert(point);
    }
    let is_in_use = |point: &PathBuf| all.iter().any(|it| it != point && it.starts_with(point));
    automounts.retain(|point| !is_in_use(point));
    Ok((all, automounts))
}

/// The kernel writes a space, tab, newline or backslash as `\` and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|byte| *byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at(piece.len().min(3));
        let digits = String::from_utf8_lossy(digits);
        bytes.extend(u8::from_str_radix(&digits, 8));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}
