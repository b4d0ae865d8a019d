use std::fmt;

use ring::rand::{SecureRandom, SystemRandom};

use crate::ClusterError;

/// A key is derived from it with no stretching, so it must be too long to guess.
const SHORTEST: usize = 32;

/// What the workers of one topology share, and prove to each other that they have. It is never sent.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// Takes random text, such as `openssl rand -hex 32` prints. Space around it is ignored.
    ///
    /// # Errors
    /// If it has fewer than 32 characters.
    pub fn new(text: &str) -> Result<Self, ClusterError> {
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.chars().count() < SHORTEST {
            return Err(ClusterError::Setting(format!(
                "the workers' secret has fewer than {SHORTEST} characters; make one with `openssl rand -hex 32`"
            )));
        }
        Ok(Self(text.to_owned()))
    }

    pub(crate) fn generate() -> Self {
        Self(random_hex::<32>())
    }

    pub(crate) fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(<redacted>)")
    }
}

pub fn random<const BYTES: usize>() -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    SystemRandom::new().fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

pub fn random_hex<const BYTES: usize>() -> String {
    hex(&random::<BYTES>())
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
