//! Calls the JDK's own C code from a VM that is not HotSpot: `cargo run --example crc32 -- $JAVA_HOME`.

use std::error::Error;
use std::path::Path;

use cortado_native::toy::{Owner, ToyVm};
use cortado_native::{Function, SymbolImage, imports};

const CRC32: &str = "java/util/zip/CRC32";

extern "C" fn absent() -> ! {
    eprintln!("the library called a function of libjvm.so that this example does not have");
    std::process::exit(1)
}

fn checksum(jdk: &Path) -> Result<i32, Box<dyn Error>> {
    let libraries = jdk.join("lib");

    // The libraries do not load unless all that they import from libjvm.so exists, though a checksum uses none of it.
    let mut libjvm = SymbolImage::libjvm();
    for name in [imports(libraries.join("libjava.so"))?, imports(libraries.join("libzip.so"))?].concat() {
        if name.starts_with("JVM_") || name.starts_with("jio_") {
            libjvm.define(&name, Function::new(absent as _).ok_or("no address")?);
        }
    }

    let vm = ToyVm::new();
    // SAFETY: `absent` never returns, so its type does not matter, and the descriptor is the one in CRC32.java.
    unsafe {
        libjvm.load()?;
        vm.load(libraries.join("libzip.so"))?;
        vm.native(CRC32, Owner::Class, "updateBytes0", "(I[BII)I");
    }
    let crc: i32 =
        vm.run(|scope| scope.call_static(CRC32, "updateBytes0", "(I[BII)I", (0, b"123456789".to_vec(), 0, 9)))?;
    Ok(crc)
}

fn main() -> Result<(), Box<dyn Error>> {
    let jdk = std::env::args_os().nth(1).ok_or("give the folder of a JDK")?;
    checksum(jdk.as_ref()).map(|crc| println!("CRC-32 of 123456789: {crc:08x}"))
}

#[test]
fn it_gives_the_standard_check_value() {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let javac = std::env::split_paths(&path).find_map(|folder| folder.join("javac").canonicalize().ok());
    let home = std::env::var_os("JAVA_HOME").map(Into::into).or_else(|| Some(javac?.ancestors().nth(2)?.to_owned()));
    assert_eq!(checksum(&home.expect("a JDK in JAVA_HOME or on PATH")).unwrap() as u32, 0xcbf4_3926);
}
