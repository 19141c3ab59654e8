//! `summary.md`, in GitHub's Markdown. It links to the charts, so that it can be pasted alone.

use super::document::{Block, Document};
use crate::wording::{Table, printable};

pub fn summary(document: &Document) -> String {
    let mut parts = vec![format!("# {}", document.title), text(&document.subtitle)];
    for section in &document.sections {
        let blocks = Vec::from_iter(section.blocks.iter().filter_map(block));
        if !blocks.is_empty() {
            parts.push(format!("## {}", text(&section.title)));
            parts.extend(blocks);
        }
    }
    let files = document.chart_files().into_iter().map(|(file, _)| format!("[{file}]({file})"));
    let files = Vec::from_iter(files).join(", ");
    parts.extend((!files.is_empty()).then(|| format!("Charts: {files}")));
    parts.join("\n\n") + "\n"
}

fn block(block: &Block) -> Option<String> {
    match block {
        Block::Heading(heading) => Some(format!("### {}", text(heading))),
        Block::Text(sentences) => Some(text(sentences)),
        Block::List(items) => {
            let items =
                items.iter().map(|it| format!("- **{}**: {}", text(&it.topic), text(&it.text)));
            Some(Vec::from_iter(items).join("\n"))
        }
        Block::Table(rows) => Some(table(rows)),
        Block::Appendix(..) | Block::Chart(_) | Block::Explorer(_) => None,
    }
}

fn table(table: &Table) -> String {
    let line = |fields: Vec<String>| format!("| {} |", fields.join(" | "));
    let row = |fields: &Vec<String>| line(fields.iter().map(|field| text(field)).collect());
    let rules =
        table.figures().into_iter().map(|right| if right { "--:" } else { "---" }.to_owned());
    let lines = [row(&table.header), line(rules.collect())].into_iter();
    Vec::from_iter(lines.chain(table.rows.iter().map(row))).join("\n")
}

/// Text that can become neither markup nor another table cell.
fn text(text: &str) -> String {
    let mut escaped = String::new();
    for letter in printable(text).trim().chars() {
        match letter {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => {
                escaped.extend(['\\', letter])
            }
            _ => escaped.push(letter),
        }
    }
    escaped
}
