//! What the acceptance suite cannot compare with HotSpot: files' modes, and traces.

use crate::{Shell, assert_has};

#[test]
#[ignore = "./x test runs it"]
fn a_heap_dump_is_private_and_replaces_nothing() {
    let shell = Shell::with_awkward();
    let run = "umask 0; jvm -Xmx32m -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=dump Awkward exhaust";
    assert_has(&shell.run(run), "Heap dump file created");
    assert_eq!(shell.run("stat -c %a dump; echo precious > dump"), "600\n");
    assert_has(&shell.run(run), "Unable to create dump: File exists");
    assert_eq!(shell.read("dump"), "precious\n");
}

#[test]
#[ignore = "./x test runs it"]
fn a_trace_shows_a_throw_and_tells_of_a_method_that_never_ran() {
    let trace = Shell::with_awkward().run("jvm --trace Awkward.divide --trace Awkward.absent Awkward throw");
    assert_has(&trace, r#"</script>\n"forged"]    3: ldiv                     locals [1L, _, 0]  stack [1L, 0L]"#);
    assert_has(&trace, "pop  double Awkward.divide(long, int), throwing java.lang.ArithmeticException@");
    assert_has(&trace, "Warning: no bytecode of Awkward.absent ran");
}
