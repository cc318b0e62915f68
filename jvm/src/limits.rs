//! The process's resource limits.

/// `-XX:+MaxFDLimit`: raises the soft limit on file descriptors to the hard one. The usual 1,024 is too few for a server.
pub fn raise_descriptor_limit() {
    let hard_limit = get_limit(libc::RLIMIT_NOFILE).rlim_max;
    // SAFETY: it only reads the structure. If it fails the old limit stays.
    unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: hard_limit, rlim_max: hard_limit }) };
}

/// Whether `ulimit -d` or `ulimit -v` is set. These count memory that is mapped and never touched.
pub fn is_virtual_memory_limited() -> bool {
    [libc::RLIMIT_DATA, libc::RLIMIT_AS].into_iter().any(|resource| get_limit(resource).rlim_cur != libc::RLIM_INFINITY)
}

fn get_limit(resource: libc::__rlimit_resource_t) -> libc::rlimit {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: it only fills in the structure.
    unsafe { libc::getrlimit(resource, &mut limit) };
    limit
}
