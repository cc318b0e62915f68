//! The `JNIEnv` table, laid out at compile time by the offsets that `jni_sys` gives.

use std::any::TypeId;
use std::mem::offset_of;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::{Mutex, PoisonError};

use jni_sys::JNINativeInterface__24 as Layout;

use super::calls::{List, Values};
use super::{Ref, Value, arrays, buffers, calls, classes, exceptions, fields, free, references, strings};
use crate::Host;
use crate::value::Primitive;

const RESERVED: usize = 4;
const ENTRY_COUNT: usize = size_of::<Layout>() / size_of::<usize>();

struct Table([*const (); ENTRY_COUNT]);

/// The table that C sees. It is writable, because some libraries keep their own data in its reserved entries.
#[repr(transparent)]
pub(crate) struct SharedTable([AtomicPtr<()>; ENTRY_COUNT]);

impl SharedTable {
    /// The one table of all environments that are connected to an `H`.
    pub fn get_for_host<H: Host + 'static>() -> &'static SharedTable {
        static TABLES: Mutex<Vec<(TypeId, &'static SharedTable)>> = Mutex::new(Vec::new());
        let mut tables = TABLES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, table)) = tables.iter().find(|(host, _)| *host == TypeId::of::<H>()) {
            return table;
        }
        let entries = const { Table::new::<H>() }.0.map(|entry| AtomicPtr::new(entry.cast_mut()));
        let table = Box::leak(Box::new(SharedTable(entries)));
        tables.push((TypeId::of::<H>(), table));
        table
    }
}

/// Puts functions in a table from the named entry on. `Name[n]` starts `n` entries after it.
macro_rules! install {
    ($table:ident; $($name:ident $([$skip:expr])? = $($function:expr),+;)*) => {$({
        let first = offset_of!(Layout, $name) / size_of::<usize>() $(+ $skip)?;
        $table.put(first, &[$($function as *const ()),+]);
    })*};
}

impl Table {
    /// The table for environments that are connected to an `H`.
    const fn new<H: Host>() -> Self {
        let mut table = Table([ptr::null(); ENTRY_COUNT]);
        install! { table;
            GetVersion = classes::version;
            GetJavaVM = classes::java_vm;
            DefineClass = classes::define;
            FindClass = classes::find;
            GetSuperclass = classes::superclass;
            IsAssignableFrom = classes::is_assignable;
            GetModule = classes::module;
            AllocObject = classes::allocate;
            GetObjectClass = classes::class_of;
            IsInstanceOf = classes::is_instance;
            IsVirtualThread = classes::is_virtual_thread;
            MonitorEnter = classes::monitor_enter;
            MonitorExit = classes::monitor_exit;
            GetMethodID = classes::method::<false>;
            GetStaticMethodID = classes::method::<true>;
            GetFieldID = classes::field::<false>;
            GetStaticFieldID = classes::field::<true>;
            ToReflectedMethod = classes::reflect_method;
            ToReflectedField = classes::reflect_field;
            FromReflectedMethod = classes::unreflect_method;
            FromReflectedField = classes::unreflect_field;
            RegisterNatives = classes::register;
            UnregisterNatives = classes::unregister;

            NewObject = calls::new_object_variadic, calls::new_object::<List>, calls::new_object::<Values>;

            Throw = exceptions::throw;
            ThrowNew = exceptions::throw_new;
            ExceptionOccurred = exceptions::occurred;
            ExceptionCheck = exceptions::check::<H>;
            ExceptionDescribe = exceptions::describe;
            ExceptionClear = exceptions::clear;
            FatalError = exceptions::fatal_error;

            EnsureLocalCapacity = references::ensure_capacity;
            PushLocalFrame = references::push_frame;
            PopLocalFrame = references::pop_frame;
            NewLocalRef = references::new_local;
            DeleteLocalRef = references::delete_local::<H>;
            NewGlobalRef = references::new_global::<false>;
            NewWeakGlobalRef = references::new_global::<true>;
            DeleteGlobalRef = references::delete_global;
            DeleteWeakGlobalRef = references::delete_global;
            IsSameObject = references::is_same;
            GetObjectRefType = references::kind;

            NewString = strings::new;
            NewStringUTF = strings::new_from_utf;
            GetStringLength = strings::len;
            GetStringUTFLength = strings::utf_len;
            GetStringUTFLengthAsLong = strings::utf_len_as_long;
            GetStringChars = strings::chars;
            GetStringCritical = strings::chars;
            GetStringUTFChars = strings::utf_chars;
            ReleaseStringChars = free;
            ReleaseStringCritical = free;
            ReleaseStringUTFChars = free;
            GetStringRegion = strings::get_region;
            GetStringUTFRegion = strings::get_utf_region;

            GetArrayLength = arrays::len::<H>;
            NewObjectArray = arrays::new_of_objects;
            GetObjectArrayElement = arrays::get_element::<H>;
            SetObjectArrayElement = arrays::set_element;
            GetPrimitiveArrayCritical = arrays::get_critical::<H>;
            ReleasePrimitiveArrayCritical = arrays::release_critical::<H>;

            NewDirectByteBuffer = buffers::new;
            GetDirectBufferAddress = buffers::address;
            GetDirectBufferCapacity = buffers::capacity;
        }
        // Each family lists its types in this order.
        table.value::<H, Ref>(0);
        install! { table; GetObjectField[0] = fields::get::<H, Ref, false>; }
        table.primitive::<H, u8>(0);
        table.primitive::<H, i8>(1);
        table.primitive::<H, u16>(2);
        table.primitive::<H, i16>(3);
        table.primitive::<H, i32>(4);
        table.primitive::<H, i64>(5);
        table.primitive::<H, f32>(6);
        table.primitive::<H, f64>(7);
        table.result::<()>(9);
        table.complete()
    }

