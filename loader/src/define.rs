//! From bytes to a published class (JVMS 5.3.5).

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;

use classfile::constpool::Mutf8;
use classfile::{FormatCheck, FormatErrorKind, Version};

use crate::access::Nest;
use crate::class::{Blueprint, Origin};
use crate::constraints::duplicate;
use crate::error::{bail, fault};
use crate::raw::{Image, Link, Owned};
use crate::source::Source;
use crate::universe::depend;
use crate::{
    Binding, Class, Error, ErrorKind, Host, LinkageError, Loader, Metaspace, Result, Universe, names, supertypes,
};

/// How [`Universe::define`] is to define a class.
#[derive(Debug)]
pub struct Definition<'a, B: Binding = ()> {
    /// The name that the class file must have. For a hidden class, the name to use in place of that.
    pub name: Option<&'a Mutf8>,
    /// Where the bytes came from, for [`Class::origin`].
    pub origin: Option<&'a str>,
    /// Makes the class hidden: its name gets a unique suffix, and no loader finds it.
    pub hidden: Option<Hidden<'a, B>>,
}

/// The options of a hidden class.
#[derive(Debug)]
pub struct Hidden<'a, B: Binding = ()> {
    /// The host of the nest that it joins. By default it is alone in its nest.
    pub nest_host: Option<&'a Class<B>>,
    /// Whether it lives as long as its loader. By default it has a [`Metaspace`] of its own.
    pub strong: bool,
}

impl<B: Binding> Default for Definition<'_, B> {
    fn default() -> Self {
        Self { name: None, origin: None, hidden: None }
    }
}

impl<B: Binding> Default for Hidden<'_, B> {
    fn default() -> Self {
        Self { nest_host: None, strong: false }
    }
}

impl<B: Binding> Universe<B> {
    /// Defines a class from the bytes of its file, and loads its supertypes through `loader`.
    pub fn define(
        &self,
        loader: &Loader<B>,
        bytes: impl Into<Box<[u8]>>,
        definition: Definition<'_, B>,
        host: &impl Host<B>,
    ) -> Result<&Class<B>, B> {
        let (loader, bytes) = (self.own(loader), Cow::Owned(bytes.into().into_vec()));
        let Definition { name, origin, hidden } = definition;
        let class = self.derive(loader, bytes, name, Origin::Text(origin), hidden.as_ref(), host)?;
        match self.publish(class, host)? {
            published if published == class => Ok(class),
            existing => Err(duplicate(loader, existing).into()),
        }
    }

    /// Defines a class of the platform's own library for a loader other than the boot loader. It is trusted as the boot
    /// loader's classes are, and its bytes are not copied. Threads may race to do so, and all get the winner's class.
    ///
    /// ```compile_fail,E0133
    /// # use cortado_loader::{Loader, Mutf8, Universe};
    /// fn skip_verification(universe: &Universe, loader: &Loader, bytes: &'static [u8]) {
    ///     _ = universe.define_trusted(loader, Mutf8::new(b"Forger"), bytes, None, &());
    /// }
    /// ```
    ///
    /// # Safety
    /// The class would pass verification, or none of its code is ever run.
    pub unsafe fn define_trusted(
        &self,
        loader: &Loader<B>,
        name: &Mutf8,
        bytes: &'static [u8],
        origin: Option<&str>,
        host: &impl Host<B>,
    ) -> Result<&Class<B>, B> {
        self.publish(
            self.derive(self.own(loader), bytes.into(), Some(name), Origin::Trusted(origin), None, host)?,
            host,
        )
    }

