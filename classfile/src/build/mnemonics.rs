//! A method of the assembler for each instruction that has operands.

use super::{Assembler, Label};
use crate::Condition::*;
use crate::Instruction::*;
use constpool::Kind::{self, *};
use constpool::{Index, Literal, MethodDescriptor, PoolBuilder, Tag, Text};

macro_rules! locals {
    ($($name:ident $variant:ident $kind:ident;)*) => {$(
        #[doc = concat!("Emits `", stringify!($name), "`, in its shortest form.")]
        pub fn $name(&mut self, slot: u16) -> &mut Self {
            self.emit(&$variant($kind, slot))
        }
    )*};
}

macro_rules! jumps {
    ($($name:ident $variant:ident $($condition:ident)?;)*) => {$(
        #[doc = concat!("Emits `", stringify!($name), "`, widened if it does not reach.")]
        pub fn $name(&mut self, to: Label) -> &mut Self {
            self.jump(|to| $variant($($condition,)? to), to)
        }
    )*};
}

macro_rules! members {
    ($($(#[$doc:meta])* $name:ident $variant:ident $constant:ident;)*) => {$(
        #[doc = concat!("Emits [`Instruction::", stringify!($variant), "`](crate::Instruction::", stringify!($variant), ").")]
        $(#[$doc])*
        pub fn $name(&mut self, class: impl Text, name: impl Text, descriptor: impl Text) -> &mut Self {
            let member = self.constant(|pool| pool.$constant(class, name, descriptor));
            self.emit(&$variant(member))
        }
    )*};
}

macro_rules! classes {
    ($($name:ident $variant:ident;)*) => {$(
        #[doc = concat!("Emits [`Instruction::", stringify!($variant), "`](crate::Instruction::", stringify!($variant), ").")]
        pub fn $name(&mut self, class: impl Text) -> &mut Self {
            let class = self.constant(|pool| pool.class(class));
            self.emit(&$variant(class))
        }
    )*};
}

/// The instructions that have operands.
impl Assembler<'_, '_> {
    locals! {
        iload Load Int; lload Load Long; fload Load Float; dload Load Double; aload Load Reference;
        istore Store Int; lstore Store Long; fstore Store Float; dstore Store Double; astore Store Reference;
    }

    jumps! {
        ifeq If Eq; ifne If Ne; iflt If Lt; ifge If Ge; ifgt If Gt; ifle If Le;
        if_icmpeq IfIcmp Eq; if_icmpne IfIcmp Ne; if_icmplt IfIcmp Lt;
        if_icmpge IfIcmp Ge; if_icmpgt IfIcmp Gt; if_icmple IfIcmp Le;
        if_acmpeq IfAcmp Eq; if_acmpne IfAcmp Ne; ifnull IfNull; ifnonnull IfNonNull;
        goto Goto; jsr Jsr;
    }

    members! {
        getstatic GetStatic field_ref;
        putstatic PutStatic field_ref;
        getfield GetField field_ref;
        putfield PutField field_ref;
        invokevirtual InvokeVirtual method_ref;
        invokespecial InvokeSpecial method_ref;
        invokestatic InvokeStatic method_ref;
        /// The method is an interface's.
        invokespecial_interface InvokeSpecial interface_method_ref;
        /// The method is an interface's.
        invokestatic_interface InvokeStatic interface_method_ref;
    }

    classes! { new_object New; anewarray ANewArray; checkcast CheckCast; instanceof InstanceOf; }

    /// Pushes an `int`, by the shortest instruction.
    pub fn iconst(&mut self, value: i32) -> &mut Self {
        if i16::try_from(value).is_ok() { self.emit(&Iconst(value)) } else { self.ldc(value) }
    }

    /// Pushes a `long`, by the shortest instruction.
    pub fn lconst(&mut self, value: i64) -> &mut Self {
        if matches!(value, 0 | 1) { self.emit(&Lconst(value as u8)) } else { self.ldc(value) }
    }

    /// Pushes a `float`, by the shortest instruction.
    pub fn fconst(&mut self, value: f32) -> &mut Self {
        match (0..=2).find(|&small| f32::from(small).to_bits() == value.to_bits()) {
            Some(small) => self.emit(&Fconst(small)),
            None => self.ldc(value),
        }
    }

    /// Pushes a `double`, by the shortest instruction.
    pub fn dconst(&mut self, value: f64) -> &mut Self {
        match (0..=1).find(|&small| f64::from(small).to_bits() == value.to_bits()) {
            Some(small) => self.emit(&Dconst(small)),
            None => self.ldc(value),
        }
    }

    /// Emits `ldc`, `ldc_w` or `ldc2_w` for a number, a string or a constant's index.
    pub fn ldc(&mut self, value: impl Literal) -> &mut Self {
        let index = self.constant(|pool| pool.literal(value));
        if takes_two_slots(self.class.pool(), index) { self.emit(&Ldc2(index)) } else { self.emit(&Ldc(index)) }
    }

    /// Pushes a `Class` object.
    pub fn ldc_class(&mut self, class: impl Text) -> &mut Self {
        let class = self.constant(|pool| pool.class(class));
        self.ldc(class)
    }

    /// Pushes a local variable of any kind.
    pub fn load(&mut self, kind: Kind, slot: u16) -> &mut Self {
        self.emit(&Load(kind.computational(), slot))
    }

    /// Pops into a local variable of any kind.
    pub fn store(&mut self, kind: Kind, slot: u16) -> &mut Self {
        self.emit(&Store(kind.computational(), slot))
    }

    /// Returns a value of any kind, or none for `Void`.
    pub fn return_kind(&mut self, kind: Kind) -> &mut Self {
        self.emit(&Return(kind.computational()))
    }

    /// Emits `iinc`.
    pub fn iinc(&mut self, slot: u16, by: i16) -> &mut Self {
        self.emit(&Iinc(slot, by))
    }

    /// Emits `ret`.
    pub fn ret(&mut self, slot: u16) -> &mut Self {
        self.emit(&Ret(slot))
    }

    /// Emits `newarray`.
    pub fn newarray(&mut self, element: Kind) -> &mut Self {
        self.emit(&NewArray(element))
    }

    /// Emits `multianewarray`, for an array's descriptor and the number of lengths on the stack.
    pub fn multianewarray(&mut self, class: impl Text, lengths: u8) -> &mut Self {
        let class = self.constant(|pool| pool.class(class));
        self.emit(&MultiANewArray(class, lengths))
    }

    /// Emits `invokeinterface`.
    pub fn invokeinterface(&mut self, class: impl Text, name: impl Text, descriptor: impl Text) -> &mut Self {
        let slots = MethodDescriptor::parse(&descriptor.to_mutf8()).map_or(0, MethodDescriptor::slots) + 1;
        let method = self.constant(|pool| pool.interface_method_ref(class, name, descriptor));
        let slots = slots.try_into().unwrap_or_else(|_| self.class.fail(super::BuildErrorKind::TooLarge));
        self.emit(&InvokeInterface(method, slots))
    }

    /// Emits `invokedynamic`, for a position from [`ClassBuilder::bootstrap`](super::ClassBuilder::bootstrap).
    pub fn invokedynamic(&mut self, bootstrap: u16, name: impl Text, descriptor: impl Text) -> &mut Self {
        let site = self.constant(|pool| pool.invoke_dynamic(bootstrap, name, descriptor));
        self.emit(&InvokeDynamic(site))
    }

    /// Pushes a new instance of `class`, made by its constructor without parameters.
    pub fn construct(&mut self, class: impl Text) -> &mut Self {
        self.new_object(&class).dup().invokespecial(&class, "<init>", "()V")
    }
}

fn takes_two_slots(pool: &PoolBuilder, index: Index) -> bool {
    let pool = pool.view();
    match pool.tag(index) {
        Some(Tag::Dynamic) => {
            pool.dynamic(index).is_ok_and(|constant| constant.descriptor == "J" || constant.descriptor == "D")
        }
        tag => tag.is_some_and(|tag| tag.slots() == 2),
    }
}
