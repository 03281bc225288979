//! How a client finds a server on its own machine: by what the server leaves in its data folder.

use std::path::{Path, PathBuf};

use crate::Failure;

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7420";
pub const OWNER_TOKEN_VARIABLE: &str = "DESKHAND_OWNER_TOKEN";
pub const DEFAULT_FOLDER: &str = "deskhand-data";
pub const OWNER_TOKEN_FILE: &str = "owner-token";
pub const URL_FILE: &str = "server-url";
/// Under the user's home: a link to the folder of the server that last listened on the default address.
const DEFAULT_SERVER_LINK: &str = ".local/state/deskhand/default-server";

pub fn default_server_link() -> Option<PathBuf> {
    Some(PathBuf::from(std::env::var_os("HOME")?).join(DEFAULT_SERVER_LINK))
}

/// Where a client looks for its server. A folder that was named, or that exists, is never swapped for another.
pub(crate) fn for_client(data: &Path) -> PathBuf {
    let is_unchosen = data == Path::new(DEFAULT_FOLDER) && !data.exists();
    default_server_link().filter(|link| is_unchosen && link.exists()).unwrap_or_else(|| data.to_owned())
}

/// The line that a server saved there.
pub fn saved(folder: &Path, name: &str) -> Option<String> {
    std::fs::read_to_string(folder.join(name)).ok().map(|text| text.trim().to_owned()).filter(|line| !line.is_empty())
}

/// The owner's token as the environment gives it.
pub fn given_owner_token() -> Result<Option<String>, Failure> {
    match deskhand_io::settings::from_environment(OWNER_TOKEN_VARIABLE) {
        Some(secret) if !secret.bytes().all(|byte| byte.is_ascii_graphic()) => Err(Failure::new(format!(
            "{OWNER_TOKEN_VARIABLE} has a character that cannot go in a header. Use ASCII, with no spaces."
        ))),
        given => Ok(given),
    }
}
