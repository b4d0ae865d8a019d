//! Writes sample logs and users.

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use clap::Parser;
use fastrand::Rng;
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use jiff::tz::offset;

/// Writes `users.csv` and `logs/access.log*` for the `sessions` example, as logrotate leaves them. Some
/// visitors are anonymous or unknown, and each log has one line that is cut short
#[derive(Parser)]
struct Arguments {
    /// A folder that does not exist yet
    folder: PathBuf,
    /// How many daily logs
    #[arg(long, default_value_t = 7)]
    days: u16,
    /// How many requests each has
    #[arg(long, default_value_t = 10_000)]
    requests: u32,
}

/// 2026-01-01T00:00:00Z
const START: i64 = 1_767_225_600;
const USERS: usize = 500;
const COUNTRIES: [&str; 5] = ["Brazil", "Côte d'Ivoire", "India", "Japan", "\"Korea, South\""];
const PAGES: [&str; 4] = ["/", "/search?q=storm", "/docs", "/pricing"];

fn write_log(log: &mut impl Write, day: u16, requests: u32) -> Result<(), Box<dyn Error>> {
    let mut random = Rng::with_seed(day.into());
    // Those who are on the site now.
    let mut visitors = [0; 8].map(|_| random.usize(..2 * USERS));
    for request in 0..requests {
        let visitor = &mut visitors[random.usize(..8)];
        if random.u8(..10) == 0 {
            *visitor = random.usize(..2 * USERS);
        }
        let user = if *visitor < USERS + 20 { format!("user{visitor}") } else { "-".into() };
        // A request is logged when it ends, with the time that it began.
        let ended = 86_400 * i64::from(day) + 86_400 * i64::from(request) / i64::from(requests);
        let began = Timestamp::from_second(START + ended - random.i64(0..20))?;
        let time = offset(1).to_datetime(began).strftime("%d/%b/%Y:%H:%M:%S +0100");
        let (host, page) = (*visitor % 250, PAGES[random.usize(..PAGES.len())]);
        write!(log, "198.51.100.{host} - {user} [{time}] \"GET {page}")?;
        if request != requests / 2 {
            write!(log, " HTTP/1.1\" 200 {} \"-\" \"Mozilla/5.0\"", random.u32(200..20_000))?;
        }
        writeln!(log)?;
    }
    Ok(log.flush()?)
}

fn write_all(Arguments { folder, days, requests }: &Arguments) -> Result<(), Box<dyn Error>> {
    fs::create_dir(folder)?;
    fs::create_dir(folder.join("logs"))?;
    let users = (0..USERS).map(|id| format!("user{id},User {id},{}\n", COUNTRIES[id % 5]));
    fs::write(
        folder.join("users.csv"),
        "User,Name,Country\n".to_owned() + &String::from_iter(users),
    )?;
    for day in 0..*days {
        let create = |name: &str| File::create(folder.join("logs").join(name)).map(BufWriter::new);
        match days - 1 - day {
            0 => write_log(&mut create("access.log")?, day, *requests)?,
            1 => write_log(&mut create("access.log.1")?, day, *requests)?,
            age => {
                let file = create(&format!("access.log.{age}.gz"))?;
                let mut packed = GzEncoder::new(file, Compression::fast());
                write_log(&mut BufWriter::new(&mut packed), day, *requests)?;
                packed.finish()?.flush()?;
            }
        }
    }
    Ok(())
}

fn main() -> Result<(), String> {
    let arguments = Arguments::parse();
    write_all(&arguments)
        .map_err(|error| format!("cannot write `{}`: {error}", arguments.folder.display()))
}
