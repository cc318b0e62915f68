//! Prints class files, much as `javap -v -p` does.
//!
//! ```sh
//! cargo run --example disassemble -- [--pool] Hello.class...
//! ```

use std::error::Error;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

fn print(file: &Path, with_pool: bool, out: &mut impl Write) -> Result<(), Box<dyn Error>> {
    let bytes = std::fs::read(file)?;
    let class = cortado_classfile::parse(&bytes)?;
    let text = class.disassemble();
    writeln!(out, "{}", if with_pool { text.with_pool() } else { text })?;
    Ok(out.flush()?)
}

fn main() -> ExitCode {
    let (flags, files): (Vec<_>, Vec<_>) = std::env::args_os().skip(1).partition(|argument| argument == "--pool");
    if files.is_empty() {
        eprintln!("usage: disassemble [--pool] FILE.class...");
        return ExitCode::FAILURE;
    }
    let mut status = ExitCode::SUCCESS;
    for file in files.iter().map(Path::new) {
        if let Err(error) = print(file, !flags.is_empty(), &mut io::BufWriter::new(io::stdout().lock())) {
            eprintln!("{}: {error}", file.display());
            status = ExitCode::FAILURE;
        }
    }
    status
}

#[test]
fn prints_a_class() {
    use cortado_classfile::{ClassBuilder, FieldFlags, MethodFlags, Version};
    let mut class = ClassBuilder::new("Sign", Version::java(5));
    class.constant_field(FieldFlags::STATIC, "BELL\x07", "J", 7i64).source_file("Sign.java");
    class.method(MethodFlags::PUBLIC | MethodFlags::STATIC, "of", "(I)Ljava/lang/String;", |code| {
        let negative = code.label();
        code.line(3).iload(0).iflt(negative).ldc("+\n").areturn().bind(negative).iinc(300, 1).raw(&[0xff]);
    });
    let (file, mut out) = (tempfile::NamedTempFile::new().unwrap(), Vec::new());
    let bytes = class.finish().unwrap();
    std::fs::write(&file, &bytes).unwrap();
    print(file.path(), false, &mut out).unwrap();
    let expected = r#"class Sign
  version 49.0
  flags public super
  extends java/lang/Object
  SourceFile: Sign.java

  field static BELL\u{7}:J
    ConstantValue: 7L

  method public static of:(I)Ljava/lang/String;
    Code: stack 1, locals 301
         0: iload_0
         1: iflt            7
         4: ldc             #15 "+\n"
         6: areturn
         7: iinc_w          300, 1
      <unknown opcode 0xff at offset OFFSET>
    LineNumberTable: 3 at 0

"#;
    let offset = bytes.iter().position(|&byte| byte == 0xff).unwrap();
    assert_eq!(String::from_utf8(out).unwrap(), expected.replace("OFFSET", &offset.to_string()));
}
