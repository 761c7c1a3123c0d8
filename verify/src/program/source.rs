//! Names the place of a call by its file and line, or as well as the program's debugging information allows.

use std::cell::RefCell;
use std::collections::HashMap;
use std::env;
use std::path::Path;
use std::rc::Rc;

use addr2line::Loader;

/// Where a call comes from, as the recorder writes it. Equal for equal stacks, in any run.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site(pub Rc<str>);

#[derive(Default)]
pub struct Sources(RefCell<HashMap<String, Option<Loader>>>);

impl Sources {
    /// Text that is no site, such as the place of an assertion, stays as it is.
    pub fn name(&self, Site(site): &Site) -> String {
        let named = || {
            let (address, module) = site.split_once(' ')?.1.split_once(' ')?;
            Some(self.locate(module, address.parse().ok()?))
        };
        named().unwrap_or_else(|| site.to_string())
    }

    fn locate(&self, module: &str, address: u64) -> String {
        let mut loaders = self.0.borrow_mut();
        let loader = loaders.entry(module.into()).or_insert_with(|| Loader::new(module).ok()).as_ref();
        let location = loader.and_then(|loader| loader.find_location(address).ok()?);
        if let Some((file, line)) = location.and_then(|location| location.file.zip(location.line)) {
            return format!("{}:{line}", nearby(file));
        }
        let function = loader.and_then(|loader| loader.find_symbol(address));
        format!("{}+{address:#x}{}", nearby(module), function.map(|name| format!(" ({name})")).unwrap_or_default())
    }
}

fn nearby(file: &str) -> String {
    let path = Path::new(file);
    env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path).display().to_string()
}
