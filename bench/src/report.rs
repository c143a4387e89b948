//! What a benchmark prints: rows as a table or as JSON lines, notes, and targets met or missed.

use std::fmt::Display;
use std::io::{self, Write};

use serde_json::Value;

use crate::error::Result;

/// Named values in order. A name is both the JSON key and the column's heading.
#[derive(Default)]
pub(crate) struct Row(Vec<Cell>);

struct Cell {
    name: &'static str,
    json: Value,
    text: String,
    is_text: bool,
}

impl Row {
    pub(crate) fn text(mut self, name: &'static str, value: impl Display) -> Self {
        let text = value.to_string();
        self.0.push(Cell {
            name,
            json: text.as_str().into(),
            text,
            is_text: true,
        });
        self
    }

    /// A figure rounded to `decimals`. A missing one is `null` in JSON and a dash in the table.
    pub(crate) fn number(
        mut self,
        name: &'static str,
        value: impl Into<Option<f64>>,
        decimals: usize,
    ) -> Self {
        let value = value.into().filter(|value| value.is_finite());
        let text = value.map_or("-".into(), |value| format!("{value:.decimals$}"));
        let json = text.parse().unwrap_or(Value::Null);
        self.0.push(Cell {
            name,
            json,
            text,
            is_text: false,
        });
        self
    }

    fn json(&self) -> String {
        let member = |cell: &Cell| format!("{}:{}", Value::from(cell.name), cell.json);
        format!(
            "{{{}}}",
            self.0.iter().map(member).collect::<Vec<_>>().join(",")
        )
    }

    fn line(&self, text: impl Fn(&Cell) -> &str) -> String {
        let column = |cell| match text(cell) {
            text if cell.is_text => format!("{text:<width$}", width = cell.name.len().max(12)),
            text => format!("{text:>width$}", width = cell.name.len().max(7)),
        };
        let columns: Vec<_> = self.0.iter().map(column).collect();
        columns.join("  ").trim_end().into()
    }
}

/// Prints rows as they are measured, and the targets at the end.
pub(crate) struct Report {
    json: bool,
    heading: String,
    targets: Vec<String>,
    missed: usize,
}

impl Report {
    pub(crate) fn new(json: bool) -> Self {
        Self {
            json,
            heading: String::new(),
            targets: Vec::new(),
            missed: 0,
        }
    }

    /// Prints a row, under a new heading if its columns differ from the last one's.
    pub(crate) fn row(&mut self, row: Row) {
        if self.json {
            return print(row.json());
        }
        let heading = row.line(|cell| cell.name);
        if heading != self.heading {
            print(format_args!("\n{heading}"));
            self.heading = heading;
        }
        print(row.line(|cell| &cell.text));
    }

    /// Prints a line for people, such as a peer's settings.
    pub(crate) fn note(&self, note: impl Display) {
        if self.json {
            eprintln!("{note}")
        } else {
            print(note)
        }
    }

    /// Holds a figure to a ceiling. A missing figure misses it.
    pub(crate) fn at_most(
        &mut self,
        what: impl Display,
        value: impl Into<Option<f64>>,
        limit: f64,
    ) {
        self.target(what, value.into(), |value| value <= limit, "at most", limit);
    }

    /// Holds a figure to a floor. A missing figure misses it.
    pub(crate) fn at_least(
        &mut self,
        what: impl Display,
        value: impl Into<Option<f64>>,
        limit: f64,
    ) {
        self.target(
            what,
            value.into(),
            |value| value >= limit,
            "at least",
            limit,
        );
    }

    fn target(
        &mut self,
        what: impl Display,
        value: Option<f64>,
        meets: impl Fn(f64) -> bool,
        bound: &str,
        limit: f64,
    ) {
        let met = value.is_some_and(meets);
        self.missed += usize::from(!met);
        let verdict = if met { "met   " } else { "MISSED" };
        let value = value.map_or("no figure".into(), brief);
        self.targets.push(format!(
            "{verdict}  {what}: {value} ({bound} {})",
            brief(limit)
        ));
    }

    /// Prints the targets. With `check`, a missed one is an error.
    pub(crate) fn finish(self, check: bool) -> Result<()> {
        if !self.targets.is_empty() {
            self.note(format_args!("\n{}", self.targets.join("\n")));
        }
        if check && self.missed > 0 {
            return Err(format!("{} of {} targets missed", self.missed, self.targets.len()).into());
        }
        Ok(())
    }
}

fn brief(value: f64) -> String {
    let scale = if value.abs() < 1000.0 { 100.0 } else { 1.0 };
    ((value * scale).round() / scale).to_string()
}

fn print(line: impl Display) {
    if let Err(error) = writeln!(io::stdout(), "{line}") {
        // `bench latency | head` closes the pipe on purpose.
        if error.kind() != io::ErrorKind::BrokenPipe {
            eprintln!("bench: cannot write the results: {error}");
        }
        std::process::exit(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_keeps_order_escapes_text_and_has_null_for_no_figure() {
        let row = Row::default()
            .text("link", "a\"b")
            .number("p99", None, 1)
            .number("bytes", 2.6, 0)
            .number("ms", 1.26, 1);
        assert_eq!(
            row.json(),
            r#"{"link":"a\"b","p99":null,"bytes":3,"ms":1.3}"#
        );
    }

    #[test]
    fn a_missing_figure_fails_the_check() {
        let mut report = Report::new(true);
        report.at_most("present", 1.0, 1.0);
        report.at_most("missing", None, 1.0);
        assert_eq!(
            report.finish(true).unwrap_err().to_string(),
            "1 of 2 targets missed"
        );
    }
}
