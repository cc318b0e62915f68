//! The thread dump, in the form that `jstack` and its analysers know.

use std::time::SystemTime;

use foldhash::HashMap;
use runtime::heap::Ref;
use runtime::{Env, HeldLock, Obj, Status, Waiting, deadlocks};

use crate::jdk;
use crate::log::gc::summary;
use crate::names::frame_name;
use crate::os::{self, Zone};
use crate::peek::{self, Object, Stopped};
use crate::text::Plain;

/// Every thread's state, frames and locks, then the deadlocks and the heap's sizes.
pub fn thread_dump(env: &Env) -> String {
    env.scope(|env| {
        peek::stop(env, |world, threads| {
            let mut dump = Dump { env, world, threads, waits: &env.waits_of(threads), lines: Vec::new() };
            dump.write();
            dump.lines.join("\n")
        })
    })
}

struct Dump<'a> {
    env: &'a Env,
    world: Stopped<'a>,
    threads: &'a [&'a Env],
    waits: &'a [Option<Waiting<'a>>],
    lines: Vec<String>,
}

/// What the heading says a thread is doing, and its `Thread.State`.
fn describe(status: Status) -> (&'static str, &'static str) {
    match status {
        Status::Runnable => ("runnable", "RUNNABLE"),
        Status::Blocked => ("waiting for monitor entry", "BLOCKED (on object monitor)"),
        Status::Waiting { timed: false } => ("in Object.wait()", "WAITING (on object monitor)"),
        Status::Waiting { timed: true } => ("in Object.wait()", "TIMED_WAITING (on object monitor)"),
        Status::Parked { timed: false } => ("waiting on condition", "WAITING (parking)"),
        Status::Parked { timed: true } => ("waiting on condition", "TIMED_WAITING (parking)"),
        Status::Sleeping => ("waiting on condition", "TIMED_WAITING (sleeping)"),
    }
}

