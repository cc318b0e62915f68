//! The table of opcodes, from which the decoder, the encoder and the mnemonics follow.

use super::operand::{ArrayType, Jump, Operand, Padded, Pool};
use super::{BinaryOp::*, Condition::*, Instruction, Instruction::*, Switch};
use crate::Assembler;
use crate::error::{ErrorKind, Result};
use crate::wire::{Reader, Writer};
use constpool::Kind::*;
use core::fmt;

/// What is in brackets serves as an expression to decode and as a pattern to encode. The encoder takes the first
/// row that fits, so short forms come first.
macro_rules! opcodes {
    (
        plain { $($plain_byte:literal $plain_name:ident $plain_text:ident [$($plain_form:tt)*];)* }
        regular { $($regular:tt)* }
        $($rest:tt)*
    ) => {
        opcodes! { regular { $($plain_byte $plain_name $plain_text [$($plain_form)*];)* $($regular)* } $($rest)* }

        /// The instructions that have no operands.
        impl Assembler<'_, '_> {
            $(#[doc = concat!("Emits [`Opcode::", stringify!($plain_name), "`].")]
            pub fn $plain_text(&mut self) -> &mut Self {
                self.raw(&[$plain_byte])
            })*
        }
    };
    (
        regular { $($byte:literal $name:ident $text:ident [$($form:tt)*] $($operand:ident: $stored:ty),*;)* }
        irregular { $($odd_byte:literal $odd_name:ident $odd_text:ident;)* }
        wide { $($wide_name:ident [$($wide_form:tt)*] $($wide_operand:ident: $wide_stored:ty),*;)* }
    ) => {
        /// The first byte of an instruction.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Opcode {
            $(#[doc = concat!("`", stringify!($text), "`")] $name = $byte,)*
            $(#[doc = concat!("`", stringify!($odd_text), "`")] $odd_name = $odd_byte,)*
        }

        impl Opcode {
            /// The opcode that `byte` stands for.
            #[inline]
            pub const fn from_byte(byte: u8) -> Option<Self> {
                match byte {
                    $($byte => Some(Self::$name),)*
                    $($odd_byte => Some(Self::$odd_name),)*
                    _ => None,
                }
            }

            /// The name in the JVMS.
            pub const fn mnemonic(self) -> &'static str {
                match self {
                    // The table cannot spell this one, which is a keyword in Rust.
                    _ if matches!(self, Self::Return) => "return",
                    $(Self::$name => stringify!($text),)*
                    $(Self::$odd_name => stringify!($odd_text),)*
                }
            }
        }

        impl<'a> Instruction<'a> {
            /// Reads the instruction at `bci`. Only optimised builds inline it: elsewhere its frame is large.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub(super) fn decode(reader: &mut Reader<'a>, bci: u32) -> Result<Self> {
                let byte = reader.read()?;
                Ok(match Opcode::from_byte(byte) {
                    $(Some(Opcode::$name) => {
                        $(let $operand = <$stored>::read(reader, bci)?;)*
                        $($form)*
                    })*
                    Some(Opcode::TableSwitch) => Self::Switch(Switch::decode(reader, bci, true)?),
                    Some(Opcode::LookupSwitch) => Self::Switch(Switch::decode(reader, bci, false)?),
                    Some(Opcode::Wide) => {
                        let byte = reader.read()?;
                        match Opcode::from_byte(byte) {
                            $(Some(Opcode::$wide_name) => {
                                $(let $wide_operand = <$wide_stored>::read(reader, bci)?;)*
                                $($wide_form)*
                            })*
                            _ => return Err(reader.bad_tag(ErrorKind::UnknownOpcode(byte))),
                        }
                    }
                    None => return Err(reader.bad_tag(ErrorKind::UnknownOpcode(byte))),
                })
            }

            /// Writes the shortest form for `bci`, and returns whether there is one. There is none for a switch.
            #[inline]
            pub(crate) fn encode(&self, bci: u32, out: &mut Writer) -> bool {
                match *self {
                    $($($form)* if true $(&& <$stored>::fits($operand, bci))* => {
                        out.raw(&[$byte]);
                        $(<$stored>::write($operand, bci, out);)*
                    })*
                    $($($wide_form)* => {
                        out.raw(&[Opcode::Wide as u8, Opcode::$wide_name as u8]);
                        $(<$wide_stored>::write($wide_operand, bci, out);)*
                    })*
                    _ => return false,
                }
                true
            }
        }
    };
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.mnemonic())
    }
}

