//! Runs each command in `docs/memory.md`, and compares what it prints with what the page shows.

use std::fs;

use crate::{Shell, root};

/// Whether `line` is `pattern` with some text in place of each `…`.
fn matches(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('…') else { return pattern == line };
    let Some(line) = line.strip_prefix(start) else { return false };
    (0..=line.len()).filter_map(|at| line.get(at..)).any(|end| matches(rest, end))
}

#[test]
#[ignore = "./x test runs it"]
fn the_tour_shows_what_its_commands_print() {
    let (page, shell) = (fs::read_to_string(root().join("docs/memory.md")).unwrap(), Shell::new());
    let blocks = page.split("```console").skip(1).filter_map(|rest| rest.split("\n```").next());
    let sessions: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(sessions.len() > 15);
    let fault = |session: &&str| {
        let (command, shown) = session.split_once('\n').unwrap_or((session, ""));
        let printed = shell.run(command);
        let is_true = shown.lines().count() == printed.lines().count()
            && shown.lines().zip(printed.lines()).all(|(pattern, line)| matches(pattern, line));
        (!is_true).then(|| format!("$ {command}\n{printed}"))
    };
    let faults: String = sessions.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "these print something else:\n{faults}");
}
