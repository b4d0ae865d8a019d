//! A compressed file gives the lines of its content, or an error that says why not.

use storm_files::FileSpout;

use crate::support::*;

type Pack = fn(&str) -> Vec<u8>;

fn packers() -> Vec<(&'static str, Pack)> {
    vec![
        ("gzip", |text| gzip(text)),
        #[cfg(feature = "zstd")]
        ("zstd", |text| zstd::encode_all(text.as_bytes(), 1).unwrap()),
    ]
}

fn numbers(count: u64) -> String {
    String::from_iter((0..count).map(|number| format!("{number}\n")))
}

#[test]
fn every_member_is_read_whatever_the_name() {
    for (_, pack) in packers() {
        let folder = Folder::new();
        let path = folder.write("log", [pack("\u{feff}a\nb"), pack(""), pack("c\r\nd")].concat());
        assert_eq!(read(FileSpout::lines([path])).unwrap(), ["a", "bc", "d"]);
        assert_eq!(read(folder.resumable()).unwrap(), ["a", "bc", "d"]);
        assert!(read(folder.resumable()).unwrap().is_empty());
    }
}

#[test]
fn a_compressed_file_is_resumed_in_its_middle() {
    for (_, pack) in packers() {
        let folder = Folder::new();
        folder.write("log", pack("a\nb\nc\n"));
        let mut spout = harness(folder.resumable());
        let first = spout.next_tuple().remove(0);
        spout.ack(first);
        spout.close().unwrap();
        assert_eq!(read(folder.resumable()).unwrap(), ["b", "c"]);
    }
}

#[test]
fn a_file_that_is_cut_short_or_damaged_ends_the_run() {
    for (format, pack) in packers() {
        let (folder, whole) = (Folder::new(), pack(&numbers(1_000)));
        let trailing = [&whole[..], b"this is not compressed"].concat();
        for (bytes, cause) in [(&whole[..whole.len() - 2], "cut short"), (&trailing, "damaged")] {
            let path = folder.write("log", bytes);
            let position = folder.path(cause);
            for spout in
                [FileSpout::lines([&path]), FileSpout::lines([&path]).resume_from(position)]
            {
                assert_mentions(read(spout).unwrap_err(), &["/log`", format, cause]);
            }
        }
    }
}

#[test]
fn other_archives_are_named_and_text_that_begins_like_one_is_read() {
    let folder = Folder::new();
    for (start, cause) in [
        (&b"\xfd7zXZ\0"[..], "compressed with xz"),
        (b"BZh91AY&SY", "compressed with bzip2"),
        (b"PK\x03\x04", "save it as CSV"),
    ] {
        assert_mentions(read(FileSpout::lines([folder.write("x", start)])).unwrap_err(), &[cause]);
    }
    for text in ["(", "P", "PK", "BZh9"] {
        assert_eq!(read(FileSpout::lines([folder.write("x", text)])).unwrap(), [text]);
    }
}

#[test]
fn a_followed_file_may_arrive_in_pieces() {
    for (_, pack) in packers() {
        let (folder, text) = (Folder::new(), numbers(300));
        let (packed, mut lines) = (pack(&text), Vec::new());
        let mut spout = harness(FileSpout::lines([folder.write("log", "")]).follow());
        for piece in [&packed[..1], &packed[1..9], &packed[9..200], &packed[200..]] {
            folder.append("log", piece);
            lines.extend(drain(&mut spout));
            spout.advance(secs(1));
        }
        lines.extend(drain_for_long(&mut spout));
        assert_eq!(lines, Vec::from_iter(text.lines()));
        spout.close().unwrap();
    }
}

#[test]
fn a_followed_file_that_stays_broken_is_reported_once_and_holds_up_no_other() {
    let folder = Folder::new();
    folder.write("in/broken.gz", &gzip("a\n")[..12]);
    let mut spout = harness(FileSpout::lines([folder.path("in")]).follow());
    drain_for_long(&mut spout);
    folder.write("in/good", "b\n");
    assert_eq!((drain_for_long(&mut spout), spout.stats().errors), (vec!["b".into()], 1));
    assert_mentions(spout.close().unwrap_err(), &["broken.gz`: its gzip data is cut short"]);
}
