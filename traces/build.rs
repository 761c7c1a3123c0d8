//! Links OTF2. Where the system has an archive of it, that is taken, so the program runs without the library.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "otf2")]
    link_otf2();
}

#[cfg(feature = "otf2")]
fn link_otf2() {
    let found = pkg_config::Config::new().atleast_version("3.0").cargo_metadata(false).probe("otf2");
    let library = found.unwrap_or_else(|error| {
        panic!(
            "the feature `otf2` needs OTF2 3.0 or later, which Debian calls libopen-trace-format2-dev. To build \
             without it, give --no-default-features --features mpi,hdf5\n{error}"
        )
    });
    for folder in &library.link_paths {
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
    for name in &library.libs {
        // An installation of the user's own may need further libraries, which only its shared one names.
        let is_archive = |folder: &std::path::PathBuf| {
            folder.starts_with("/usr/lib") && folder.join(format!("lib{name}.a")).is_file()
        };
        let kind = if library.link_paths.iter().any(is_archive) { "static" } else { "dylib" };
        println!("cargo::rustc-link-lib={kind}={name}");
    }
}
