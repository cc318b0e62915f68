//! Whether a method's own locks are sure to be released when it ends, as they are in anything that a compiler writes.

use crate::ir::{Filter, Op, Program};

/// Whether each instruction is reached with one number of locks held, which is zero wherever the method can end.
pub fn is_balanced(program: &Program) -> bool {
    count_held_locks(program).is_some()
}

/// For each reachable instruction, how many locks the method holds before it. `None` unless it [`is_balanced`].
pub fn count_held_locks(program: &Program) -> Option<Vec<Option<u32>>> {
    let mut held_before = vec![None; program.insts.len()];
    let mut pending = vec![(0, 0u32)];
    while let Some((index, held)) = pending.pop() {
        match held_before[index].replace(held) {
            Some(known) if known == held => continue,
            Some(_) => return None,
            None => {}
        }
        let op = program.insts[index].op;
        let mut leaves = op.may_throw() || matches!(op, Op::Return { .. });
        for catch in program.catchers(index) {
            pending.push((catch.target as usize, held));
            if !matches!(catch.filter, Filter::Class(_)) {
                leaves = false;
                break;
            }
        }
        let after = match op {
            Op::Lock { .. } => Some(held + 1),
            Op::Unlock { .. } => held.checked_sub(1),
            _ => Some(held),
        };
        // If releasing the last lock fails, then that lock was not held.
        let after = after.filter(|&after| !leaves || held == 0 || matches!((op, after), (Op::Unlock { .. }, 0)))?;
        program.for_each_successor(index, |next| pending.push((next, after)));
    }
    Some(held_before)
}
