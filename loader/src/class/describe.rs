//! How HotSpot's messages name classes, their places and their methods.

use std::fmt;

use classfile::constpool::{MethodDescriptor, Mutf8};

use super::Class;
use crate::{Binding, Role, names};

impl<B: Binding> fmt::Display for Class<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.external_name())
    }
}

impl<B: Binding> Class<B> {
    /// What `Class.getName` gives: `java.lang.String`, `[I`, `p.Hidden/0x0000000000000001`. Lone surrogates are
    /// [escaped](Mutf8::to_escaped_string).
    pub fn external_name(&self) -> String {
        let mut name = names::dotted(self.name());
        if let Some(plus) = name.rfind('+').filter(|_| self.element().is_hidden()) {
            name.replace_range(plus..=plus, "/");
        }
        name
    }

    /// Says where the class is: `java.lang.String is in module java.base of loader 'bootstrap'`.
    pub fn describe_module(&self) -> String {
        format!("{self} is in {}", self.place())
    }

    /// Says where two classes are, as in the parentheses of a `ClassCastException`'s message.
    pub fn describe_modules(&self, other: &Class<B>) -> String {
        if self.module() == other.module() {
            format!("{self} and {other} are in {}", self.place())
        } else {
            format!("{}; {}", self.describe_module(), other.describe_module())
        }
    }

    /// [`Class::describe_module`], and the parent of a loader that is not the JDK's.
    pub(crate) fn describe_with_parent(&self) -> String {
        match self.loader().parent_display_name().filter(|_| self.loader().role() == Role::Custom) {
            Some(parent) => format!("{}, parent loader {parent}", self.describe_module()),
            None => self.describe_module(),
        }
    }

    pub(crate) fn external_kind(&self) -> &'static str {
        match (self.is_interface(), self.is_abstract()) {
            (true, _) => "interface",
            (false, true) => "abstract class",
            (false, false) => "class",
        }
    }

    fn place(&self) -> String {
        let (module, loader) = (self.module(), self.loader().display_name());
        let Some(name) = module.name() else { return format!("unnamed module of loader {loader}") };
        // The JDK's own modules all have the JDK's version.
        let is_at = |prefix| module.location().is_some_and(|location| location.starts_with(prefix));
        let is_the_jdks = match self.loader().role() {
            Role::Boot | Role::Platform => is_at("jrt:/java.") || is_at("jrt:/jdk."),
            Role::Application => is_at("jrt:/jdk."),
            Role::Custom => false,
        };
        match module.version().filter(|_| !is_the_jdks) {
            Some(version) => format!("module {name}@{version} of loader {loader}"),
            None => format!("module {name} of loader {loader}"),
        }
    }
}

/// Displays a method as in source: `void p.A.m(int, long[])`, or with no class `void m(int, long[])`.
pub(crate) struct Signature<'a, B: Binding> {
    pub class: Option<&'a Class<B>>,
    pub name: &'a Mutf8,
    pub descriptor: &'a Mutf8,
}

impl<B: Binding> fmt::Display for Signature<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let class = self.class.map_or(String::new(), |class| format!("{class}."));
        let Ok(parsed) = MethodDescriptor::parse(self.descriptor) else {
            return write!(f, "{class}{}{}", self.name, self.descriptor);
        };
        write!(f, "{}", parsed.named(format_args!("{class}{}", self.name)))
    }
}
