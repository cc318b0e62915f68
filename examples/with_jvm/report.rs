//! The memory report, from real runs.

use crate::{Shell, assert_has};

const DRAFT: &str = "This is a draft";

#[test]
#[ignore = "./x test runs it"]
fn it_is_written_however_the_vm_ends() {
    let shell = Shell::with_awkward();
    for (ending, status) in
        [("return", 0), ("exit", 4), ("halt", 5), ("throw", 1), ("exhaust", 3), ("TERM", 143), ("KILL", 137)]
    {
        let flags = format!("-Xmx32m -XX:+ExitOnOutOfMemoryError --memory-report {ending}.html");
        assert_has(&shell.run(&format!("jvm {flags} Awkward {ending}; echo status $?")), &format!("status {status}\n"));
        let page = shell.read(&format!("{ending}.html"));
        assert_has(&page, "</html>");
        assert_eq!(page.contains(DRAFT), ending == "KILL", "{ending}");
        assert!(ending == "KILL" || page.contains("System.gc()"), "{ending}");
        assert_eq!(page.contains("OutOfMemoryError: Java heap space"), ending == "exhaust", "{ending}");
    }
}

#[test]
#[ignore = "./x test runs it"]
fn what_starts_old_after_the_last_collection_is_counted() {
    let page = Shell::with_awkward().run("jvm -Xmn8m --memory-report /dev/stdout Awkward large");
    assert_has(&page, "<h3>no room in Eden</h3><b>8 MB</b>");
    assert_eq!(page.matches("</html>").count(), 1);
}

#[test]
#[ignore = "./x test runs it"]
fn chromium_draws_it_and_shows_names_as_text() {
    let shell = Shell::with_awkward();
    std::fs::write(shell.0.path().join("probe.html"), include_str!("probe.html")).unwrap();
    assert_eq!(shell.run("jvm -Xcomp --memory-report report.html Awkward return"), "");
    // Its sandbox does not start in a container. It is kept off the network.
    let seen = shell.run(
        "chromium --headless --no-sandbox --disable-gpu --user-data-dir=profile --allow-file-access-from-files \
         --disable-background-networking --disable-component-update --no-proxy-server \
         --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom \"file://$PWD/probe.html\"",
    );
    // Only the survivor space has stayed empty.
    assert_has(&seen, "drawn: 6\nactive elements: 0\nfetched: 0\nfits: true\n");
    assert_has(&seen, "Direct memory\npeak 3");
    assert_has(&seen, "‹img src=x onerror=alert(1)›[]");
    assert_has(&seen, "‹/td›‹script›document.title='é'‹/script›");
    assert_has(&seen, "'‹b›loader‹/b›'");
}
