//! Text in aligned columns.

use std::fmt::Write;
use std::io;

use textwrap::core::display_width;

use super::page::{Ink, Page, Painted, Plain};

/// One very long cell overflows its column, so that it does not push every other row off the screen.
const WIDEST_COLUMN: usize = 100;

#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Right,
}

pub struct Table {
    aligns: Vec<Align>,
    rows: Vec<Vec<Painted<String>>>,
}

impl Table {
    pub fn new<'t>(columns: impl IntoIterator<Item = (&'t str, Align)>) -> Self {
        let (titles, aligns) =
            columns.into_iter().map(|(title, align)| (Painted(Ink::Faint, title.to_owned()), align)).unzip();
        Self { aligns, rows: vec![titles] }
    }

    pub fn untitled(aligns: &[Align]) -> Self {
        Self { aligns: aligns.to_vec(), rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Painted<String>>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub fn write(&self, page: &mut Page<'_>) -> io::Result<()> {
        self.lines(page).iter().try_for_each(|line| page.line(format_args!("{line}")))
    }

    /// The rows, escaped and coloured for `page`.
    pub fn lines(&self, page: &Page<'_>) -> Vec<String> {
        let width_of = |cell: &Painted<String>| display_width(&Plain(&cell.1).to_string());
        let column_width = |column: usize| {
            let widths = self.rows.iter().filter_map(|row| row.get(column)).map(width_of);
            widths.filter(|&width| width <= WIDEST_COLUMN).max().unwrap_or(0)
        };
        let widths: Vec<usize> = (0..self.aligns.len()).map(column_width).collect();
        let render = |row: &Vec<Painted<String>>| {
            let mut line = String::new();
            for ((cell, align), width) in row.iter().zip(&self.aligns).zip(&widths) {
                let gap = " ".repeat(width.saturating_sub(width_of(cell)));
                let text = page.paint(if cell.1.is_empty() { Ink::Plain } else { cell.0 }, &cell.1);
                _ = match align {
                    Align::Left => write!(line, "{text}{gap}  "),
                    Align::Right => write!(line, "{gap}{text}  "),
                };
            }
            line.trim_end().to_owned()
        };
        self.rows.iter().map(render).collect()
    }
}
