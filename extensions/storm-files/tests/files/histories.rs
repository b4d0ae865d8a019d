//! Whatever the order of writes, rotations, stalls, stops and crashes, each line is read, or a run
//! says that it may not have been.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::time::SystemTime;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use storm_files::FileSpout;
use storm_local::testkit::SpoutHarness;

use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Event {
    Write(usize),
    Rotate,
    /// The spout takes and acks all that it can.
    CatchUp,
    /// It takes so many lines, and acks none.
    Take(usize),
    Wait,
    Stop,
    Crash,
    Start,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Rename,
    CopyAndTruncate,
    RenameAndCopy,
}

#[derive(Clone, Debug)]
struct Setup {
    mode: Mode,
    /// With `#` for a count, or `@` for a date.
    naming: &'static str,
    /// How many rotated files are left uncompressed, and how many are kept.
    plain: usize,
    kept: usize,
    has_banner: bool,
    /// Whether all files have the same time, as they may on a coarse clock.
    is_timeless: bool,
    input: &'static str,
}

/// Writes and rotates `logs/app.log`.
struct Writer {
    setup: Setup,
    folder: Folder,
    /// The rotated files' names, newest first.
    rotated: Vec<String>,
    rotations: usize,
    lines: usize,
    clock: SystemTime,
}

const FOR_EVER: usize = 99;
const LIVE: &str = "logs/app.log";

impl Writer {
    fn new(setup: Setup) -> Self {
        let day = secs(86_400);
        let clock =
            if setup.is_timeless { SystemTime::now() + day } else { SystemTime::now() - day };
        let mut this =
            Self { setup, folder: Folder::new(), rotated: vec![], rotations: 0, lines: 0, clock };
        fs::create_dir_all(this.folder.path("logs/old")).unwrap();
        this.begin_file();
        this
    }

    fn banner(&self) -> String {
        if self.setup.has_banner { "#".repeat(5_000) + "\n" } else { String::new() }
    }

    fn begin_file(&mut self) {
        self.folder.write(LIVE, self.banner());
        self.touch(LIVE);
    }

    fn touch(&mut self, name: &str) {
        self.clock += secs(u64::from(!self.setup.is_timeless));
        File::open(self.folder.path(name)).unwrap().set_modified(self.clock).unwrap();
    }

    fn write(&mut self, count: usize) {
        for _ in 0..count {
            self.folder.append(LIVE, format!("line {:04}\n", self.lines));
            self.lines += 1;
        }
        self.touch(LIVE);
    }

    fn name(&self, age: usize) -> String {
        let date = (20_260_100 + self.rotations - age).to_string();
        format!(
            "logs/{}",
            self.setup.naming.replace('#', &(age + 1).to_string()).replace('@', &date)
        )
    }

    fn rotate(&mut self) {
        // Files with no lines are all alike, so nobody could tell how many have been removed.
        if self.setup.kept < FOR_EVER && self.folder.read(LIVE) == self.banner() {
            return;
        }
        self.rotations += 1;
        for (age, old) in self.rotated.clone().iter().enumerate().rev() {
            let new = self.name(age + 1) + if old.ends_with(".gz") { ".gz" } else { "" };
            self.folder.rename(old, &new);
            self.rotated[age] = new;
        }
        let newest = self.name(0);
        if self.setup.mode == Mode::Rename {
            self.folder.rename(LIVE, &newest);
        } else {
            self.folder.copy(LIVE, &newest);
            self.touch(&newest);
        }
        if self.setup.mode == Mode::RenameAndCopy {
            self.folder.remove(LIVE);
        }
        self.begin_file();
        self.rotated.insert(0, newest);
        if let Some(name) = self.rotated.get_mut(self.setup.plain) {
            let modified = self.folder.path(name).metadata().unwrap().modified().unwrap();
            self.folder.gzip(name);
            *name += ".gz";
            File::open(self.folder.path(name)).unwrap().set_modified(modified).unwrap();
        }
        if self.rotated.len() > self.setup.kept {
            self.folder.remove(&self.rotated.pop().unwrap());
        }
    }

    fn start(&self) -> SpoutHarness<String> {
        let spout = FileSpout::lines([self.folder.path(self.setup.input)]);
        harness(spout.follow().resume_from(self.folder.path("position")))
    }
}

