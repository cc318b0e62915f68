//! The orderly end of an embedded VM. It has this process to itself.

mod support;

use std::sync::mpsc;

use cortado_openjdk::Error;

#[test]
fn shutting_down_waits_for_javas_threads_and_then_runs_the_hooks() {
    let (app, (note, notes)) = (support::start_app(), mpsc::channel());
    app.bind("note", move |event: String| note.send(event)).unwrap();
    app.call::<()>("startWorker", ()).unwrap();
    app.java().shut_down().unwrap();
    assert_eq!(notes.try_iter().collect::<Vec<_>>(), ["worker", "hook"]);
    assert!(matches!(app.java().class("App"), Err(Error::Exited(0))));
}
