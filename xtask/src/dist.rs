//! The release archive: the command, its man pages and completions, the manual and the examples.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::bench::{build_lanefold, lanefold};
use crate::process::output_of;
use crate::project_root;

/// Where each shell looks for completions, under `share`.
const COMPLETIONS: [(&str, &str, &str); 3] = [
    ("bash", "bash-completion/completions", "lanefold"),
    ("zsh", "zsh/site-functions", "_lanefold"),
    ("fish", "fish/vendor_completions.d", "lanefold.fish"),
];

pub fn run() -> Result<()> {
    build_lanefold()?;
    let name = format!("lanefold-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let staging = tempfile::tempdir()?;
    fill(&staging.path().join(&name))?;
    let folder = project_root().join("target/dist");
    fs::create_dir_all(&folder)?;
    let archive = folder.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--sort=name", "--owner=0", "--group=0", "--numeric-owner", "-czf"]).arg(&archive);
    output_of(tar.arg(&name).current_dir(&staging))?;

    let elsewhere = tempfile::Builder::new().prefix("with space").tempdir()?;
    output_of(Command::new("tar").arg("-xf").arg(&archive).current_dir(&elsewhere))?;
    try_out(&elsewhere.path().join(&name))?;
    println!("{}", archive.display());
    Ok(())
}

/// Lays the files out as they go under `/usr/local`.
fn fill(prefix: &Path) -> Result<()> {
    let made = |path: &str| fs::create_dir_all(prefix.join(path)).map(|()| prefix.join(path));
    fs::copy(lanefold(), made("bin")?.join("lanefold"))?;
    output_of(Command::new(lanefold()).arg("man-pages").arg(made("share/man/man1")?))?;
    for (shell, folder, file) in COMPLETIONS {
        let script = output_of(Command::new(lanefold()).args(["completions", shell]))?;
        fs::write(made(&format!("share/{folder}"))?.join(file), script)?;
    }
    let mut copy = Command::new("cp");
    copy.args(["-R", "README.md", "CHANGELOG.md", "LICENSE", "docs", "examples"]);
    output_of(copy.arg(made("share/doc/lanefold")?).current_dir(project_root())).map(drop)
}

fn try_out(prefix: &Path) -> Result<()> {
    for (arguments, expected) in [
        ("opt -mcpu=gfx900 saxpy.mir", "S_ENDPGM"),
        ("check -mcpu=gfx900 saxpy.mir saxpy.mir", "1 proved"),
        ("compile -mcpu=gfx1100 -nogpulib histogram.cl", "s_endpgm"),
    ] {
        let mut command = Command::new(prefix.join("bin/lanefold"));
        command.args(arguments.split(' ')).env("LANEFOLD_CACHE", prefix.join("cache"));
        let printed = output_of(command.current_dir(prefix.join("share/doc/lanefold/examples")))?;
        ensure!(printed.contains(expected), "`lanefold {arguments}` printed:\n{printed}");
    }
    Ok(())
}
