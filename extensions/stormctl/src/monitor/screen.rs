//! Where the tables are drawn.

use console::{Term, measure_text_width, style, truncate_str};

use super::tables::BOTTLENECK;
use crate::output::print;

/// Redraws in place on a terminal, and appends anywhere else. It sets no mode, so Ctrl-C leaves
/// nothing to restore.
pub struct Screen {
    terminal: Term,
    drawn: usize,
}

impl Screen {
    pub fn new() -> Self {
        Self { terminal: Term::stdout(), drawn: 0 }
    }

    /// Breaks a sentence between words, so that none of it is cut off.
    pub fn wrap(&self, text: &str) -> Vec<String> {
        let width =
            if self.terminal.is_term() { self.terminal.size().1.into() } else { usize::MAX };
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            match lines.last_mut() {
                Some(line) if measure_text_width(line) + measure_text_width(word) < width => {
                    *line += &format!(" {word}");
                }
                Some(_) => lines.push(format!("  {word}")),
                None => lines.push(word.to_owned()),
            }
        }
        lines
    }

    pub fn draw(&mut self, mut lines: Vec<String>) -> std::io::Result<()> {
        if !self.terminal.is_term() {
            lines.push(String::new());
            return print(&lines);
        }
        // A line that wrapped or scrolled away could not be drawn over.
        let (rows, columns) = self.terminal.size();
        let room = usize::from(rows).saturating_sub(2);
        if lines.len() > room + 1 {
            let hidden = lines.drain(room..).count();
            lines.push(format!("{hidden} more lines need a taller window."));
        }
        let fitted = lines.iter().map(|line| {
            let fitted = truncate_str(line, columns.into(), "");
            if line.ends_with(BOTTLENECK) { style(fitted).red().to_string() } else { fitted.into() }
        });
        self.terminal.clear_last_lines(std::mem::replace(&mut self.drawn, lines.len()))?;
        print(&fitted.collect::<Vec<_>>())
    }
}
