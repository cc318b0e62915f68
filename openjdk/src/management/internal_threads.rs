//! `sun.management.HotspotThread`: the process's threads that run no Java code, such as the compiler's.

use std::fs;

use runtime::{Env, NativeTable, Obj, Result, natives};

pub const INTERNAL_THREADS: NativeTable = natives! {
    "getInternalThreadCount" => |env: &Env| list_internal_threads(env).len() as i32,
    "getInternalThreadTimes0" => fill_thread_times,
};

/// The name of each internal thread, and its CPU time in nanoseconds or -1.
fn list_internal_threads(env: &Env) -> Vec<(String, i64)> {
    // SAFETY: it only reads the other threads' handles.
    let java_ids: Vec<_> = unsafe { env.with_all_threads(|all| all.iter().map(|it| it.handle().os_id()).collect()) };
    let describe_task = |task: fs::DirEntry| {
        let id: i32 = task.file_name().to_str()?.parse().ok().filter(|id| !java_ids.contains(id))?;
        let name = fs::read_to_string(task.path().join("comm")).ok()?;
        let statistics = fs::read_to_string(task.path().join("schedstat")).unwrap_or_default();
        let cpu_time = statistics.split(' ').next().and_then(|nanos| nanos.parse().ok());
        Some((format!("{}#{id}", name.trim_end()), cpu_time.unwrap_or(-1)))
    };
    env.outside(|| fs::read_dir("/proc/self/task").into_iter().flatten().flatten().filter_map(describe_task).collect())
}

/// Fills the parallel arrays `names` and `times`, and returns the number of entries.
fn fill_thread_times(env: &Env, _: Obj<'_>, names: Obj<'_>, times: Obj<'_>) -> Result<i32> {
    let mut threads = list_internal_threads(env);
    threads.truncate(env.array_length(names).unwrap_or(0));
    for (index, (name, cpu_time)) in threads.iter().enumerate() {
        env.set_element(names, index, env.new_string(name)?.into())?;
        env.set_element(times, index, (*cpu_time).into())?;
    }
    Ok(threads.len() as i32)
}
