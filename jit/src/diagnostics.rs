//! The checks and the traces that [`Diagnostics`](crate::Diagnostics) turns on.

use std::fmt::Write;

use interp::compiler::{Compiled, Deoptimisation, Listing, Reason, Trigger};

use crate::graph::{Graph, verify_graph};
use crate::queue::Job;
use crate::{Error, Jit};

impl Jit {
    fn format_job(&self, id: u32, job: Job) -> String {
        let loop_bci = job.header.and_then(|header| Listing::bci(job.method(), header));
        let entry = loop_bci.map(|bci| format!(" @ {bci}")).unwrap_or_default();
        format!("compilation {id}, {}{entry}", self.host.format_method_name(job.method()))
    }

    pub(crate) fn print_register_code(&self, id: u32, job: Job, listing: &Listing<'_>) {
        let (program, mut text) = (listing.program(), format!("Register code of {}", self.format_job(id, job)));
        for (index, inst) in program.insts.iter().enumerate() {
            _ = write!(text, "\n{index:5} (bci {}): {:?}", inst.bci, inst.op);
        }
        program.switches.iter().for_each(|switch| _ = write!(text, "\n  {switch:?}"));
        program.catches.iter().for_each(|catch| _ = write!(text, "\n  {catch:?}"));
        self.host.write_trace(&text);
    }

    /// Prints and verifies `graph` after the pass called `pass`, as far as the options ask for that.
    pub(crate) fn inspect_graph(&self, id: u32, job: Job, pass: &str, graph: &Graph) -> Result<(), Error> {
        let format_title = || format!("after {pass} in {}", self.format_job(id, job));
        if self.options.diagnostics.prints_graphs {
            self.host.write_trace(format!("Graph {}\n{graph}", format_title()).trim_end());
        }
        if !self.options.diagnostics.verifies {
            return Ok(());
        }
        verify_graph(graph).map_err(|message| Error::InvalidGraph(format!("{}: {message}\n{graph}", format_title())))
    }

    /// # Safety
    /// `code` has a frame.
    pub(crate) unsafe fn trace_deoptimisation(&self, id: u32, code: &Compiled, event: Deoptimisation<'_>) {
        let cause = match event.trigger {
            Trigger::Exit(exit) => match exit.reason {
                Reason::Routine => exit.check.describe().to_owned(),
                Reason::Refuted(point) => format!("{}, speculated at bci {}", exit.check.describe(), point.get_bci()),
                Reason::Unwind => "unresolved exception handler".to_owned(),
            },
            Trigger::Exception => "exception handler that is not compiled".to_owned(),
            Trigger::Invalidation => "invalidated code".to_owned(),
        };
        let job = Job { method: code.method, header: code.header };
        let mut text = format!("Deoptimising {}: {cause}", self.format_job(id, job));
        if let object_count @ 1.. = event.snapshot.objects.len() {
            _ = write!(text, "; objects to rematerialise: {object_count}");
        }
        for scope in code.chain(event.snapshot.scope) {
            // SAFETY: the code has a frame, which keeps the methods that it has inlined loaded.
            let method = unsafe { scope.point.get_method().as_ref() };
            _ = write!(text, "\n\tat {} (bci {})", self.host.format_method_name(method), scope.point.get_bci());
        }
        self.host.write_trace(&text);
    }
}
