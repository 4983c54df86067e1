//! A file that has no name until it is whole.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::io::Errno;
use tempfile::{Builder, TempPath};

/// Folders that are read as tables skip names that start with a dot.
const TEMPORARY_PREFIX: &str = ".planc-";

/// The way from a file that is being written to its name.
pub struct Pending {
    path: PathBuf,
    /// Its name meanwhile, on a file system that has no unnamed files. Dropping this removes the file.
    temporary: Option<TempPath>,
}

impl Pending {
    /// An empty file in the folder of `path`. The umask applies to `mode`.
    pub fn create(path: PathBuf, mode: u32) -> io::Result<(File, Self)> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        match rustix::fs::open(folder_of(&path), flags, Mode::from_raw_mode(mode)).map(File::from) {
            Ok(file) if descriptor_path(&file).exists() => Ok((file, Self { path, temporary: None })),
            // These two say that the file system or the kernel lacks the flag.
            Ok(_) | Err(Errno::OPNOTSUPP | Errno::ISDIR) => Self::create_named(path, mode),
            Err(error) => Err(error.into()),
        }
    }

    /// Gives `file` its name, in place of whatever has it, in one step.
    pub fn publish(self, file: &File) -> io::Result<()> {
        let temporary = if let Some(temporary) = self.temporary {
            // A network file system may report a full disk no earlier than this.
            file.sync_data()?;
            temporary
        } else {
            let link = |name: &Path| {
                rustix::fs::linkat(CWD, descriptor_path(file), CWD, name, AtFlags::SYMLINK_FOLLOW)
                    .map_err(io::Error::from)
            };
            match link(&self.path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                linked => return linked,
            }
            // Only a rename can replace a file, and only what has a name can be renamed.
            Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder_of(&self.path), link)?.into_temp_path()
        };
        temporary.persist(&self.path).map_err(|failure| failure.error)
    }

    fn create_named(path: PathBuf, mode: u32) -> io::Result<(File, Self)> {
        let named = Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder_of(&path));
        let (file, temporary) = named?.into_parts();
        Ok((file, Self { path, temporary: Some(temporary) }))
    }
}

/// What a path leads to, once its symbolic links are followed.
pub enum Target {
    /// A name in a folder, which need not exist.
    Name(PathBuf),
    /// One of this process's descriptors, as `/dev/stdout` and `/dev/fd/3` are.
    Descriptor(u32),
}

impl Target {
    /// The kernel's own limit on a chain of links.
    const MOST_LINKS: usize = 40;

    pub fn of(path: &Path) -> io::Result<Self> {
        let mut path = path.to_owned();
        for _ in 0..=Self::MOST_LINKS {
            if !path.is_symlink() {
                return Ok(Self::Name(path));
            }
            if let Some(descriptor) = path.file_name().and_then(|name| name.to_str()?.parse().ok())
                && fs::canonicalize("/proc/self/fd").ok() == Some(fs::canonicalize(folder_of(&path))?)
            {
                return Ok(Self::Descriptor(descriptor));
            }
            path = folder_of(&path).join(fs::read_link(&path)?);
        }
        Err(Errno::LOOP.into())
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

fn descriptor_path(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_named_temporary_file_is_renamed_or_removed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        let entries = || fs::read_dir(folder.path()).unwrap().count();

        drop(Pending::create_named(path.clone(), 0o666).unwrap());
        assert_eq!(entries(), 0);

        let (mut file, pending) = Pending::create_named(path.clone(), 0o666).unwrap();
        file.write_all(b"whole").unwrap();
        assert!(!path.exists());
        pending.publish(&file).unwrap();
        assert_eq!((fs::read(&path).unwrap(), entries()), (b"whole".to_vec(), 1));
    }
}
