//! Loadable constants and dynamic call sites: each is linked once, and a linkage error sticks.

use std::ptr;

use classfile::constpool::{ClassIndex, Index, InvokeDynamicIndex, MethodIndex};
use classfile::{Constant, Kind, MethodDescriptor, Mutf8, Mutf8Buf};
use foldhash::HashMap;
use heap::{Ref, Root};
use interp::{Body, Callee, Fault, HandleOp, MethodFlags, MethodSpec, Slot};
use loader::LinkageError;
use parking_lot::Mutex;

use crate::records::record;
use crate::{Class, Env, Method, Obj, Result, Value, Vm};

/// What a dynamic call site calls.
#[derive(Clone, Copy, Debug)]
pub struct Linked<'a> {
    /// A static method that takes the site's arguments, and then the appendix if there is one.
    pub invoker: &'a Method,
    /// The extra argument.
    pub appendix: Option<Obj<'a>>,
}

/// What a class's sites have linked to.
#[derive(Default)]
pub(crate) struct Links(Mutex<Option<Box<Outcomes>>>);

type Outcomes = HashMap<Site, Result<Link, LinkageError>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Site {
    Entry(Index),
    /// Each `invokedynamic` instruction links alone, even if it shares its entry.
    Instruction {
        method: u16,
        bci: u16,
    },
}

impl Site {
    /// The name of a constant of `class`, which is the message of a repeated resolution error that had none.
    fn get_name(self, class: &Class) -> &Mutf8 {
        let (Site::Entry(index), Some(file)) = (self, class.file()) else { return Default::default() };
        let pool = file.pool();
        let name = pool.dynamic(index).map(|constant| constant.name);
        let name = name.or_else(|_| pool.method_handle(index.0.into()).map(|handle| handle.member.name));
        name.or_else(|_| pool.method_type(index)).unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
struct Link {
    kind: Kind,
    /// A primitive value, or the address of a call's invoker.
    bits: Slot,
    /// A reference value, or a call's appendix.
    object: Option<Root>,
}

/// The methods behind `invokeBasic` and `linkTo*`, by operation and erased descriptor.
#[derive(Default)]
pub(crate) struct HandleMethods(Mutex<HashMap<HandleKey, Box<interp::Method>>>);

type HandleKey = (Option<HandleOp>, Mutf8Buf);

impl Vm {
    /// What runs a call of `method` with this descriptor, if `method` is `invokeBasic` or a `linkTo*`.
    pub fn handle_method(&self, method: &Method, descriptor: MethodDescriptor<'_>) -> Option<&interp::Method> {
        let operation = match method.name().as_bytes() {
            _ if !method.is_signature_polymorphic() => return None,
            b"invokeBasic" => Some(HandleOp::InvokeBasic),
            b"linkToStatic" => Some(HandleOp::LinkToStatic),
            b"linkToSpecial" => Some(HandleOp::LinkToSpecial),
            b"linkToVirtual" => Some(HandleOp::LinkToVirtual),
            b"linkToInterface" => Some(HandleOp::LinkToInterface),
            // The library implements it as a native method, whose frame has the call's own arguments.
            b"linkToNative" => None,
            _ => return None,
        };
        self.assert_owns_class(method.class());
        let parameters: String = descriptor.parameters().map(|parameter| parameter.kind().erased()).collect();
        let erased = format!("({parameters}){}", descriptor.result_kind().erased());
        let mut methods = self.handle_methods.0.lock();
        let made = methods.entry((operation, erased.into())).or_insert_with_key(|(_, erased)| {
            let spec = MethodSpec {
                host: ptr::from_ref(method).expose_provenance(),
                class: record(method.class()),
                descriptor: MethodDescriptor::parse(erased).expect("erasing keeps a descriptor well formed"),
                flags: if method.is_static() { MethodFlags::STATIC } else { MethodFlags::empty() },
                body: operation.map_or(Body::Native, Body::Handle),
                shortcut: None,
            };
            // SAFETY: the class is the boot loader's, and the key's text stays in place as long as its value.
            Box::new(unsafe { interp::Method::new(spec) })
        });
        // SAFETY: the method is boxed, and never removed.
        Some(unsafe { &*ptr::from_ref(&**made) })
    }
}

impl Env {
    /// The value of a loadable constant of `class` (JVMS 5.1).
    pub fn constant(&self, class: &Class, index: Index) -> Result<Value<'_>> {
        let pool = self.pool(class)?;
        Ok(match self.well_formed(pool.get(index))? {
            Constant::Integer(value) => value.into(),
            Constant::Long(value) => value.into(),
            Constant::Float(value) => value.into(),
            Constant::Double(value) => value.into(),
            Constant::String(text) => self.literal(self.well_formed(pool.utf8(text))?)?.into(),
            Constant::Class(_) => self.mirror(self.resolve_class(class, ClassIndex(index.0))?).into(),
            _ => {
                let link = self.link_once(class, Site::Entry(index), || {
                    let value = self.vm().library().compute_constant(self, class, index)?;
                    Ok((value.kind(), value.to_slot(self), value.object()))
                })?;
                // SAFETY: the root is valid as long as the class.
                unsafe {
                    let reference = || Slot::from_ref(link.object.map_or(Ref::NULL, |root| root.get()));
                    Value::from_slot(
                        self,
                        link.kind,
                        if link.kind == Kind::Reference { reference() } else { link.bits },
                    )
                }
            }
        })
    }

    /// The constant pool of `class`.
    pub fn pool<'c>(&self, class: &'c Class) -> Result<&'c classfile::ConstantPool<'c>> {
        self.vm().assert_owns_class(class);
        let file = class.file().ok_or_else(|| format!("{} has no constant pool", class.external_name()));
        self.well_formed(file).map(|file| file.pool())
    }

