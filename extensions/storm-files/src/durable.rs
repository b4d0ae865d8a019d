//! What it takes for a file to survive a power cut.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a new or renamed file's name durable. Only Unix lets a folder be synced, or needs it.
pub fn sync_name(path: &Path) -> io::Result<()> {
    if cfg!(unix) { fs::File::open(folder_of(path))?.sync_all() } else { Ok(()) }
}

/// Like `create_dir_all`, but each new folder survives a power cut.
pub fn create_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    if folder_of(path) != path {
        create_folder(folder_of(path))?;
    }
    match fs::create_dir(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ if !path.is_dir() => Err(ErrorKind::NotADirectory.into()),
        _ => sync_name(path),
    }
}
