//! The toy as a [`Host`].

use std::cell::Cell;
use std::collections::HashMap;
use std::iter::successors;
use std::num::NonZeroUsize;
use std::ptr::NonNull;
use std::rc::Rc;

use constpool::{Kind, Mutf8};
use smallvec::SmallVec;

use super::heap::{Contents, Id, Record, Value};
use super::machine::{Machine, Member};
use super::{Owner, STRING};
use crate::closure::Finally;
use crate::{Array, Dispatch, Element, FieldId, Function, Host, Lookup, MethodId, Object, Signature, Text, Thrown};

/// Room on the OS stack for a native method and for what it calls.
const HEADROOM: usize = 64 << 10;

impl Machine {
    fn id(&self, object: Object) -> Id {
        self.nullable_id(object).expect("the host was given null")
    }

    fn nullable_id(&self, object: Object) -> Option<Id> {
        assert!(self.is_inside.get(), "the VM was used from outside");
        self.heap.borrow().id(object)
    }

    fn word(&self, id: impl Into<Option<Id>>) -> Object {
        self.heap.borrow().word(id.into())
    }

    fn may_collect(&self) {
        if self.is_stressed.get() {
            self.collect();
        }
    }

    fn add(&self, class: Id, contents: Contents) -> Object {
        self.may_collect();
        let id = self.heap.borrow_mut().add(Record { class, contents });
        self.word(id)
    }

    /// Looks inside an object. `look` answers `None` if it is of the wrong sort.
    fn open<R>(&self, id: Id, look: impl FnOnce(&mut Contents) -> Option<R>) -> Result<R, Thrown> {
        let found = look(&mut self.heap.borrow_mut().get(id).contents);
        found.ok_or_else(|| self.throw("java/lang/ClassCastException", None))
    }

    fn fields<R>(&self, id: Id, use_fields: impl FnOnce(&mut HashMap<usize, Value>) -> R) -> Result<R, Thrown> {
        self.open(id, |contents| if let Contents::Fields(fields) = contents { Some(use_fields(fields)) } else { None })
    }

    /// Looks at an array of references, and at the class of its elements.
    fn references<R>(&self, array: Object, look: impl FnOnce(Id, &mut [Option<Id>]) -> R) -> R {
        let array = self.id(array);
        match &mut self.heap.borrow_mut().get(array).contents {
            Contents::References(element, elements) => look(*element, elements),
            _ => panic!("the host was given the wrong sort of array"),
        }
    }

    fn as_class(&self, class: Object) -> Result<Id, Thrown> {
        let id = self.id(class);
        let is_class = self.classes.borrow().contains_key(&id);
        if is_class { Ok(id) } else { Err(self.throw("java/lang/ClassCastException", Some("not a class"))) }
    }

    fn class_name(&self, class: Id) -> String {
        self.classes.borrow()[&class].name.clone()
    }

    fn ancestors(&self, class: Id) -> impl Iterator<Item = Id> {
        successors(Some(class), |class| self.classes.borrow()[class].superclass)
    }

    fn member(&self, id: NonZeroUsize) -> Rc<Member> {
        Rc::clone(&self.members.borrow()[id.get() - 1])
    }

    fn search(&self, class: Id, name: &Mutf8, descriptor: &Mutf8, is_static: bool) -> Option<NonZeroUsize> {
        let members = self.members.borrow();
        let fits =
            |it: &Member| *it.name == *name && *it.descriptor == *descriptor && (it.owner == Owner::Class) == is_static;
        let index =
            self.ancestors(class).find_map(|class| members.iter().position(|it| it.class == class && fits(it)))?;
        NonZeroUsize::new(index + 1)
    }

    fn message_field(&self) -> usize {
        let throwable = self.class_id(super::THROWABLE);
        self.search(throwable, Mutf8::new(b"message"), Mutf8::new(STRING.as_bytes()), false).map_or(0, usize::from)
    }

