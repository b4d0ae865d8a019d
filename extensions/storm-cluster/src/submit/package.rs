//! The jar that Storm distributes. It unpacks `resources/` as each worker's working directory.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::hosted::SECRET_FILE;
use crate::link::running_program;
use crate::{ClusterError, Secret};

/// What goes to the workers.
#[derive(Clone, Debug, Default)]
pub struct Package {
    pub program: Option<PathBuf>,
    /// Each file here, and its path there.
    pub files: Vec<(PathBuf, PathBuf)>,
    pub variables: Vec<String>,
}

impl Package {
    /// Writes it to a temporary file, with a new secret.
    pub fn build(&self) -> Result<File, ClusterError> {
        let file = tempfile::tempfile()
            .map_err(ClusterError::io("make a temporary file for the package"))?;
        let mut jar = Jar(ZipWriter::new(file));
        jar.add(".storm/launch.sh", &include_bytes!("launch.sh")[..])?;
        jar.add(".storm/control.sh", &include_bytes!("control.sh")[..])?;
        jar.add(".storm/invocation.sh", &self.invocation()?[..])?;
        jar.add(SECRET_FILE, Secret::generate().expose().as_bytes())?;
        let program = self.program.clone().map_or_else(running_program, Ok);
        jar.add_file(
            ".storm/program",
            &program.map_err(ClusterError::io("find the running program"))?,
        )?;
        for (source, name) in &self.files {
            jar.add_file(&entry_name(name)?, source)?;
        }
        let mut file = jar
            .0
            .finish()
            .map_err(io::Error::from)
            .map_err(ClusterError::io("write the package"))?;
        file.rewind().map_err(ClusterError::io("read the package"))?;
        Ok(file)
    }

    /// Shell code that repeats this process's arguments, and the variables that were named.
    fn invocation(&self) -> Result<Vec<u8>, ClusterError> {
        let mut script = b"set --".to_vec();
        for argument in env::args_os().skip(1) {
            script.push(b' ');
            script.extend(quote(&argument));
        }
        for name in &self.variables {
            let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && name.starts_with(|c: char| !c.is_ascii_digit());
            if !is_name {
                return Err(ClusterError::Setting(
                    "`env` takes only a variable's name, of letters, digits and `_`; its value is read here".into(),
                ));
            }
            let unset = || {
                ClusterError::Setting(format!(
                    "{name} is to go to the workers, but is not set here; set it"
                ))
            };
            script.extend(format!("\nexport {name}=").bytes());
            script.extend(quote(&env::var_os(name).ok_or_else(unset)?));
        }
        script.push(b'\n');
        Ok(script)
    }
}

fn quote(text: &OsStr) -> Vec<u8> {
    let parts: Vec<_> = text.as_bytes().split(|&byte| byte == b'\'').collect();
    [b"'", &parts.join(&br"'\''"[..])[..], b"'"].concat()
}

fn entry_name(path: &Path) -> Result<String, ClusterError> {
    let parts =
        path.components().filter(|part| *part != Component::CurDir).map(|part| match part {
            Component::Normal(name) => name.to_str(),
            _ => None,
        });
    let parts = parts
        .collect::<Option<Vec<_>>>()
        .filter(|parts| parts.first().is_some_and(|&it| it != ".storm"));
    parts.map(|parts| parts.join("/")).ok_or_else(|| {
        ClusterError::Setting(format!(
            "a worker cannot have a file at {}; name a relative path without `..`, using `file_as` if need be",
            path.display()
        ))
    })
}

struct Jar(ZipWriter<File>);

impl Jar {
    fn add_file(&mut self, name: &str, source: &Path) -> Result<(), ClusterError> {
        let file =
            File::open(source).map_err(ClusterError::io(format!("ship {}", source.display())))?;
        self.add(name, file)
    }

    fn add(&mut self, name: &str, mut content: impl Read) -> Result<(), ClusterError> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(true);
        let started =
            self.0.start_file(format!("resources/{name}"), options).map_err(io::Error::from);
        let copied = started.and_then(|()| io::copy(&mut content, &mut self.0));
        copied.map(drop).map_err(ClusterError::io(format!("ship {name}")))
    }
}
