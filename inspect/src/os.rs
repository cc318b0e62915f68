//! What the C library knows of the time, the machine and the process.

use std::ffi::CStr;
use std::mem::zeroed;
use std::time::{Duration, SystemTime};

/// Whose clocks a date is read from.
#[derive(Clone, Copy)]
pub enum Zone {
    Local,
    Utc,
}

pub fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

/// `time` as `strftime` formats it.
pub fn date(time: SystemTime, zone: Zone, format: &CStr) -> String {
    let (seconds, mut text) = (since_epoch(time).as_secs() as libc::time_t, [0u8; 64]);
    // SAFETY: all zeros is a valid `tm`, and each call writes only to the locals that it is given.
    let length = unsafe {
        let mut parts = zeroed();
        match zone {
            Zone::Local => libc::localtime_r(&seconds, &mut parts),
            Zone::Utc => libc::gmtime_r(&seconds, &mut parts),
        };
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &parts)
    };
    String::from_utf8_lossy(&text[..length]).into()
}

/// The clock of `System.nanoTime`.
pub fn monotonic_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The processor time that the process has used, in its own code and in the kernel.
pub fn processor_times() -> [Duration; 2] {
    // SAFETY: all zeros is a valid `rusage`, and the call only writes it.
    let usage = unsafe {
        let mut usage = zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
}

pub fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the call writes no more than the length that it is given.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into()
}

pub fn thread_id() -> i32 {
    // SAFETY: the call has no arguments, and cannot fail.
    unsafe { libc::gettid() }
}