/// The locks of `java.util.concurrent` that are held exclusively, by their owner's `Thread` object.
fn find_owned_synchronizers(world: Stopped<'_>) -> HashMap<Ref, Vec<Object<'_>>> {
    let mut synchronizers = HashMap::<_, Vec<_>>::default();
    world.walk(|object| {
        if object.class().supers().any(|class| class.name() == "java/util/concurrent/locks/AbstractOwnableSynchronizer")
            && let Some(owner) = object.object("exclusiveOwnerThread")
        {
            synchronizers.entry(owner.reference()).or_default().push(object);
        }
    });
    synchronizers
}

impl Dump<'_> {
    fn write(&mut self) {
        let vm = self.env.vm();
        self.lines.push(os::date(SystemTime::now(), Zone::Local, c"%Y-%m-%d %H:%M:%S"));
        self.lines.push(format!("Full thread dump Cortado ({}):\n", env!("CARGO_PKG_VERSION")));
        let flags = &vm.config().flags;
        let synchronizers = flags.is_enabled("PrintConcurrentLocks").then(|| find_owned_synchronizers(self.world));
        for thread in 0..self.threads.len() {
            self.heading(thread);
            self.stack(thread);
            self.lines.push(String::new());
            if let Some(synchronizers) = &synchronizers {
                self.write_synchronizers(synchronizers.get(&self.threads[thread].handle().object_ref()));
            }
        }
        let cycles = deadlocks(self.waits, false);
        cycles.iter().for_each(|cycle| self.deadlock(cycle));
        match cycles.len() {
            0 => {}
            1 => self.lines.push("Found 1 deadlock.\n".into()),
            count => self.lines.push(format!("Found {count} deadlocks.\n")),
        }
        if !flags.is_disabled("PrintHeapAtSIGBREAK") {
            self.lines.push("Heap".into());
            self.lines.extend(summary(&vm.heap().usage(), vm.universe().metaspace_bytes()));
            self.lines.push(String::new());
        }
    }

    fn write_synchronizers(&mut self, synchronizers: Option<&Vec<Object<'_>>>) {
        let format_entry = |lock: &Object<'_>| format!("\t- <{:#018x}> (a {})", lock.address(), Plain(lock.class()));
        self.lines.push("   Locked ownable synchronizers:".into());
        match synchronizers {
            Some(synchronizers) => self.lines.extend(synchronizers.iter().map(format_entry)),
            None => self.lines.push("\t- None".into()),
        }
        self.lines.push(String::new());
    }

    fn heading(&mut self, thread: usize) {
        let handle = self.threads[thread].handle();
        let object = jdk::Thread::of(*self.world, self.threads[thread]);
        let (doing, state) = describe(handle.status());
        self.lines.push(format!(
            "{} #{}{} prio={} os_prio=0 cpu={:.2}ms tid={:#018x} nid={:#x} {doing}",
            self.name(thread),
            object.id(),
            if handle.is_daemon() { " daemon" } else { "" },
            object.priority(),
            handle.cpu_time(false).unwrap_or_default().as_secs_f64() * 1e3,
            std::ptr::from_ref(handle).addr(),
            handle.os_id(),
        ));
        self.lines.push(format!("   java.lang.Thread.State: {state}"));
    }

    fn stack(&mut self, thread: usize) {
        let (mut locks, by_c): (Vec<HeldLock<'_>>, Vec<_>) =
            self.env.locks_of(self.threads[thread]).into_iter().partition(|lock| lock.frame.is_some());
        locks.reverse();
        let carried = self.threads[thread].carried_frames();
        for (depth, frame) in self.threads[thread].all_frames().enumerate() {
            if carried > 0 && (depth == 0 || depth == carried) {
                self.lines.push(if depth == 0 { "   Mounted virtual thread" } else { "   Its carrier" }.into());
            }
            self.lines.push(format!("\tat {}", Plain(frame_name(frame))));
            if let Some(Waiting { object, status, .. }) = self.waits[thread].filter(|_| depth == 0) {
                let verb = match status {
                    Status::Parked { .. } => "parking to wait for ",
                    Status::Waiting { .. } => "waiting on",
                    _ if frame.method.class().superclass().is_none() => "waiting to re-lock in wait()",
                    _ => "waiting to lock",
                };
                self.lock(verb, object);
            }
            while let Some(lock) = locks.pop_if(|lock| lock.frame == Some(depth)) {
                self.lock("locked", lock.object);
            }
        }
        by_c.iter().for_each(|lock| self.lock("locked", lock.object));
    }

    fn lock(&mut self, verb: &str, object: Obj<'_>) {
        if self.env.vm().config().flags.is_disabled("JavaMonitorsInStackTrace") {
            return;
        }
        let mirrored = self.env.mirrored(object).map(|class| format!(" for {}", Plain(class))).unwrap_or_default();
        let (address, class) = (self.address(object), Plain(self.env.class_of(object)));
        self.lines.push(format!("\t- {verb} <{address}> (a {class}{mirrored})"));
    }

    fn deadlock(&mut self, cycle: &[usize]) {
        self.lines.push("Found one Java-level deadlock:\n=============================".into());
        for &thread in cycle {
            let Some(Waiting { object, status, owner: Some(owner) }) = self.waits[thread] else { continue };
            let (address, class) = (self.address(object), Plain(self.env.class_of(object)));
            let wanted = match status {
                Status::Blocked => format!("to lock monitor {address} (object {address}, a {class})"),
                _ => format!("for ownable synchronizer {address}, (a {class})"),
            };
            let (name, owner) = (self.name(thread), self.name(owner));
            self.lines.push(format!("{name}:\n  waiting {wanted},\n  which is held by {owner}\n"));
        }
        self.lines.push(format!("Java stack information for the threads listed above:\n{}", "=".repeat(51)));
        for &thread in cycle {
            self.lines.push(format!("{}:", self.name(thread)));
            self.stack(thread);
        }
        self.lines.push(String::new());
    }

    fn name(&self, thread: usize) -> String {
        format!("\"{}\"", Plain(jdk::Thread::of(*self.world, self.threads[thread]).name()))
    }

    fn address(&self, object: Obj<'_>) -> String {
        format!("{:#018x}", self.env.mutator().address(self.env.raw(object)).addr())
    }
}
