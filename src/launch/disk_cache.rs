//! The disk cache of compiled kernels.
//!
//! Every failure here only means compiling again: a missing or read-only home, a folder that others
//! can write to, a damaged entry. Entries are written whole and renamed, so processes never see half of one.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, io};

use sha2::{Digest, Sha256};

use crate::Result;
use crate::driver::nvrtc;

const LIMIT_BYTES: u64 = 256 << 20;
const EXTENSION: &str = "kernel";

/// All that NVRTC is given.
pub struct Request<'a> {
    pub source: &'a str,
    /// Names with their text.
    pub headers: &'a [(&'a str, &'a str)],
    pub options: Vec<String>,
    pub architecture: u32,
}

impl Request<'_> {
    pub fn compile(&self) -> Result<Vec<u8>> {
        let options: Vec<_> = self.options.iter().map(String::as_str).collect();
        let compile = || nvrtc::compile(self.source, self.headers, &options, self.architecture);
        let Some((cache, key)) = self.entry(true) else { return compile() };
        cache.read(&key).map_or_else(|| compile().inspect(|image| drop(cache.write(&key, image))), Ok)
    }

    /// The image, if it can be had without even loading NVRTC.
    pub fn find(&self) -> Option<Vec<u8>> {
        self.entry(false).and_then(|(cache, key)| cache.read(&key))
    }

    fn entry(&self, may_load_nvrtc: bool) -> Option<(Cache, String)> {
        let cache = Cache::open().filter(|_| includes_only(self.source, self.headers))?;
        let (compiler, architecture) = (cache.compiler(may_load_nvrtc)?, self.architecture.to_string());
        let texts = [self.source, &compiler, &architecture].into_iter().chain(self.options.iter().map(String::as_str));
        let headers = self.headers.iter().flat_map(|&(name, text)| [name, text]);
        Some((cache, digest(texts.chain(headers).map(str::as_bytes))))
    }
}

/// Any other header is a file, which the key does not follow.
fn includes_only(source: &str, headers: &[(&str, &str)]) -> bool {
    let directives = source.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
    let mut included = directives.filter_map(|directive| directive.trim_start().strip_prefix("include"));
    included.all(|rest| headers.iter().any(|&(name, _)| rest.split(['"', '<', '>']).nth(1) == Some(name)))
}

fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let add = |hash: Sha256, part: &[u8]| hash.chain_update(part.len().to_le_bytes()).chain_update(part);
    format!("{:x}", parts.into_iter().fold(Sha256::new(), add).finalize())
}

struct Cache {
    folder: PathBuf,
    limit: u64,
}

