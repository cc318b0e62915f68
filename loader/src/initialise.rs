//! Initialisation (JVMS 5.5).

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};

use parking_lot::{Condvar, Mutex};

use crate::universe::descend;
use crate::{Binding, Class, Error, Host, Result, Universe};

/// How far a class has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    /// Its supertypes are loaded, and its fields laid out.
    Loaded,
    /// It is verified, and its loader constraints are imposed.
    Linked,
    /// A thread is running its initialiser, or a supertype's on its behalf.
    Initialising,
    /// It is ready for use.
    Initialised,
    /// Its initialisation failed, and will not be tried again.
    Erroneous,
}

/// A class's [`State`], and the thread that has claimed its initialisation.
pub(crate) struct Progress {
    state: AtomicU8,
    thread: AtomicUsize,
}

impl Progress {
    pub fn new(state: State) -> Self {
        Self { state: AtomicU8::new(state as u8), thread: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn state(&self) -> State {
        match self.state.load(Acquire) {
            0 => State::Loaded,
            1 => State::Linked,
            2 => State::Initialising,
            3 => State::Initialised,
            _ => State::Erroneous,
        }
    }

    /// Never goes back, since a thread that links slowly may be overtaken.
    pub fn advance(&self, state: State) {
        self.state.fetch_max(state as u8, Release);
    }
}

/// Where threads wait for any class's initialisation, which is too rare to deserve a lock for each class.
#[derive(Default)]
pub(crate) struct Waiters {
    lock: Mutex<()>,
    finished: Condvar,
}

/// Ends an initialisation, as erroneous if the host panics, so that no thread waits for ever.
struct Claim<'a> {
    progress: &'a Progress,
    waiters: &'a Waiters,
    outcome: State,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let _lock = self.waiters.lock.lock();
        self.progress.advance(self.outcome);
        self.waiters.finished.notify_all();
    }
}

impl<B: Binding> Class<B> {
    /// Whether the thread with this [id](Host::thread_id) is in the middle of initialising it.
    #[inline]
    pub fn is_being_initialised_by(&self, thread: usize) -> bool {
        self.progress.state() == State::Initialising && self.progress.thread.load(Acquire) == thread
    }
}

impl<B: Binding> Universe<B> {
    /// Links and initialises `class`, after its superclass and those superinterfaces that have default methods. If
    /// another thread is doing so, waits for it. Gives false if this thread is, further up its stack.
    #[inline]
    pub fn initialise(&self, class: &Class<B>, host: &impl Host<B>) -> Result<bool, B> {
        if class.is_initialised() {
            return Ok(true);
        }
        self.link(class, host)?;
        self.initialise_linked(class, 0, host)
    }

    fn initialise_linked(&self, class: &Class<B>, depth: usize, host: &dyn Host<B>) -> Result<bool, B> {
        let progress = &class.progress;
        if progress.state() < State::Initialised {
            let depth = descend(depth, host)?;
            let thread = host.thread_id();
            match progress.thread.compare_exchange(0, thread, Acquire, Acquire) {
                Ok(_) => return self.run_initialisation(class, depth, host).map(|()| true),
                // An id may be reused, but only by a thread that sees all that the dead one did.
                Err(owner) if owner == thread && progress.state() < State::Initialised => return Ok(false),
                Err(_) => {
                    while progress.state() < State::Initialised {
                        host.blocking(class, &mut || {
                            let is_running = |_: &mut ()| progress.state() < State::Initialised;
                            self.waiters.finished.wait_while(&mut self.waiters.lock.lock(), is_running);
                        });
                    }
                }
            }
        }
        if class.is_initialised() { Ok(true) } else { Err(host.erroneous(class)) }
    }

    fn run_initialisation(&self, class: &Class<B>, depth: usize, host: &dyn Host<B>) -> Result<(), B> {
        let mut claim = Claim { progress: &class.progress, waiters: &self.waiters, outcome: State::Erroneous };
        class.progress.advance(State::Initialising);
        let result = host
            .set_constant_fields(class)
            .map_err(Error::Host)
            .and_then(|()| self.initialise_supertypes(class, depth, host))
            .and_then(|()| host.run_initialiser(class).map_err(Error::Host));
        match &result {
            Ok(()) => claim.outcome = State::Initialised,
            Err(error) => host.initialisation_failed(class, error),
        }
        result
    }

    fn initialise_supertypes(&self, class: &Class<B>, depth: usize, host: &dyn Host<B>) -> Result<(), B> {
        let Some(superclass) = class.superclass().filter(|_| !class.is_interface()) else { return Ok(()) };
        self.initialise_linked(superclass, depth, host)?;
        // A superclass that this thread is still initialising may not have reached its interfaces, so the order is
        // that of this class's own.
        for interface in class.interfaces_bottom_up(|interface| interface.inherits_defaults()) {
            if interface.declares_defaults() {
                self.initialise_linked(interface, depth, host)?;
            }
        }
        Ok(())
    }
}
