//! Files that are missing, or not as they were written.

use std::collections::BTreeMap;

use super::*;

type Files = BTreeMap<String, Vec<u8>>;

fn saved() -> Files {
    let store = MemoryStore::new();
    finish(on(&store), 4_500);
    store.files()
}

fn store_with(files: &Files, harm: impl FnOnce(&mut Files)) -> MemoryStore {
    let store = MemoryStore::new();
    store.edit(|copy| copy.clone_from(files));
    store.edit(harm);
    store
}

#[test]
fn any_harm_to_any_file_of_a_checkpoint_is_an_error_that_names_it() {
    let files = saved();
    let names: Vec<_> = files.keys().filter(|name| *name != "storm.store").collect();
    assert!(names.len() > 2, "{names:?}");
    for (at, &name) in names.iter().enumerate() {
        let whole = &files[name];
        let mut harmed =
            vec![[&whole[..], &[0]].concat(), files[names[(at + 1) % names.len()]].clone()];
        for place in [0, 8, 13, whole.len() / 2, whole.len() - 1] {
            let mut flipped = whole.clone();
            flipped[place] ^= 1;
            harmed.extend([flipped, whole[..place].to_vec()]);
        }
        for bytes in harmed {
            let error =
                refusal(on(&store_with(&files, |files| drop(files.insert(name.clone(), bytes)))));
            assert!(matches!(&error, RunError::Damaged { file, .. } if file == name), "{error}");
        }
        let error = refusal(on(&store_with(&files, |files| drop(files.remove(name)))));
        assert_mentions(error, &["damaged", "is missing", "from a copy"]);
    }
}

#[test]
fn a_run_resumes_once_the_file_is_put_back() {
    let files = saved();
    let (name, bytes) = files.iter().find(|(name, _)| name.ends_with(".parts")).unwrap();
    let store = store_with(&files, |files| drop(files.remove(name)));
    assert_mentions(refusal(on(&store)), &[name]);
    store.edit(|files| files.insert(name.clone(), bytes.clone()));
    assert_eq!(finish(on(&store), 5_000), 500);
}

#[test]
fn a_store_that_has_lost_all_but_its_marker_does_not_pass_for_a_new_one() {
    let store = store_with(&saved(), |files| files.retain(|name, _| name == "storm.store"));
    assert_mentions(refusal(on(&store)), &["its manifest is missing"]);
}

#[test]
fn a_store_that_is_emptied_ends_the_run() {
    let store = MemoryStore::new();
    let (_, run) = start(on(&store), u64::MAX);
    run.advance(secs(1));
    store.edit(Files::clear);
    assert!(matches!(run.wait(), Err(RunError::Damaged { .. })));
}

#[test]
fn a_later_format_is_refused_as_such() {
    let store = store_with(&saved(), |files| {
        let (_, manifest) = files.iter_mut().find(|(name, _)| name.ends_with(".manifest")).unwrap();
        manifest[8] = 2;
        manifest.truncate(manifest.len() - 8);
        manifest.extend(xxhash_rust::xxh3::xxh3_64(manifest).to_le_bytes());
    });
    assert!(matches!(refusal(on(&store)), RunError::StoreVersion { found: 2, known: 1, .. }));
}
