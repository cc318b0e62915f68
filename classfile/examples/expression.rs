//! Compiles an expression over doubles to `Expression.class`, whose `main` prints its value.
//!
//! The language has numbers, the program's arguments `$1`, `$2`..., `+ - * /`, brackets and `a < b ? c : d`.
//!
//! ```sh
//! cargo run --example expression -- '$1 < 0 ? -$1 : $1 * (2 + 0.5)'
//! java Expression 4
//! ```

use cortado_classfile::{Assembler, ClassBuilder, MethodFlags, Version};
use std::error::Error;
use std::process::ExitCode;

/// The parser recurses once for each level.
const MAX_NESTING: usize = 200;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// Parses and emits in one pass: each rule leaves one `double` on the operand stack.
struct Compiler<'s, 'c, 'a> {
    rest: &'s str,
    code: &'s mut Assembler<'c, 'a>,
    depth: usize,
}

impl Compiler<'_, '_, '_> {
    fn choice(&mut self) -> Result {
        self.sum()?;
        if self.accept('<') {
            let [otherwise, done] = self.code.labels();
            self.sum()?;
            self.expect('?')?;
            self.code.dcmpg().ifge(otherwise);
            self.nested(Self::choice)?;
            self.expect(':')?;
            self.code.goto(done).bind(otherwise);
            self.nested(Self::choice)?;
            self.code.bind(done);
        }
        Ok(())
    }

    fn sum(&mut self) -> Result {
        self.product()?;
        while let Some(sign) = ['+', '-'].into_iter().find(|&sign| self.accept(sign)) {
            self.product()?;
            _ = if sign == '+' { self.code.dadd() } else { self.code.dsub() };
        }
        Ok(())
    }

    fn product(&mut self) -> Result {
        self.atom()?;
        while let Some(sign) = ['*', '/'].into_iter().find(|&sign| self.accept(sign)) {
            self.atom()?;
            _ = if sign == '*' { self.code.dmul() } else { self.code.ddiv() };
        }
        Ok(())
    }

    fn atom(&mut self) -> Result {
        if self.accept('(') {
            self.nested(Self::choice)?;
            self.expect(')')?;
        } else if self.accept('-') {
            self.nested(Self::atom)?;
            self.code.dneg();
        } else if self.accept('$') {
            let position: std::num::NonZeroU16 = self.number()?;
            self.code.aload(0).iconst(i32::from(position.get()) - 1).aaload();
            self.code.invokestatic("java/lang/Double", "parseDouble", "(Ljava/lang/String;)D");
        } else {
            let value = self.number()?;
            self.code.dconst(value);
        }
        Ok(())
    }

    fn nested(&mut self, rule: fn(&mut Self) -> Result) -> Result {
        if self.depth == MAX_NESTING {
            return Err(format!("the expression nests more than {MAX_NESTING} deep").into());
        }
        self.depth += 1;
        rule(self).map(|()| self.depth -= 1)
    }

    fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = self.rest[..self.rest.len() - after.len()].parse().map_err(|_| self.expected("a number"))?;
        self.rest = after;
        Ok(number)
    }

    fn accept(&mut self, symbol: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, symbol: char) -> Result {
        if self.accept(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn expected(&self, what: &str) -> Box<dyn Error> {
        format!("expected {what} before {:?}", self.rest).into()
    }
}

fn compile(source: &str) -> Result<Vec<u8>> {
    let mut outcome = Ok(());
    // Classes for Java 5 need no stack map frames.
    let mut class = ClassBuilder::new("Expression", Version::java(5));
    class.method(MethodFlags::PUBLIC | MethodFlags::STATIC, "main", "([Ljava/lang/String;)V", |code| {
        code.getstatic("java/lang/System", "out", "Ljava/io/PrintStream;");
        let mut compiler = Compiler { rest: source, code, depth: 0 };
        outcome = compiler.choice();
        if outcome.is_ok() && !compiler.rest.is_empty() {
            outcome = Err(compiler.expected("an operator"));
        }
        code.invokevirtual("java/io/PrintStream", "println", "(D)V").return_();
    });
    outcome?;
    Ok(class.finish()?)
}

fn main() -> ExitCode {
    let outcome = match &*std::env::args_os().skip(1).collect::<Vec<_>>() {
        [source] => compile(&source.to_string_lossy()).and_then(|bytes| Ok(std::fs::write("Expression.class", bytes)?)),
        _ => Err("usage: expression 'EXPRESSION'".into()),
    };
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

#[cfg(test)]
#[path = "../tests/support/jdk.rs"]
mod jdk;

#[test]
fn the_jdk_runs_compiled_expressions() {
    let run =
        |source: &str, argument| jdk::run(&[compile(source).unwrap()], &["Expression", argument]).trim().to_owned();
    assert_eq!(run("$1 < 0 ? -$1 : $1 * (2 + 0.5) - 8 / 4", "4"), "8.0");

    // The first branch is too long for a two-byte jump.
    let long = format!("$1 < 0 ? 0{} : 7", " + 1".repeat(20_000));
    assert_eq!([run(&long, "-1"), run(&long, "1")], ["20000.0", "7.0"]);
}

#[test]
fn mistakes_are_named() {
    let error = |source: &str| compile(source).unwrap_err().to_string();
    assert_eq!(error("1 + * 2"), r#"expected a number before "* 2""#);
    assert_eq!(error("1 2"), r#"expected an operator before "2""#);
    assert_eq!(error(&"(".repeat(9999)), "the expression nests more than 200 deep");
}
