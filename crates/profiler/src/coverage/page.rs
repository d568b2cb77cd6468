//! Coverage as one page, with no script and nothing to fetch. The page ends with its own LCOV records, for the next run to add to.

use std::borrow::Cow;
use std::path::Path;

use html_escape::{decode_html_entities, encode_text};
use lcov::Report;
use lcov::report::section::{self, branch, line};

use super::source::Source;
use super::store::lcov_text;
use super::summary::{self, COLUMNS, Share};
use crate::source::{lines_of, printable};

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Coverage</title>
<style>
:root { color-scheme: light dark; font: 15px system-ui, sans-serif }
body { margin: 2em }
h2 { font-size: 1.1em; overflow-wrap: anywhere }
table { border-collapse: collapse }
th, td { padding: 0 .6em; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.files td, .files th { padding: .2em .8em; border-bottom: 1px solid #8884 }
.files :is(td, th):first-child, .source :is(td, th):last-child { text-align: left }
meter { margin-left: .6em }
section { display: none }
section:target { display: block }
body:has(section:target) > main { display: none }
.source { font: 13px ui-monospace, monospace; width: 100% }
.source td { color: #888; vertical-align: top }
.source td:last-child { color: inherit; white-space: pre-wrap; tab-size: 4; width: 100% }
.ran { background: #2a42 }
.partly { background: #fb05 }
.missed { background: #f335 }
</style>
"#;
const KEY: &str = r#"<p><span class="ran">ran</span> <span class="partly">has a branch that was never taken</span> <span class="missed">never ran</span></p>"#;
const RECORDS_START: &str = "<template id=\"lcov\">";
const RECORDS_END: &str = "</template>\n";

pub fn records_in(page: &str) -> Option<Cow<'_, str>> {
    Some(decode_html_entities(page.strip_suffix(RECORDS_END)?.rsplit_once(RECORDS_START)?.1))
}

fn cells(shares: [Share; 3]) -> String {
    let meter = |Share { covered, all }| {
        if all == 0 { String::new() } else { format!("<meter value=\"{covered}\" max=\"{all}\"></meter>") }
    };
    shares.iter().map(|&share| format!("<td>{share}{}", meter(share))).collect()
}

fn row(section: &section::Value, number: u32, text: &[u8]) -> String {
    let count = section.lines.get(&line::Key { line: number }).map(|line| line.count);
    let [first, end] = [number, number + 1].map(|line| branch::Key { line, block: 0, branch: 0 });
    let outcomes = Vec::from_iter(section.branches.range(first..end).map(|branch| branch.1.taken.unwrap_or(0)));
    let class = match count {
        None => "",
        Some(0) => " class=\"missed\"",
        Some(_) if outcomes.contains(&0) => " class=\"partly\"",
        Some(_) => " class=\"ran\"",
    };
    let branches = match outcomes.iter().filter(|&&taken| taken > 0).count() {
        _ if outcomes.is_empty() => "<td>".into(),
        taken => format!("<td title=\"taken {outcomes:?} times\">{taken}/{}", outcomes.len()),
    };
    let pieces = Vec::from_iter(text.split(|&byte| byte == b'\t').map(printable));
    let count = count.map(|count| count.to_string()).unwrap_or_default();
    format!("<tr{class}><td>{number}<td>{count}{branches}<td>{}\n", encode_text(&pieces.join("\t")))
}

fn file(number: usize, name: &str, path: &Path, section: &section::Value) -> String {
    let shares = Vec::from_iter(
        COLUMNS.iter().zip(summary::shares(section)).map(|(column, share)| format!("{column}: {share}")),
    );
    let text = Source::read(path).map(|source| source.text).unwrap_or_default();
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    let rows: String = (1..).zip(lines_of(text)).map(|(number, line)| row(section, number, line)).collect();
    format!(
        "<section id=\"file{number}\"><a href=\"#\">All files</a><h2>{name}</h2><p>{}</p>{KEY}\n\
         <table class=\"source\"><tr><th>line<th>count<th>branches<th>source\n{rows}</table></section>\n",
        shares.join(", ")
    )
}

pub fn html(report: &Report, folder: &Path) -> String {
    let (mut rows, mut files) = (String::new(), String::new());
    for (number, (key, section)) in report.sections.iter().enumerate() {
        let name = encode_text(&summary::name(&key.source_file, folder)).into_owned();
        rows += &format!("<tr><td><a href=\"#file{number}\">{name}</a>{}\n", cells(summary::shares(section)));
        files += &file(number, &name, &key.source_file, section);
    }
    let (columns, totals, records) = (COLUMNS.join("<th>"), cells(summary::totals(report)), lcov_text(report));
    format!(
        "{HEAD}<main><h1>Coverage</h1><table class=\"files\"><tr><th>file<th>{columns}\n<tr><th>in all{totals}\n{rows}</table></main>\n\
         {files}{RECORDS_START}{}{RECORDS_END}",
        encode_text(&records)
    )
}
