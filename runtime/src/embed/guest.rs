//! The embedder's threads: attached on demand, and inside the VM only during a call.

use std::cell::RefCell;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;

use super::error::{Attempt, Failure};
use super::{Error, Java, Result};
use crate::{Attached, Env, Mutf8};

thread_local! {
    /// This thread in each VM that it has used. A call in progress shares its guest, and so outlasts a detach.
    static GUESTS: RefCell<Vec<Rc<Guest>>> = const { RefCell::new(Vec::new()) };
}

/// An attached thread that is [current](Env::current) only during a [`Visit`].
struct Guest(Option<Attached>);

impl Guest {
    fn env(&self) -> &Env {
        self.0.as_ref().expect("it is taken only when the guest is dropped")
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        let current = self.env().make_current();
        self.env().thread.mutator().enter();
        self.env().scoped(|env| env.vm().library().thread_ending(env));
        self.0 = None;
        Env::restore_current(current);
    }
}

/// A stay inside the VM. It puts the thread back as it was, even after a panic.
struct Visit<'e> {
    env: &'e Env,
    outer: Option<NonNull<Env>>,
    was_inside: bool,
}

impl<'e> Visit<'e> {
    #[inline]
    fn begin(env: &'e Env) -> Self {
        let was_inside = env.mutator().is_inside();
        if !was_inside {
            env.thread.mutator().enter();
        }
        Self { env, outer: env.make_current(), was_inside }
    }
}

impl Drop for Visit<'_> {
    #[inline]
    fn drop(&mut self) {
        Env::restore_current(self.outer);
        if !self.was_inside {
            self.env.thread.mutator().leave();
        }
    }
}

impl Java {
    /// Ends the calling thread's `java.lang.Thread` and frees its Java stack, as the thread's own end would.
    pub fn detach(&self) {
        let guest = GUESTS.try_with(|guests| {
            let position = guests.borrow().iter().position(|guest| self.owns(guest.env()));
            position.map(|position| guests.borrow_mut().swap_remove(position))
        });
        drop(guest);
    }

    /// Runs `work` inside the VM. It must not run the embedder's code.
    #[inline]
    pub(super) fn run<R>(&self, work: impl FnOnce(&Env) -> Attempt<R>) -> Result<R> {
        if let Some(status) = self.exit_status() {
            return Err(Error::Exited(status));
        }
        let current = Env::retain_current();
        let guest;
        let env = match current.as_deref().filter(|env| self.owns(env)) {
            Some(env) => env,
            None => {
                guest = self.guest()?;
                guest.env()
            }
        };
        let _visit = Visit::begin(env);
        env.scoped(|env| work(env).map_err(|failure| failure.into_error(env)))
    }

    #[inline]
    pub(super) fn owns(&self, env: &Env) -> bool {
        Arc::ptr_eq(&self.0, env.vm())
    }

    #[inline]
    fn guest(&self) -> Result<Rc<Guest>> {
        let known = GUESTS.try_with(|guests| guests.borrow().iter().find(|guest| self.owns(guest.env())).cloned());
        known.ok().flatten().map_or_else(|| self.attach(), Ok)
    }

    #[cold]
    fn attach(&self) -> Result<Rc<Guest>> {
        let (outer, thread) = (Env::current(), std::thread::current());
        let attached = self.0.attach(true).map_err(Error::Attach)?;
        attached.scoped(|env| {
            let (library, name) = (env.vm().library(), thread.name().map(Mutf8::encode));
            let welcomed = library.thread_attached(env, name.as_deref(), None).and_then(|()| library.welcome(env));
            welcomed.map_err(|thrown| Failure::from(thrown).into_error(env))
        })?;
        attached.thread.mutator().leave();
        Env::restore_current(outer);
        let guest = Rc::new(Guest(Some(attached)));
        // A thread whose locals have been destroyed stays for this call alone.
        let _ = GUESTS.try_with(|guests| guests.borrow_mut().push(guest.clone()));
        Ok(guest)
    }
}