    /// Throws a `ClassFormatError` for what could not be decoded.
    pub fn well_formed<T>(&self, result: Result<T, impl std::fmt::Display>) -> Result<T> {
        result.map_err(|error| self.throw_new("java/lang/ClassFormatError", error))
    }

    pub(crate) fn link_dynamic(&self, from: &Method, bci: u16, index: InvokeDynamicIndex) -> Result<Callee<'_>> {
        let (class, site) = (from.class(), Site::Instruction { method: from.index() as u16, bci });
        self.link_call(class, site, || self.vm().library().link_dynamic(self, class, index))
    }

    pub(crate) fn link_polymorphic(&self, class: &Class, index: MethodIndex, method: &Method) -> Result<Callee<'_>> {
        let text: &Mutf8 = self.well_formed(self.pool(class)?.method_ref(index))?.descriptor;
        if let Some(frameless) = self.vm().handle_method(method, self.well_formed(MethodDescriptor::parse(text))?) {
            return Ok(Callee::Direct(frameless));
        }
        self.link_call(class, Site::Entry(index.into()), || {
            self.vm().library().link_polymorphic(self, class, method, text)
        })
    }

    fn link_call<'a>(
        &self,
        class: &Class,
        site: Site,
        link: impl FnOnce() -> Result<Linked<'a>>,
    ) -> Result<Callee<'_>> {
        let link = self.link_once(class, site, || {
            let Linked { invoker, appendix } = link()?;
            self.vm().heap().keep_alive(record(class).owner(), record(invoker.class()).owner());
            let address = ptr::from_ref(self.vm().method_record(invoker)).expose_provenance();
            Ok((Kind::Long, Slot::from_bits(address as u64), appendix))
        })?;
        // SAFETY: the class keeps the invoker loaded.
        Ok(Callee::WithAppendix(unsafe { &*ptr::with_exposed_provenance(link.bits.bits() as usize) }, link.object))
    }

    /// Threads may race to link a site. The first to finish decides for all.
    fn link_once<'a>(
        &self,
        class: &Class,
        site: Site,
        link: impl FnOnce() -> Result<(Kind, Slot, Option<Obj<'a>>)>,
    ) -> Result<Link> {
        let links = &class.data.links.0;
        let known = links.lock().as_ref().and_then(|links| links.get(&site).cloned());
        if let Some(known) = known {
            return self.check(known);
        }
        // A constant among its own bootstrap arguments recurses without running any Java.
        if self.jni.stack().remaining() < self.stack_margin.get().get_size() {
            return Err(self.thread.raise(Fault::StackOverflow));
        }
        let outcome = match link() {
            Ok(linked) => Ok(linked),
            Err(thrown) => Err(self.pending_linkage_error().ok_or(thrown)?.with_default_message(site.get_name(class))),
        };
        let mut is_first = false;
        let settled = links
            .lock()
            .get_or_insert_default()
            .entry(site)
            .or_insert_with(|| {
                is_first = true;
                // SAFETY: a handle's object is current.
                let keep = |object| unsafe { self.vm().heap().new_root(record(class).owner(), self.raw(object)) };
                outcome.map(|(kind, bits, object)| Link { kind, bits, object: object.map(keep) })
            })
            .clone();
        if is_first && settled.is_err() {
            return Err(crate::Thrown);
        }
        self.take_exception();
        self.check(settled)
    }
}
