//! The JDK's tools. Each is a Java program, and its launcher is `java` with fixed arguments.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::class_path;
use crate::command::{Command, Variables};
use crate::error::Result;
use crate::words::{self, Word, concat};

pub struct Tool {
    name: &'static str,
    /// As `module/class`.
    main: &'static str,
    flags: &'static [&'static str],
}

const ALL_MODULES: &[&str] = &["--add-modules=ALL-DEFAULT"];
const JCONSOLE: &[&str] = &[
    "--add-modules=ALL-DEFAULT",
    "--add-opens=java.base/java.io=jdk.jconsole",
    "-Djconsole.showOutputViewer",
    "-Djdk.attach.allowAttachSelf=true",
];

const fn tool(name: &'static str, main: &'static str, flags: &'static [&'static str]) -> Tool {
    Tool { name, main, flags }
}

const TOOLS: &[Tool] = &[
    tool("jar", "jdk.jartool/sun.tools.jar.Main", &[]),
    tool("jarsigner", "jdk.jartool/sun.security.tools.jarsigner.Main", &[]),
    tool("javac", "jdk.compiler/com.sun.tools.javac.Main", ALL_MODULES),
    tool("javadoc", "jdk.javadoc/jdk.javadoc.internal.tool.Main", ALL_MODULES),
    tool("javap", "jdk.jdeps/com.sun.tools.javap.Main", &[]),
    tool("jcmd", "jdk.jcmd/sun.tools.jcmd.JCmd", &[]),
    tool("jconsole", "jdk.jconsole/sun.tools.jconsole.JConsole", JCONSOLE),
    tool("jdb", "jdk.jdi/com.sun.tools.example.debug.tty.TTY", &[]),
    tool("jdeprscan", "jdk.jdeps/com.sun.tools.jdeprscan.Main", &[]),
    tool("jdeps", "jdk.jdeps/com.sun.tools.jdeps.Main", &[]),
    tool("jfr", "jdk.jfr/jdk.jfr.internal.tool.Main", &[]),
    tool("jhsdb", "jdk.hotspot.agent/sun.jvm.hotspot.SALauncher", &[]),
    tool("jimage", "jdk.jlink/jdk.tools.jimage.Main", &[]),
    tool("jinfo", "jdk.jcmd/sun.tools.jinfo.JInfo", &[]),
    tool("jlink", "jdk.jlink/jdk.tools.jlink.internal.Main", ALL_MODULES),
    tool("jmap", "jdk.jcmd/sun.tools.jmap.JMap", &[]),
    tool("jmod", "jdk.jlink/jdk.tools.jmod.Main", &[]),
    tool("jnativescan", "jdk.jdeps/com.sun.tools.jnativescan.Main", &[]),
    tool("jpackage", "jdk.jpackage/jdk.jpackage.main.Main", &[]),
    tool("jps", "jdk.jcmd/sun.tools.jps.Jps", &[]),
    tool("jrunscript", "java.scripting/com.sun.tools.script.shell.Main", ALL_MODULES),
    tool("jshell", "jdk.jshell/jdk.internal.jshell.tool.JShellToolProvider", &[]),
    tool("jstack", "jdk.jcmd/sun.tools.jstack.JStack", &[]),
    tool("jstat", "jdk.jcmd/sun.tools.jstat.Jstat", &[]),
    tool("jstatd", "jdk.jstatd/sun.tools.jstatd.Jstatd", &[]),
    tool("jwebserver", "jdk.httpserver/sun.net.httpserver.simpleserver.JWebServer", &[]),
    tool("keytool", "java.base/sun.security.tools.keytool.Main", &[]),
    tool("rmiregistry", "java.rmi/sun.rmi.registry.RegistryImpl", &[]),
    tool("serialver", "jdk.compiler/sun.tools.serialver.SerialVer", &[]),
];

pub fn find(name: &OsStr) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| name == tool.name)
}

impl Tool {
    /// Reads the tool's command line: a `-Jflag` is the VM's, and the rest is the tool's.
    pub fn command(&self, home: &Path, arguments: Vec<OsString>, variables: Variables) -> Result<Command> {
        let mut line: Vec<OsString> = self.flags.iter().map(OsString::from).collect();
        line.push(concat("-Dapplication.home=", home));
        line.extend(variables("CLASSPATH").map(|path| concat("-Denv.class.path=", class_path::expand(&path))));
        let mut own: Vec<OsString> = Vec::new();
        for word in arguments {
            let follows_class_path =
                own.last().is_some_and(|flag| matches!(flag.to_str(), Some("-cp" | "-classpath" | "--class-path")));
            if let Some(flag) = word.after("-J") {
                line.push(flag.into());
            } else if let Some(file) = word.after("@").filter(|_| self.name == "jlink") {
                // The other tools that take argument files read them for themselves.
                own.extend(words::split_file(&words::read(file)?));
            } else if let Some(path) = word.after("--class-path=") {
                own.push(concat("--class-path=", class_path::expand(path)));
            } else {
                own.push(if follows_class_path { class_path::expand(&word) } else { word });
            }
        }
        if self.name == "jshell" && !own.iter().any(|word| word.after("--execution").is_some()) {
            // By default it would run snippets in a second VM, under a debugging agent.
            own.insert(0, "--execution=local".into());
        }
        line.extend(["-m", self.main].map(OsString::from).into_iter().chain(own));
        Command::parse(line, &|name| variables(name).filter(|_| !matches!(name, "JDK_JAVA_OPTIONS" | "CLASSPATH")))
    }
}
