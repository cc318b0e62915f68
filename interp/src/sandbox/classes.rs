//! Defines classes, lays out their fields, and finds their members.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use classfile::{ClassBuilder, ClassFile, ClassFlags, FieldFlags, MethodFlags as Access, Version};
use constpool::{FieldType, Kind, MemberRef, Mutf8};
use heap::{Owner, Ref, Shape, ShapeId, Strength, header};

use super::{Error, Sandbox};
use crate::{Body, Class, ClassKind, ClassSpec, Method, MethodFlags, MethodSpec};

const OBJECT: &str = "java/lang/Object";
/// If a class of this name is defined, its last reference field is weak.
const WEAK_REFERENCE: &str = "java/lang/ref/WeakReference";

/// Each superclass in `java.lang`, and its subclasses there.
const LIBRARY: &[(&str, &[&str])] = &[
    ("Object", &["Class", "String", "Throwable"]),
    ("Throwable", &["Exception", "Error"]),
    ("Exception", &["RuntimeException"]),
    ("RuntimeException", &["ArithmeticException", "ArrayStoreException", "ClassCastException", "NullPointerException"]),
    ("RuntimeException", &["IllegalMonitorStateException", "IndexOutOfBoundsException", "NegativeArraySizeException"]),
    ("IndexOutOfBoundsException", &["ArrayIndexOutOfBoundsException"]),
    ("Error", &["LinkageError", "OutOfMemoryError", "StackOverflowError"]),
    ("LinkageError", &["IncompatibleClassChangeError", "NoClassDefFoundError", "UnsatisfiedLinkError", "VerifyError"]),
    (
        "IncompatibleClassChangeError",
        &["AbstractMethodError", "InstantiationError", "NoSuchFieldError", "NoSuchMethodError"],
    ),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Loaded,
    Initialising,
    Initialised,
    Failed,
}

/// The fields of an instance or of a mirror. Each takes eight bytes.
#[derive(Clone)]
pub struct Layout {
    size: u32,
    references: Vec<u32>,
    weak_offset: Option<u32>,
}

impl Layout {
    fn new() -> Layout {
        Layout { size: header::SIZE as u32, references: Vec::new(), weak_offset: None }
    }

    fn add(&mut self, kind: Kind) -> u32 {
        self.references.extend((kind == Kind::Reference).then_some(self.size));
        self.size += 8;
        self.size - 8
    }

    fn shape(&self) -> Shape<'_> {
        let shape = Shape::object(self.size, &self.references);
        self.weak_offset.map_or(shape, |offset| shape.with_weak(Strength::Weak, offset))
    }
}

pub struct Loaded {
    methods: OnceCell<Vec<Method>>,
    pub class: Class,
    pub name: String,
    pub state: Cell<State>,
    /// The direct supertypes, the superclass first.
    supertypes: Vec<usize>,
    instance: Layout,
    /// Of each field in the file.
    offsets: Vec<u32>,
    /// It borrows `_bytes`.
    file: Option<ClassFile<'static>>,
    _bytes: Vec<u8>,
}

impl Loaded {
    pub fn file(&self) -> Option<&ClassFile<'_>> {
        self.file.as_ref()
    }

    pub fn methods(&self) -> &[Method] {
        self.methods.get().map_or(&[], Vec::as_slice)
    }

    pub fn declaration(&self, position: usize) -> Option<classfile::Method<'_>> {
        self.file()?.method(position)
    }

    pub fn method_name(&self, position: usize) -> String {
        format!(
            "{}.{}",
            self.name,
            self.declaration(position).and_then(|method| method.name().ok()).unwrap_or(Mutf8::new(b""))
        )
    }

    pub fn declared(&self, name: &Mutf8, descriptor: &Mutf8) -> Option<&Method> {
        let position = self
            .file()?
            .methods()
            .position(|method| method.name() == Ok(name) && method.descriptor() == Ok(descriptor));
        self.methods().get(position?)
    }
}

impl Sandbox {
    pub(super) fn by_id(&self, id: usize) -> &Loaded {
        // SAFETY: the record is in an `Rc` that lives as long as `self`.
        unsafe { &*Rc::as_ptr(&self.loaded.borrow()[id]) }
    }

    pub(super) fn record(&self, class: &Class) -> &Loaded {
        self.by_id(class.host())
    }

