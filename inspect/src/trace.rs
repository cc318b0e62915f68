//! `--trace`: each bytecode of chosen methods, as it runs.

use std::collections::HashMap;
use std::fmt::Display;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use runtime::classfile::Code;
use runtime::interp::{Step, Value};
use runtime::{Class, Env, Method, Observer, Thrown, Vm};

use crate::jdk;
use crate::names::{frame_name, type_name};
use crate::peek::Still;
use crate::text::{Plain, complain};

/// The characters of a string that are shown.
const STRING_LIMIT: usize = 40;

/// Something that does not have the form `Class.method`.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot trace '{0}': name a method as Class.method or package.Class.method, or all of a class's as Class.*")]
pub struct TraceError(String);

#[derive(Debug)]
struct Pattern {
    class: String,
    method: String,
    has_run: AtomicBool,
}

/// So that a class can be named as its source, its file or a stack trace does.
fn dotted(class: &str) -> String {
    class.replace(['/', '$'], ".")
}

impl Pattern {
    fn parse(text: &str) -> Result<Self, TraceError> {
        let parts = text.rsplit_once("::").or_else(|| text.rsplit_once('.'));
        let is_name = |part: &str| !part.is_empty() && !part.contains(['(', ';']);
        let parts = parts.filter(|(class, method)| is_name(class) && is_name(method) && !class.contains('*'));
        let (class, method) = parts.ok_or_else(|| TraceError(text.into()))?;
        Ok(Self { class: class.into(), method: method.into(), has_run: AtomicBool::new(false) })
    }

    fn matches(&self, method: &Method) -> bool {
        (self.method == "*" || method.name().to_string() == self.method)
            && dotted(&method.class().external_name()) == dotted(&self.class)
    }
}

/// The text of each instruction, by bytecode index.
type Listing = HashMap<u32, String>;

/// Prints each bytecode of some methods on standard error, with the frame's locals and operand stack.
#[derive(Debug)]
pub struct Tracer {
    patterns: Vec<Pattern>,
    /// By the method's address.
    listings: Mutex<HashMap<usize, Listing>>,
}

impl Tracer {
    /// Takes names such as `java.util.HashMap.put`, `Outer.Inner.<init>` and `Hello.*`. Overloads are all traced.
    pub fn new(methods: &[impl AsRef<str>]) -> Result<Self, TraceError> {
        let patterns = methods.iter().map(|method| Pattern::parse(method.as_ref())).collect::<Result<_, _>>()?;
        Ok(Self { patterns, listings: Mutex::default() })
    }

    /// Starts tracing in `vm`, which must not have used those methods yet. With none it does nothing at all.
    pub fn watch(self, vm: &Vm) {
        if !self.patterns.is_empty() {
            vm.observe(Arc::new(TraceObserver(self)));
        }
    }

    fn instruction(&self, method: &Method, code: Code<'_>, bci: u16) -> String {
        let mut listings = self.listings.lock();
        let listing = listings.entry(ptr::from_ref(method).addr()).or_insert_with(|| listing(code));
        listing.get(&bci.into()).cloned().unwrap_or_default()
    }

    fn is_traced(&self, method: &Method) -> bool {
        self.patterns.iter().any(|pattern| pattern.matches(method))
    }
}

fn listing(code: Code<'_>) -> Listing {
    let mut listing = Listing::new();
    for line in code.disassemble().to_string().lines() {
        let Some((Ok(bci), text)) = line.trim().split_once(": ").map(|(bci, text)| (bci.parse(), text)) else {
            continue;
        };
        let (mnemonic, operands) = text.split_once(' ').unwrap_or((text, ""));
        listing.entry(bci).or_insert_with(|| format!("{mnemonic} {}", operands.trim_start()));
    }
    listing
}

fn still(env: &Env) -> Still<'_> {
    // SAFETY: the thread is in the VM, and describing values reaches no safepoint.
    unsafe { Still::new(env.vm()) }
}

fn print(env: &Env, line: impl Display) {
    complain(Plain(format_args!("[{}] {line}", jdk::Thread::of(still(env), env).name())));
}

fn show(env: &Env, value: Value) -> String {
    match value {
        Value::Int(value) => value.to_string(),
        Value::Long(value) => format!("{value}L"),
        Value::Float(value) => format!("{value:?}f"),
        Value::Double(value) => format!("{value:?}"),
        Value::Unset => "_".into(),
        Value::Reference(object) => {
            still(env).object(object).map_or("null".into(), |object| match jdk::text(object, STRING_LIMIT + 1) {
                Some(text) if text.chars().count() > STRING_LIMIT => format!("{text:?}..."),
                Some(text) => format!("{text:?}"),
                None => format!("{}@{:x}", type_name(object.class()), object.reference().offset()),
            })
        }
    }
}

/// The name of a local variable, if the class was compiled with `-g`.
fn local_name(code: Code<'_>, slot: usize, bci: u16) -> Option<String> {
    let is_it = |start, length| bci.checked_sub(start).is_some_and(|distance| distance < length);
    let local = code.local_variables().find(|it| usize::from(it.slot) == slot && is_it(it.start, it.length))?;
    Some(format!("{}=", code.pool().utf8(local.name).ok()?))
}

/// It reads the objects that its arguments refer to, so the type is private: only the VM calls it.
struct TraceObserver(Tracer);

impl Observer for TraceObserver {
    fn steps(&self, method: &Method) -> bool {
        self.0.is_traced(method)
    }

    fn frame_pushed(&self, env: &Env, method: &Method) {
        let matching = self.0.patterns.iter().filter(|pattern| pattern.matches(method));
        if matching.inspect(|pattern| pattern.has_run.store(true, Ordering::Relaxed)).count() > 0 {
            let caller = env.frames().nth(1).map(|frame| format!(", called at {}", frame_name(frame)));
            print(env, format_args!("push {method}{}", caller.unwrap_or_default()));
        }
    }

    fn step(&self, env: &Env, method: &Method, step: &Step<'_>) {
        let Some(code) = method.info().code().ok().flatten().filter(|_| self.0.is_traced(method)) else { return };
        let local = |(slot, &value)| local_name(code, slot, step.bci).unwrap_or_default() + &show(env, value);
        let locals = step.locals.iter().enumerate().map(local).collect::<Vec<_>>().join(", ");
        let values = step.stack.iter().filter(|&&value| value != Value::Unset);
        let stack = values.map(|&value| show(env, value)).collect::<Vec<_>>().join(", ");
        let instruction = self.0.instruction(method, code, step.bci);
        print(env, format_args!("{:4}: {instruction:24} locals [{locals}]  stack [{stack}]", step.bci));
    }

    fn frame_popped(&self, env: &Env, method: &Method, outcome: Result<Option<Value>, Thrown>) {
        let outcome = match outcome {
            Ok(None) => String::new(),
            Ok(Some(value)) => format!(", returning {}", show(env, value)),
            Err(Thrown) => format!(", throwing {}", show(env, Value::Reference(env.raw(env.exception())))),
        };
        if self.0.is_traced(method) {
            print(env, format_args!("pop  {method}{outcome}"));
        }
    }

    fn class_unloading(&self, _: &Vm, _: &Class) {
        // Its methods' addresses may be used again.
        self.0.listings.lock().clear();
    }

    fn exiting(&self, _: &Env) {
        for Pattern { class, method, .. } in
            self.0.patterns.iter().filter(|it| !it.has_run.swap(true, Ordering::Relaxed))
        {
            complain(Plain(format_args!(
                "Warning: no bytecode of {class}.{method} ran, so it was not traced. A class's name includes its package."
            )));
        }
    }
}
