//! Which of an OS thread's environments is current. They may be detached in any order.

use std::cell::Cell;
use std::iter::successors;
use std::ptr::NonNull;
use std::rc::{Rc, Weak};

use crate::Env;

type EnvPointer = Option<NonNull<Env>>;

thread_local! {
    /// How C entry points that get no `JNIEnv` find their thread. It is `None` or an element of the list below.
    static CURRENT: Cell<EnvPointer> = const { Cell::new(None) };
    /// The head of the list of this OS thread's environments. Neither cell has a destructor, so C's destructors can
    /// still detach.
    static NEWEST: Cell<EnvPointer> = const { Cell::new(None) };
}

/// An environment's node in its OS thread's list.
pub(crate) struct Attachment {
    env: Weak<Env>,
    next: Cell<EnvPointer>,
    /// What becomes current if this environment is detached while it is. It is `None` or an element of the list.
    previous_current: Cell<EnvPointer>,
}

impl Attachment {
    pub fn new(env: Weak<Env>) -> Self {
        Self { env, next: Cell::new(None), previous_current: Cell::new(None) }
    }
}

/// This OS thread's environments, newest first. Use them before any is dropped.
fn list_attached<'a>() -> impl Iterator<Item = &'a Env> {
    // SAFETY: an environment unlinks itself when it is dropped.
    let follow = |pointer: EnvPointer| pointer.map(|env| unsafe { env.as_ref() });
    successors(follow(NEWEST.get()), move |env| follow(env.attachment.next.get()))
}

impl Env {
    /// The calling thread's environment, for a C entry point. The thread may well be outside the VM.
    #[inline]
    pub fn current() -> Option<NonNull<Env>> {
        CURRENT.get()
    }

    /// The same, kept attached for as long as the result exists.
    #[inline]
    pub(crate) fn retain_current() -> Option<Rc<Env>> {
        // SAFETY: the current environment is in the list, and so has not been dropped.
        unsafe { CURRENT.get()?.as_ref() }.attachment.env.upgrade()
    }

    /// Makes this attached environment the current one, and returns the one that was.
    #[inline]
    pub(crate) fn make_current(&self) -> EnvPointer {
        CURRENT.replace(Some(self.into()))
    }

    /// Undoes [`Env::make_current`]. If `previous` has been detached since, none is current.
    #[inline]
    pub(crate) fn restore_current(previous: EnvPointer) {
        CURRENT.set(previous.and_then(|previous| list_attached().map(NonNull::from).find(|&env| env == previous)));
    }

    /// Adds the environment to the calling OS thread's list, and makes it current.
    pub(crate) fn link_to_os_thread(&self) {
        self.attachment.next.set(NEWEST.replace(Some(self.into())));
        self.attachment.previous_current.set(self.make_current());
    }

    /// Removes every pointer to the environment that the calling OS thread holds.
    pub(crate) fn unlink_from_os_thread(&self) {
        let Attachment { next, previous_current, .. } = &self.attachment;
        let bypass = |cell: &Cell<EnvPointer>, successor: &Cell<EnvPointer>| {
            if cell.get() == Some(self.into()) {
                cell.set(successor.get());
            }
        };
        CURRENT.with(|current| bypass(current, previous_current));
        NEWEST.with(|newest| bypass(newest, next));
        for Env { attachment, .. } in list_attached() {
            bypass(&attachment.previous_current, previous_current);
            bypass(&attachment.next, next);
        }
    }
}
