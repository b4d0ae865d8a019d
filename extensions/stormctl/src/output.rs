//! Text for a terminal. Names and errors come from elsewhere, so none may act on it.

use std::io::{self, Write};

use console::{Alignment, measure_text_width, pad_str};
use serde::Serialize;
use serde_json::json;

/// Columns of text. A heading that begins with `>` sets its column to the right, as for numbers.
pub struct Table {
    alignments: Vec<Alignment>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(headings: &[&str]) -> Self {
        let side = |it: &&str| if it.starts_with('>') { Alignment::Right } else { Alignment::Left };
        let names = headings.iter().map(|heading| heading.trim_start_matches('>').to_owned());
        Self { alignments: headings.iter().map(side).collect(), rows: vec![names.collect()] }
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| visible(&cell)).collect());
    }

    /// With no rows, it has no headings either.
    pub fn lines(&self) -> Vec<String> {
        if self.rows.len() == 1 {
            return Vec::new();
        }
        let width =
            |column: usize| self.rows.iter().map(|row| measure_text_width(&row[column])).max();
        let widths: Vec<_> = (0..self.alignments.len()).filter_map(width).collect();
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&widths).zip(&self.alignments);
            let padded = cells.map(|((cell, &width), &side)| pad_str(cell, width, side, None));
            padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
        };
        self.rows.iter().map(line).collect()
    }
}

pub fn print(lines: &[String]) -> io::Result<()> {
    io::stdout().write_all((lines.join("\n") + "\n").as_bytes())
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(&[to_json(value)])
}

pub fn complain(error: &anyhow::Error, as_json: bool) {
    let message = format!("{error:#}");
    let line = match as_json {
        true => to_json(&json!({ "error": message })),
        false => format!("error: {}", visible(&message)),
    };
    drop(writeln!(io::stderr(), "{line}"));
}

/// JSON itself escapes only the first 32 control characters.
pub fn to_json(value: &impl Serialize) -> String {
    let text = serde_json::to_string(value).expect("every key is text");
    replace_controls(&text, |control| format!("\\u{:04x}", u32::from(control)))
}

pub fn visible(text: &str) -> String {
    replace_controls(text, |control| control.escape_default().collect())
}

/// Those that reorder text count too.
fn replace_controls(text: &str, spell: impl Fn(char) -> String) -> String {
    let acts = |it: char| {
        it.is_control() || matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().map(|it| if acts(it) { spell(it) } else { it.to_string() }).collect()
}

/// The two largest units, such as `3h 5m`.
pub fn span(secs: u64) -> String {
    match secs {
        ..60 => format!("{secs}s"),
        60..3_600 => format!("{}m {}s", secs / 60, secs % 60),
        3_600..86_400 => format!("{}h {}m", secs / 3_600, secs / 60 % 60),
        _ => format!("{}d {}h", secs / 86_400, secs / 3_600 % 24),
    }
}
