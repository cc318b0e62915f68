//! The HPROF 1.0.2 file format: big-endian records, with 8-byte identifiers.

use std::collections::HashMap;
use std::io::{self, Write};
use std::time::Duration;

use runtime::Kind;

/// Names an object, a string or a frame. 0 is null.
pub type Id = u64;

pub const MAGIC: &[u8] = b"JAVA PROFILE 1.0.2\0";
/// The format's number for the type of a reference.
pub const REFERENCE: u8 = 2;

/// Small heap records are gathered into segments of about this size.
const SEGMENT_SIZE: usize = 1 << 20;

#[derive(Clone, Copy)]
pub enum Tag {
    Utf8 = 0x01,
    LoadClass = 0x02,
    Frame = 0x04,
    Trace = 0x05,
    Segment = 0x1c,
    End = 0x2c,
}

/// The records inside a segment.
#[derive(Clone, Copy)]
pub enum HeapTag {
    JniLocal = 0x02,
    JavaFrame = 0x03,
    StickyClass = 0x05,
    Monitor = 0x07,
    Thread = 0x08,
    Class = 0x20,
    Instance = 0x21,
    ObjectArray = 0x22,
    PrimitiveArray = 0x23,
    OtherRoot = 0xff,
}

/// The body of a record.
#[derive(Default)]
pub struct Body(Vec<u8>);

impl Body {
    pub fn count(&mut self, count: usize) -> &mut Self {
        self.value(Kind::Short, count as u64)
    }

    pub fn word(&mut self, word: u32) -> &mut Self {
        self.bytes(&word.to_be_bytes())
    }

    pub fn id(&mut self, id: Id) -> &mut Self {
        self.bytes(&id.to_be_bytes())
    }

    pub fn kind(&mut self, kind: Kind) -> &mut Self {
        self.bytes(&[match kind {
            Kind::Reference | Kind::Void => REFERENCE,
            Kind::Boolean => 4,
            Kind::Char => 5,
            Kind::Float => 6,
            Kind::Double => 7,
            Kind::Byte => 8,
            Kind::Short => 9,
            Kind::Int => 10,
            Kind::Long => 11,
        }])
    }

    #[inline]
    pub fn value(&mut self, kind: Kind, bits: u64) -> &mut Self {
        match width(kind) {
            1 => self.bytes(&[bits as u8]),
            2 => self.bytes(&(bits as u16).to_be_bytes()),
            4 => self.word(bits as u32),
            _ => self.id(bits),
        }
    }

    #[inline]
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }
}

/// The bytes that a value takes in the file.
#[inline]
pub fn width(kind: Kind) -> usize {
    if kind == Kind::Reference { size_of::<Id>() } else { kind.size() }
}

/// Writes nothing more after an error, which [`Writer::finish`] then gives.
pub struct Writer<W> {
    out: io::Result<W>,
    strings: HashMap<Vec<u8>, Id>,
    segment: Body,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W, since_epoch: Duration) -> Self {
        let mut writer = Self { out: Ok(out), strings: HashMap::new(), segment: Body::default() };
        let millis = since_epoch.as_millis() as u64;
        writer.emit(Body::default().bytes(MAGIC).word(size_of::<Id>() as u32).id(millis));
        writer
    }

    /// Readers expect all of these before the first heap record.
    pub fn record(&mut self, tag: Tag, body: &mut Body) {
        self.start(tag, body.0.len());
        self.emit(body);
    }

    pub fn string(&mut self, text: &[u8]) -> Id {
        self.strings.get(text).copied().unwrap_or_else(|| {
            let id = self.strings.len() as Id + 1;
            self.record(Tag::Utf8, Body::default().id(id).bytes(text));
            self.strings.insert(text.into(), id);
            id
        })
    }

    /// Starts a heap record about `object`, for the caller to complete.
    pub fn heap(&mut self, tag: HeapTag, object: Id) -> &mut Body {
        if self.segment.0.len() >= SEGMENT_SIZE {
            self.end_segment();
        }
        self.segment.bytes(&[tag as u8]).id(object)
    }

    /// `class` matters only for references. A record's length has 32 bits, so elements past 4 GB are left out.
    pub fn array(
        &mut self,
        object: Id,
        trace: u32,
        class: Id,
        kind: Kind,
        elements: impl ExactSizeIterator<Item = u64>,
    ) {
        let length = elements.len().min((u32::MAX as usize - 2 * SEGMENT_SIZE) / width(kind));
        if kind == Kind::Reference {
            self.heap(HeapTag::ObjectArray, object).word(trace).word(length as u32).id(class);
        } else {
            self.heap(HeapTag::PrimitiveArray, object).word(trace).word(length as u32).kind(kind);
        }
        let size = length * width(kind);
        if size < SEGMENT_SIZE {
            return elements.for_each(|bits| _ = self.segment.value(kind, bits));
        }
        // The VM may be out of memory, so a large array is never copied whole.
        self.start(Tag::Segment, self.segment.0.len() + size);
        let mut piece = std::mem::take(&mut self.segment);
        for bits in elements.take(length) {
            if piece.value(kind, bits).0.len() >= SEGMENT_SIZE {
                self.emit(&mut piece);
            }
        }
        self.emit(&mut piece);
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.end_segment();
        self.start(Tag::End, 0);
        self.out?.flush()
    }

    fn end_segment(&mut self) {
        let mut segment = std::mem::take(&mut self.segment);
        if !segment.0.is_empty() {
            self.record(Tag::Segment, &mut segment);
        }
        self.segment = segment;
    }

    fn start(&mut self, tag: Tag, length: usize) {
        self.emit(Body::default().bytes(&[tag as u8]).word(0).word(length as u32));
    }

    fn emit(&mut self, body: &mut Body) {
        if let Ok(Err(error)) = self.out.as_mut().map(|out| out.write_all(&body.0)) {
            self.out = Err(error);
        }
        body.0.clear();
    }
}
