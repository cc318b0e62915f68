//! What the language is, wherever its values live.

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// Reading, evaluating and printing recurse no deeper than this.
const MAX_DEPTH: usize = 2000;

/// A source text, with each name resolved.
#[derive(Default)]
pub struct Program {
    pub forms: Vec<Expression>,
    pub functions: Vec<Function>,
    /// Each comes after those that it is made of.
    pub constants: Vec<Constant>,
    /// The symbols' names. A global variable has the index of its name.
    pub names: Vec<String>,
}

pub struct Function {
    pub parameters: usize,
    pub body: Expression,
}

pub enum Constant {
    Nil,
    Integer(i64),
    Symbol(usize),
    Pair(usize, usize),
}

pub enum Expression {
    Constant(usize),
    Global(usize),
    /// The value at this index of the environment, which is a list that starts with the innermost function's last argument.
    Variable(usize),
    Lambda(usize),
    Define(usize, Box<Expression>),
    If(Box<[Expression; 3]>),
    Car(Box<Expression>),
    Cdr(Box<Expression>),
    Cons(Box<[Expression; 2]>),
    /// Gives its first operand if they are so ordered, or else nil.
    Compare(std::cmp::Ordering, Box<[Expression; 2]>),
    Calculate(Operator, Box<[Expression; 2]>),
    Call(Box<Expression>, Box<[Expression]>),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
}

impl Operator {
    #[inline(always)]
    pub fn apply(self, a: i64, b: i64) -> Outcome<i64> {
        let result = match self {
            Operator::Add => a.checked_add(b),
            Operator::Subtract => a.checked_sub(b),
            Operator::Multiply => a.checked_mul(b),
        };
        result.ok_or_else(|| fault("integer overflow"))
    }
}

impl Program {
    /// The body of a function that is called with so many arguments.
    #[inline]
    pub fn body(&self, function: usize, arguments: usize) -> Outcome<&Expression> {
        let Function { parameters, body } = &self.functions[function];
        if *parameters == arguments { Ok(body) } else { Err(miscounted(*parameters, arguments)) }
    }

    #[cold]
    pub fn undefined(&self, global: usize) -> Box<dyn std::error::Error> {
        format!("{} is not defined", self.names[global]).into()
    }
}

#[cold]
#[inline(never)]
pub fn fault(message: &str) -> Box<dyn std::error::Error> {
    message.into()
}

#[cold]
pub fn miscounted(wanted: usize, given: usize) -> Box<dyn std::error::Error> {
    format!("wrong number of arguments: {given} instead of {wanted}").into()
}

#[inline]
pub fn deeper(depth: usize) -> Outcome<usize> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(fault("nested too deeply")) }
}
