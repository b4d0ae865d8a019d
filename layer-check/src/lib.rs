//! Checks how a workspace's files import one another. `tests/layers.rs` has the rules for this one.
//!
//! It reads source, not types, so it does not see a method call.

mod modules;
mod paths;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use modules::{Import, Modules, parse};
use paths::Paths;
use syn::visit::Visit;

/// What one crate's imports must obey.
#[derive(Clone, Copy)]
pub struct Rules {
    /// The crate's folder, from the workspace's root.
    pub folder: &'static str,
    /// The most files that may import one another in a circle.
    pub largest_cycle: usize,
    /// Lowest first. Each names files and folders within `src`, and may import from itself and from
    /// those before it. A file belongs to the longest name that matches. If there are any layers,
    /// every file must have one.
    pub layers: &'static [&'static [&'static str]],
    /// Pairs of such names, of which the first may import from the second although it is lower.
    pub exceptions: &'static [(&'static str, &'static str)],
}

impl Rules {
    /// For a crate that has none of its own.
    pub const DEFAULT: Self = Self { folder: "", largest_cycle: 4, layers: &[], exceptions: &[] };
}

/// The crates in these folders may use only what the others document.
const OUTSIDERS: [&str; 2] = ["extensions", "examples"];

/// The benchmarks are a workspace of their own.
const NON_MEMBER: &str = "bench";

/// One message for each breach of the rules, by the crates in `root` and in its `extensions` and
/// `examples`.
pub fn breaches(root: &Path, rules: &[Rules]) -> Vec<String> {
    let parents = std::iter::once("").chain(OUTSIDERS);
    let mut folders: Vec<_> = parents.flat_map(|parent| entries(&root.join(parent))).collect();
    folders.retain(|folder| folder.join("Cargo.toml").exists() && !folder.ends_with(NON_MEMBER));
    let (mut found, mut libraries) = (Vec::new(), BTreeMap::new());
    for rules in rules.iter().filter(|rules| !folders.contains(&root.join(rules.folder))) {
        found.push(format!("{}: it has rules, but is not a crate", rules.folder));
    }
    for folder in &folders {
        let (src, short) = (folder.join("src"), folder.strip_prefix(root).expect("within"));
        let rules = rules.iter().find(|it| short == it.folder).unwrap_or(&Rules::DEFAULT);
        let Some(top) = ["lib.rs", "main.rs"].into_iter().find(|top| src.join(top).exists()) else {
            continue;
        };
        let modules = Modules::read(&src, top);
        // One import stands for all that a file has from another.
        let by_files: BTreeMap<_, _> =
            modules.imports().map(|it| ((it.from, it.to), it)).rev().collect();
        let imports: Vec<_> = by_files.into_values().collect();
        let own = [long_cycles(&imports, rules), upward_imports(&modules, &imports, rules)];
        found.extend(own.concat().iter().map(|breach| format!("{}: {breach}", short.display())));
        libraries.insert(crate_name(folder), modules);
    }
    for folder in &folders {
        if OUTSIDERS.iter().any(|parent| folder.starts_with(root.join(parent))) {
            found.extend(hidden_uses(root, folder, &libraries));
        }
    }
    found
}

fn long_cycles(imports: &[Import], rules: &Rules) -> Vec<String> {
    let edges: BTreeSet<_> = imports.iter().map(|import| (import.from, import.to)).collect();
    let reached_from = |start| {
        let (mut reached, mut frontier) = (BTreeSet::new(), vec![start]);
        while let Some(file) = frontier.pop() {
            let next = edges.iter().filter(|(from, _)| *from == file).map(|&(_, to)| to);
            frontier.extend(next.filter(|&to| reached.insert(to)));
        }
        reached
    };
    let files: BTreeSet<_> = edges.iter().flat_map(|&(from, to)| [from, to]).collect();
    let reach: BTreeMap<_, _> = files.into_iter().map(|file| (file, reached_from(file))).collect();
    let cycles: BTreeSet<Vec<_>> = (reach.iter())
        .map(|(file, to)| to.iter().copied().filter(|to| reach[to].contains(file)).collect())
        .collect();
    let describe = |cycle: &Vec<&Path>| {
        let (files, most) = (cycle.len(), rules.largest_cycle);
        let within = imports.iter().filter(|it| cycle.contains(&it.from) && cycle.contains(&it.to));
        let lines = within.map(describe_import).collect::<Vec<_>>().join("\n  ");
        format!("{files} files import one another in a circle, where {most} may:\n  {lines}")
    };
    cycles.iter().filter(|cycle| cycle.len() > rules.largest_cycle).map(describe).collect()
}

fn upward_imports(modules: &Modules, imports: &[Import], rules: &Rules) -> Vec<String> {
    let layer = |file: &Path| {
        let layers = rules.layers.iter().enumerate();
        let names = layers.flat_map(|(layer, names)| names.iter().map(move |name| (name, layer)));
        let matching = names.filter(|(name, _)| is_within(file, name));
        matching.max_by_key(|(name, _)| name.len()).map(|(_, layer)| layer)
    };
    let mut found = BTreeSet::new();
    for file in modules.files().filter(|file| !rules.layers.is_empty() && layer(file).is_none()) {
        found.insert(format!("{} is in no layer; add it to one", file.display()));
    }
    let is_upward = |it: &&Import| layer(it.from).zip(layer(it.to)).is_some_and(|(a, b)| a < b);
    let upward: Vec<_> = imports.iter().filter(is_upward).collect();
    let excuses = |(from, to), it: &Import| is_within(it.from, from) && is_within(it.to, to);
    for import in upward.iter().filter(|it| !rules.exceptions.iter().any(|&pair| excuses(pair, it)))
    {
        found.insert(format!("{}, which is in a higher layer", describe_import(import)));
    }
    for (from, to) in
        rules.exceptions.iter().filter(|&&pair| !upward.iter().any(|it| excuses(pair, it)))
    {
        found.insert(format!("`{from}` needs no exception for `{to}`; remove it"));
    }
    found.into_iter().collect()
}

/// Reads every file of the crate, since its tests and examples are held to the same rule.
fn hidden_uses(
    root: &Path,
    folder: &Path,
    libraries: &BTreeMap<String, Modules>,
) -> BTreeSet<String> {
    let (mut found, mut unread) = (BTreeSet::new(), entries(folder));
    while let Some(file) = unread.pop() {
        if file.is_dir() && !file.ends_with("node_modules") && !file.ends_with("target") {
            unread.extend(entries(&file));
        } else if file.extension().is_some_and(|extension| extension == "rs") {
            let mut paths = Paths { enters_modules: true, ..Paths::default() };
            paths.visit_file(&parse(&file));
            for path in paths.used.iter().chain(&paths.reexported) {
                let Some((name, rest)) = path.split_first() else { continue };
                let library = libraries.get(name).filter(|_| *name != crate_name(folder));
                if library.is_some_and(|library| library.is_hidden(rest)) {
                    let (file, path) = (file.strip_prefix(root).expect("within"), path.join("::"));
                    found.insert(format!("{} names `{path}`, which is hidden", file.display()));
                }
            }
        }
    }
    found
}

fn describe_import(Import { from, to, path }: &Import) -> String {
    format!("{} imports `{path}` from {}", from.display(), to.display())
}

fn is_within(file: &Path, name: &str) -> bool {
    file.with_extension("").starts_with(name)
}

fn crate_name(folder: &Path) -> String {
    folder.file_name().expect("named").to_string_lossy().replace('-', "_")
}

/// In order. A folder that does not exist has none.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = fs::read_dir(folder).into_iter().flatten();
    let mut paths: Vec<_> = listed.map(|entry| entry.expect("a readable folder").path()).collect();
    paths.sort();
    paths
}
