//! The traces of register code, graphs and deoptimisations.

use std::sync::{Arc, Mutex};

use classfile::{BinaryOp, ClassBuilder, Instruction, Kind, MethodFlags, Version};
use cortado_jit::{Diagnostics, Host, Jit, Options};
use interp::sandbox::{self, Sandbox};
use interp::{Method, Value};

struct Recorder(Arc<Mutex<String>>);

// SAFETY: it gives no answers about classes.
unsafe impl Host for Recorder {
    fn format_method_name(&self, _: &Method) -> String {
        "T::divide".into()
    }

    fn write_trace(&self, text: &str) {
        self.0.lock().unwrap().extend([text, "\n"]);
    }
}

/// The trace of compiling `7 / divisor`, and calling it with 0.
fn record_trace(diagnostics: Diagnostics) -> String {
    let mut class = ClassBuilder::new("T", Version::java(5));
    class.method(MethodFlags::STATIC, "divide", "(I)I", |code| {
        code.iconst(7).iload(0).op(Instruction::Binary(BinaryOp::Div, Kind::Int)).ireturn();
    });
    let (sandbox, trace) = (Sandbox::new(sandbox::Options::default()).unwrap(), Arc::default());
    let options = Options { diagnostics, ..Options::default().eager() };
    let _jit = Jit::attach(&sandbox, options, Box::new(Recorder(Arc::clone(&trace))));
    // SAFETY: the method is well typed.
    unsafe { sandbox.define(class.finish().unwrap()) }.unwrap();
    assert!(sandbox.call("T", "divide", &[Value::Int(0)]).is_err());
    trace.lock().unwrap().clone()
}

#[test]
fn prints_nothing_by_default() {
    assert_eq!(record_trace(Diagnostics::default()), "");
}

#[test]
fn prints_register_code() {
    let trace = record_trace(Diagnostics { prints_register_code: true, ..Diagnostics::default() });
    assert!(trace.starts_with("Register code of compilation 1, T::divide\n") && trace.contains("op: Div"), "{trace}");
}

#[test]
fn prints_the_graph_after_each_pass() {
    let trace = record_trace(Diagnostics { prints_graphs: true, ..Diagnostics::default() });
    let title_count = trace.lines().filter(|line| line.starts_with("Graph after ")).count();
    assert!(trace.starts_with("Graph after construction in compilation 1, T::divide\n") && title_count > 4, "{trace}");
    assert_eq!(trace.matches("int = Binary(Div) [7, v0]").count(), title_count, "{trace}");
}

#[test]
fn prints_the_cause_of_a_deoptimisation() {
    let trace = record_trace(Diagnostics { traces_deoptimisation: true, ..Diagnostics::default() });
    assert!(
        trace.starts_with("Deoptimising compilation 1, T::divide: numeric comparison\n\tat T::divide (bci "),
        "{trace}"
    );
}
