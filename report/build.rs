//! Links HDF5 statically where the system has an archive of it.
//!
//! Debian's shared libhdf5 loads curl, GnuTLS and some thirty other libraries, which would slow every start of the
//! program. From the archive, the linker takes only what is called, and that needs none of them.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=HDF5_DIR");
    #[cfg(all(feature = "hdf5", not(feature = "bundled")))]
    archive::prefer();
}

#[cfg(all(feature = "hdf5", not(feature = "bundled")))]
mod archive {
    use std::path::{Path, PathBuf};
    use std::{env, fs};

    /// The bindings ask for `-lhdf5`. Cargo puts `OUT_DIR` before the system's folders, so the linker finds a script
    /// under that name.
    pub fn prefer() {
        let Some(inputs) = inputs() else { return };
        let folder = env::var("OUT_DIR").expect("Cargo sets it");
        fs::write(Path::new(&folder).join("libhdf5.so"), format!("GROUP({inputs})\n")).expect("OUT_DIR is writable");
        println!("cargo::rustc-link-search=native={folder}");
    }

    /// `None` leaves the shared library in place, as for an installation that the user names.
    fn inputs() -> Option<String> {
        if env::var_os("HDF5_DIR").is_some() || env::var("CARGO_CFG_TARGET_OS").ok()? != "linux" {
            return None;
        }
        let mut folders = pkg_config::Config::new().cargo_metadata(false).probe("hdf5").ok()?.link_paths;
        let hdf5 = find(&folders, "hdf5")?;
        let settings = fs::read_to_string(hdf5.with_extension("settings")).ok()?;
        if settings.contains("Parallel HDF5: yes") {
            return None;
        }
        let (_, extra) = settings.lines().find_map(|line| line.split_once("Extra libraries:"))?;
        folders.extend(hdf5.canonicalize().ok()?.parent().map(PathBuf::from));
        let mut inputs = vec![format!("{hdf5:?}")];
        for option in extra.split_whitespace().filter(|option| option.starts_with("-l")) {
            // The filters are always linked, and even a small shared library costs a tenth of a millisecond.
            let archives = match option {
                "-lz" => find(&folders, "z").map(|zlib| format!("{zlib:?}")),
                "-lsz" => find(&folders, "sz").zip(find(&folders, "aec")).map(|(sz, aec)| format!("{sz:?} {aec:?}")),
                _ => None,
            };
            inputs.push(archives.unwrap_or_else(|| format!("AS_NEEDED({option})")));
        }
        Some(inputs.join(" "))
    }

    fn find(folders: &[PathBuf], name: &str) -> Option<PathBuf> {
        folders.iter().map(|folder| folder.join(format!("lib{name}.a"))).find(|path| path.is_file())
    }
}
