// SPDX-License-Identifier: MIT
//! tests/bindings/test_programs.py runs these, and builds $KSYMRES_TINY_KERNEL for them.

use ksymres::*;
use std::{env, io::ErrorKind, path::PathBuf, thread};

const VFS_READ: u64 = 0xffff_ffff_8100_0100;
const ZED_READ: u64 = 0xffff_ffff_c010_0080;

fn options() -> Options<'static> {
    Options::file(Backend::Kallsyms, "../../tests/data/kallsyms.txt")
}

fn tiny_kernel(file: &str) -> PathBuf {
    PathBuf::from(env::var_os("KSYMRES_TINY_KERNEL").unwrap()).join(file)
}

#[test]
fn symbols() -> Result<()> {
    let resolver = options().open()?;
    let mut symbols = resolver.resolve(&[VFS_READ + 0x17, ZED_READ, 5])?;
    resolver.resolve_into(
        &[VFS_READ + 0x90],
        Flags::BACKTRACE | Flags::LOCATE,
        &mut symbols,
    )?;
    assert_eq!(
        format!(
            "{} {:#} {:>4} {}",
            symbols[0], symbols[1], symbols[2], symbols[3]
        ),
        "vfs_read+0x17/0x90 zed_read [zed]  0x5 vfs_read+0x90/0x90"
    );
    assert_eq!(
        (symbols[0].name(), symbols[0].offset(), symbols[0].size()),
        (Some("vfs_read"), 0x17, Some(0x90))
    );
    assert_eq!(
        (symbols[1].module(), symbols[1].status()),
        (Some("zed"), Status::Module)
    );
    assert_eq!(
        (symbols[2].name(), symbols[2].size(), symbols[2].address()),
        (None, None, 5)
    );
    assert_eq!(symbols[3].location(), Some(("text", 0x190)));
    assert!(resolver.resolve(&[])?.is_empty());

    let kept = OwnedSymbol::from(symbols[1]);
    drop(resolver);
    assert_eq!(
        (kept.get().name(), kept.get().module()),
        (Some("zed_read"), Some("zed"))
    );
    Ok(())
}

#[test]
fn lookup_and_snapshot() -> Result<()> {
    let resolver = options().slide(0x20_0000).open()?;
    let lists = resolver.lookup_batch(&["nothing", "helper", "vfs_write"])?;
    assert_eq!(lists.iter().map(Vec::len).collect::<Vec<_>>(), [0, 3, 1]);
    assert_eq!(
        (lists[2][0].address, lists[2][0].kind),
        (VFS_READ + 0x20_0090, 'T')
    );
    resolver.save_snapshot(tiny_kernel("saved"), None)?;
    let saved = Options::file(Backend::Snapshot, &tiny_kernel("saved")).open()?;
    assert_eq!(
        (saved.backend(), saved.kernel()?.text_start),
        ("snapshot", Some(0xffff_ffff_8120_0000))
    );
    assert!(saved.modules()?.iter().any(|module| module.name == "zed"));
    assert_eq!(library_version(), env!("CARGO_PKG_VERSION"));
    Ok(())
}

#[test]
fn errors_have_the_message() {
    let error = Options::file(Backend::Snapshot, "/no/such/file")
        .open()
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    let moved = thread::spawn(move || error.to_string()).join().unwrap();
    assert!(moved.contains("/no/such/file"));
    let error = options().open().unwrap().lookup("a\0b").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

#[test]
fn threads_share_a_resolver() -> Result<()> {
    let resolver = &options().open()?;
    thread::scope(|scope| {
        let threads = [1, 2, 3, 4].map(|n| {
            (
                n,
                scope.spawn(move || resolver.resolve(&[ZED_READ + n; 999])),
            )
        });
        for (n, thread) in threads {
            assert!(thread
                .join()
                .unwrap()?
                .iter()
                .all(|s| s.name() == Some("zed_read") && s.offset() == n));
        }
        Ok(())
    })
}

#[test]
fn lines_both_ways() -> Result<()> {
    let vmlinux = tiny_kernel("vmlinux");
    let resolver = Options::file(Backend::Vmlinux, &vmlinux).open()?;
    let lines = Lines::new(&[&vmlinux], None)?;
    let places = lines.search(Some(&resolver), Query::Inlined("inner"), Some("vmlinux"))?;
    let place = places
        .iter()
        .find(|place| place.symbol.get().name() == Some("start_kernel"))
        .unwrap();
    let source = lines.find(&[place.symbol.get()], Flags::NONE)?.remove(0);
    let functions: Vec<_> = source
        .frames
        .iter()
        .filter_map(|frame| frame.function.as_deref())
        .collect();
    assert_eq!(
        (source.status, functions),
        (SourceStatus::Found, vec!["inner", "outer", "start_kernel"])
    );
    assert_eq!(source.frames[2].file.as_deref(), Some("init/main.c"));
    Ok(())
}

#[test]
fn a_frame_of_a_log_with_no_debug_file() -> Result<()> {
    let frames = Log::new(None)?.read("Call Trace:\n ? yak_open+0x1/0x20 [yak]\n")?;
    assert_eq!(
        (frames[0].symbol.to_string().as_str(), frames[0].reliable),
        ("yak_open+0x1/0x20 [yak]", false)
    );
    let lines = Lines::new(&[], Some("9.9.9-tiny-amd64"))?;
    assert_eq!(
        lines.find(&[frames[0].symbol.get()], Flags::BACKTRACE)?[0].status,
        SourceStatus::NoDebugFile
    );
    assert!(lines.take_warnings()[0].contains("yak") && lines.take_warnings().is_empty());
    Ok(())
}

#[test]
fn explanations() -> Result<()> {
    let resolver = options().open()?;
    let answers = Explainer::new(Some(&resolver), Some("x86_64"))?.explain(&[0x18, VFS_READ])?;
    assert_eq!(
        (answers[0].kind, &answers[0].details["offset"]),
        ("null", &Detail::Number(0x18))
    );
    assert_eq!(
        answers[1].details["symbol"],
        Detail::Text("vfs_read".into())
    );
    Ok(())
}

#[test]
fn guesses() -> Result<()> {
    let in_bpf_program = [0xffff_ffff_c050_0004];
    assert_eq!(options().open()?.resolve(&in_bpf_program)?[0].name(), None);
    let resolver = options().guess().open()?;
    let symbol = resolver.resolve(&in_bpf_program)?[0];
    assert!(symbol.is_guessed() && symbol.to_string().ends_with("+0x4 ?"));
    assert!(!resolver.resolve(&[VFS_READ])?[0].is_guessed());
    Ok(())
}
