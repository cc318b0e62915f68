//! `System.exit` in an embedded VM. It has this process to itself.

mod support;

use std::sync::mpsc;

use cortado_openjdk::Error;

#[test]
fn exit_runs_the_hooks_and_ends_javas_threads_but_not_the_process() {
    let (app, (note, notes)) = (support::start_app(), mpsc::channel());
    app.bind("note", move |event: String| note.send(event)).unwrap();
    assert!(matches!(app.call::<()>("exit", 7), Err(Error::Exited(7))));
    assert!(matches!(app.get::<i32>("counter"), Err(Error::Exited(7))));
    // Only this thread stays.
    while app.java().thread_counts().live > 1 {
        std::thread::yield_now();
    }
    assert_eq!(notes.try_iter().collect::<Vec<_>>(), ["hook"]);
}