    /// The functions for a type that methods return. Each comes in three forms: variadic, `V` and `A`.
    const fn result<T: Value>(&mut self, n: usize) {
        use calls::*;
        install! { self;
            CallObjectMethod[3 * n] = call_virtual_variadic::<T>, call_virtual::<T, List>, call_virtual::<T, Values>;
            CallStaticObjectMethod[3 * n] = call_static_variadic::<T>, call_static::<T, List>, call_static::<T, Values>;
            CallNonvirtualObjectMethod[3 * n] =
                call_nonvirtual_variadic::<T>, call_nonvirtual::<T, List>, call_nonvirtual::<T, Values>;
        }
    }

    /// The functions for a type that fields have too.
    const fn value<H: Host, T: Value>(&mut self, n: usize) {
        self.result::<T>(n);
        install! { self;
            SetObjectField[n] = fields::set::<H, T, false>;
            GetStaticObjectField[n] = fields::get::<H, T, true>;
            SetStaticObjectField[n] = fields::set::<H, T, true>;
        }
    }

    /// The functions for a primitive type, which has arrays of its own too.
    const fn primitive<H: Host, T: Primitive + Default>(&mut self, n: usize) {
        self.value::<H, T>(1 + n);
        install! { self;
            GetBooleanField[n] = fields::peek::<H, T>;
            NewBooleanArray[n] = arrays::new::<T>;
            GetBooleanArrayElements[n] = arrays::get_elements::<T>;
            ReleaseBooleanArrayElements[n] = arrays::release_elements::<T>;
            GetBooleanArrayRegion[n] = arrays::get_region::<H, T>;
            SetBooleanArrayRegion[n] = arrays::set_region::<H, T>;
        }
    }

    const fn put(&mut self, first: usize, functions: &[*const ()]) {
        let mut index = 0;
        while index < functions.len() {
            assert!(self.0[first + index].is_null(), "an entry of the JNI table is set twice");
            self.0[first + index] = functions[index];
            index += 1;
        }
    }

    const fn complete(self) -> Self {
        let mut index = RESERVED;
        while index < self.0.len() {
            assert!(!self.0[index].is_null(), "an entry of the JNI table is missing");
            index += 1;
        }
        self
    }
}