    pub(super) fn message(&self, exception: Id) -> Option<Vec<u16>> {
        let field = self.message_field();
        let mut heap = self.heap.borrow_mut();
        let Contents::Fields(fields) = &heap.get(exception).contents else { return None };
        let &Value::Reference(string) = fields.get(&field)? else { return None };
        if let Contents::String(units) = &heap.get(string).contents { Some(units.clone()) } else { None }
    }

    /// The object that holds a field: for a static one, its class.
    fn holder(&self, object: Object, field: FieldId) -> Id {
        self.nullable_id(object).unwrap_or_else(|| self.member(field.0).class)
    }

    fn link(&self, member: &Member, bound: &Cell<Option<Function>>) -> Result<Function, Thrown> {
        let exported = || {
            let class = self.class_name(member.class);
            let (class, libraries) = (Mutf8::encode(&class), self.libraries.borrow());
            libraries.iter().find_map(|library| library.native_method(&class, &member.name, &member.descriptor))
        };
        bound.set(bound.get().or_else(exported));
        bound.get().ok_or_else(|| self.throw("java/lang/UnsatisfiedLinkError", Some(&member.name.to_string_lossy())))
    }

    fn unsupported<T>(&self, what: &str) -> Result<T, Thrown> {
        Err(self.throw("java/lang/UnsupportedOperationException", Some(&format!("the toy VM has no {what}"))))
    }
}

// SAFETY: `collect` visits the native stack, the arguments and the globals, and runs only outside, in `add`, and in
// the look-ups that call `may_collect`. Arrays and strings are moved by nothing else.
unsafe impl Host for Machine {
    fn enter(&self) {
        assert!(!self.is_inside.replace(true), "the VM was entered twice");
    }

    fn leave(&self) {
        assert!(self.is_inside.replace(false), "the VM was left twice");
        self.may_collect();
    }

    fn exception(&self) -> Object {
        self.word(self.exception.get())
    }

    fn set_exception(&self, exception: Object) {
        self.exception.set(self.nullable_id(exception));
    }

    fn throw(&self, class: &str, message: Option<&str>) -> Thrown {
        self.set_exception(self.add(self.class_id(class), Contents::Fields(HashMap::new())));
        if let Some(message) = message {
            let string =
                self.add(self.class_id("java/lang/String"), Contents::String(message.encode_utf16().collect()));
            let (field, string) = (self.message_field(), Value::Reference(self.id(string)));
            let _ = self.fields(self.id(self.exception()), |fields| fields.insert(field, string));
        }
        Thrown
    }

    fn find_class(&self, name: &Mutf8, _: Lookup) -> Result<Object, Thrown> {
        self.may_collect();
        let name = name.to_string_lossy();
        if name.starts_with("java/") || name.starts_with('[') || self.class_ids.borrow().contains_key(&*name) {
            return Ok(self.word(self.class_id(&name)));
        }
        Err(self.throw("java/lang/NoClassDefFoundError", Some(&name)))
    }

    fn define_class(&self, _: Option<&Mutf8>, _: Object, _: &[u8]) -> Result<Object, Thrown> {
        self.unsupported("class files")
    }

    fn class_of(&self, object: Object) -> Object {
        let id = self.id(object);
        let class = self.heap.borrow_mut().get(id).class;
        self.word(class)
    }

    fn superclass(&self, class: Object) -> Result<Object, Thrown> {
        Ok(self.word(self.ancestors(self.as_class(class)?).nth(1)))
    }

    fn is_subtype(&self, class: Object, target: Object) -> Result<bool, Thrown> {
        let target = self.as_class(target)?;
        Ok(self.ancestors(self.as_class(class)?).any(|ancestor| ancestor == target))
    }

    fn method(&self, class: Object, name: &Mutf8, descriptor: &Mutf8, is_static: bool) -> Result<MethodId, Thrown> {
        let found = self.search(self.as_class(class)?, name, descriptor, is_static);
        self.may_collect();
        let found = found.filter(|&id| self.member(id).method.is_some());
        found.map(MethodId).ok_or_else(|| self.throw("java/lang/NoSuchMethodError", Some(&name.to_string_lossy())))
    }

