//! Names and descriptors (JVMS 4.2, 4.3).

use super::{Checker, FormatError, NEWER_RULES, Result, malformed};
use constpool::descriptor::MAX_DIMENSIONS;
use constpool::{Kind, Mutf8, Utf8Index};

/// What a `Utf8` entry is used as.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    ClassName,
    FieldName,
    MethodName,
    FieldDescriptor,
    MethodDescriptor,
}

const SLASH: u8 = 1;
const ANGLE: u8 = 2;
const NEVER: u8 = 4;
/// Not in a Java identifier, as names before Java 5 had to be.
const NOT_IDENTIFIER: u8 = 8;
const NOT_ASCII: u8 = 16;

/// What is special about each byte of a name.
static SPECIAL: [u8; 256] = {
    let mut special = [NOT_ASCII; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        special[byte as usize] = match byte {
            b'/' => SLASH,
            b'<' | b'>' => ANGLE | NOT_IDENTIFIER,
            b'.' | b';' | b'[' => NEVER,
            b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'_' | b'$' => 0,
            _ => NOT_IDENTIFIER,
        };
        byte += 1;
    }
    special
};

impl<'a> Checker<'a> {
    /// The text of an entry that is known to be `Utf8`.
    #[inline]
    pub(super) fn text(&self, index: Utf8Index) -> &'a Mutf8 {
        self.pool.utf8(index).unwrap_or_default()
    }

    /// Whether `is_legal` holds for the entry, which is asked only once for each role.
    #[inline]
    fn passes(
        &mut self,
        index: Utf8Index,
        role: Role,
        is_legal: impl Fn(&Self, &[u8]) -> Result<bool>,
    ) -> Result<bool> {
        let (position, bit) = (usize::from(index.0), 1 << role as u8);
        let legal = self.checked[position] & bit != 0 || is_legal(self, self.text(index).as_bytes())?;
        self.checked[position] |= if legal { bit } else { 0 };
        Ok(legal)
    }

    pub(super) fn class_name(&mut self, name: Utf8Index) -> Result {
        let legal = self.passes(name, Role::ClassName, |this, name| match name {
            [b'[', ..] => Ok(this.after_type(name)?.is_some_and(<[u8]>::is_empty)),
            [.., b'/'] if this.release >= NEWER_RULES => Ok(false),
            _ => Ok(this.is_qualified_name(name)),
        })?;
        ensure!(self, legal, "Illegal class name \"{}\"", self.text(name));
        Ok(())
    }

    #[inline]
    pub(super) fn field_name(&mut self, name: Utf8Index) -> Result {
        let legal = self.passes(name, Role::FieldName, |this, name| Ok(this.is_simple_name(name, SLASH)))?;
        if legal { Ok(()) } else { Err(self.illegal_name("field", name)) }
    }

    #[inline]
    pub(super) fn method_name(&mut self, name: Utf8Index) -> Result {
        let legal = self.passes(name, Role::MethodName, |this, name| {
            Ok(matches!(name, b"<init>" | b"<clinit>") || this.is_simple_name(name, SLASH | ANGLE))
        })?;
        if legal { Ok(()) } else { Err(self.illegal_name("method", name)) }
    }

    #[inline]
    pub(super) fn field_descriptor(&mut self, name: Utf8Index, descriptor: Utf8Index) -> Result {
        let legal = self.passes(descriptor, Role::FieldDescriptor, |this, descriptor| {
            Ok(this.after_type(descriptor)?.is_some_and(<[u8]>::is_empty))
        })?;
        if legal { Ok(()) } else { Err(self.illegal_descriptor("Field", self.text(name), descriptor)) }
    }

    #[inline]
    pub(super) fn method_descriptor(&mut self, name: &Mutf8, descriptor: Utf8Index) -> Result {
        let legal = self.passes(descriptor, Role::MethodDescriptor, |this, text| Ok(this.slots(text)?.is_some()))?;
        if legal { Ok(()) } else { Err(self.illegal_descriptor("Method", name, descriptor)) }
    }

    /// Checks that a descriptor suits the name, if that is an initialiser's.
    #[inline]
    pub(super) fn initialiser_descriptor(&self, name: &Mutf8, descriptor: Utf8Index) -> Result {
        let suits = match name.as_bytes() {
            b"<clinit>" if self.since(7) => self.text(descriptor) == "()V",
            [b'<', ..] => self.text(descriptor).as_bytes().ends_with(b"V"),
            _ => true,
        };
        if suits { Ok(()) } else { Err(self.illegal_descriptor("Method", name, descriptor)) }
    }

    /// The slots that a method's parameters take; none if the descriptor is malformed.
    pub(super) fn slots(&self, descriptor: &[u8]) -> Result<Option<usize>> {
        let (Some(mut rest), mut slots) = (descriptor.strip_prefix(b"("), 0) else { return Ok(None) };
        while let Some(after) = self.after_type(rest)? {
            slots += Kind::from_letter(rest[0]).map_or(0, Kind::slots);
            rest = after;
        }
        let Some(result) = rest.strip_prefix(b")") else { return Ok(None) };
        Ok((result == b"V" || self.after_type(result)?.is_some_and(<[u8]>::is_empty)).then_some(slots))
    }

    /// What follows the field type at the start of `text`; none if there is none there.
    ///
    /// `FieldType` knows the grammar, but neither the rules for class names nor the faults that HotSpot singles out.
    #[inline]
    fn after_type<'t>(&self, text: &'t [u8]) -> Result<Option<&'t [u8]>> {
        let dimensions = text.iter().take_while(|&&letter| letter == b'[').count();
        ensure!(self, dimensions <= MAX_DIMENSIONS, "Array type descriptor has more than 255 dimensions");
        match &text[dimensions..] {
            [b'L', rest @ ..] => {
                let Some(end) = rest.iter().position(|&byte| byte == b';') else { return Ok(None) };
                let legal = self.is_qualified_name(&rest[..end]);
                ensure!(
                    self,
                    legal || !self.since(5),
                    "Class name is empty or contains illegal character in descriptor"
                );
                Ok(legal.then(|| &rest[end + 1..]))
            }
            [letter, rest @ ..] => Ok(Kind::from_letter(*letter).is_some_and(Kind::is_primitive).then_some(rest)),
            [] => Ok(None),
        }
    }

    #[inline]
    fn is_qualified_name(&self, name: &[u8]) -> bool {
        // The bit for a slash survives in `doubled` only if two come together.
        let (seen, doubled, _) = name.iter().fold((0, 0, 0), |(seen, doubled, previous), &byte| {
            let special = SPECIAL[usize::from(byte)];
            (seen | special, doubled | special & previous, special)
        });
        let open_ended = self.since(5) && (name.starts_with(b"/") || name.ends_with(b"/"));
        self.allows(name, seen, 0) && doubled & SLASH == 0 && !open_ended
    }

    #[inline]
    fn is_simple_name(&self, name: &[u8], forbidden: u8) -> bool {
        self.allows(name, name.iter().fold(0, |seen, &byte| seen | SPECIAL[usize::from(byte)]), forbidden)
    }

    #[inline]
    fn allows(&self, name: &[u8], seen: u8, forbidden: u8) -> bool {
        let Some(first) = name.first() else { return false };
        let is_identifier = || {
            seen & NOT_IDENTIFIER == 0
                && !first.is_ascii_digit()
                && (seen & NOT_ASCII == 0 || is_unicode_identifier(name))
        };
        seen & (forbidden | NEVER) == 0 && (self.since(5) || is_identifier())
    }

    #[cold]
    fn illegal_name(&self, what: &str, name: Utf8Index) -> FormatError {
        malformed(format_args!("Illegal {what} name \"{}\" in class {}", self.text(name), self.name))
    }

    #[cold]
    pub(super) fn illegal_descriptor(&self, what: &str, name: &Mutf8, descriptor: Utf8Index) -> FormatError {
        let (class, descriptor) = (self.name, self.text(descriptor));
        malformed(format_args!("{what} \"{name}\" in class {class} has illegal signature \"{descriptor}\""))
    }
}

/// Whether `Character.isJavaIdentifierStart` or `isJavaIdentifierPart` holds for each unit but a slash.
#[cold]
fn is_unicode_identifier(name: &[u8]) -> bool {
    use unicode_properties::{GeneralCategory::*, UnicodeGeneralCategory};
    Mutf8::new(name).utf16().enumerate().all(|(position, unit)| {
        match char::from_u32(unit.into()).map_or(Surrogate, char::general_category) {
            UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter => true,
            LetterNumber | CurrencySymbol | ConnectorPunctuation => true,
            DecimalNumber | SpacingMark | NonspacingMark | Format | Control => position > 0,
            _ => unit == b'/'.into(),
        }
    })
}
