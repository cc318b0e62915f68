//! From a name to a class (JVMS 5.3): delegation, sources and array classes.

use classfile::constpool::{FieldType, Kind, Mutf8};
use smallvec::SmallVec;

use crate::constraints::duplicate;
use crate::error::{bail, fault};
use crate::loader::Step;
use crate::names::{self, JAVA_BASE, OBJECT};
use crate::source::Scope;
use crate::{Binding, Class, Error, Host, Loader, Result, Universe};

/// One move in the search for a class.
pub(crate) enum Visit<'u, B: Binding> {
    /// Ask this loader, which may know the name, or have the host answer.
    Enter(&'u Loader<B>),
    /// Search this loader's own sources.
    Search(&'u Loader<B>),
}

/// The moves that remain, the next one last. Delegation needs no recursion, however deep the tree of loaders is.
pub(crate) struct Itinerary<'u, B: Binding>(SmallVec<[Visit<'u, B>; 8]>);

impl<'u, B: Binding> Itinerary<'u, B> {
    pub fn new(loader: &'u Loader<B>) -> Self {
        Self(smallvec::smallvec![Visit::Enter(loader)])
    }

    pub fn next(&mut self) -> Option<Visit<'u, B>> {
        self.0.pop()
    }

    /// Follows the policy of a loader that has no answer of its own.
    pub fn delegate(&mut self, loader: &'u Loader<B>, name: &Mutf8) {
        self.0.extend(loader.steps(name).iter().rev().filter_map(|step| match step {
            Step::Parent => loader.parent().map(Visit::Enter),
            Step::Sources => Some(Visit::Search(loader)),
        }));
    }
}

impl<B: Binding> Universe<B> {
    /// The class or array class `name`, in internal form, as `loader` sees it; `None` if there is none. It is loaded
    /// with its supertypes, but not linked. The host's errors pass through, as for `Class.forName`.
    pub fn load(&self, loader: &Loader<B>, name: &Mutf8, host: &impl Host<B>) -> Result<Option<&Class<B>>, B> {
        self.load_in(self.own(loader), name, false, host)
    }

    /// As [`Universe::load`], but the lack of the class is a `NoClassDefFoundError`.
    pub fn require(&self, loader: &Loader<B>, name: &Mutf8, host: &impl Host<B>) -> Result<&Class<B>, B> {
        self.require_in(self.own(loader), name, host)
    }

    /// The class for a field descriptor, or for `V`.
    pub fn require_type(&self, loader: &Loader<B>, descriptor: &Mutf8, host: &impl Host<B>) -> Result<&Class<B>, B> {
        match FieldType::parse(descriptor) {
            Ok(parsed) => match parsed.class_name() {
                Some(name) => self.require(loader, name, host),
                None => Ok(self.primitive(parsed.kind())),
            },
            Err(_) if descriptor == "V" => Ok(self.primitive(Kind::Void)),
            Err(_) => bail!(NoClassDefFound, "{descriptor}"),
        }
    }

    /// The class or array class `name`, if `loader` has already defined it or got it by delegation.
    pub fn find_loaded(&self, loader: &Loader<B>, name: &Mutf8) -> Option<&Class<B>> {
        let loader = self.own(loader);
        if !is_array(name) {
            return loader.recorded(name);
        }
        let array = FieldType::parse(name).ok()?;
        let element = match array.element().class_name() {
            Some(element) => loader.recorded(element)?,
            None => self.primitive(array.element().kind()),
        };
        (0..array.dimensions()).try_fold(element, |class, _| class.array_class())
    }

    /// The class of arrays of `component`.
    pub fn array_of(&self, component: &Class<B>, host: &impl Host<B>) -> Result<&Class<B>, B> {
        self.array_in(self.own_class(component), host)
    }