    fn field(&self, class: Object, name: &Mutf8, descriptor: &Mutf8, is_static: bool) -> Result<FieldId, Thrown> {
        let found = self.search(self.as_class(class)?, name, descriptor, is_static);
        self.may_collect();
        found.map(FieldId).ok_or_else(|| self.throw("java/lang/NoSuchFieldError", Some(&name.to_string_lossy())))
    }

    fn signature(&self, method: MethodId) -> &Signature {
        // SAFETY: the list of members keeps this one for as long as the VM lasts.
        let member = unsafe { &*Rc::as_ptr(&self.member(method.0)) };
        &member.method.as_ref().expect("a field's ID was used as a method's").signature
    }

    fn reflect(&self, _: crate::Member) -> Result<Object, Thrown> {
        self.unsupported("reflection")
    }

    fn unreflect(&self, _: Object) -> Result<crate::Member, Thrown> {
        self.unsupported("reflection")
    }

    fn call(&self, method: MethodId, dispatch: Dispatch, arguments: &[u64]) -> Result<u64, Thrown> {
        if self.env.stack().remaining() < HEADROOM {
            return Err(self.throw("java/lang/StackOverflowError", None));
        }
        let mut member = self.member(method.0);
        if dispatch == Dispatch::Virtual {
            let class = self.id(self.class_of(Object(arguments[0] as u32)));
            member = self.member(self.search(class, &member.name, &member.descriptor, false).unwrap_or(method.0));
        }
        let method = member.method.as_ref().expect("a field's ID was used as a method's");
        let class = (dispatch == Dispatch::Static).then(|| u64::from(self.word(member.class).0));
        let mut frame: SmallVec<[u64; 16]> = class.into_iter().chain(arguments.iter().copied()).collect();
        let (receiver, height) = (frame.as_mut_ptr(), self.arguments.borrow().len());
        // A panic must not leave the collector with pointers into `frame`.
        let _unregister = Finally(|| self.arguments.borrow_mut().truncate(height));
        let mut slot = receiver;
        for kind in [Kind::Reference].into_iter().chain(method.signature.parameters()) {
            self.arguments.borrow_mut().extend((kind == Kind::Reference).then_some(slot.cast::<u32>()));
            slot = slot.wrapping_add(kind.slots());
        }
        // SAFETY: the frame has the method's slots, its references are now roots, and whoever declared or bound the
        // function promised that it has this signature.
        unsafe {
            match &method.closure {
                Some(closure) => closure.call(&self.env, receiver.cast(), receiver.add(1)),
                None => self
                    .link(&member, &method.function)
                    .and_then(|function| method.signature.call(&self.env, function, receiver.cast(), receiver.add(1))),
            }
        }
    }

    fn allocate(&self, class: Object) -> Result<Object, Thrown> {
        Ok(self.add(self.as_class(class)?, Contents::Fields(HashMap::new())))
    }

    fn get_field(&self, object: Object, field: FieldId, _: Kind) -> Result<u64, Thrown> {
        Ok(match self.fields(self.holder(object, field), |fields| fields.get(&field.0.get()).copied())? {
            None => 0,
            Some(Value::Primitive(slot)) => slot,
            Some(Value::Reference(id)) => self.word(id).0.into(),
        })
    }

    fn set_field(&self, object: Object, field: FieldId, kind: Kind, value: u64) -> Result<(), Thrown> {
        let value = match kind {
            Kind::Reference => self.nullable_id(Object(value as u32)).map_or(Value::Primitive(0), Value::Reference),
            _ => Value::Primitive(value),
        };
        self.fields(self.holder(object, field), |fields| _ = fields.insert(field.0.get(), value))
    }

    fn new_string(&self, text: Text<'_>) -> Result<Object, Thrown> {
        Ok(self.add(self.class_id("java/lang/String"), Contents::String(text.units().collect())))
    }

