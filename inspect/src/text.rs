//! Text for people.

use std::fmt::{self, Display, Write};

use runtime::heap::Reason;

/// Displays text with its control characters escaped, so that a name cannot forge a line or drive a terminal.
pub struct Plain<T>(pub T);

impl<T: Display> Display for Plain<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut write = |c: char| if c.is_control() { write!(f, "{}", c.escape_default()) } else { f.write_char(c) };
        self.0.to_string().chars().try_for_each(&mut write)
    }
}

/// As [`runtime::announce`], on standard error.
pub fn complain(text: impl Display) {
    let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("{text}\n").as_bytes());
}

pub fn reason_name(reason: Reason) -> &'static str {
    match reason {
        Reason::Age => "age",
        Reason::DynamicAge => "dynamic age",
        Reason::SurvivorOverflow => "survivor overflow",
        Reason::Pretenured => "pretenured",
        Reason::NoRoomInEden => "no room in Eden",
        Reason::FullCollection => "full collection",
    }
}
