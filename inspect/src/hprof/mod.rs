//! Heap dumps in HPROF, as VisualVM, Eclipse MAT and IntelliJ read them.
//!
//! An object's identifier is its address, and a class's is that of its `Class` object.

#[cfg(test)]
mod tests;
pub mod writer;

use std::collections::HashSet;
use std::io::{self, Write};
use std::time::SystemTime;

use foldhash::HashMap;
use runtime::heap::{Owner, Ref, ShapeId, Visitor};
use runtime::{Class, Env, Field, Frame, Kind, Mutf8, method_of_record, record};

use self::writer::{Body, HeapTag, Id, Tag, Writer, width};
use crate::peek::{Object, Stopped};
use crate::{jdk, names, os};

/// The empty stack trace, for where an object was made.
const NO_TRACE: u32 = 1;
const NO_FRAME: u32 = u32::MAX;
const NATIVE_LINE: i32 = -3;
const UNKNOWN_LINE: i32 = -1;
/// A static field that each class is given, as in HotSpot's dumps: an array of what the VM keeps alive for it.
const KEPT: &[u8] = b"<resolved_references>";

pub fn write(world: Stopped<'_>, threads: &[&Env], out: impl Write) -> io::Result<()> {
    let classes = world.universe().classes();
    let classes: Vec<_> = classes.into_iter().filter_map(|class| Some((class, world.mirror(class)?))).collect();
    let serials = classes.iter().zip(1..).map(|((_, mirror), serial)| (mirror.reference(), serial)).collect();
    let mut dump = Dump { world, out: Writer::new(out, os::since_epoch(SystemTime::now())), serials };
    let threads: Vec<_> = threads.iter().filter_map(|&env| Some((env, jdk::Thread::of(*world, env).0?))).collect();

    classes.iter().for_each(|(class, _)| dump.name_class(class));
    dump.out.record(Tag::Trace, Body::default().word(NO_TRACE).word(0).word(0));
    threads.iter().zip(1..).for_each(|((env, _), serial)| dump.stack_trace(env, serial));

    let mut kept = dump.roots();
    for &(class, mirror) in &classes {
        dump.class(class, mirror, kept.remove(&record(class).owner()).unwrap_or_default());
    }
    threads.iter().zip(1..).for_each(|(&(env, object), serial)| dump.thread_roots(env, object, serial));
    let mut sizes = HashMap::default();
    world.walk(|object| dump.object(object, &mut sizes));
    dump.out.finish()
}

struct Dump<'a, W> {
    world: Stopped<'a>,
    out: Writer<W>,
    /// Each class's number, by its `Class` object.
    serials: HashMap<Ref, u32>,
}

fn id(object: Option<Object<'_>>) -> Id {
    object.map_or(0, Object::address)
}

/// What the file holds for the bits of a field or element.
fn value(world: Stopped<'_>, kind: Kind, bits: u64) -> u64 {
    if kind == Kind::Reference { id(world.object(Ref::from_bits(bits as u32))) } else { bits }
}

impl<'a, W: Write> Dump<'a, W> {
    fn class_id(&self, class: &Class) -> Id {
        id(self.world.mirror(class))
    }

    fn serial(&self, class: &Class) -> u32 {
        self.world.mirror(class).and_then(|mirror| self.serials.get(&mirror.reference()).copied()).unwrap_or(0)
    }

    fn name_class(&mut self, class: &Class) {
        let name = self.out.string(class.name().as_bytes());
        let (serial, id) = (self.serial(class), self.class_id(class));
        self.out.record(Tag::LoadClass, Body::default().word(serial).id(id).word(NO_TRACE).id(name));
        self.out.string(KEPT);
        class.fields().iter().for_each(|field| _ = self.out.string(field.name().as_bytes()));
    }

    fn stack_trace(&mut self, env: &Env, thread: u32) {
        let mut trace = Body::default();
        trace.word(NO_TRACE + thread).word(thread).word(env.all_frames().count() as u32);
        for (frame, depth) in env.all_frames().zip(0..) {
            let Frame { method, .. } = frame;
            let file = names::source_file(method.class()).unwrap_or(Mutf8::new(b"Unknown Source"));
            let [name, descriptor, file] =
                [method.name(), method.descriptor(), file].map(|text| self.out.string(text.as_bytes()));
            let line = names::line_number(frame).map_or(UNKNOWN_LINE, i32::from);
            let line = if method.is_native() { NATIVE_LINE } else { line };
            let (id, class) = (Id::from(thread) << 32 | depth, self.serial(method.class()));
            self.out.record(
                Tag::Frame,
                Body::default().id(id).id(name).id(descriptor).id(file).word(class).word(line as u32),
            );
            trace.id(id);
        }
        self.out.record(Tag::Trace, &mut trace);
    }