    pub(crate) fn require_in<'u>(
        &'u self,
        loader: &'u Loader<B>,
        name: &Mutf8,
        host: &dyn Host<B>,
    ) -> Result<&'u Class<B>, B> {
        self.load_in(loader, name, true, host)?.ok_or_else(|| fault!(NoClassDefFound, "{name}").into())
    }

    fn load_in<'u>(
        &'u self,
        loader: &'u Loader<B>,
        name: &Mutf8,
        is_required: bool,
        host: &dyn Host<B>,
    ) -> Result<Option<&'u Class<B>>, B> {
        let on_failure = |error| if is_required { host.required_class_failed(name, error) } else { error };
        if !is_array(name) {
            return self.load_named(loader, name, &on_failure, host);
        }
        let Ok(array) = FieldType::parse(name) else { return Ok(None) };
        let element = match array.element().class_name() {
            Some(element) => self.load_named(loader, element, &on_failure, host)?,
            None => Some(self.primitive(array.element().kind())),
        };
        element
            .map(|element| (0..array.dimensions()).try_fold(element, |class, _| self.array_in(class, host)))
            .transpose()
    }

    fn load_named<'u>(
        &'u self,
        loader: &'u Loader<B>,
        name: &Mutf8,
        on_failure: &dyn Fn(B::Error) -> B::Error,
        host: &dyn Host<B>,
    ) -> Result<Option<&'u Class<B>>, B> {
        let mut itinerary = Itinerary::new(loader);
        while let Some(visit) = itinerary.next() {
            let found = match visit {
                Visit::Enter(asked) => match asked.recorded(name) {
                    Some(class) if asked == loader => return Ok(Some(class)),
                    Some(class) => Some(class),
                    None if asked.is_hosted() => {
                        self.load_pending_supertype(asked, name, host)?;
                        let class = match asked.recorded(name) {
                            None => host.load(asked, name).map_err(|error| Error::Host(on_failure(error)))?,
                            loaded_meanwhile => loaded_meanwhile,
                        };
                        let is_right = |class: &&Class<B>| class.name() == name && class.is_nameable();
                        class.filter(is_right).map(|class| self.own_class(class))
                    }
                    None => {
                        itinerary.delegate(asked, name);
                        None
                    }
                },
                Visit::Search(asked) => self.search(asked, name, host)?,
            };
            match found {
                Some(class) if class.loader() == loader => return Ok(Some(class)),
                Some(class) => {
                    let recorded = self.record(loader, class, host)?;
                    return if recorded == class { Ok(Some(class)) } else { Err(duplicate(loader, recorded).into()) };
                }
                None => {}
            }
        }
        Ok(None)
    }

    fn search<'u>(
        &'u self,
        loader: &'u Loader<B>,
        name: &Mutf8,
        host: &dyn Host<B>,
    ) -> Result<Option<&'u Class<B>>, B> {
        let scope = self.scope(loader, name);
        for source in loader.sources() {
            match source.find(name, scope) {
                Ok(None) => {}
                Ok(Some(bytes)) => return self.define_found(loader, name, bytes, source, host).map(Some),
                Err(error) => {
                    let cause = crate::LinkageError::new(crate::ErrorKind::Io, error.to_string());
                    return Err(fault!(NoClassDefFound, "{name}").with_cause(cause).into());
                }
            }
        }
        Ok(None)
    }

    pub(crate) fn scope<'u>(&self, loader: &'u Loader<B>, name: &Mutf8) -> Scope<'u> {
        if !(self.options().modular && loader.is_boot()) {
            return Scope::Any;
        }
        match loader.module_of(names::package_of(name)).and_then(|module| module.name()) {
            Some(module) => Scope::Module(module),
            None if self.java_base().is_defined() => Scope::Unnamed,
            None => Scope::Module(JAVA_BASE),
        }
    }

    fn array_in<'u>(&'u self, component: &'u Class<B>, host: &dyn Host<B>) -> Result<&'u Class<B>, B> {
        if let Some(array) = component.array_class() {
            return Ok(array);
        }
        if component.kind() == Kind::Void || component.dimensions() == u8::MAX {
            bail!(IllegalArgument, "");
        }
        let object = self.require_in(self.boot(), OBJECT, host)?;
        // A bare class library may lack these.
        let mut interfaces = Vec::new();
        for name in ["java/lang/Cloneable", "java/io/Serializable"] {
            interfaces.extend(self.load_in(self.boot(), Mutf8::new(name.as_bytes()), false, host)?);
        }
        self.reserve(size_of::<Class<B>>(), host)?;
        let array = Class::new_array(component, object, &interfaces);
        host.defining(array).map_err(Error::Host)?;
        let winner = component.publish_array(array);
        if winner == array {
            host.defined(array).map_err(Error::Host)?;
        }
        Ok(winner)
    }
}

fn is_array(name: &Mutf8) -> bool {
    name.as_bytes().starts_with(b"[")
}
