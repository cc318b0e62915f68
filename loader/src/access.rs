//! Access control (JVMS 5.4.4): packages, modules, subclasses and nests.

use classfile::MethodFlags;

use crate::error::bail;
use crate::names::dotted;
use crate::raw::Link;
use crate::{Binding, Class, Error, ErrorKind, Field, Host, LinkageError, Method, Module, Result, Role, Universe};

/// Why a class is out of reach.
pub(crate) enum Denial {
    /// It is not public, and in another package.
    Package,
    /// The modules forbid it, as the text explains.
    Module(String),
}

/// A class's nest host and, if that is itself only since the host that it named was unfit, the reason.
pub(crate) struct Nest<B: Binding> {
    host: Link<Class<B>>,
    fault: Option<Box<str>>,
}

impl<B: Binding> Nest<B> {
    pub fn hosted_by(host: &Class<B>) -> Self {
        Self { host: Link::new(host), fault: None }
    }

    pub fn host(&self) -> &Class<B> {
        &self.host
    }
}

/// Why `from` may not use `to`, if it may not.
pub(crate) fn class_denial<B: Binding>(from: &Class<B>, to: &Class<B>) -> Option<Denial> {
    let to = to.element();
    let (reader, exporter) = (from.module(), to.module());
    if to.is_primitive() || to.is_public() && reader == exporter || from.is_exempt() || from.same_package(to) {
        return None;
    }
    if !to.is_public() {
        return (!is_old_and_trusted(from, to)).then_some(Denial::Package);
    }
    let label = |module: &Module<B>| match module.name() {
        Some(name) => format!("module {name}"),
        None => format!("unnamed module @{:#x}", module.identity_hash()),
    };
    let because = if !reader.reads(exporter) {
        format!("{} does not read {}", label(reader), label(exporter))
    } else if !exporter.exports(to.package(), reader) {
        format!("{} does not export {} to {}", label(exporter), dotted(to.package()), label(reader))
    } else {
        return None;
    };
    let (reader, exporter) = (label(reader), label(exporter));
    Some(Denial::Module(format!(
        "class {from} (in {reader}) cannot access class {to} (in {exporter}) because {because}"
    )))
}

/// Compilers before Java 5 broke the rules, so HotSpot waives them among such classes of one class path entry.
fn is_old_and_trusted<B: Binding>(from: &Class<B>, to: &Class<B>) -> bool {
    from.major_version().max(to.major_version()) < 49
        && from.loader() == to.loader()
        && from.loader().role() != Role::Custom
        && from.origin() == to.origin()
}

impl<B: Binding> Universe<B> {
    /// Checks that code in `from` may name `to`.
    pub fn check_class_access(&self, from: &Class<B>, to: &Class<B>) -> std::result::Result<(), LinkageError> {
        match (class_denial(from, to), to.element()) {
            (None, _) => Ok(()),
            (Some(Denial::Module(why)), _) => Err(LinkageError::new(ErrorKind::IllegalAccess, why)),
            (Some(Denial::Package), to) => {
                bail!(IllegalAccess, "failed to access class {to} from class {from} ({})", to.describe_modules(from))
            }
        }
    }

    /// The host of the class's nest: the class itself if it names none, or one that fails to load or to list it.
    /// Fails only with errors that are not [recoverable](Host::as_recoverable_error), such as a lack of memory.
    pub fn nest_host(&self, class: &Class<B>, host: &impl Host<B>) -> Result<&Class<B>, B> {
        self.nest(self.own_class(class), host).map(Nest::host)
    }

    fn nest<'u>(&'u self, class: &'u Class<B>, host: &dyn Host<B>) -> Result<&'u Nest<B>, B> {
        if let Some(nest) = class.nest.get() {
            return Ok(nest);
        }
        let named = class.file().and_then(|file| Some((file, file.attributes().nest_host().ok()??)));
        let Some((file, index)) = named else { return Ok(class.nest.get_or_init(|| Nest::hosted_by(class))) };
        let fault = match self.resolve_class_in(class, index, host) {
            Ok(named) => match membership_fault(class, named) {
                None => return Ok(class.nest.get_or_init(|| Nest::hosted_by(named))),
                Some(fault) => fault,
            },
            Err(error) => {
                let cause = match &error {
                    Error::Linkage(error) => Some(error.clone()).filter(|error| !error.is_resource_exhaustion()),
                    Error::Host(error) => host.as_recoverable_error(error),
                };
                let Some(cause) = cause else { return Err(error) };
                host.discard(error);
                let name = file.pool().class_name(index).unwrap_or_default();
                format!("Nest host resolution of {class} with host {name} failed: {cause}")
            }
        };
        Ok(class.nest.get_or_init(|| Nest { host: Link::new(class), fault: Some(fault.into()) }))
    }

