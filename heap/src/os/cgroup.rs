//! The limits that Linux's control groups, of version 1 or 2, put on a process.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Version 1 shows "no limit" as a number near `i64::MAX`.
const UNLIMITED: u64 = 1 << 62;

/// The groups that a process is in. Each query reads the limits anew.
#[derive(Debug)]
pub(super) struct Cgroups {
    memory: Option<Group>,
    cpu: Option<Group>,
}

/// A group in the hierarchy that has one controller.
#[derive(Debug)]
struct Group {
    is_version_1: bool,
    is_read_only: bool,
    mount_point: PathBuf,
    /// Relative to `mount_point`.
    path: PathBuf,
}

impl Cgroups {
    /// Finds the groups from the files `cgroup` and `mountinfo` in `process_directory`, normally `/proc/self`.
    pub fn find(process_directory: &Path) -> Cgroups {
        let [memberships, mounts] = ["cgroup", "mountinfo"].map(|name| read_text(&process_directory.join(name)));
        // On a hybrid system, a controller that version 1 has is missing from version 2.
        let find_group =
            |name| Group::find(&memberships, &mounts, Some(name)).or_else(|| Group::find(&memberships, &mounts, None));
        Cgroups { memory: find_group("memory"), cpu: find_group("cpu") }
    }

    /// The lowest memory limit of the group and its ancestors, in bytes.
    pub fn read_memory_limit(&self) -> Option<u64> {
        let group = self.memory.as_ref()?;
        let file_name = if group.is_version_1 { "memory.limit_in_bytes" } else { "memory.max" };
        let limits = group.list_directories().filter_map(|directory| read_number(&directory.join(file_name)));
        limits.chain(group.read_hierarchical_limit()).min().filter(|&limit| limit < UNLIMITED)
    }

    /// The lowest CPU quota of the group and its ancestors, rounded up to whole processors.
    pub fn read_processor_quota(&self) -> Option<usize> {
        let group = self.cpu.as_ref()?;
        let read_quota = |directory: PathBuf| {
            let (quota, period) = if group.is_version_1 {
                (read_number(&directory.join("cpu.cfs_quota_us"))?, read_number(&directory.join("cpu.cfs_period_us"))?)
            } else {
                let text = read_text(&directory.join("cpu.max"));
                let (quota, period) = text.trim().split_once(' ')?;
                (quota.parse().ok()?, period.parse().ok()?)
            };
            (quota > 0 && period > 0).then(|| quota.div_ceil(period) as usize)
        };
        group.list_directories().filter_map(read_quota).min()
    }

    /// Whether the groups are mounted read-only or set limits, as a container's are.
    pub fn is_container(&self) -> bool {
        [&self.memory, &self.cpu].into_iter().flatten().any(|group| group.is_read_only)
            || self.read_memory_limit().is_some()
            || self.read_processor_quota().is_some()
    }
}

impl Group {
    /// The group in the version 1 hierarchy of `controller`, or with `None` in the version 2 hierarchy.
    fn find(memberships: &str, mounts: &str, controller: Option<&str>) -> Option<Group> {
        let has_item = |list: &str, name: &str| list.split(',').any(|item| item == name);
        // Each line is `id:controllers:path`.
        let group_path = memberships.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            has_item(controllers, controller.unwrap_or("")).then(|| Path::new(path))
        })?;
        // Each line is `id parent device root mount-point options ... - type source superblock-options`.
        let candidates = mounts.lines().filter_map(|line| {
            let (mount, file_system) = line.split_once(" - ")?;
            let (kind, options) = (file_system.split(' ').next()?, file_system.rsplit(' ').next()?);
            controller.map_or(kind == "cgroup2", |name| kind == "cgroup" && has_item(options, name)).then_some(())?;
            let mut fields = mount.split(' ').skip(3);
            let (root, mount_point, options) = (unescape(fields.next()?), unescape(fields.next()?), fields.next()?);
            // A mount whose root is not above the group is taken to be the group itself.
            let path = group_path.strip_prefix(root).ok().filter(|path| !path.starts_with(".."));
            let rank = (path.is_some(), mount_point.starts_with("/sys/fs/cgroup"));
            let (is_version_1, is_read_only) = (controller.is_some(), has_item(options, "ro"));
            Some((rank, Group { is_version_1, is_read_only, mount_point, path: path.unwrap_or("".as_ref()).into() }))
        });
        candidates.max_by_key(|&(rank, _)| rank).map(|(_, group)| group)
    }

    /// The directories of the group and of its visible ancestors.
    fn list_directories(&self) -> impl Iterator<Item = PathBuf> {
        self.path.ancestors().map(|path| self.mount_point.join(path))
    }

    /// The memory limit that version 1 inherits from ancestors outside the mount.
    fn read_hierarchical_limit(&self) -> Option<u64> {
        // The statistics are slow to read. Only the true root has this file, and then no ancestor is hidden.
        (self.is_version_1 && !self.mount_point.join("release_agent").exists()).then_some(())?;
        let statistics = read_text(&self.mount_point.join(&self.path).join("memory.stat"));
        statistics.lines().find_map(|line| line.strip_prefix("hierarchical_memory_limit ")?.parse().ok())
    }
}

