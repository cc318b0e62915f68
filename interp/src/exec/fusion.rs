//! Superinstructions: handlers that run several instructions with no dispatch between them.
//!
//! Fusing changes only the first instruction's handler. The others stay as they were, so a jump may still land on them
//! and a slow path resume at them. It is done once a method has been called or has looped often, and again around
//! each instruction that is linked afterwards.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::LazyLock;

use foldhash::fast::FixedState;

use super::sequences::{LONGEST, SEQUENCES};
use super::{Exit, Handler, Instruction, Next, Registers};
use crate::code::{Code, Ip};

/// One instruction and then another, which may itself be a sequence.
pub struct Then<A, B>(PhantomData<(A, B)>);

struct Before<B, N>(PhantomData<(B, N)>);

impl<A: Instruction, B: Instruction> Instruction for Then<A, B> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        A::run::<Before<B, N>>(r)
    }
}

impl<B: Instruction, N: Next> Next for Before<B, N> {
    #[inline(always)]
    unsafe fn go(r: Registers) -> Exit {
        B::run::<N>(r)
    }
}

/// A superinstruction, and the handlers that it stands for.
pub struct Sequence {
    pub fused: Handler,
    pub parts: &'static [Handler],
}

/// A prefix of some sequences. The empty one is 0.
type Prefix = u16;
/// An instruction that is part of some sequence.
type Part = u16;

/// A trie of the sequences. The compiler may give two instructions one handler, but only if they do the same.
#[derive(Default)]
struct Index {
    /// By the address of its own handler, or of a superinstruction that starts with it.
    parts: HashMap<usize, Part, FixedState>,
    /// Each part's own handler.
    handlers: HashMap<Part, Handler, FixedState>,
    longer: HashMap<(Prefix, Part), (Prefix, Option<Handler>), FixedState>,
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let mut index = Index::default();
    index.parts.reserve(2 * SEQUENCES.len());
    index.longer.reserve(2 * SEQUENCES.len());
    for sequence in SEQUENCES {
        let mut prefix = 0;
        for (position, &handler) in sequence.parts.iter().enumerate() {
            let (new_part, new_prefix) = (index.parts.len() as Part, index.longer.len() as Prefix + 1);
            let part = *index.parts.entry(handler as usize).or_insert(new_part);
            let entry = index.longer.entry((prefix, part)).or_insert((new_prefix, None));
            prefix = entry.0;
            if position == 0 {
                index.handlers.insert(part, handler);
                index.parts.entry(sequence.fused as usize).or_insert(part);
            } else if position == sequence.parts.len() - 1 {
                entry.1 = Some(sequence.fused);
            }
        }
    }
    index
});

/// Gives each instruction that starts in `cells` the longest superinstruction that fits there. The caller holds the
/// code's lock for rewriting.
pub unsafe fn fuse(code: &Code, cells: std::ops::Range<usize>) {
    if cfg!(census) {
        return;
    }
    let index = &*INDEX;
    let heads = (cells.start..code.cells.len()).filter(|&cell| code.notes[cell].forms.is_some());
    let mut beyond = 0;
    let heads = heads.take_while(|&cell| {
        beyond += usize::from(cell >= cells.end);
        beyond < LONGEST
    });
    // The matches under way: where each began, and how far it has come.
    let mut matches = [(Ip::NONE, 0); LONGEST];
    let mut count = 0;
    for cell in heads {
        let ip = Ip::at(&code.cells, cell);
        let Some(&part) = index.parts.get(&(ip.handler() as usize)) else {
            count = 0;
            continue;
        };
        if cell < cells.end {
            matches[count] = (ip, 0);
            count += 1;
        }
        let mut kept = 0;
        for position in 0..count {
            let (start, prefix) = matches[position];
            let Some(&(prefix, fused)) = index.longer.get(&(prefix, part)) else { continue };
            fused.inspect(|&fused| start.set_handler(fused));
            matches[kept] = (start, prefix);
            kept += 1;
        }
        // The oldest may be as long as a sequence can be.
        count = kept.min(LONGEST - 1);
        matches.copy_within(kept - count..kept, 0);
    }
}

/// Gives each instruction its own handler back. The caller holds the code's lock for rewriting.
pub unsafe fn separate(code: &Code) {
    let index = &*INDEX;
    for ip in code.heads().map(|cell| Ip::at(&code.cells, cell)) {
        if let Some(&handler) = index.parts.get(&(ip.handler() as usize)).and_then(|part| index.handlers.get(part)) {
            ip.set_handler(handler);
        }
    }
}

/// Fuses what the instruction at `cell`, which has just been linked, can now be part of.
pub unsafe fn fuse_around(code: &Code, cell: usize) {
    let earlier = (0..cell).rev().filter(|&cell| code.notes[cell].forms.is_some());
    fuse(code, earlier.take(LONGEST - 1).last().unwrap_or(cell)..cell + 1);
}