impl Cache {
    fn open() -> Option<Cache> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let usual = if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" };
        let shared_cache = || variable(usual).or_else(|| Some(env::home_dir()?.join(".cache")));
        Cache::at(variable("CUARRAY_CACHE_DIR").or_else(|| Some(shared_cache()?.join("cuarray")))?, LIMIT_BYTES)
    }

    /// The entries are code that will run, so nobody else may be able to write them.
    #[cfg(unix)]
    fn at(folder: PathBuf, limit: u64) -> Option<Cache> {
        use std::os::unix::fs::{DirBuilderExt, MetadataExt};
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
        let metadata = fs::metadata(&folder).ok()?;
        // SAFETY: geteuid has no preconditions.
        (metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0)
            .then_some(Cache { folder, limit })
    }

    /// Windows keeps other users out of a user's profile, and the folders in it inherit that.
    #[cfg(windows)]
    fn at(folder: PathBuf, limit: u64) -> Option<Cache> {
        fs::create_dir_all(&folder).ok()?;
        let is_private = folder.canonicalize().ok()?.starts_with(env::home_dir()?.canonicalize().ok()?);
        is_private.then_some(Cache { folder, limit })
    }

    /// Identifies the NVRTC that this process would load. Loading it takes 0.3 s, so the cache remembers
    /// which file the search found, and this only looks at that file.
    fn compiler(&self, may_load_nvrtc: bool) -> Option<String> {
        let identify = |path: &Path| {
            let metadata = fs::metadata(path).ok()?;
            Some(format!("{:?} {} {:?}", path.canonicalize().ok()?, metadata.len(), metadata.modified().ok()?))
        };
        let library = &cuarray_sys::nvrtc::LIBRARY;
        if library.is_linked() {
            return nvrtc::version().ok().map(|version| format!("linked {version:?}"));
        }
        let loader_path = env::var_os(if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" }).unwrap_or_default();
        let search = digest([format!("{:?}", library.candidates()).as_bytes(), loader_path.as_encoded_bytes()]);
        let remembered = self.read(&search).and_then(|bytes| String::from_utf8(bytes).ok()).map(PathBuf::from);
        if let Some(identity) = remembered.as_deref().filter(|_| !library.is_loaded()).and_then(identify) {
            return Some(identity);
        }
        let path = (may_load_nvrtc || library.is_loaded()).then(nvrtc::path)??;
        if remembered.as_ref() != Some(&path) {
            drop(self.write(&search, path.as_os_str().as_encoded_bytes()));
        }
        identify(&path)
    }

    fn path(&self, key: &str) -> PathBuf {
        self.folder.join(key).with_extension(EXTENSION)
    }

    /// An entry is a checksum of its key and contents, then the contents.
    fn read(&self, key: &str) -> Option<Vec<u8>> {
        let entry = fs::read(self.path(key)).ok()?;
        let (checksum, contents) = entry.split_at_checked(64)?;
        // Marks the entry as recently used. For that, Windows needs it open for writing.
        drop(File::options().write(true).open(self.path(key)).and_then(|file| file.set_modified(SystemTime::now())));
        (checksum == digest([key.as_bytes(), contents]).as_bytes()).then(|| contents.to_vec())
    }

    fn write(&self, key: &str, contents: &[u8]) -> io::Result<()> {
        // With our extension, so that what a killed process leaves is evicted in time.
        let mut file = tempfile::Builder::new().suffix(&format!(".{EXTENSION}")).tempfile_in(&self.folder)?;
        file.write_all(&[digest([key.as_bytes(), contents]).as_bytes(), contents].concat())?;
        file.persist(self.path(key))?;
        self.evict()
    }

    /// Removes the entries that were used longest ago, down to the limit.
    fn evict(&self) -> io::Result<()> {
        let paths = fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path());
        let describe = |path: PathBuf| {
            let metadata = fs::metadata(&path).ok().filter(|_| path.extension() == Some(EXTENSION.as_ref()))?;
            Some((std::cmp::Reverse(metadata.modified().ok()?), metadata.len(), path))
        };
        let mut entries: Vec<_> = paths.filter_map(describe).collect();
        entries.sort_unstable();
        let mut kept = 0;
        for (_, bytes, path) in entries {
            kept += bytes;
            if kept > self.limit {
                drop(fs::remove_file(path));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache(limit: u64) -> (tempfile::TempDir, Cache) {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache::at(home.path().join("a/cache"), limit).unwrap();
        (home, cache)
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let (_home, cache) = cache(LIMIT_BYTES);
        cache.write("key", b"contents").unwrap();
        assert_eq!(cache.read("key").unwrap(), b"contents");
        let whole = fs::read(cache.path("key")).unwrap();
        fs::write(cache.path("other"), &whole).unwrap();
        assert_eq!(cache.read("other"), None);
        for damaged in [&whole[..0], &whole[..40], &whole[..whole.len() - 1], &[&whole[..], b"!"].concat()] {
            fs::write(cache.path("key"), damaged).unwrap();
            assert_eq!(cache.read("key"), None);
        }
    }

    #[test]
    fn a_source_that_includes_a_file_is_not_kept() {
        let headers = [("view.cuh", "")];
        assert!(includes_only("#include \"view.cuh\"\n// include it", &headers));
        assert!(!includes_only("#include \"view.cuh\"\n # include \"/my/view.cuh\"", &headers));
        assert!(!includes_only("#include MINE", &headers));
    }

    #[test]
    fn it_is_bounded_and_removes_only_its_own_files() {
        let (_home, cache) = cache(5000);
        let foreign = cache.folder.join("notes.txt");
        fs::write(&foreign, [0; 9000]).unwrap();
        (0..20).for_each(|i| cache.write(&format!("key{i}"), &[0; 1000]).unwrap());
        assert_eq!((0..20).filter(|i| cache.read(&format!("key{i}")).is_some()).count(), 4);
        assert!(foreign.exists());
    }

    #[test]
    #[cfg(unix)]
    fn it_is_private_and_shuns_a_folder_that_is_not() {
        use std::os::unix::fs::PermissionsExt;
        let (home, cache) = cache(LIMIT_BYTES);
        assert_eq!(fs::metadata(&cache.folder).unwrap().permissions().mode() & 0o777, 0o700);
        fs::set_permissions(&cache.folder, fs::Permissions::from_mode(0o777)).unwrap();
        assert!(Cache::at(cache.folder, LIMIT_BYTES).is_none());
        fs::write(home.path().join("file"), "").unwrap();
        assert!(Cache::at(home.path().join("file/cache"), LIMIT_BYTES).is_none());
    }

    /// Windows may refuse to replace a file that is open.
    #[test]
    #[cfg(unix)]
    fn a_reader_never_sees_half_of_a_write() {
        let (_home, cache) = cache(LIMIT_BYTES);
        cache.write("key", &[0; 50_000]).unwrap();
        std::thread::scope(|scope| {
            for value in 0..4 {
                let cache = &cache;
                scope.spawn(move || {
                    for _ in 0..20 {
                        cache.write("key", &[value; 50_000]).unwrap();
                        assert_eq!(cache.read("key").unwrap().len(), 50_000);
                    }
                });
            }
        });
    }
}
