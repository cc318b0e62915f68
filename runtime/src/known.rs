//! Classes and members of the boot library that Rust code names in `static`s. Each VM finds them on first use.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use classfile::Mutf8;

use crate::{Class, Env, Field, JavaType, Method, Obj, Result, Value};

/// How many `static`s a process may use. Those past it still work, but are looked up each time.
const CAPACITY: usize = 512;

/// One VM's answers, by [`Key`].
pub(crate) struct KnownTable([AtomicPtr<()>; CAPACITY]);

impl KnownTable {
    pub fn new() -> Self {
        Self([const { AtomicPtr::new(ptr::null_mut()) }; CAPACITY])
    }
}

/// A place in every [`KnownTable`], which is for a `T`. It is handed out on first use.
#[derive(Debug)]
struct Key<T>(AtomicUsize, PhantomData<fn() -> T>);

impl<T> Key<T> {
    const fn new() -> Self {
        Self(AtomicUsize::new(0), PhantomData)
    }

    /// A key that has no place yet reads place 0, which stays empty.
    #[inline]
    fn get_or_find<'a, E>(&self, env: &'a Env, find: impl FnOnce() -> Result<&'a T, E>) -> Result<&'a T, E> {
        let cell = env.vm().known.0.get(self.0.load(Ordering::Relaxed));
        // SAFETY: only this key stores here, and it stores records of the boot loader, which last as long as the VM.
        let known = cell.and_then(|cell| unsafe { cell.load(Ordering::Acquire).cast::<T>().as_ref() });
        known.map_or_else(|| self.find(env, find), Ok)
    }

    #[cold]
    fn find<'a, E>(&self, env: &'a Env, find: impl FnOnce() -> Result<&'a T, E>) -> Result<&'a T, E> {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        if self.0.load(Ordering::Relaxed) == 0 {
            let fresh = NEXT.fetch_add(1, Ordering::Relaxed);
            let _ = self.0.compare_exchange(0, fresh, Ordering::Relaxed, Ordering::Relaxed);
        }
        let Some(cell) = env.vm().known.0.get(self.0.load(Ordering::Relaxed)) else { return find() };
        find().inspect(|&found| cell.store(ptr::from_ref(found).cast_mut().cast(), Ordering::Release))
    }
}

/// A class of the boot loader, by internal name.
#[derive(Debug)]
pub struct KnownClass {
    name: &'static str,
    key: Key<Class>,
}

impl KnownClass {
    /// Names a class, such as `java/lang/String`.
    pub const fn new(name: &'static str) -> Self {
        Self { name, key: Key::new() }
    }

    /// The internal name.
    pub fn name(&self) -> &'static Mutf8 {
        Mutf8::new(self.name.as_bytes())
    }

    /// Loads the class.
    pub fn get<'a>(&self, env: &'a Env) -> Result<&'a Class> {
        self.key.get_or_find(env, || env.boot_class(self.name))
    }

    /// The class, if [`get`](Self::get) has found it before. It never collects.
    #[inline]
    pub fn if_found<'a>(&self, env: &'a Env) -> Option<&'a Class> {
        self.key.get_or_find(env, || Err(())).ok()
    }

    /// Loads and initialises the class.
    pub fn initialised<'a>(&self, env: &'a Env) -> Result<&'a Class> {
        let class = self.get(env)?;
        env.initialise(class)?;
        Ok(class)
    }

    /// Makes an instance without running a constructor.
    pub fn allocate<'a>(&self, env: &'a Env) -> Result<Obj<'a>> {
        env.allocate(self.get(env)?)
    }

    /// Whether `class` is this one. Nothing is loaded.
    pub fn is(&self, class: &Class) -> bool {
        class.name() == self.name() && class.loader().is_boot()
    }

    /// Whether `class` is this one or a subclass. Nothing is loaded.
    pub fn is_superclass_of(&self, class: &Class) -> bool {
        class.supers().any(|class| self.is(class))
    }
}

/// A field of type `T` that a [`KnownClass`] declares, or that the VM has added to it.
///
/// Using it never collects. It panics if the library has no such field, or the object is of another class.
#[derive(Debug)]
pub struct KnownField<T> {
    class: &'static KnownClass,
    name: &'static str,
    key: Key<Field>,
    value: PhantomData<fn() -> T>,
}

