//! Finding the handler of an exception among the frames that are being compiled together.

use constpool::Kind;
use interp::compiler::{self, Catch, Filter, Reason};

use super::{Activation, Builder, Ended};
use crate::graph::{End, Exit, Op, Value};

impl Activation<'_> {
    /// The handlers that cover its instruction, with their indices.
    fn catchers(&self) -> impl Iterator<Item = (usize, &Catch)> {
        let program = self.source.listing.program();
        let bci = program.insts[self.inst as usize].bci;
        program
            .catches
            .iter()
            .enumerate()
            .filter(move |(_, it)| it.bcis.contains(&bci) && it.insts.contains(&self.inst))
    }
}

impl Builder<'_> {
    pub(super) fn has_handlers(&self) -> bool {
        self.activations.iter().any(|activation| activation.catchers().next().is_some())
    }

    /// Whether exceptions from this call are common enough for its handlers to be compiled.
    pub(super) fn expects_exception(&self) -> bool {
        let has_caught =
            |it: &Activation<'_>| it.catchers().any(|(_, catch)| it.source.listing.has_caught(catch.target));
        self.has_handlers() && (self.refutations() > 0 || self.activations.iter().any(has_caught))
    }

    /// Sends `exception`, which is not null, from the present instruction to its handler.
    pub(super) fn throw(&mut self, exception: Value) -> Ended {
        for depth in (0..self.activations.len()).rev() {
            let source = self.activations[depth].source.clone();
            let catchers: Vec<_> =
                self.activations[depth].catchers().map(|(index, it)| (index, it.filter, it.target)).collect();
            for (index, filter, target) in catchers {
                let [caught, passed] = match (filter, source.listing.caught_class(index)) {
                    (Filter::Class(_), Some(class)) => self.split_by_class(exception, class),
                    (Filter::Class(_), None) => return self.unwind_in_interpreter(depth, exception),
                    _ => [Some(self.take_path()), None],
                };
                if let Some(path) = caught {
                    self.path = path;
                    self.set(source.listing.program().stack, exception);
                    if source.listing.has_caught(target) || source.listing.refutations(target) > 0 {
                        self.goto_in(depth, target);
                    } else {
                        let (state, reason) =
                            (self.state_before(depth, target), Reason::Refuted(source.listing.before(target)));
                        self.end(End::Exit(Exit { state, reason }));
                    }
                }
                let Some(path) = passed else { return Ended };
                self.path = path;
            }
            self.path.slots.clone_from(&self.activations[depth].caller_slots);
        }
        self.end(End::Throw(exception))
    }

    /// Leaves the search to the interpreter, which can resolve the class that a handler names.
    fn unwind_in_interpreter(&mut self, depth: usize, exception: Value) -> Ended {
        let Activation { ref source, inst, .. } = self.activations[depth];
        let state = match source.listing.program().insts[inst as usize].op {
            compiler::Op::Call { .. } => self.state_during(depth),
            _ => self.state_before(depth, inst),
        };
        self.emit(Op::SetException, Kind::Void, &[exception]);
        self.end(End::Exit(Exit { state, reason: Reason::Unwind }))
    }
}
