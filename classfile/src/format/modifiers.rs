//! Which access flags go together (JVMS 4.1, 4.5, 4.6).

use super::{Checker, FormatError, FormatErrorKind, Result, malformed};
use crate::{ClassFlags, FieldFlags, InnerClassFlags, MethodFlags};
use alloc::format;
use constpool::Mutf8;

/// Whether at most one of public, private and protected is set.
fn has_one_visibility(flags: u16) -> bool {
    (flags & (FieldFlags::PUBLIC | FieldFlags::PRIVATE | FieldFlags::PROTECTED).bits()).count_ones() <= 1
}

impl Checker<'_> {
    pub(super) fn class_flags(&self) -> Result {
        self.class_modifiers(self.class.flags() & ClassFlags::all()).map(drop)
    }

    /// Returns the flags that HotSpot keeps.
    pub(super) fn inner_class_flags(&self, flags: InnerClassFlags) -> Result<u16> {
        let known = InnerClassFlags::all().bits() | ClassFlags::all().bits();
        self.class_modifiers(ClassFlags::from_bits_retain(flags.bits() & known))
    }

    fn class_modifiers(&self, mut flags: ClassFlags) -> Result<u16> {
        type F = ClassFlags;
        if !self.since(9) {
            flags.remove(F::MODULE);
        }
        // Old compilers left this flag off `package-info` and other interfaces.
        if flags.contains(F::INTERFACE) && !self.since(6) {
            flags.insert(F::ABSTRACT);
        }
        if flags.contains(F::MODULE) {
            let message = format!("{} is not a class because access_flag ACC_MODULE is set", self.name);
            return Err(FormatError { kind: FormatErrorKind::NoClassDefFound, message });
        }
        let fits_its_sort = if flags.contains(F::INTERFACE) {
            flags.contains(F::ABSTRACT) && !(self.since(5) && flags.intersects(F::SUPER | F::ENUM))
        } else {
            !(self.since(5) && flags.contains(F::ANNOTATION))
        };
        if fits_its_sort && !flags.contains(F::ABSTRACT | F::FINAL) {
            return Ok(flags.bits());
        }
        Err(malformed(format_args!("Illegal class modifiers in class {}: 0x{:X}", self.name, flags.bits())))
    }

    pub(super) fn field_flags(&self, flags: FieldFlags) -> Result {
        type F = FieldFlags;
        let flags = flags & F::all();
        let fits_its_class = !self.class.is_interface()
            || flags.contains(F::PUBLIC | F::STATIC | F::FINAL)
                && !flags.contains(F::TRANSIENT)
                && !(self.since(5) && flags.contains(F::ENUM));
        if fits_its_class && has_one_visibility(flags.bits()) && !flags.contains(F::FINAL | F::VOLATILE) {
            return Ok(());
        }
        Err(malformed(format_args!("Illegal field modifiers in class {}: 0x{:X}", self.name, flags.bits())))
    }

    /// Returns the flags that count, which for a class initialiser are fewer than it has.
    pub(super) fn method_flags(&self, flags: MethodFlags, name: &Mutf8) -> Result<MethodFlags> {
        type F = MethodFlags;
        if name == "<clinit>" {
            ensure!(self, flags.contains(F::STATIC) || !self.since(7), "Method <clinit> is not static");
            return Ok(F::STATIC);
        }
        let when = |condition: bool, flags: F| if condition { flags } else { F::empty() };
        let strict = when(self.since(5) && !self.since(17), F::STRICT);
        let not_with_abstract = F::FINAL | F::NATIVE | F::STATIC | strict | when(self.since(5), F::SYNCHRONIZED);
        let is_abstract = flags.contains(F::ABSTRACT);
        let legal = if !self.class.is_interface() {
            let not_on_constructor = F::STATIC | F::FINAL | F::SYNCHRONIZED | F::NATIVE | F::ABSTRACT;
            let forbidden = when(name == "<init>", not_on_constructor | when(self.since(5), F::BRIDGE))
                | when(is_abstract, not_with_abstract | F::PRIVATE);
            has_one_visibility(flags.bits()) && !flags.intersects(forbidden)
        } else if self.since(8) {
            let forbidden = F::PROTECTED
                | F::FINAL
                | F::NATIVE
                | F::SYNCHRONIZED
                | when(is_abstract, not_with_abstract | F::PRIVATE);
            flags.contains(F::PUBLIC) != flags.contains(F::PRIVATE) && !flags.intersects(forbidden)
        } else {
            let forbidden = not_with_abstract | when(self.since(5), F::PRIVATE | F::PROTECTED);
            flags.contains(F::PUBLIC | F::ABSTRACT) && !flags.intersects(forbidden)
        };
        if legal {
            return Ok(flags);
        }
        let (class, bits) = (self.name, flags.bits());
        Err(malformed(format_args!("Method {name} in class {class} has illegal modifiers: 0x{bits:X}")))
    }
}
