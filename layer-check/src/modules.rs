//! A crate's tree of modules, and where a path within it leads.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::Visit;
use syn::{Attribute, Item, ItemMacro, Meta};

use crate::paths::{Paths, Segments, bindings};

/// No chain of re-exports is this long, but globs can form a circle.
const MOST_HOPS: u32 = 8;

/// The modules of one library or program, without those of its unit tests. The first is its root.
pub struct Modules(Vec<Module>);

#[derive(Default)]
struct Module {
    /// Relative to `src`.
    file: PathBuf,
    parent: usize,
    names: BTreeMap<String, Name>,
    globs: Vec<Segments>,
    used: Vec<Segments>,
}

struct Name {
    meaning: Meaning,
    is_hidden: bool,
}

enum Meaning {
    Module(usize),
    Import(Segments),
    Item,
    /// A macro that this other module exports, and that is named from the root.
    Exported(usize),
}

/// Where a path leads: to a module, or to an item that is defined in it.
#[derive(Clone, Copy)]
struct Target {
    module: usize,
    is_item: bool,
    is_hidden: bool,
}

/// One file's use of something that another defines.
pub struct Import<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
    pub path: String,
}

pub fn parse(file: &Path) -> syn::File {
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{file:?}: {error}"));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("{file:?}: {error}"))
}

impl Modules {
    pub fn read(src: &Path, root: &str) -> Self {
        let mut modules = Self(Vec::new());
        modules.add(src, root.into(), Path::new(""), 0, &parse(&src.join(root)).items);
        modules
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|module| &*module.file)
    }

    /// A re-export is none: those who use it import from the file that defines the item.
    pub fn imports(&self) -> impl DoubleEndedIterator<Item = Import<'_>> {
        self.0.iter().enumerate().flat_map(move |(at, module)| {
            module.used.iter().filter_map(move |path| {
                let to = &self.0[self.resolve(at, path, MOST_HOPS)?.module].file;
                (*to != module.file).then(|| Import {
                    from: &module.file,
                    to,
                    path: path.join("::"),
                })
            })
        })
    }

    /// Whether a path from the root, as another crate writes it, names something `#[doc(hidden)]`.
    pub fn is_hidden(&self, path: &[String]) -> bool {
        (1..=path.len()).any(|end| {
            self.resolve(0, &path[..end], MOST_HOPS).is_some_and(|target| target.is_hidden)
        })
    }

    fn add(&mut self, src: &Path, file: PathBuf, folder: &Path, parent: usize, items: &[Item]) {
        let (at, mut paths) = (self.0.len(), Paths::default());
        self.0.push(Module { file: file.clone(), parent, ..Module::default() });
        for item in items {
            paths.visit_item(item);
            let mut names = Vec::new();
            match item {
                Item::Mod(it) if says(&it.attrs, "cfg", &["test", "doctest"]) => {}
                Item::Mod(it) => {
                    names.push((it.ident.to_string(), Meaning::Module(self.0.len()), &it.attrs));
                    let folder = folder.join(it.ident.to_string());
                    if let Some((_, items)) = &it.content {
                        self.add(src, file.clone(), &folder, at, items);
                    } else {
                        let flat = folder.with_extension("rs");
                        let file =
                            if src.join(&flat).exists() { flat } else { folder.join("mod.rs") };
                        self.add(src, file.clone(), &folder, at, &parse(&src.join(file)).items);
                    }
                }
                Item::Use(it) => {
                    for (name, path) in bindings(&it.tree) {
                        match &*name {
                            "*" => self.0[at].globs.push(path),
                            _ => names.push((name, Meaning::Import(path), &it.attrs)),
                        }
                    }
                }
                Item::Macro(ItemMacro { ident: Some(name), attrs, .. })
                    if attrs.iter().any(|attr| attr.path().is_ident("macro_export")) =>
                {
                    let is_hidden = says(attrs, "doc", &["hidden"]);
                    let exported = Name { meaning: Meaning::Exported(at), is_hidden };
                    self.0[0].names.entry(name.to_string()).or_insert(exported);
                }
                _ => names.extend(defined(item).map(|(name, attrs)| (name, Meaning::Item, attrs))),
            }
            for (name, meaning, attrs) in names {
                // A function or macro may share a module's name, and paths go on through the module.
                let known = self.0[at].names.get(&name);
                if !known.is_some_and(|known| matches!(known.meaning, Meaning::Module(_))) {
                    let is_hidden = says(attrs, "doc", &["hidden"]);
                    self.0[at].names.insert(name, Name { meaning, is_hidden });
                }
            }
        }
        self.0[at].used = paths.used;
    }

    /// Returns nothing for what another crate defines.
    fn resolve(&self, from: usize, path: &[String], hops: u32) -> Option<Target> {
        let module = |module| Target { module, is_item: false, is_hidden: false };
        let mut target = module(from);
        for (at, segment) in path.iter().enumerate() {
            target = match &**segment {
                _ if target.is_item => break,
                "crate" => module(0),
                "self" => target,
                "super" => module(self.0[target.module].parent),
                // What a macro defines has no name here, but belongs to the module all the same.
                name if at > 0 && !self.0[target.module].names.contains_key(name) => {
                    let unnamed = Target { is_item: true, ..target };
                    self.look_up(target.module, name, hops).unwrap_or(unnamed)
                }
                name => self.look_up(target.module, name, hops)?,
            };
        }
        Some(target)
    }

    fn look_up(&self, module: usize, name: &str, hops: u32) -> Option<Target> {
        let hops = hops.checked_sub(1)?;
        let Some(Name { meaning, is_hidden }) = self.0[module].names.get(name) else {
            let globs = self.0[module].globs.iter();
            let sources = globs.filter_map(|glob| self.resolve(module, glob, hops));
            return sources
                .filter(|it| !it.is_item)
                .find_map(|it| self.look_up(it.module, name, hops));
        };
        let target = match meaning {
            Meaning::Module(child) => Target { module: *child, is_item: false, is_hidden: false },
            Meaning::Item => Target { module, is_item: true, is_hidden: false },
            &Meaning::Exported(module) => Target { module, is_item: true, is_hidden: false },
            Meaning::Import(path) => {
                let foreign = Target { module, is_item: true, is_hidden: true };
                self.resolve(module, path, hops).or(is_hidden.then_some(foreign))?
            }
        };
        Some(Target { is_hidden: target.is_hidden || *is_hidden, ..target })
    }
}

fn defined(item: &Item) -> Option<(String, &Vec<Attribute>)> {
    let (name, attrs) = match item {
        Item::Const(it) => (&it.ident, &it.attrs),
        Item::Enum(it) => (&it.ident, &it.attrs),
        Item::Fn(it) => (&it.sig.ident, &it.attrs),
        Item::Static(it) => (&it.ident, &it.attrs),
        Item::Struct(it) => (&it.ident, &it.attrs),
        Item::Trait(it) => (&it.ident, &it.attrs),
        Item::Type(it) => (&it.ident, &it.attrs),
        _ => return None,
    };
    Some((name.to_string(), attrs))
}

/// Whether there is an attribute `#[name(word)]`, for any of the words.
fn says(attrs: &[Attribute], name: &str, words: &[&str]) -> bool {
    attrs.iter().any(|attr| {
        matches!(&attr.meta, Meta::List(list)
            if list.path.is_ident(name) && words.contains(&&*list.tokens.to_string()))
    })
}