    /// A defined class, or an array class, which is made on demand.
    pub(super) fn find(&self, name: &str) -> Result<&Loaded, Error> {
        if let Some(id) = self.by_name.borrow().get(name).copied() {
            return Ok(self.by_id(id));
        }
        let component = FieldType::parse(Mutf8::new(name.as_bytes())).ok().and_then(FieldType::component);
        let component = component.ok_or_else(|| Error::Missing(name.to_owned()))?;
        let kind = component.kind();
        let element = component.class_name().map(|name| self.find(&name.to_string_lossy())).transpose()?;
        let shape = self.shape(name, element.map_or(Shape::array(kind.size() as u32), |_| Shape::reference_array()))?;
        let kind = ClassKind::Array { shape, kind, element: element.map(|element| &element.class) };
        self.add(self.new_record(name, kind, vec![self.find(OBJECT)?.class.host()]), &Layout::new())
    }

    pub(super) fn define_library(&self) -> Result<(), Error> {
        let mut object = ClassBuilder::new(OBJECT, Version::java(5));
        object.no_superclass().method(Access::PUBLIC, "<init>", "()V", |code| _ = code.return_kind(Kind::Void));
        let subclasses =
            LIBRARY.iter().flat_map(|(superclass, names)| names.iter().map(move |name| (superclass, name)));
        let subclasses = subclasses.map(|(superclass, name)| {
            let mut class = ClassBuilder::new(format!("java/lang/{name}"), Version::java(5));
            class.extends(format!("java/lang/{superclass}")).default_constructor();
            class
        });
        let mut library = [object].into_iter().chain(subclasses);
        library.try_for_each(|class| self.define_class(class.finish().expect("the library is well formed")).map(drop))
    }

    pub(super) fn define_class(&self, bytes: Vec<u8>) -> Result<&Loaded, Error> {
        // SAFETY: the bytes go into the record with the file, and a `Vec`'s contents do not move.
        let file = classfile::parse(unsafe { &*std::ptr::from_ref(&bytes[..]) })?;
        let name = file.name()?.to_string();
        if self.by_name.borrow().contains_key(&name) || name.starts_with('[') {
            return Err(Error::Refused(name));
        }
        let supertypes = file.super_name().transpose().into_iter().chain(file.interface_names());
        let supertypes: Vec<usize> =
            supertypes.map(|name| Ok(self.find(&name?.to_string())?.class.host())).collect::<Result<_, Error>>()?;

        let mut instance = supertypes.first().map_or_else(Layout::new, |&id| self.by_id(id).instance.clone());
        let (mut statics, mut offsets) = (Layout::new(), Vec::new());
        for field in file.fields() {
            let layout = if field.flags().contains(FieldFlags::STATIC) { &mut statics } else { &mut instance };
            offsets.push(layout.add(field.field_type()?.kind()));
        }
        if name == WEAK_REFERENCE {
            instance.weak_offset = instance.references.pop();
        }
        file.methods().try_for_each(|method| method.method_type().map(drop))?;
        let kind = match file.flags() {
            flags if flags.contains(ClassFlags::INTERFACE) => ClassKind::Interface,
            flags if flags.contains(ClassFlags::ABSTRACT) => ClassKind::Abstract,
            _ => ClassKind::Concrete { shape: self.shape(&name, instance.shape())?, size: instance.size },
        };
        let record =
            Loaded { instance, offsets, file: Some(file), _bytes: bytes, ..self.new_record(&name, kind, supertypes) };
        let record = self.add(record, &statics)?;
        record.methods.get_or_init(|| (0..).map_while(|position| self.new_method(record, position)).collect());
        Ok(record)
    }

    fn shape(&self, name: &str, shape: Shape<'_>) -> Result<ShapeId, Error> {
        self.thread.mutator().heap().define_shape(shape, Owner::IMMORTAL).map_err(|_| Error::Refused(name.to_owned()))
    }

    fn new_record(&self, name: &str, kind: ClassKind<'_>, supertypes: Vec<usize>) -> Loaded {
        let classes: Vec<&Class> = supertypes.iter().map(|&id| &self.by_id(id).class).collect();
        // SAFETY: the records that the class names live as long as the sandbox, as its heap does.
        let class = unsafe {
            Class::new(ClassSpec {
                host: self.loaded.borrow().len(),
                kind,
                superclass: classes.first().copied(),
                interfaces: classes.get(1..).unwrap_or_default(),
                mirror: self.thread.mutator().heap().new_root(Owner::IMMORTAL, Ref::NULL),
                owner: Owner::IMMORTAL,
            })
        };
        let (methods, name, state, instance) =
            (OnceCell::new(), name.to_owned(), Cell::new(State::Loaded), Layout::new());
        Loaded {
            methods,
            class,
            name,
            state,
            supertypes,
            instance,
            offsets: Vec::new(),
            file: None,
            _bytes: Vec::new(),
        }
    }