    /// Checks that `from` may use `field`, which it found through the class `named`.
    pub(crate) fn check_field_access(
        &self,
        from: &Class<B>,
        named: &Class<B>,
        field: &Field<B>,
        host: &dyn Host<B>,
    ) -> Result<(), B> {
        // The flags that matter here have the same bits in fields and methods.
        let flags = MethodFlags::from_bits_retain(field.flags().bits());
        self.check_member_access(
            from,
            named,
            field.class(),
            flags,
            &|| format!("{}field {field}", visibility(flags)),
            host,
        )
    }

    /// Checks that `from` may call `method`, which it found through the class `named`.
    pub(crate) fn check_method_access(
        &self,
        from: &Class<B>,
        named: &Class<B>,
        method: &Method<B>,
        host: &dyn Host<B>,
    ) -> Result<(), B> {
        // An array's `clone` is public, though it is `Object`'s.
        if named.is_array() && method.name() == "clone" {
            return Ok(());
        }
        let modifier = if method.is_abstract() { "abstract " } else { "" };
        let describe = || format!("{modifier}{}method '{method}'", visibility(method.flags()));
        self.check_member_access(from, named, method.class(), method.flags(), &describe, host)
    }

    fn check_member_access(
        &self,
        from: &Class<B>,
        named: &Class<B>,
        holder: &Class<B>,
        flags: MethodFlags,
        describe: &dyn Fn() -> String,
        host: &dyn Host<B>,
    ) -> Result<(), B> {
        if flags.contains(MethodFlags::PUBLIC) || from == holder || from.is_exempt() {
            return Ok(());
        }
        let mut nest_faults = Vec::new();
        let is_allowed = if flags.contains(MethodFlags::PRIVATE) {
            let nests = [self.nest(from, host)?, self.nest(holder, host)?];
            nest_faults.extend(nests.iter().filter_map(|nest| nest.fault.as_deref()));
            nests[0].host == nests[1].host
        } else {
            let is_related = || flags.contains(MethodFlags::STATIC) || from.extends(named) || named.extends(from);
            let is_subclass = || !from.is_interface() && from.extends(holder);
            from.same_package(holder) || flags.contains(MethodFlags::PROTECTED) && is_subclass() && is_related()
        };
        if is_allowed || is_old_and_trusted(from, holder) {
            return Ok(());
        }
        let nests = if nest_faults.is_empty() { String::new() } else { format!(", ({})", nest_faults.join(", ")) };
        bail!(IllegalAccess, "class {from} tried to access {} ({}){nests}", describe(), from.describe_modules(holder))
    }
}

fn visibility(flags: MethodFlags) -> &'static str {
    match (flags.contains(MethodFlags::PRIVATE), flags.contains(MethodFlags::PROTECTED)) {
        (true, _) => "private ",
        (false, true) => "protected ",
        (false, false) => "",
    }
}

fn membership_fault<B: Binding>(class: &Class<B>, nest_host: &Class<B>) -> Option<String> {
    let lists_class = |file: &classfile::ClassFile<'_>| {
        let members = file.attributes().nest_members().ok().flatten().unwrap_or_default();
        members.iter().any(|index| file.pool().class_name(index) == Ok(class.name()))
    };
    let why = if !class.same_package(nest_host) {
        "types are in different packages"
    } else if nest_host.is_array() {
        "host is not an instance class"
    } else if !nest_host.file().is_some_and(lists_class) {
        "current type is not listed as a nest member"
    } else {
        return None;
    };
    let [own, hosts] = [class, nest_host].map(|class| class.loader().display_name());
    Some(format!("Type {class} (loader: {own}) is not a nest member of type {nest_host} (loader: {hosts}): {why}"))
}

/// The linkage error that `error` is, if it is one. Those are remembered, while others may not happen again.
pub(crate) fn lasting<B: Binding>(error: &Error<B::Error>, host: &dyn Host<B>) -> Option<LinkageError> {
    use ErrorKind::{IllegalArgument, OutOfMemory, Security, StackOverflow};
    match error {
        Error::Linkage(error) if matches!(error.kind(), IllegalArgument | OutOfMemory | Security | StackOverflow) => {
            None
        }
        Error::Linkage(error) => Some(error.clone()),
        Error::Host(error) => host.as_linkage_error(error),
    }
}
