//! The man page and the shell completions. Both are made from the command's own list of its options, as `--help`
//! prints it, so neither can fall behind.

use crate::engines::Engine;
use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ValueHint};
use clap_complete::Shell;
use roff::{Roff, bold, italic, roman};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

const SUMMARY: &str = "Lua runtime with an optimizing just-in-time compiler";
const ENVIRONMENT: [(&str, &str); 4] = [
    ("GIBBOUS_OPTIONS", "long options, separated by spaces, that apply before those on the command line"),
    ("LUA_INIT_5_4, LUA_INIT", "code to run first, or @file"),
    ("LUA_PATH_5_4, LUA_PATH", "where require looks for Lua modules; ;; stands for the default"),
    ("LUA_CPATH_5_4, LUA_CPATH", "the same for C modules"),
];

/// A row of the list: how an option is written, and what it does.
type Row<'a> = (&'a str, &'a str);

/// The ways in which an option can be written.
#[derive(Debug, Default, PartialEq)]
struct Spelling<'a> {
    help: &'a str,
    stands_alone: bool,
    /// What stands for its value, such as `FILE` or `on|off`.
    value: Option<&'a str>,
}

impl<'a> Spelling<'a> {
    fn choices(&self) -> Vec<&'a str> {
        let is_list = |value: &&str| value.contains(['|', ',']) && !value.contains(char::is_uppercase);
        self.value.filter(is_list).map_or(Vec::new(), |list| list.split(['|', ',']).collect())
    }
}

fn rows(help: &str) -> Vec<Row<'_>> {
    let rows = help.lines().filter(|line| line.starts_with("  -")).filter_map(|line| line.trim().split_once("  "));
    rows.map(|(syntax, help)| (syntax, help.trim())).collect()
}

fn spellings<'a>(rows: &[Row<'a>]) -> BTreeMap<&'a str, Spelling<'a>> {
    let mut spellings = BTreeMap::<_, Spelling>::new();
    for &(syntax, help) in rows {
        let words: Vec<_> = syntax.split(' ').map(|word| word.trim_matches(['[', ']'])).collect();
        let is_option = |word: &str| word.starts_with('-') && word.len() > 1 && word != "--";
        for (index, word) in words.iter().enumerate().filter(|(_, word)| is_option(word)) {
            let operand = words.get(index + 1).copied().filter(|_| !word.starts_with("--"));
            let (name, value) = word.split_once('=').map_or((*word, operand), |(name, value)| (name, Some(value)));
            let spelling =
                spellings.entry(name.trim_end_matches('[')).or_insert(Spelling { help, ..Spelling::default() });
            spelling.stands_alone |= value.is_none() || name.ends_with('[');
            spelling.value = spelling.value.or(value);
        }
    }
    spellings
}

fn man_page(rows: &[Row]) -> String {
    let mut page = Roff::new();
    page.control("TH", ["GIBBOUS", "1", "\"\"", concat!("Gibbous ", env!("CARGO_PKG_VERSION"))]);
    page.control("SH", ["NAME"]).text([roman(format!("gibbous - {SUMMARY}"))]);
    page.control("SH", ["SYNOPSIS"]).text([bold("gibbous"), italic(" [options] [script [args]]")]);
    page.control("SH", ["DESCRIPTION"]).text([roman(
        "Gibbous takes the place of lua 5.4 or 5.5, or of luajit. The script may be source or a binary chunk. With no \
         script, -e or -v, it runs standard input, or reads statements interactively if that is a terminal.",
    )]);
    for (heading, rows) in [("OPTIONS", rows), ("ENVIRONMENT", &ENVIRONMENT)] {
        page.control("SH", [heading]);
        rows.iter().for_each(|&(term, meaning)| _ = page.control("TP", []).text([bold(term)]).text([roman(meaning)]));
    }
    page.control("SH", ["EXIT STATUS"]);
    page.text([roman("0, 1 after an uncaught error or a bad option, 124 when time runs out, or what os.exit gives.")]);
    page.control("SH", ["SEE ALSO"])
        .text([roman("The manual: share/doc/gibbous/README.md, under the installation's prefix.")]);
    page.render()
}

