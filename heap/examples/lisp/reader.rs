//! From text to a [`Program`].

use std::cmp::Ordering;
use std::collections::HashMap;
use std::iter::Peekable;
use std::str::SplitWhitespace;

use crate::language::{Constant, Expression, Function, Operator, Outcome, Program, deeper, miscounted};

pub fn read(source: &str) -> Outcome<Program> {
    let spaced = source.replace('(', " ( ").replace(')', " ) ").replace('\'', " ' ");
    let (mut tokens, mut reader) = (spaced.split_whitespace().peekable(), Reader::default());
    while tokens.peek().is_some() {
        let form = reader.expression(&Form::parse(&mut tokens, 0)?)?;
        reader.program.forms.push(form);
    }
    Ok(reader.program)
}

enum Form<'t> {
    Integer(i64),
    Name(&'t str),
    List(Vec<Form<'t>>),
}

impl<'t> Form<'t> {
    fn parse(tokens: &mut Peekable<SplitWhitespace<'t>>, depth: usize) -> Outcome<Form<'t>> {
        Ok(match tokens.next().ok_or("the text ends too soon")? {
            ")" => return Err("unexpected )".into()),
            "(" => {
                let mut items = Vec::new();
                while tokens.next_if_eq(&")").is_none() {
                    items.push(Form::parse(tokens, deeper(depth)?)?);
                }
                Form::List(items)
            }
            "'" => Form::List(vec![Form::Name("quote"), Form::parse(tokens, deeper(depth)?)?]),
            token => token.parse().map_or(Form::Name(token), Form::Integer),
        })
    }

    fn name(&self) -> Outcome<&'t str> {
        if let Form::Name(name) = self { Ok(name) } else { Err("expected a name".into()) }
    }
}

#[derive(Default)]
struct Reader<'t> {
    program: Program,
    symbols: HashMap<&'t str, usize>,
    /// The parameters in scope, outermost first.
    variables: Vec<&'t str>,
}

impl<'t> Reader<'t> {
    fn expression(&mut self, form: &Form<'t>) -> Outcome<Expression> {
        match form {
            Form::Name(name) => Ok(match self.variables.iter().rev().position(|variable| variable == name) {
                Some(index) => Expression::Variable(index),
                None => Expression::Global(self.symbol(name)),
            }),
            Form::List(items) if !items.is_empty() => self.combination(&items[0], &items[1..]),
            _ => Ok(Expression::Constant(self.quote(form))),
        }
    }

    fn combination(&mut self, head: &Form<'t>, rest: &[Form<'t>]) -> Outcome<Expression> {
        Ok(match (head.name().unwrap_or_default(), rest) {
            ("quote", [form]) => Expression::Constant(self.quote(form)),
            ("lambda", [Form::List(parameters), body]) => self.lambda(parameters, body)?,
            ("define", [Form::Name(name), value]) => {
                Expression::Define(self.symbol(name), self.expression(value)?.into())
            }
            ("define", [Form::List(signature), body]) if !signature.is_empty() => {
                Expression::Define(self.symbol(signature[0].name()?), self.lambda(&signature[1..], body)?.into())
            }
            ("car", [pair]) => Expression::Car(self.expression(pair)?.into()),
            ("cdr", [pair]) => Expression::Cdr(self.expression(pair)?.into()),
            (name @ ("quote" | "lambda" | "define" | "car" | "cdr"), _) => return Err(format!("bad {name}").into()),
            ("if", _) => Expression::If(self.operands(rest)?),
            ("cons", _) => Expression::Cons(self.operands(rest)?),
            ("=", _) => Expression::Compare(Ordering::Equal, self.operands(rest)?),
            ("<", _) => Expression::Compare(Ordering::Less, self.operands(rest)?),
            ("+", _) => Expression::Calculate(Operator::Add, self.operands(rest)?),
            ("-", _) => Expression::Calculate(Operator::Subtract, self.operands(rest)?),
            ("*", _) => Expression::Calculate(Operator::Multiply, self.operands(rest)?),
            _ => Expression::Call(self.expression(head)?.into(), self.arguments(rest)?),
        })
    }

    fn arguments(&mut self, forms: &[Form<'t>]) -> Outcome<Box<[Expression]>> {
        forms.iter().map(|form| self.expression(form)).collect()
    }

    fn operands<const N: usize>(&mut self, forms: &[Form<'t>]) -> Outcome<Box<[Expression; N]>> {
        self.arguments(forms)?.try_into().map_err(|_| miscounted(N, forms.len()))
    }

    fn lambda(&mut self, parameters: &[Form<'t>], body: &Form<'t>) -> Outcome<Expression> {
        let outer = self.variables.len();
        for parameter in parameters {
            self.variables.push(parameter.name()?);
        }
        let function = Function { parameters: parameters.len(), body: self.expression(body)? };
        self.variables.truncate(outer);
        Ok(Expression::Lambda(append(&mut self.program.functions, function)))
    }

    fn quote(&mut self, form: &Form<'t>) -> usize {
        let constant = match form {
            Form::Integer(number) => Constant::Integer(*number),
            Form::Name(name) => Constant::Symbol(self.symbol(name)),
            Form::List(items) => items.iter().rfold(Constant::Nil, |rest, item| {
                Constant::Pair(self.quote(item), append(&mut self.program.constants, rest))
            }),
        };
        append(&mut self.program.constants, constant)
    }

    fn symbol(&mut self, name: &'t str) -> usize {
        *self.symbols.entry(name).or_insert_with(|| append(&mut self.program.names, name.into()))
    }
}

/// Gives the item's index.
fn append<T>(items: &mut Vec<T>, item: T) -> usize {
    items.push(item);
    items.len() - 1
}