impl<T: JavaType> KnownField<T> {
    /// Names a field.
    pub const fn new(class: &'static KnownClass, name: &'static str) -> Self {
        Self { class, name, key: Key::new(), value: PhantomData }
    }

    /// The field's record. Its class must have been loaded.
    #[inline]
    pub fn field<'a>(&self, env: &'a Env) -> &'a Field {
        let found = self.key.get_or_find(env, || {
            let universe = env.vm().universe();
            let class = universe.find_loaded(universe.boot(), self.class.name()).ok_or(())?;
            class
                .field_named(self.name)
                .or_else(|| class.extra_field(self.name))
                .filter(|field| field.kind() == T::KIND)
                .ok_or(())
        });
        found.unwrap_or_else(|()| panic!("the class library has no {} {}.{}", T::KIND, self.class.name, self.name))
    }

    /// Reads the field of `holder`, which is the mirror for a static one.
    #[inline]
    pub fn get<'a>(&self, env: &'a Env, holder: Obj<'_>) -> T::Value<'a> {
        let offset = env.locate_field(holder, self.field(env));
        // SAFETY: the holder has the field, and the field is a `T`.
        unsafe { T::from_slot(env, env.load(env.raw(holder), offset, T::KIND)) }
    }

    /// Writes the field of `holder`, which is the mirror for a static one.
    #[inline]
    pub fn set<'v>(&self, env: &Env, holder: Obj<'_>, value: impl Into<T::Value<'v>>) {
        let value: Value<'_> = value.into().into();
        // SAFETY: the field is a `T`.
        unsafe { env.write_field(holder, self.field(env), T::KIND, value.to_slot(env)) }
    }
}

/// A method or constructor that a [`KnownClass`] declares.
#[derive(Debug)]
pub struct KnownMethod {
    class: &'static KnownClass,
    name: &'static str,
    descriptor: &'static str,
    key: Key<Method>,
}

impl KnownMethod {
    /// Names a method.
    pub const fn new(class: &'static KnownClass, name: &'static str, descriptor: &'static str) -> Self {
        Self { class, name, descriptor, key: Key::new() }
    }

    /// The method's record.
    pub fn get<'a>(&self, env: &'a Env) -> Result<&'a Method> {
        self.key.get_or_find(env, || env.declared_method(self.class.get(env)?, self.name, self.descriptor))
    }

    /// Calls it as [`Env::invoke`] does.
    pub fn call<'a>(&self, env: &'a Env, arguments: &[Value<'_>]) -> Result<Value<'a>> {
        env.invoke(self.get(env)?, arguments)
    }

    /// Makes an object with this constructor.
    pub fn construct<'a>(&self, env: &'a Env, arguments: &[Value<'_>]) -> Result<Obj<'a>> {
        env.construct(self.get(env)?, arguments)
    }
}

/// Declares a module with a [`KnownClass`] named `CLASS`, and [`KnownField`]s and [`KnownMethod`]s of it.
///
/// ```
/// cortado_runtime::known! {
///     mod integer = "java/lang/Integer" {
///         VALUE: i32 = "value";
///         PARSE = "parseInt" "(Ljava/lang/String;)I";
///     }
/// }
/// ```
#[macro_export]
macro_rules! known {
    ($($visibility:vis mod $module:ident = $class:literal {
        $($member:ident $(: $type:ident)? = $name:literal $($descriptor:literal)?;)*
    })*) => {$(
        $visibility mod $module {
            #[allow(unused_imports)]
            use $crate::Reference;

            pub static CLASS: $crate::KnownClass = $crate::KnownClass::new($class);
            $($crate::known!(@member $member $(: $type)? = $name $($descriptor)?);)*
        }
    )*};
    (@member $member:ident: $type:ident = $name:literal) => {
        pub static $member: $crate::KnownField<$type> = $crate::KnownField::new(&CLASS, $name);
    };
    (@member $member:ident = $name:literal $descriptor:literal) => {
        pub static $member: $crate::KnownMethod = $crate::KnownMethod::new(&CLASS, $name, $descriptor);
    };
}
