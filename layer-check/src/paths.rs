//! Finds the paths that a piece of source names.

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, Macro, UseTree, Visibility};

pub type Segments = Vec<String>;

/// The names that a `use` binds, each with its path. A glob binds `*`.
pub fn bindings(tree: &UseTree) -> Vec<(String, Segments)> {
    let leaf = |name: &syn::Ident, alias: &syn::Ident| {
        vec![(alias.to_string(), if name == "self" { vec![] } else { vec![name.to_string()] })]
    };
    match tree {
        UseTree::Name(it) => leaf(&it.ident, &it.ident),
        UseTree::Rename(it) => leaf(&it.ident, &it.rename),
        UseTree::Glob(_) => vec![("*".into(), vec![])],
        UseTree::Group(group) => group.items.iter().flat_map(bindings).collect(),
        UseTree::Path(path) => {
            let (first, mut all) = (path.ident.to_string(), bindings(&path.tree));
            for (name, segments) in &mut all {
                segments.insert(0, first.clone());
                if name == "self" {
                    name.clone_from(&first);
                }
            }
            all
        }
    }
}

/// Collects paths from imports, code and the arguments of macros.
#[derive(Default)]
pub struct Paths {
    pub used: Vec<Segments>,
    pub reexported: Vec<Segments>,
    pub enters_modules: bool,
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &ItemUse) {
        let is_private = matches!(item.vis, Visibility::Inherited);
        let list = if is_private { &mut self.used } else { &mut self.reexported };
        list.extend(bindings(&item.tree).into_iter().map(|(_, path)| path));
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        if self.enters_modules {
            visit::visit_item_mod(self, item);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        // One word in lower case is a variable more often than it is an import.
        if path.get_ident().is_none_or(|word| word.to_string().starts_with(char::is_uppercase)) {
            self.used.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &Macro) {
        self.visit_path(&call.path);
        self.scan(call.tokens.clone());
    }

    // `pub(in crate::engine)` imports nothing.
    fn visit_visibility(&mut self, _: &Visibility) {}
}

impl Paths {
    /// A macro's arguments need not be Rust, so this takes any words that are joined by `::`.
    fn scan(&mut self, tokens: TokenStream) {
        let (mut paths, mut colons) = (vec![Segments::new()], 0);
        for token in tokens {
            match &token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(word) if colons == 2 => {
                    paths.last_mut().expect("never empty").push(word.to_string())
                }
                TokenTree::Ident(word) => paths.push(vec![word.to_string()]),
                TokenTree::Group(group) => self.scan(group.stream()),
                _ => paths.push(Segments::new()),
            }
            colons = 0;
        }
        self.used.extend(paths.into_iter().filter(|path| path.len() > 1));
    }
}
