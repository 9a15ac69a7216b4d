// SPDX-License-Identifier: MIT
//! Builds libksymres from its sources, or finds the system's.

use std::path::{Path, PathBuf};
use std::{env, error::Error, fmt::Write, fs, process, process::Command};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn output_of(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .map_err(|error| format!("cannot run {:?}: {error}", command.get_program()))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

fn link_system_library(kind: &str) -> Result<()> {
    for suffix in ["", "_PATH", "_LIBDIR", "_SYSROOT_DIR"] {
        println!("cargo:rerun-if-env-changed=PKG_CONFIG{suffix}");
    }
    let wanted = concat!("libksymres >= ", env!("CARGO_PKG_VERSION"));
    let program = env::var_os("PKG_CONFIG").unwrap_or_else(|| "pkg-config".into());
    let cure = "Install libksymres-dev, or run `make install` and set PKG_CONFIG_PATH.";
    let folder =
        output_of(Command::new(program).args(["--variable=libdir", "--print-errors", wanted]))
            .map_err(|problem| format!("{problem}\n{cure}"))?;
    println!("cargo:rustc-link-search=native={folder}");
    println!("cargo:rustc-link-lib={kind}=ksymres");
    Ok(())
}

/// As in the Makefile, the sources of each folder are compiled as one unit.
fn add_units(build: &mut cc::Build, root: &Path, folder: &str, skipped: &[&str]) -> Result<()> {
    let mut names = Vec::new();
    for entry in fs::read_dir(root.join(folder))? {
        names.push(format!("{folder}/{}", entry?.file_name().to_string_lossy()));
    }
    names.sort();
    let mut unit = String::new();
    for name in names {
        if name.ends_with(".cpp") {
            writeln!(unit, "#include \"{name}\"")?;
        } else if root.join(&name).is_dir() && !skipped.contains(&name.as_str()) {
            add_units(build, root, &name, skipped)?;
        }
    }
    if !unit.is_empty() {
        let path = Path::new(&env::var("OUT_DIR")?).join(folder.replace('/', "-") + ".cpp");
        fs::write(&path, unit)?;
        build.file(path);
    }
    Ok(())
}

fn build_library(mut build: cc::Build) -> Result<()> {
    println!("cargo:rerun-if-changed=native");
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("native");
    // This line names the folders that only the tools use.
    let makefile = fs::read_to_string(root.join("lib/build.mk"))?.replace("\\\n", " ");
    let engines = makefile
        .lines()
        .find(|line| line.starts_with("ENGINE_OBJECTS :="))
        .ok_or("lib/build.mk has no ENGINE_OBJECTS")?;
    let skipped: Vec<_> = engines.split([' ', '\t', ',', ')']).collect();
    add_units(&mut build, &root, "lib", &skipped)?;
    build
        .includes(["", "lib", "lib/include", "uapi"].map(|folder| root.join(folder)))
        .define(
            "KSYMRES_VERSION",
            concat!('"', env!("CARGO_PKG_VERSION"), '"'),
        )
        .flag("-std=c++20")
        .flag("-idirafter/usr/include/libnl3")
        .warnings(false)
        .debug(false)
        .try_compile("ksymres")
        .map_err(|error| {
            let cure = "Building libksymres takes a C++20 compiler and the headers that \
                docs/bindings.md lists. The feature \"system\" uses an installed one instead.";
            format!("{error}\n{cure}").into()
        })
}

fn link() -> Result<()> {
    let is_static = env::var("CARGO_CFG_TARGET_FEATURE").map_or(false, |list| {
        list.split(',').any(|each| each == "crt-static")
    });
    let mut build = cc::Build::new();
    build.cpp(true);
    let mut compiler = build.try_get_compiler()?.to_command();
    if is_static {
        build.cpp_link_stdlib(None);
    }
    if env::var_os("CARGO_FEATURE_SYSTEM").is_some() {
        link_system_library(if is_static { "static" } else { "dylib" })?;
    } else {
        build_library(build)?;
    }
    if is_static {
        // rustc looks for an archive itself, and does not know the compiler's folders.
        let mut folder = PathBuf::from(output_of(compiler.arg("-print-file-name=libstdc++.a"))?);
        folder.pop();
        println!("cargo:rustc-link-search=native={}", folder.display());
        println!("cargo:rustc-link-lib=static=stdc++");
    }
    Ok(())
}

fn main() {
    if let Err(error) = link() {
        eprintln!("{error}");
        process::exit(1);
    }
}
