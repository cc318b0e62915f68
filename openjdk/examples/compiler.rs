//! Embeds a real Java library, the JDK's compiler: compiles a class, hears of its faults in a Rust closure, and runs it.
//!
//!     cargo run --release --example compiler -- 'twice(n) + 1' 20

use std::error::Error;
use std::sync::mpsc;

use cortado_openjdk::{Java, Jdk, NULL, Object, Options, start};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let expression = arguments.next().unwrap_or("twice(n) + 1".into());
    let n = arguments.next().map_or(Ok(20), |text| text.parse())?;
    println!("{}", evaluate(&start_java()?, &expression, n)?);
    Ok(())
}

fn start_java() -> Result<Java> {
    // SAFETY: the JDK is trusted, and so is the user's own expression.
    Ok(unsafe { start(Options::new(Jdk::find(None)?)) }?)
}

/// The value of a Java `expression`, which may use `n` and the Rust function `twice`.
fn evaluate(java: &Java, expression: &str, n: i64) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("Formula.java");
    let members =
        format!("static native long twice(long x); public static Object of(long n) {{ return {expression}; }}");
    std::fs::write(&file, format!("public class Formula {{ {members} }}"))?;
    compile(java, &file.to_string_lossy())?;

    let uri: Object = java.class("java.io.File")?.construct(&*folder.path().to_string_lossy())?.call("toURI", ())?;
    let urls = java.class("java.net.URL")?.array(&[uri.call::<Object>("toURL", ())?])?;
    let loader = java.class("java.net.URLClassLoader")?.construct(urls)?;
    let formula: cortado_openjdk::Class = loader.call("loadClass", "Formula")?;
    formula.bind("twice", |x: i64| x.wrapping_mul(2))?;
    let value: Option<Object> = formula.call("of", n)?;
    Ok(java.class("java.lang.String")?.call("valueOf(Object)", value)?)
}

fn compile(java: &Java, file: &str) -> Result<()> {
    let (report, reports) = mpsc::channel();
    let listener =
        java.class("javax.tools.DiagnosticListener")?.implement(move |diagnostic: Object| -> Result<()> {
            Ok(report.send(diagnostic.call::<String>("getMessage", NULL)?)?)
        })?;
    let javac: Object = java.class("javax.tools.ToolProvider")?.call("getSystemJavaCompiler", ())?;
    let files: Object = javac.call("getStandardFileManager", (&listener, NULL, NULL))?;
    let sources: Object = files.call("getJavaFileObjects", file)?;
    let task: Object = javac.call("getTask", (NULL, &files, &listener, NULL, NULL, sources))?;
    if task.call("call", ())? { Ok(()) } else { Err(reports.try_iter().collect::<Vec<_>>().join("\n").into()) }
}

#[test]
fn it_runs_what_compiles_and_reports_what_does_not() -> Result<()> {
    let java = start_java()?;
    assert_eq!(evaluate(&java, "twice(n) + 1", 20)?, "41");
    assert_eq!(evaluate(&java, "n +", 0).unwrap_err().to_string(), "illegal start of expression");
    Ok(())
}