    fn text(&self, string: Object) -> Result<Text<'_>, Thrown> {
        let units = |contents: &mut Contents| {
            if let Contents::String(units) = contents { Some(&raw const units[..]) } else { None }
        };
        // SAFETY: the units stay where they are until the next collection, and the caller is done by then.
        Ok(Text::Utf16(unsafe { &*self.open(self.id(string), units)? }))
    }

    fn new_array(&self, element: Element, len: usize) -> Result<Object, Thrown> {
        let (name, contents) = match element {
            Element::Primitive(kind) => {
                let words = vec![0; (len * kind.size()).div_ceil(8)];
                (format!("[{}", char::from(kind.letter())), Contents::Primitives(kind, len, words))
            }
            Element::Class(class) => {
                let element = self.as_class(class)?;
                let name = self.class_name(element);
                let name = if name.starts_with('[') { format!("[{name}") } else { format!("[L{name};") };
                (name, Contents::References(element, vec![None; len]))
            }
        };
        Ok(self.add(self.class_id(&name), contents))
    }

    fn array(&self, array: Object) -> Result<Array, Thrown> {
        self.open(self.id(array), |contents| match contents {
            Contents::Primitives(kind, len, words) => {
                Some(Array { kind: *kind, len: *len, elements: words.as_mut_ptr().cast() })
            }
            Contents::References(_, elements) => {
                Some(Array { kind: Kind::Reference, len: elements.len(), elements: std::ptr::null_mut() })
            }
            _ => None,
        })
    }

    fn get_element(&self, array: Object, index: usize) -> Object {
        self.word(self.references(array, |_, elements| elements[index]))
    }

    fn set_element(&self, array: Object, index: usize, value: Object) -> Result<(), Thrown> {
        let element = self.word(self.references(array, |element, _| element));
        if !value.is_null() && !self.is_subtype(self.class_of(value), element)? {
            return Err(self.throw("java/lang/ArrayStoreException", None));
        }
        let value = self.nullable_id(value);
        self.references(array, |_, elements| elements[index] = value);
        Ok(())
    }

    fn pin(&self) {
        self.pins.set(self.pins.get() + 1);
    }

    fn unpin(&self) {
        self.pins.set(self.pins.get() - 1);
    }

    fn new_global(&self, object: Object, weak: bool) -> NonNull<u32> {
        let slot = Rc::new(Cell::new(self.word(self.id(object)).0));
        let address = NonNull::from(&*slot).cast();
        self.globals.borrow_mut().push((slot, weak));
        address
    }

    unsafe fn delete_global(&self, slot: NonNull<u32>, weak: bool) {
        let mut globals = self.globals.borrow_mut();
        let index = globals.iter().rposition(|(known, is_weak)| known.as_ptr() == slot.as_ptr() && *is_weak == weak);
        globals.swap_remove(index.expect("the global reference does not exist"));
    }

    fn monitor_enter(&self, object: Object) -> Result<(), Thrown> {
        self.monitors.borrow_mut().push(self.id(object));
        Ok(())
    }

    fn monitor_exit(&self, object: Object) -> Result<(), Thrown> {
        let index = self.monitors.borrow().iter().position(|&held| held == self.id(object));
        let index = index.ok_or_else(|| self.throw("java/lang/IllegalMonitorStateException", None))?;
        self.monitors.borrow_mut().remove(index);
        Ok(())
    }

    unsafe fn bind(
        &self,
        class: Object,
        name: &Mutf8,
        descriptor: &Mutf8,
        function: Option<Function>,
    ) -> Result<(), Thrown> {
        let class = self.as_class(class)?;
        let member = [true, false].into_iter().find_map(|is_static| self.search(class, name, descriptor, is_static));
        let member = member.map(|id| self.member(id));
        let method =
            member.as_ref().and_then(|member| member.method.as_ref()).filter(|method| method.closure.is_none());
        method
            .ok_or_else(|| self.throw("java/lang/NoSuchMethodError", Some(&name.to_string_lossy())))?
            .function
            .set(function);
        Ok(())
    }

    fn unbind_all(&self, class: Object) -> Result<(), Thrown> {
        let class = self.as_class(class)?;
        let members = self.members.borrow();
        let methods = members.iter().filter(|member| member.class == class).filter_map(|member| member.method.as_ref());
        methods.for_each(|method| method.function.set(None));
        Ok(())
    }
}