/// Undoes the octal escapes in a path of `mountinfo`.
fn unescape(path: &str) -> PathBuf {
    path.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\").into()
}

/// Gives an empty string if the file cannot be read.
fn read_text(path: &Path) -> String {
    // These files report a size of 0, so a buffer that starts empty would take many reads.
    let mut bytes = Vec::with_capacity(8 << 10);
    let _ = File::open(path).and_then(|file| file.take(u64::MAX).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Gives `None` for `max` and `-1`, which mean "no limit".
fn read_number(path: &Path) -> Option<u64> {
    read_text(path).trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;

    const NO_LIMIT: &str = "9223372036854771712";
    const VERSION_2_MOUNT: &str = "30 25 0:26 / ROOT/v2 rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate";

    /// Writes mock files. `ROOT` in `mounts` stands for their directory.
    fn create_mock(memberships: &str, mounts: &[&str], files: &[(&str, &str)]) -> (TempDir, Cgroups) {
        let root = tempfile::tempdir().unwrap();
        let mounts = mounts.join("\n").replace("ROOT", root.path().to_str().unwrap());
        for (name, text) in [("cgroup", memberships), ("mountinfo", &mounts)].iter().chain(files) {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        let cgroups = Cgroups::find(root.path());
        (root, cgroups)
    }

    #[test]
    fn version_2_takes_the_lowest_limits_of_all_ancestors() {
        let files = [
            ("v2/a/b:c/memory.max", "max"),
            ("v2/a/memory.max", "5000"),
            ("v2/memory.max", "7000"),
            ("v2/a/b:c/cpu.max", "800000 100000"),
            ("v2/a/cpu.max", "max 100000"),
            ("v2/cpu.max", "150000 50000"),
        ];
        let (_root, cgroups) = create_mock("0::/a/b:c", &[VERSION_2_MOUNT], &files);
        assert_eq!((cgroups.read_memory_limit(), cgroups.read_processor_quota()), (Some(5000), Some(3)));
        assert!(cgroups.is_container());
    }

    #[test]
    fn a_quota_is_rounded_up_and_read_anew() {
        let (root, cgroups) = create_mock("0::/", &[VERSION_2_MOUNT], &[("v2/cpu.max", "")]);
        for (quota, expected) in [("1000", Some(1)), ("150000", Some(2)), ("200000", Some(2)), ("max", None)] {
            fs::write(root.path().join("v2/cpu.max"), format!("{quota} 100000\n")).unwrap();
            assert_eq!(cgroups.read_processor_quota(), expected, "{quota}");
        }
    }

    #[test]
    fn version_1_resolves_the_group_against_the_root_of_its_mount() {
        let mounts = [
            VERSION_2_MOUNT,
            "31 25 0:27 /docker/1 ROOT/cpuset ro - cgroup cgroup rw,cpuset",
            "32 25 0:28 /docker/1 ROOT/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct",
            "33 25 0:29 /docker/1 ROOT/my\\040memory ro - cgroup cgroup rw,memory",
            "34 25 0:29 /docker/2 ROOT/other ro - cgroup cgroup rw,memory",
        ];
        let files = [
            ("cpu,cpuacct/cpu.cfs_quota_us", "250000"),
            ("cpu,cpuacct/cpu.cfs_period_us", "100000"),
            ("my memory/job/memory.limit_in_bytes", "3000"),
            ("my memory/memory.limit_in_bytes", NO_LIMIT),
            ("other/memory.limit_in_bytes", "1000"),
        ];
        let memberships = "5:cpuset:/docker/1\n4:cpu,cpuacct:/docker/1\n3:memory:/docker/1/job\n0::/";
        let (_root, cgroups) = create_mock(memberships, &mounts, &files);
        assert_eq!((cgroups.read_memory_limit(), cgroups.read_processor_quota()), (Some(3000), Some(3)));
    }

    #[test]
    fn version_1_inherits_the_limit_of_a_hidden_ancestor() {
        let mounts = ["33 25 0:29 /pod/container ROOT/memory rw - cgroup cgroup rw,memory"];
        for (inherited, expected) in [("4096", Some(4096)), (NO_LIMIT, None)] {
            let statistics = format!("cache 1\nhierarchical_memory_limit {inherited}\nhierarchical_memsw_limit 2");
            let files = [("memory/memory.limit_in_bytes", NO_LIMIT), ("memory/memory.stat", &statistics)];
            let (_root, cgroups) = create_mock("3:memory:/pod/container", &mounts, &files);
            assert_eq!((cgroups.read_memory_limit(), cgroups.is_container()), (expected, expected.is_some()));
        }
    }

    #[test]
    fn missing_files_mean_no_limits() {
        let cgroups = Cgroups::find(tempfile::tempdir().unwrap().path());
        assert_eq!((cgroups.read_memory_limit(), cgroups.read_processor_quota()), (None, None));
        assert!(!cgroups.is_container());
    }
}