fn definition(spellings: &BTreeMap<&'static str, Spelling<'static>>) -> clap::Command {
    let options = spellings.iter().map(|(&name, spelling)| {
        let option = match name.strip_prefix("--") {
            Some(long) => Arg::new(name).long(long).require_equals(spelling.value.is_some()),
            None => Arg::new(name).short(name.chars().nth(1)),
        };
        let option = option.help(spelling.help);
        let Some(value) = spelling.value else { return option.action(ArgAction::SetTrue) };
        let option = option.action(ArgAction::Append).num_args(usize::from(!spelling.stands_alone)..=1);
        match spelling.choices() {
            choices if !choices.is_empty() => option.value_parser(PossibleValuesParser::new(choices)),
            _ => option.value_hint(if matches!(value, "FILE" | "OUT" | "PATH") {
                ValueHint::FilePath
            } else {
                ValueHint::Other
            }),
        }
    });
    let script = Arg::new("script").num_args(0..).value_hint(ValueHint::FilePath);
    clap::Command::new("gibbous").disable_help_flag(true).args(options).arg(script)
}

/// The completion that `clap_complete` makes for Bash puts a space, not `=`, before a value.
fn bash_completion(spellings: &BTreeMap<&str, Spelling>) -> String {
    let (mut words, mut cases) = (Vec::new(), String::new());
    for (&name, spelling) in spellings {
        let takes_equals = name.starts_with("--") && !spelling.stands_alone;
        words.push(format!("{name}{}", if takes_equals { "=" } else { "" }));
        if !spelling.choices().is_empty() {
            cases += &format!("    {name}=*) words='{}' ;;\n", spelling.choices().join(" "));
        }
    }
    include_str!("completion.bash").replace("    # CHOICES\n", &cases).replace("OPTIONS", &words.join(" "))
}

/// Writes them under `share`.
pub fn write(gibbous: &Engine, share: &Path) -> Result<()> {
    let help = String::from_utf8(gibbous.command().args(["-E", "--help"]).output()?.stdout)?.leak();
    let rows = rows(help);
    ensure!(!rows.is_empty(), "{gibbous} lists no options");
    let spellings = spellings(&rows);
    let completion = |shell: Shell| {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut definition(&spellings), "gibbous", &mut script);
        script
    };
    for (folder, name, contents) in [
        ("man/man1", "gibbous.1", man_page(&rows).into_bytes()),
        ("bash-completion/completions", "gibbous", bash_completion(&spellings).into_bytes()),
        ("zsh/site-functions", "_gibbous", completion(Shell::Zsh)),
        ("fish/vendor_completions.d", "gibbous.fish", completion(Shell::Fish)),
    ] {
        fs::create_dir_all(share.join(folder))?;
        fs::write(share.join(folder).join(name), contents)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_listing_an_option_is_understood() {
        let help =
            "usage: x\n  -e stat   run\n  --   stop\n  --compile [--strip] -o OUT FILE   write\n  --jit=on|off   when
  --profile[=FILE]  where\n  --dap  serve\n  --dap=PORT  listen\n  --skip=PASS,...  omit\nThe end.";
        let spellings = spellings(&rows(help));
        let found: Vec<_> =
            spellings.iter().map(|(&name, way)| (name, way.stands_alone, way.value, way.choices().len())).collect();
        let expected = [
            ("--compile", true, None, 0),
            ("--dap", true, Some("PORT"), 0),
            ("--jit", false, Some("on|off"), 2),
            ("--profile", true, Some("FILE"), 0),
            ("--skip", false, Some("PASS,..."), 0),
            ("--strip", true, None, 0),
            ("-e", false, Some("stat"), 0),
            ("-o", false, Some("OUT"), 0),
        ];
        assert_eq!(found, expected);
        definition(&spellings).debug_assert();
    }
}