    /// Writes the VM's lasting roots. Those that die with a loader are no roots to a leak hunter, and are given back.
    fn roots(&mut self) -> HashMap<Owner, Vec<Object<'a>>> {
        let mut kept = HashMap::<_, Vec<_>>::default();
        let world = self.world;
        world.vm().heap().for_each_root(|owner, object| match world.object(object) {
            Some(object) if owner != Owner::IMMORTAL => kept.entry(owner).or_default().push(object),
            Some(class) if self.serials.contains_key(&object) => {
                _ = self.out.heap(HeapTag::StickyClass, class.address())
            }
            Some(object) => _ = self.out.heap(HeapTag::OtherRoot, object.address()),
            None => {}
        });
        kept
    }

    fn class(&mut self, class: &Class, mirror: Object<'a>, mut kept: Vec<Object<'a>>) {
        let world = self.world;
        // The format has no room for a `Class` object's own fields.
        let own = mirror.fields().filter(|(field, _)| field.kind() == Kind::Reference);
        kept.extend(own.filter_map(|(_, bits)| world.object(Ref::from_bits(bits as u32))));
        let universe = world.vm().universe();
        let array_class = universe.find_loaded(universe.boot(), Mutf8::new(b"[Ljava/lang/Object;"));
        let array_class = array_class.map(|class| self.class_id(class)).filter(|_| !kept.is_empty());
        // No object starts inside another.
        let kept_id = mirror.address() + 8;

        let named = |field: &Field| (self.out.string(field.name().as_bytes()), field.kind());
        let fields: Vec<_> = class.fields().iter().map(named).zip(class.fields()).collect();
        let (statics, instance): (Vec<_>, Vec<_>) = fields.into_iter().partition(|(_, field)| field.is_static());
        let mut statics: Vec<_> = statics
            .iter()
            .map(|&((name, kind), field)| (name, kind, value(world, kind, world.static_bits(field))))
            .collect();
        if array_class.is_some() && statics.len() < u16::MAX.into() {
            statics.push((self.out.string(KEPT), Kind::Reference, kept_id));
        }

        let superclass = class.superclass().map_or(0, |superclass| self.class_id(superclass));
        let body = self.out.heap(HeapTag::Class, mirror.address());
        body.word(NO_TRACE).id(superclass).id(id(world.loader(class.loader())));
        // The signers, the protection domain, two reserved identifiers, and after the size an empty constant pool.
        body.id(0).id(id(mirror.object("protectionDomain"))).id(0).id(0).word(fields_size(class)).count(0);
        body.count(statics.len());
        statics.iter().for_each(|&(name, kind, bits)| _ = body.id(name).kind(kind).value(kind, bits));
        body.count(instance.len());
        instance.iter().for_each(|&((name, kind), _)| _ = body.id(name).kind(kind));
        if let Some(class) = array_class {
            self.out.array(kept_id, NO_TRACE, class, Kind::Reference, kept.iter().map(|object| object.address()));
        }
    }

    fn thread_roots(&mut self, env: &Env, object: Object<'_>, serial: u32) {
        self.out.heap(HeapTag::Thread, object.address()).word(serial).word(NO_TRACE + serial);
        let mut seen = HashSet::from([Ref::NULL, object.reference()]);
        let mut root = |tag, depth, object| {
            if seen.insert(object) || matches!(tag, HeapTag::JavaFrame) && !object.is_null() {
                self.out.heap(tag, id(self.world.object(object))).word(serial).word(depth);
            }
        };
        for (frame, depth) in env.all_raw_frames().zip(0..) {
            // SAFETY: the thread is stopped.
            unsafe { frame.for_each_reference(|object| root(HeapTag::JavaFrame, depth, object)) };
            // SAFETY: the frame is one of this VM's.
            let class = unsafe { method_of_record(frame.method()) }.class();
            // A running method keeps its class loaded.
            self.world.mirror(class).filter(|_| record(class).owner() != Owner::IMMORTAL).into_iter().for_each(
                |mirror| {
                    root(HeapTag::JavaFrame, depth, mirror.reference());
                },
            );
        }
        let mut rest = Roots(Vec::new());
        // SAFETY: both are only read.
        let (thread, jni) = unsafe { (env.thread(), env.jni()) };
        // SAFETY: the thread is stopped, and the visitor changes nothing.
        unsafe { thread.visit_roots(&mut rest) };
        jni.stack().for_each_slot(|bits| rest.0.push(Ref::from_bits(*bits)));
        rest.0.into_iter().for_each(|object| root(HeapTag::JniLocal, NO_FRAME, object));
        for held in thread.locks().iter().filter(|held| !held.nested) {
            self.out.heap(HeapTag::Monitor, id(self.world.object(held.object)));
        }
    }

    fn object(&mut self, object: Object<'_>, sizes: &mut HashMap<ShapeId, Option<u32>>) {
        let (world, class) = (self.world, object.class());
        let class_id = self.class_id(class);
        if let Some((component, elements)) = class.component().zip(object.elements()) {
            let kind = component.kind();
            return self.out.array(
                object.address(),
                NO_TRACE,
                class_id,
                kind,
                elements.map(|bits| value(world, kind, bits)),
            );
        }
        // Each `Class` object has a shape of its own, and those of classes have been written as such.
        let size = || (!self.serials.contains_key(&object.reference())).then(|| fields_size(class));
        if let Some(size) = *sizes.entry(object.shape()).or_insert_with(size) {
            let body = self.out.heap(HeapTag::Instance, object.address()).word(NO_TRACE).id(class_id).word(size);
            object.fields().for_each(|(field, bits)| _ = body.value(field.kind(), value(world, field.kind(), bits)));
        }
    }
}

/// The bytes that an instance's fields take in the file.
fn fields_size(class: &Class) -> u32 {
    let fields = class.supers().flat_map(Class::fields).filter(|field| !field.is_static());
    fields.map(|field| width(field.kind()) as u32).sum()
}

struct Roots(Vec<Ref>);

impl Visitor for Roots {
    fn visit(&mut self, slot: &mut Ref) {
        self.0.push(*slot);
    }
}
