//! The places outside a workspace that the sandbox treats specially.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::config::{Dirs, variable};
use crate::host::resolve;

pub const SINKS: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
pub const TERMINALS: &[&str] = &["/dev/ptmx", "/dev/pts", "/dev/tty"];

const HOME_CREDENTIALS: &[&str] = &[
    ".ssh",
    ".aws",
    ".gnupg",
    ".azure",
    ".kube",
    ".docker/config.json",
    ".netrc",
    ".git-credentials",
    ".pypirc",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
];
const CONFIG_CREDENTIALS: &[&str] = &["gcloud", "gh/hosts.yml", "git/credentials"];
const DATA_CREDENTIALS: &[&str] =
    &["sculler/auth.json", "opencode/auth.json", "opencode/opencode.db", "opencode/opencode.db-wal"];

pub fn credential_paths(dirs: &Dirs) -> Vec<PathBuf> {
    let places =
        [(&dirs.home, HOME_CREDENTIALS), (&dirs.config_home, CONFIG_CREDENTIALS), (&dirs.data_home, DATA_CREDENTIALS)];
    places.into_iter().flat_map(|(base, names)| names.iter().map(|name| base.join(name))).collect()
}

pub fn temporary_folders() -> &'static [PathBuf] {
    static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        [&std::env::temp_dir(), Path::new("/tmp"), Path::new("/var/tmp"), Path::new("/dev/shm")].map(resolve).into()
    });
    &FOLDERS
}

/// Download caches, never a folder of programs or settings. One that `line` will need is created, because
/// the command could not create it.
pub fn package_caches(dirs: &Dirs, line: &str) -> Vec<PathBuf> {
    let or = |name: &str, default: PathBuf| variable(name).map_or(default, PathBuf::from);
    let (home, cache) = (&dirs.home, &dirs.cache_home);
    let cargo = or("CARGO_HOME", home.join(".cargo"));
    let npm = or("npm_config_cache", home.join(".npm"));
    let gradle = or("GRADLE_USER_HOME", home.join(".gradle"));
    let folders = [
        ("cargo", cargo.join("registry")),
        ("cargo", cargo.join("git")),
        ("npm", npm.clone()),
        ("npx", npm),
        ("pnpm", dirs.data_home.join("pnpm/store")),
        ("pnpm", cache.join("pnpm")),
        ("yarn", cache.join("yarn")),
        ("yarn", home.join(".yarn/berry/cache")),
        ("bun", home.join(".bun/install/cache")),
        ("deno", cache.join("deno")),
        ("npm", cache.join("node-gyp")),
        ("pip", or("PIP_CACHE_DIR", cache.join("pip"))),
        ("uv", or("UV_CACHE_DIR", cache.join("uv"))),
        ("poetry", cache.join("pypoetry")),
        ("go", or("GOMODCACHE", or("GOPATH", home.join("go")).join("pkg/mod"))),
        ("go", or("GOPATH", home.join("go")).join("pkg/sumdb")),
        ("go", or("GOCACHE", cache.join("go-build"))),
        ("mvn", home.join(".m2/repository")),
        ("gradle", gradle.join("caches")),
        ("composer", cache.join("composer")),
        ("dotnet", home.join(".nuget/packages")),
        ("zig", cache.join("zig")),
        ("ccache", cache.join("ccache")),
    ];
    let programs: Vec<&str> = line.split(|c: char| !c.is_alphanumeric() && !"-_./".contains(c)).collect();
    for (program, folder) in &folders {
        if programs.iter().any(|word| word.rsplit('/').next() == Some(program)) {
            let _ = std::fs::create_dir_all(folder);
        }
    }
    let locks = [".package-cache", ".package-cache-mutate", ".global-cache"].map(|name| cargo.join(name));
    folders.into_iter().map(|(_, folder)| folder).chain(locks).collect()
}