    /// Defines a class that `loader` found in a source. Threads may race to do so, and all get the winner's class.
    pub(crate) fn define_found<'u>(
        &'u self,
        loader: &'u Loader<B>,
        name: &Mutf8,
        bytes: Cow<'u, [u8]>,
        source: &'u (dyn Source + 'static),
        host: &dyn Host<B>,
    ) -> Result<&'u Class<B>, B> {
        self.publish(self.derive(loader, bytes, Some(name), Origin::Source(source), None, host)?, host)
    }

    /// Makes the record of a class, and gives it to its owner.
    fn derive<'u>(
        &'u self,
        loader: &'u Loader<B>,
        bytes: Cow<'u, [u8]>,
        given_name: Option<&Mutf8>,
        origin: Origin<'_>,
        hidden: Option<&Hidden<'_, B>>,
        host: &dyn Host<B>,
    ) -> Result<&'u Class<B>, B> {
        let is_trusted = loader.is_boot() || matches!(origin, Origin::Trusted(_));
        let is_verified = self.verifies(is_trusted);
        let image = self.read(bytes, given_name, is_verified)?;
        let own_name = image.file().name().map_err(|error| unreadable(error, given_name))?;
        let name = match (hidden, given_name) {
            (Some(_), _) => {
                let suffix = format!("+0x{:016x}", self.hidden_count.fetch_add(1, Relaxed) + 1);
                Cow::Owned([given_name.unwrap_or(own_name).as_bytes(), suffix.as_bytes()].concat())
            }
            (None, Some(given)) if given != own_name => bail!(NoClassDefFound, "{given} (wrong name: {own_name})"),
            (None, _) => Cow::Borrowed(own_name.as_bytes()),
        };
        let (superclass, interfaces) = self.load_supertypes(loader, Mutf8::new(&name), image.file(), host)?;

        let package = names::package_of(Mutf8::new(&name));
        if names::is_reserved(Mutf8::new(&name)) && !loader.may_define_reserved() {
            bail!(Security, "Prohibited package name: {}", names::dotted(package));
        }
        let module = self.assign_module(loader, package);
        let extras = host.extra_fields(loader, Mutf8::new(&name));
        let nest_host = hidden.and_then(|hidden| hidden.nest_host).map(|nest_host| self.own_class(nest_host));
        let own_metaspace = hidden.filter(|hidden| !hidden.strong).map(|_| Box::new(Metaspace::new(Link::new(loader))));
        let own_metaspace = own_metaspace.map(Owned::from);
        let owner = own_metaspace.as_ref().map_or(loader.metaspace(), |owner| owner.link().get());

        let (name, is_hidden, interfaces) = (name.into(), hidden.is_some(), &interfaces[..]);
        let class = Class::new(Blueprint {
            name,
            image,
            origin,
            owner,
            module,
            is_hidden,
            is_verified,
            superclass,
            interfaces,
            extras,
        })?;
        if is_hidden {
            class.nest.get_or_init(|| Nest::hosted_by(nest_host.unwrap_or(&class)));
        }
        if !loader.is_boot() || is_verified {
            supertypes::check(&class)?;
        }
        if let (Origin::Text(_), false, Some(existing)) = (origin, is_hidden, loader.recorded(class.name())) {
            return Err(duplicate(loader, existing).into());
        }
        self.reserve(class.footprint(), host)?;
        loader.hidden.lock().extend(own_metaspace.map(|owner| (owner.link(), owner)));
        Ok(owner.adopt(class))
    }

    /// Gives the class that has the name now: `class`, unless another thread was quicker.
    fn publish<'u>(&'u self, class: &'u Class<B>, host: &dyn Host<B>) -> Result<&'u Class<B>, B> {
        host.defining(class).map_err(Error::Host)?;
        let published = match class.nest.get().filter(|_| class.is_hidden()) {
            Some(nest) => {
                depend(class.owner(), class.loader().metaspace(), host);
                if nest.host().owner() != class.loader().metaspace() {
                    depend(class.owner(), nest.host().owner(), host);
                }
                class.mark_published();
                class
            }
            None => self.record(class.loader(), class, host)?,
        };
        if published == class {
            host.defined(class).map_err(Error::Host)?;
        }
        Ok(published)
    }

    fn read(&self, bytes: Cow<'_, [u8]>, name: Option<&Mutf8>, is_verified: bool) -> Result<Image, B> {
        let release = self.options().max_version.saturating_sub(Version::java(0).major);
        let check = FormatCheck { release, preview: self.options().enable_preview, name };
        Image::parse(bytes, |bytes| if is_verified { check.parse(bytes) } else { check.parse_trusted(bytes) }).map_err(
            |error| {
                let kind = match error.kind {
                    FormatErrorKind::ClassFormat => ErrorKind::ClassFormat,
                    FormatErrorKind::UnsupportedVersion => ErrorKind::UnsupportedClassVersion,
                    FormatErrorKind::NoClassDefFound => ErrorKind::NoClassDefFound,
                };
                LinkageError::new(kind, error.message).into()
            },
        )
    }
}

/// A fault in a class whose format was not checked.
pub(crate) fn unreadable(error: impl Into<classfile::Error>, name: Option<&Mutf8>) -> LinkageError {
    fault!(ClassFormat, "{} in class file {}", error.into(), name.unwrap_or(Mutf8::new(b"<Unknown>")))
}
