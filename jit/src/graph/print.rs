//! The graph as text.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use constpool::Kind;
use interp::compiler::{Reason, Test};

use super::{BlockId, End, Exit, Graph, Op, StateId, Value};

macro_rules! display_with_prefix {
    ($($id:ty => $prefix:literal),*) => {$(
        impl Display for $id {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }
    )*};
}

display_with_prefix!(Value => "v", BlockId => "block", StateId => "state");

fn join(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn format_test(test: Test) -> String {
    let order = ["never", "<", "==", "<=", ">", "!=", ">=", "ordered"][usize::from(test.0 & !Test::UNORDERED)];
    format!("{order}{}", if test.0 & Test::UNORDERED == 0 { "" } else { " or NaN" })
}

fn format_exit(Exit { state, reason }: Exit) -> String {
    match reason {
        Reason::Routine => state.to_string(),
        Reason::Refuted(_) => format!("{state} (speculation)"),
        Reason::Unwind => format!("{state} (unwind)"),
    }
}

impl Graph {
    fn format_value(&self, value: Value) -> String {
        let value = self.resolve(value);
        match (self[value].op, self[value].kind) {
            (Op::Constant(_), Kind::Reference) => "null".into(),
            (Op::Constant(bits), Kind::Float) => format!("{:?}f", f32::from_bits(bits as u32)),
            (Op::Constant(bits), Kind::Double) => format!("{:?}", f64::from_bits(bits as u64)),
            (Op::Constant(bits), _) => bits.to_string(),
            (Op::Object(_), _) => format!("object{}", value.0),
            (Op::Symbol(address), _) => format!("{address:#x}"),
            _ => value.to_string(),
        }
    }

    fn format_values(&self, values: &[Value]) -> String {
        join(values.iter().map(|&value| self.format_value(value)))
    }

    fn write_node(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let node = &self[value];
        let op = match node.op {
            Op::Pure(op) => format!("{op:?}"),
            Op::Guard(test) => format!("Guard({})", format_test(test)),
            op => format!("{op:?}"),
        };
        let exit = node.exit.map(|exit| format!(" @ {}", format_exit(exit))).unwrap_or_default();
        writeln!(f, "  {value}: {} = {op} [{}]{exit}", node.kind, self.format_values(&node.arguments))
    }

    fn write_end(&self, f: &mut Formatter<'_>, end: &End) -> fmt::Result {
        let op = match end {
            End::Open => "Open".into(),
            End::Jump(_) => "Jump".into(),
            End::Branch { test, .. } => format!("Branch({})", format_test(*test)),
            End::Switch { cases, .. } => format!("Switch({cases:?})"),
            End::Catch(_) => "Catch".into(),
            End::Return(_) => "Return".into(),
            End::Throw(_) => "Throw".into(),
            End::Exit(exit) => return writeln!(f, "  Exit @ {}", format_exit(*exit)),
        };
        let arrow = if end.successors().is_empty() { "" } else { " -> " };
        writeln!(f, "  {op} [{}]{arrow}{}", self.format_values(end.operands()), join(end.successors()))
    }

    fn write_state(&self, f: &mut Formatter<'_>, id: StateId) -> fmt::Result {
        let state = &self[id];
        let slots = state.slots.iter().map(|&(slot, value)| format!("r{slot} = {}", self.format_value(value)));
        let caller = state.caller.map(|caller| format!(" in {caller}")).unwrap_or_default();
        writeln!(f, "{id}: bci {} [{}]{caller}", state.point.get_bci(), join(slots))?;
        state.objects.iter().try_for_each(|object| {
            let fields =
                object.fields.iter().map(|&(offset, _, value)| format!("+{offset} = {}", self.format_value(value)));
            writeln!(f, "  {} = Removed {{ locks: {} }} [{}]", object.allocation, object.locks, join(fields))
        })
    }
}

/// The reachable blocks in reverse postorder, and then the states of their exits.
impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut exits = Vec::new();
        for id in self.order() {
            let block = &self[id];
            let (predecessors, role) = (join(&block.predecessors), if block.is_header { ", loop header" } else { "" });
            writeln!(f, "{id} [{predecessors}]: frequency {:.2}{role}", block.frequency)?;
            block.phis.iter().chain(&block.nodes).try_for_each(|&node| self.write_node(f, node))?;
            self.write_end(f, &block.end)?;
            exits.extend(block.nodes.iter().filter_map(|&node| self[node].exit));
            if let End::Exit(exit) = block.end {
                exits.push(exit);
            }
        }
        let get_chain = |exit: &Exit| std::iter::successors(Some(exit.state), |&state| self[state].caller);
        let states: BTreeSet<StateId> = exits.iter().flat_map(get_chain).collect();
        states.into_iter().try_for_each(|state| self.write_state(f, state))
    }
}