opcodes! {
    plain {
        0x00 Nop nop [Nop];
        0x01 AconstNull aconst_null [AconstNull];
        0x02 IconstM1 iconst_m1 [Iconst(-1)];
        0x03 Iconst0 iconst_0 [Iconst(0)];
        0x04 Iconst1 iconst_1 [Iconst(1)];
        0x05 Iconst2 iconst_2 [Iconst(2)];
        0x06 Iconst3 iconst_3 [Iconst(3)];
        0x07 Iconst4 iconst_4 [Iconst(4)];
        0x08 Iconst5 iconst_5 [Iconst(5)];
        0x09 Lconst0 lconst_0 [Lconst(0)];
        0x0a Lconst1 lconst_1 [Lconst(1)];
        0x0b Fconst0 fconst_0 [Fconst(0)];
        0x0c Fconst1 fconst_1 [Fconst(1)];
        0x0d Fconst2 fconst_2 [Fconst(2)];
        0x0e Dconst0 dconst_0 [Dconst(0)];
        0x0f Dconst1 dconst_1 [Dconst(1)];
        0x1a Iload0 iload_0 [Load(Int, 0)];
        0x1b Iload1 iload_1 [Load(Int, 1)];
        0x1c Iload2 iload_2 [Load(Int, 2)];
        0x1d Iload3 iload_3 [Load(Int, 3)];
        0x1e Lload0 lload_0 [Load(Long, 0)];
        0x1f Lload1 lload_1 [Load(Long, 1)];
        0x20 Lload2 lload_2 [Load(Long, 2)];
        0x21 Lload3 lload_3 [Load(Long, 3)];
        0x22 Fload0 fload_0 [Load(Float, 0)];
        0x23 Fload1 fload_1 [Load(Float, 1)];
        0x24 Fload2 fload_2 [Load(Float, 2)];
        0x25 Fload3 fload_3 [Load(Float, 3)];
        0x26 Dload0 dload_0 [Load(Double, 0)];
        0x27 Dload1 dload_1 [Load(Double, 1)];
        0x28 Dload2 dload_2 [Load(Double, 2)];
        0x29 Dload3 dload_3 [Load(Double, 3)];
        0x2a Aload0 aload_0 [Load(Reference, 0)];
        0x2b Aload1 aload_1 [Load(Reference, 1)];
        0x2c Aload2 aload_2 [Load(Reference, 2)];
        0x2d Aload3 aload_3 [Load(Reference, 3)];
        0x2e Iaload iaload [ArrayLoad(Int)];
        0x2f Laload laload [ArrayLoad(Long)];
        0x30 Faload faload [ArrayLoad(Float)];
        0x31 Daload daload [ArrayLoad(Double)];
        0x32 Aaload aaload [ArrayLoad(Reference)];
        0x33 Baload baload [ArrayLoad(Byte)];
        0x34 Caload caload [ArrayLoad(Char)];
        0x35 Saload saload [ArrayLoad(Short)];
        0x3b Istore0 istore_0 [Store(Int, 0)];
        0x3c Istore1 istore_1 [Store(Int, 1)];
        0x3d Istore2 istore_2 [Store(Int, 2)];
        0x3e Istore3 istore_3 [Store(Int, 3)];
        0x3f Lstore0 lstore_0 [Store(Long, 0)];
        0x40 Lstore1 lstore_1 [Store(Long, 1)];
        0x41 Lstore2 lstore_2 [Store(Long, 2)];
        0x42 Lstore3 lstore_3 [Store(Long, 3)];
        0x43 Fstore0 fstore_0 [Store(Float, 0)];
        0x44 Fstore1 fstore_1 [Store(Float, 1)];
        0x45 Fstore2 fstore_2 [Store(Float, 2)];
        0x46 Fstore3 fstore_3 [Store(Float, 3)];
        0x47 Dstore0 dstore_0 [Store(Double, 0)];
        0x48 Dstore1 dstore_1 [Store(Double, 1)];
        0x49 Dstore2 dstore_2 [Store(Double, 2)];
        0x4a Dstore3 dstore_3 [Store(Double, 3)];
        0x4b Astore0 astore_0 [Store(Reference, 0)];
        0x4c Astore1 astore_1 [Store(Reference, 1)];
        0x4d Astore2 astore_2 [Store(Reference, 2)];
        0x4e Astore3 astore_3 [Store(Reference, 3)];
        0x4f Iastore iastore [ArrayStore(Int)];
        0x50 Lastore lastore [ArrayStore(Long)];
        0x51 Fastore fastore [ArrayStore(Float)];
        0x52 Dastore dastore [ArrayStore(Double)];
        0x53 Aastore aastore [ArrayStore(Reference)];
        0x54 Bastore bastore [ArrayStore(Byte)];
        0x55 Castore castore [ArrayStore(Char)];
        0x56 Sastore sastore [ArrayStore(Short)];
        0x57 Pop pop [Pop];
        0x58 Pop2 pop2 [Pop2];
        0x59 Dup dup [Dup];
        0x5a DupX1 dup_x1 [DupX1];
        0x5b DupX2 dup_x2 [DupX2];
        0x5c Dup2 dup2 [Dup2];
        0x5d Dup2X1 dup2_x1 [Dup2X1];
        0x5e Dup2X2 dup2_x2 [Dup2X2];
        0x5f Swap swap [Swap];
        0x60 Iadd iadd [Binary(Add, Int)];
        0x61 Ladd ladd [Binary(Add, Long)];
        0x62 Fadd fadd [Binary(Add, Float)];
        0x63 Dadd dadd [Binary(Add, Double)];
        0x64 Isub isub [Binary(Sub, Int)];
        0x65 Lsub lsub [Binary(Sub, Long)];
        0x66 Fsub fsub [Binary(Sub, Float)];
        0x67 Dsub dsub [Binary(Sub, Double)];
        0x68 Imul imul [Binary(Mul, Int)];
        0x69 Lmul lmul [Binary(Mul, Long)];
        0x6a Fmul fmul [Binary(Mul, Float)];
        0x6b Dmul dmul [Binary(Mul, Double)];
        0x6c Idiv idiv [Binary(Div, Int)];
        0x6d Ldiv ldiv [Binary(Div, Long)];
        0x6e Fdiv fdiv [Binary(Div, Float)];
        0x6f Ddiv ddiv [Binary(Div, Double)];
        0x70 Irem irem [Binary(Rem, Int)];
        0x71 Lrem lrem [Binary(Rem, Long)];
        0x72 Frem frem [Binary(Rem, Float)];
        0x73 Drem drem [Binary(Rem, Double)];
        0x74 Ineg ineg [Neg(Int)];
        0x75 Lneg lneg [Neg(Long)];
        0x76 Fneg fneg [Neg(Float)];
        0x77 Dneg dneg [Neg(Double)];
        0x78 Ishl ishl [Binary(Shl, Int)];
        0x79 Lshl lshl [Binary(Shl, Long)];
        0x7a Ishr ishr [Binary(Shr, Int)];
        0x7b Lshr lshr [Binary(Shr, Long)];
        0x7c Iushr iushr [Binary(Ushr, Int)];
        0x7d Lushr lushr [Binary(Ushr, Long)];
        0x7e Iand iand [Binary(And, Int)];
        0x7f Land land [Binary(And, Long)];
        0x80 Ior ior [Binary(Or, Int)];
        0x81 Lor lor [Binary(Or, Long)];
        0x82 Ixor ixor [Binary(Xor, Int)];
        0x83 Lxor lxor [Binary(Xor, Long)];
        0x85 I2l i2l [Convert(Int, Long)];
        0x86 I2f i2f [Convert(Int, Float)];
        0x87 I2d i2d [Convert(Int, Double)];
        0x88 L2i l2i [Convert(Long, Int)];
        0x89 L2f l2f [Convert(Long, Float)];
        0x8a L2d l2d [Convert(Long, Double)];
        0x8b F2i f2i [Convert(Float, Int)];
        0x8c F2l f2l [Convert(Float, Long)];
        0x8d F2d f2d [Convert(Float, Double)];
        0x8e D2i d2i [Convert(Double, Int)];
        0x8f D2l d2l [Convert(Double, Long)];
        0x90 D2f d2f [Convert(Double, Float)];
        0x91 I2b i2b [Convert(Int, Byte)];
        0x92 I2c i2c [Convert(Int, Char)];
        0x93 I2s i2s [Convert(Int, Short)];
        0x94 Lcmp lcmp [Lcmp];
        0x95 Fcmpl fcmpl [Fcmpl];
        0x96 Fcmpg fcmpg [Fcmpg];
        0x97 Dcmpl dcmpl [Dcmpl];
        0x98 Dcmpg dcmpg [Dcmpg];
        0xac Ireturn ireturn [Return(Int)];
        0xad Lreturn lreturn [Return(Long)];
        0xae Freturn freturn [Return(Float)];
        0xaf Dreturn dreturn [Return(Double)];
        0xb0 Areturn areturn [Return(Reference)];
        0xb1 Return return_ [Return(Void)];
        0xbe ArrayLength arraylength [ArrayLength];
        0xbf Athrow athrow [Athrow];
        0xc2 MonitorEnter monitorenter [MonitorEnter];
        0xc3 MonitorExit monitorexit [MonitorExit];
    }
    regular {
        0x10 Bipush bipush [Iconst(value)] value: i8;
        0x11 Sipush sipush [Iconst(value)] value: i16;
        0x12 Ldc ldc [Ldc(index)] index: Pool<u8>;
        0x13 LdcW ldc_w [Ldc(index)] index: Pool;
        0x14 Ldc2W ldc2_w [Ldc2(index)] index: Pool;
        0x15 Iload iload [Load(Int, slot)] slot: u8;
        0x16 Lload lload [Load(Long, slot)] slot: u8;
        0x17 Fload fload [Load(Float, slot)] slot: u8;
        0x18 Dload dload [Load(Double, slot)] slot: u8;
        0x19 Aload aload [Load(Reference, slot)] slot: u8;
        0x36 Istore istore [Store(Int, slot)] slot: u8;
        0x37 Lstore lstore [Store(Long, slot)] slot: u8;
        0x38 Fstore fstore [Store(Float, slot)] slot: u8;
        0x39 Dstore dstore [Store(Double, slot)] slot: u8;
        0x3a Astore astore [Store(Reference, slot)] slot: u8;
        0x84 Iinc iinc [Iinc(slot, by)] slot: u8, by: i8;
        0x99 Ifeq ifeq [If(Eq, to)] to: Jump;
        0x9a Ifne ifne [If(Ne, to)] to: Jump;
        0x9b Iflt iflt [If(Lt, to)] to: Jump;
        0x9c Ifge ifge [If(Ge, to)] to: Jump;
        0x9d Ifgt ifgt [If(Gt, to)] to: Jump;
        0x9e Ifle ifle [If(Le, to)] to: Jump;
        0x9f IfIcmpeq if_icmpeq [IfIcmp(Eq, to)] to: Jump;
        0xa0 IfIcmpne if_icmpne [IfIcmp(Ne, to)] to: Jump;
        0xa1 IfIcmplt if_icmplt [IfIcmp(Lt, to)] to: Jump;
        0xa2 IfIcmpge if_icmpge [IfIcmp(Ge, to)] to: Jump;
        0xa3 IfIcmpgt if_icmpgt [IfIcmp(Gt, to)] to: Jump;
        0xa4 IfIcmple if_icmple [IfIcmp(Le, to)] to: Jump;
        0xa5 IfAcmpeq if_acmpeq [IfAcmp(Eq, to)] to: Jump;
        0xa6 IfAcmpne if_acmpne [IfAcmp(Ne, to)] to: Jump;
        0xa7 Goto goto [Goto(to)] to: Jump;
        0xa8 Jsr jsr [Jsr(to)] to: Jump;
        0xa9 Ret ret [Ret(slot)] slot: u8;
        0xb2 GetStatic getstatic [GetStatic(index)] index: Pool;
        0xb3 PutStatic putstatic [PutStatic(index)] index: Pool;
        0xb4 GetField getfield [GetField(index)] index: Pool;
        0xb5 PutField putfield [PutField(index)] index: Pool;
        0xb6 InvokeVirtual invokevirtual [InvokeVirtual(index)] index: Pool;
        0xb7 InvokeSpecial invokespecial [InvokeSpecial(index)] index: Pool;
        0xb8 InvokeStatic invokestatic [InvokeStatic(index)] index: Pool;
        0xb9 InvokeInterface invokeinterface [InvokeInterface(index, slots)] index: Pool, slots: Padded<u8, 1>;
        0xba InvokeDynamic invokedynamic [InvokeDynamic(index)] index: Padded<Pool, 2>;
        0xbb New new [New(index)] index: Pool;
        0xbc NewArray newarray [NewArray(kind)] kind: ArrayType;
        0xbd ANewArray anewarray [ANewArray(index)] index: Pool;
        0xc0 CheckCast checkcast [CheckCast(index)] index: Pool;
        0xc1 InstanceOf instanceof [InstanceOf(index)] index: Pool;
        0xc5 MultiANewArray multianewarray [MultiANewArray(index, lengths)] index: Pool, lengths: u8;
        0xc6 IfNull ifnull [IfNull(to)] to: Jump;
        0xc7 IfNonNull ifnonnull [IfNonNull(to)] to: Jump;
        0xc8 GotoW goto_w [Goto(to)] to: Jump<i32>;
        0xc9 JsrW jsr_w [Jsr(to)] to: Jump<i32>;
    }
    irregular {
        0xaa TableSwitch tableswitch;
        0xab LookupSwitch lookupswitch;
        0xc4 Wide wide;
    }
    wide {
        Iload [Load(Int, slot)] slot: u16;
        Lload [Load(Long, slot)] slot: u16;
        Fload [Load(Float, slot)] slot: u16;
        Dload [Load(Double, slot)] slot: u16;
        Aload [Load(Reference, slot)] slot: u16;
        Istore [Store(Int, slot)] slot: u16;
        Lstore [Store(Long, slot)] slot: u16;
        Fstore [Store(Float, slot)] slot: u16;
        Dstore [Store(Double, slot)] slot: u16;
        Astore [Store(Reference, slot)] slot: u16;
        Iinc [Iinc(slot, by)] slot: u16, by: i16;
        Ret [Ret(slot)] slot: u16;
    }
}