#[derive(Default)]
struct Outcome {
    acked: Vec<String>,
    losses: Vec<String>,
}

fn play(writer: &mut Writer, events: &[Event]) -> Outcome {
    let (mut outcome, mut spout, mut held) = (Outcome::default(), None, Vec::new());
    // One rotation is seen, so that there is an old file whose removal would show.
    let first = [Event::Start, Event::Write(1), Event::CatchUp, Event::Rotate, Event::CatchUp];
    let prologue = first.iter().chain(&[Event::Stop, Event::Start]);
    let last = [Event::Start, Event::CatchUp, Event::Wait, Event::CatchUp, Event::Wait];
    for event in prologue.chain(events).chain(&last).chain(&[Event::CatchUp, Event::Stop]) {
        match (event, &mut spout) {
            (Event::Write(count), _) => writer.write(*count),
            (Event::Rotate, _) => writer.rotate(),
            (Event::Start, None) => spout = Some(writer.start()),
            (Event::Start, _) | (_, None) => {}
            (Event::Take(count), Some(spout)) => {
                held.extend((0..*count).flat_map(|_| spout.next_tuple()))
            }
            (Event::CatchUp | Event::Wait, Some(spout)) => {
                // The first round may only finish what an earlier survey found.
                held.extend([take(spout), take(spout)].into_iter().flatten());
                for line in held.drain(..) {
                    outcome.acked.push(line.clone());
                    spout.ack(line);
                }
                spout.advance(secs(if matches!(event, Event::Wait) { 61 } else { 0 }));
            }
            (Event::Stop | Event::Crash, Some(_)) => {
                let saved = fs::read(writer.folder.path("position"));
                outcome.losses.extend(spout.take().unwrap().close().err().map(|it| it.to_string()));
                held.clear();
                if matches!(event, Event::Crash) {
                    writer.folder.write("position", saved.unwrap());
                }
            }
        }
    }
    outcome
}

fn setups() -> impl Strategy<Value = Setup> {
    let modes = select(&[Mode::Rename, Mode::CopyAndTruncate, Mode::RenameAndCopy][..]);
    let namings =
        select(&["app.log.#", "app.#.log", "app.log-@", "app-@.log", "old/app.log.#"][..]);
    let (plain, kept) = (select(&[0, 1, FOR_EVER][..]), select(&[2, FOR_EVER][..]));
    let inputs = select(&[LIVE, "logs/*.log", "logs"][..]);
    (modes, namings, plain, kept, any::<(bool, bool)>(), inputs).prop_map(
        |(mode, naming, plain, kept, (has_banner, is_timeless), input)| Setup {
            mode,
            naming,
            plain,
            kept,
            has_banner,
            is_timeless,
            input,
        },
    )
}

fn events() -> impl Strategy<Value = Event> {
    prop_oneof![
        6 => (1..4_usize).prop_map(Event::Write),
        5 => Just(Event::Rotate),
        2 => Just(Event::CatchUp),
        2 => (1..4_usize).prop_map(Event::Take),
        1 => Just(Event::Wait),
        2 => Just(Event::Stop),
        1 => Just(Event::Crash),
        3 => Just(Event::Start),
    ]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn each_line_is_read_or_its_loss_is_reported(setup in setups(), events in vec(events(), 0..30)) {
        let mut writer = Writer::new(setup.clone());
        let Outcome { mut acked, losses } = play(&mut writer, &events);
        acked.retain(|line| line != writer.banner().trim_end() || line.is_empty());
        let written = BTreeSet::from_iter((0..writer.lines).map(|line| format!("line {line:04}")));
        let distinct = BTreeSet::from_iter(acked.iter().cloned());
        prop_assert!(distinct.is_subset(&written), "a line was misread: {acked:?}");
        prop_assert!(distinct == written || !losses.is_empty(), "lost in silence: {acked:?}");
        if writer.rotations <= setup.kept {
            prop_assert_eq!(losses, Vec::<String>::new());
            if !events.iter().any(|event| matches!(event, Event::Crash)) {
                prop_assert_eq!(acked, Vec::from_iter(written));
            }
        }
    }
}
