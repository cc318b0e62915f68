//! The peers, whose values are plain pointers, behind one trait.

use std::ops::Deref;
use std::rc::Rc;

use gc_arena::{Collect, Gc, Mutation};

#[derive(Collect)]
#[collect(no_drop)]
pub enum Node<P> {
    Integer(i64),
    /// Its index among the symbols.
    Symbol(usize),
    Pair(Option<P>, Option<P>),
    /// Its environment, and the index of its function.
    Closure(Option<P>, usize),
}

pub trait Pointer: Clone + Deref<Target = Node<Self>> {
    type Context: Copy;

    fn new(context: Self::Context, node: Node<Self>) -> Self;
}

#[derive(Clone, Copy, Collect)]
#[collect(no_drop)]
pub struct Traced<'gc>(Gc<'gc, Node<Traced<'gc>>>);

impl<'gc> Pointer for Traced<'gc> {
    type Context = &'gc Mutation<'gc>;

    fn new(context: Self::Context, node: Node<Self>) -> Self {
        Self(Gc::new(context, node))
    }
}

impl Deref for Traced<'_> {
    type Target = Node<Self>;

    fn deref(&self) -> &Node<Self> {
        &self.0
    }
}

#[derive(Clone)]
pub struct Counted(Rc<Node<Counted>>);

impl Pointer for Counted {
    type Context = ();

    fn new((): (), node: Node<Self>) -> Self {
        Self(Rc::new(node))
    }
}

impl Deref for Counted {
    type Target = Node<Self>;

    fn deref(&self) -> &Node<Self> {
        &self.0
    }
}
