//! Fills `corpus/` with generated classes, and with jars and images that hold one.

use std::fs;
use std::io::{Cursor, Read, Write};
use std::path::Path;

use classfile::{ClassBuilder, Version};
use cortado_fuzz::CLASS;
use flate2::{Compression, read::ZlibEncoder};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

fn main() {
    let mut classes = samples(classfile::testing::class_file());
    for release in [1, 5, 6, 8, 17] {
        classes.extend(samples(verify::strategy::well_typed_class(Version::java(release))));
    }
    save("classfile", &classes);
    save("verify", &classes);

    let class = ClassBuilder::new(CLASS, Version::java(17)).finish().unwrap();
    let (stored, zip64) =
        (jar(&class, CompressionMethod::Stored, false), jar(&class, CompressionMethod::Deflated, true));
    save("jar", &[[b"#!/bin/sh\n", &stored[..]].concat(), stored, zip64]);
    let mut deflated = Vec::new();
    ZlibEncoder::new(&class[..], Compression::fast()).read_to_end(&mut deflated).unwrap();
    let size = class.len();
    save(
        "jimage",
        &[image(&class, None), image(&deflated, Some(("zip", size))), image(&class, Some(("compact-cp", size)))],
    );
}

fn samples(strategy: impl Strategy<Value = Vec<u8>>) -> Vec<Vec<u8>> {
    let mut runner = TestRunner::deterministic();
    (0..20).map(|_| strategy.new_tree(&mut runner).unwrap().current()).filter(|class| class.len() < 4096).collect()
}

fn save(target: &str, seeds: &[Vec<u8>]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&folder).unwrap();
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
    }
}

fn jar(class: &[u8], method: CompressionMethod, zip64: bool) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    if zip64 {
        zip.set_raw_zip64_extensible_data_sector(Box::default());
    }
    for (name, bytes) in [
        ("META-INF/MANIFEST.MF".into(), &b"Multi-Release: tr\r\n ue\r\n\r\n"[..]),
        (format!("{CLASS}.class"), class),
        (format!("META-INF/versions/11/{CLASS}.class"), class),
    ] {
        zip.start_file(name, SimpleFileOptions::default().compression_method(method).large_file(zip64)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// An image of one slot, for `/m/p/Sample.class`. `compressed` gives a compressor's name and the size before it ran.
fn image(body: &[u8], compressed: Option<(&str, usize)>) -> Vec<u8> {
    const STRINGS: &str = "\0m\0p\0Sample\0class\0zip\0compact-cp\0";
    let string = |text: &str| STRINGS.find(&format!("\0{text}\0")).unwrap() + 1;
    let words = |words: &[usize]| words.iter().flat_map(|&word| (word as u32).to_ne_bytes()).collect::<Vec<_>>();
    let layer = compressed.map(|(name, size)| words(&[0xCAFE_FAFA, body.len(), 0, size, 0, string(name), 0]));
    let contents = layer.map_or(body.to_vec(), |header| [&header, &[1][..], body].concat());
    let sizes = compressed.map_or([0, body.len()], |(_, size)| [contents.len(), size]);
    let values = ["m", "p", "Sample", "class"].map(string).into_iter().chain([0]).chain(sizes);
    let attributes = values.zip(1..).flat_map(|(value, kind)| [kind << 3 | 1, (value >> 8) as u8, value as u8]);
    let location: Vec<u8> = attributes.chain([0]).collect();
    let index = words(&[0xCAFE_DADA, 0x1_0000, 0, 1, 1, location.len(), STRINGS.len(), !0, 0]);
    [index, location, STRINGS.into(), contents].concat()
}