    /// Publishes a record, with a mirror to hold its static fields.
    fn add(&self, record: Loaded, statics: &Layout) -> Result<&Loaded, Error> {
        let mirror_shape = self.shape(&record.name, statics.shape())?;
        let mirror = self.thread.mutator().alloc(mirror_shape).map_err(|_| Error::Refused(record.name.clone()))?;
        let id = record.class.host();
        self.by_name.borrow_mut().insert(record.name.clone(), id);
        self.loaded.borrow_mut().push(Rc::new(record));
        let record = self.by_id(id);
        // `Object` comes before `Class`, so its own mirror is a plain object.
        let class_of_mirror = self.find("java/lang/Class").unwrap_or(record);
        // SAFETY: the mirror is new, and the records live as long as the table.
        unsafe {
            self.thread.mutator().heap().set_root(record.class.mirror(), mirror);
            self.table.insert(mirror_shape, &class_of_mirror.class);
            record.class.shape().inspect(|&shape| self.table.insert(shape, &record.class));
        }
        Ok(record)
    }

    fn new_method(&self, record: &Loaded, position: usize) -> Option<Method> {
        let declaration = record.declaration(position)?;
        let access = declaration.flags();
        let mut flags = MethodFlags::empty();
        flags.set(MethodFlags::STATIC, access.contains(Access::STATIC));
        flags.set(MethodFlags::SYNCHRONIZED, access.contains(Access::SYNCHRONIZED));
        flags.set(MethodFlags::CLASS_INITIALISER, declaration.is("<clinit>", "()V"));
        flags.set(MethodFlags::STEPPED, self.stepped);
        let body = if access.intersects(Access::NATIVE | Access::ABSTRACT) { Body::Native } else { Body::Bytecode };
        let shortcut = self.shortcuts.borrow().get(&record.method_name(position)).copied();
        let descriptor = declaration.method_type().ok()?;
        // SAFETY: the method goes into the record that holds its class and descriptor, and is dropped before them.
        Some(unsafe {
            Method::new(MethodSpec { host: position, class: &record.class, descriptor, flags, body, shortcut })
        })
    }

    /// A class and its superclasses, then their interfaces from the nearest.
    fn ancestry<'a>(&'a self, class: &'a Loaded) -> Vec<&'a Loaded> {
        let superclass = |class: &&Loaded| class.supertypes.first().map(|&id| self.by_id(id));
        let mut ancestry: Vec<&Loaded> = std::iter::successors(Some(class), superclass).collect();
        let mut next = 0;
        while let Some(&class) = ancestry.get(next) {
            for interface in class.supertypes.iter().skip(1).map(|&id| self.by_id(id)) {
                if !ancestry.iter().any(|known| known.class == interface.class) {
                    ancestry.push(interface);
                }
            }
            next += 1;
        }
        ancestry
    }

    /// The nearest method that has a body, or else the nearest abstract one.
    pub(super) fn find_method<'a>(&'a self, class: &'a Loaded, name: &Mutf8, descriptor: &Mutf8) -> Option<&'a Method> {
        let candidates = self.ancestry(class).into_iter().filter_map(|class| class.declared(name, descriptor));
        candidates.min_by_key(|method| self.access(method).contains(Access::ABSTRACT))
    }

    pub(super) fn access(&self, method: &Method) -> Access {
        self.record(method.class()).declaration(method.host()).map_or(Access::empty(), |method| method.flags())
    }

    /// The class that declares a field, the field's flags, and its offset.
    pub(super) fn find_field<'a>(
        &'a self,
        class: &'a Loaded,
        member: MemberRef<'_>,
    ) -> Option<(&'a Loaded, FieldFlags, u32)> {
        self.ancestry(class).into_iter().find_map(|class| {
            let mut fields = class.file()?.fields().zip(&class.offsets);
            let (field, &offset) = fields
                .find(|(field, _)| field.name() == Ok(member.name) && field.descriptor() == Ok(member.descriptor))?;
            Some((class, field.flags(), offset))
        })
    }
}
